#include "adapter/lake/file_part.h"

#include "adapter/catalog/expression_settings.h"
#include "adapter/functions/instant.h"
#include "adapter/lake/lake_columns.h"
#include "adapter/values.h"
#include "duckdb/common/hive_partitioning.hpp"
#include "duckdb/storage/storage_index.hpp"
#include "part/part_format.h"

namespace lamella::adapter {
namespace {

/// A larger row group is cut into several granules. It is a whole number of DuckDB's chunks.
constexpr uint64_t kMostGranuleRows = 131072;
/// The log keeps the bounds of so many columns of times, which then prune with no file opened.
constexpr size_t kMostExtents = 2;

/// About how many times larger a column's values are than what Parquet stores of them.
constexpr uint64_t kExpansion = 3;

/// DuckDB does not tell the sizes of a file's columns. They only guide the order of steps and the memory that is
/// reserved, so the file is shared out by type.
uint64_t GuessStoredBytes(const ParquetFooter& footer, idx_t position) {
  constexpr uint64_t kWeightOfVarying = 24;
  const auto weight = [](const LogicalType& type) {
    return TypeIsConstantSize(type.InternalType()) ? GetTypeIdSize(type.InternalType()) : kWeightOfVarying;
  };
  uint64_t total = 0;
  for (const LogicalType& type : footer.types) total += weight(type);
  return footer.file.bytes * weight(footer.types[position]) / total;
}

/// The least and greatest value that a row group's statistics allow. No rows if they do not tell.
Column ExtremesOf(const BaseStatistics& statistics, const LogicalType& type) {
  Column extremes(KindOf(type));
  const bool is_text = type.id() == LogicalTypeId::VARCHAR || type.id() == LogicalTypeId::BLOB;
  if (is_text && statistics.GetType() == type && StringStats::HasMinMax(statistics)) {
    const std::string max = StringStats::Max(statistics);
    const auto end = StringStats::GetMaxType(statistics) == StringStatsType::EXACT_STATS ? max : PrefixEnd(max);
    if (!end) return extremes;
    extremes.AppendString(StringStats::Min(statistics));
    extremes.AppendString(*end);
  }
  const bool keeps_order = statistics.GetType() == type || (statistics.GetType().IsIntegral() && type.IsIntegral());
  if (!IsOrdered(type) || !keeps_order || statistics.GetStatsType() != StatisticsType::NUMERIC_STATS ||
      !NumericStats::HasMinMax(statistics)) {
    return extremes;
  }
  std::string error;
  const auto min = NumericStats::Min(statistics).DefaultTryCastAs(type, &error);
  const auto max = NumericStats::Max(statistics).DefaultTryCastAs(type, &error);
  if (!min || !max) return extremes;
  extremes.Append(ToScalar(*min));
  // Parquet's bounds leave out NaN, which is above all numbers, and do not tell the zeros apart.
  extremes.Append(type.IsFloating() ? NullableScalar(kMaxNumber) : ToScalar(*max));
  if (type.IsFloating() && min->GetValue<double>() == 0) extremes.AppendNumber(FloatOrdinal(-0.0));
  return extremes;
}

/// Empty unless every row group has statistics for the column.
std::string BoundsOfColumn(vector<PartitionStatistics>& groups, idx_t position, const LogicalType& type) {
  GranuleBoundsBuilder bounds(KindOf(type));
  for (const PartitionStatistics& group : groups) {
    if (group.count == 0) continue;
    const auto statistics = group.partition_row_group->GetColumnStatistics(StorageIndex(position));
    if (!statistics) return "";
    const Column extremes = ExtremesOf(*statistics, type);
    if (extremes.size() == 0 && statistics->CanHaveNoNull()) return "";
    const bool is_exact = extremes.kind() == Kind::kInteger && group.count <= kMostGranuleRows &&
                          !statistics->CanHaveNull() &&
                          group.partition_row_group->MinMaxIsExact(StorageIndex(position));
    for (uint64_t first = 0; first < group.count; first += kMostGranuleRows) {
      if (!statistics->CanHaveNoNull()) {
        bounds.AddNulls(std::min(kMostGranuleRows, group.count - first));
      } else if (is_exact) {
        bounds.AddExact(extremes, group.count);
      } else {
        bounds.AddLoose(extremes, statistics->CanHaveNull());
      }
    }
  }
  return bounds.Finish();
}

std::string BoundsOfConstant(const PartMeta& meta, Kind kind, const NullableScalar& value) {
  GranuleBoundsBuilder bounds(kind);
  Column values(kind);
  values.Append(value);
  for (uint32_t granule = 0; granule + 1 < meta.first_rows.size(); ++granule) {
    value ? bounds.AddExact(values, meta.GranuleRows(granule)) : bounds.AddNulls(meta.GranuleRows(granule));
  }
  return bounds.Finish();
}

Partition PartitionOfPath(ClientContext& context, const std::string& path, const TableSchema& table,
                          const ColumnTypes& types) {
  Partition partition;
  const auto keys = HivePartitioning::Parse(path);
  for (const ColumnId id : table.partition_key) {
    const ColumnSchema& column = *table.FindColumn(id);
    const auto& [key, text] =
        *std::ranges::find_if(keys, [&](const auto& one) { return Identifier(one.first) == column.name; });
    const auto session = HasZone(types.at(id)) ? MakeFixedSession(*context.db, ZoneOfCasts(table, column)) : nullptr;
    partition.push_back(ToScalar(HivePartitioning::GetValue(session ? *session : context, key, text, types.at(id))));
  }
  return partition;
}

}  // namespace

uint64_t SuppliedColumns(const TableSchema& table, std::string_view signature) {
  identifier_set_t names;
  for (const std::string& name : NamesIn(signature)) names.emplace(name);
  std::map<ColumnId, std::string> supplied;
  for (const ColumnSchema& column : table.columns) {
    const bool is_key = std::ranges::count(table.partition_key, column.id) > 0;
    if (column.role != ColumnRole::kOrdinary || (!is_key && !names.contains(Identifier(column.name)))) continue;
    ByteWriter out(supplied[column.id]);
    out.Varint(column.id);
    out.Varint(is_key ? 1 : 0);
    for (const std::string& text : {column.name, column.sql_type, ZoneOfCasts(table, column)}) out.String(text);
  }
  std::string all;
  for (const auto& [id, text] : supplied) all += text;
  return HashBytes(all);
}

TablePart PartOfFile(const Parquet& parquet, const ParquetFooter& footer, const TableSchema& table,
                     const ColumnTypes& types, std::shared_ptr<Store> store) {
  const std::string signature = SignatureOf(footer);
  PartInfo info{.name = footer.file.path,
                .rows = footer.first_rows.back(),
                .bytes = footer.file.bytes,
                .layout = Layout::kParquet,
                .origin = LakeOrigin{footer.file, HashBytes(signature), SuppliedColumns(table, signature)}};
  if (info.rows >> kRowBits != 0) throw DamagedData::In(footer.file.path, "its footer has an impossible count of rows");
  PartMeta meta;
  for (size_t group = 0; group + 1 < footer.first_rows.size(); ++group) {
    for (uint64_t row = footer.first_rows[group]; row < footer.first_rows[group + 1]; row += kMostGranuleRows) {
      meta.first_rows.push_back(row);
    }
  }
  info.granules = static_cast<uint32_t>(meta.first_rows.size());
  meta.first_rows.push_back(info.rows);

  std::string meta_file(kMetaHeaderBytes, '\0');
  parquet.VisitRowGroups(footer, [&](vector<PartitionStatistics>& groups) {
    info.tablet.partition = PartitionOfPath(parquet.context(), footer.file.path, table, types);
    for (const ColumnSchema& column : table.columns) {
      const size_t key = std::ranges::find(table.partition_key, column.id) - table.partition_key.begin();
      const bool is_key = key < table.partition_key.size();
      const std::optional<idx_t> position = footer.FindColumn(column.name);
      if (column.role != ColumnRole::kOrdinary || (!is_key && !position)) continue;
      const LogicalType& type = types.at(column.id);
      const std::string bounds = is_key            ? BoundsOfConstant(meta, column.kind, info.tablet.partition[key])
                                 : type.IsNested() ? ""
                                                   : BoundsOfColumn(groups, *position, type);
      const uint64_t stored_bytes = is_key ? 0 : GuessStoredBytes(footer, *position);
      meta.columns.push_back({.id = column.id,
                              .kind = column.kind,
                              .stored_bytes = stored_bytes,
                              .value_bytes = std::max(kExpansion * stored_bytes, sizeof(int64_t) * info.rows),
                              .bounds = AppendSection(meta_file, bounds)});
      if (!is_key && !bounds.empty() && type.IsTemporal() && info.extents.size() < kMostExtents) {
        info.extents.push_back(GranuleBounds::Parse(Buffer::Copy(bounds)).Extent(column.id));
      }
    }
  });
  std::ranges::sort(meta.columns, {}, &ColumnMeta::id);
  FinishMetaFile(meta_file, meta);
  info.unsaved_meta = std::move(meta_file);
  const uint64_t rows = info.rows;
  // Its source computes whatever hidden column is asked for.
  return {.part = std::make_shared<const Part>(std::move(store), std::move(info)),
          .live_rows = rows,
          .column_limit = kFirstPathColumn};
}

}  // namespace lamella::adapter
