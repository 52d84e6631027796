#include "adapter/catalog/schema_entry.h"

#include "adapter/catalog/alter_table.h"
#include "adapter/catalog/catalog.h"
#include "adapter/catalog/copy_target.h"
#include "adapter/catalog/create_table.h"
#include "adapter/catalog/dependencies.h"
#include "adapter/catalog/index_entry.h"
#include "adapter/catalog/notes.h"
#include "adapter/catalog/objects.h"
#include "adapter/catalog/schema_editor.h"
#include "adapter/catalog/sequences.h"
#include "adapter/catalog/table_entry.h"
#include "adapter/catalog/time_travel.h"
#include "adapter/catalog/transaction.h"
#include "adapter/errors.h"
#include "adapter/lake/lake.h"
#include "adapter/parser/final.h"
#include "duckdb/parser/parsed_data/comment_on_column_info.hpp"
#include "duckdb/parser/parsed_data/create_function_info.hpp"
#include "duckdb/parser/parsed_data/create_index_info.hpp"
#include "duckdb/parser/parsed_data/create_sequence_info.hpp"
#include "duckdb/parser/parsed_data/create_type_info.hpp"
#include "duckdb/parser/parsed_data/drop_info.hpp"
#include "duckdb/planner/parsed_data/bound_create_table_info.hpp"

