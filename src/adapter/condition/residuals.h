#pragma once

#include "adapter/paths/scan_columns.h"
#include "scan/scan_request.h"

namespace lamella::adapter {

/// Gives each of the request's conjuncts that has an entry in `expressions` its `residual`, and the request the
/// computed columns that those test. A subexpression that two of them need becomes one column. References are logical
/// indexes of `table`. The request must not run after `context` is gone.
void AddResiduals(ClientContext& context, const ScanColumns& table,
                  const std::map<size_t, const Expression*>& expressions, ScanRequest& request);

/// The column that holds each of `expressions`: a stored one, or one that the request now computes.
std::vector<ColumnId> AddComputedColumns(ClientContext& context, const ScanColumns& table,
                                         std::span<const Expression* const> expressions, ScanRequest& request);

}  // namespace lamella::adapter
