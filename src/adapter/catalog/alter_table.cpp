#include "adapter/catalog/alter_table.h"

#include "adapter/catalog/create_table.h"
#include "adapter/catalog/field_changes.h"
#include "adapter/catalog/notes.h"
#include "adapter/catalog/schema_editor.h"
#include "adapter/catalog/schema_entry.h"
#include "adapter/catalog/table_entry.h"
#include "adapter/catalog/transaction.h"
#include "adapter/functions/instant.h"
#include "adapter/lake/lake.h"
#include "adapter/meaning/column_facts.h"
#include "adapter/meaning/declared_meaning.h"
#include "adapter/meaning/retyping.h"
#include "adapter/values.h"
#include "adapter/write/existing_rows.h"
#include "adapter/write/row_maker.h"
#include "duckdb/parser/constraints/check_constraint.hpp"
#include "duckdb/parser/expression/cast_expression.hpp"
#include "duckdb/parser/parsed_data/comment_on_column_info.hpp"
#include "duckdb/planner/expression_binder.hpp"
#include "table/schema_rules.h"

namespace lamella::adapter {
namespace {

/// One ALTER TABLE: edits to the definition, and what they ask of the rows that the table has.
class Alteration {
 public:
  Alteration(ClientContext& context, LamellaTableEntry& table)
      : context_(context), table_(table), editor_(context, table.schema, table.definition(), table.column_types()) {}

  SchemaEditor& editor() { return editor_; }

  /// False if the column exists and that is no error.
  bool AddColumn(const dialect::AddColumn& action, LogicalType type) {
    const dialect::ColumnDefinition& definition = action.column;
    if (action.if_not_exists && editor_.FindColumn(definition.name) != nullptr) return false;
    unique_ptr<Expression> value = make_uniq<BoundConstantExpression>(Value(type));
    const std::string text = editor_.ExpressionOf(definition, type);
    if (definition.kind == dialect::ColumnDefinition::Kind::kMaterialized) {
      value = BindColumnValue(context_, table_.scope(), ColumnRole::kMaterialized, text, type);
    } else if (!text.empty()) {
      value = BindOverOldRows(text);
    }
    if (type.id() == LogicalTypeId::ANY) type = value->GetReturnType();
    value = BoundCastExpression::AddCastToType(context_, std::move(value), type);

    std::optional<size_t> position;
    if (action.first) position = 0;
    if (!action.after.empty()) position = &editor_.GetColumn(action.after) - editor_.table().columns.data() + 1;
    ColumnSchema& column = editor_.AddColumn(definition.name, type, position);
    column.not_null = definition.not_null;
    editor_.Annotate(column, definition);
    editor_.SetExpression(column, RoleOf(definition.kind), text);
    if (column.role == ColumnRole::kAlias) return true;
    ConvertToZoneOf(context_, table_.scope(), column, value);
    if (!value->IsFoldable()) {
      new_values_[column.id] = std::move(value);
      return true;
    }
    column.fill = ToScalar(ExpressionExecutor::EvaluateScalar(context_, *value));
    if (column.not_null && !column.fill) {
      Require("false", "NOT NULL constraint failed: " + table_.name + "." + column.name);
    }
    return true;
  }

  /// `conversion` is over the old columns. With `is_reinterpreted`, the keys and indexes that read the column are
  /// computed again even if its values stay the same.
  void ChangeType(const std::string& name, LogicalType type, const std::string& conversion,
                  bool is_reinterpreted = false) {
    if (editor_.GetColumn(name).role == ColumnRole::kAlias) RefuseAliasChange(name);
    auto value = BindOverOldRows(conversion);
    if (type.id() == LogicalTypeId::UNKNOWN) type = ExpressionBinder::ExchangeNullType(value->GetReturnType());
    value = BoundCastExpression::AddCastToType(context_, std::move(value), type);
    const ColumnId old_id = editor_.GetColumn(name).id;
    if (!is_reinterpreted && value->GetExpressionClass() == ExpressionClass::BOUND_REF &&
        table_.ColumnAt(value->Cast<BoundReferenceExpression>().Index()).id == old_id &&
        TypeToText(type) == editor_.GetColumn(name).sql_type) {
      return;
    }
    editor_.ChangeType(name, type);
    new_values_[editor_.GetColumn(name).id] = std::move(value);
  }

