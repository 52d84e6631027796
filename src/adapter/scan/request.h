// From what DuckDB left to a scan, to what the engine is asked to do.
#pragma once

#include "adapter/scan/bind_data.h"

namespace lamella::adapter {

/// Its first conjuncts are the scan's filters, in their order. It has no steps yet.
ScanRequest MakeRequest(ClientContext& context, const ScanBindData& scan, const vector<ColumnIndex>& outputs);

/// Decides which conjuncts run inside the scan, and in what order.
void PlanSteps(const ScanBindData& scan, ScanRequest& request);

/// How many rows the scan is expected to give.
uint64_t EstimateRows(const ScanBindData& scan);
/// The same, even if no join order depends on it.
uint64_t EstimateMatches(const ScanBindData& scan);

}  // namespace lamella::adapter
