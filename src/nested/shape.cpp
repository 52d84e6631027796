#include "nested/shape.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "column/nested.h"

namespace lamella {
namespace {

constexpr size_t kDeepestType = 256;
constexpr int kWidestIntegerDecimal = 18;

/// Calls `visit(position)` for each character that is outside quotes and parentheses.
template <class Visit>
void ForEachOutermost(std::string_view text, const Visit& visit) {
  char quote = 0;
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    if (quote != 0) {
      if (next == quote) quote = 0;
    } else if (next == '"' || next == '\'') {
      quote = next;
    } else if (next == '(' || next == ')') {
      depth += next == '(' ? 1 : -1;
    } else if (depth == 0) {
      visit(at);
    }
  }
}

std::vector<std::string_view> SplitOutermost(std::string_view text, char separator) {
  std::vector<std::string_view> items;
  size_t begin = 0;
  const auto add = [&](size_t end) {
    const std::string_view item = text.substr(begin, end - begin);
    items.push_back(item.substr(std::min(item.find_first_not_of(' '), item.size())));
    begin = end + 1;
  };
  ForEachOutermost(text, [&](size_t at) {
    if (text[at] == separator) add(at);
  });
  if (!text.empty()) add(text.size());
  return items;
}

std::string Unquoted(std::string_view name) {
  if (!name.starts_with('"')) return std::string(name);
  std::string plain;
  for (size_t at = 1; at + 1 < name.size(); at += name[at] == '"' ? 2 : 1) plain += name[at];
  return plain;
}

Shape::Type TypeOfScalar(std::string_view name, std::string_view arguments) {
  constexpr auto kIntegers =
      std::to_array<std::string_view>({"BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT",
                                       "UINTEGER", "UBIGINT", "DATE", "ENUM"});
  if (std::ranges::count(kIntegers, name) > 0 || name.starts_with("TIME")) return Shape::Type::kInteger;
  if (name == "DECIMAL") {
    int width = 0;
    std::from_chars(arguments.data(), arguments.data() + arguments.size(), width);
    return width <= kWidestIntegerDecimal ? Shape::Type::kInteger : Shape::Type::kBytes;
  }
  if (name == "FLOAT" || name == "DOUBLE") return Shape::Type::kFloat;
  if (name == "JSON") return Shape::Type::kJson;
  return name == "VARIANT" ? Shape::Type::kVariant : Shape::Type::kBytes;
}

Shape ParseShape(std::string_view text, size_t depth) {
  if (depth > kDeepestType) return {};
  if (text.ends_with(']')) return {Shape::Type::kList, {ParseShape(text.substr(0, text.rfind('[')), depth + 1)}};
  const size_t open = text.ends_with(')') ? text.find('(') : std::string_view::npos;
  const std::string_view name = text.substr(0, open);
  const std::string_view arguments = name == text ? text.substr(0, 0) : text.substr(open + 1, text.size() - open - 2);
  if (name != "STRUCT" && name != "TUPLE" && name != "MAP") return {TypeOfScalar(name, arguments)};
  Shape shape{name == "MAP" ? Shape::Type::kMap : Shape::Type::kStruct};
  for (const std::string_view part : SplitOutermost(arguments, ',')) {
    const std::vector<std::string_view> words = SplitOutermost(part, ' ');
    const bool is_named = name == "STRUCT" && words.size() > 1;
    shape.parts.push_back(ParseShape(part.substr(is_named ? words[0].size() + 1 : 0), depth + 1));
    shape.parts.back().name = is_named ? Unquoted(words[0]) : std::to_string(shape.parts.size());
  }
  return shape.type == Shape::Type::kMap && shape.parts.size() != 2 ? Shape() : shape;
}

}  // namespace

Shape Shape::OfSqlType(std::string_view text) { return ParseShape(text, 0); }

const Shape& Shape::MemberAt(std::string_view key) const {
  if (IsDynamic(type)) return *this;
  const uint64_t position = type == Type::kMap ? 1 : NumberOfElement(key);
  if (position >= parts.size()) throw DamagedData("a struct has more fields than its type");
  return parts[position];
}

std::optional<Kind> Shape::item_kind() const {
  return type == Type::kList ? std::optional(KindOfType(parts.front().type)) : std::nullopt;
}

std::string KeyOfField(size_t position) { return ElementOfNumber(static_cast<int64_t>(position)); }

}  // namespace lamella
