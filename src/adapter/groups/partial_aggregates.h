#pragma once

#include "adapter/host.h"

namespace lamella::adapter {

/// Tells the scans that feed an aggregate so, before their steps are planned.
void FindAggregatedScans(unique_ptr<LogicalOperator>& plan);

/// Has those scans give groups in place of rows, where that promises fewer of them. For
///
///     SELECT s.region, avg(f.amount) FROM facts f JOIN stores s ON f.store = s.id GROUP BY ALL
///
/// the scan of `facts` gives `store`, `sum(amount)` and `count(amount)`. The join takes those groups as it would rows,
/// and the aggregate divides the sum of the sums by the sum of the counts.
void AggregateInScans(ClientContext& context, unique_ptr<LogicalOperator>& plan);

}  // namespace lamella::adapter
