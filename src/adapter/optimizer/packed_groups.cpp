#include "adapter/optimizer/packed_groups.h"

#include "adapter/optimizer/packed_key.h"
#include "adapter/optimizer/plan_walk.h"
#include "adapter/optimizer/rebinding.h"
#include "duckdb/planner/operator/logical_aggregate.hpp"
#include "plan/table_profile.h"

namespace lamella::adapter {
namespace {

/// The combinations of the keys are listed anew for each part, because each has its own dictionaries. That pays only if
/// a part has this many rows for each combination.
constexpr double kFewestRowsPerCombination = 16;

/// The stored string column below `op` that `key` is a copy of. It looks through DuckDB's compression of short strings
/// into integers, after which the values still arrive as a dictionary.
std::optional<ScannedColumn> StringColumnOf(LogicalOperator& op, const Expression& key) {
  const BoundFunctionExpression* call = AsCall(key);
  if (call != nullptr && CalledName(*call).starts_with("__internal_compress_string")) {
    return StringColumnOf(op, *call->GetChildren()[0]);
  }
  const BoundColumnRefExpression* column = AsColumnRef(key);
  if (column == nullptr) return std::nullopt;
  LogicalOperator& child = *op.children[0];
  if (const Expression* projected = ProjectedBy(child, column->Binding())) return StringColumnOf(child, *projected);
  return key.GetReturnType().id() == LogicalTypeId::VARCHAR ? ScannedBy(child, column->Binding()) : std::nullopt;
}

bool IsWorthPacking(LogicalAggregate& aggregate) {
  const auto is_distinct = [](const auto& call) {
    return call->template Cast<BoundAggregateExpression>().IsDistinct();
  };
  const bool has_one_grouping = aggregate.grouping_sets.size() <= 1 && aggregate.grouping_functions.empty();
  if (aggregate.groups.size() < 2 || !has_one_grouping || std::ranges::any_of(aggregate.expressions, is_distinct)) {
    return false;
  }
  const ScanBindData* scan = ScanBelow(aggregate);
  if (scan == nullptr || !scan->settings.prewhere.use_statistics) return false;
  const Table& table = *scan->columns.table();
  double combinations = 1;
  IoContext uncounted;
  for (const auto& key : aggregate.groups) {
    const auto column = StringColumnOf(aggregate, *key);
    // A forced codec stores no dictionary, and packing row by row is slower than hashing.
    if (!column || scan->columns.At(column->logical_index).codec.method != Codec::Method::kAuto) return false;
    const auto distinct = EstimateDistinct(table, column->id(), uncounted);
    if (!distinct) return false;
    combinations *= *distinct + 1;  // NULL may be one more.
  }
  const double rows_per_part = static_cast<double>(table.LiveRows()) / static_cast<double>(table.parts.size());
  return combinations <= kMostKeyCombinations && combinations * kFewestRowsPerCombination <= rows_per_part;
}

void Pack(Binder& binder, unique_ptr<LogicalOperator>& op) {
  auto& aggregate = op->Cast<LogicalAggregate>();
  const vector<ColumnBinding> outputs = aggregate.GetColumnBindings();
  vector<LogicalType> key_types;
  for (const auto& key : aggregate.groups) key_types.push_back(key->GetReturnType());
  vector<unique_ptr<Expression>> results;
  for (size_t i = 0; i < key_types.size(); ++i) results.push_back(UnpackKey(outputs[0], key_types, i));
  for (const auto& call : aggregate.expressions) {
    results.push_back(make_uniq<BoundColumnRefExpression>(call->GetReturnType(), outputs[results.size()]));
  }

  unique_ptr<Expression> packed = PackKeys(std::exchange(aggregate.groups, {}));
  aggregate.groups.push_back(std::move(packed));
  aggregate.grouping_sets.clear();
  aggregate.group_stats.clear();
  auto projection = make_uniq<LogicalProjection>(binder.GenerateTableIndex(), std::move(results));
  projection->SetEstimatedCardinality(aggregate.estimated_cardinality);
  projection->AddChild(std::move(op));
  op = make_uniq<LogicalRebinding>(std::move(projection), outputs);
}

}  // namespace

void PackGroups(Binder& binder, unique_ptr<LogicalOperator>& plan) {
  ForEachOperator(plan, [&](unique_ptr<LogicalOperator>& op) {
    const bool is_aggregate = op->type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY;
    if (is_aggregate && IsWorthPacking(op->Cast<LogicalAggregate>())) Pack(binder, op);
  });
}

}  // namespace lamella::adapter
