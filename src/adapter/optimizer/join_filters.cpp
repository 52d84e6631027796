#include "adapter/optimizer/join_filters.h"

#include "adapter/optimizer/key_collector.h"
#include "adapter/optimizer/key_targets.h"
#include "adapter/scan/request.h"
#include "adapter/scan/statistics.h"
#include "adapter/values.h"
#include "duckdb/planner/operator/logical_cteref.hpp"
#include "duckdb/planner/operator/logical_materialized_cte.hpp"
#include "plan/table_profile.h"

namespace lamella::adapter {
namespace {

/// Whether a row of this side that has no partner adds nothing to the join's result, so that a filter may drop it
/// early. For `a LEFT JOIN b` that holds of b and not of a. Side 0 probes, and side 1 builds.
bool DropsUnmatched(JoinType type, size_t side) {
  if (type == JoinType::INNER || type == JoinType::SEMI || type == JoinType::RIGHT_SEMI) return true;
  if (side == 0) return type == JoinType::RIGHT || type == JoinType::RIGHT_ANTI;
  return type == JoinType::LEFT || type == JoinType::ANTI;
}

/// Whether running the operator twice may give different rows, as a file, a LIMIT or a sum of floats may. A prerun is
/// then unsafe.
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

/// Whether it reads rows that another part of the plan produces. A scan must not wait for a join's build side that has
/// such an operator: those rows may in turn come from the scan, and neither would ever start.
bool ReadsSharedRows(const LogicalOperator& op) {
  return op.type == LogicalOperatorType::LOGICAL_CTE_REF || op.type == LogicalOperatorType::LOGICAL_DELIM_GET;
}

/// Looks through projections and filters for a semi join. Gives it with the side whose rows it keeps. DuckDB plans
/// `WHERE EXISTS (…)` as a mark join under a filter on the mark, which counts as one.
std::optional<std::pair<LogicalComparisonJoin*, size_t>> FindSemiJoin(LogicalOperator& op,
                                                                      const LogicalOperator* parent) {
  if (op.type == LogicalOperatorType::LOGICAL_PROJECTION || op.type == LogicalOperatorType::LOGICAL_FILTER) {
    return FindSemiJoin(*op.children[0], &op);
  }
  if (op.type != LogicalOperatorType::LOGICAL_COMPARISON_JOIN) return std::nullopt;
  auto& join = op.Cast<LogicalComparisonJoin>();
  const auto is_mark = [&](const auto& condition) {
    return AsColumnRef(*condition) != nullptr && AsColumnRef(*condition)->Binding().table_index == join.mark_index;
  };
  const bool is_exists = join.join_type == JoinType::MARK && parent != nullptr &&
                         parent->type == LogicalOperatorType::LOGICAL_FILTER &&
                         std::ranges::any_of(parent->expressions, is_mark);
  if (is_exists || join.join_type == JoinType::SEMI) return std::pair(&join, 0);
  return join.join_type == JoinType::RIGHT_SEMI ? std::optional(std::pair(&join, size_t{1})) : std::nullopt;
}

bool IsEquality(const JoinCondition& condition) {
  return condition.IsComparison() && (condition.GetComparisonType() == ExpressionType::COMPARE_EQUAL ||
                                      condition.GetComparisonType() == ExpressionType::COMPARE_NOT_DISTINCT_FROM);
}

bool HoldsSameNumbers(const LogicalType& left, const LogicalType& right) {
  const auto is_plain = [](const LogicalType& type) { return IsLosslessCast(type, LogicalType::BIGINT); };
  return HasSameScalars(left, right) || (is_plain(left) && is_plain(right));
}

/// Tells a join the bounds of its build side's key. If they are close, DuckDB indexes an array by the key in place of a
/// hash table. Scans withhold these bounds while DuckDB optimizes (see `ChooseStatistics`), but by now it can no longer
/// remove a scan because of them.
void OfferKeyBounds(LogicalOperator& build_side, JoinCondition& condition) {
  const LogicalType& type = condition.GetRHS().GetReturnType();
  const auto source = type.IsIntegral() ? FindKeySource(build_side, condition.GetRHS()) : std::nullopt;
  if (!source || source->scan->columns.TypeOf(source->id()) != type) return;
  if (auto bounds = ColumnBoundsOf(*source->scan, source->logical_index)) {
    bounds->Set(StatsInfo::CAN_HAVE_NULL_VALUES);
    condition.SetRightStats(std::move(bounds));
  }
}

class JoinFilterPlanner {
 public:
  explicit JoinFilterPlanner(ClientContext& context) : context_(context) {}

