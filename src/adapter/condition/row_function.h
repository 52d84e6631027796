#pragma once

#include "adapter/evaluator.h"
#include "adapter/host.h"
#include "adapter/values.h"

namespace lamella::adapter {

/// Runs one of DuckDB's expressions on the engine's columns. One thread's.
class RowFunction {
 public:
  /// A BoundReferenceExpression's index is a position in `input_types`, which is not empty. With `may_throw`, the
  /// expression sees the given rows alone, never the rest of their dictionary.
  RowFunction(ClientContext& context, const Expression& expression, const vector<LogicalType>& input_types,
              bool may_throw);

  static Callback AsCallback(ClientContext& context, const Expression& expression,
                             const vector<LogicalType>& input_types, bool may_throw);

  /// Appends a value to `out` for each row of `inputs`.
  void Run(std::span<const Column* const> inputs, Column& out);

 private:
  unique_ptr<Expression> expression_;
  Evaluator evaluator_;
  bool may_throw_;
  DataChunk arguments_;
  std::vector<VectorFiller> fillers_;
  std::vector<Column> slices_;
};

}  // namespace lamella::adapter
