#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "part/part.h"

namespace lamella {

/// Reads a part from start to end, as merges and backfills do: past every cache, and on a remote store a few MiB ahead
/// so that a block does not cost a request. One thread's.
class SequentialReader {
 public:
  /// `part` and `io` must outlive the reader.
  SequentialReader(const Part& part, IoContext& io);
  SequentialReader(SequentialReader&&) noexcept;
  ~SequentialReader();

  /// Null if the part lacks the column. Any order works; a granule at a time, ascending, is quick.
  std::shared_ptr<const Block> ReadBlock(ColumnId column, uint32_t granule);

 private:
  struct Window;

  const Part& part_;
  IoContext& io_;
  /// One for each data file.
  std::vector<Window> windows_;
};

}  // namespace lamella
