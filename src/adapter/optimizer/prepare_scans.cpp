#include "adapter/optimizer/prepare_scans.h"

#include "adapter/optimizer/plan_walk.h"
#include "adapter/scan/markers.h"
#include "duckdb/planner/column_binding_map.hpp"
#include "duckdb/planner/expression/bound_window_expression.hpp"
#include "duckdb/planner/logical_operator_visitor.hpp"
#include "duckdb/planner/operator/logical_aggregate.hpp"

namespace lamella::adapter {
namespace {

bool IsSettingsClause(const unique_ptr<Expression>& expression) {
  return AsCallOf(*expression, kSettingsMarker) != nullptr;
}

bool HasSettingsClause(const LogicalOperator& op) {
  return op.type == LogicalOperatorType::LOGICAL_FILTER && std::ranges::any_of(op.expressions, IsSettingsClause);
}

void ReadSettingsClauses(ClientContext& context, const LogicalOperator& filter, QuerySettings& settings) {
  for (const auto& expression : filter.expressions) {
    if (!IsSettingsClause(expression)) continue;
    const auto& arguments = AsCall(*expression)->GetChildren();
    const auto argument = [&](size_t i) { return FoldedValue(context, *arguments[i]).value_or(Value()); };
    for (size_t i = 0; i + 1 < arguments.size(); i += 2) settings.Set(argument(i).ToString(), argument(i + 1));
  }
}

/// Gives each scan its number and its settings. A SETTINGS clause applies to the scans below it, and is removed.
void StampScans(ClientContext& context, unique_ptr<LogicalOperator>& op, QuerySettings settings, size_t& scans) {
  if (HasSettingsClause(*op)) {
    ReadSettingsClauses(context, *op, settings);
    std::erase_if(op->expressions, IsSettingsClause);
    if (op->expressions.empty()) {
      op = std::move(op->children[0]);
      return StampScans(context, op, settings, scans);
    }
  }
  if (ScanBindData* scan = ScanBindData::Of(*op)) {
    scan->optimizing = true;
    scan->settings = settings;
    scan->number = ++scans;
  }
  for (auto& child : op->children) StampScans(context, child, settings, scans);
}

bool IsJoin(const LogicalOperator& op) {
  return op.children.size() > 1 && op.type != LogicalOperatorType::LOGICAL_UNION;
}

/// Finds the *deciding* columns: those on whose values it depends whether a row stays, because a filter, a join or the
/// like reads them or something computed from them. In
///
///     SELECT kind, sum(amount) FROM t WHERE day = '2026-01-01' GROUP BY kind
///
/// only `day` decides. DuckDB gets the bounds of the others, to choose smaller types and perfect hash tables. Of
/// deciding columns it gets only distinct counts, to order joins by.
class StatisticsChooser {
 public:
  explicit StatisticsChooser(LogicalOperator& plan)
      : joins_(AnyOperator(plan, IsJoin)), aggregates_(AnyOperator(plan, [](const LogicalOperator& op) {
          return op.type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY;
        })) {}

  /// Visits parents first, so that the uses of a column are known before its scan is reached. `all_decide` makes every
  /// output of `op` deciding. It is set below a UNION or in a CTE, whose columns are known above by other bindings.
  void Visit(LogicalOperator& op, bool all_decide) {
    if (!joins_ && !aggregates_) return;
    if (ScanBindData* scan = ScanBindData::Of(op)) return Choose(op.Cast<LogicalGet>(), *scan, all_decide);
    const bool computes = op.type == LogicalOperatorType::LOGICAL_PROJECTION ||
                          op.type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY;
    if (computes) {
      const vector<ColumnBinding> outputs = op.GetColumnBindings();
      size_t output = 0;
      LogicalOperatorVisitor::EnumerateExpressions(op, [&](unique_ptr<Expression>* expression) {
        if (all_decide || deciding_.contains(outputs[output++])) AddDeciding(**expression);
      });
    } else if (op.type != LogicalOperatorType::LOGICAL_ORDER_BY) {
      LogicalOperatorVisitor::EnumerateExpressions(op, [&](auto* expression) { AddDeciding(**expression); });
    }
    const bool renames = op.type == LogicalOperatorType::LOGICAL_UNION ||
                         op.type == LogicalOperatorType::LOGICAL_EXCEPT ||
                         op.type == LogicalOperatorType::LOGICAL_INTERSECT;
    for (size_t i = 0; i < op.children.size(); ++i) {
      const bool defines_cte = i == 0 && op.type == LogicalOperatorType::LOGICAL_MATERIALIZED_CTE;
      Visit(*op.children[i], renames || defines_cte || (all_decide && !computes));
    }
  }

