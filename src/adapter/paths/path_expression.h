#pragma once

#include <optional>
#include <string>
#include <vector>

#include "adapter/host.h"
#include "nested/forms.h"
#include "part/tree/column_path.h"

namespace lamella::adapter {

/// An expression that depends on nothing but one member of a column, and throws nothing: `m['k']`, `s.a.b`, `j ->>
/// 'a'`.
struct PathExpression {
  /// Empty unless `expression` is one, with at least one key. Its column is a BoundReferenceExpression. The result
  /// points into it.
  static std::optional<PathExpression> Of(ClientContext& context, const Expression& expression);

  /// Whether `Of` can take a call like this one, whatever its arguments.
  static bool MayEndIn(const Expression& expression);

  idx_t root = 0;
  std::vector<std::string> keys;
  /// The part of the expression that goes through structs and maps only, and how many keys that takes.
  const Expression* input = nullptr;
  size_t input_keys = 0;

  /// It gives the member under the last key, so that more keys can follow.
  bool is_member = true;
  /// It is `input` itself, or only asks whether a map has the key.
  bool needs_duckdb = false;
  /// As in ColumnPath. With no suitable form, it is always computed.
  ColumnPath::View view = ColumnPath::View::kValue;
  Forms suitable_forms = kAllForms;
  /// Its value where `input` is not NULL but lacks the member.
  Value when_missing = Value();
};

}  // namespace lamella::adapter
