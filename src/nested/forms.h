// A value without its packaging. The JSON `"x"` and the VARIANT 'x' both become the text x, and the number 5 the text
// 5, so that a query can test and read them as it does a column of text. The *form* says how to package it again.
#pragma once

#include <string>
#include <string_view>

#include "column/column.h"
#include "nested/shape.h"

namespace lamella {

enum class Form : uint8_t {
  // These three have no content.
  kNull,     ///< SQL's NULL, as the value of a map's key.
  kOwnNull,  ///< The null of JSON or VARIANT.
  kOpened,   ///< Its members are stored apart.
  // The content of these three is the value as it stands.
  kPlain,  ///< Of a type without members.
  kWhole,  ///< It may have members, but they are not stored apart.
  kOther,  ///< Any JSON or VARIANT scalar that has none of the forms below.
  // The content of these is the text that DuckDB gives for the value.
  kText,
  kAsciiText,  ///< A JSON string in which all but ASCII is escaped.
  kInteger,
  kBoolean,
  kDecimal,
};

constexpr bool HasContent(Form form) { return form >= Form::kPlain; }

/// A set of forms.
using Forms = uint16_t;

template <class... Each>
constexpr Forms FormsOf(Each... forms) {
  return ((1U << static_cast<unsigned>(forms)) | ...);
}

constexpr Forms kAllForms = 2 * FormsOf(Form::kDecimal) - 1;

struct Unpacked {
  Form form = Form::kWhole;
  /// The type of a VARIANT's integer.
  uint8_t detail = 0;
  std::string_view content;
};

/// For a type that has members. The content is in `value` or in `memory`.
Unpacked Unpack(Shape::Type type, std::string_view value, Column& memory);

/// Appends the value that was unpacked. Throws DamagedData.
void AppendPacked(Shape::Type type, const Unpacked& value, std::string& out);

}  // namespace lamella
