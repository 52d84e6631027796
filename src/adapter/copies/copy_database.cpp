#include "adapter/copies/copy_database.h"

#include "adapter/catalog/catalog.h"
#include "adapter/catalog/copy_target.h"
#include "adapter/catalog/expression_settings.h"
#include "adapter/catalog/notes.h"
#include "adapter/catalog/notices.h"
#include "adapter/catalog/sequences.h"
#include "dialect/lexer.h"
#include "duckdb/execution/operator/persistent/physical_export.hpp"
#include "duckdb/parser/parsed_data/create_index_info.hpp"
#include "duckdb/planner/operator/logical_copy_database.hpp"

namespace lamella::adapter {
namespace {

/// A table's defaults and checks are bound as it is made, so macros must be there first. A view is bound only later.
int CreationRank(CatalogType type) {
  switch (type) {
    case CatalogType::SCHEMA_ENTRY:
      return 0;
    case CatalogType::SEQUENCE_ENTRY:
    case CatalogType::TYPE_ENTRY:
      return 1;
    case CatalogType::MACRO_ENTRY:
    case CatalogType::TABLE_MACRO_ENTRY:
      return 2;
    default:
      return 3;
  }
}

/// The new table takes its whole definition from the old one, so DuckDB has no expression to bind, or to refuse.
void LeaveOnlyColumns(LamellaTableInfo& table) {
  ColumnList bare;
  for (const ColumnDefinition& column : table.columns.Physical()) {
    bare.AddColumn(ColumnDefinition(column.Name(), column.Type()));
  }
  table.columns = std::move(bare);
  table.constraints.clear();
}

/// Whether DuckDB without Lamella could not compute the alias, or would give it another meaning.
bool NeedsLamella(ClientContext& context, const LamellaTableEntry& table, const ColumnSchema& alias) {
  bool needs = false;
  const BoundText bound = BindRowExpression(context, table.scope(), alias.expression,
                                            [&](CatalogEntry& used) { needs |= used.extension_name == "lamella"; });
  return needs || std::ranges::any_of(bound.reads, [&](ColumnId id) {
           const Notes& notes = table.definition().FindColumn(id)->notes;
           return notes.contains(kZoneNote) || notes.contains(kEnumNumbersNote);
         });
}

/// Turns such aliases into ordinary columns, so that the copy can be read where Lamella is not loaded.
void StoreOurAliases(ClientContext& context, Catalog& source, LamellaTableInfo& copy) {
  const auto& table =
      Catalog::GetEntry<TableCatalogEntry>(context, copy.GetQualifiedName().WithCatalog(source.GetName()))
          .Cast<LamellaTableEntry>();
  ColumnList columns;
  for (const ColumnDefinition& column : copy.columns.Logical()) {
    const bool is_stored = column.Generated() && NeedsLamella(context, table, table.ColumnAt(column.Logical().index));
    ColumnDefinition copied = is_stored ? ColumnDefinition(column.Name(), column.Type()) : column.Copy();
    copied.SetComment(column.Comment());
    columns.AddColumn(std::move(copied));
  }
  copy.columns = std::move(columns);
}

/// DuckDB describes a sequence whose last value has been drawn as one that starts a step past it.
void MarkIfSpent(ClientContext& context, Catalog& source, CreateSequenceInfo& sequence) {
  const auto& entry =
      Catalog::GetEntry<SequenceCatalogEntry>(context, sequence.GetQualifiedName().WithCatalog(source.GetName()));
  int64_t past_end = 0;
  if (entry.Cast<SequenceEntry>().IsSpent() &&
      !__builtin_add_overflow(sequence.start_value, sequence.increment, &past_end)) {
    sequence.start_value = past_end;
  }
}

/// False if the entry is left out of the copy.
bool AdaptEntry(ClientContext& context, CreateInfo& entry, Catalog& source, Catalog& target) {
  const std::string name = entry.GetQualifiedName().Name().GetIdentifierName();
  if (auto* table = dynamic_cast<LamellaTableInfo*>(&entry)) {
    if (LamellaCatalog::Is(target)) {
      LeaveOnlyColumns(*table);
      return true;
    }
    StoreOurAliases(context, source, *table);
    if (table->definition().replacing) {
      Notices::Add(context, "The copy of table " + name + " has every version of its rows, and no FINAL");
    }
  } else if (entry.type == CatalogType::SEQUENCE_ENTRY && LamellaCatalog::Is(source)) {
    MarkIfSpent(context, source, entry.Cast<CreateSequenceInfo>());
  } else if (entry.type == CatalogType::INDEX_ENTRY) {
    if (LamellaCatalog::Is(source)) return false;  // It is part of its table's definition.
    if (entry.Cast<CreateIndexInfo>().constraint_type != IndexConstraintType::NONE) {
      throw BinderException("Lamella does not enforce a UNIQUE index, so it cannot copy \"%s\"", name);
    }
    Notices::Add(context, "Index " + name + " is not copied: Lamella has no ART index");
    return false;
  }
  return true;
}

BoundStatement BindDefinitions(Binder& binder, CopyDatabaseStatement& statement, Catalog& source, Catalog& target) {
  SQLStatement& native = statement;
  BoundStatement bound = binder.Bind(native);
  auto& entries = bound.plan->Cast<LogicalCopyDatabase>().info->entries;
  std::multimap<int, unique_ptr<CreateInfo>> ranked;
  for (unique_ptr<CreateInfo>& entry : entries) {
    const int rank = CreationRank(entry->type);
    if (AdaptEntry(binder.context, *entry, source, target)) ranked.emplace(rank, std::move(entry));
  }
  entries.clear();
  for (auto& [rank, entry] : ranked) entries.push_back(std::move(entry));
  return bound;
}

bool IsMaterialized(TableCatalogEntry& table, const ColumnDefinition& column) {
  return LamellaCatalog::Is(table.catalog) &&
         table.Cast<LamellaTableEntry>().ColumnAt(column.Logical().index).role == ColumnRole::kMaterialized;
}

/// Whether the tables have the same columns in the same order. They need not, if only the rows are copied.
bool HaveSameColumns(TableCatalogEntry& from, TableCatalogEntry& to) {
  return from.GetColumns().GetColumnNames() == to.GetColumns().GetColumnNames();
}

/// What `from` gives to `to`: every column that `to` stores, or if they differ, what DuckDB would copy by position.
std::vector<std::string> CopiedColumnsSql(TableCatalogEntry& from, TableCatalogEntry& to) {
  const bool are_alike = HaveSameColumns(from, to);
  std::vector<std::string> names;
  for (const ColumnDefinition& column : (are_alike ? to : from).GetColumns().Logical()) {
    if (column.Generated() && !(are_alike && IsMaterialized(to, column))) continue;
    names.push_back("copied." + dialect::QuoteName(column.Name().GetIdentifierName()));
  }
  return names;
}

bool IsLake(TableCatalogEntry& table) {
  return LamellaCatalog::Is(table.catalog) && table.Cast<LamellaTableEntry>().definition().is_lake();
}

unique_ptr<LogicalOperator> BindRowCopy(Binder& binder, TableCatalogEntry& from, Catalog& target) {
  const QualifiedName from_name = from.schema.GetQualifiedName(from.name);
  const QualifiedName to_name = from_name.WithCatalog(target.GetName());
  auto& to = Catalog::GetEntry<TableCatalogEntry>(binder.context, to_name);
  Parser parser = StoredTextParser(binder.context);
  const auto bind = [&](const std::string& sql) {
    parser.ParseQuery(sql);
    return Binder::CreateBinder(binder.context, binder)->Bind(*parser.statements[0]).plan;
  };
  // The copy of a lake reads the same files.
  if (IsLake(from) && IsLake(to)) return bind("SELECT 0::BIGINT");
  std::optional<CopyTarget> copy_target;
  if (LamellaCatalog::Is(target)) {
    copy_target.emplace(binder.context, to.Cast<LamellaTableEntry>(),
                        CopyTarget::Columns{.with_materialized = HaveSameColumns(from, to)});
  }
  return bind("INSERT INTO " + to_name.ToString() + " SELECT " + dialect::Join(CopiedColumnsSql(from, to)) + " FROM " +
              from_name.ToString() + " AS copied");
}

}  // namespace

BoundStatement BindCopyDatabase(Binder& binder, CopyDatabaseStatement& statement) {
  Catalog& source = Catalog::GetCatalog(binder.context, statement.from_database);
  Catalog& target = Catalog::GetCatalog(binder.context, statement.to_database);
  if (statement.copy_type == CopyDatabaseType::COPY_SCHEMA) return BindDefinitions(binder, statement, source, target);

  vector<unique_ptr<LogicalOperator>> inserts;
  if (&source != &target) {
    for (CatalogEntry& entry : PhysicalExport::GetNaiveExportOrder(binder.context, source)) {
      if (entry.type != CatalogType::TABLE_ENTRY) continue;
      inserts.push_back(BindRowCopy(binder, entry.Cast<TableCatalogEntry>(), target));
    }
  }
  // DuckDB has a plan for a database without tables, and an error for one that is copied to itself.
  SQLStatement& native = statement;
  if (inserts.empty()) return binder.Bind(native);
  BoundStatement bound;
  bound.names = {"Count"};
  bound.types = {LogicalType::BIGINT};
  bound.plan = binder.UnionOperators(std::move(inserts));
  binder.GetStatementProperties().return_type = StatementReturnType::NOTHING;
  return bound;
}

}  // namespace lamella::adapter
