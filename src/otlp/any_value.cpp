#include "otlp/any_value.h"

#include <openssl/evp.h>

#include <array>
#include <charconv>
#include <cmath>
#include <protozero/pbf_reader.hpp>

#include "nested/json_text.h"
#include "otlp/messages.h"

namespace lamella::otlp {
namespace {

using Wire = protozero::pbf_wire_type;

/// Outside these bounds a number gets an exponent, as in JavaScript.
constexpr double kLeastPlainNumber = 1e-6;
constexpr double kPlainNumberLimit = 1e21;

std::string_view TakeBytes(protozero::pbf_reader& in) {
  const protozero::data_view view = in.get_view();
  return {view.data(), view.size()};
}

std::string Base64Of(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<uint8_t*>(text.data()), reinterpret_cast<const uint8_t*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

void AppendText(std::string_view text, size_t depth, std::string& out) {
  depth == 0 ? void(out.append(text)) : json::AppendQuoted(text, false, out);
}

void AppendReal(double number, size_t depth, std::string& out) {
  if (std::isnan(number)) return AppendText("NaN", depth, out);
  if (std::isinf(number)) return AppendText(number > 0 ? "Infinity" : "-Infinity", depth, out);
  const bool is_plain = number == 0 || (std::abs(number) >= kLeastPlainNumber && std::abs(number) < kPlainNumberLimit);
  std::array<char, 64> room{};
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  std::string text(room.data(), std::to_chars(room.begin(), room.end(), number, format).ptr);
  if (const size_t exponent = text.find("e-0"); exponent != std::string::npos) text.erase(exponent + 2, 1);
  out += text;
}

bool AppendValue(std::string_view any_value, size_t depth, std::string& out);

bool AppendList(std::string_view list, bool has_keys, size_t depth, std::string& out) {
  if (depth >= kDeepestValue) return false;
  out += has_keys ? '{' : '[';
  const size_t start = out.size();
  for (protozero::pbf_reader in(list.data(), list.size()); in.next(kListItem, Wire::length_delimited);) {
    if (out.size() > start) out += ',';
    std::string_view value = TakeBytes(in);
    if (has_keys) {
      const auto pair = SplitKeyValue(value);
      json::AppendQuoted(pair.first, false, out);
      out += ':';
      value = pair.second;
    }
    if (!AppendValue(value, depth + 1, out)) return false;
  }
  out += has_keys ? '}' : ']';
  return true;
}

bool AppendValue(std::string_view any_value, size_t depth, std::string& out) {
  const size_t start = out.size();
  for (protozero::pbf_reader in(any_value.data(), any_value.size()); in.next();) {
    // Of several alternatives, the last counts.
    const auto is = [&](ValueField field, Wire wire) {
      if (in.tag() != field || in.wire_type() != wire) return false;
      out.resize(start);
      return true;
    };
    if (is(kString, Wire::length_delimited)) {
      AppendText(TakeBytes(in), depth, out);
    } else if (is(kBool, Wire::varint)) {
      out += in.get_uint64() != 0 ? "true" : "false";
    } else if (is(kInt, Wire::varint)) {
      out += std::to_string(in.get_int64());
    } else if (is(kReal, Wire::fixed64)) {
      AppendReal(in.get_double(), depth, out);
    } else if (is(kBinary, Wire::length_delimited)) {
      AppendText(Base64Of(TakeBytes(in)), depth, out);
    } else if (is(kArray, Wire::length_delimited) || is(kObject, Wire::length_delimited)) {
      const bool has_keys = in.tag() == kObject;
      if (!AppendList(TakeBytes(in), has_keys, depth, out)) return false;
    } else {
      in.skip();
    }
  }
  if (depth > 0 && out.size() == start) out += "null";
  return true;
}

}  // namespace

bool AppendTextOfValue(std::string_view any_value, std::string& out) { return AppendValue(any_value, 0, out); }

std::pair<std::string_view, std::string_view> SplitKeyValue(std::string_view key_value) {
  std::pair<std::string_view, std::string_view> pair;
  for (protozero::pbf_reader in(key_value.data(), key_value.size()); in.next();) {
    if (in.wire_type() == Wire::length_delimited && in.tag() <= kPairValue) {
      const bool is_key = in.tag() == kPairKey;
      (is_key ? pair.first : pair.second) = TakeBytes(in);
    } else {
      in.skip();
    }
  }
  return pair;
}

}  // namespace lamella::otlp
