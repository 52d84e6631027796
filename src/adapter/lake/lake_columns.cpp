#include "adapter/lake/lake_columns.h"

#include "adapter/catalog/notes.h"
#include "adapter/catalog/show_create_table.h"
#include "duckdb/common/hive_partitioning.hpp"
#include "duckdb/common/multi_file/multi_file_list.hpp"
#include "duckdb/common/multi_file/union_by_name.hpp"
#include "duckdb/planner/expression_binder.hpp"

namespace lamella::adapter {
namespace {

/// The definitions of the indexes whose columns are gone, or of a type that does not suit them.
constexpr const char* kWaitingIndexList = "waiting_index";

bool HasColumns(const TableSchema& table, const NamedTypes& columns) {
  return std::ranges::equal(VisibleColumns(table), columns, [](const ColumnSchema* has, const auto& wanted) {
    return has->name == wanted.first && has->sql_type == TypeToText(wanted.second);
  });
}

/// Takes out the columns that are not among `columns` as they are, and whatever needs them.
void DropOtherColumns(TableSchema& table, const NamedTypes& columns) {
  std::set<ColumnId> gone;
  for (const ColumnSchema* column : VisibleColumns(table)) {
    const auto is_same = [&](const auto& wanted) {
      return column->name == wanted.first && column->sql_type == TypeToText(wanted.second);
    };
    if (std::ranges::none_of(columns, is_same)) gone.insert(column->id);
  }
  const auto is_gone = [&](ColumnId column) { return gone.contains(column); };
  for (const ColumnSchema& column : table.columns) {
    if (std::ranges::any_of(column.sources, is_gone)) gone.insert(column.id);
  }
  for (const IndexSpec& index : table.indexes) {
    if (is_gone(index.column)) AppendToList(table.notes, kWaitingIndexList, IndexElement(table, index));
  }
  std::erase_if(table.indexes, [&](const IndexSpec& index) { return is_gone(index.column); });
  std::erase_if(table.columns, [&](const ColumnSchema& column) { return is_gone(column.id); });
  table.partition_key.clear();
}

void RestoreIndexes(SchemaEditor& editor) {
  std::vector<std::string> waiting = ListOf(editor.table().notes, kWaitingIndexList);
  std::erase_if(waiting, [&](const std::string& element) {
    const auto index =
        dialect::ParseTableDefinition("CREATE TABLE t (" + element + ") ENGINE = MergeTree").indexes.at(0);
    if (!IndexesNamed(editor.table(), index.name).empty()) return true;
    try {
      editor.AddIndex(index);
      return true;
    } catch (const Exception& error) {
      if (ErrorData(error).Type() != ExceptionType::BINDER) throw;
      return false;
    } catch (const BadInput&) {
      return false;
    }
  });
  SetList(editor.table().notes, kWaitingIndexList, waiting);
}

}  // namespace

std::string SignatureOf(const ParquetFooter& footer) {
  std::string signature;
  ByteWriter out(signature);
  for (idx_t position = 0; position < footer.names.size(); ++position) {
    out.String(footer.names[position].GetIdentifierName());
    out.String(TypeToText(footer.types[position]));
  }
  return signature;
}

std::vector<std::string> NamesIn(std::string_view signature) {
  std::vector<std::string> names;
  for (ByteReader in(signature); !in.done(); in.String()) names.emplace_back(in.String());
  return names;
}

NamedTypes HiveKeysOf(ClientContext& context, std::span<const LakeFile> files) {
  vector<OpenFileInfo> paths;
  for (const LakeFile& file : files) paths.emplace_back(file.path);
  SimpleMultiFileList list(std::move(paths));
  MultiFileOptions options;
  options.AutoDetectHivePartitioning(list, context, true);
  NamedTypes keys;
  if (!options.hive_partitioning) return keys;
  for (const auto& [key, value] : HivePartitioning::Parse(files.front().path)) {
    keys.emplace_back(key, options.GetHiveLogicalType(key));
  }
  return keys;
}

NamedTypes UniteColumns(ClientContext& context, SchemaCatalogEntry& schema, std::span<const std::string> signatures,
                        const NamedTypes& hive_keys) {
  std::map<std::string, LogicalType> parsed;
  vector<Identifier> all_names;
  vector<LogicalType> all_types;
  identifier_map_t<idx_t> positions;
  for (const std::string& signature : signatures) {
    vector<string> names;
    vector<LogicalType> types;
    for (ByteReader in(signature); !in.done();) {
      names.emplace_back(in.String());
      const auto [type, is_new] = parsed.try_emplace(std::string(in.String()));
      if (is_new) type->second = TypeOfText(context, schema, type->first);
      types.push_back(type->second);
    }
    UnionByName::CombineUnionTypes(names, types, all_types, all_names, positions);
  }
  NamedTypes columns;
  for (idx_t position = 0; position < all_names.size(); ++position) {
    columns.emplace_back(all_names[position].GetIdentifierName(),
                         ExpressionBinder::ExchangeNullType(all_types[position]));
  }
  for (const auto& [key, type] : hive_keys) {
    const auto [position, is_new] = positions.try_emplace(Identifier(key), columns.size());
    if (is_new) columns.emplace_back(key, type);
    columns[position->second].second = type;
  }
  return columns;
}

void FollowColumns(ClientContext& context, SchemaCatalogEntry& schema, TableSchema& table, ColumnTypes& types,
                   const NamedTypes& columns) {
  if (HasColumns(table, columns)) return;
  DropOtherColumns(table, columns);
  SchemaEditor editor(context, schema, std::move(table), std::move(types));
  std::vector<ColumnSchema>& all = editor.table().columns;
  for (size_t position = 0; position < columns.size(); ++position) {
    const auto& [name, type] = columns[position];
    if (editor.FindColumn(name) == nullptr) editor.AddColumn(name, type);
    std::swap(all[position], editor.GetColumn(name));
  }
  RestoreIndexes(editor);
  table = editor.Finish();
  types = editor.scope().types;
}

std::string ZoneOfCasts(const TableSchema& table, const ColumnSchema& column) {
  return column.notes.contains(kZoneNote) ? column.notes.at(kZoneNote) : table.time_zone;
}

}  // namespace lamella::adapter
