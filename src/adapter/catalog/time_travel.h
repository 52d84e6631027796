// From `AT (VERSION => …)` or `AT (TIMESTAMP => …)` to what the database was then. These throw the engine's errors too.
#pragma once

#include "adapter/host.h"
#include "duckdb/planner/tableref/bound_at_clause.hpp"
#include "table/snapshot.h"

namespace lamella::adapter {

/// It stays readable until the transaction ends.
std::shared_ptr<const Snapshot> SnapshotAt(ClientContext& context, Catalog& catalog, const BoundAtClause& at);

/// The table that had the name in `past`, or else the one that has it in `present`, as it was then. Null if there is
/// neither.
std::shared_ptr<const Table> FindPastTable(const Snapshot& past, const Snapshot& present, std::string_view schema,
                                           std::string_view name);

}  // namespace lamella::adapter
