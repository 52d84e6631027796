#include "adapter/passes.h"

#include "adapter/cluster/cluster.h"
#include "adapter/errors.h"
#include "adapter/groups/array_aggregate.h"
#include "adapter/groups/partial_aggregates.h"
#include "adapter/optimizer/join_filters.h"
#include "adapter/optimizer/key_collector.h"
#include "adapter/optimizer/list_membership.h"
#include "adapter/optimizer/path_pushdown.h"
#include "adapter/optimizer/plan_scans.h"
#include "adapter/optimizer/plan_walk.h"
#include "adapter/optimizer/prepare_scans.h"
#include "adapter/optimizer/scan_hints.h"
#include "adapter/optimizer/written_order.h"
#include "adapter/scan/markers.h"
#include "adapter/write/merge_key.h"

namespace lamella::adapter {
namespace {

// The comments follow this query through the passes:
//
//     SELECT max(f.amount) FROM facts f JOIN stores s ON f.store = s.id
//     WHERE s.city = 'Oslo' AND f.kind = 'n' AND f.text::INT > 5 SETTINGS use_skip_indexes = false

/// Gets the plan as the binder made it, while it still shows how the query was written.
void BeforeOptimizing(OptimizerExtensionInput& input, unique_ptr<LogicalOperator>& plan) {
  // First, because the dialect passes SETTINGS as a condition, which the other passes would take for a real one.
  if (!ApplySettings(input.context, plan)) return;
  // Only for a MERGE INTO, whose ON is still as it was written.
  NoteMergeKeys(plan);
  if (LeaveToStatistics(*plan)) return;
  // Had the query read `f.tags['k']`, that would be a column of the scan from here on.
  Guarded(input.context, [&] { PushDownPaths(input.context, input.optimizer.binder, plan); });
  // DuckDB may have the bounds of `amount`, but not those of `store`, `city`, `kind` or `text`.
  ChooseStatistics(*plan);
  // It overrules settings and statistics, so it follows both.
  Guarded(input.context, [&] { PrepareForCluster(input.context, plan); });
  // Records that `kind = 'n'` was written before the cast, which may fail on other rows.
  MarkWrittenOrder(input.context, plan);
}

/// By now DuckDB has ordered the joins, and each scan has taken the conditions on its own columns (`TakeFilters`).
void AfterOptimizing(OptimizerExtensionInput& input, unique_ptr<LogicalOperator>& plan) {
  if (!AnyOperator(*plan, [](LogicalOperator& op) { return ScanBindData::Of(op) != nullptr; })) return;
  Guarded(input.context, [&] {
    // The marks of conditions that reached no scan have done their job.
    RemoveMarks(plan);
    // Each scan gets the `ScanRequest` that the passes below fill in.
    MakeRequests(input.context, plan);
    // Adds `store IN (the ids of Oslo's stores)` to the scan of `facts`, in time to be ordered with its other
    // conjuncts.
    AddJoinFilters(input.context, *plan);
    // Orders the conjuncts into steps. What is no step goes back to DuckDB, as a filter above the scan.
    FindAggregatedScans(plan);
    PlanScans(plan);
    // The scan of `facts` gives the greatest `amount` of each `store`, in place of rows.
    AggregateInScans(input.context, plan);
    // Workers get a scan with its steps. It is hidden from the passes below, and a worker adds its own hints.
    Distribute(input.optimizer, plan);
    // A scan may stop early only if no filter stayed above it, which is known by now.
    AddScanHints(plan);
    // A GROUP BY of many ids gets an operator of ours, which no pass above could send to a worker.
    AggregateInArrays(input.context, plan);
    // Last, because it puts an operator directly above a scan, and no pass above would see through that.
    AddWaits(plan);
  });
}

}  // namespace

void RegisterPasses(ExtensionLoader& loader) {
  RegisterQuerySettings(loader);
  RegisterMarkers(loader);
  RegisterListMembership(loader);
  OptimizerExtension extension;
  extension.pre_optimize_function = BeforeOptimizing;
  extension.optimize_function = AfterOptimizing;
  OptimizerExtension::Register(DBConfig::GetConfig(loader.GetDatabaseInstance()), extension);
}

}  // namespace lamella::adapter
