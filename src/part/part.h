#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "encoding/block.h"
#include "index/index_spec.h"
#include "index/sectors.h"
#include "part/part_info.h"
#include "part/part_meta.h"
#include "part/tree/column_path.h"
#include "store/store.h"

namespace lamella {

class ColumnStatistics;
class PartContents;
class SecondaryIndex;

/// An immutable part: what pruning needs to know of it, and its blocks, unless a `ColumnSource` has its values.
/// Making one does no I/O: each piece is read when first asked for, and cached. What has been read
/// of a part cannot be evicted while any piece of it is held, so hold a piece only while working on that part, and
/// never beyond the part's life. Thread-safe. Damaged data throws DamagedData naming the file. Whatever only helps to
/// skip data is null when it cannot be read, which counts in `IoContext::degraded`.
class Part {
 public:
  Part(std::shared_ptr<Store> store, PartInfo info);
  /// The same part with other index files. It shares what `earlier` has read.
  Part(const Part& earlier, PartInfo info);
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  ~Part();

  const PartInfo& info() const { return info_; }
  Store& store() const;

  std::shared_ptr<const PartMeta> meta(IoContext& io) const;
  /// Whether `meta`, `bounds` and `statistics` need no remote request.
  bool IsAtHand() const;

  /// Null also if the part has none, which does not count as degraded.
  std::shared_ptr<const PrimaryIndex> primary_index(IoContext& io) const;
  // These two are null also if the part lacks the column, which does not count either.
  std::shared_ptr<const GranuleBounds> bounds(ColumnRef column, IoContext& io) const;
  std::shared_ptr<const ColumnStatistics> statistics(ColumnRef column, IoContext& io) const;

  struct ColumnSize {
    uint64_t stored_bytes;
    uint64_t value_bytes;
  };
  /// Empty if the part lacks the column. For a path, or in a lake, an estimate.
  std::optional<ColumnSize> SizeOf(ColumnRef column, IoContext& io) const;
  /// Null if the part lacks it. No I/O, and never counted as degraded.
  const SecondaryIndex* index(IndexId id) const {
    for (const OpenedIndex& opened : indexes_) {
      if (opened.id == id) return opened.index.get();
    }
    return nullptr;
  }

  /// Through the block cache, and counted in `IoContext::bytes_read`. Null if the part lacks the column. If few rows
  /// are wanted, the block may read the rest only when asked: it is then one thread's, and needs this part and `io`.
  std::shared_ptr<const Block> ReadBlock(ColumnId column, uint32_t granule, IoContext& io,
                                         std::optional<Rows> wanted = std::nullopt) const;
  /// On a remote store, fetches these blocks in a few parallel requests, so that `ReadBlock` finds them. `granules`
  /// ascend. Columns that the part lacks are ignored.
  void Prefetch(std::span<const ColumnRef> columns, std::span<const uint32_t> granules, IoContext& io) const;
  /// Has a local store start reading the header and these sectors of a block that is not cached.
  void ReadAhead(ColumnRef column, uint32_t granule, Sectors sectors, IoContext& io) const;

 private:
  friend class HeldPart;
  friend class SequentialReader;

  struct OpenedIndex {
    IndexId id = 0;
    std::shared_ptr<const SecondaryIndex> index;
  };

  void OpenIndexes(const Part* earlier);

  std::vector<OpenedIndex> indexes_;
  PartInfo info_;
  std::shared_ptr<PartContents> contents_;
};

}  // namespace lamella
