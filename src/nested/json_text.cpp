#include "nested/json_text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>

namespace lamella::json {
namespace {

constexpr size_t kDeepestValue = 200;
/// A longer number, or one with a longer exponent, may be past the range of a double.
constexpr ptrdiff_t kLongestNumber = 100;
constexpr ptrdiff_t kLongestExponent = 2;

constexpr std::string_view kEscapeLetters = "\"\\bfnrt/";
constexpr std::string_view kEscapedCharacters = "\"\\\b\f\n\r\t/";

constexpr uint32_t kFirstHighSurrogate = 0xD800;
constexpr uint32_t kFirstLowSurrogate = 0xDC00;
constexpr uint32_t kFirstPairedCode = 0x10000;

bool IsSurrogate(uint32_t unit, uint32_t first) { return unit >= first && unit < first + 0x400; }

/// The `\uXXXX` at the start of `text`.
std::optional<uint32_t> UnitAt(std::string_view text) {
  uint32_t unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  if (std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr != text.data() + 6) return std::nullopt;
  return unit;
}

/// Consumes one `\uXXXX`, or a pair of them.
std::optional<uint32_t> TakeCodePoint(std::string_view& text) {
  const auto unit = UnitAt(text);
  if (!unit || IsSurrogate(*unit, kFirstLowSurrogate)) return std::nullopt;
  text.remove_prefix(6);
  if (!IsSurrogate(*unit, kFirstHighSurrogate)) return unit;
  const auto low = UnitAt(text);
  if (!low || !IsSurrogate(*low, kFirstLowSurrogate)) return std::nullopt;
  text.remove_prefix(6);
  return kFirstPairedCode + ((*unit - kFirstHighSurrogate) << 10) + (*low - kFirstLowSurrogate);
}

void AppendUtf8(uint32_t code, std::string& out) {
  constexpr std::array<uint32_t, 4> kLeads = {0, 0xC0, 0xE0, 0xF0};
  const int more = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= kFirstPairedCode ? 1 : 0);
  out += static_cast<char>(kLeads[more] | code >> (6 * more));
  for (int shift = 6 * (more - 1); shift >= 0; shift -= 6) out += static_cast<char>(0x80 | (code >> shift & 0x3F));
}

/// Consumes one character of UTF-8 that is not ASCII.
uint32_t TakeUtf8(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const size_t size = std::min<size_t>(text.size(), 2 + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0));
  uint32_t code = lead & (0x7F >> size);
  for (const char next : text.substr(1, size - 1)) code = code << 6 | (next & 0x3F);
  text.remove_prefix(size);
  return code;
}

void AppendUnit(uint32_t unit, bool lower_case, std::string& out) {
  const std::string_view digits = lower_case ? "0123456789abcdef" : "0123456789ABCDEF";
  out += "\\u";
  for (int shift = 12; shift >= 0; shift -= 4) out += digits[unit >> shift & 15];
}

bool IsPlain(char character) { return static_cast<uint8_t>(character) >= ' ' && character != '"' && character != '\\'; }

}  // namespace

bool Scanner::SkipEscape() {
  if (end_ - next_ >= 2 && kEscapeLetters.find(next_[1]) != std::string_view::npos) {
    next_ += 2;
    return true;
  }
  std::string_view rest(next_, end_);
  const bool is_valid = TakeCodePoint(rest).has_value();
  next_ = rest.data();
  return is_valid;
}

bool Scanner::SkipString() {
  had_escape_ = false;
  if (!Take('"')) return false;
  for (;; had_escape_ = true) {
    const char* next = next_;
    while (next != end_ && IsPlain(*next)) ++next;
    next_ = next;
    if (Take('"')) return true;
    if (done() || *next_ != '\\' || !SkipEscape()) return false;
  }
}

bool Scanner::SkipDigits() {
  const char* first = next_;
  while (next_ != end_ && *next_ >= '0' && *next_ <= '9') ++next_;
  return next_ != first;
}

