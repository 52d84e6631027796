#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "encoding/block.h"
#include "index/index_spec.h"
#include "part/part_info.h"
#include "part/part_meta.h"
#include "store/store.h"

namespace lamella {

class ColumnStatistics;
class GranuleBounds;
class PartContents;

/// An immutable part. Making one does no I/O: each piece is read when first asked for, and lives as long as the part.
/// Thread-safe. Damaged data throws DamagedData naming the file. Whatever only helps to skip data is null when it
/// cannot be read, which counts in `IoContext::degraded`.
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

  const PartMeta& meta(IoContext& io) const;
  /// Whether `meta`, `bounds` and `statistics` need no remote request.
  bool IsMetaAtHand() const;

  /// Null also if the part has none, which does not count as degraded.
  const PrimaryIndex* primary_index(IoContext& io) const;
  const GranuleBounds* bounds(ColumnId column, IoContext& io) const;
  const ColumnStatistics* statistics(ColumnId column, IoContext& io) const;

  /// Through the block cache, and counted in `IoContext::bytes_read`. Null if the part lacks the column.
  std::shared_ptr<const Block> ReadBlock(ColumnId column, uint32_t granule, IoContext& io) const;
  /// On a remote store, fetches these blocks in a few parallel requests, so that `ReadBlock` finds them. `granules`
  /// ascend. Columns that the part lacks are ignored.
  void Prefetch(std::span<const ColumnId> columns, std::span<const uint32_t> granules, IoContext& io) const;

 private:
  friend class SequentialReader;

  PartInfo info_;
  std::shared_ptr<PartContents> contents_;
};

}  // namespace lamella
