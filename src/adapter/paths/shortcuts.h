// `m['ms']::INTEGER` can throw, so a scan cannot compute it ahead of its guards. But in a granule whose values are all
// stored as small integers, there is nothing to compute. Such an expression becomes
//
//     coalesce(shortcut, rest::INTEGER)
//
// where the column `shortcut` has those granules' integers, and `rest` is `m['ms']` in all other granules.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "adapter/host.h"
#include "nested/forms.h"
#include "predicate/number_set.h"

namespace lamella::adapter {

struct Shortcut {
  /// Empty unless the expression has one, should its `operand` be a path.
  static std::optional<Shortcut> Of(ClientContext& context, const Expression& expression);

  /// Within the expression, which is NULL wherever this is.
  const Expression* operand = nullptr;
  /// Of the shortcut's column.
  LogicalType type;
  Forms suitable_forms = 0;
  /// Set if the column is the integers that the content spells. Otherwise it is the content.
  std::optional<NumberRange> integers;
  /// The expression in terms of that column.
  std::function<unique_ptr<Expression>(unique_ptr<Expression> column)> apply;
};

/// What an expression comes to in the granules that its shortcuts serve.
struct ShortcutsTaken {
  /// `is_rest(index)` tells whether a reference is to such a column.
  ShortcutsTaken(const Expression& original, const std::function<bool(idx_t)>& is_rest);

  unique_ptr<Expression> expression;
  /// It equals the original where all of these references are NULL. Empty if there is no shortcut.
  std::set<idx_t> rests;
};

}  // namespace lamella::adapter