  /// Visits parents first. Planning a join puts a key collector below it, and `FindKeyTargets` does not look through
  /// one.
  void Visit(LogicalOperator& op) {
    // The pipelines of a recursive query run many times, with other keys each time.
    if (op.type == LogicalOperatorType::LOGICAL_RECURSIVE_CTE) return;
    if (op.type == LogicalOperatorType::LOGICAL_COMPARISON_JOIN) PlanJoin(op.Cast<LogicalComparisonJoin>());
    if (op.type == LogicalOperatorType::LOGICAL_MATERIALIZED_CTE) PlanSubquery(op.Cast<LogicalMaterializedCTE>());
    for (const auto& child : op.children) Visit(*child);
  }

 private:
  /// The side of a join whose keys make a filter, called the dimension, and its key in one equality.
  struct Direction {
    LogicalOperator& dimension;
    const Expression& key;
    bool null_safe;
    bool from_build_side;
    /// The dimension is a correlated subquery, so it reads the filtered side's rows too.
    bool correlated = false;
    /// Null for a subquery.
    const LogicalOperator* join = nullptr;
  };

  void PlanJoin(LogicalComparisonJoin& join) {
    const auto build = std::make_shared<JoinBuild>();
    vector<unique_ptr<Expression>> collected;
    for (JoinCondition& condition : join.conditions) {
      if (!IsEquality(condition)) continue;
      OfferKeyBounds(*join.children[1], condition);
      const bool null_safe = condition.GetComparisonType() == ExpressionType::COMPARE_NOT_DISTINCT_FROM;
      const std::array<const Expression*, 2> keys = {&condition.GetLHS(), &condition.GetRHS()};
      for (const size_t side : {0, 1}) {
        if (!DropsUnmatched(join.join_type, side) || keys[1 - side]->IsVolatile()) continue;
        const Direction direction{*join.children[1 - side], *keys[1 - side], null_safe, side == 0, false, &join};
        for (const KeyTarget& target : FindKeyTargets(*join.children[side], *keys[side], null_safe)) {
          PlanFilter(direction, target, build, collected);
        }
      }
    }
    if (!collected.empty()) CollectKeys(join.children[1], std::move(collected), build);
  }

  /// Plans filters for a correlated subquery that DuckDB could not turn into a plain join:
  ///
  ///     FROM facts f WHERE EXISTS (FROM picks p WHERE p.id = f.id AND p.weight > f.weight)
  ///
  /// DuckDB stores the rows of `facts` in a CTE that both sides of the join read. The scan of `facts` is over before
  /// the join sees a key, so only a prerun of `picks` can filter it.
  void PlanSubquery(LogicalMaterializedCTE& cte) {
    const auto found = FindSemiJoin(*cte.children[1], nullptr);
    if (!found || !cte.ctename.GetIdentifierName().starts_with("__duckdb_delim_")) return;
    const auto [join, side] = *found;
    LogicalOperator& outer = *join->children[side];
    if (outer.type != LogicalOperatorType::LOGICAL_CTE_REF || outer.Cast<LogicalCTERef>().cte_index != cte.table_index)
      return;
    for (const JoinCondition& condition : join->conditions) {
      if (!IsEquality(condition)) continue;
      const std::array keys = {&condition.GetLHS(), &condition.GetRHS()};
      const BoundColumnRefExpression* column = AsColumnRef(*keys[side]);
      if (column == nullptr) continue;
      const BoundColumnRefExpression stored(column->GetReturnType(),
                                            cte.children[0]->GetColumnBindings()[column->Binding().column_index]);
      vector<unique_ptr<Expression>> collected;
      for (const KeyTarget& target : FindKeyTargets(*cte.children[0], stored, true)) {
        PlanFilter({*join->children[1 - side], *keys[1 - side], true, false, true}, target, nullptr, collected);
      }
    }
  }

