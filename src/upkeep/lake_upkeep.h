// Brings what the log knows of a lake up to what a query has found there. It never writes to the lake.
#pragma once

#include "upkeep/maintenance.h"

namespace lamella {

/// The files whose paths hash to one of `count` numbers, so that several processes can split the work.
struct LakeShare {
  uint32_t number = 0;
  uint32_t count = 1;
};

/// Whether `found`, the table as a query sees it, has other parts or columns than `stored`.
bool IsLakeBehind(const Table& stored, const Table& found);

/// Commits `found`'s definition, forgets the parts that it lacks, and indexes its unsaved ones, a batch to a commit. So
/// it can be interrupted and run again. Throws Conflict if the definition has changed since `stored`.
void IndexLake(Database& database, const Table& stored, const Table& found, LakeShare share,
               const MaintenanceOptions& options);

/// Forgets the parts whose own files are damaged, so that they are indexed again.
void ForgetDamagedParts(Database& database, const Table& table, const MaintenanceOptions& options);

}  // namespace lamella