  void SetExpression(const std::string& name, ColumnRole role, const std::string& text) {
    ColumnSchema& column = editor_.GetColumn(name);
    if (column.role == ColumnRole::kAlias || role == ColumnRole::kAlias) RefuseAliasChange(name);
    editor_.SetExpression(column, role, text);
  }

  void SetNotNull(const std::string& name) {
    ColumnSchema& column = editor_.GetColumn(name);
    if (std::exchange(column.not_null, true) || new_values_.contains(column.id)) return;
    Require(SQLQuotedIdentifier(name) + " IS NOT NULL", "NOT NULL constraint failed: " + table_.name + "." + name);
  }

  void AddCheck(const std::string& condition) {
    editor_.AddCheck(condition);
    Require(condition, CheckFailure(table_, condition));
  }

  void SetSortKey(const dialect::ModifySortKey& action) {
    const TableSchema& before = table_.definition();
    TableSchema& after = editor_.table();
    editor_.SetSortKey(action.key, action.zorder ? 0 : action.primary_key_size.value_or(action.key.size()),
                       action.zorder);
    const auto primary = std::span(before.sort_key).first(before.primary_key_size);
    const bool keeps_primary_key = !action.primary_key_size && !before.zorder && !after.zorder &&
                                   primary.size() < std::min(before.sort_key.size(), after.sort_key.size()) &&
                                   std::ranges::equal(primary, std::span(after.sort_key).first(primary.size()));
    if (keeps_primary_key) after.primary_key_size = primary.size();
    if (after.replacing) RequireSameVersions();
  }

  void SetPartitionKey(const std::vector<std::string>& key) {
    editor_.table().partition_key.clear();
    for (const std::string& expression : key) editor_.table().partition_key.push_back(editor_.ColumnFor(expression).id);
  }

  void Apply() {
    if (const Rewriting rewrite = Prepare()) rewrite({.check_cancel = CancelCheckOf(context_)});
  }

  /// Applies the change, unless that takes a rewrite.
  Rewriting Prepare() {
    TableSchema definition = editor_.Finish();
    lamella::Transaction& engine = LamellaTransaction::Of(context_, table_.catalog).engine();
    if (definition.is_lake()) RequireSameFiles(definition);
    const auto before = engine.CurrentTable(table_.table_id());
    for (const RowCheck& check : required_) CheckRows(context_, table_, before, check);
    if (NeedsRewrite(definition)) return PlanRewrite(engine, before, std::move(definition));
    if (!required_.empty()) {
      engine.AlterTableExclusively(before->id, std::move(definition));
    } else {
      engine.AlterTable(before->id, std::move(definition));
    }
    return nullptr;
  }

 private:
  bool NeedsRewrite(const TableSchema& after) const {
    return !new_values_.empty() || !HaveSameRowLayout(table_.definition(), after);
  }

  /// The sort key of a replacing table says which rows are versions of each other. With a column less, merges would
  /// drop rows. With one more, old versions would come back, unless it was added after the last row and so is equal in
  /// all.
  void RequireSameVersions() {
    const auto table = table_.CurrentTable(context_);
    const auto has = [](const TableSchema& schema, ColumnId id) {
      return std::ranges::count(schema.sort_key, id, &KeyColumn::column) > 0;
    };
    const auto is_harmless = [&](const KeyColumn& key) {
      return has(*table->schema, key.column) ||
             (editor_.table().FindColumn(key.column)->role != ColumnRole::kExpression &&
              std::ranges::all_of(table->parts,
                                  [&](const TablePart& part) { return part.column_limit <= key.column; }));
    };
    const auto stays = [&](const KeyColumn& key) { return has(editor_.table(), key.column); };
    if (table->parts.empty()) return;
    if (std::ranges::all_of(table->schema->sort_key, stays) &&
        std::ranges::all_of(editor_.table().sort_key, is_harmless)) {
      return;
    }
    throw BinderException(
        "The sort key of %s decides which rows replace each other, so it can only be reordered, or gain a column that "
        "has just been added. For another key, copy the rows of %s FINAL into a new table, and EXCHANGE TABLES",
        table_.name, table_.name);
  }