  void PlanFilter(const Direction& direction, const KeyTarget& target, const std::shared_ptr<JoinBuild>& build,
                  vector<unique_ptr<Expression>>& collected) {
    ScanBindData& fact = *target.column.scan;
    const LogicalType& type = fact.columns.TypeOf(target.column.id());
    const std::optional<ScannedColumn> source = FindKeySource(direction.dimension, direction.key);
    const auto may_differ = [&](LogicalOperator& op) {
      return MayDifferBetweenRuns(op) && !(direction.correlated && ReadsSharedRows(op));
    };
    const FilterSituation situation{
        .from_build_side = direction.from_build_side,
        .has_barrier = target.streams,
        .repeatable = source && HoldsSameNumbers(source->scan->columns.TypeOf(source->id()), type) &&
                      !AnyOperator(direction.dimension, may_differ) && !direction.dimension.HasVolatileExpressions(),
        .dimension_rows = source ? source->scan->table->LiveRows() : 0,
        .keys = direction.dimension.EstimateCardinality(context_),
        .fact_rows = fact.table->LiveRows(),
        .count_fact_values = [&] {
          IoContext uncounted;
          return EstimateDistinct(*fact.columns.table(), target.column.id(), uncounted);
        }};
    std::optional<FilterTiming> timing = ChooseTiming(situation, fact.settings.filters);
    if (!timing) return;
    // A scan that streams into the join starts after the build anyway. Any other must be made to wait.
    const bool needs_wait = timing == FilterTiming::kWait && !target.streams;
    if (needs_wait && AnyOperator(direction.dimension, ReadsSharedRows)) timing = FilterTiming::kLate;

    const auto filter = std::make_shared<RuntimeFilter>(
        RuntimeFilter::Spec{
            .name = "RF" + std::to_string(filters_++),
            .source = source ? source->scan->table->name + "." + source->scan->columns.At(source->logical_index).name
                             : direction.key.ToString(),
            .column = target.column.id(),
            .kind = KindOf(type),
            .null_safe = direction.null_safe,
            .timing = *timing},
        fact.settings.filters);
    fact.request->conjuncts.push_back(JoinConjunct(*fact.request->table->schema, filter));
    if (timing == FilterTiming::kPrerun && source) {
      auto dimension = MakeRequest(context_, *source->scan, {ColumnIndex(source->logical_index)});
      dimension.plan = PlanAsWritten(dimension.conjuncts);
      fact.request->preruns.push_back({filter, std::make_shared<const ScanRequest>(std::move(dimension))});
      return;
    }
    // This is a TRY_CAST. A BIGINT key of 300 becomes NULL for a TINYINT column, none of whose rows it could match.
    collected.push_back(BoundCastExpression::AddCastToType(context_, direction.key.Copy(), type, true));
    build->filters.push_back(filter);
    // A cast from another kind of number may round a key into one that the join does not have.
    const bool has_same_keys =
        type == direction.key.GetReturnType() || (type.IsIntegral() && direction.key.GetReturnType().IsIntegral());
    if (has_same_keys && !direction.null_safe && timing == FilterTiming::kWait) {
      fact.filters_of_joins[direction.join] = fact.request->conjuncts.size() - 1;
    }
    if (needs_wait && timing == FilterTiming::kWait) fact.waits.push_back(build);
  }

  ClientContext& context_;
  size_t filters_ = 0;
};

}  // namespace

void AddJoinFilters(ClientContext& context, LogicalOperator& plan) { JoinFilterPlanner(context).Visit(plan); }

}  // namespace lamella::adapter
