#include "adapter/catalog/create_table.h"

#include "adapter/catalog/notes.h"
#include "adapter/catalog/notices.h"
#include "adapter/catalog/schema_editor.h"
#include "adapter/errors.h"
#include "adapter/functions/instant.h"
#include "adapter/lake/lake_table.h"
#include "adapter/lake/listing.h"
#include "adapter/meaning/column_facts.h"
#include "duckdb/parser/constraints/list.hpp"
#include "duckdb/parser/expression/cast_expression.hpp"
#include "table/schema_rules.h"

namespace lamella::adapter {
namespace {

dialect::TableDefinition ClausesOf(ClientContext& context, SchemaCatalogEntry& schema, const CreateTableInfo& info) {
  dialect::TableDefinition clauses;
  for (const auto& [name, value] : info.options) {
    if (name != dialect::kDefinitionOption || !value) {
      throw BinderException("Unknown table option %s: Lamella's settings go in a SETTINGS clause", name);
    }
    const auto text = BindRowExpression(context, {{}, {}, schema}, value->ToString()).expression;
    clauses = dialect::ParseTableDefinition(ExpressionExecutor::EvaluateScalar(context, *text).ToString());
  }
  for (const auto& key : info.partition_keys) clauses.partition_key.push_back(key->ToString());
  for (const auto& key : info.sort_keys) {
    clauses.sort_key.push_back({.expression = key->ToString()});
    clauses.primary_key_size = clauses.sort_key.size();
  }
  return clauses;
}

void DefineColumns(ClientContext& context, SchemaEditor& editor, const CreateTableInfo& info,
                   const dialect::TableDefinition& clauses) {
  if (info.columns.LogicalColumnCount() > kMaxColumns) {
    throw BinderException("The table passes the limit of %d columns", kMaxColumns);
  }
  for (const ColumnDefinition& native : info.columns.Logical()) {
    if (native.CompressionType() != CompressionType::COMPRESSION_AUTO) {
      throw BinderException("Lamella has no USING COMPRESSION: give column %s a CODEC(…)", native.Name());
    }
    ColumnSchema& column = editor.AddColumn(native.Name().GetIdentifierName(), native.Type());
    SetComment(column.notes, native.Comment());
    for (const auto& [key, text] : native.Tags()) {
      if (key == kZoneNote || key == kEnumNumbersNote) column.notes[key] = text;
    }
    if (native.Generated()) {
      column.role = ColumnRole::kAlias;
      column.expression = native.GeneratedExpression().Cast<CastExpression>().Child().ToString();
    } else if (native.HasDefaultValue()) {
      column.expression = TextOfConstant(context, native.DefaultValue(), info.columns);
    }
  }
  const std::string unnamed_zone = clauses.time_zone.empty() ? SessionTimeZone(context) : clauses.time_zone;
  for (dialect::ColumnDefinition definition : clauses.columns) {
    ColumnSchema& column = editor.GetColumn(definition.name);
    if (definition.facts.zone == "") definition.facts.zone = unnamed_zone;
    editor.Annotate(column, definition);
    column.not_null = definition.not_null;
    if (definition.expression.empty()) continue;
    column.role = RoleOf(definition.kind);
    column.expression = definition.expression;
  }
  // An expression may name a later column, so none is bound until all columns are there.
  for (const dialect::ColumnDefinition& definition : clauses.columns) {
    ColumnSchema& column = editor.GetColumn(definition.name);
    const bool is_typed = !definition.type.empty();
    std::string text =
        editor.ExpressionOf(definition, is_typed ? editor.TypeOf(column.id) : LogicalType::ANY, clauses.columns);
    if (text == definition.expression) continue;
    column.expression = std::move(text);
    if (is_typed) continue;
    // DuckDB took the column's type from the expression before it was translated.
    editor.SetType(column, BindRowExpression(context, editor.scope(), column.expression).expression->GetReturnType());
    if (!IsLocalTime(editor.TypeOf(column.id))) column.notes.erase(kZoneNote);
  }
  for (ColumnSchema& column : editor.table().columns) editor.SetExpression(column, column.role, column.expression);
}

void DefineConstraint(SchemaEditor& editor, const Translator& translator, const Identifier& table,
                      const Constraint& constraint) {
  switch (constraint.type) {
    case ConstraintType::NOT_NULL:
      editor.table().columns[constraint.Cast<NotNullConstraint>().index.index].not_null = true;
      return;
    case ConstraintType::CHECK:
      editor.AddCheck(
          translator.Check(TextOverRow(*constraint.Cast<CheckConstraint>().expression, table, editor.table())));
      return;
    case ConstraintType::UNIQUE:
      throw BinderException(
          "Lamella does not enforce a %s constraint. ENGINE = MergeTree ORDER BY (…) sorts by a key, and "
          "ReplacingMergeTree keeps one row for each",
          constraint.Cast<UniqueConstraint>().IsPrimaryKey() ? "PRIMARY KEY" : "UNIQUE");
    default:
      throw BinderException("Lamella does not enforce a FOREIGN KEY constraint");
  }
}

/// A key is translated where it decides what happens to rows: which replace each other, or are dropped together.
/// Otherwise it only serves queries, as an index does, and so keeps the meaning that their conditions have.
void DefineKeys(SchemaEditor& editor, const Translator& translator, const dialect::TableDefinition& clauses) {
  TableSchema& table = editor.table();
  std::vector<dialect::KeyExpression> sort_key = clauses.sort_key;
  if (clauses.replacing) {
    for (dialect::KeyExpression& key : sort_key) key.expression = translator.Key(key.expression);
    table.replacing.emplace();
  }
  editor.SetSortKey(sort_key, clauses.primary_key_size, clauses.zorder);
  for (const std::string& key : clauses.partition_key)
    table.partition_key.push_back(editor.ColumnFor(translator.Key(key)).id);

  const auto stored = [&](const std::string& name) { return editor.ColumnFor(SQLQuotedIdentifier::ToString(name)).id; };
  for (const std::string& name : clauses.bucket_key) table.bucket_key.push_back(stored(name));
  table.buckets = clauses.buckets;
  if (!clauses.replacing) return;
  Replacing replacing;
  if (!clauses.replacing->version.empty()) replacing.version = stored(clauses.replacing->version);
  if (!clauses.replacing->is_deleted.empty()) replacing.is_deleted = stored(clauses.replacing->is_deleted);
  table.replacing = replacing;
}

}  // namespace

ColumnRole RoleOf(dialect::ColumnDefinition::Kind kind) {
  if (kind == dialect::ColumnDefinition::Kind::kMaterialized) return ColumnRole::kMaterialized;
  return kind == dialect::ColumnDefinition::Kind::kAlias ? ColumnRole::kAlias : ColumnRole::kOrdinary;
}

TableSchema DefineTable(ClientContext& context, SchemaCatalogEntry& schema, const CreateTableInfo& info) {
  const dialect::TableDefinition clauses = ClausesOf(context, schema, info);
  SchemaEditor editor(context, schema, {}, {});
  TableSchema& table = editor.table();
  table.time_zone = clauses.time_zone.empty() ? clauses.zone_of_columns : clauses.time_zone;
  if (table.time_zone.empty()) table.time_zone = SessionTimeZone(context);
  CheckTimeZone(context, table.time_zone);
  SetComment(table.notes, clauses.comment ? Value(*clauses.comment) : info.comment);
  for (const dialect::IdleClause& idle : clauses.idle_clauses)
    AppendToList(table.notes, IdleList(idle.place), idle.text);

  if (!clauses.lake.empty()) table.lake = AbsolutePattern(context, clauses.lake);
  if (table.is_lake() && clauses.columns.empty()) {
    InferColumns(context, schema, editor);
  } else {
    DefineColumns(context, editor, info, clauses);
  }
  const Translator translator(context, editor.scope(), clauses.origin, clauses.columns);
  for (const auto& constraint : info.constraints)
    DefineConstraint(editor, translator, info.GetTableName(), *constraint);
  DefineKeys(editor, translator, clauses);
  if (!clauses.partition_check.empty()) editor.AddCheck(clauses.partition_check);
  for (const dialect::IndexDefinition& index : clauses.indexes) editor.AddIndex(index);
  editor.SetTtl(clauses.ttl, translator);
  editor.ApplySettings(clauses.settings);
  TableSchema defined = editor.Finish();
  for (const std::string& notice : clauses.notices) Notices::Add(context, notice);
  return defined;
}

bool InsertOrderWillMatter(ClientContext& context, SchemaCatalogEntry& schema, const CreateTableInfo& info) {
  const dialect::TableDefinition clauses = Guarded([&] { return ClausesOf(context, schema, info); });
  return clauses.replacing || clauses.sort_key.empty();
}

}  // namespace lamella::adapter
