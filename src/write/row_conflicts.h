// Whether the rows that a transaction changed in one table were changed by a commit since its snapshot too.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "log/edit.h"
#include "write/part_rows.h"

namespace lamella {

/// What a transaction did to a table, beyond what its parts show.
struct WriteFacts {
  /// The rows that one MERGE INTO inserted because no row of the table matched them.
  struct Unmatched {
    /// A row can match only if it is equal in these columns.
    std::vector<ColumnId> key;
    std::vector<TablePart> parts;
  };

  std::vector<Unmatched> unmatched;
  /// Whether an UPDATE gave some row another time of expiry.
  bool expiry_changed = false;
  /// Set if the transaction restored the table: what it became then, and the version that it is from.
  std::shared_ptr<const Table> restored;
  Version restored_from = 0;
};

/// The names of those of a transaction's new parts that can hold rows which a MERGE INTO inserted.
std::vector<std::string> PartsWithUnmatchedRows(const WriteFacts& facts, std::span<const TablePart> added);

/// By the name of the part.
using RowsByPart = std::map<std::string, PartRows>;

/// The commits to one table since a transaction's snapshot. Each check throws Conflict.
class CommitsSince {
 public:
  /// `before` is the table in that snapshot, and `history` has all later entries. Both must outlive this.
  CommitsSince(const Table& before, std::span<const LogEntry> history, IoContext& io);

  /// Moves `rows`, which the transaction deletes or updates, to the parts that merges have put them in. Returns those
  /// that a merge left out, as replaced or expired. Checks that no commit changed any of them on the way.
  RowsByPart FollowMerges(RowsByPart& rows) const;

  /// Checks that no commit changed the rows that `FollowMerges` returned, nor the versions that had replaced them.
  void CheckDropped(const RowsByPart& dropped) const;

  /// Checks that no other MERGE INTO inserted a key that this one did. `schema` is the transaction's.
  void CheckUnmatched(const TableSchema& schema, const WriteFacts::Unmatched& mine) const;

 private:
  void Follow(const MergeEdit& merge, RowsByPart& rows, RowsByPart& dropped) const;
  /// The rows that the commits deleted or updated.
  std::vector<PartRows> ChangedRows() const;

  const Table& before_;
  std::vector<const TableEdit*> edits_;
  IoContext& io_;
};

/// Throws Conflict if any of `rows` is deleted in `part`, which is of `table`.
void RequireLive(const RowMask& rows, const TablePart& part, const Table& table, IoContext& io);

}  // namespace lamella
