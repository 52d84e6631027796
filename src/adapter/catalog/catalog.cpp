#include "adapter/catalog/catalog.h"

#include "adapter/catalog/index_entry.h"
#include "adapter/catalog/objects.h"
#include "adapter/catalog/schema_entry.h"
#include "adapter/catalog/transaction.h"
#include "adapter/errors.h"
#include "duckdb/parser/parsed_data/create_index_info.hpp"
#include "duckdb/parser/parsed_data/create_schema_info.hpp"
#include "duckdb/parser/parsed_data/drop_info.hpp"
#include "duckdb/parser/statement/create_statement.hpp"
#include "duckdb/storage/database_size.hpp"
#include "upkeep/background.h"
#include "upkeep/storage_use.h"

namespace lamella::adapter {
namespace {

/// A schema's path starts with its catalog, unless it is just a name.
bool IsNestedSchema(const QualifiedName& schema) {
  const auto& path = schema.Path();
  return path.size() > 2 && std::ranges::count(path.begin() + 1, path.end(), false, &Identifier::empty) > 1;
}

}  // namespace

LamellaCatalog::LamellaCatalog(AttachedDatabase& attached, std::string location,
                               std::unique_ptr<TendedDatabase> database)
    : Catalog(attached), location_(std::move(location)), database_(std::move(database)), counters_(*database_) {}

LamellaCatalog::~LamellaCatalog() = default;

std::shared_ptr<CatalogEntry> LamellaCatalog::CachedEntry(const Slot& slot, const std::shared_ptr<const void>& source,
                                                          const std::function<unique_ptr<CatalogEntry>()>& make) {
  {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(slot);
    if (found != entries_.end() && found->second.source == source) return found->second.entry;
  }
  // Making an entry looks up others, so the lock is not held.
  std::shared_ptr<CatalogEntry> entry(make().release());
  const std::scoped_lock lock(mutex_);
  entries_[slot] = {source, entry};
  return entry;
}

std::shared_ptr<const LakeView> LamellaCatalog::LastViewOf(TableId table) {
  const std::scoped_lock lock(mutex_);
  return lakes_[table];
}

void LamellaCatalog::SetLastView(TableId table, std::shared_ptr<const LakeView> view) {
  const std::scoped_lock lock(mutex_);
  lakes_[table].swap(view);
}

/// A job of the background can hold the database attached, and must not be the last to let go of it.
void LamellaCatalog::OnDetach(ClientContext& /*context*/) { database_->background().Close(); }

void LamellaCatalog::ForgetEntry(const Slot& slot) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(slot);
}

LamellaSchemaEntry& LamellaCatalog::SchemaNamed(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  auto& entry = schemas_[name];
  if (!entry) {
    CreateSchemaInfo info;
    info.SetQualifiedName(QualifiedName(GetName(), Identifier(name), Identifier()));
    info.internal = name == kDefaultSchema;
    entry = make_uniq<LamellaSchemaEntry>(*this, info);
  }
  return *entry;
}

optional_ptr<SchemaCatalogEntry> LamellaCatalog::LookupSchema(CatalogTransaction transaction,
                                                              const EntryLookupInfo& lookup,
                                                              OnEntryNotFound if_not_found) {
  if (!IsNestedSchema(lookup.GetQualifiedName())) {
    if (SameName(lookup.GetEntryName(), kDefaultSchema)) return &SchemaNamed(std::string(kDefaultSchema));
    const auto view =
        transaction.transaction ? transaction.transaction->Cast<LamellaTransaction>().View() : database_->LastSeen();
    if (const auto schema = view->FindSchema(lookup.GetEntryName())) return &SchemaNamed(schema->name);
    // ClickHouse's name for it.
    if (SameName(lookup.GetEntryName(), "default")) return &SchemaNamed(std::string(kDefaultSchema));
  }
  if (if_not_found == OnEntryNotFound::RETURN_NULL) return nullptr;
  throw CatalogException(lookup.GetErrorContext(), "Schema with name %s does not exist!", lookup.GetEntryName());
}

void LamellaCatalog::ScanSchemas(ClientContext& context, std::function<void(SchemaCatalogEntry&)> callback) {
  const auto view = LamellaTransaction::Of(context, *this).View();
  for (const auto& object : view->objects) {
    if (object->kind == CatalogObject::kSchema) callback(SchemaNamed(object->name));
  }
}

