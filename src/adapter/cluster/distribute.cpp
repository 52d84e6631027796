#include "adapter/cluster/cluster.h"

#include "adapter/catalog/catalog.h"
#include "adapter/catalog/transaction.h"
#include "adapter/cluster/fragment.h"
#include "adapter/cluster/remote_scan.h"
#include "adapter/cluster/worker.h"
#include "adapter/groups/final_aggregates.h"
#include "adapter/optimizer/plan_walk.h"
#include "adapter/optimizer/rebinding.h"
#include "adapter/scan/delegated_scan.h"
#include "duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp"
#include "duckdb/function/function_binder.hpp"
#include "duckdb/function/scalar/generic_common.hpp"
#include "duckdb/planner/operator/logical_aggregate.hpp"
#include "duckdb/planner/operator/logical_top_n.hpp"

namespace lamella::adapter {
namespace {

/// Whether `op` scans a table of a cluster's database. Workers see only what is committed, so a transaction that has
/// changes reads by itself.
bool IsForWorkers(ClientContext& context, LogicalOperator& op) {
  const ScanBindData* scan = ScanBindData::Of(op);
  if (scan == nullptr || !scan->entry.catalog.Cast<LamellaCatalog>().cluster()) return false;
  // Another process could list other files, and a task reads all its tables at one version.
  if (scan->table->schema->is_lake() || scan->entry.is_past()) return false;
  return !LamellaTransaction::Of(context, scan->entry.catalog).engine().HasChanges();
}

std::string_view NameOfAggregate(const Expression& aggregate) {
  return aggregate.Cast<BoundAggregateExpression>().Function().GetName().GetIdentifierName();
}

bool IsCount(const Expression& aggregate) { return IsOneOf(NameOfAggregate(aggregate), {"count_star", "count"}); }
bool IsExtreme(const Expression& aggregate) { return IsOneOf(NameOfAggregate(aggregate), {"min", "max"}); }

/// Whether it can be computed for shares of the rows, in any order, and then combined.
bool IsDivisible(const unique_ptr<Expression>& expression) {
  const auto& aggregate = expression->Cast<BoundAggregateExpression>();
  if (aggregate.IsDistinct() || aggregate.GetOrderBys() || aggregate.IsVolatile() ||
      aggregate.StateExportMode() != AggregateStateExportMode::NONE) {
    return false;
  }
  if (IsExtreme(aggregate)) return aggregate.GetChildren().size() == 1 && IsComparable(aggregate.GetReturnType());
  return IsCount(aggregate) || (aggregate.Function().HasGetStateTypeCallback() &&
                                IsOneOf(NameOfAggregate(aggregate),
                                        {"sum", "sum_no_overflow", "avg", "count_if", "bool_and", "bool_or", "stddev",
                                         "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop"}));
}

class Distributor {
 public:
  explicit Distributor(Optimizer& optimizer) : optimizer_(optimizer), context_(optimizer.context) {}

  void Visit(unique_ptr<LogicalOperator>& op) {
    if (EndsInScan(*op, false) && Ship(op, false)) return;
    // A recursive query starts its scans once for each round, and a delegated scan can run only once.
    if (op->type == LogicalOperatorType::LOGICAL_RECURSIVE_CTE) return;
    if (op->children.size() == 1 && EndsInScan(*op->children[0], true) && !op->HasVolatileExpressions()) {
      if (op->type == LogicalOperatorType::LOGICAL_TOP_N && ShipTopN(op->Cast<LogicalTopN>())) return;
      if (op->type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY && ShipAggregate(op)) return;
    }
    for (auto& child : op->children) Visit(child);
  }

 private:
  /// Whether a scan for workers feeds `op` through nothing but filters and, if allowed, projections.
  bool EndsInScan(LogicalOperator& op, bool with_projections) const {
    const bool is_link = op.type == LogicalOperatorType::LOGICAL_FILTER ||
                         (with_projections && op.type == LogicalOperatorType::LOGICAL_PROJECTION);
    if (!is_link) return IsForWorkers(context_, op);
    return !op.HasVolatileExpressions() && EndsInScan(*op.children[0], with_projections);
  }

  /// Replaces the chain of operators from `top` down to the scan with a leaf that has workers run it. False, with
  /// nothing changed, if DuckDB cannot serialize one of them.
  bool Ship(unique_ptr<LogicalOperator>& top, bool reduces) {
    unique_ptr<LogicalOperator>& bottom = BottomOf(top);
    auto& get = bottom->Cast<LogicalGet>();
    std::string operators;
    try {
      operators = EncodeOperators(top, get);
    } catch (const Exception&) {
      return false;
    }
    top->ResolveOperatorTypes();
    vector<ColumnBinding> bindings = top->GetColumnBindings();
    get.SetEstimatedCardinality(top->EstimateCardinality(context_));
    auto run = MakeScanRemote(context_, get, std::move(operators), vector<LogicalType>(top->types),
                              reduces || !ScanBindData::Of(get)->groups.empty());
    top = make_uniq<LogicalDelegatedScan>(std::move(bottom), std::move(bindings), std::move(run));
    return true;
  }

