// The earlier versions of a database, as far back as clean-up has left them whole.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "log/edit.h"
#include "write/database.h"

namespace lamella {

/// One commit that changed what queries see.
struct HistoryLine {
  Version version = 0;
  /// The writer's clock, in microseconds since 1970.
  int64_t time = 0;
  CommitSummary summary;
  /// The tables that it changed, as it left them, or as it found those that it dropped. Only the names are set.
  std::vector<Table> tables;
  std::vector<TableId> dropped_tables;
};

/// The earliest version that can be read.
Version OldestVersion(Database& database, const Snapshot& latest, IoContext& io);
/// The commits up to `latest`, oldest first.
std::vector<HistoryLine> ReadHistory(Database& database, const Snapshot& latest, IoContext& io);

// These three throw BadInput, saying how far the history reaches, if that is not far enough.

std::shared_ptr<const Snapshot> SnapshotInHistory(Database& database, Version version, const Snapshot& latest,
                                                  IoContext& io);
/// The last version up to `latest` that was committed by `time`.
Version VersionAtTime(Database& database, int64_t time, const Snapshot& latest, IoContext& io);
/// Looks whether the store still has every file of a table from that version.
void RequireFilesOf(const Table& table, Version version, Store& store, IoContext& io);

/// Commits a new `Snapshot::history_retention`.
void SetHistoryRetention(Database& database, std::chrono::microseconds retention, IoContext& io);

}  // namespace lamella
