// Structs, maps, JSON objects and VARIANT objects, all seen as one thing: members under keys.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "column/column.h"
#include "nested/shape.h"

namespace lamella {

struct Member {
  std::string_view key;
  /// The bytes between the previous member's value and this one's, less the header of an element.
  std::string_view lead;
  /// Empty for NULL.
  std::optional<std::string_view> value;
};

/// Whether a member's value is framed as an element of `column/nested.h`. If not, it follows its lead directly.
constexpr bool FramesMembers(Shape::Type type) { return type != Shape::Type::kJson; }

/// Appends the members of `value`, and returns the bytes after the last. Empty, with nothing appended, if it is not
/// understood as having members. Keys that are not in `value` as they stand go into `memory`.
std::optional<std::string_view> SplitMembers(Shape::Type type, std::string_view value, std::vector<Member>& members,
                                             Column& memory);

/// The member of a struct or a map.
std::optional<Member> FindMember(Shape::Type type, std::string_view value, std::string_view key);

/// A JSON or VARIANT object of one member.
std::string ObjectOf(Shape::Type type, std::string_view key, std::string_view value);

}  // namespace lamella