 private:
  void AddDeciding(const Expression& expression) {
    ExpressionIterator::VisitExpression<BoundColumnRefExpression>(
        expression, [&](const BoundColumnRefExpression& column) { deciding_.insert(column.Binding()); });
  }

  void Choose(LogicalGet& get, ScanBindData& scan, bool all_decide) const {
    scan.wants_estimates = joins_;
    if (get.GetColumnIds().empty()) return;
    for (const ColumnBinding binding : get.GetColumnBindings()) {
      const auto column = ScannedBy(get, binding);
      if (!column) continue;
      if (!all_decide && !deciding_.contains(binding)) {
        if (aggregates_) scan.bounded_columns.insert(column->logical_index);
      } else if (joins_) {
        scan.counted_columns.insert(column->logical_index);
      }
    }
  }

  bool joins_;
  bool aggregates_;
  column_binding_set_t deciding_;
};

}  // namespace

bool ApplySettings(ClientContext& context, unique_ptr<LogicalOperator>& plan) {
  if (!AnyOperator(*plan,
                   [](LogicalOperator& op) { return ScanBindData::Of(op) != nullptr || HasSettingsClause(op); })) {
    return false;
  }
  QuerySettings settings = QuerySettings::OfSession(context);
  // The outermost clause applies to the whole query. DuckDB plans the subquery of
  //
  //     SELECT (SELECT max(x) FROM u) FROM t SETTINGS use_primary_key = false
  //
  // above the filter that carries the clause, where `StampScans` alone would miss it.
  AnyOperator(*plan, [&](const LogicalOperator& op) {
    if (HasSettingsClause(op)) ReadSettingsClauses(context, op, settings);
    return HasSettingsClause(op);
  });
  size_t scans = 0;
  StampScans(context, plan, settings, scans);
  return scans > 0;
}

void ChooseStatistics(LogicalOperator& plan) { StatisticsChooser(plan).Visit(plan, false); }

bool LeaveToStatistics(LogicalOperator& plan) {
  const auto is_sized_by_statistics = [](const unique_ptr<Expression>& expression) {
    if (expression->GetExpressionClass() == ExpressionClass::BOUND_WINDOW) {
      const auto& window = expression->Cast<BoundWindowExpression>();
      const auto& function = window.AggregateFunction();
      return function && function->GetName() == "bitstring_agg" && window.GetChildren().size() == 1;
    }
    if (expression->GetExpressionClass() != ExpressionClass::BOUND_AGGREGATE) return false;
    const auto& aggregate = expression->Cast<BoundAggregateExpression>();
    return aggregate.Function().GetName() == "bitstring_agg" && aggregate.GetChildren().size() == 1;
  };
  if (!AnyOperator(plan,
                   [&](LogicalOperator& op) { return std::ranges::any_of(op.expressions, is_sized_by_statistics); })) {
    return false;
  }
  AnyOperator(plan, [](LogicalOperator& op) {
    if (ScanBindData* scan = ScanBindData::Of(op)) {
      scan->takes_filters = false;
      for (const ColumnIndex& column : op.Cast<LogicalGet>().GetColumnIds()) {
        if (!column.IsVirtualColumn()) scan->bounded_columns.insert(column.GetPrimaryIndex());
      }
    }
    return false;
  });
  return true;
}

}  // namespace lamella::adapter