optional_ptr<CatalogEntry> LamellaCatalog::CreateSchema(CatalogTransaction transaction, CreateSchemaInfo& info) {
  auto& current = LamellaTransaction::Of(transaction.GetContext(), *this);
  if (info.IsNested()) throw BinderException("Lamella has no nested schemas");
  const std::string& name = info.SchemaName().GetIdentifierName();
  if (current.View()->FindSchema(name)) {
    if (info.on_conflict == OnCreateConflict::IGNORE_ON_CONFLICT) return nullptr;
    if (info.on_conflict == OnCreateConflict::ERROR_ON_CONFLICT) {
      throw CatalogException::EntryAlreadyExists(CatalogType::SCHEMA_ENTRY, info.SchemaName());
    }
    DropInfo drop;
    drop.SetName(info.SchemaName());
    DropSchema(transaction.GetContext(), drop);
  }
  CatalogObject schema;
  schema.kind = CatalogObject::kSchema;
  schema.name = name;
  Guarded([&] { current.engine().PutObject(schema); });
  return &SchemaNamed(name);
}

void LamellaCatalog::DropSchema(ClientContext& context, DropInfo& info) {
  auto& current = LamellaTransaction::Of(context, *this);
  const auto view = current.View();
  const std::string& name = info.GetQualifiedName().Name().GetIdentifierName();
  if (!view->FindSchema(name) || IsNestedSchema(info.GetQualifiedName())) {
    if (info.if_not_found == OnEntryNotFound::RETURN_NULL) return;
    throw CatalogException("Schema with name %s does not exist!", name);
  }
  if (SameName(name, kDefaultSchema)) throw CatalogException("Cannot drop the schema \"main\"");

  const auto require_cascade = [&](const std::string& member) {
    if (info.cascade) return;
    throw CatalogException("Cannot drop schema \"%s\", which holds \"%s\". Use DROP … CASCADE", name, member);
  };
  Guarded([&] {
    LamellaSchemaEntry& schema = SchemaNamed(view->FindSchema(name)->name);
    for (const auto& object : view->objects) {
      if (!info.cascade || !SameName(object->schema_name, name) || TypeOfObject(*object) == CatalogType::INVALID)
        continue;
      schema.DropDependents(context, schema.EntryOf(context, object), true);
    }
    const auto left = current.View();
    for (const auto& table : left->tables) {
      if (!SameName(table->schema_name, name)) continue;
      require_cascade(table->name);
      current.engine().DropTable(table->id);
    }
    for (const auto& object : left->objects) {
      if (!SameName(object->schema_name, name)) continue;
      require_cascade(object->name);
      current.engine().DropObject(object->kind, object->schema_name, object->name);
    }
    current.engine().DropObject(CatalogObject::kSchema, "", name);
  });
}

optional_idx LamellaCatalog::GetCatalogVersion(ClientContext& context) {
  if (context.transaction.IsAutoCommit()) return {};
  auto transaction = duckdb::Transaction::TryGet(context, GetAttached());
  if (!transaction) return {};
  return transaction->Cast<LamellaTransaction>().engine().view_id();
}

DatabaseSize LamellaCatalog::GetDatabaseSize(ClientContext& context) {
  const StorageUse use = Guarded(context, [&] {
    IoContext io{.check_cancel = CancelCheckOf(context)};
    return MeasureStorage(*database_, io);
  });
  DatabaseSize size;
  size.block_size = 1;
  size.used_blocks = use.live_bytes + use.log_bytes;
  size.free_blocks = use.waiting_bytes;
  size.bytes = size.total_blocks = size.used_blocks + size.free_blocks;
  size.wal_size = use.log_bytes;
  return size;
}

unique_ptr<LogicalOperator> LamellaCatalog::BindCreateIndex(Binder& binder, CreateStatement& statement,
                                                            TableCatalogEntry& table,
                                                            unique_ptr<LogicalOperator> /*plan*/) {
  return BindPlainIndex(binder, statement.info->Cast<CreateIndexInfo>(), table.Cast<LamellaTableEntry>());
}

unique_ptr<LogicalOperator> LamellaCatalog::BindAlterAddIndex(Binder& /*binder*/, TableCatalogEntry& /*table*/,
                                                              unique_ptr<LogicalOperator> /*plan*/,
                                                              unique_ptr<CreateIndexInfo> /*index*/,
                                                              unique_ptr<AlterTableInfo> /*alter*/) {
  throw BinderException("Lamella does not enforce PRIMARY KEY or UNIQUE constraints");
}

}  // namespace lamella::adapter
