#include "adapter/condition/row_function.h"

namespace lamella::adapter {

RowFunction::RowFunction(ClientContext& context, const Expression& expression, const vector<LogicalType>& input_types,
                         bool may_throw)
    : expression_(expression.Copy()),
      evaluator_(context, *expression_),
      may_throw_(may_throw),
      fillers_(input_types.size()) {
  arguments_.Initialize(Allocator::Get(context), input_types);
  for (const LogicalType& type : input_types) slices_.emplace_back(KindOf(type));
}

Callback RowFunction::AsCallback(ClientContext& context, const Expression& expression,
                                 const vector<LogicalType>& input_types, bool may_throw) {
  return [function = std::make_shared<RowFunction>(context, expression, input_types, may_throw)](
             auto inputs, Column& out) { function->Run(inputs, out); };
}

void RowFunction::Run(std::span<const Column* const> inputs, Column& out) {
  const size_t rows = inputs.front()->size();
  for (size_t first = 0; first < rows; first += STANDARD_VECTOR_SIZE) {
    const size_t count = std::min<size_t>(STANDARD_VECTOR_SIZE, rows - first);
    arguments_.Reset();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (count < rows) {
        slices_[i].Clear();
        slices_[i].AppendRows(*inputs[i], Rows::Run(first, count));
      }
      fillers_[i].Fill(count < rows ? slices_[i] : *inputs[i], arguments_.data[i]);
    }
    arguments_.CheckCardinality(count);
    if (may_throw_) arguments_.Flatten();
    AppendVector(evaluator_.Evaluate(arguments_), count, out);
  }
}

}  // namespace lamella::adapter
