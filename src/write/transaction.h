#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/snapshot.h"
#include "write/deletion.h"
#include "write/insert_batches.h"
#include "write/row_conflicts.h"
#include "write/waiting_rows.h"

namespace lamella {

class Database;
class Staging;

/// Changes that become visible together or not at all, under snapshot isolation. Thread-safe. Destroying it without
/// `Commit` rolls it back and removes its files. A method that throws BadInput has changed nothing.
class Transaction {
 public:
  /// See `Database::Begin`.
  Transaction(Database& database, std::shared_ptr<const Snapshot> base, std::shared_ptr<const void> pin);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  /// The starting snapshot with this transaction's changes so far. Later changes do not show in it, and its tables lack
  /// the rows that wait to be written (see `WaitingRows`): take a table's parts from `CurrentTable`.
  std::shared_ptr<const Snapshot> View() const;
  /// The table with all the rows that this transaction has inserted. Throws Conflict if it is gone.
  std::shared_ptr<const Table> CurrentTable(TableId table);
  /// Changes whenever `View` does. No two views in a process have the same.
  uint64_t view_id() const { return view_id_; }
  const Snapshot& base() const { return *base_; }
  bool HasChanges() const;

  /// Names a kind of statement, such as INSERT, for the commit's line in the history. Changes to the catalog, and
  /// drops of parts, name themselves.
  void NoteStatement(std::string kind);

  /// The database at an earlier version. This handle's clean-up spares it until the transaction ends. Throws BadInput
  /// if the history does not reach that version.
  std::shared_ptr<const Snapshot> Past(Version version, IoContext& io);
  /// Makes a table what it was in `Past(version)`, or brings it back if it was dropped, under the given name.
  /// Another table of that name is dropped.
  void RestoreTable(Version version, TableId table, std::string schema_name, std::string name, IoContext& io);

  /// Creates the object, or replaces the one of its kind and name.
  void PutObject(CatalogObject object);
  /// A schema must be empty.
  void DropObject(std::string_view kind, std::string_view schema_name, std::string_view name);

  TableId CreateTable(std::string schema_name, std::string name, TableSchema schema);
  void DropTable(TableId table);
  void RenameTable(TableId table, std::string name);
  void ExchangeNames(TableId one, TableId other);
  /// A change that is right for any rows, even those that others are adding: a column or index added, dropped or
  /// renamed, a default, a setting, a TTL.
  void AlterTable(TableId table, TableSchema schema);
  /// A change that is right only for the rows in view, such as a constraint that the caller checked. It conflicts with
  /// every concurrent append.
  void AlterTableExclusively(TableId table, TableSchema schema);
  /// The same, for a change of keys, or of a type under a new column id. It empties the table, but for its tokens, and
  /// then has `insert_rows` write the old rows in their new form. If that throws, the table is as it was.
  void Rewrite(TableId table, TableSchema schema, const std::function<void()>& insert_rows);

  /// In a replacing table, the rows' older versions in the same partition go too.
  void Delete(const Deletion& deletion, IoContext& io);
  /// Deletes the rows that an `Inserter` writes again (see `InsertOptions::origin`), and no others.
  void DeleteRewritten(const Deletion& deletion, IoContext& io);
  /// Leaves the transaction's one change to `InsertBatches`, at `Commit`. The view does not show the rows.
  void InsertInBatch(BatchedRows rows) { batched_ = std::move(rows); }
  /// Of two transactions that put the same token, only one commits. `Table::tokens` has those that were used.
  void PutToken(TableId table, std::string name, UsedToken token);

  // These delete rows in view without reading them, and release the tokens that wrote them. Rows that others add
  // meanwhile stay.
  void Truncate(TableId table);
  /// `partition` has a value for each column of the partition key. Returns the number of parts dropped.
  size_t DropPartition(TableId table, const std::vector<NullableScalar>& partition);
  /// Throws BadInput if there is no such part.
  void DropPart(TableId table, std::string_view part);

  /// For one of several transactions whose parts one commit imports: the rows that it inserts from now on count as
  /// written after those of every lower `share`.
  void WriteAsShare(uint32_t share) { next_row_ = int64_t{share} << 32; }
  /// Describes the parts inserted so far, for a transaction in another process to commit, and ends this one.
  /// Clean-up takes their files if none does.
  std::string ExportParts();
  /// Adds what `ExportParts` described. Parts that the table already holds are not added again.
  void ImportParts(std::string_view exported);

  /// Finds conflicts that the engine cannot, because they lie in SQL text. It gets the snapshot that the transaction
  /// began with, its view, and the snapshot that it is about to follow, and throws Conflict.
  using CommitCheck = std::function<void(const Snapshot& base, const Snapshot& view, const Snapshot& latest)>;
  /// Durable on return, and ends the transaction whatever happens. Throws Conflict, with nothing changed, if another
  /// commit deleted the same rows or changed the same definitions. An IoError says so if the outcome is unknown.
  void Commit(IoContext& io, const CommitCheck& check = nullptr);

  Database& database() const { return database_; }

 private:
  friend class Inserter;

  template <class Change>
  void ChangeView(const Change& change);
  template <class Change>
  void ChangeTable(TableId table, const Change& change);
  void Alter(TableId table, TableSchema schema, bool exclusive);
  /// `validated_at` is that of the table for which the parts were written.
  void AddParts(TableId table, Version validated_at, const std::vector<TablePart>& parts);
  void NoteExpiryChanged(TableId table);
  void NoteUnmatched(TableId table, WriteFacts::Unmatched rows);
  void DeleteRows(const Table& scanned, std::map<size_t, RowMask> rows, IoContext& io);
  template <class Matches>
  size_t DropPartsIf(TableId table, const Matches& matches);
  void RequireOpen() const;
  /// Throws BadInput if read-only.
  Staging& staging(IoContext& io);

  Database& database_;
  const std::shared_ptr<const Snapshot> base_;
  std::shared_ptr<const void> pin_;
  /// Numbers the inserted rows, for ties in replacing tables.
  std::atomic<int64_t> next_row_ = 0;

  std::atomic<uint64_t> view_id_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Snapshot> view_;
  std::unique_ptr<Staging> staging_;
  std::map<TableId, WriteFacts> facts_;
  CommitSummary summary_;
  std::map<Version, std::pair<std::shared_ptr<const Snapshot>, std::shared_ptr<const void>>> pinned_past_;
  std::optional<BatchedRows> batched_;
  bool ended_ = false;
  WaitingRows waiting_{*this};
};

}  // namespace lamella
