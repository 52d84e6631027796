#include "adapter/loading/literals.h"

#include "base/bytes.h"
#include "nested/json_text.h"

namespace lamella::adapter {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool IsLiteralSpace(char letter) { return letter == ' ' || letter == '\n' || letter == '\t' || letter == '\r'; }

std::string_view WithoutSpace(std::string_view text) {
  while (!text.empty() && IsLiteralSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsLiteralSpace(text.back())) text.remove_suffix(1);
  return text;
}

/// The first place from `at` on that has either letter, or else one past the end. It tests eight letters at a time,
/// which for short strings is faster than a call of `memchr`.
inline size_t FindEither(std::string_view text, size_t at, char one, char other) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const auto zeros = [](uint64_t word) { return (word - kOnes) & ~word & (kOnes << 7); };
  for (; at + sizeof(uint64_t) <= text.size(); at += sizeof(uint64_t)) {
    const auto word = LoadUnaligned<uint64_t>(text.data() + at);
    if (const uint64_t found = zeros(word ^ (kOnes * one)) | zeros(word ^ (kOnes * other)); found != 0) {
      return at + std::countr_zero(found) / 8;
    }
  }
  while (at < text.size() && text[at] != one && text[at] != other) ++at;
  return at;
}

/// Where the quote at `start` is closed.
size_t EndOfQuote(std::string_view text, size_t start) {
  for (size_t at = FindEither(text, start + 1, text[start], '\\'); at < text.size();) {
    if (text[at] != '\\') return at;
    at = FindEither(text, at + 2, text[start], '\\');
  }
  return kNone;
}

}  // namespace

bool SplitLiteral(std::string_view text, std::vector<LiteralMember>& members) {
  members.clear();
  text = WithoutSpace(text);
  const size_t kind = text.size() < 2 ? kNone : std::string_view("[({").find(text.front());
  if (kind == kNone || text.back() != "])}"[kind]) return false;
  const bool has_keys = text.front() == '{';
  std::optional<std::string_view> key;
  for (size_t start = 1, depth = 0, at = 1; at < text.size(); ++at) {
    const char letter = text[at];
    const bool is_last = at + 1 == text.size();
    if (letter == '"' || letter == '\'') {
      at = EndOfQuote(text, at);
      if (at == kNone) return false;
    } else if (letter == '[' || letter == '(' || letter == '{') {
      ++depth;
    } else if (depth > 0) {
      if (letter == ']' || letter == ')' || letter == '}') --depth;
      if (is_last) return false;
    } else if (has_keys && !key && (letter == ':' || letter == '=')) {
      key = WithoutSpace(text.substr(start, at - start));
      start = at + 1;
    } else if (letter == ',' || is_last) {
      const std::string_view value = WithoutSpace(text.substr(start, at - start));
      if (value.empty() || (has_keys && !key)) return is_last && value.empty() && !key;
      members.push_back({key.value_or(""), value});
      key.reset();
      start = at + 1;
    }
  }
  return true;
}

std::optional<std::string_view> TextOfLiteral(std::string_view literal, std::string& room) {
  if (!IsQuotedLiteral(literal)) return literal;
  const std::string_view inner = literal.substr(1, literal.size() - 2);
  if (literal.size() > 1 && literal.back() == literal.front() &&
      FindEither(inner, 0, literal.front(), '\\') >= inner.size())
    return inner;
  if (EndOfQuote(literal, 0) != literal.size() - 1) return std::nullopt;
  room.clear();
  if (json::Scanner(literal).SkipString()) {
    json::AppendUnquoted(literal, room);
  } else if (literal.front() == '\'') {
    AppendUnescaped(inner, room);
  } else {
    return std::nullopt;
  }
  return room;
}

void AppendUnescaped(std::string_view text, std::string& out) {
  constexpr std::string_view kLetters = "bfrnt0'\\";
  constexpr std::string_view kMeanings("\b\f\r\n\t\0'\\", kLetters.size());
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t escape = text[at] == '\\' && at + 1 < text.size() ? kLetters.find(text[at + 1]) : kNone;
    out += escape == kNone ? text[at] : kMeanings[escape];
    at += escape == kNone ? 0 : 1;
  }
}

}  // namespace lamella::adapter
