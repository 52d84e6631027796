// Tables of ENGINE = Parquet: what a statement finds there, and the upkeep that records it.
#pragma once

#include "adapter/host.h"
#include "upkeep/lake_upkeep.h"

namespace lamella::adapter {

class LamellaSchemaEntry;
class LamellaTableEntry;

/// The lake as the connection's present statement sees it. It is listed at the first call of each statement.
std::shared_ptr<const Table> LookAtLake(ClientContext& context, LamellaSchemaEntry& schema,
                                        const std::shared_ptr<const Table>& stored);

/// Has the background index what `LookAtLake` found new, for as long as the connection is open.
void OfferLakeUpkeep(ClientContext& context, LamellaSchemaEntry& schema, TableId table);

struct LakeWork {
  LakeShare share;
  /// Also mend what is damaged, and build every index that is missing.
  bool is_thorough = false;
  /// The name of an index to build for old files too.
  std::string index;
};

/// Lists the lake, indexes what is new and forgets what is gone, in commits of its own.
void TendLake(ClientContext& context, const LamellaTableEntry& entry, const LakeWork& work, MaintenanceOptions options);

/// Throws if the table is a lake. `statement` is such as "INSERT".
void RequireOwnRows(const TableCatalogEntry& table, const std::string& statement);

}  // namespace lamella::adapter
