// Nested values as text: JSON, and the lists, maps and tuples that ClickHouse, DuckDB and Python print. DuckDB's JSON
// functions would turn a number into a double, so this finds the members and leaves their text as it is.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lamella::adapter {

struct LiteralMember {
  /// Empty in a list or a tuple.
  std::string_view key;
  std::string_view value;
};

/// Sets `members` to those of `[…]`, `(…)` or `{…}`. False if the text is none of these.
bool SplitLiteral(std::string_view text, std::vector<LiteralMember>& members);

inline bool IsQuotedLiteral(std::string_view text) { return text.starts_with('"') || text.starts_with('\''); }
inline bool IsNestedLiteral(std::string_view text) { return text.starts_with('[') || text.starts_with('{'); }
inline bool IsNullLiteral(std::string_view text) { return text == "null" || text == "NULL" || text == "None"; }

/// The text that a literal stands for: itself, unless it is quoted. It may lie in `room`. Empty if it is malformed.
std::optional<std::string_view> TextOfLiteral(std::string_view literal, std::string& room);

/// Appends text with ClickHouse's escapes undone. A backslash before any other letter stays.
void AppendUnescaped(std::string_view text, std::string& out);

}  // namespace lamella::adapter
