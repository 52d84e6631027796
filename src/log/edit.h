// What one commit changes.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "table/attachment.h"
#include "table/snapshot.h"

namespace lamella {

struct TableDefinition {
  std::string schema_name;
  std::string name;
  std::shared_ptr<const TableSchema> schema;
  /// Writes that began under an earlier definition can no longer commit.
  bool exclusive = false;
};

struct DeleteEdit {
  std::string part;
  /// Replaces the part's bitmap.
  std::shared_ptr<const DeleteBitmap> deletes;
  uint64_t live_rows = 0;
};

struct IndexEdit {
  std::string part;
  PartFile file;
};

struct MergeEdit {
  std::vector<std::string> sources;
  /// Unset if no row was left.
  std::optional<TablePart> result;
  Attachment row_map;
};

/// Rows that a transaction deleted or updated, and that a merge dropped before it committed.
struct DroppedRows {
  /// The last part that had them.
  std::string part;
  /// As `RowMask::Serialize` gives them.
  std::string rows;
};

struct TokenEdit {
  std::string name;
  /// Unset if the table forgets the token.
  std::optional<UsedToken> token;
};

/// The changes apply in the order of the fields, except that `restored` comes first.
struct TableEdit {
  TableId id = 0;
  /// Creates the table if it is new.
  std::optional<TableDefinition> definition;
  std::vector<DeleteEdit> deletes;
  std::vector<IndexEdit> indexes;
  /// Parts whose rows were all deleted.
  std::vector<std::string> removed;
  std::vector<MergeEdit> merges;
  std::vector<TablePart> added;
  std::vector<TokenEdit> tokens;

  // These two change nothing. They let a transaction that commits later find that it conflicts with this one.
  std::vector<DroppedRows> dropped_rows;
  /// The names of the parts in `added` that can hold rows which a MERGE INTO inserted because nothing matched them.
  std::vector<std::string> unmatched_parts;

  /// By path. One that has gone with its last part is no error.
  std::vector<std::string> removed_runs;
  std::vector<std::shared_ptr<const PointRun>> added_runs;

  /// An earlier state of the table, which takes the place of the present one, if there is any.
  std::shared_ptr<const Table> restored;
};

/// What a commit did, for people.
struct CommitSummary {
  /// The kinds of statement, such as INSERT, each once.
  std::vector<std::string> statements;
  uint64_t rows_added = 0;
  uint64_t rows_removed = 0;

  void Add(const CommitSummary& other);
};

/// Clean-up is about to remove files of these writes, so any that has not committed no longer can.
struct Fence {
  Version previous = 0;
  std::vector<std::string> writes;
  /// The oldest snapshot whose files it keeps.
  Version horizon = 0;
};

struct Edit {
  /// Only their kinds and names count.
  std::vector<std::shared_ptr<const CatalogObject>> dropped_objects;
  std::vector<std::shared_ptr<const CatalogObject>> put_objects;
  std::vector<TableId> dropped_tables;
  std::vector<TableEdit> tables;
  std::optional<Fence> fence;
  /// New values for `Snapshot::counters`.
  std::map<std::string, uint64_t> counters;
  /// Unset for upkeep that changes no query's result, and in format 1.
  std::optional<CommitSummary> summary;
  /// A new value for `Snapshot::history_retention`.
  std::optional<int64_t> history_retention;
};

struct LogEntry {
  Version version = 0;
  uint64_t id = 0;
  uint64_t parent_id = 0;
  /// The writer's clock, in microseconds since 1970.
  int64_t time = 0;
  Edit edit;
  /// The database's.
  std::string identity;
  /// Those that the database needs from this commit on.
  Features features;
  /// The whole files of some earlier entries, so that a reader needs few requests. See `LogReader::EntriesToCarry`.
  std::vector<std::string> carried;
};

/// The paths of the files that the edit brings in.
std::vector<std::string> FilesOf(const Edit& edit);

/// Adds `other` to `edit` if the result does what either does after the other. Both are for `parent`. That holds if
/// they leave the catalog alone, and change different tables or only add rows.
bool Combine(Edit& edit, const Edit& other, const Snapshot& parent);

int64_t NowMicros();

}  // namespace lamella
