#include "otlp/json_request.h"

#include <openssl/evp.h>

#include <algorithm>
#include <charconv>
#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "nested/json_text.h"

namespace lamella::otlp {
namespace {

/// Each level of a value takes up to three messages.
constexpr size_t kDeepestMessage = 3 * kDeepestValue + 16;

class Transcoder {
 public:
  explicit Transcoder(std::string_view text) : text_(text), in_(text) {}

  std::string Run(std::span<const Field> request) {
    std::string bytes = ReadMessage(request, 0);
    in_.SkipSpace();
    if (!in_.done()) Fail("text follows the request");
    return bytes;
  }

 private:
  [[noreturn]] void Fail(const std::string& problem) const {
    const std::string_view before(text_.data(), in_.position());
    throw BadInput("line " + std::to_string(std::ranges::count(before, '\n') + 1) + ", column " +
                   std::to_string(before.size() - before.rfind('\n')) + ": " + problem);
  }

  std::string_view rest() const { return text_.substr(in_.position() - text_.data()); }

  bool Take(char symbol) {
    in_.SkipSpace();
    return in_.Take(symbol);
  }

  void Expect(char symbol) {
    if (!Take(symbol)) Fail(std::string("expected ") + symbol);
  }

  /// Calls `read` for each item between the brackets.
  void ReadEach(char opening, char closing, const auto& read) {
    Expect(opening);
    if (Take(closing)) return;
    do {
      read();
    } while (Take(','));
    Expect(closing);
  }

  std::string ReadString() {
    in_.SkipSpace();
    const char* start = in_.position();
    if (!in_.SkipString()) Fail("expected a well-formed string");
    std::string text;
    json::AppendUnquoted({start, in_.position()}, text);
    return text;
  }

  std::string ReadWord() {
    in_.SkipSpace();
    const std::string_view word = rest().substr(0, rest().find_first_of(",]} \t\r\n"));
    for (const char letter : word) in_.Take(letter);
    return std::string(word);
  }

  /// A number may be in quotes.
  template <class Number>
  Number ReadNumber(const Field& field) {
    in_.SkipSpace();
    const std::string text = rest().starts_with('"') ? ReadString() : ReadWord();
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size())
      Fail(std::string(field.json_name) + " is not a number of its type");
    return number;
  }

  std::string ReadHex(const Field& field) {
    const std::string digits = ReadString();
    std::string bytes;
    for (size_t at = 0; at < digits.size(); at += 2) {
      uint8_t byte = 0;
      const char* pair = digits.data() + at;
      if (at + 1 == digits.size() || std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) {
        Fail(std::string(field.json_name) + " is not hexadecimal");
      }
      bytes.push_back(static_cast<char>(byte));
    }
    return bytes;
  }

  /// Protobuf's JSON allows both alphabets, with or without padding.
  std::string ReadBase64() {
    std::string text = ReadString();
    std::ranges::replace(text, '-', '+');
    std::ranges::replace(text, '_', '/');
    text.erase(text.find_last_not_of('=') + 1);
    const size_t size = text.size() * 3 / 4;
    text.resize((text.size() + 3) / 4 * 4, '=');
    std::string bytes(text.size(), '\0');
    if (EVP_DecodeBlock(reinterpret_cast<uint8_t*>(bytes.data()), reinterpret_cast<const uint8_t*>(text.data()),
                        static_cast<int>(text.size())) < 0) {
      Fail("bytesValue is not Base64");
    }
    bytes.resize(size);
    return bytes;
  }

  void ReadValue(const Field& field, protozero::pbf_writer& out, size_t depth) {
    if (field.message != nullptr) return out.add_message(field.number, ReadMessage(field.message(), depth + 1));
    switch (field.type) {
      case Type::kText:
        return out.add_string(field.number, ReadString());
      case Type::kTraceId:
      case Type::kSpanId:
        return out.add_bytes(field.number, ReadHex(field));
      case Type::kBytes:
        return out.add_bytes(field.number, ReadBase64());
      case Type::kTime:
        return out.add_fixed64(field.number, ReadNumber<uint64_t>(field));
      case Type::kFlags:
      case Type::kTraceFlags:
        return out.add_fixed32(field.number, ReadNumber<uint32_t>(field));
      case Type::kCount:
        return out.add_uint32(field.number, ReadNumber<uint32_t>(field));
      case Type::kDouble:
        return out.add_double(field.number, ReadNumber<double>(field));
      case Type::kBoolean: {
        const std::string word = ReadWord();
        if (word != "true" && word != "false") Fail("boolValue is neither true nor false");
        return out.add_bool(field.number, word == "true");
      }
      default:
        return out.add_int64(field.number, ReadNumber<int64_t>(field));
    }
  }

  std::string ReadMessage(std::span<const Field> fields, size_t depth) {
    if (depth > kDeepestMessage) Fail("a value is nested too deeply");
    std::string bytes;
    protozero::pbf_writer out(bytes);
    ReadEach('{', '}', [&] {
      const auto field = std::ranges::find(fields, ReadString(), &Field::json_name);
      Expect(':');
      in_.SkipSpace();
      // The specification has a receiver pass over the fields that it does not know.
      if (field == fields.end() || rest().starts_with("null")) {
        if (!in_.SkipValue()) Fail("this is not valid JSON");
      } else if (field->is_repeated()) {
        ReadEach('[', ']', [&] { ReadValue(*field, out, depth); });
      } else {
        ReadValue(*field, out, depth);
      }
    });
    return bytes;
  }

  const std::string_view text_;
  json::Scanner in_;
};

}  // namespace

std::string ProtobufOfJson(Telemetry telemetry, std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return Transcoder(text).Run(RequestOf(telemetry));
}

}  // namespace lamella::otlp
