#pragma once

#include "adapter/evaluator.h"
#include "adapter/lake/parquet.h"
#include "column/column.h"
#include "store/store.h"

namespace lamella::adapter {

/// Reads chosen rows of some columns of one Parquet file, as the engine's values. DuckDB passes over the other rows.
/// One thread's. `parquet` and `io` must outlive it.
class RowReader final : private DeleteFilter {
 public:
  struct Field {
    ColumnIndex index;
    LogicalType type;
    /// To the table's type, if that is another.
    std::optional<BoundText> cast;
  };

  RowReader(const Parquet& parquet, shared_ptr<const ParquetFooter> footer, std::vector<Field> fields, IoContext& io);

  /// Appends to each of `out` its field's `rows`, which ascend and count from the file's row `first_row`.
  void Read(uint64_t first_row, Rows rows, std::span<Column* const> out);

 private:
  /// Hands one field's vectors to the engine, and a dictionary of strings only once.
  struct Converter {
    void Append(const Vector& values, idx_t count, uint64_t rows_to_come, Column& out);
    bool AppendCodes(const Vector& values, idx_t count, uint64_t rows_to_come, Column& out);

    std::unique_ptr<Evaluator> cast;
    std::string dictionary_id;
    std::shared_ptr<const Column> dictionary;
    std::vector<uint8_t> is_null_entry;
  };

  /// DuckDB asks this which rows of its next chunk to decode.
  idx_t Filter(row_t first, idx_t count, SelectionVector& selected) override;
  /// How many of the wanted rows lie before this row of the file.
  uint32_t CountWantedBefore(uint64_t row) const;
  /// Whether the chunk has the next `count` wanted rows. If so, `positions_` says where.
  bool FindInChunk(uint32_t count);
  void ReadChunk();

  const Parquet& parquet_;
  const shared_ptr<const ParquetFooter> footer_;
  const std::vector<Field> fields_;
  IoContext& io_;
  std::vector<Converter> converters_;
  std::optional<ParquetScan> scan_;
  size_t group_ = 0;

  uint64_t first_row_ = 0;
  Rows wanted_;
  DataChunk chunk_;
  /// The file's rows that the chunk is about, and unless it has them all, which it has.
  uint64_t chunk_begin_ = 0;
  uint64_t chunk_end_ = 0;
  SelectionVector decoded_{STANDARD_VECTOR_SIZE};
  SelectionVector positions_{STANDARD_VECTOR_SIZE};
};

}  // namespace lamella::adapter
