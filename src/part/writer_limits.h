// How a PartWriter divides its memory. None of it changes a result, only how well the part is compressed and indexed.
#pragma once

#include <cstddef>
#include <cstdint>

#include "part/part_writer.h"

namespace lamella {

struct WriterLimits {
  explicit WriterLimits(const PartSpec& spec);

  /// For what a column keeps from one granule to the next: its sample, dictionary and symbol table.
  uint64_t BytesOfColumn(const PartColumn& column) const;

  /// What a decoded row takes besides the text of its strings.
  uint64_t row_bytes = 0;
  /// The spec's, unless that many rows would not fit.
  uint32_t granule_rows = 0;
  /// Granules are encoded in batches of this size, so that encoders see a good sample and threads have enough to do.
  uint64_t batch_bytes = 0;
  uint64_t number_column_bytes = 0;
  uint64_t string_column_bytes = 0;
  /// For each index.
  uint64_t index_bytes = 0;
  /// For the buffers of all data files. A part that would need more is compact.
  uint64_t file_bytes = 0;
  size_t threads = 1;
};

/// About how much the store buffers while `bytes` are written to so many files at once.
uint64_t FileBufferBytes(const Store& store, size_t files, uint64_t bytes);

}  // namespace lamella
