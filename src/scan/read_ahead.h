#pragma once

#include <cstdint>

#include "scan/table_scan.h"

namespace lamella {

/// Keeps a cold disk busy with the scattered blocks that one worker will need, rather than wait for each in turn. A
/// scan of most of a table is left to the system, which reads ahead in sequence by itself.
class ReadAhead {
 public:
  explicit ReadAhead(TableScan& scan);

  /// Asks for what the first step tests, and for the outputs too while most granules give rows.
  void BeforeMorsel(const TableScan::Morsel& morsel);
  /// Call when a granule has rows to output.
  void BeforeOutput(GranuleTask task);

 private:
  bool IsUseful() const { return is_scattered_ && scan_.table().parts.front().part->store().IsCold(); }
  void AskForOutputs(GranuleTask task);

  TableScan& scan_;
  bool is_scattered_ = false;
  bool asked_for_outputs_ = false;
  uint64_t granules_seen_ = 0;
  uint64_t granules_output_ = 0;
};

}  // namespace lamella
