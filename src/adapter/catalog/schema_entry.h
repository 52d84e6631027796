#pragma once

#include "adapter/host.h"
#include "table/snapshot.h"

namespace lamella::adapter {

class LamellaTableEntry;
class LamellaTransaction;

/// Holds no state: each call reads or changes the caller's transaction.
class LamellaSchemaEntry : public SchemaCatalogEntry {
 public:
  LamellaSchemaEntry(Catalog& owner, CreateSchemaInfo& info) : SchemaCatalogEntry(owner, info) {}

  /// The entry for one of this schema's tables, valid until the transaction ends.
  LamellaTableEntry& EntryOf(ClientContext& context, const Table& table);
  CatalogEntry& EntryOf(ClientContext& context, const std::shared_ptr<const CatalogObject>& object);
  /// Drops what depends on `entry`, in any schema, if `cascade` is set. Otherwise throws if anything does.
  void DropDependents(ClientContext& context, CatalogEntry& entry, bool cascade);

  optional_ptr<CatalogEntry> LookupEntry(CatalogTransaction transaction, const EntryLookupInfo& lookup) override;
  using SchemaCatalogEntry::Scan;
  void Scan(ClientContext& context, CatalogType kind, const std::function<void(CatalogEntry&)>& callback) override;
  void Scan(CatalogType kind, const std::function<void(CatalogEntry&)>& callback) override;

  optional_ptr<CatalogEntry> CreateTable(CatalogTransaction transaction, BoundCreateTableInfo& info) override;
  optional_ptr<CatalogEntry> CreateView(CatalogTransaction transaction, CreateViewInfo& info) override;
  optional_ptr<CatalogEntry> CreateFunction(CatalogTransaction transaction, CreateFunctionInfo& info) override;
  optional_ptr<CatalogEntry> CreateSequence(CatalogTransaction transaction, CreateSequenceInfo& info) override;
  optional_ptr<CatalogEntry> CreateType(CatalogTransaction transaction, CreateTypeInfo& info) override;
  optional_ptr<CatalogEntry> CreateIndex(CatalogTransaction transaction, CreateIndexInfo& info,
                                         TableCatalogEntry& table) override;
  void DropEntry(ClientContext& context, DropInfo& info) override;
  void Alter(CatalogTransaction transaction, AlterInfo& info) override;

 private:
  LamellaTransaction& Current(ClientContext& context);
  optional_ptr<CatalogEntry> Find(ClientContext& context, CatalogType kind, const std::string& entry_name);
  optional_ptr<CatalogEntry> FindIndex(ClientContext& context, const std::string& index_name);
  optional_ptr<CatalogEntry> FindPast(ClientContext& context, const std::string& entry_name, const BoundAtClause& at);
  /// False if the statement is to do nothing. `existing` is what it replaces, or null.
  bool MayCreate(ClientContext& context, const CreateInfo& info, optional_ptr<CatalogEntry>& existing);
  optional_ptr<CatalogEntry> CreateObject(ClientContext& context, const CreateInfo& info);
  void Drop(ClientContext& context, CatalogEntry& entry);
  void AlterObject(ClientContext& context, CatalogEntry& entry, AlterInfo& info);
  void RequireFreeName(ClientContext& context, const CatalogEntry& renamed, const Identifier& new_name);
};

}  // namespace lamella::adapter