  void RequireSameFiles(const TableSchema& lake) const {
    const auto is_same = [](const ColumnSchema* left, const ColumnSchema* right) {
      return left->id == right->id && left->name == right->name;
    };
    if (lake.notes.contains(kInferredNote) &&
        !std::ranges::equal(VisibleColumns(lake), VisibleColumns(table_.definition()), is_same)) {
      throw BinderException("The columns of table %s follow its files. To choose them, declare them in CREATE TABLE",
                            table_.name);
    }
    if (NeedsRewrite(lake) || !required_.empty()) RequireOwnRows(table_, "This ALTER TABLE");
  }

  [[noreturn]] static void RefuseAliasChange(const std::string& name) {
    throw BinderException("An ALIAS cannot be changed in place: drop column \"%s\" and add it again", name);
  }

  unique_ptr<Expression> BindOverOldRows(const std::string& text) {
    return BindRowExpression(context_, table_.scope(), text).expression;
  }

  void Require(const std::string& condition, std::string failure) {
    required_.push_back(BindCheck(context_, table_, condition, std::move(failure)));
  }

  Rewriting PlanRewrite(lamella::Transaction& engine, const std::shared_ptr<const Table>& before,
                        TableSchema definition) {
    std::vector<unique_ptr<Expression>> values;
    for (const ColumnSchema* column : VisibleColumns(definition)) {
      if (const auto changed = new_values_.find(column->id); changed != new_values_.end()) {
        values.push_back(std::move(changed->second));
      } else if (const auto old = table_.LogicalIndexOf(column->id); old && column->role != ColumnRole::kAlias) {
        values.push_back(make_uniq<BoundReferenceExpression>(table_.TypeOf(column->id), *old));
      } else {
        values.emplace_back();
      }
    }
    const Table altered{.id = before->id, .name = before->name, .schema = std::make_shared<TableSchema>(definition)};
    const std::shared_ptr<LamellaTableEntry> after(LamellaTableEntry::Load(context_, table_.schema, altered).release());
    return
        [&context = context_, &entry = table_, &engine, before, after, definition = std::move(definition),
         recipe = std::make_shared<RowRecipe>(context_, *after, std::move(values))](const MaintenanceOptions& options) {
          engine.Rewrite(before->id, definition, [&] { CopyRows(context, entry, before, *recipe, options); });
        };
  }

