#pragma once

#include <span>
#include <vector>

#include "scan/table_scan.h"

namespace lamella {

/// Asks a remote store for blocks ahead of one worker, so that a row costs few requests however many columns it has.
/// On a disk it does nothing; see `ReadAhead`.
class Prefetcher {
 public:
  explicit Prefetcher(TableScan& scan);

  /// Fetches what the steps will test, and the output columns too where most granules are likely to need them.
  void BeforeMorsel(const TableScan::Morsel& morsel);
  /// Call when a granule has rows to output.
  void BeforeOutput(GranuleTask task);

 private:
  TableScan& scan_;
  bool remote_;
  std::vector<ColumnId> tested_;
  /// Those and the output columns.
  std::vector<ColumnId> all_;
  bool fetched_all_ = false;
  uint64_t granules_seen_ = 0;
  uint64_t granules_output_ = 0;
};

}  // namespace lamella
