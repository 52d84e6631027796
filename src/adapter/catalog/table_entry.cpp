#include "adapter/catalog/table_entry.h"

#include "adapter/catalog/catalog.h"
#include "adapter/catalog/notes.h"
#include "adapter/catalog/schema_editor.h"
#include "adapter/catalog/schema_entry.h"
#include "adapter/catalog/show_create_table.h"
#include "adapter/catalog/transaction.h"
#include "adapter/errors.h"
#include "adapter/lake/lake.h"
#include "adapter/meaning/released_spelling.h"
#include "adapter/parser/final.h"
#include "adapter/remote/s3_files.h"
#include "adapter/scan/table_scan.h"
#include "adapter/write/computed_default.h"
#include "duckdb/parser/constraints/check_constraint.hpp"
#include "duckdb/parser/constraints/not_null_constraint.hpp"
#include "duckdb/parser/expression/cast_expression.hpp"
#include "duckdb/planner/operator/logical_update.hpp"
#include "duckdb/storage/table_storage_info.hpp"

namespace lamella::adapter {
namespace {

ColumnDefinition DescribeColumn(ClientContext& context, const ColumnSchema& column, const LogicalType& type,
                                bool generated) {
  if (generated) {
    return {Identifier(column.name), type,
            make_uniq<CastExpression>(type, ParseStoredExpression(context, column.expression)),
            TableColumnType::GENERATED};
  }
  ColumnDefinition definition(Identifier(column.name), type);
  if (column.notes.contains(kComputedDefaultNote)) {
    definition.SetDefaultValue(ComputedDefaultMarker(context, column.expression));
  } else if (column.role == ColumnRole::kOrdinary && !column.expression.empty()) {
    definition.SetDefaultValue(ParseStoredExpression(context, column.expression));
  }
  return definition;
}

unique_ptr<LamellaTableEntry> MakeTableEntry(ClientContext& context, SchemaCatalogEntry& parent, const Table& table,
                                             const ColumnTypes& types, unique_ptr<LamellaTableEntry> stored) {
  CreateTableInfo info(parent, Identifier(table.name));
  info.comment = CommentOf(table.schema->notes);
  for (const ColumnSchema* column : VisibleColumns(*table.schema)) {
    const bool generated = column->role == ColumnRole::kAlias || (stored && column->role == ColumnRole::kMaterialized);
    if (column->not_null && !generated) {
      info.constraints.push_back(make_uniq<NotNullConstraint>(LogicalIndex(info.columns.LogicalColumnCount())));
    }
    ColumnDefinition definition = DescribeColumn(context, *column, types.at(column->id), generated);
    definition.SetComment(CommentOf(column->notes));
    info.columns.AddColumn(std::move(definition));
  }
  for (const std::string& check : ListOf(table.schema->notes, kCheckList)) {
    info.constraints.push_back(make_uniq<CheckConstraint>(ParseStoredExpression(context, check)));
  }
  return make_uniq<LamellaTableEntry>(parent, info, table, types, std::move(stored));
}

/// The MATERIALIZED columns that are computed, at any remove, from one of `changed`.
std::set<ColumnId> MaterializedFrom(const TableSchema& table, std::set<ColumnId> changed) {
  std::set<ColumnId> stale;
  for (bool grew = true; grew;) {
    grew = false;
    for (const ColumnSchema& column : table.columns) {
      if (column.role != ColumnRole::kMaterialized ||
          std::ranges::none_of(column.sources, [&](ColumnId source) { return changed.contains(source); })) {
        continue;
      }
      changed.insert(column.id);
      grew |= stale.insert(column.id).second;
    }
  }
  return stale;
}

}  // namespace

LamellaTableEntry::LamellaTableEntry(SchemaCatalogEntry& parent, CreateTableInfo& info, const Table& table,
                                     ColumnTypes types, unique_ptr<LamellaTableEntry> stored)
    : TableCatalogEntry(parent.ParentCatalog(), parent, info),
      table_id_(table.id),
      definition_(table.schema),
      columns_(std::move(info.columns)),
      visible_(VisibleColumns(*definition_)),
      types_(std::move(types)),
      stored_(std::move(stored)) {}

LamellaTableEntry::LamellaTableEntry(const LamellaTableEntry& table, CreateTableInfo& info)
    : TableCatalogEntry(table.catalog, table.schema, info),
      table_id_(table.table_id_),
      definition_(table.definition_),
      columns_(std::move(info.columns)),
      visible_(table.visible_),
      types_(table.types_),
      stands_in_for_(&table) {}

unique_ptr<LamellaTableEntry> LamellaTableEntry::Load(ClientContext& context, SchemaCatalogEntry& parent,
                                                      const Table& table) {
  std::map<std::string, LogicalType> parsed;
  ColumnTypes types;
  bool has_materialized = false;
  for (const ColumnSchema& column : table.schema->columns) {
    if (!parsed.contains(column.sql_type)) parsed[column.sql_type] = TypeOfText(context, parent, column.sql_type);
    types[column.id] = ExactTypeOf(column).value_or(parsed[column.sql_type]);
    has_materialized = has_materialized || column.role == ColumnRole::kMaterialized;
  }
  const Table present{
      .id = table.id, .name = table.name, .schema = WithPresentSpelling(context, parent, table.schema, types)};
  auto entry = MakeTableEntry(context, parent, present, types, nullptr);
  if (has_materialized) entry = MakeTableEntry(context, parent, present, types, std::move(entry));
  return entry;
}

void LamellaTableEntry::FreezeAt(std::shared_ptr<const Table> past) {
  if (stored_) stored_->past_ = past;
  past_ = std::move(past);
}

std::shared_ptr<const Table> LamellaTableEntry::CurrentTable(ClientContext& context) const {
  if (past_) return past_;
  auto table =
      Guarded(context, [&] { return LamellaTransaction::Of(context, catalog).engine().CurrentTable(table_id_); });
  if (!definition_->is_lake()) return table;
  table = LookAtLake(context, schema.Cast<LamellaSchemaEntry>(), table);
  if (table->schema != definition_ && *table->schema != *definition_) {
    throw TransactionException("The columns of table %s changed meanwhile: run the statement again", name);
  }
  OfferLakeUpkeep(context, schema.Cast<LamellaSchemaEntry>(), table_id_);
  return table;
}

uint64_t LamellaTableEntry::NoteScan(ClientContext& context) const {
  auto& transaction = LamellaTransaction::Of(context, catalog);
  transaction.engine().database().NoteQuery(context.transaction.GetActiveQuery());
  return transaction.TakeSnapshotRequests() + (definition_->is_lake() ? TakeS3FileRequests(context) : 0);
}

std::optional<idx_t> LamellaTableEntry::LogicalIndexOf(ColumnId column) const {
  const auto found = std::ranges::find(visible_, column, &ColumnSchema::id);
  if (found == visible_.end()) return std::nullopt;
  return found - visible_.begin();
}

const BoundText& LamellaTableEntry::HiddenExpression(ClientContext& context, const ColumnSchema& column) const {
  const std::scoped_lock lock(hidden_mutex_);
  BoundText& bound = hidden_expressions_[column.id];
  if (!bound.expression) bound = BindHiddenColumn(context, scope(), column);
  return bound;
}

unique_ptr<BaseStatistics> LamellaTableEntry::GetStatistics(ClientContext& /*context*/, column_t /*column*/) {
  return nullptr;
}

TableFunction LamellaTableEntry::GetScanFunction(ClientContext& context, unique_ptr<FunctionData>& bind_data) {
  return MakeTableScan(context, stored_ ? *stored_ : *this, false, bind_data);
}

TableFunction LamellaTableEntry::GetScanFunction(ClientContext& context, unique_ptr<FunctionData>& bind_data,
                                                 const EntryLookupInfo& lookup) {
  const bool final = IsFinalLookup(lookup);
  if (final && !definition_->replacing) {
    throw BinderException("FINAL needs a ReplacingMergeTree table, and %s is not one", name);
  }
  return MakeTableScan(context, stored_ ? *stored_ : *this, final, bind_data);
}

TableStorageInfo LamellaTableEntry::GetStorageInfo(ClientContext& context) {
  TableStorageInfo info;
  info.index_info.resize(DeclaredIndexes(*definition_).size());
  // A lake is not listed just for an estimate.
  lamella::Transaction& engine = LamellaTransaction::Of(context, catalog).engine();
  info.cardinality = Guarded(context, [&] { return (past_ ? past_ : engine.CurrentTable(table_id_))->LiveRows(); });
  return info;
}

void LamellaTableEntry::BindUpdateConstraints(Binder& /*binder*/, LogicalGet& get, LogicalProjection& projection,
                                              LogicalUpdate& update, ClientContext& /*context*/) {
  std::set<ColumnId> changed;
  for (const PhysicalIndex index : update.columns) {
    const ColumnSchema& column = ColumnAt(columns_.PhysicalToLogical(index).index);
    if (column.role == ColumnRole::kMaterialized) {
      throw BinderException("Cannot update \"%s\", which is a MATERIALIZED column", column.name);
    }
    changed.insert(column.id);
  }
  // An update writes whole rows. What it does not supply, the writer computes again.
  const std::set<ColumnId> stale = MaterializedFrom(*definition_, changed);
  physical_index_set_t supplied;
  for (const ColumnDefinition& column : columns_.Physical()) {
    if (!stale.contains(ColumnAt(column.Logical().index).id)) supplied.insert(column.Physical());
  }
  LogicalUpdate::BindExtraColumns(*this, get, projection, update, supplied);
  update.update_is_del_and_insert = true;
}

unique_ptr<CreateInfo> LamellaTableEntry::GetInfo() const {
  const auto native = (stored_ ? *stored_ : *this).TableCatalogEntry::GetInfo();
  auto info = make_uniq<LamellaTableInfo>(definition_, ToSQL());
  native->CopyProperties(*info);
  info->SetQualifiedName(native->GetQualifiedName());
  info->columns = std::move(native->Cast<CreateTableInfo>().columns);
  for (idx_t index = 0; index < visible_.size(); ++index) {
    // DuckDB has no default that reads other columns.
    if (!visible_[index]->notes.contains(kComputedDefaultNote)) continue;
    info->columns.GetColumnMutable(LogicalIndex(index)).SetDefaultValue(nullptr);
  }
  info->constraints = std::move(native->Cast<CreateTableInfo>().constraints);
  return info;
}

string LamellaTableEntry::ToSQL() const { return CreateTableStatement(*this); }

}  // namespace lamella::adapter