  ClientContext& context_;
  LamellaTableEntry& table_;
  SchemaEditor editor_;
  /// Columns whose values must be computed from each old row, which rewrites the table.
  std::map<ColumnId, unique_ptr<Expression>> new_values_;
  std::vector<RowCheck> required_;
};

const std::string& WholeColumn(const vector<Identifier>& path) {
  if (path.size() != 1)
    throw NotImplementedException("A field has no type change, default or NOT NULL of its own: alter the column %s",
                                  path[0]);
  return path[0].GetIdentifierName();
}

void AddNativeColumn(ClientContext& context, const LamellaTableEntry& table, Alteration& alteration,
                     const AddColumnInfo& info) {
  const ColumnDefinition& native = info.new_column;
  if (info.add_column_constraints.add_unique) throw BinderException("Lamella does not enforce a UNIQUE constraint");
  dialect::AddColumn action;
  action.if_not_exists = info.if_column_not_exists;
  action.column.name = native.Name().GetIdentifierName();
  action.column.not_null = info.add_column_constraints.add_not_null;
  if (native.Generated()) {
    action.column.kind = dialect::ColumnDefinition::Kind::kAlias;
    action.column.expression = native.GeneratedExpression().ToString();
  } else if (native.HasDefaultValue()) {
    action.column.expression = TextOfConstant(context, native.DefaultValue(), table.GetColumns());
  }
  // `ADD COLUMN ts DateTime` is valid in DuckDB, so only the table's other columns show that it should have a zone.
  const auto has_zone = [](const ColumnSchema& column) { return column.notes.contains(kZoneNote); };
  if (IsLocalTime(native.Type()) && std::ranges::any_of(alteration.editor().table().columns, has_zone)) {
    action.column.facts.zone = "";
  }
  alteration.AddColumn(action, native.Type());
}

template <class Info>
void AlterField(Alteration& alteration, const Info& info,
                std::optional<TypedSql> (*change)(const LogicalType&, const Info&)) {
  SchemaEditor& editor = alteration.editor();
  const std::string& column = info.column_path[0].GetIdentifierName();
  if (const std::optional<TypedSql> value = change(editor.TypeOf(editor.GetColumn(column).id), info)) {
    alteration.ChangeType(column, value->type, value->sql);
  }
}

void AlterNatively(ClientContext& context, const LamellaTableEntry& table, Alteration& alteration,
                   AlterTableInfo& info) {
  SchemaEditor& editor = alteration.editor();
  switch (info.alter_table_type) {
    case AlterTableType::ADD_COLUMN:
      AddNativeColumn(context, table, alteration, info.Cast<AddColumnInfo>());
      return;
    case AlterTableType::RENAME_COLUMN: {
      const auto& rename = info.Cast<RenameColumnInfo>();
      editor.RenameColumn(rename.old_name.GetIdentifierName(), rename.new_name.GetIdentifierName());
      return;
    }
    case AlterTableType::REMOVE_COLUMN: {
      const auto& drop = info.Cast<RemoveColumnInfo>();
      const std::string& name = drop.removed_column.GetIdentifierName();
      if (!drop.if_column_exists || editor.FindColumn(name) != nullptr) editor.DropColumn(name, drop.cascade);
      return;
    }
    case AlterTableType::ADD_FIELD:
      AlterField(alteration, info.Cast<AddFieldInfo>(), WithFieldAdded);
      return;
    case AlterTableType::RENAME_FIELD:
      AlterField(alteration, info.Cast<RenameFieldInfo>(), WithFieldRenamed);
      return;
    case AlterTableType::REMOVE_FIELD: {
      const auto& drop = info.Cast<RemoveFieldInfo>();
      if (drop.if_column_exists && editor.FindColumn(drop.column_path[0].GetIdentifierName()) == nullptr) return;
      AlterField(alteration, drop, WithFieldDropped);
      return;
    }
    case AlterTableType::ALTER_COLUMN_TYPE: {
      const auto& change = info.Cast<ChangeColumnTypeInfo>();
      // Without USING, DuckDB's parser makes a cast, whose text does not parse if the type has a collation.
      const ParsedExpression* value = change.expression.get();
      if (value->GetExpressionClass() == ExpressionClass::CAST && change.target_type.id() == LogicalTypeId::VARCHAR &&
          !StringType::GetCollation(change.target_type).empty() &&
          value->ToString().find(" COLLATE ") != std::string::npos) {
        value = &value->Cast<CastExpression>().Child();
      }
      alteration.ChangeType(WholeColumn(change.column_path), change.target_type,
                            TextOverRow(*value, table.name, editor.table()));
      return;
    }
    case AlterTableType::SET_DEFAULT: {
      const auto& change = info.Cast<SetDefaultInfo>();
      editor.GetColumn(WholeColumn(change.column_path)).notes.erase(kTypeDefaultNote);
      alteration.SetExpression(
          WholeColumn(change.column_path), ColumnRole::kOrdinary,
          change.expression ? TextOfConstant(context, *change.expression, table.GetColumns()) : "");
      return;
    }
    case AlterTableType::SET_NOT_NULL:
      alteration.SetNotNull(WholeColumn(info.Cast<SetNotNullInfo>().column_path));
      return;
    case AlterTableType::DROP_NOT_NULL:
      editor.GetColumn(WholeColumn(info.Cast<DropNotNullInfo>().column_path)).not_null = false;
      return;
    case AlterTableType::ADD_CONSTRAINT: {
      const Constraint& constraint = *info.Cast<AddConstraintInfo>().constraint;
      if (constraint.type != ConstraintType::CHECK) {
        throw BinderException("Lamella does not enforce %s", constraint.ToString());
      }
      alteration.AddCheck(TextOverRow(*constraint.Cast<CheckConstraint>().expression, table.name, editor.table()));
      return;
    }
    case AlterTableType::SET_PARTITIONED_BY: {
      std::vector<std::string> key;
      for (const auto& member : info.Cast<SetPartitionedByInfo>().partition_keys) key.push_back(member->ToString());
      alteration.SetPartitionKey(key);
      return;
    }
    case AlterTableType::SET_SORTED_BY: {
      dialect::ModifySortKey action;
      for (const OrderByNode& order : info.Cast<SetSortedByInfo>().orders) {
        action.key.push_back({order.expression->ToString(), order.type == OrderType::DESCENDING});
      }
      alteration.SetSortKey(action);
      return;
    }
    default:
      throw NotImplementedException("Lamella does not support %s", info.ToString());
  }
}

}  // namespace

void AlterTable(ClientContext& context, LamellaTableEntry& table, AlterInfo& info) {
  Alteration alteration(context, table);
  if (info.type == AlterType::SET_COMMENT) {
    SetComment(alteration.editor().table().notes, info.Cast<SetCommentInfo>().comment_value);
  } else if (info.type == AlterType::SET_COLUMN_COMMENT) {
    const auto& comment = info.Cast<SetColumnCommentInfo>();
    SetComment(alteration.editor().GetColumn(comment.column_name.GetIdentifierName()).notes, comment.comment_value);
  } else if (info.type == AlterType::ALTER_TABLE) {
    AlterNatively(context, table, alteration, info.Cast<AlterTableInfo>());
  } else {
    throw NotImplementedException("Lamella does not support %s", info.ToString());
  }
  alteration.Apply();
}

void AlterTable(ClientContext& context, LamellaTableEntry& table, const dialect::AddColumn& action) {
  const std::string& type = action.column.type;
  Alteration alteration(context, table);
  if (alteration.AddColumn(action, type.empty() ? LogicalType::ANY : TypeOfText(context, table.schema, type))) {
    alteration.Apply();
  }
}

void AlterTable(ClientContext& context, LamellaTableEntry& table, const dialect::ModifyColumn& action) {
  const dialect::ColumnDefinition& column = action.column;
  Alteration alteration(context, table);
  if (action.if_exists && alteration.editor().FindColumn(column.name) == nullptr) return;
  SchemaEditor& editor = alteration.editor();
  if (!column.type.empty()) {
    const LogicalType type = TypeOfText(context, table.schema, column.type);
    const Retyping retyping = RetypingOf(context, editor.scope(), editor.GetColumn(column.name), column, type);
    alteration.ChangeType(column.name, type, retyping.conversion, retyping.is_reinterpreted);
  }
  ColumnSchema& modified = editor.GetColumn(column.name);
  editor.Annotate(modified, column);
  if (!column.expression.empty() || (column.facts.defaults_to_zero && modified.expression.empty())) {
    alteration.SetExpression(column.name, RoleOf(column.kind), editor.ExpressionOf(column, editor.TypeOf(modified.id)));
  }
  if (column.not_null) alteration.SetNotNull(column.name);
  alteration.Apply();
}

Rewriting ChangeKey(ClientContext& context, LamellaTableEntry& table, const dialect::ModifySortKey& action) {
  Alteration alteration(context, table);
  alteration.SetSortKey(action);
  return alteration.Prepare();
}

Rewriting ChangeKey(ClientContext& context, LamellaTableEntry& table, const dialect::ModifyPartitionKey& action) {
  Alteration alteration(context, table);
  alteration.SetPartitionKey(action.key);
  return alteration.Prepare();
}

void AlterTable(ClientContext& context, LamellaTableEntry& table, const dialect::AddIndex& action) {
  if (action.if_not_exists && !IndexesNamed(table.definition(), action.index.name).empty()) return;
  Alteration alteration(context, table);
  alteration.editor().AddIndex(action.index);
  alteration.Apply();
}

void AlterTable(ClientContext& context, LamellaTableEntry& table, const dialect::DropIndex& action) {
  if (action.if_exists && IndexesNamed(table.definition(), action.name).empty()) return;
  Alteration alteration(context, table);
  alteration.editor().DropIndex(action.name);
  alteration.Apply();
}

void AlterTable(ClientContext& context, LamellaTableEntry& table, const dialect::ModifySettings& action) {
  Alteration alteration(context, table);
  alteration.editor().ApplySettings(action.settings);
  alteration.Apply();
}

void AlterTable(ClientContext& context, LamellaTableEntry& table, const dialect::ModifyTtl& action) {
  Alteration alteration(context, table);
  alteration.editor().SetTtl(action.ttl, Translator(context, table.scope(), dialect::Origin::kClickHouse));
  alteration.Apply();
}

}  // namespace lamella::adapter
