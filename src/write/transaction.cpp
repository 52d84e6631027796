#include "write/transaction.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/hash.h"
#include "log/log_codec.h"
#include "log/snapshot_builder.h"
#include "table/delete_bitmap.h"
#include "table/final.h"
#include "table/schema_rules.h"
#include "write/database.h"
#include "write/history.h"
#include "write/new_runs.h"
#include "write/rebase.h"
#include "write/registry.h"
#include "write/staging.h"
#include "write/tokens.h"

namespace lamella {
namespace {

void RequireOwnIds(const TableSchema& before, const TableSchema& after) {
  if (after.next_column_id < before.next_column_id || after.next_index_id < before.next_index_id) {
    throw BadInput("the ids of columns and indexes cannot be reused");
  }
  for (const ColumnSchema& column : after.columns) {
    const ColumnSchema* earlier = before.FindColumn(column.id);
    if (earlier == nullptr ? column.id < before.next_column_id : earlier->kind != column.kind) {
      throw BadInput("column " + column.name + " needs a new id");
    }
  }
}

uint64_t NewViewId() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

Transaction::Transaction(Database& database, std::shared_ptr<const Snapshot> base, std::shared_ptr<const void> pin)
    : database_(database), base_(std::move(base)), pin_(std::move(pin)), view_id_(NewViewId()), view_(base_) {}

Transaction::~Transaction() = default;

std::shared_ptr<const Snapshot> Transaction::View() const {
  const std::scoped_lock lock(mutex_);
  return view_;
}

std::shared_ptr<const Table> Transaction::CurrentTable(TableId table) {
  waiting_.Write(table);
  return View()->GetTable(table);
}

bool Transaction::HasChanges() const {
  if (!waiting_.empty() || batched_) return true;
  const auto view = View();
  return view != base_ &&
         (!view->tables.ChangesSince(base_->tables).empty() || !view->objects.ChangesSince(base_->objects).empty());
}

void Transaction::RequireOpen() const {
  database_.RequireWritable();
  if (ended_) throw BadInput("the transaction has ended");
}

Staging& Transaction::staging(IoContext& io) {
  const std::scoped_lock lock(mutex_);
  RequireOpen();
  if (!staging_) staging_ = std::make_unique<Staging>(database_, io);
  return *staging_;
}

template <class Change>
void Transaction::ChangeView(const Change& change) {
  const std::scoped_lock lock(mutex_);
  RequireOpen();
  auto view = std::make_shared<Snapshot>(*view_);
  change(*view);
  if (const std::string problem = view->FindNameProblem(*view_); !problem.empty()) throw BadInput(problem);
  view_ = std::move(view);
  view_id_ = NewViewId();
}

/// `change` returns whether it changed anything.
template <class Change>
void Transaction::ChangeTable(TableId table, const Change& change) {
  waiting_.Write(table);
  ChangeView([&](Snapshot& view) {
    auto after = std::make_shared<Table>(*view.GetTable(table));
    if (change(*after)) view.PutTable(std::move(after));
  });
}

void Transaction::NoteStatement(std::string kind) {
  const std::scoped_lock lock(mutex_);
  summary_.Add({.statements = {std::move(kind)}});
}

std::shared_ptr<const Snapshot> Transaction::Past(Version version, IoContext& io) {
  if (const std::scoped_lock lock(mutex_); pinned_past_.contains(version)) return pinned_past_.at(version).first;
  auto pin = database_.registry().snapshots.Hold({version});
  auto past = SnapshotInHistory(database_, version, *base_, io);
  const std::scoped_lock lock(mutex_);
  return pinned_past_.try_emplace(version, std::move(past), std::move(pin)).first->second.first;
}

void Transaction::RestoreTable(Version version, TableId table, std::string schema_name, std::string name,
                               IoContext& io) {
  auto restored = std::make_shared<Table>(*Past(version, io)->GetTable(table));
  RequireFilesOf(*restored, version, *database_.store(), io);
  restored->schema_name = std::move(schema_name);
  restored->name = std::move(name);
  // These differ from any that the table has had, so a later change in this transaction shows.
  restored->defined_at = restored->validated_at = restored->appended_at = base_->version + 1;
  if (const auto present = base_->FindTable(table)) {
    auto schema = std::make_shared<TableSchema>(*restored->schema);
    schema->next_column_id = std::max(schema->next_column_id, present->schema->next_column_id);
    schema->next_index_id = std::max(schema->next_index_id, present->schema->next_index_id);
    restored->schema = std::move(schema);
  }
  const auto replaced = View()->FindTable(restored->schema_name, restored->name);
  if (replaced) waiting_.Discard(replaced->id);
  ChangeView([&](Snapshot& view) {
    if (replaced) view.EraseTable(replaced->id);
    view.PutTable(restored);
  });
  const std::scoped_lock lock(mutex_);
  facts_[table] = {.restored = std::move(restored), .restored_from = version};
}

void Transaction::PutObject(CatalogObject object) {
  NoteStatement(View()->objects.Find(KeyOf(object)) ? "ALTER" : "CREATE");
  ChangeView([&](Snapshot& view) { view.objects.Put(std::make_shared<const CatalogObject>(std::move(object))); });
}

void Transaction::DropObject(std::string_view kind, std::string_view schema_name, std::string_view name) {
  ChangeView([&](Snapshot& view) {
    const auto object = view.FindObject(kind, schema_name, name);
    if (!object) throw BadInput("there is no " + std::string(kind) + " named " + std::string(name));
    view.objects.Erase(KeyOf(*object));
  });
  NoteStatement("DROP");
}

TableId Transaction::CreateTable(std::string schema_name, std::string name, TableSchema schema) {
  ValidateSchema(schema);
  const auto table =
      std::make_shared<const Table>(Table{.id = HashBytes(UniqueName()),
                                          .schema_name = std::move(schema_name),
                                          .name = std::move(name),
                                          .schema = std::make_shared<const TableSchema>(std::move(schema)),
                                          .defined_at = TablePart::kUncommitted});
  ChangeView([&](Snapshot& view) { view.PutTable(table); });
  NoteStatement("CREATE TABLE");
  return table->id;
}

void Transaction::DropTable(TableId table) {
  waiting_.Discard(table);
  ChangeView([&](Snapshot& view) { view.EraseTable(view.GetTable(table)->id); });
  NoteStatement("DROP TABLE");
}

void Transaction::RenameTable(TableId table, std::string name) {
  ChangeTable(table, [&](Table& changed) {
    changed.name = std::move(name);
    changed.defined_at = TablePart::kUncommitted;
    return true;
  });
  NoteStatement("RENAME TABLE");
}

void Transaction::ExchangeNames(TableId one, TableId other) {
  ChangeView([&](Snapshot& view) {
    Table first = *view.GetTable(one);
    Table second = *view.GetTable(other);
    std::swap(first.name, second.name);
    std::swap(first.schema_name, second.schema_name);
    for (Table* table : {&first, &second}) {
      table->defined_at = TablePart::kUncommitted;
      view.PutTable(std::make_shared<const Table>(std::move(*table)));
    }
  });
  NoteStatement("EXCHANGE TABLES");
}

void Transaction::Alter(TableId table, TableSchema schema, bool exclusive) {
  ValidateSchema(schema);
  ChangeTable(table, [&](Table& changed) {
    RequireOwnIds(*changed.schema, schema);
    const bool new_layout = !HaveSameRowLayout(schema, *changed.schema);
    if (new_layout && !changed.parts.empty()) throw BadInput("the keys of table " + changed.name + " cannot change");
    if (schema.partition_key != changed.schema->partition_key) ForgetPartitionsOfTokens(changed);
    changed.schema = std::make_shared<const TableSchema>(std::move(schema));
    changed.defined_at = TablePart::kUncommitted;
    if (exclusive || new_layout) changed.validated_at = TablePart::kUncommitted;
    ForgetDroppedIndexes(changed);
    return true;
  });
  NoteStatement("ALTER TABLE");
}

void Transaction::AlterTable(TableId table, TableSchema schema) { Alter(table, std::move(schema), false); }
void Transaction::AlterTableExclusively(TableId table, TableSchema schema) { Alter(table, std::move(schema), true); }

void Transaction::AddParts(TableId table, Version validated_at, const std::vector<TablePart>& parts) {
  ChangeTable(table, [&](Table& changed) {
    if (changed.validated_at != validated_at) {
      throw Conflict("a type or constraint of table " + changed.name + " changed while rows were being written");
    }
    for (const TablePart& part : parts) changed.parts.push_back(part);
    return !parts.empty();
  });
}

void Transaction::NoteExpiryChanged(TableId table) {
  const std::scoped_lock lock(mutex_);
  facts_[table].expiry_changed = true;
}

void Transaction::NoteUnmatched(TableId table, WriteFacts::Unmatched rows) {
  const std::scoped_lock lock(mutex_);
  std::vector<WriteFacts::Unmatched>& all = facts_[table].unmatched;
  const auto same_key = std::ranges::find(all, rows.key, &WriteFacts::Unmatched::key);
  if (same_key == all.end()) {
    all.push_back(std::move(rows));
  } else {
    same_key->parts.insert(same_key->parts.end(), rows.parts.begin(), rows.parts.end());
  }
}

void Transaction::Delete(const Deletion& deletion, IoContext& io) {
  const Table& scanned = deletion.table();
  std::map<size_t, RowMask> rows = deletion.rows();
  if (scanned.schema->replacing) AddOlderVersions(scanned, rows, io);
  DeleteRows(scanned, std::move(rows), io);
}

void Transaction::DeleteRewritten(const Deletion& deletion, IoContext& io) {
  DeleteRows(deletion.table(), deletion.rows(), io);
}

void Transaction::DeleteRows(const Table& scanned, std::map<size_t, RowMask> rows, IoContext& io) {
  if (rows.empty()) return;
  std::map<std::string_view, RowMask> by_name;
  for (auto& [position, mask] : rows) by_name.emplace(scanned.parts[position].name(), std::move(mask));
  ChangeTable(scanned.id, [&](Table& changed) {
    const uint64_t rows_before = changed.LiveRows();
    std::vector<TablePart> parts = changed.parts.ToVector();
    for (TablePart& part : parts) {
      const auto found = by_name.find(part.name());
      if (found == by_name.end()) continue;
      TablePart fewer = WithDeleted(part, std::move(found->second), io);
      if (fewer.live_rows < part.live_rows) part = std::move(fewer);
    }
    std::erase_if(parts, [](const TablePart& part) { return part.live_rows == 0; });
    changed.parts = std::move(parts);
    return changed.LiveRows() < rows_before;
  });
}

template <class Matches>
size_t Transaction::DropPartsIf(TableId table, const Matches& matches) {
  size_t dropped = 0;
  ChangeTable(table, [&](Table& changed) {
    const Table before = changed;
    std::vector<TablePart> parts = changed.parts.ToVector();
    dropped = std::erase_if(parts, [&](const TablePart& part) { return matches(part.part->info()); });
    changed.parts = std::move(parts);
    ReleaseTokens(before, changed);
    return dropped > 0 || changed.tokens.size() < before.tokens.size();
  });
  return dropped;
}

void Transaction::Truncate(TableId table) {
  DropPartsIf(table, [](const PartInfo&) { return true; });
}

void Transaction::Rewrite(TableId table, TableSchema schema, const std::function<void()>& insert_rows) {
  const auto before = CurrentTable(table);
  try {
    ChangeTable(table, [](Table& changed) { return !std::exchange(changed.parts, {}).empty(); });
    AlterTableExclusively(table, std::move(schema));
    insert_rows();
  } catch (...) {
    ChangeView([&](Snapshot& view) { view.PutTable(before); });
    throw;
  }
}

void Transaction::PutToken(TableId table, std::string name, UsedToken token) {
  ChangeTable(table, [&](Table& changed) {
    changed.tokens.Put(std::move(name), std::move(token));
    return true;
  });
}

size_t Transaction::DropPartition(TableId table, const std::vector<NullableScalar>& partition) {
  const std::vector<NullableScalar> wanted = CanonicalPartition(*View()->GetTable(table)->schema, partition);
  NoteStatement("DROP PARTITION");
  return DropPartsIf(table, [&](const PartInfo& info) { return info.tablet.partition == wanted; });
}

void Transaction::DropPart(TableId table, std::string_view part) {
  if (DropPartsIf(table, [&](const PartInfo& info) { return info.name == part; }) == 0) {
    throw BadInput("table " + View()->GetTable(table)->name + " has no part named " + std::string(part));
  }
  NoteStatement("DROP PART");
}

std::string Transaction::ExportParts() {
  waiting_.WriteAll();
  IoContext io;
  Staging& files = staging(io);
  PartShipment shipment;
  const auto view = View();
  for (const auto& [before, table] : view->tables.ChangesSince(base_->tables)) {
    if (!table) continue;
    Table& shipped = shipment.tables.emplace_back(*table);
    shipped.parts = {};
    shipped.tokens = {};
    shipped.runs = {};
    for (TablePart part : table->parts) {
      if (part.commit != TablePart::kUncommitted) continue;
      files.SaveDeletes(table->id, part, io);
      shipped.parts.push_back(std::move(part));
    }
  }
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  shipment.unfenced_at = files.HandOver();
  return EncodeShipment(shipment);
}

void Transaction::ImportParts(std::string_view exported) {
  IoContext io;
  PartShipment shipment = DecodeShipment(exported, database_.log().part_store());
  for (const Table& shipped : shipment.tables) {
    const auto table = View()->GetTable(shipped.id);
    std::unordered_set<std::string_view> present;
    for (const TablePart& part : table->parts) present.insert(part.name());
    std::vector<TablePart> parts = shipped.parts.ToVector();
    std::erase_if(parts, [&](const TablePart& part) { return present.contains(part.name()); });
    staging(io).TakeOver(parts, shipment.unfenced_at);
    AddParts(shipped.id, shipped.validated_at, parts);
    NoteStatement("INSERT");
  }
}

void Transaction::Commit(IoContext& io, const CommitCheck& check) {
  if (const std::optional<BatchedRows> rows = std::exchange(batched_, std::nullopt)) database_.batches().Commit(*rows);
  waiting_.WriteAll();
  const bool has_changes = HasChanges();
  if (has_changes) staging(io);
  std::unique_ptr<Staging> files;
  std::shared_ptr<const void> pin;
  {
    const std::scoped_lock lock(mutex_);
    ended_ = true;
    files = std::move(staging_);
    pin = std::move(pin_);
  }
  if (!has_changes) return;
  const auto view = View();
  std::map<TableId, std::vector<std::shared_ptr<const PointRun>>> runs;
  for (const auto& change : view->tables.ChangesSince(base_->tables)) {
    if (change.after) runs[change.after->id] = WriteRunsOfNewParts(*change.after, *files, io);
  }
  files->Commit(
      [&](const Snapshot& latest) {
        if (check) check(*base_, *view, latest);
        Edit edit = Rebase(*base_, *view, facts_, latest, database_.log(), *files, io);
        for (TableEdit& table : edit.tables) table.added_runs = runs[table.id];
        if (edit.summary) edit.summary->Add(summary_);
        return edit;
      },
      io, true);
  files.reset();
  pin.reset();

  std::vector<TableId> written;
  for (const auto& change : view->tables.ChangesSince(base_->tables)) {
    if (change.after) written.push_back(change.after->id);
  }
  database_.AfterCommit(*base_, written, io.check_cancel);
}

}  // namespace lamella
