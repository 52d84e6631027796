#include "adapter/optimizer/plan_scans.h"

#include <cassert>

#include "adapter/optimizer/plan_walk.h"
#include "adapter/scan/request.h"
#include "adapter/scan/taken_filters.h"

namespace lamella::adapter {
namespace {

/// Puts the conjuncts that are no step into filters above the scan.
void ReturnUnmovedFilters(unique_ptr<LogicalOperator>& op, ScanBindData& scan) {
  auto& get = op->Cast<LogicalGet>();
  const size_t outputs = get.GetColumnIds().size();
  LogicalFilter* top = nullptr;
  for (const size_t index : scan.request->plan.above) {
    assert(index < scan.filters.size() && "join filters never stay above the scan");
    const TakenFilter& filter = scan.filters[index];
    if (filter.is_hint()) continue;
    // DuckDB reorders the conditions within one filter as it runs, but not the filters. So a condition that can throw
    // gets a filter of its own, above those of its guards.
    if (top == nullptr || filter.conjunct.can_throw) {
      auto next = make_uniq<LogicalFilter>();
      top = next.get();
      next->SetEstimatedCardinality(op->estimated_cardinality);
      next->AddChild(std::move(op));
      op = std::move(next);
    }
    top->expressions.push_back(OverOutputs(get, filter.expression->Copy()));
    if (filter.conjunct.can_throw) top = nullptr;
  }
  // The filters may need columns that the query does not select. The scan gives those too, and the top filter drops
  // them.
  if (get.GetColumnIds().size() == outputs) return;
  for (size_t i = 0; i < outputs; ++i) op->Cast<LogicalFilter>().projection_map.emplace_back(i);
  for (const ColumnIndex& added : std::span(get.GetColumnIds()).subspan(outputs)) {
    scan.request->outputs.push_back(scan.ColumnIdOf(added.GetPrimaryIndex()));
  }
}

}  // namespace

void MakeRequests(ClientContext& context, unique_ptr<LogicalOperator>& plan) {
  ForEachOperator(plan, [&](unique_ptr<LogicalOperator>& op) {
    ScanBindData* scan = ScanBindData::Of(*op);
    if (scan == nullptr) return;
    op->ResolveOperatorTypes();  // This adds a column to a scan that has none, as for `count(*)`.
    scan->request = std::make_shared<ScanRequest>(MakeRequest(context, *scan, op->Cast<LogicalGet>().GetColumnIds()));
  });
}

void PlanScans(unique_ptr<LogicalOperator>& plan) {
  ForEachOperator(plan, [](unique_ptr<LogicalOperator>& op) {
    ScanBindData* scan = ScanBindData::Of(*op);
    if (scan == nullptr) return;
    PlanSteps(*scan, *scan->request);
    ReturnUnmovedFilters(op, *scan);
  });
}

}  // namespace lamella::adapter
