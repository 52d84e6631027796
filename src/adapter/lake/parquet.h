// DuckDB's Parquet reader, driven a row group at a time. Every error that it throws names the file.
#pragma once

#include "adapter/host.h"
#include "duckdb/common/multi_file/table_function_multi_file.hpp"
#include "duckdb/storage/object_cache.hpp"
#include "part/part_info.h"

namespace lamella::adapter {

/// What the end of one file says. Immutable.
struct ParquetFooter : ObjectCacheEntry {
  static string ObjectType() { return "lamella_parquet_footer"; }
  string GetObjectType() override { return ObjectType(); }
  optional_idx GetEstimatedCacheMemory() const override;

  /// Empty if the file lacks the column.
  std::optional<idx_t> FindColumn(const std::string& name) const;
  size_t GroupOfRow(uint64_t row) const { return std::ranges::upper_bound(first_rows, row) - first_rows.begin() - 1; }

  LakeFile file;
  vector<Identifier> names;
  vector<LogicalType> types;
  identifier_map_t<idx_t> positions;
  /// One for each row group, and then the file's rows.
  std::vector<uint64_t> first_rows;
  unique_ptr<FunctionData> bound;
};

/// Thread-safe. The connection must outlive it.
class Parquet {
 public:
  explicit Parquet(ClientContext& context);

  ClientContext& context() const { return context_; }
  /// DuckDB keeps it for later queries, as memory allows.
  shared_ptr<const ParquetFooter> FooterOf(const LakeFile& file) const;
  /// What `use` gets is valid only meanwhile.
  void VisitRowGroups(const ParquetFooter& footer, const std::function<void(vector<PartitionStatistics>&)>& use) const;
  /// Runs `read`, and has any error name the file.
  void Blaming(const LakeFile& file, const std::function<void()>& read) const;

 private:
  friend class ParquetScan;

  /// How `read_parquet` reads each single file.
  const TableFunctionMultiFileWrapper& reader() const;

  ClientContext& context_;
  /// A call of `read_parquet` on no files.
  unique_ptr<FunctionData> idle_call_;
};

/// Some columns of one file. One thread's. The first two arguments and `filter` must outlive it.
class ParquetScan {
 public:
  /// `filter`, if any, chooses the rows that are decoded.
  ParquetScan(const Parquet& parquet, const ParquetFooter& footer, vector<ColumnIndex> columns, DeleteFilter* filter);

  /// Reads the bytes of a row group that comes after any that was loaded before.
  void Load(size_t group);
  /// Decodes the next rows that the filter keeps.
  void Next(DataChunk& rows);
  /// The stored size of what has been decoded since the last call.
  uint64_t TakeBytesRead();

 private:
  const Parquet& parquet_;
  const ParquetFooter& footer_;
  unique_ptr<GlobalTableFunctionState> global_;
  unique_ptr<LocalTableFunctionState> local_;
  size_t claimed_ = 0;
  /// Whether the reader fetches pages as it decodes, and not all in `Load`.
  bool reads_late_ = false;
};

}  // namespace lamella::adapter
