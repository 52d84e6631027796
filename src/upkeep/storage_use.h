#pragma once

#include <cstdint>

#include "write/database.h"

namespace lamella {

struct StorageUse {
  /// The files of the latest version's tables.
  uint64_t live_bytes = 0;
  /// Data files that only earlier versions need, or that no commit has taken, or not yet.
  uint64_t waiting_bytes = 0;
  /// The log and its checkpoints.
  uint64_t log_bytes = 0;
};

/// Lists the whole store.
StorageUse MeasureStorage(Database& database, IoContext& io);

}  // namespace lamella
