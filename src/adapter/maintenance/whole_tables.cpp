#include "adapter/maintenance/whole_tables.h"

#include "adapter/catalog/transaction.h"
#include "adapter/lake/lake.h"
#include "adapter/maintenance/named_table.h"
#include "duckdb/planner/parsed_data/bound_create_table_info.hpp"

namespace lamella::adapter {

JobPlan PlanAction(Binder& binder, const std::vector<std::string>& table, const dialect::CopyDefinition& action) {
  CatalogEntry& source = *FindRelation(binder.context, PathOf(action.source), OnEntryNotFound::THROW_EXCEPTION);
  if (source.type != CatalogType::TABLE_ENTRY) {
    throw BinderException("%s is a view: write CREATE TABLE … AS FROM %s WITH NO DATA", source.name, source.name);
  }
  if (IsLamellaTable(source)) RequireOwnRows(source.Cast<TableCatalogEntry>(), "An empty copy");
  return {{}, [&schema = SchemaToModify(binder, table), &source, name = table.back(), action](ClientContext& context) {
            BoundCreateTableInfo copy(schema, source.GetInfo());
            CreateTableInfo& info = copy.Base();
            info.SetQualifiedName(schema.GetQualifiedName(Identifier(name)));
            info.on_conflict = action.or_replace      ? OnCreateConflict::REPLACE_ON_CONFLICT
                               : action.if_not_exists ? OnCreateConflict::IGNORE_ON_CONFLICT
                                                      : OnCreateConflict::ERROR_ON_CONFLICT;
            schema.CreateTable(schema.GetCatalogTransaction(context), copy);
            return ResultRows();
          }};
}

JobPlan PlanAction(Binder& binder, const std::vector<std::string>& table, const dialect::Exchange& action) {
  const auto find = [&](const std::vector<std::string>& path) -> LamellaTableEntry& {
    return RequireLamellaTable(*FindRelation(binder.context, PathOf(path), OnEntryNotFound::THROW_EXCEPTION));
  };
  LamellaTableEntry& one = find(table);
  LamellaTableEntry& other = find(action.other);
  // A default or a check finds its macros and sequences in its table's schema.
  if (&one.schema != &other.schema) throw BinderException("EXCHANGE TABLES takes two tables of one schema");
  WillModify(binder, one.catalog);
  return {{}, [&one, &other](ClientContext& context) {
            LamellaTransaction::Of(context, one.catalog).engine().ExchangeNames(one.table_id(), other.table_id());
            return ResultRows();
          }};
}

}  // namespace lamella::adapter
