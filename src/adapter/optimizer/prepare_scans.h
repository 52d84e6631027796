// What scans learn of their query before DuckDB optimizes it.
#pragma once

#include "adapter/host.h"

namespace lamella::adapter {

/// Removes every SETTINGS clause from the plan, and gives each scan its settings. False if there is no Lamella scan.
bool ApplySettings(ClientContext& context, unique_ptr<LogicalOperator>& plan);

/// Chooses the statistics that DuckDB gets. It gets no bounds of a column that decides which rows stay. Knowing that
/// `x` is at most 9, it would replace the scan of `FROM t WHERE x = 10` with an empty result, and the scan would be
/// missing from EXPLAIN and every report.
void ChooseStatistics(LogicalOperator& plan);

/// `bitstring_agg(x)` takes its width from the bounds that DuckDB derives from a table and its conditions. If the plan
/// has one, its scans give all their bounds and leave the conditions to DuckDB, and this returns true.
bool LeaveToStatistics(LogicalOperator& plan);

}  // namespace lamella::adapter