  /// Puts `partial` between `parent` and its child, and ships it.
  bool ShipBelow(LogicalOperator& parent, unique_ptr<LogicalOperator> partial) {
    partial->AddChild(std::move(parent.children[0]));
    const bool shipped = Ship(partial, true);
    parent.children[0] = shipped ? std::move(partial) : std::move(partial->children[0]);
    return shipped;
  }

  /// For `ORDER BY x LIMIT 10 OFFSET 5`, each task sends its best 15 rows, and the original Top-N picks among those.
  bool ShipTopN(LogicalTopN& top) {
    vector<BoundOrderByNode> orders;
    for (const BoundOrderByNode& order : top.orders) orders.push_back(order.Copy());
    return ShipBelow(top, make_uniq<LogicalTopN>(std::move(orders), top.limit + top.offset, 0));
  }

  /// The aggregate that makes `original`'s result, or its state, out of the partial results that tasks send.
  unique_ptr<Expression> Combining(const Expression& original, const LogicalType& partial_type, ColumnBinding partial) {
    auto partials = make_uniq<BoundColumnRefExpression>(partial_type, partial);
    if (IsCount(original)) return SumOfCounts(std::move(partials));
    return BindAggregate(context_, IsExtreme(original) ? NameOfAggregate(original) : "combine_aggr",
                         std::move(partials));
  }

  /// Splits an aggregation in two. For `SELECT k, count(*), max(x), avg(y) FROM t GROUP BY k`, each task sends for each
  /// of its groups the count, the maximum and the state of the average. The coordinator groups by `k` again, and takes
  /// the sum of the counts, the greatest of the maxima, and `finalize(combine_aggr(state))`.
  bool ShipAggregate(unique_ptr<LogicalOperator>& op) {
    auto& whole = op->Cast<LogicalAggregate>();
    if (whole.grouping_sets.size() > 1 || !whole.grouping_functions.empty() ||
        !std::ranges::all_of(whole.expressions, IsDivisible)) {
      return false;
    }
    Binder& binder = optimizer_.binder;
    auto partial = make_uniq<LogicalAggregate>(binder.GenerateTableIndex(), binder.GenerateTableIndex(),
                                               vector<unique_ptr<Expression>>());
    for (const auto& group : whole.groups) partial->groups.push_back(group->Copy());
    for (const auto& aggregate : whole.expressions) {
      auto copy = unique_ptr_cast<Expression, BoundAggregateExpression>(aggregate->Copy());
      if (!IsCount(*copy) && !IsExtreme(*copy)) copy = ExportAggregateFunction::Bind(std::move(copy));
      partial->expressions.push_back(std::move(copy));
    }
    if (!ShipBelow(whole, std::move(partial))) return false;

    whole.children[0]->ResolveOperatorTypes();
    const vector<LogicalType>& partial_types = whole.children[0]->types;
    const vector<ColumnBinding> partials = whole.children[0]->GetColumnBindings();
    const vector<ColumnBinding> outputs = whole.GetColumnBindings();
    vector<unique_ptr<Expression>> results;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const bool is_group = i < whole.groups.size();
      unique_ptr<Expression>& slot = is_group ? whole.groups[i] : whole.expressions[i - whole.groups.size()];
      slot = is_group ? make_uniq<BoundColumnRefExpression>(partial_types[i], partials[i])
                      : Combining(*slot, partial_types[i], partials[i]);
      results.push_back(make_uniq<BoundColumnRefExpression>(slot->GetReturnType(), outputs[i]));
      if (!is_group && slot->GetReturnType().IsAggregateState()) {
        results.back() = optimizer_.BindScalarFunction("finalize", std::move(results.back()));
      }
    }
    auto projection = make_uniq<LogicalProjection>(binder.GenerateTableIndex(), std::move(results));
    projection->AddChild(std::move(op));
    op = make_uniq<LogicalRebinding>(std::move(projection), outputs);
    return true;
  }

  Optimizer& optimizer_;
  ClientContext& context_;
};

}  // namespace

void PrepareForCluster(ClientContext& context, unique_ptr<LogicalOperator>& plan) {
  ApplySlices(context, *plan);
  ForEachOperator(plan, [&](unique_ptr<LogicalOperator>& op) {
    if (!IsForWorkers(context, *op)) return;
    ScanBindData& scan = *ScanBindData::Of(*op);
    // Join filters travel with the tasks, so they must be complete by then.
    scan.settings.filters.must_wait = true;
    // Bounds come from the metadata of every part, and let DuckDB put functions and aggregates into the plan that
    // hold only for those bounds. A worker binds what it gets again, without them.
    scan.bounded_columns.clear();
  });
}

void Distribute(Optimizer& optimizer, unique_ptr<LogicalOperator>& plan) { Distributor(optimizer).Visit(plan); }

}  // namespace lamella::adapter
