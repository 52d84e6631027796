#pragma once

#include "adapter/host.h"

namespace lamella::adapter {

/// Has scans give `m['k']` and its like as columns, and puts those columns wherever the plan has such an expression.
/// DuckDB then drops `m` itself, unless something else needs it.
void PushDownPaths(ClientContext& context, Binder& binder, unique_ptr<LogicalOperator>& plan);

}  // namespace lamella::adapter
