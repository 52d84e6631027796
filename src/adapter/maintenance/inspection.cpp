#include "adapter/maintenance/inspection.h"

#include "adapter/catalog/notices.h"
#include "adapter/catalog/show_create_table.h"
#include "adapter/maintenance/column_listing.h"
#include "adapter/maintenance/job_function.h"
#include "adapter/maintenance/named_table.h"
#include "adapter/maintenance/upkeep_report.h"
#include "adapter/values.h"
#include "index/secondary_index.h"

namespace lamella::adapter {
namespace {

/// Of nothing, all is there.
Value ShareValue(uint64_t part, uint64_t whole) {
  return Value::DOUBLE(whole == 0 ? 1 : static_cast<double>(part) / static_cast<double>(whole));
}

std::string PartitionText(const LamellaTableEntry& entry, const Tablet& tablet) {
  const std::vector<ColumnId>& key = entry.definition().partition_key;
  if (key.empty()) return "tuple()";
  if (key.size() == 1) return ToValue(tablet.partition[0], entry.TypeOf(key[0])).ToString();
  vector<string> items;
  for (size_t position = 0; position < key.size(); ++position) {
    const Value value = ToValue(tablet.partition[position], entry.TypeOf(key[position]));
    const bool is_bare = value.IsNull() || value.type().IsNumeric();
    items.push_back(is_bare ? value.ToString() : SQLString::ToString(value.ToString()));
  }
  return "(" + StringUtil::Join(items, ", ") + ")";
}

ResultRows ListParts(ClientContext& /*context*/, const LamellaTableEntry& entry, const Table& table) {
  ResultRows rows;
  for (const TablePart& part : table.parts) {
    const PartInfo& info = part.part->info();
    uint64_t bytes = info.origin ? info.bytes : 0;
    for (const TableFile& file : FilesOf(part)) bytes += file.bytes;
    rows.push_back({info.name, PartitionText(entry, info.tablet), CountValue(info.tablet.bucket),
                    std::string(NameOf(info.layout)), CountValue(info.rows), CountValue(info.granules),
                    CountValue(bytes), CountValue(info.bytes), CountValue(info.rows - part.live_rows)});
  }
  return rows;
}

ResultRows ListFiles(ClientContext& /*context*/, const LamellaTableEntry& entry, const Table& table) {
  ResultRows rows;
  for (const TableFile& file : FilesOf(table)) {
    rows.push_back({file.part, DatabaseOf(entry).store()->Locate(file.path), file.kind, CountValue(file.bytes)});
  }
  for (const TablePart& part : table.parts) {
    const std::optional<LakeOrigin>& origin = part.part->info().origin;
    if (origin) rows.push_back({part.name(), origin->file.path, "parquet", CountValue(origin->file.bytes)});
  }
  return rows;
}

std::vector<Value> DescribeIndex(const Table& table, const IndexSpec& index) {
  uint64_t bytes = 0;
  uint64_t run_bytes = 0;
  uint64_t cached_bytes = 0;
  uint64_t parts = 0;
  uint64_t rows = 0;
  uint64_t covered_rows = 0;
  double false_hits = 0;
  std::vector<double> tablet_rates(table.tablets().count + 1);
  for (size_t position = 0; position < table.parts.size(); ++position) {
    const TablePart& part = table.parts[position];
    const PartInfo& info = part.part->info();
    rows += info.rows;
    const PartFile* file = info.FindIndex(index.id);
    if (file == nullptr) continue;
    ++parts;
    covered_rows += info.rows;
    bytes += file->bytes;
    if (part.part->store().IsAtHand(info.PathOf(*file))) cached_bytes += file->bytes;
    false_hits += file->descriptor.false_positive_rate * static_cast<double>(info.rows);
    tablet_rates[table.tablets().of_part[position]] += file->descriptor.false_positive_rate;
  }
  for (const auto& run : table.runs) run_bytes += run->index == index.id ? run->bytes : 0;
  // A point index answers for a whole tablet, and a skip index for one granule.
  const double rate = index.type == IndexType::kGlobalPoint
                          ? std::min(1.0, std::ranges::max(tablet_rates))
                          : false_hits / static_cast<double>(std::max<uint64_t>(1, covered_rows));
  return {index.name,
          DescribeIndexType(index),
          IndexExpression(*table.schema, index),
          CountValue(index.granularity),
          CountValue(bytes + run_bytes),
          CountValue(parts),
          CountValue(table.parts.size()),
          ShareValue(covered_rows, rows),
          ShareValue(cached_bytes, bytes),
          Value::DOUBLE(rate)};
}

ResultRows ListIndexes(ClientContext& /*context*/, const LamellaTableEntry& /*entry*/, const Table& table) {
  ResultRows rows;
  for (const IndexSpec& index : table.schema->indexes) rows.push_back(DescribeIndex(table, index));
  return rows;
}

ResultRows ListKeys(ClientContext& /*context*/, const LamellaTableEntry& /*entry*/, const Table& table) {
  const TableSchema& schema = *table.schema;
  const auto listed = [&](std::span<const ColumnId> columns) {
    vector<Value> expressions;
    for (const ColumnId column : columns) expressions.emplace_back(ColumnSql(schema, column));
    return Value::LIST(LogicalType::VARCHAR, std::move(expressions));
  };
  vector<Value> sort_key;
  for (const KeyColumn& key : schema.sort_key) {
    sort_key.emplace_back(ColumnSql(schema, key.column) + (key.descending ? " DESC" : ""));
  }
  const char* engine = schema.replacing ? "ReplacingMergeTree" : "MergeTree";
  return {{schema.is_lake() ? "Parquet" : engine, Value::LIST(LogicalType::VARCHAR, std::move(sort_key)),
           Value::BOOLEAN(schema.zorder), CountValue(schema.primary_key_size), listed(schema.partition_key),
           listed(schema.bucket_key)}};
}

void RegisterListing(ExtensionLoader& loader, std::string_view name, const ResultColumns& columns,
                     ResultRows (*list)(ClientContext&, const LamellaTableEntry&, const Table&)) {
  RegisterJobFunction(loader, name, {LogicalType::VARCHAR}, [=](Binder& binder, const vector<Value>& arguments) {
    const auto path = QualifiedName::ParseComponents(arguments[0].ToString());
    const auto* entry = &RequireLamellaTable(*FindRelation(binder.context, path, OnEntryNotFound::THROW_EXCEPTION));
    return JobPlan{columns,
                   [=](ClientContext& context) { return list(context, *entry, *entry->CurrentTable(context)); }};
  });
}

ResultRows TakeNotices(ClientContext& context) {
  ResultRows rows;
  for (const std::string& notice : Notices::Take(context)) rows.push_back({notice});
  return rows;
}

}  // namespace

void RegisterInspection(ExtensionLoader& loader) {
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType count = LogicalType::BIGINT;
  const LogicalType share = LogicalType::DOUBLE;
  RegisterListing(loader, "lamella_parts",
                  {{"name", text},
                   {"partition", text},
                   {"bucket", count},
                   {"layout", text},
                   {"rows", count},
                   {"granules", count},
                   {"bytes", count},
                   {"data_bytes", count},
                   {"deleted_rows", count}},
                  ListParts);
  RegisterListing(loader, "lamella_files", {{"part", text}, {"path", text}, {"kind", text}, {"bytes", count}},
                  ListFiles);
  RegisterListing(loader, "lamella_keys",
                  {{"engine", text},
                   {"sort_key", LogicalType::LIST(text)},
                   {"zorder", LogicalType::BOOLEAN},
                   {"primary_key_size", count},
                   {"partition_key", LogicalType::LIST(text)},
                   {"bucket_key", LogicalType::LIST(text)}},
                  ListKeys);
  RegisterListing(loader, "lamella_columns", ColumnsOfColumnListing(), ListColumns);
  RegisterListing(loader, "lamella_indexes",
                  {{"name", text},
                   {"type", text},
                   {"expression", text},
                   {"granularity", count},
                   {"bytes", count},
                   {"parts_covered", count},
                   {"parts_total", count},
                   {"coverage", share},
                   {"cached_share", share},
                   {"false_positive_rate", share}},
                  ListIndexes);
  RegisterJobFunction(loader, "lamella_notices", {}, [=](Binder& /*binder*/, const vector<Value>& /*arguments*/) {
    return JobPlan{{{"notice", text}}, TakeNotices};
  });
  RegisterUpkeepReport(loader);
}

}  // namespace lamella::adapter
