// Finds the table or database that a statement or a function's argument names.
#pragma once

#include "adapter/catalog/catalog.h"
#include "adapter/catalog/table_entry.h"
#include "adapter/host.h"
#include "duckdb/main/database_manager.hpp"

namespace lamella::adapter {

inline vector<Identifier> PathOf(const std::vector<std::string>& names) {
  vector<Identifier> path;
  for (const std::string& name : names) path.emplace_back(name);
  return path;
}

/// A table or a view, of any catalog. `path` is [[catalog,] schema,] name.
inline optional_ptr<CatalogEntry> FindRelation(ClientContext& context, const vector<Identifier>& path,
                                               OnEntryNotFound if_not_found) {
  if (path.empty()) throw BinderException("A table's name cannot be empty");
  CatalogEntryRetriever retriever(context);
  const QualifiedName name = Binder::BindTableName(retriever, QualifiedName::FromPath(path));
  return Catalog::GetEntry(context, EntryLookupInfo(CatalogType::TABLE_ENTRY, name), if_not_found);
}

inline bool IsLamellaTable(CatalogEntry& entry) {
  return entry.type == CatalogType::TABLE_ENTRY && LamellaCatalog::Is(entry.ParentCatalog());
}

inline LamellaTableEntry& RequireLamellaTable(CatalogEntry& entry) {
  if (!IsLamellaTable(entry)) throw BinderException("%s is not a Lamella table", entry.name);
  return entry.Cast<LamellaTableEntry>();
}

inline TendedDatabase& DatabaseOf(const LamellaTableEntry& table) {
  return table.catalog.Cast<LamellaCatalog>().database();
}

/// Keeps its database attached.
using Attached = shared_ptr<AttachedDatabase>;

inline TendedDatabase& DatabaseOf(const Attached& attached) {
  return attached->GetCatalog().Cast<LamellaCatalog>().database();
}

inline std::vector<Attached> LamellaDatabases(ClientContext& context) {
  std::vector<Attached> databases = DatabaseManager::Get(context).GetDatabases(context);
  std::erase_if(databases, [](const Attached& attached) { return !LamellaCatalog::Is(attached->GetCatalog()); });
  return databases;
}

inline void WillModify(Binder& binder, Catalog& catalog) {
  binder.GetStatementProperties().RegisterDBModify(catalog, binder.context, DatabaseModificationType::ALTER_TABLE);
}

/// Where CREATE TABLE would put a table of that name, which must be in a Lamella database.
inline SchemaCatalogEntry& SchemaToModify(Binder& binder, const std::vector<std::string>& table) {
  CreateTableInfo info;
  info.SetQualifiedName(QualifiedName::FromPath(PathOf(table)));
  SchemaCatalogEntry& schema = binder.BindSchema(info);
  if (!LamellaCatalog::Is(schema.catalog))
    throw BinderException("%s is not a Lamella database", schema.catalog.GetName());
  WillModify(binder, schema.catalog);
  return schema;
}

}  // namespace lamella::adapter
