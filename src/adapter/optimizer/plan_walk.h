// Ways through DuckDB's logical plans.
#pragma once

#include "adapter/condition/expressions.h"
#include "adapter/scan/bind_data.h"
#include "duckdb/planner/logical_operator_visitor.hpp"

namespace lamella::adapter {

/// Children first. `visit` takes the pointer that owns an operator, and may replace it.
template <class Visit>
void ForEachOperator(unique_ptr<LogicalOperator>& op, const Visit& visit) {
  for (unique_ptr<LogicalOperator>& child : op->children) ForEachOperator(child, visit);
  visit(op);
}

template <class Holds>
bool AnyOperator(LogicalOperator& op, const Holds& holds) {
  return holds(op) || std::ranges::any_of(op.children, [&](const auto& child) { return AnyOperator(*child, holds); });
}

inline bool ComputesVolatile(LogicalOperator& op) {
  bool found = false;
  LogicalOperatorVisitor::EnumerateExpressions(op, [&](auto* expression) { found |= (*expression)->IsVolatile(); });
  return found;
}

/// How often `op`'s own expressions refer to `binding`.
inline size_t CountUses(LogicalOperator& op, ColumnBinding binding) {
  size_t uses = 0;
  LogicalOperatorVisitor::EnumerateExpressions(op, [&](unique_ptr<Expression>* expression) {
    ExpressionIterator::VisitExpression<BoundColumnRefExpression>(
        **expression, [&](const BoundColumnRefExpression& column) { uses += column.Binding() == binding ? 1 : 0; });
  });
  return uses;
}

/// Null unless `op` is a projection that makes `binding`.
inline const Expression* ProjectedBy(LogicalOperator& op, ColumnBinding binding) {
  const bool makes_it = op.type == LogicalOperatorType::LOGICAL_PROJECTION &&
                        op.Cast<LogicalProjection>().table_index == binding.table_index;
  return makes_it ? op.expressions[binding.column_index].get() : nullptr;
}

/// The scan that feeds `op` through nothing but projections, provided that no conjunct stayed above it. Else null.
inline ScanBindData* ScanBelow(LogicalOperator& op) {
  LogicalOperator& child = *op.children[0];
  if (child.type == LogicalOperatorType::LOGICAL_PROJECTION) return ScanBelow(child);
  ScanBindData* scan = ScanBindData::Of(child);
  return scan != nullptr && scan->request->plan.above.empty() ? scan : nullptr;
}

struct ScannedColumn {
  LogicalGet* get = nullptr;
  ScanBindData* scan = nullptr;
  idx_t logical_index = 0;

  ColumnId id() const { return scan->columns.At(logical_index).id; }
};

/// Empty unless `op` is a Lamella scan, and `binding` one of its stored columns.
inline std::optional<ScannedColumn> ScannedBy(LogicalOperator& op, ColumnBinding binding) {
  ScanBindData* scan = ScanBindData::Of(op);
  if (scan == nullptr || op.Cast<LogicalGet>().table_index != binding.table_index) return std::nullopt;
  const ColumnIndex& column = op.Cast<LogicalGet>().GetColumnIndex(binding);
  if (column.IsVirtualColumn()) return std::nullopt;
  return ScannedColumn{&op.Cast<LogicalGet>(), scan, column.GetPrimaryIndex()};
}

/// The stored column, somewhere below `op`, that `binding` is a plain copy of.
inline std::optional<ScannedColumn> OriginOf(LogicalOperator& op, ColumnBinding binding) {
  if (const Expression* projected = ProjectedBy(op, binding)) {
    const BoundColumnRefExpression* column = AsColumnRef(*projected);
    return column == nullptr ? std::nullopt : OriginOf(*op.children[0], column->Binding());
  }
  for (const auto& child : op.children) {
    if (const auto origin = OriginOf(*child, binding)) return origin;
  }
  return ScannedBy(op, binding);
}

}  // namespace lamella::adapter
