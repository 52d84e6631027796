#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "column/scalar.h"

namespace lamella {

/// How the values of a type are put together. `column/nested.h` gives their bytes.
struct Shape {
  enum class Type : uint8_t { kInteger, kFloat, kBytes, kList, kStruct, kMap, kJson, kVariant };

  /// From a column's type as its schema spells it. What is not recognised is kBytes, which any value can be.
  static Shape OfSqlType(std::string_view text);

  /// The shape of the member that `key` names, if this type has members.
  const Shape& MemberAt(std::string_view key) const;
  /// Set for a list.
  std::optional<Kind> item_kind() const;

  Type type = Type::kBytes;
  /// A struct's fields, a list's item, or a map's key and value.
  std::vector<Shape> parts;
  /// A struct field's, unquoted.
  std::string name;
};

/// Whether a value says itself what it holds, so that its members have the same shape as it has.
constexpr bool IsDynamic(Shape::Type type) { return type == Shape::Type::kJson || type == Shape::Type::kVariant; }

/// Whether values have members, each under a key.
constexpr bool HasMembers(Shape::Type type) { return type >= Shape::Type::kStruct; }

constexpr Kind KindOfType(Shape::Type type) {
  if (type == Shape::Type::kInteger) return Kind::kInteger;
  return type == Shape::Type::kFloat ? Kind::kFloat : Kind::kBytes;
}

/// The key of a struct's field.
std::string KeyOfField(size_t position);

}  // namespace lamella
