#include "part/writer_limits.h"

#include <algorithm>

#include "index/secondary_index.h"
#include "index/statistics.h"
#include "part/tree/tree_writer.h"

namespace lamella {
namespace {

constexpr uint64_t kLargestBatchBytes = uint64_t{16} << 20;
constexpr uint64_t kFewestGranuleRows = 256;
/// What an encoding thread may need to train a symbol table or to compress a block.
constexpr uint64_t kBytesPerEncodingThread = uint64_t{8} << 20;
/// A column's builders, before they hold anything.
constexpr uint64_t kEmptyColumnBytes = uint64_t{4} << 10;
/// A batch is in memory as values, as blocks, and in the encoders' own form between the two.
constexpr uint64_t kCopiesOfBatch = 3;

uint64_t SharesOf(const PartColumn& column) { return HasMembers(column.shape.type) ? TreeWriter::kMemoryWeight : 1; }

}  // namespace

WriterLimits::WriterLimits(const PartSpec& spec) {
  const uint64_t memory = spec.memory_bytes;
  const uint64_t strings = std::ranges::count(spec.columns, Kind::kBytes, &PartColumn::kind);
  const uint64_t numbers = spec.columns.size() - strings;
  row_bytes = std::max<uint64_t>(1, strings * sizeof(std::string_view) + numbers * sizeof(int64_t));
  granule_rows = std::min<uint64_t>(spec.granule_rows, std::max(memory / 4 / row_bytes, kFewestGranuleRows));
  batch_bytes = std::min(memory / 8, kLargestBatchBytes);

  // Numbers need only a sample, and strings share the rest.
  uint64_t string_shares = 0;
  for (const PartColumn& column : spec.columns) string_shares += column.kind == Kind::kBytes ? SharesOf(column) : 0;
  const uint64_t for_columns = memory / 3;
  number_column_bytes = std::min(for_columns / std::max<uint64_t>(1, spec.columns.size()) / 2,
                                 ColumnStatisticsBuilder::kNumberSampleBytes);
  string_column_bytes = std::min((for_columns - numbers * number_column_bytes) / std::max<uint64_t>(1, string_shares),
                                 ColumnEncoder::kMostCodebookBytes);
  index_bytes = memory / 3 / std::max<uint64_t>(1, spec.indexes.size());
  file_bytes = memory / 4;
  threads = std::clamp<uint64_t>(memory / kBytesPerEncodingThread, 1, std::max<size_t>(1, spec.threads));
}

uint64_t WriterLimits::BytesOfColumn(const PartColumn& column) const {
  return column.kind == Kind::kBytes ? SharesOf(column) * string_column_bytes : number_column_bytes;
}

uint64_t FileBufferBytes(const Store& store, size_t files, uint64_t bytes) {
  // An upload fills one piece while it sends another.
  constexpr uint64_t kRemoteFileBytes = uint64_t{16} << 20;
  constexpr uint64_t kLocalFileBytes = uint64_t{64} << 10;
  return std::min(bytes, files * (store.is_remote() ? kRemoteFileBytes : kLocalFileBytes));
}

uint64_t PartWriterBytes(const Store& store, const PartSpec& spec, uint64_t value_bytes) {
  const WriterLimits limits(spec);
  const uint64_t rows = std::max<uint64_t>(1, spec.expected_rows);
  const uint64_t row_bytes = std::max(value_bytes / rows, limits.row_bytes);
  uint64_t granule_bytes = row_bytes * limits.granule_rows;
  if (spec.granule_bytes > 0) granule_bytes = std::min(granule_bytes, std::max(spec.granule_bytes, row_bytes));
  uint64_t bytes = kCopiesOfBatch * std::min(rows * row_bytes, std::max(limits.batch_bytes, granule_bytes));

  uint64_t kept_by_columns = 0;
  for (const PartColumn& column : spec.columns) kept_by_columns += limits.BytesOfColumn(column);
  bytes += spec.columns.size() * kEmptyColumnBytes + std::min(kept_by_columns, rows * row_bytes);
  for (const IndexSpec& index : spec.indexes) bytes += IndexBuilderBytes(index, rows, value_bytes, limits.index_bytes);
  const uint64_t wide_bytes = FileBufferBytes(store, spec.columns.size(), value_bytes);
  const bool may_be_wide = wide_bytes <= limits.file_bytes && (spec.min_bytes_for_wide_part || !store.is_remote());
  return bytes + (may_be_wide ? wide_bytes : FileBufferBytes(store, 1, value_bytes));
}

}  // namespace lamella