namespace lamella::adapter {
namespace {

bool IsRelation(CatalogType type) { return type == CatalogType::TABLE_ENTRY || type == CatalogType::VIEW_ENTRY; }

TableSchema DefinitionOf(ClientContext& context, SchemaCatalogEntry& schema, const CreateTableInfo& info) {
  if (const auto* copied = dynamic_cast<const LamellaTableInfo*>(&info)) return copied->definition();
  TableSchema definition = DefineTable(context, schema, info);
  for (ColumnSchema& column : definition.columns) {
    if (column.role == ColumnRole::kExpression || !info.columns.ColumnExists(Identifier(column.name))) continue;
    NoteNamedTypes(context, info.dependencies, info.columns.GetColumn(Identifier(column.name)).Type(), column.notes);
  }
  return definition;
}

/// A lake that cannot be read can still be dropped or renamed. A scan of it gets the error again.
std::shared_ptr<const Table> LakeOrStored(ClientContext& context, LamellaSchemaEntry& schema,
                                          const std::shared_ptr<const Table>& stored) {
  try {
    return LookAtLake(context, schema, stored);
  } catch (const std::exception&) {
    context.InterruptCheck();
    return stored;
  }
}

}  // namespace

LamellaTransaction& LamellaSchemaEntry::Current(ClientContext& context) {
  return LamellaTransaction::Of(context, catalog);
}

LamellaTableEntry& LamellaSchemaEntry::EntryOf(ClientContext& context, const Table& table) {
  const auto entry = catalog.Cast<LamellaCatalog>().CachedEntry(
      {this, CatalogType::TABLE_ENTRY, table.name}, table.schema,
      [&]() -> unique_ptr<CatalogEntry> { return LamellaTableEntry::Load(context, *this, table); });
  return Current(context).Keep(entry).Cast<LamellaTableEntry>();
}

CatalogEntry& LamellaSchemaEntry::EntryOf(ClientContext& context, const std::shared_ptr<const CatalogObject>& object) {
  return Current(context).Keep(catalog.Cast<LamellaCatalog>().CachedEntry(
      {this, TypeOfObject(*object), object->name}, object, [&] { return LoadObject(context, *this, *object); }));
}

optional_ptr<CatalogEntry> LamellaSchemaEntry::Find(ClientContext& context, CatalogType kind,
                                                    const std::string& entry_name) {
  if (kind == CatalogType::INDEX_ENTRY) return FindIndex(context, entry_name);
  const auto view = Current(context).View();
  if (IsRelation(kind)) {
    if (const auto table = view->FindTable(name.GetIdentifierName(), entry_name)) {
      return &EntryOf(context, table->schema->is_lake() ? *LakeOrStored(context, *this, table) : *table);
    }
  }
  const auto object = view->FindObject(ObjectKindFor(kind), name.GetIdentifierName(), entry_name);
  return object ? &EntryOf(context, object) : nullptr;
}

optional_ptr<CatalogEntry> LamellaSchemaEntry::FindIndex(ClientContext& context, const std::string& index_name) {
  const auto view = Current(context).View();
  std::shared_ptr<const Table> owner;
  for (const auto& table : view->tables) {
    if (name != table->schema_name || IndexesNamed(*table->schema, index_name).empty()) continue;
    if (owner) {
      throw CatalogException("Both \"%s\" and \"%s\" have an index \"%s\": write DROP INDEX … ON table", owner->name,
                             table->name, index_name);
    }
    owner = table;
  }
  if (!owner) return nullptr;
  const IndexId first = IndexesNamed(*owner->schema, index_name).front();
  const IndexSpec& index = *std::ranges::find(owner->schema->indexes, first, &IndexSpec::id);
  return &Current(context).Keep(IndexEntry::Of(context, EntryOf(context, *owner), index));
}

optional_ptr<CatalogEntry> LamellaSchemaEntry::FindPast(ClientContext& context, const std::string& entry_name,
                                                        const BoundAtClause& at) {
  const auto past = Guarded(context, [&] { return SnapshotAt(context, catalog, at); });
  if (const auto view = past->FindObject(CatalogObject::kView, name.GetIdentifierName(), entry_name)) {
    return &Current(context).Keep(std::shared_ptr<CatalogEntry>(LoadObject(context, *this, *view).release()));
  }
  auto table = FindPastTable(*past, *Current(context).View(), name.GetIdentifierName(), entry_name);
  if (!table) return nullptr;
  if (table->schema->is_lake())
    throw BinderException("Table %s is of Parquet files, which have no history", entry_name);
  Table named = *table;
  named.name = entry_name;
  std::shared_ptr<LamellaTableEntry> entry(LamellaTableEntry::Load(context, *this, named).release());
  entry->FreezeAt(std::move(table));
  return &Current(context).Keep(entry);
}

optional_ptr<CatalogEntry> LamellaSchemaEntry::LookupEntry(CatalogTransaction transaction,
                                                           const EntryLookupInfo& lookup) {
  if (!transaction.HasContext()) return nullptr;
  if (const auto at = TimeTravelOf(lookup.GetAtClause().get()); at && IsRelation(lookup.GetCatalogType())) {
    return FindPast(transaction.GetContext(), lookup.GetEntryName(), *at);
  }
  auto entry = Find(transaction.GetContext(), lookup.GetCatalogType(), lookup.GetEntryName());
  return entry ? &CopyTarget::InPlaceOf(*entry) : nullptr;
}

void LamellaSchemaEntry::Scan(ClientContext& context, CatalogType kind,
                              const std::function<void(CatalogEntry&)>& callback) {
  const auto view = Current(context).View();
  for (const auto& table : view->tables) {
    if (name != table->schema_name) continue;
    if (IsRelation(kind)) callback(EntryOf(context, *table));
    if (kind != CatalogType::INDEX_ENTRY) continue;
    for (const IndexSpec* index : DeclaredIndexes(*table->schema)) {
      callback(Current(context).Keep(IndexEntry::Of(context, EntryOf(context, *table), *index)));
    }
  }
  for (const auto& object : view->objects) {
    if (object->kind != ObjectKindFor(kind) || name != object->schema_name) continue;
    CatalogEntry& entry = EntryOf(context, object);
    if (kind == CatalogType::SEQUENCE_ENTRY) entry.Cast<SequenceEntry>().ShowLastValue();
    callback(entry);
  }
}

void LamellaSchemaEntry::Scan(CatalogType /*kind*/, const std::function<void(CatalogEntry&)>& /*callback*/) {
  throw NotImplementedException("A Lamella schema can be listed only within a transaction");
}

bool LamellaSchemaEntry::MayCreate(ClientContext& context, const CreateInfo& info,
                                   optional_ptr<CatalogEntry>& existing) {
  const Identifier& entry_name = info.GetQualifiedName().Name();
  existing = Find(context, info.type, entry_name.GetIdentifierName());
  if (!existing) return true;
  if (info.on_conflict == OnCreateConflict::IGNORE_ON_CONFLICT) return false;
  if (info.on_conflict != OnCreateConflict::REPLACE_ON_CONFLICT) {
    throw CatalogException::EntryAlreadyExists(existing->type, entry_name);
  }
  if (existing->type != info.type) {
    throw CatalogException("Existing object %s is of type %s, trying to replace with type %s", entry_name,
                           CatalogTypeToString(existing->type), CatalogTypeToString(info.type));
  }
  return true;
}

optional_ptr<CatalogEntry> LamellaSchemaEntry::CreateTable(CatalogTransaction transaction, BoundCreateTableInfo& info) {
  ClientContext& context = transaction.GetContext();
  optional_ptr<CatalogEntry> existing;
  if (!MayCreate(context, info.Base(), existing)) return nullptr;
  return Guarded(context, [&] {
    TableSchema definition = DefinitionOf(context, *this, info.Base());
    if (existing) Drop(context, *existing);
    lamella::Transaction& engine = Current(context).engine();
    const TableId id = engine.CreateTable(name.GetIdentifierName(), info.Base().GetTableName().GetIdentifierName(),
                                          std::move(definition));
    const auto table = engine.View()->GetTable(id);
    // This fails if a file is no Parquet.
    if (table->schema->is_lake()) LookAtLake(context, *this, table);
    return &EntryOf(context, *table);
  });
}

optional_ptr<CatalogEntry> LamellaSchemaEntry::CreateObject(ClientContext& context, const CreateInfo& info) {
  optional_ptr<CatalogEntry> existing;
  if (!MayCreate(context, info, existing)) return nullptr;
  if (existing) DropDependents(context, *existing, false);
  CatalogObject object = SaveObject(*this, info);
  if (info.type == CatalogType::TYPE_ENTRY) {
    NoteNamedTypes(context, info.dependencies, info.Cast<CreateTypeInfo>().type, object.notes);
  }
  // What cannot be read back must not be stored: it would fail every listing of the schema.
  LoadObject(context, *this, object);
  Guarded(context, [&] { Current(context).engine().PutObject(object); });
  return Find(context, info.type, object.name);
}

optional_ptr<CatalogEntry> LamellaSchemaEntry::CreateView(CatalogTransaction transaction, CreateViewInfo& info) {
  return CreateObject(transaction.GetContext(), info);
}

optional_ptr<CatalogEntry> LamellaSchemaEntry::CreateFunction(CatalogTransaction transaction,
                                                              CreateFunctionInfo& info) {
  return CreateObject(transaction.GetContext(), info);
}

optional_ptr<CatalogEntry> LamellaSchemaEntry::CreateSequence(CatalogTransaction transaction,
                                                              CreateSequenceInfo& info) {
  // Only a copy of a sequence whose last value has been drawn starts past its end. It starts at that value, and draws
  // it.
  const bool is_spent = info.start_value > info.max_value || info.start_value < info.min_value;
  if (is_spent) info.start_value -= info.increment;
  auto entry = CreateObject(transaction.GetContext(), info);
  if (is_spent && entry) entry->Cast<SequenceEntry>().Next();
  return entry;
}

optional_ptr<CatalogEntry> LamellaSchemaEntry::CreateType(CatalogTransaction transaction, CreateTypeInfo& info) {
  return CreateObject(transaction.GetContext(), info);
}

optional_ptr<CatalogEntry> LamellaSchemaEntry::CreateIndex(CatalogTransaction /*transaction*/, CreateIndexInfo& info,
                                                           TableCatalogEntry& /*table*/) {
  throw NotImplementedException("Lamella has no index of type %s", info.index_type);
}

void LamellaSchemaEntry::Drop(ClientContext& context, CatalogEntry& entry) {
  const std::string& entry_name = entry.name.GetIdentifierName();
  lamella::Transaction& engine = Current(context).engine();
  if (entry.type == CatalogType::INDEX_ENTRY) {
    AlterTable(context, entry.Cast<IndexEntry>().table(), dialect::DropIndex{.name = entry_name});
  } else if (entry.type == CatalogType::TABLE_ENTRY) {
    engine.DropTable(entry.Cast<LamellaTableEntry>().table_id());
    catalog.Cast<LamellaCatalog>().SetLastView(entry.Cast<LamellaTableEntry>().table_id(), nullptr);
  } else {
    engine.DropObject(ObjectKindFor(entry.type), name.GetIdentifierName(), entry_name);
  }
  catalog.Cast<LamellaCatalog>().ForgetEntry({this, entry.type, entry_name});
}

void LamellaSchemaEntry::DropDependents(ClientContext& context, CatalogEntry& entry, bool cascade) {
  for (CatalogEntry& dependent : DependentsOf(context, entry)) {
    if (!cascade) {
      throw DependencyException("Cannot drop entry %s because %s %s depends on it. Use DROP … CASCADE to drop both",
                                entry.name, StringUtil::Lower(CatalogTypeToString(dependent.type)), dependent.name);
    }
    auto& owner = dependent.ParentSchema().Cast<LamellaSchemaEntry>();
    // It may have gone with an earlier one.
    if (!owner.Find(context, dependent.type, dependent.name.GetIdentifierName())) continue;
    owner.DropDependents(context, dependent, cascade);
    owner.Drop(context, dependent);
  }
}

void LamellaSchemaEntry::DropEntry(ClientContext& context, DropInfo& info) {
  auto entry = Find(context, info.type, info.GetQualifiedName().Name().GetIdentifierName());
  if (!entry) return;
  if (entry->type != info.type) {
    throw CatalogException("Existing object %s is of type %s, trying to drop type %s", entry->name,
                           CatalogTypeToString(entry->type), CatalogTypeToString(info.type));
  }
  Guarded(context, [&] {
    DropDependents(context, *entry, info.cascade);
    Drop(context, *entry);
  });
}

void LamellaSchemaEntry::RequireFreeName(ClientContext& context, const CatalogEntry& renamed,
                                         const Identifier& new_name) {
  if (new_name != renamed.name && Find(context, CatalogType::TABLE_ENTRY, new_name.GetIdentifierName())) {
    throw CatalogException("Could not rename %s to %s: another entry with this name already exists!", renamed.name,
                           new_name);
  }
}

namespace {

/// The new name if `info` renames a table or a view.
std::optional<Identifier> NewNameIn(AlterInfo& info) {
  if (info.type == AlterType::ALTER_VIEW) return info.Cast<RenameViewInfo>().new_view_name;
  if (info.type == AlterType::ALTER_TABLE &&
      info.Cast<AlterTableInfo>().alter_table_type == AlterTableType::RENAME_TABLE) {
    return info.Cast<RenameTableInfo>().new_table_name;
  }
  return std::nullopt;
}

}  // namespace

void LamellaSchemaEntry::AlterObject(ClientContext& context, CatalogEntry& entry, AlterInfo& info) {
  lamella::Transaction& engine = Current(context).engine();
  const auto stored =
      engine.View()->FindObject(ObjectKindFor(entry.type), name.GetIdentifierName(), entry.name.GetIdentifierName());
  const auto new_name = NewNameIn(info);
  if (!stored || (!new_name && info.type != AlterType::SET_COMMENT && info.type != AlterType::SET_COLUMN_COMMENT)) {
    throw NotImplementedException("Lamella does not support this change to %s %s", CatalogTypeToString(entry.type),
                                  entry.name);
  }
  CatalogObject object = *stored;
  if (new_name) {
    Drop(context, entry);
    object.name = new_name->GetIdentifierName();
  } else if (info.type == AlterType::SET_COLUMN_COMMENT) {
    const auto& comment = info.Cast<SetColumnCommentInfo>();
    auto& view = entry.Cast<ViewCatalogEntry>();
    view.BindView(context);
    SetComment(object.notes, comment.comment_value, kColumnCommentNote + view.ResolveColumnName(comment.column_name));
  } else {
    SetComment(object.notes, info.Cast<SetCommentInfo>().comment_value);
  }
  engine.PutObject(std::move(object));
}

void LamellaSchemaEntry::Alter(CatalogTransaction transaction, AlterInfo& info) {
  ClientContext& context = transaction.GetContext();
  auto entry = Find(context, info.GetCatalogType(), info.GetQualifiedName().Name().GetIdentifierName());
  if (!entry) throw CatalogException("%s does not exist", info.GetQualifiedName().Name());
  const auto new_name = NewNameIn(info);
  if (new_name) RequireFreeName(context, *entry, *new_name);
  Guarded(context, [&] {
    if (entry->type != CatalogType::TABLE_ENTRY) {
      AlterObject(context, *entry, info);
    } else if (info.type == AlterType::ALTER_VIEW) {
      throw CatalogException("%s is a table: use ALTER TABLE", entry->name);
    } else if (new_name) {
      Current(context).engine().RenameTable(entry->Cast<LamellaTableEntry>().table_id(), new_name->GetIdentifierName());
    } else {
      AlterTable(context, entry->Cast<LamellaTableEntry>(), info);
    }
  });
}

}  // namespace lamella::adapter
