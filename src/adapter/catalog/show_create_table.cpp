#include "adapter/catalog/show_create_table.h"

#include "adapter/catalog/create_table.h"
#include "adapter/catalog/notes.h"
#include "adapter/catalog/table_entry.h"
#include "adapter/functions/instant.h"
#include "adapter/meaning/column_facts.h"
#include "adapter/meaning/ttl.h"
#include "dialect/lexer.h"
#include "index/secondary_index.h"
#include "table/snapshot.h"

namespace lamella::adapter {
namespace {

using IdlePlace = dialect::IdleClause::Place;

std::string TupleSql(const std::vector<std::string>& items) {
  if (items.empty()) return "tuple()";
  return items.size() == 1 ? items[0] : "(" + dialect::Join(items) + ")";
}

std::vector<std::string> ColumnsSql(const TableSchema& table, const std::vector<ColumnId>& ids) {
  std::vector<std::string> items;
  items.reserve(ids.size());
  for (const ColumnId id : ids) items.push_back(ColumnSql(table, id));
  return items;
}

/// The type must have DuckDB's spelling, or the expressions would be read as ClickHouse's and translated again.
std::string ColumnElement(const LamellaTableEntry& entry, const ColumnSchema& column) {
  std::string sql = ColumnSql(entry.definition(), column.id) + " " + DeclaredTypeSql(column, entry.TypeOf(column.id));
  if (column.not_null) sql += " NOT NULL";
  if (!column.expression.empty()) {
    static const std::map<ColumnRole, std::string> kWords = {{ColumnRole::kOrdinary, " DEFAULT ("},
                                                             {ColumnRole::kMaterialized, " MATERIALIZED ("},
                                                             {ColumnRole::kAlias, " ALIAS ("}};
    sql += kWords.at(column.role) + column.expression + ")";
  }
  if (column.notes.contains(kCommentNote)) sql += " COMMENT " + SQLString(column.notes.at(kCommentNote));
  if (column.notes.contains(kCodecNote)) sql += " CODEC(" + column.notes.at(kCodecNote) + ")";
  return sql;
}

std::vector<std::string> ElementsSql(const LamellaTableEntry& entry) {
  const TableSchema& table = entry.definition();
  std::vector<std::string> elements;
  for (const ColumnSchema* column : VisibleColumns(table)) {
    if (!table.notes.contains(kInferredNote)) elements.push_back(ColumnElement(entry, *column));
  }
  for (const IndexSpec& index : table.indexes) elements.push_back(IndexElement(table, index));
  for (const std::string& check : ListOf(table.notes, kCheckList)) elements.push_back("CHECK (" + check + ")");
  for (const std::string& idle : ListOf(table.notes, IdleList(IdlePlace::kElement))) elements.push_back(idle);
  return elements;
}

bool MayDependOnZone(const LamellaTableEntry& entry) {
  const auto is_time = [&](ColumnId column) { return IsTime(entry.TypeOf(column)); };
  const TableSchema& table = entry.definition();
  const bool has_check = !ListOf(table.notes, kCheckList).empty();
  return table.expires_at || (table.is_lake() && !IsUtcZone(table.time_zone)) ||
         std::ranges::any_of(table.columns, [&](const ColumnSchema& column) {
           if (column.notes.contains(kZoneNote) || (has_check && HasZone(entry.TypeOf(column.id)))) return true;
           if (column.sources.empty()) return false;
           return is_time(column.id) || std::ranges::any_of(column.sources, is_time) || !IsUtcZone(table.time_zone);
         });
}

std::vector<std::string> SettingsSql(const LamellaTableEntry& entry) {
  const TableSchema& table = entry.definition();
  std::vector<std::string> items;
  const auto add_unless_default = [&](const std::string& name, auto member) {
    if (table.settings.*member == TableSettings().*member) return;
    items.push_back(name + " = " + Value::CreateValue(table.settings.*member).ToString());
  };
  add_unless_default("index_granularity", &TableSettings::index_granularity);
  add_unless_default("index_granularity_bytes", &TableSettings::index_granularity_bytes);
  add_unless_default("min_rows_for_full_part_storage", &TableSettings::min_rows_for_full_part_storage);
  add_unless_default("max_partitions_per_insert", &TableSettings::max_partitions_per_insert);
  add_unless_default("listing_cache_seconds", &TableSettings::listing_cache_seconds);
  add_unless_default("global_point_fpp", &TableSettings::global_point_fpp);
  if (const auto bytes = table.settings.min_bytes_for_wide_part) {
    items.push_back("min_bytes_for_wide_part = " + std::to_string(*bytes));
  }
  if (table.settings.ttl_only_drop_parts) items.emplace_back("ttl_only_drop_parts = 1");
  if (table.notes.contains(kForceCodecsNote)) items.emplace_back("force_codecs = 1");
  if (MayDependOnZone(entry)) items.push_back("time_zone = " + SQLString(table.time_zone));
  for (const std::string& idle : ListOf(table.notes, IdleList(IdlePlace::kSetting))) items.push_back(idle);
  return items;
}

std::string EngineSql(const TableSchema& table) {
  if (table.is_lake()) return "Parquet(" + SQLString::ToString(table.lake) + ")";
  const std::vector<std::string> written = ListOf(table.notes, IdleList(IdlePlace::kEngine));
  if (!table.replacing) return written.empty() ? "MergeTree" : written[0];
  std::vector<std::string> arguments;
  for (const auto& column : {table.replacing->version, table.replacing->is_deleted}) {
    if (column) arguments.push_back(ColumnSql(table, *column));
  }
  // What was written is out of date once one of these columns has been renamed.
  const std::string tail = dialect::Join(arguments) + ")";
  if (!written.empty() && written[0].find("Replacing") != std::string::npos &&
      (arguments.empty() || written[0].ends_with(tail))) {
    return written[0];
  }
  return "ReplacingMergeTree(" + tail;
}

std::vector<std::string> KeyClausesSql(const TableSchema& table) {
  std::vector<std::string> clauses;
  if (!table.partition_key.empty()) {
    clauses.push_back("PARTITION BY " + TupleSql(ColumnsSql(table, table.partition_key)));
  }
  std::vector<std::string> key;
  std::vector<std::string> primary;
  for (const KeyColumn& column : table.sort_key) {
    if (key.size() < table.primary_key_size) primary.push_back(ColumnSql(table, column.column));
    key.push_back(ColumnSql(table, column.column) + (column.descending ? " DESC" : ""));
  }
  if (!table.zorder && primary.size() < key.size()) clauses.push_back("PRIMARY KEY " + TupleSql(primary));
  clauses.push_back("ORDER BY " + (table.zorder ? "zorder(" + dialect::Join(key) + ")" : TupleSql(key)));
  if (!table.bucket_key.empty()) {
    clauses.push_back("DISTRIBUTED BY HASH(" + dialect::Join(ColumnsSql(table, table.bucket_key)) + ") BUCKETS " +
                      std::to_string(table.buckets));
  }
  return clauses;
}

bool IsPlainColumn(const ColumnSchema& column) {
  return column.role == ColumnRole::kOrdinary && column.notes.size() == ListOf(column.notes, kNamedTypeList).size();
}

}  // namespace

std::string ColumnSql(const TableSchema& table, ColumnId id) {
  const ColumnSchema& column = *table.FindColumn(id);
  if (column.role == ColumnRole::kExpression) return column.expression;
  // These words begin other elements of the list of columns, or clauses after it.
  static constexpr std::array kClauseWords = {"index", "key", "projection", "ttl", "settings", "comment", "engine"};
  const bool is_clause =
      std::ranges::any_of(kClauseWords, [&](const char* word) { return SameName(word, column.name); });
  return is_clause ? SQLQuotedIdentifier::ToString(column.name) : SQLIdentifier::ToString(column.name);
}

std::string IndexExpression(const TableSchema& table, const IndexSpec& index) {
  const std::string column = ColumnSql(table, index.column);
  if (index.elements == Elements::kMapKeys) return "map_keys(" + column + ")";
  return index.elements == Elements::kMapValues ? "map_values(" + column + ")" : column;
}

std::string IndexElement(const TableSchema& table, const IndexSpec& index) {
  return "INDEX " + SQLIdentifier(index.name) + " " + IndexExpression(table, index) + " TYPE " +
         DescribeIndexType(index) + " GRANULARITY " + std::to_string(index.granularity);
}

std::string CreateTableStatement(const LamellaTableEntry& entry) {
  const TableSchema& table = entry.definition();
  std::string sql = "CREATE TABLE ";
  if (entry.schema.name != std::string(kDefaultSchema)) sql += SQLIdentifier(entry.schema.name) + ".";
  sql += SQLIdentifier(entry.name);
  for (const std::string& cluster : ListOf(table.notes, IdleList(IdlePlace::kCluster))) sql += " " + cluster;
  const std::vector<std::string> elements = ElementsSql(entry);
  if (!elements.empty()) sql += " (\n    " + dialect::Join(elements, ",\n    ") + "\n)";

  std::vector<std::string> clauses = table.is_lake() ? std::vector<std::string>() : KeyClausesSql(table);
  for (const std::string& idle : ListOf(table.notes, IdleList(IdlePlace::kTable))) clauses.push_back(idle);
  if (table.expires_at) clauses.push_back("TTL " + TtlSql(TtlRulesOf(table.notes)));
  const std::vector<std::string> settings = SettingsSql(entry);
  if (!settings.empty()) clauses.push_back("SETTINGS " + dialect::Join(settings));
  if (table.notes.contains(kCommentNote)) clauses.push_back("COMMENT " + SQLString(table.notes.at(kCommentNote)));

  const bool is_plain =
      clauses.size() == 1 && !table.is_lake() && table.sort_key.empty() && table.indexes.empty() && !table.replacing &&
      table.notes.size() == ListOf(table.notes, kCheckList).size() + table.notes.count(kPresentToStringNote) &&
      std::ranges::all_of(table.columns, IsPlainColumn);
  clauses.insert(clauses.begin(), "ENGINE = " + EngineSql(table));
  return is_plain ? sql + ";" : sql + "\n" + dialect::Join(clauses, "\n") + ";";
}

}  // namespace lamella::adapter
