#pragma once

#include "adapter/paths/scan_columns.h"
#include "predicate/condition.h"

namespace lamella::adapter {

struct Translation {
  /// Agrees with the expression on every row for which it has an answer. What was not understood is `Unknown` in it.
  Condition condition;
  /// Whether the condition alone decides every row. If not, it only prunes, and DuckDB must evaluate the expression.
  bool exact = true;
};

/// The references in `expression` are logical indexes of `table`.
Translation Translate(ClientContext& context, const ScanColumns& table, const Expression& expression);

}  // namespace lamella::adapter
