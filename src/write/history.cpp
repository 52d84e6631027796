#include "write/history.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "log/commit_log.h"
#include "table/paths.h"

namespace lamella {
namespace {

/// So many entries are in memory at a time.
constexpr Version kEntriesReadTogether = 1024;

[[noreturn]] void ThrowBeforeHistory(const std::string& wanted, Version oldest) {
  throw BadInput("the history does not reach back to " + wanted + ": it starts at version " + std::to_string(oldest) +
                 ". To keep more from now on, run ALTER DATABASE MODIFY SETTING history_retention = '7 days'");
}

/// A commit of format 1 does not say what it did. Neither does upkeep, which gets no statement.
CommitSummary GuessSummary(const Edit& edit) {
  CommitSummary summary;
  const auto note = [&](bool applies, const char* kind) {
    if (applies) summary.Add({.statements = {kind}});
  };
  note(!edit.put_objects.empty(), "CREATE");
  note(!edit.dropped_objects.empty(), "DROP");
  note(!edit.dropped_tables.empty(), "DROP TABLE");
  for (const TableEdit& table : edit.tables) {
    if (!table.added.empty() && table.added.front().part->info().origin) continue;
    note(table.definition.has_value(), "CREATE OR ALTER TABLE");
    note(!table.deletes.empty() || !table.removed.empty(), "DELETE");
    note(!table.added.empty(), "INSERT");
    for (const TablePart& part : table.added) summary.rows_added += part.live_rows;
  }
  return summary;
}

class HistoryReader {
 public:
  explicit HistoryReader(const Snapshot& start) {
    for (const auto& table : start.tables) Name(table->id, *table);
  }

  void Add(const LogEntry& entry) {
    const Edit& edit = entry.edit;
    HistoryLine line{entry.version, entry.time, edit.summary.value_or(GuessSummary(edit)), {}, edit.dropped_tables};
    for (const TableId id : edit.dropped_tables) List(id, line);
    for (const TableEdit& table : edit.tables) {
      if (table.restored) Name(table.id, *table.restored);
      if (table.definition) Name(table.id, *table.definition);
      List(table.id, line);
    }
    if (!line.summary.statements.empty()) lines.push_back(std::move(line));
  }

  std::vector<HistoryLine> lines;

 private:
  void Name(TableId id, const auto& named) {
    names_[id] = {.id = id, .schema_name = named.schema_name, .name = named.name};
  }

  void List(TableId id, HistoryLine& line) const {
    if (const auto found = names_.find(id); found != names_.end()) line.tables.push_back(found->second);
  }

  std::map<TableId, Table> names_;
};

}  // namespace

/// The log of a backup starts at its checkpoint.
Version OldestVersion(Database& database, const Snapshot& latest, IoContext& io) {
  if (latest.cleaned_through > 0) return latest.cleaned_through;
  const std::vector<Version> entries = database.log().reader().ListVersions(kLogFolder, io);
  return entries.empty() ? latest.version : entries.front();
}

std::vector<HistoryLine> ReadHistory(Database& database, const Snapshot& latest, IoContext& io) {
  CommitLog& log = database.log();
  const Version oldest = OldestVersion(database, latest, io);
  HistoryReader reader(*SnapshotInHistory(database, oldest, latest, io));
  for (Version done = oldest - 1; done < latest.version; done += kEntriesReadTogether) {
    const Version last = std::min(latest.version, done + kEntriesReadTogether);
    for (const LogEntry& entry : log.ReadEntries(done, last, io)) reader.Add(entry);
  }
  return std::move(reader.lines);
}

std::shared_ptr<const Snapshot> SnapshotInHistory(Database& database, Version version, const Snapshot& latest,
                                                  IoContext& io) {
  if (version == 0 || version > latest.version) {
    throw BadInput("there is no version " + std::to_string(version) + ": the latest is " +
                   std::to_string(latest.version));
  }
  try {
    if (version >= database.LastSeen()->cleaned_through) return database.At(version, io);
  } catch (const SnapshotExpired&) {
    database.Latest(io);
  }
  ThrowBeforeHistory("version " + std::to_string(version), OldestVersion(database, *database.LastSeen(), io));
}

Version VersionAtTime(Database& database, int64_t time, const Snapshot& latest, IoContext& io) {
  const Version oldest = OldestVersion(database, latest, io);
  const auto is_by_then = [&](Version version) { return database.log().ReadEntry(version, io).time <= time; };
  if (!is_by_then(oldest)) ThrowBeforeHistory("that time", oldest);
  Version found = oldest;
  for (Version later = latest.version + 1; later - found > 1;) {
    const Version middle = found + (later - found) / 2;
    (is_by_then(middle) ? found : later) = middle;
  }
  return found;
}

void RequireFilesOf(const Table& table, Version version, Store& store, IoContext& io) {
  std::unordered_set<std::string> present;
  for (FileEntry& file : store.List(FolderOfTable(table.id), "", io)) present.insert(std::move(file.path));
  for (const TableFile& file : FilesOf(table)) {
    if (present.contains(file.path)) continue;
    throw BadInput("version " + std::to_string(version) + " of table " + table.name + " needs " +
                   store.Locate(file.path) + ", which is gone");
  }
}

void SetHistoryRetention(Database& database, std::chrono::microseconds retention, IoContext& io) {
  database.RequireWritable();
  if (retention.count() < 0) throw BadInput("history_retention cannot be negative");
  Edit edit{.summary = CommitSummary{.statements = {"ALTER DATABASE"}}, .history_retention = retention.count()};
  database.log().Commit([&](const Snapshot& /*latest*/) { return edit; }, io);
}

}  // namespace lamella
