#include "adapter/optimizer/join_filters.h"

#include "adapter/optimizer/key_collector.h"
#include "adapter/optimizer/key_targets.h"
#include "adapter/scan/request.h"
#include "adapter/values.h"

namespace lamella::adapter {
namespace {

/// Whether the join gives nothing for a row of this side that has no partner. Side 0 probes, and side 1 builds.
bool DropsUnmatched(JoinType type, size_t side) {
  if (type == JoinType::INNER || type == JoinType::SEMI || type == JoinType::RIGHT_SEMI) return true;
  if (side == 0) return type == JoinType::RIGHT || type == JoinType::RIGHT_ANTI;
  return type == JoinType::LEFT || type == JoinType::ANTI;
}

bool MayDifferBetweenRuns(LogicalOperator& op) {
  switch (op.type) {
    case LogicalOperatorType::LOGICAL_GET:
      return ScanBindData::Of(op) == nullptr;
    case LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY:
      return std::ranges::any_of(op.expressions, [](const auto& value) { return value->GetReturnType().IsFloating(); });
    case LogicalOperatorType::LOGICAL_PROJECTION:
    case LogicalOperatorType::LOGICAL_FILTER:
    case LogicalOperatorType::LOGICAL_COMPARISON_JOIN:
    case LogicalOperatorType::LOGICAL_CROSS_PRODUCT:
    case LogicalOperatorType::LOGICAL_DISTINCT:
    case LogicalOperatorType::LOGICAL_ORDER_BY:
      return false;
    default:
      return true;
  }
}

/// Such a side may be fed by a pipeline that in turn waits for the other side.
bool ReadsSharedRows(const LogicalOperator& op) {
  return op.type == LogicalOperatorType::LOGICAL_CTE_REF || op.type == LogicalOperatorType::LOGICAL_DELIM_GET;
}

/// The stored column that holds every value of `key` but NULL.
std::optional<ScannedColumn> SourceOf(LogicalOperator& side, const Expression& key) {
  const std::vector<KeyTarget> sources = FindKeyTargets(side, key, false);
  const bool has_union =
      AnyOperator(side, [](const auto& op) { return op.type == LogicalOperatorType::LOGICAL_UNION; });
  return sources.size() == 1 && !has_union ? std::optional(sources[0].column) : std::nullopt;
}

bool HoldsSameNumbers(const LogicalType& left, const LogicalType& right) {
  const auto is_plain = [](const LogicalType& type) { return IsLosslessCast(type, LogicalType::BIGINT); };
  return HasSameScalars(left, right) || (is_plain(left) && is_plain(right));
}

class JoinFilterPlanner {
 public:
  explicit JoinFilterPlanner(ClientContext& context) : context_(context) {}

  /// Parents first, because no key is followed through a collector.
  void Visit(LogicalOperator& op) {
    // The pipelines of a recursive query run many times, with other keys each time.
    if (op.type == LogicalOperatorType::LOGICAL_RECURSIVE_CTE) return;
    if (op.type == LogicalOperatorType::LOGICAL_COMPARISON_JOIN) PlanJoin(op.Cast<LogicalComparisonJoin>());
    for (const auto& child : op.children) Visit(*child);
  }

 private:
  /// One key of a join, as it may filter one of its sides.
  struct Direction {
    LogicalOperator& dimension;
    const Expression& key;
    bool null_safe;
    bool from_build_side;
  };

  void PlanJoin(LogicalComparisonJoin& join) {
    const auto build = std::make_shared<JoinBuild>();
    vector<unique_ptr<Expression>> collected;
    for (const JoinCondition& condition : join.conditions) {
      if (!condition.IsComparison()) continue;
      const bool null_safe = condition.GetComparisonType() == ExpressionType::COMPARE_NOT_DISTINCT_FROM;
      if (!null_safe && condition.GetComparisonType() != ExpressionType::COMPARE_EQUAL) continue;
      const std::array keys = {&condition.GetLHS(), &condition.GetRHS()};
      for (const size_t side : {0, 1}) {
        if (!DropsUnmatched(join.join_type, side) || keys[1 - side]->IsVolatile()) continue;
        const Direction direction{*join.children[1 - side], *keys[1 - side], null_safe, side == 0};
        for (const KeyTarget& target : FindKeyTargets(*join.children[side], *keys[side], null_safe)) {
          PlanFilter(direction, target, build, collected);
        }
      }
    }
    if (!collected.empty()) CollectKeys(join.children[1], std::move(collected), build);
  }

  void PlanFilter(const Direction& direction, const KeyTarget& target, const std::shared_ptr<JoinBuild>& build,
                  vector<unique_ptr<Expression>>& collected) {
    ScanBindData& fact = *target.column.scan;
    const LogicalType& type = fact.entry.TypeOf(target.column.id());
    const std::optional<ScannedColumn> source = SourceOf(direction.dimension, direction.key);
    const FilterSituation situation{.from_build_side = direction.from_build_side,
                                    .has_barrier = target.streams,
                                    .repeatable = source && !source->scan->on_cluster && !fact.on_cluster &&
                                                  HoldsSameNumbers(source->scan->entry.TypeOf(source->id()), type) &&
                                                  !AnyOperator(direction.dimension, MayDifferBetweenRuns) &&
                                                  !direction.dimension.HasVolatileExpressions(),
                                    .dimension_rows = source ? source->scan->table->LiveRows() : 0,
                                    .keys = direction.dimension.EstimateCardinality(context_),
                                    .fact_rows = fact.table->LiveRows()};
    std::optional<FilterTiming> timing = ChooseTiming(situation, fact.settings.filters);
    if (!timing) return;
    // Workers get a filter with their tasks, or not at all.
    if (fact.on_cluster) timing = FilterTiming::kWait;
    const bool needs_wait = timing == FilterTiming::kWait && !target.streams;
    if (needs_wait && AnyOperator(direction.dimension, ReadsSharedRows)) timing = FilterTiming::kLate;

    const auto filter = std::make_shared<RuntimeFilter>(
        RuntimeFilter::Spec{.name = "RF" + std::to_string(filters_++),
                            .source = source ? source->scan->table->name + "." +
                                                   source->scan->entry.ColumnAt(source->logical_index).name
                                             : direction.key.ToString(),
                            .column = target.column.id(),
                            .kind = KindOf(type),
                            .null_safe = direction.null_safe,
                            .timing = *timing},
        fact.settings.filters);
    fact.request->conjuncts.push_back(JoinConjunct(*fact.table->schema, filter));
    if (timing == FilterTiming::kPrerun && source) {
      auto dimension = MakeRequest(context_, *source->scan, {ColumnIndex(source->logical_index)});
      dimension.plan = PlanAsWritten(dimension.conjuncts);
      fact.request->preruns.push_back({filter, std::make_shared<const ScanRequest>(std::move(dimension))});
      return;
    }
    // A key that the column's type cannot hold matches none of its rows.
    collected.push_back(BoundCastExpression::AddCastToType(context_, direction.key.Copy(), type, true));
    build->filters.push_back(filter);
    if (needs_wait && timing == FilterTiming::kWait) fact.waits.push_back(build);
  }

  ClientContext& context_;
  size_t filters_ = 0;
};

}  // namespace

void AddJoinFilters(ClientContext& context, LogicalOperator& plan) { JoinFilterPlanner(context).Visit(plan); }

}  // namespace lamella::adapter
