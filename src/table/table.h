#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/derived.h"
#include "base/shared_map.h"
#include "base/shared_vector.h"
#include "encoding/block.h"
#include "index/runs/point_run.h"
#include "part/part.h"
#include "table/row_mask.h"
#include "table/schema.h"

namespace lamella {

/// Random, and kept through renames.
using TableId = uint64_t;
/// The number of a commit. The first is 1.
using Version = uint64_t;

class DeleteBitmap;
class PruneDirectory;
class Rivals;
struct Table;

/// A part as one version of its table sees it.
struct TablePart {
  /// Above every version, so a transaction's own rows are the latest.
  static constexpr Version kUncommitted = kMaxNumber;

  std::shared_ptr<const Part> part;
  /// Null if no row is deleted.
  std::shared_ptr<const DeleteBitmap> deletes;
  uint64_t live_rows = 0;
  /// The commit that added the part's latest row.
  Version commit = kUncommitted;
  /// Of the hidden columns that its table has, the part holds those with a lower id, except the `lacking`.
  ColumnId column_limit = 0;
  std::vector<ColumnId> lacking;
  /// Written by a merge, so in a replacing table it has one row for each key.
  bool merged = false;

  const std::string& name() const { return part->info().name; }
  bool has_deletes() const { return deletes != nullptr; }
  /// Null if no row is deleted. Read on first use, and valid while `deletes` is. Throws DamagedData.
  const RowMask* Deleted(IoContext& io) const;
  bool HoldsHidden(ColumnId column) const;
};

/// What a table remembers of a statement that wrote with an `insert_deduplication_token`.
struct UsedToken {
  Version commit = TablePart::kUncommitted;
  /// Where the statement put rows, in order. Empty if it put none, or if that is not known.
  std::vector<Partition> partitions;
  /// Where it put rows that were dropped since. Running it again puts back only these.
  std::vector<Partition> dropped_partitions;
  /// When clean-up may forget it, in microseconds since 1970. Unset for never.
  std::optional<int64_t> expires;

  void AddPartition(const Partition& partition);
  bool operator==(const UsedToken&) const = default;
};

/// The tablets of a table that have a part, numbered by partition and then bucket.
struct TabletNumbers {
  explicit TabletNumbers(const Table& table);

  uint32_t count = 0;
  /// By the part's position in the table.
  std::vector<uint32_t> of_part;
};

/// One version of a table. Immutable once shared.
struct Table {
  TableId id = 0;
  std::string schema_name;
  std::string name;
  std::shared_ptr<const TableSchema> schema;
  /// In commit order. A merged part stands where the first of its sources stood.
  SharedVector<TablePart> parts;
  /// The last commits that changed the definition, that added rows, and that shut out writes begun before it.
  Version defined_at = 0;
  Version appended_at = 0;
  Version validated_at = 0;
  SharedMap<std::string, UsedToken> tokens;
  /// Of its point indexes. They may name parts that are gone.
  std::vector<std::shared_ptr<const PointRun>> runs;
  /// The pruner's flat view of `parts`.
  Derived<PruneDirectory> prune_directory;
  Derived<TabletNumbers> tablet_numbers;
  Derived<Rivals> rivals;

  uint64_t LiveRows() const;
  const TabletNumbers& tablets() const { return tablet_numbers.Get(*this); }
};

/// A row id is the part's position in `Table::parts`, and then this many bits for the row.
constexpr int kRowBits = 40;

constexpr int64_t RowId(size_t part, uint64_t row) { return static_cast<int64_t>(part << kRowBits | row); }
constexpr size_t PartOfRowId(int64_t id) { return static_cast<uint64_t>(id) >> kRowBits; }
constexpr uint64_t RowOfRowId(int64_t id) { return static_cast<uint64_t>(id) & ((uint64_t{1} << kRowBits) - 1); }

/// The column's `fill` if the part lacks it. That is wrong for a hidden column: check the part's metadata first.
std::shared_ptr<const Block> ReadColumnBlock(const Part& part, const ColumnSchema& column, uint32_t granule,
                                             IoContext& io, std::optional<Rows> wanted = std::nullopt);

/// A file that a snapshot needs was cleaned up, because the snapshot is older than the grace period.
class SnapshotExpired : public FileNotFound {
 public:
  using FileNotFound::FileNotFound;
};

struct TableFile {
  /// Empty for a run.
  std::string part;
  /// Relative to the store.
  std::string path;
  std::string kind;
  /// Of a pack that parts share, only this part's.
  uint64_t bytes = 0;
};

std::vector<TableFile> FilesOf(const TablePart& part);
/// Every file that this version of the table needs, delete bitmaps and runs included. No I/O.
std::vector<TableFile> FilesOf(const Table& table);

}  // namespace lamella
