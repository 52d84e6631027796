#include "adapter/optimizer/key_targets.h"

#include "duckdb/planner/logical_operator_visitor.hpp"
#include "duckdb/planner/operator/logical_aggregate.hpp"
#include "duckdb/planner/operator/logical_distinct.hpp"

namespace lamella::adapter {
namespace {

bool ListsColumn(const vector<unique_ptr<Expression>>& expressions, ColumnBinding binding) {
  return std::ranges::any_of(expressions, [&](const auto& expression) {
    const BoundColumnRefExpression* column = AsColumnRef(*expression);
    return column != nullptr && column->Binding() == binding;
  });
}

bool ComputesVolatile(LogicalOperator& op) {
  bool found = false;
  LogicalOperatorVisitor::EnumerateExpressions(op, [&](auto* expression) { found |= (*expression)->IsVolatile(); });
  return found;
}

class TargetFinder {
 public:
  explicit TargetFinder(bool null_safe) : null_safe_(null_safe) {}

  void Follow(LogicalOperator& op, const Expression& key, bool streams) {
    if (BoundCastExpression::IsCast(key)) {
      const Expression& operand = BoundCastExpression::Child(*AsCall(key));
      if (IsLosslessCast(operand.GetReturnType(), key.GetReturnType())) Follow(op, operand, streams);
    } else if (const BoundColumnRefExpression* column = AsColumnRef(key)) {
      if (IsComparable(key.GetReturnType())) Follow(op, column->Binding(), streams);
    }
  }

  std::vector<KeyTarget> targets;

 private:
  void Follow(LogicalOperator& op, ColumnBinding binding, bool streams) {
    if (const auto column = ScannedBy(op, binding)) targets.push_back({*column, streams});
    if (op.children.empty() || ComputesVolatile(op)) return;
    LogicalOperator& first = *op.children[0];
    switch (op.type) {
      case LogicalOperatorType::LOGICAL_PROJECTION:
        if (const Expression* projected = ProjectedBy(op, binding)) Follow(first, *projected, streams);
        return;
      case LogicalOperatorType::LOGICAL_FILTER:
      case LogicalOperatorType::LOGICAL_UNNEST:
        return Follow(first, binding, streams);
      case LogicalOperatorType::LOGICAL_ORDER_BY:
        return Follow(first, binding, false);
      case LogicalOperatorType::LOGICAL_MATERIALIZED_CTE:
        return Follow(*op.children[1], binding, streams);
      case LogicalOperatorType::LOGICAL_DISTINCT:
        if (ListsColumn(op.Cast<LogicalDistinct>().distinct_targets, binding)) Follow(first, binding, false);
        return;
      case LogicalOperatorType::LOGICAL_WINDOW:
        return FollowWindow(op, binding);
      case LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY:
        return FollowGroups(op.Cast<LogicalAggregate>(), binding);
      case LogicalOperatorType::LOGICAL_UNION:
        return FollowUnion(op, binding, streams);
      case LogicalOperatorType::LOGICAL_CROSS_PRODUCT:
        return FollowJoin(op, JoinType::INNER, binding, streams);
      case LogicalOperatorType::LOGICAL_COMPARISON_JOIN:
      case LogicalOperatorType::LOGICAL_ANY_JOIN:
        return FollowJoin(op, op.Cast<LogicalJoin>().join_type, binding, streams);
      default:
        return;
    }
  }

  void FollowWindow(LogicalOperator& window, ColumnBinding binding) {
    const auto is_partitioned = [&](const unique_ptr<Expression>& function) {
      return ListsColumn(function->Cast<BoundWindowExpression>().Partitions(), binding);
    };
    if (std::ranges::all_of(window.expressions, is_partitioned)) Follow(*window.children[0], binding, false);
  }

  void FollowGroups(LogicalAggregate& aggregate, ColumnBinding binding) {
    const auto has_key = [&](const GroupingSet& set) { return set.contains(binding.column_index); };
    if (binding.table_index != aggregate.group_index || !std::ranges::all_of(aggregate.grouping_sets, has_key)) return;
    Follow(*aggregate.children[0], *aggregate.groups[binding.column_index], false);
  }

  void FollowUnion(LogicalOperator& both, ColumnBinding binding, bool streams) {
    if (binding.table_index != both.GetTableIndex().front()) return;
    for (const auto& child : both.children) Follow(*child, child->GetColumnBindings()[binding.column_index], streams);
  }

  /// A row that loses its partner in an outer join comes back with a NULL key, which only a null-safe join keeps.
  void FollowJoin(LogicalOperator& join, JoinType type, ColumnBinding binding, bool streams) {
    if (!null_safe_ || !IsRightOuterJoin(type)) Follow(*join.children[0], binding, streams);
    if (type == JoinType::SINGLE || (null_safe_ && IsLeftOuterJoin(type))) return;
    Follow(*join.children[1], binding, false);
  }

  bool null_safe_;
};

}  // namespace

std::vector<KeyTarget> FindKeyTargets(LogicalOperator& side, const Expression& key, bool null_safe) {
  TargetFinder finder(null_safe);
  finder.Follow(side, key, true);
  return std::move(finder.targets);
}

}  // namespace lamella::adapter
