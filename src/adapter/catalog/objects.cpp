#include "adapter/catalog/objects.h"

#include "adapter/catalog/expression_settings.h"
#include "adapter/catalog/notes.h"
#include "adapter/catalog/sequences.h"
#include "adapter/catalog/stored_expression.h"
#include "duckdb/catalog/catalog_entry/scalar_macro_catalog_entry.hpp"
#include "duckdb/catalog/catalog_entry/table_macro_catalog_entry.hpp"
#include "duckdb/catalog/catalog_entry/type_catalog_entry.hpp"
#include "duckdb/common/types/uuid.hpp"
#include "duckdb/parser/parsed_data/create_macro_info.hpp"
#include "duckdb/parser/parsed_data/create_type_info.hpp"
#include "duckdb/parser/statement/create_statement.hpp"

namespace lamella::adapter {
namespace {

constexpr const char* kCounterNote = "counter";

unique_ptr<CreateInfo> ParseObject(ClientContext& context, SchemaCatalogEntry& schema, const CatalogObject& object) {
  const CatalogType type = TypeOfObject(object);
  if (type == CatalogType::TYPE_ENTRY) {
    return make_uniq<CreateTypeInfo>(object.name, TypeOfText(context, schema, object.sql));
  }
  Parser parser = StoredTextParser(context);
  parser.ParseQuery(object.sql);
  if (parser.statements.size() != 1 || parser.statements[0]->type != StatementType::CREATE_STATEMENT ||
      parser.statements[0]->Cast<CreateStatement>().info->type != type) {
    throw IOException("The stored definition of %s \"%s\" is not one", object.kind, object.name);
  }
  return std::move(parser.statements[0]->Cast<CreateStatement>().info);
}

CreateMacroInfo& WithBoundParameterTypes(ClientContext& context, SchemaCatalogEntry& schema, CreateInfo& info) {
  const auto binder = Binder::CreateBinder(context);
  binder->SetSearchPath(schema.ParentCatalog(), schema.name);
  auto& macros = info.Cast<CreateMacroInfo>();
  for (const auto& macro : macros.macros) {
    for (LogicalType& type : macro->types) {
      if (type.id() == LogicalTypeId::UNBOUND) binder->BindLogicalType(type);
    }
  }
  return macros;
}

}  // namespace

std::string_view ObjectKindFor(CatalogType type) {
  switch (type) {
    case CatalogType::TABLE_ENTRY:
    case CatalogType::VIEW_ENTRY:
      return CatalogObject::kView;
    case CatalogType::SCALAR_FUNCTION_ENTRY:
    case CatalogType::AGGREGATE_FUNCTION_ENTRY:
    case CatalogType::MACRO_ENTRY:
      return "macro";
    case CatalogType::TABLE_FUNCTION_ENTRY:
    case CatalogType::TABLE_MACRO_ENTRY:
      return "table_macro";
    case CatalogType::TYPE_ENTRY:
      return "type";
    case CatalogType::SEQUENCE_ENTRY:
      return "sequence";
    default:
      return {};
  }
}

CatalogType TypeOfObject(const CatalogObject& object) {
  for (const CatalogType type : {CatalogType::VIEW_ENTRY, CatalogType::MACRO_ENTRY, CatalogType::TABLE_MACRO_ENTRY,
                                 CatalogType::TYPE_ENTRY, CatalogType::SEQUENCE_ENTRY}) {
    if (ObjectKindFor(type) == object.kind) return type;
  }
  return CatalogType::INVALID;
}

CatalogObject SaveObject(const SchemaCatalogEntry& schema, const CreateInfo& info) {
  CatalogObject object;
  object.kind = ObjectKindFor(info.type);
  object.schema_name = schema.name.GetIdentifierName();
  object.name = info.GetQualifiedName().Name().GetIdentifierName();
  SetComment(object.notes, info.comment);
  if (TypeOfObject(object) != info.type) {
    throw NotImplementedException("A Lamella database cannot hold a %s", CatalogTypeToString(info.type));
  }
  if (info.type == CatalogType::TYPE_ENTRY) {
    object.sql = TypeToText(info.Cast<CreateTypeInfo>().type);
    return object;
  }
  if (info.type == CatalogType::VIEW_ENTRY) {
    for (const auto& [column, comment] : info.Cast<CreateViewInfo>().column_comments_map) {
      SetComment(object.notes, comment, kColumnCommentNote + column);
    }
  }
  if (info.type == CatalogType::SEQUENCE_ENTRY) object.notes[kCounterNote] = UUID::ToString(UUID::GenerateRandomUUID());
  // The database may be attached under another name next time.
  const auto bare = info.Copy();
  bare->SetQualifiedName(QualifiedName(Identifier(object.name)));
  bare->on_conflict = OnCreateConflict::ERROR_ON_CONFLICT;
  object.sql = bare->ToString();
  return object;
}

unique_ptr<CatalogEntry> LoadObject(ClientContext& context, SchemaCatalogEntry& schema, const CatalogObject& object) {
  const auto info = ParseObject(context, schema, object);
  info->SetQualifiedName(schema.GetQualifiedName(Identifier(object.name)));
  info->comment = CommentOf(object.notes);
  Catalog& catalog = schema.ParentCatalog();
  switch (info->type) {
    case CatalogType::VIEW_ENTRY:
      for (const auto& [key, comment] : object.notes) {
        if (!key.starts_with(kColumnCommentNote)) continue;
        const Identifier column(key.substr(std::string_view(kColumnCommentNote).size()));
        info->Cast<CreateViewInfo>().column_comments_map[column] = comment;
      }
      return make_uniq<ViewCatalogEntry>(catalog, schema, info->Cast<CreateViewInfo>());
    case CatalogType::MACRO_ENTRY:
      return make_uniq<ScalarMacroCatalogEntry>(catalog, schema, WithBoundParameterTypes(context, schema, *info));
    case CatalogType::TABLE_MACRO_ENTRY:
      return make_uniq<TableMacroCatalogEntry>(catalog, schema, WithBoundParameterTypes(context, schema, *info));
    case CatalogType::TYPE_ENTRY:
      return make_uniq<TypeCatalogEntry>(catalog, schema, info->Cast<CreateTypeInfo>());
    default:
      return make_uniq<SequenceEntry>(schema, info->Cast<CreateSequenceInfo>(), NoteOf(object.notes, kCounterNote));
  }
}

}  // namespace lamella::adapter
