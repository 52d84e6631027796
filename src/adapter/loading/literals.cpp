#include "adapter/loading/literals.h"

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

/// Where the quote at `start` is closed.
size_t EndOfQuote(std::string_view text, size_t start) {
  for (size_t end = text.find(text[start], start + 1); end != kNone; end = text.find(text[start], end + 1)) {
    if ((end - text.find_last_not_of('\\', end - 1)) % 2 == 1) return end;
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
  if (EndOfQuote(literal, 0) != literal.size() - 1) return std::nullopt;
  const std::string_view inner = literal.substr(1, literal.size() - 2);
  if (inner.find('\\') == kNone) return inner;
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
