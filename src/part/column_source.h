// The values of parts that store none, because their rows are in a lake.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "encoding/block.h"
#include "part/part.h"

namespace lamella {

/// Reads one column of one part. Any order works, and ascending rows are quick. One thread's.
class ColumnCursor {
 public:
  virtual ~ColumnCursor() = default;

  /// Appends `rows`, which ascend and count from the part's row `first_row`. They lie within one granule.
  virtual void Read(uint64_t first_row, Rows rows, Column& out) = 0;
  /// For a path, how many of its keys lead to the values that `Read` gives.
  virtual size_t depth() const { return 0; }
};

/// Thread-safe.
class ColumnSource {
 public:
  virtual ~ColumnSource() = default;

  /// A cursor for each column, or null if the part lacks it. They share their reads, so ask each for the same rows in
  /// turn. `part` and `io` must outlive them.
  virtual std::vector<std::unique_ptr<ColumnCursor>> OpenTogether(const Part& part, std::span<const ColumnRef> columns,
                                                                  IoContext& io) = 0;
  std::unique_ptr<ColumnCursor> Open(const Part& part, ColumnRef column, IoContext& io) {
    return std::move(OpenTogether(part, {&column, 1}, io).front());
  }

  virtual bool is_remote() const = 0;
  /// As `Part::Prefetch`.
  virtual void Prefetch(const Part& part, std::span<const ColumnRef> columns, std::span<const uint32_t> granules,
                        IoContext& io) = 0;
};

/// The granule that starts at `first_row`. Values are tested as they are read, and only those that pass are kept. The
/// block is one thread's, and the cursor must outlive it.
std::shared_ptr<const Block> BlockOfCursor(ColumnCursor& cursor, uint64_t first_row);

}  // namespace lamella
