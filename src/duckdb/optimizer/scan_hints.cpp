#include "adapter/optimizer/scan_hints.h"

#include "adapter/optimizer/extreme_feedback.h"
#include "adapter/optimizer/plan_walk.h"
#include "duckdb/planner/operator/logical_aggregate.hpp"
#include "duckdb/planner/operator/logical_limit.hpp"
#include "duckdb/planner/operator/logical_top_n.hpp"

namespace lamella::adapter {
namespace {

/// Past this, keeping the best rows in the scan costs more than it saves.
constexpr uint64_t kMostTopRows = 100'000;

/// The scan that feeds `op` through projections alone, with every condition as a step. Else null.
ScanBindData* ScanBelow(LogicalOperator& op) {
  LogicalOperator& child = *op.children[0];
  if (child.type == LogicalOperatorType::LOGICAL_PROJECTION) return ScanBelow(child);
  ScanBindData* scan = ScanBindData::Of(child);
  return scan != nullptr && scan->request->plan.above.empty() && !scan->request->prune_elsewhere ? scan : nullptr;
}

void OfferTopN(LogicalTopN& top, ScanBindData& scan) {
  if (top.limit == 0 || top.limit > kMostTopRows || top.offset > kMostTopRows) return;
  lamella::TopN wanted{.limit = top.limit + top.offset};
  for (const BoundOrderByNode& order : top.orders) {
    const BoundColumnRefExpression* column = AsColumnRef(*order.expression);
    const auto origin = column == nullptr ? std::nullopt : OriginOf(top, column->Binding());
    wanted.complete = origin && IsComparable(order.expression->GetReturnType());
    if (!origin || !wanted.complete) break;
    wanted.keys.push_back(
        {origin->id(), {order.type == OrderType::DESCENDING, order.null_order == OrderByNullType::NULLS_FIRST}});
  }
  if (!wanted.keys.empty()) scan.request->top_n = std::move(wanted);
}

void OfferLimit(const LogicalLimit& limit, ScanBindData& scan) {
  const LimitNodeType offset = limit.offset_val.Type();
  if (limit.limit_val.Type() != LimitNodeType::CONSTANT_VALUE) return;
  if (offset != LimitNodeType::UNSET && offset != LimitNodeType::CONSTANT_VALUE) return;
  scan.request->limit =
      limit.limit_val.GetConstantValue() + (offset == LimitNodeType::UNSET ? 0 : limit.offset_val.GetConstantValue());
}

struct WeightedCount {
  struct State {
    int64_t total;
  };
  template <class Input, class Counter, class Op>
  static void Operation(Counter& state, const Input& weight, AggregateUnaryInput& /*input*/) {
    state.total += weight;
  }
  template <class Input, class Counter, class Op>
  static void ConstantOperation(Counter& state, const Input& weight, AggregateUnaryInput& /*input*/, idx_t count) {
    state.total += weight * static_cast<int64_t>(count);
  }
  template <class Counter, class Op>
  static void Combine(const Counter& source, Counter& target, AggregateInputData& /*input*/) {
    target.total += source.total;
  }
  template <class Result, class Counter>
  static void Finalize(Counter& state, Result& result, AggregateFinalizeData& /*finalize*/) {
    result = state.total;
  }
  static void Initialize(State& state) { state.total = 0; }
  static bool IgnoreNull() { return true; }
};

bool IsCountOfRows(const unique_ptr<Expression>& expression) {
  return expression->Cast<BoundAggregateExpression>().Function().GetName() == "count_star";
}

bool NeedsOnlyExtremes(const unique_ptr<Expression>& expression) {
  const auto& aggregate = expression->Cast<BoundAggregateExpression>();
  if (!IsCountOfRows(expression)) return ColumnOfExtreme(aggregate) != nullptr;
  return !aggregate.GetFilter() && !aggregate.GetOrderBys() &&
         aggregate.StateExportMode() == AggregateStateExportMode::NONE;
}

void OfferSummary(LogicalAggregate& aggregate, ScanBindData& scan) {
  if (!aggregate.groups.empty() || aggregate.children[0]->type != LogicalOperatorType::LOGICAL_GET ||
      !std::ranges::all_of(aggregate.expressions, NeedsOnlyExtremes)) {
    return;
  }
  scan.request->summarise = true;
  if (std::ranges::none_of(aggregate.expressions, IsCountOfRows)) return;
  auto& get = aggregate.children[0]->Cast<LogicalGet>();
  if (get.GetColumnIds().front().IsEmptyColumn()) {
    get.ClearColumnIds();
    scan.request->outputs.clear();
  }
  get.virtual_columns[kWeightColumnId] = TableColumn("weight", LogicalType::BIGINT);
  const ColumnBinding weights(get.table_index, get.AddColumnId(kWeightColumnId));
  scan.request->outputs.push_back(kWeightColumn);
  for (unique_ptr<Expression>& expression : aggregate.expressions) {
    if (IsCountOfRows(expression)) expression = CountWeights(weights);
  }
}

}  // namespace

unique_ptr<Expression> CountWeights(ColumnBinding weights) {
  auto function = AggregateFunction::UnaryAggregate<WeightedCount::State, int64_t, int64_t, WeightedCount>(
      LogicalType::BIGINT, LogicalType::BIGINT);
  function.SetName("count_weights");
  vector<unique_ptr<Expression>> arguments;
  arguments.push_back(make_uniq<BoundColumnRefExpression>(LogicalType::BIGINT, weights));
  return make_uniq<BoundAggregateExpression>(BoundAggregateFunction(function), std::move(arguments), nullptr, nullptr,
                                             AggregateType::NON_DISTINCT);
}

void AddScanHints(unique_ptr<LogicalOperator>& plan) {
  ForEachOperator(plan, [](unique_ptr<LogicalOperator>& op) {
    ScanBindData* below = op->children.size() == 1 ? ScanBelow(*op) : nullptr;
    if (below == nullptr) return;
    if (op->type == LogicalOperatorType::LOGICAL_TOP_N) OfferTopN(op->Cast<LogicalTopN>(), *below);
    if (op->type == LogicalOperatorType::LOGICAL_LIMIT) OfferLimit(op->Cast<LogicalLimit>(), *below);
    if (op->type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY) {
      OfferSummary(op->Cast<LogicalAggregate>(), *below);
    }
  });
}

}  // namespace lamella::adapter
