#include "log/snapshot_builder.h"

#include <algorithm>
#include <utility>

#include "table/run_coverage.h"

namespace lamella {
namespace {

/// A writer that was paused just after it made its entry can find its outcome this many commits later.
constexpr size_t kRememberedCommits = 256;

TablePart WithoutDroppedIndexes(TablePart part, const TableSchema& schema) {
  const auto dropped = [&](const PartFile& file) {
    return file.is_index() && std::ranges::find(schema.indexes, file.id, &IndexSpec::id) == schema.indexes.end();
  };
  if (std::ranges::none_of(part.part->info().files, dropped)) return part;
  PartInfo info = part.part->info();
  std::erase_if(info.files, dropped);
  part.part = std::make_shared<const Part>(*part.part, std::move(info));
  return part;
}

void AddMissing(const std::vector<std::string>& features, std::vector<std::string>& all) {
  for (const std::string& feature : features) {
    if (std::ranges::find(all, feature) == all.end()) all.push_back(feature);
  }
}

}  // namespace

TablePart& SnapshotBuilder::OpenTable::Find(const std::string& name) {
  std::vector<TablePart>& parts = edited ? *edited : edited.emplace(table.parts.ToVector());
  for (; indexed < parts.size(); ++indexed) positions[parts[indexed].name()] = indexed;
  const auto found = positions.find(name);
  if (found == positions.end() || !parts[found->second].part) {
    throw DamagedData("it changes part " + name + ", which is not there");
  }
  return parts[found->second];
}

SnapshotBuilder::OpenTable& SnapshotBuilder::Open(const TableEdit& edit) {
  if (const auto open = open_.find(edit.id); open != open_.end()) return open->second;
  if (!snapshot_.FindTable(edit.id)) {
    if (!edit.definition) throw DamagedData("it changes a table that is not there");
    // This holds the new table's place in the order of creation until `Finish`.
    snapshot_.PutTable(std::make_shared<const Table>(Table{.id = edit.id}));
  }
  return open_[edit.id] = {.table = *snapshot_.FindTable(edit.id)};
}

void SnapshotBuilder::Apply(const TableEdit& edit, Version version) {
  if (edit.restored) {
    if (edit.restored->id != edit.id) throw DamagedData("it restores another table");
    auto restored = std::make_shared<Table>(*edit.restored);
    restored->defined_at = restored->validated_at = restored->appended_at = version;
    snapshot_.PutTable(std::move(restored));
    open_.erase(edit.id);
  }
  OpenTable& open = Open(edit);
  Table& table = open.table;
  if (edit.definition) {
    table.schema_name = edit.definition->schema_name;
    table.name = edit.definition->name;
    table.schema = edit.definition->schema;
    table.defined_at = version;
    if (edit.definition->exclusive) table.validated_at = version;
    if (!open.edited) open.edited = table.parts.ToVector();
  }
  for (const DeleteEdit& change : edit.deletes) {
    TablePart& part = open.Find(change.part);
    if (change.live_rows >= part.live_rows) throw DamagedData("it revives rows of part " + change.part);
    part.deletes = change.deletes;
    part.live_rows = change.live_rows;
  }
  for (const IndexEdit& change : edit.indexes) {
    TablePart& part = open.Find(change.part);
    PartInfo info = part.part->info();
    info.files.push_back(change.file);
    part.part = std::make_shared<const Part>(*part.part, std::move(info));
  }
  for (const std::string& name : edit.removed) open.Find(name) = {};
  for (const MergeEdit& merge : edit.merges) {
    for (const std::string& name : merge.sources) open.Find(name) = {};
    if (!merge.result) continue;
    if (merge.sources.empty()) throw DamagedData("it has a merge of nothing");
    const size_t position = open.positions.extract(merge.sources.front()).mapped();
    (*open.edited)[position] = *merge.result;
    open.positions[merge.result->name()] = position;
  }
  for (TablePart part : edit.added) {
    part.commit = table.appended_at = version;
    if (open.edited) {
      open.edited->push_back(std::move(part));
    } else {
      table.parts.push_back(WithoutDroppedIndexes(std::move(part), *table.schema));
    }
  }
  std::erase_if(table.runs, [&](const auto& run) { return std::ranges::count(edit.removed_runs, run->path) > 0; });
  table.runs.insert(table.runs.end(), edit.added_runs.begin(), edit.added_runs.end());
  open.has_new_runs = open.has_new_runs || !edit.added_runs.empty();
  for (auto [name, token] : edit.tokens) {
    if (token) {
      token->commit = std::min(token->commit, version);
      table.tokens.Put(std::move(name), std::move(*token));
    } else {
      table.tokens.Erase(name);
    }
  }
}

void SnapshotBuilder::Apply(const LogEntry& entry) {
  if (!snapshot_.identity.empty() && entry.identity != snapshot_.identity) {
    throw DamagedData("it belongs to another database");
  }
  if (entry.version != snapshot_.version + 1 || entry.parent_id != snapshot_.commit_id()) {
    throw DamagedData("it does not follow the entry before it");
  }
  const Edit& edit = entry.edit;
  for (const auto& object : edit.dropped_objects) snapshot_.objects.Erase(KeyOf(*object));
  for (const auto& object : edit.put_objects) snapshot_.objects.Put(object);
  for (const auto& [name, value] : edit.counters) snapshot_.counters.Put(name, value);
  snapshot_.history_retention = edit.history_retention.value_or(snapshot_.history_retention);
  for (const TableId id : edit.dropped_tables) {
    snapshot_.EraseTable(id);
    open_.erase(id);
  }
  for (const TableEdit& table : edit.tables) Apply(table, entry.version);
  ExtendLineage(entry);
}

void SnapshotBuilder::ExtendLineage(const LogEntry& entry) {
  snapshot_.version = entry.version;
  snapshot_.identity = entry.identity;
  AddMissing(entry.features.to_read, snapshot_.features.to_read);
  AddMissing(entry.features.to_write, snapshot_.features.to_write);
  if (snapshot_.commit_ids.size() >= kRememberedCommits) snapshot_.commit_ids.erase(snapshot_.commit_ids.begin());
  snapshot_.commit_ids.push_back(entry.id);

  const std::optional<Fence>& fence = entry.edit.fence;
  (fence ? snapshot_.fenced_at : snapshot_.changed_at) = entry.version;
  if (fence || entry.version == 1) {
    snapshot_.cleaned_through = std::max(snapshot_.cleaned_through, fence ? fence->horizon : 1);
    snapshot_.cleaned_time = entry.time;
  }
}

std::shared_ptr<const Snapshot> SnapshotBuilder::Finish() {
  for (auto& [id, open] : open_) {
    if (open.edited) {
      std::erase_if(*open.edited, [](const TablePart& part) { return !part.part; });
      open.table.parts = std::move(*open.edited);
      ForgetDroppedIndexes(open.table);
    }
    if (open.edited || open.has_new_runs) ForgetDeadRuns(open.table);
    snapshot_.PutTable(std::make_shared<const Table>(std::move(open.table)));
  }
  open_.clear();
  return std::make_shared<const Snapshot>(std::move(snapshot_));
}

void ForgetDroppedIndexes(Table& table) {
  if (table.schema->indexes.size() == table.schema->next_index_id) return;
  SharedVector<TablePart> parts;
  for (const TablePart& part : table.parts) parts.push_back(WithoutDroppedIndexes(part, *table.schema));
  table.parts = std::move(parts);
}

}  // namespace lamella
