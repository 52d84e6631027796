// Work over the rows that a table already has, for ALTER TABLE and maintenance.
#pragma once

#include "adapter/host.h"
#include "adapter/write/row_maker.h"
#include "upkeep/maintenance.h"

namespace lamella::adapter {

/// Throws unless every row of `table`, which `entry` describes, passes.
void CheckRows(ClientContext& context, const LamellaTableEntry& entry, const std::shared_ptr<const Table>& table,
               const RowCheck& check);

/// Inserts the rows of `table`, which `entry` describes, in their order and as `recipe` makes them. In a replacing
/// table, old versions and tombstones are rows like any other, and each keeps its place in the order of writing.
void CopyRows(ClientContext& context, const LamellaTableEntry& entry, const std::shared_ptr<const Table>& table,
              const RowRecipe& recipe, const MaintenanceOptions& options);

/// Computes `entry`'s hidden columns for parts that lack them.
ComputeColumn HiddenColumnComputer(ClientContext& context, const LamellaTableEntry& entry);

}  // namespace lamella::adapter