bool Scanner::SkipNumber() {
  const char* first = next_;
  Take('-');
  if ((!Take('0') && !SkipDigits()) || (Take('.') && !SkipDigits())) return false;
  if (Take('e') || Take('E')) {
    if (!Take('+')) Take('-');
    const char* exponent = next_;
    if (!SkipDigits() || next_ - exponent > kLongestExponent) return false;
  }
  return next_ - first <= kLongestNumber;
}

bool Scanner::SkipWord(std::string_view word) {
  if (!std::string_view(next_, end_).starts_with(word)) return false;
  next_ += word.size();
  return true;
}

bool Scanner::SkipContainer(char closing, size_t depth) {
  SkipSpace();
  if (Take(closing)) return true;
  for (bool more = true; more; more = Take(',')) {
    SkipSpace();
    if (closing == '}') {
      if (!SkipString()) return false;
      SkipSpace();
      if (!Take(':')) return false;
      SkipSpace();
    }
    if (!SkipValue(depth + 1)) return false;
    SkipSpace();
  }
  return Take(closing);
}

bool Scanner::SkipValue(size_t depth) {
  if (done() || depth > kDeepestValue) return false;
  if (*next_ == '"') return SkipString();
  if (Take('{')) return SkipContainer('}', depth);
  if (Take('[')) return SkipContainer(']', depth);
  return *next_ <= '9' ? SkipNumber() : SkipWord("true") || SkipWord("false") || SkipWord("null");
}

void AppendUnquoted(std::string_view quoted, std::string& out) {
  for (std::string_view rest = quoted.substr(1, quoted.size() - 2); !rest.empty();) {
    if (rest.front() != '\\') {
      out += rest.front();
      rest.remove_prefix(1);
    } else if (rest[1] == 'u') {
      AppendUtf8(TakeCodePoint(rest).value_or(0), out);
    } else {
      out += kEscapedCharacters[kEscapeLetters.find(rest[1])];
      rest.remove_prefix(2);
    }
  }
}

void AppendQuoted(std::string_view text, bool ascii, std::string& out) {
  out += '"';
  while (!text.empty()) {
    size_t plain = 0;
    while (plain < text.size() && IsPlain(text[plain]) && !(ascii && static_cast<uint8_t>(text[plain]) >= 0x80))
      ++plain;
    out.append(text.substr(0, plain));
    text.remove_prefix(plain);
    if (text.empty()) break;
    if (static_cast<uint8_t>(text.front()) >= 0x80) {
      const uint32_t code = TakeUtf8(text);
      if (code >= kFirstPairedCode) AppendUnit(kFirstHighSurrogate + ((code - kFirstPairedCode) >> 10), true, out);
      AppendUnit(code >= kFirstPairedCode ? kFirstLowSurrogate + (code & 0x3FF) : code, true, out);
      continue;
    }
    if (const size_t letter = kEscapedCharacters.find(text.front()); letter != std::string_view::npos) {
      out.append({'\\', kEscapeLetters[letter]});
    } else {
      AppendUnit(static_cast<uint8_t>(text.front()), ascii, out);
    }
    text.remove_prefix(1);
  }
  out += '"';
}

bool IsShortestDecimal(std::string_view text) {
  // Outside this range, writers of JSON differ on when to use an exponent.
  constexpr double kLeast = 1e-4;
  constexpr double kLimit = 1e15;
  double number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return false;
  if (!(std::abs(number) >= kLeast && std::abs(number) < kLimit)) return text == "0.0";
  std::array<char, 40> room{};
  const std::string_view shortest(
      room.data(), std::to_chars(room.data(), room.data() + room.size(), number, std::chars_format::fixed).ptr);
  if (!text.starts_with(shortest)) return false;
  return text.substr(shortest.size()) == (shortest.find('.') == std::string_view::npos ? ".0" : "");
}

}  // namespace lamella::json
