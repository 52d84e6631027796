#include "adapter/catalog/field_changes.h"

#include <functional>
#include <span>

#include "adapter/catalog/stored_expression.h"
#include "dialect/lexer.h"

namespace lamella::adapter {
namespace {

struct NamedField {
  Identifier name;
  TypedSql value;
};

using NamedFields = std::vector<NamedField>;
/// Changes the fields of one struct. False if it leaves them as they are.
using FieldEdit = std::function<bool(NamedFields&)>;

NamedFields FieldsOf(const TypedSql& record) {
  NamedFields fields;
  for (const auto& [name, type] : StructType::GetChildTypes(record.type)) {
    const std::string sql = "struct_extract_at(" + record.sql + ", " + std::to_string(fields.size() + 1) + ")";
    fields.push_back({name, {type, sql}});
  }
  return fields;
}

/// A struct of these fields, which is NULL where `old` is.
TypedSql Packed(const NamedFields& fields, const TypedSql& old) {
  child_list_t<LogicalType> types;
  std::vector<std::string> arguments;
  for (const NamedField& field : fields) {
    types.emplace_back(field.name, field.value.type);
    arguments.push_back(dialect::QuoteName(field.name.GetIdentifierName()) + " := " + field.value.sql);
  }
  return {LogicalType::STRUCT(std::move(types)),
          "CASE WHEN " + old.sql + " IS NOT NULL THEN struct_pack(" + dialect::Join(arguments) + ") END"};
}

/// Applies `edit` to the struct at the end of `path`, whose first name is that of `value` itself.
std::optional<TypedSql> Edited(const TypedSql& value, std::span<const Identifier> path, const FieldEdit& edit) {
  const LogicalTypeId id = value.type.id();
  if (path.size() > 1 && (id == LogicalTypeId::MAP || (id == LogicalTypeId::LIST && path[1] == "element"))) {
    // A map is a list of structs with the fields `key` and `value`, and the path does not name that list's element.
    const bool is_map = id == LogicalTypeId::MAP;
    const TypedSql item{ListType::GetChildType(value.type), "item_" + std::to_string(path.size())};
    const std::optional<TypedSql> edited = Edited(item, is_map ? path : path.subspan(1), edit);
    if (!edited) return std::nullopt;
    const std::string items = "list_transform(" + (is_map ? "map_entries(" + value.sql + ")" : value.sql) +
                              ", lambda " + item.sql + ": " + edited->sql + ")";
    return is_map ? TypedSql{LogicalType::MAP(edited->type), "map_from_entries(" + items + ")"}
                  : TypedSql{LogicalType::LIST(edited->type), items};
  }
  if (id != LogicalTypeId::STRUCT) {
    throw BinderException("Cannot alter a field of %s: it is of type %s, and not a struct", path[0],
                          value.type.ToString());
  }
  NamedFields fields = FieldsOf(value);
  if (path.size() == 1) return edit(fields) ? std::optional(Packed(fields, value)) : std::nullopt;
  const auto next = std::ranges::find(fields, path[1], &NamedField::name);
  if (next == fields.end()) throw CatalogException("Field %s does not exist in %s", path[1], path[0]);
  const std::optional<TypedSql> edited = Edited(next->value, path.subspan(1), edit);
  if (!edited) return std::nullopt;
  next->value = *edited;
  return Packed(fields, value);
}

std::optional<TypedSql> EditedColumn(const LogicalType& type, std::span<const Identifier> path, const FieldEdit& edit) {
  return Edited({type, dialect::QuoteName(path[0].GetIdentifierName())}, path, edit);
}

std::span<const Identifier> ParentOf(const vector<Identifier>& path) { return {path.data(), path.size() - 1}; }

}  // namespace

std::optional<TypedSql> WithFieldAdded(const LogicalType& column, const AddFieldInfo& info) {
  const ColumnDefinition& added = info.new_field;
  if (added.Generated()) throw BinderException("Field %s cannot be generated", added.Name());
  return EditedColumn(column, info.column_path, [&](NamedFields& fields) {
    if (std::ranges::count(fields, added.Name(), &NamedField::name) > 0) {
      if (info.if_field_not_exists) return false;
      throw CatalogException("Field %s already exists in %s", added.Name(), info.column_path.back());
    }
    const std::string value = added.HasDefaultValue() ? added.DefaultValue().ToString() : "NULL";
    fields.push_back({added.Name(), {added.Type(), "CAST(" + value + " AS " + TypeToText(added.Type()) + ")"}});
    return true;
  });
}

std::optional<TypedSql> WithFieldDropped(const LogicalType& column, const RemoveFieldInfo& info) {
  const Identifier& name = info.column_path.back();
  return EditedColumn(column, ParentOf(info.column_path), [&](NamedFields& fields) {
    if (std::erase_if(fields, [&](const NamedField& field) { return field.name == name; }) == 0) {
      if (info.if_column_exists) return false;
      throw CatalogException("Field %s does not exist in %s", name, ParentOf(info.column_path).back());
    }
    if (fields.empty()) throw CatalogException("Cannot drop field %s: it is the last of its struct", name);
    return true;
  });
}

std::optional<TypedSql> WithFieldRenamed(const LogicalType& column, const RenameFieldInfo& info) {
  const Identifier& parent = ParentOf(info.column_path).back();
  return EditedColumn(column, ParentOf(info.column_path), [&](NamedFields& fields) {
    const auto renamed = std::ranges::find(fields, info.column_path.back(), &NamedField::name);
    if (renamed == fields.end()) {
      throw CatalogException("Field %s does not exist in %s", info.column_path.back(), parent);
    }
    renamed->name = info.new_name;
    if (std::ranges::count(fields, info.new_name, &NamedField::name) > 1) {
      throw CatalogException("Field %s already exists in %s", info.new_name, parent);
    }
    return true;
  });
}

}  // namespace lamella::adapter
