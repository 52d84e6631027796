#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "log/edit.h"

namespace lamella {

/// Applies log entries to a snapshot. A table is copied once, however many of them change it, and an entry that only
/// adds parts does not touch those that are there.
class SnapshotBuilder {
 public:
  explicit SnapshotBuilder(Snapshot start) : snapshot_(std::move(start)) {}

  /// Throws DamagedData if the entry does not follow, after which the builder is useless.
  void Apply(const LogEntry& entry);
  std::shared_ptr<const Snapshot> Finish();

 private:
  struct OpenTable {
    Table table;
    /// Stands in for `table.parts` once a part changes. A removed part leaves a gap until `Finish`, so positions hold.
    std::optional<std::vector<TablePart>> edited;
    std::unordered_map<std::string, size_t> positions;
    size_t indexed = 0;
    bool has_new_runs = false;

    TablePart& Find(const std::string& name);
  };

  OpenTable& Open(const TableEdit& edit);
  void Apply(const TableEdit& edit, Version version);
  void ExtendLineage(const LogEntry& entry);

  Snapshot snapshot_;
  std::map<TableId, OpenTable> open_;
};

/// Lets go of the files of indexes that the table no longer has.
void ForgetDroppedIndexes(Table& table);

}  // namespace lamella
