#include "adapter/catalog/schema_editor.h"

#include "adapter/catalog/notes.h"
#include "adapter/catalog/notices.h"
#include "adapter/functions/instant.h"
#include "adapter/meaning/column_facts.h"
#include "adapter/meaning/released_spelling.h"
#include "adapter/meaning/ttl.h"
#include "adapter/values.h"
#include "duckdb/common/type_visitor.hpp"
#include "index/secondary_index.h"
#include "table/schema_rules.h"
#include "table/snapshot.h"

namespace lamella::adapter {
namespace {

constexpr size_t kMaxTypeDepth = 64;
constexpr char kTupleIndexMark = '#';

/// Throws unless values of the type can be stored.
void CheckStorable(const std::string& column, const LogicalType& type, size_t depth) {
  if (depth > kMaxTypeDepth) {
    throw BinderException("The type of column \"%s\" passes the limit of %d levels of nesting", column, kMaxTypeDepth);
  }
  if (type.InternalType() == PhysicalType::LIST) {
    CheckStorable(column, ListType::GetChildType(type), depth + 1);
  } else if (type.InternalType() == PhysicalType::ARRAY) {
    CheckStorable(column, ArrayType::GetChildType(type), depth + 1);
  } else if (type.InternalType() == PhysicalType::STRUCT) {
    for (const auto& field : StructType::GetChildTypes(type)) CheckStorable(column, field.second, depth + 1);
  }
}

/// Whether two values that SQL holds equal always have one stored form.
bool HasOneForm(const LogicalType& type) {
  return !TypeVisitor::Contains(type, [&](const LogicalType& part) {
    if (part.id() == LogicalTypeId::VARCHAR) return !StringType::GetCollation(part).empty();
    if (part.IsFloating()) return type.IsNested();
    return part.id() == LogicalTypeId::INTERVAL || part.id() == LogicalTypeId::VARIANT;
  });
}

IndexType IndexTypeFor(dialect::IndexDefinition::Type type, const LogicalType& values) {
  using Type = dialect::IndexDefinition::Type;
  switch (type) {
    case Type::kMinMax:
      return IndexType::kMinMax;
    case Type::kSet:
      return IndexType::kSet;
    case Type::kBloom:
      return IndexType::kBloom;
    case Type::kNgram:
      return IndexType::kNgram;
    case Type::kToken:
      return IndexType::kToken;
    case Type::kGlobalPoint:
      return IndexType::kGlobalPoint;
    case Type::kInverted:
      break;
  }
  return values.id() == LogicalTypeId::VARCHAR ? IndexType::kNgram : IndexType::kBloom;
}

/// The type of what an index on a column of `type` holds.
LogicalType IndexedType(const IndexSpec& index, const LogicalType& type) {
  if (index.elements == Elements::kListItems && type.id() == LogicalTypeId::LIST) return ListType::GetChildType(type);
  if (!index.elements || type.id() != LogicalTypeId::MAP) return type;
  return index.elements == Elements::kMapKeys ? MapType::KeyType(type) : MapType::ValueType(type);
}

void CheckIndexedType(const IndexSpec& index, const LogicalType& type) {
  const LogicalTypeId container = index.elements == Elements::kListItems ? LogicalTypeId::LIST : LogicalTypeId::MAP;
  const LogicalTypeId values = IndexedType(index, type).id();
  const bool on_text = values == LogicalTypeId::VARCHAR || values == LogicalTypeId::BLOB;
  const bool needs_text = index.type == IndexType::kNgram || index.type == IndexType::kToken;
  if ((index.elements && type.id() != container) || (needs_text && !on_text)) {
    throw BinderException("Index \"%s\" of type %s cannot be on a value of type %s", index.name,
                          std::string(IndexTypeName(index.type)), type.ToString());
  }
  ValidateIndex(index);
}

/// The expressions for the fields of `expression`, at every depth. It stands for itself if it is no struct.
std::vector<std::string> FieldsOf(const std::string& expression, const LogicalType& type) {
  if (type.id() != LogicalTypeId::STRUCT && type.id() != LogicalTypeId::TUPLE) return {expression};
  std::vector<std::string> fields;
  for (size_t position = 0; const auto& [name, field_type] : StructType::GetChildTypes(type)) {
    const std::string by_position = expression + "[" + std::to_string(++position) + "]";
    const std::string by_name =
        "struct_extract(" + expression + ", " + SQLString::ToString(name.GetIdentifierName()) + ")";
    std::ranges::move(FieldsOf(name.empty() ? by_position : by_name, field_type), std::back_inserter(fields));
  }
  return fields;
}

Codec ForcedCodec(const ColumnSchema& column) {
  const std::string method = NoteOf(column.notes, kCodecMethodNote);
  if (method == "ZSTD") return {Codec::Method::kZstd, std::stoi(column.notes.at(kCodecLevelNote))};
  if (method == "LZ4") return {Codec::Method::kLz4};
  return {method == "NONE" ? Codec::Method::kNone : Codec::Method::kAuto};
}

}  // namespace

std::vector<IndexId> IndexesNamed(const TableSchema& table, const std::string& name) {
  std::vector<IndexId> ids;
  for (const IndexSpec& index : table.indexes) {
    if (SameName(index.name, name) || SameName(index.name.substr(0, index.name.rfind(kTupleIndexMark)), name)) {
      ids.push_back(index.id);
    }
  }
  return ids;
}

std::vector<const IndexSpec*> DeclaredIndexes(const TableSchema& table) {
  std::vector<const IndexSpec*> declared;
  for (const IndexSpec& index : table.indexes) {
    const std::string_view tuple = std::string_view(index.name).substr(0, index.name.rfind(kTupleIndexMark));
    if (declared.empty() || !SameName(declared.back()->name, tuple)) declared.push_back(&index);
  }
  return declared;
}

ColumnSchema* SchemaEditor::FindColumn(const std::string& name) {
  for (ColumnSchema& column : table_.columns) {
    if (column.role != ColumnRole::kExpression && SameName(column.name, name)) return &column;
  }
  return nullptr;
}

ColumnSchema& SchemaEditor::GetColumn(const std::string& name) {
  ColumnSchema* column = FindColumn(name);
  if (column == nullptr) throw BinderException("The table does not have a column with name \"%s\"", name);
  return *column;
}

void SchemaEditor::SetType(ColumnSchema& column, const LogicalType& type) {
  CheckStorable(column.name, type, 0);
  column.kind = KindOf(type);
  column.sql_type = TypeToText(type);
  const auto known = std::ranges::find_if(table_.columns, [&](const ColumnSchema& other) {
    return &other != &column && other.sql_type == column.sql_type && !other.notes.contains(kExactTypeNote);
  });
  types_[column.id] =
      known != table_.columns.end() ? TypeOf(known->id) : TypeOfText(context_, schema_, column.sql_type);
  if (TypeToText(TypeOf(column.id)) != column.sql_type || TypeOf(column.id).InternalType() != type.InternalType()) {
    throw BinderException("Lamella cannot store \"%s\", which is of type %s", column.name, type.ToString());
  }
  NoteExactType(column, type);
  if (column.notes.contains(kExactTypeNote)) types_[column.id] = type;
}

ColumnSchema& SchemaEditor::AddColumn(const std::string& name, const LogicalType& type,
                                      std::optional<size_t> position) {
  if (FindColumn(name) != nullptr) throw CatalogException("Column with name %s already exists!", name);
  ColumnSchema& column = *table_.columns.emplace(table_.columns.begin() +
                                                 static_cast<ptrdiff_t>(position.value_or(table_.columns.size())));
  column.id = table_.next_column_id++;
  column.name = name;
  SetType(column, type);
  return column;
}

void SchemaEditor::SetSources(ColumnSchema& column, const std::set<ColumnId>& reads) const {
  column.sources.clear();
  for (const ColumnId id : reads) {
    if (table_.FindColumn(id)->role != ColumnRole::kAlias) column.sources.push_back(id);
  }
}

void SchemaEditor::SetExpression(ColumnSchema& column, ColumnRole role, const std::string& text) {
  column.role = role;
  column.expression = text;
  column.sources.clear();
  column.notes.erase(kComputedDefaultNote);
  if (text.empty()) return;
  const BoundText bound = BindRowExpression(context_, scope(), text);
  SetSources(column, bound.reads);
  if (role == ColumnRole::kOrdinary && !bound.reads.empty()) column.notes[kComputedDefaultNote] = "1";
}

void SchemaEditor::Annotate(ColumnSchema& column, const dialect::ColumnDefinition& definition) const {
  const dialect::TypeFacts& facts = definition.facts;
  if (!definition.type.empty()) SetEnumNumbers(column, facts.enum_numbers);
  if (facts.zone && !IsLocalTime(TypeOf(column.id))) {
    throw BinderException("Column \"%s\" is of type %s, so it cannot have a TIME ZONE", column.name, column.sql_type);
  }
  if (facts.zone && !facts.zone->empty()) {
    CheckTimeZone(context_, *facts.zone);
    column.notes[kZoneNote] = *facts.zone;
  } else if (IsLocalTime(TypeOf(column.id)) && (facts.zone || definition.origin == dialect::Origin::kClickHouse)) {
    column.notes.try_emplace(kZoneNote, table_.time_zone);
  }
  if (!definition.expression.empty()) {
    column.notes.erase(kTypeDefaultNote);
  } else if (facts.defaults_to_zero && column.expression.empty()) {
    column.notes[kTypeDefaultNote] = "1";
  }
  if (definition.comment) column.notes[kCommentNote] = *definition.comment;
  if (definition.codec.chain.empty()) return;
  column.notes[kCodecNote] = definition.codec.chain;
  column.notes[kCodecMethodNote] = definition.codec.method;
  column.notes[kCodecLevelNote] = std::to_string(definition.codec.level);
}

std::string SchemaEditor::ExpressionOf(const dialect::ColumnDefinition& definition, const LogicalType& type,
                                       std::span<const dialect::ColumnDefinition> declared) const {
  const dialect::TypeFacts& facts = definition.facts;
  if (definition.expression.empty() && facts.defaults_to_zero) {
    return facts.zero_address.empty() ? ZeroOf(type) : SQLString::ToString(facts.zero_address);
  }
  return Translator(context_, scope(), definition.origin, declared).ColumnValue(definition.expression, type, facts);
}

std::optional<BoundText> SchemaEditor::BindColumn(const ColumnSchema& column) const {
  if (column.role == ColumnRole::kExpression) return BindKeyExpression(context_, scope(), column.expression);
  if (column.role == ColumnRole::kOrdinary && !column.notes.contains(kComputedDefaultNote)) return std::nullopt;
  return BindRowExpression(context_, scope(), column.expression);
}

void SchemaEditor::RenameColumn(const std::string& from, const std::string& to) {
  ColumnSchema& renamed = GetColumn(from);
  if (!SameName(from, to) && FindColumn(to) != nullptr)
    throw CatalogException("Column with name %s already exists!", to);
  std::vector<std::optional<BoundText>> before;
  before.reserve(table_.columns.size());
  for (const ColumnSchema& column : table_.columns) before.push_back(BindColumn(column));

  renamed.name = to;
  const auto rename = [&](std::string& text) { text = RenameInExpression(context_, text, from, to); };
  for (size_t position = 0; position < before.size(); ++position) {
    ColumnSchema& column = table_.columns[position];
    if (before[position]) rename(column.expression);
    if (column.role == ColumnRole::kExpression) column.name = column.expression;
  }
  for (auto& [key, text] : table_.notes) {
    if (key.starts_with(kTtlNote) || key.starts_with(kCheckList)) rename(text);
  }
  // The new name could be that of a lambda's parameter.
  for (size_t position = 0; position < before.size(); ++position) {
    const auto after = BindColumn(table_.columns[position]);
    const auto& earlier = before[position];
    if (after && earlier && after->reads != earlier->reads) {
      throw BinderException("The name \"%s\" would change the meaning of %s", to, table_.columns[position].expression);
    }
  }
}

std::string SchemaEditor::UseOf(ColumnId column) const {
  const auto among = [&](const std::vector<ColumnId>& ids) { return std::ranges::count(ids, column) > 0; };
  if (std::ranges::count(table_.sort_key, column, &KeyColumn::column) > 0) return "the sort key";
  if (among(table_.partition_key)) return "the partition key";
  if (among(table_.bucket_key)) return "DISTRIBUTED BY";
  if (table_.expires_at == column) return "the TTL";
  if (table_.replacing && (table_.replacing->version == column || table_.replacing->is_deleted == column)) {
    return "ReplacingMergeTree";
  }
  const auto index = std::ranges::find(table_.indexes, column, &IndexSpec::column);
  return index == table_.indexes.end() ? std::string() : "index \"" + index->name + "\"";
}

void SchemaEditor::DropColumn(const std::string& name, bool cascade) {
  const ColumnId id = GetColumn(name).id;
  const auto is_computed_from_it = [&](const ColumnSchema& column) {
    const bool is_computed = column.role == ColumnRole::kAlias || column.role == ColumnRole::kMaterialized;
    return is_computed && BindRowExpression(context_, scope(), column.expression).reads.contains(id);
  };
  while (cascade) {
    const auto dependent = std::ranges::find_if(table_.columns, is_computed_from_it);
    if (dependent == table_.columns.end()) break;
    DropColumn(std::string(dependent->name), true);
  }
  const auto refuse_for = [&](const std::string& use) {
    if (!use.empty()) throw CatalogException("Cannot drop column \"%s\": %s depends on it", name, use);
  };
  refuse_for(UseOf(id));
  for (const ColumnSchema& column : table_.columns) {
    const auto bound = BindColumn(column);
    if (!bound || !bound->reads.contains(id)) continue;
    refuse_for(column.role == ColumnRole::kExpression ? UseOf(column.id) : "column \"" + column.name + "\"");
  }
  std::vector<std::string> checks = ListOf(table_.notes, kCheckList);
  std::erase_if(checks, [&](const std::string& check) {
    const auto reads = BindRowExpression(context_, scope(), check).reads;
    if (reads.contains(id) && reads.size() > 1) refuse_for("CHECK " + check);
    return reads.contains(id);
  });
  SetList(table_.notes, kCheckList, checks);
  std::erase_if(table_.columns, [&](const ColumnSchema& column) { return column.id == id; });
}

void SchemaEditor::Renumber(ColumnSchema& column) {
  const ColumnId old_id = std::exchange(column.id, table_.next_column_id++);
  column.fill.reset();
  for (KeyColumn& key : table_.sort_key) {
    if (key.column == old_id) key.column = column.id;
  }
  for (IndexSpec& index : table_.indexes) {
    if (index.column != old_id) continue;
    index.column = column.id;
    index.id = table_.next_index_id++;
  }
  std::ranges::replace(table_.partition_key, old_id, column.id);
  std::ranges::replace(table_.bucket_key, old_id, column.id);
  if (table_.expires_at == old_id) table_.expires_at = column.id;
  if (table_.replacing && table_.replacing->version == old_id) table_.replacing->version = column.id;
  if (table_.replacing && table_.replacing->is_deleted == old_id) table_.replacing->is_deleted = column.id;
}

void SchemaEditor::ChangeType(const std::string& name, const LogicalType& type) {
  ColumnSchema& changed = GetColumn(name);
  if (changed.notes.contains(kTypeDefaultNote) && changed.expression == ZeroOf(TypeOf(changed.id))) {
    changed.expression = ZeroOf(type);
  }
  if (TypeToText(type) != changed.sql_type) changed.notes.erase(kEnumNumbersNote);
  if (!IsLocalTime(type)) changed.notes.erase(kZoneNote);
  Renumber(changed);
  SetType(changed, type);
  for (ColumnSchema& column : table_.columns) {
    const auto bound = BindColumn(column);
    if (!bound || !bound->reads.contains(changed.id)) continue;
    SetSources(column, bound->reads);
    if (column.role != ColumnRole::kExpression) continue;
    Renumber(column);
    SetType(column, bound->expression->GetReturnType());
  }
  for (const std::string& check : ListOf(table_.notes, kCheckList)) BindRowExpression(context_, scope(), check);
  for (KeyColumn& key : table_.sort_key) key.kind = table_.FindColumn(key.column)->kind;
  for (IndexSpec& index : table_.indexes) {
    index.kind = table_.FindColumn(index.column)->kind;
    CheckIndexedType(index, TypeOf(index.column));
  }
}

const ColumnSchema& SchemaEditor::ColumnFor(const std::string& expression) {
  const BoundText bound = BindKeyExpression(context_, scope(), expression);
  if (bound.reads.size() == 1 && bound.expression->GetExpressionClass() == ExpressionClass::BOUND_REF) {
    return *table_.FindColumn(*bound.reads.begin());
  }
  const std::string text = ParseStoredExpression(context_, expression)->ToString();
  for (const ColumnSchema& column : table_.columns) {
    if (column.role == ColumnRole::kExpression && column.expression == text) return column;
  }
  ColumnSchema& column = table_.columns.emplace_back();
  column.id = table_.next_column_id++;
  column.role = ColumnRole::kExpression;
  column.name = column.expression = text;
  SetType(column, bound.expression->GetReturnType());
  SetSources(column, bound.reads);
  return column;
}

/// A column of structs sorts by its fields, so that conditions on those can use the key.
void SchemaEditor::AddSortKey(const dialect::KeyExpression& member) {
  std::vector<KeyColumn>& key = table_.sort_key;
  const ColumnSchema whole = ColumnFor(member.expression);
  const bool is_split = whole.role != ColumnRole::kExpression && !table_.zorder &&
                        Shape::OfSqlType(whole.sql_type).type == Shape::Type::kStruct;
  if (is_split) {
    for (const std::string& text : FieldsOf(SQLQuotedIdentifier::ToString(whole.name), TypeOf(whole.id))) {
      const ColumnSchema& field = ColumnFor(text);
      if (std::ranges::count(key, field.id, &KeyColumn::column) > 0) continue;
      key.push_back({field.id, field.kind, member.descending});
    }
  }
  // Fields do not tell a NULL struct from a struct of NULLs, and those two must not replace each other.
  if (!is_split || table_.replacing) key.push_back({whole.id, whole.kind, member.descending});
}

void SchemaEditor::SetSortKey(std::span<const dialect::KeyExpression> key, size_t primary_size, bool zorder) {
  table_.zorder = zorder;
  table_.sort_key.clear();
  table_.primary_key_size = 0;
  for (size_t position = 0; position < key.size(); ++position) {
    AddSortKey(key[position]);
    if (position < primary_size) table_.primary_key_size = table_.sort_key.size();
  }
}

void SchemaEditor::AimIndex(IndexSpec& index, const std::string& expression) {
  const BoundText bound = BindKeyExpression(context_, scope(), expression);
  const bool may_hold_elements = index.type != IndexType::kMinMax && index.type != IndexType::kGlobalPoint;
  if (may_hold_elements && bound.expression->GetReturnType().id() == LogicalTypeId::LIST) {
    index.elements = Elements::kListItems;
  }
  if (may_hold_elements && bound.expression->GetExpressionClass() == ExpressionClass::BOUND_FUNCTION) {
    const auto& call = bound.expression->Cast<BoundFunctionExpression>();
    const Identifier& function = call.Function().GetName();
    if ((function == "map_keys" || function == "map_values") && bound.reads.size() == 1 &&
        call.GetChildren()[0]->GetExpressionClass() == ExpressionClass::BOUND_REF) {
      index.elements = function == "map_keys" ? Elements::kMapKeys : Elements::kMapValues;
      index.column = *bound.reads.begin();
      return;
    }
  }
  index.column = ColumnFor(expression).id;
}

void SchemaEditor::AddIndex(const dialect::IndexDefinition& index) {
  if (std::ranges::any_of(table_.indexes, [&](const IndexSpec& other) { return SameName(other.name, index.name); })) {
    throw CatalogException("The table already has an index \"%s\"", index.name);
  }
  for (size_t position = 0; position < index.expressions.size(); ++position) {
    IndexSpec spec;
    spec.id = table_.next_index_id++;
    spec.name = position == 0 ? index.name : index.name + kTupleIndexMark + std::to_string(position + 1);
    spec.granularity = index.granularity;
    spec.arguments = index.arguments;
    spec.type = IndexTypeFor(index.type, LogicalType::ANY);
    AimIndex(spec, index.expressions[position]);
    const LogicalType values = IndexedType(spec, TypeOf(spec.column));
    spec.type = IndexTypeFor(index.type, values);
    spec.kind = table_.FindColumn(spec.column)->kind;
    CheckIndexedType(spec, TypeOf(spec.column));
    if (!IsOrdered(values)) {
      Notices::Add(context_, "Index " + spec.name + " cannot skip data: it is on values of type " + values.ToString());
    }
    table_.indexes.push_back(std::move(spec));
  }
}

void SchemaEditor::DropIndex(const std::string& name) {
  const std::vector<IndexId> ids = IndexesNamed(table_, name);
  if (ids.empty()) throw CatalogException("The table has no index \"%s\"", name);
  std::erase_if(table_.indexes, [&](const IndexSpec& index) { return std::ranges::count(ids, index.id) > 0; });
}

void SchemaEditor::SetTtl(std::vector<dialect::TtlRule> rules, const Translator& translator) {
  for (dialect::TtlRule& rule : rules) rule = {translator.Key(rule.expiry), translator.Key(rule.condition)};
  SetTtlRules(table_.notes, rules);
  table_.expires_at.reset();
  if (!rules.empty()) table_.expires_at = ColumnFor(ExpiryExpression(context_, scope(), rules)).id;
}

void SchemaEditor::AddCheck(const std::string& condition) {
  BindRowExpression(context_, scope(), condition);
  AppendToList(table_.notes, kCheckList, condition);
}

void SchemaEditor::ApplySettings(const dialect::Settings& settings) {
  TableSettings& out = table_.settings;
  for (const auto& [name, text] : settings) {
    const Value value(text);
    if (name == "index_granularity") {
      out.index_granularity = value.GetValue<uint32_t>();
    } else if (name == "index_granularity_bytes") {
      out.index_granularity_bytes = value.GetValue<uint64_t>();
    } else if (name == "min_bytes_for_wide_part") {
      out.min_bytes_for_wide_part = value.GetValue<uint64_t>();
    } else if (name == "min_rows_for_full_part_storage") {
      out.min_rows_for_full_part_storage = value.GetValue<uint32_t>();
    } else if (name == "max_partitions_per_insert") {
      out.max_partitions_per_insert = value.GetValue<uint32_t>();
    } else if (name == "listing_cache_seconds") {
      out.listing_cache_seconds = value.GetValue<uint32_t>();
    } else if (name == "global_point_fpp") {
      out.global_point_fpp = value.GetValue<double>();
    } else if (name == "ttl_only_drop_parts") {
      out.ttl_only_drop_parts = value.GetValue<bool>();
      // Format 1 kept it among the settings without effect.
      const std::string list = IdleList(dialect::IdleClause::Place::kSetting);
      std::vector<std::string> idle = ListOf(table_.notes, list);
      std::erase_if(
          idle, [](const std::string& setting) { return StringUtil::CIStartsWith(setting, "ttl_only_drop_parts"); });
      SetList(table_.notes, list, idle);
    } else if (name == kForceCodecsNote) {
      table_.notes.erase(name);
      if (value.GetValue<bool>()) table_.notes[name] = "1";
    } else {
      throw BinderException("The table setting %s is unknown, or cannot be changed", name);
    }
  }
}

void SchemaEditor::CheckKeyTypes() const {
  for (const KeyColumn& key : table_.sort_key) {
    const LogicalType& type = TypeOf(key.column);
    const ColumnSchema& column = *table_.FindColumn(key.column);
    if (table_.zorder && (!IsOrdered(type) || key.kind == Kind::kBytes)) {
      throw BinderException("zorder() takes numbers of up to 64 bits, dates and times, but %s is of type %s",
                            column.name, column.sql_type);
    }
    if (table_.replacing && !HasOneForm(type)) {
      throw BinderException("The sort key of a ReplacingMergeTree cannot hold %s, which is of type %s", column.name,
                            column.sql_type);
    }
  }
  if (!table_.replacing) return;
  const auto& [version, is_deleted] = *table_.replacing;
  if (version && !IsOrdered(TypeOf(*version))) {
    throw BinderException("The version of a ReplacingMergeTree cannot be of type %s", TypeOf(*version).ToString());
  }
  if (is_deleted && !TypeOf(*is_deleted).IsIntegral() && TypeOf(*is_deleted).id() != LogicalTypeId::BOOLEAN) {
    throw BinderException("The is_deleted column of a ReplacingMergeTree must be an integer or a boolean");
  }
}

void SchemaEditor::CheckForCycles() const {
  std::set<ColumnId> computable;
  const auto ready = [&](const ColumnSchema& column) {
    return std::ranges::all_of(column.sources, [&](ColumnId source) { return computable.contains(source); });
  };
  for (bool grew = true; grew;) {
    grew = false;
    for (const ColumnSchema& column : table_.columns) grew |= ready(column) && computable.insert(column.id).second;
  }
  for (const ColumnSchema& column : table_.columns) {
    if (!ready(column))
      throw BinderException("Column \"%s\" depends on a column that is computed from itself", column.name);
  }
}

TableSchema SchemaEditor::Finish() {
  std::erase_if(table_.columns, [&](const ColumnSchema& column) {
    return column.role == ColumnRole::kExpression && UseOf(column.id).empty();
  });
  if (std::ranges::count(table_.columns, ColumnRole::kOrdinary, &ColumnSchema::role) == 0) {
    throw CatalogException("A table needs at least one column that is not computed");
  }
  if (table_.is_lake() && !ListOf(table_.notes, kCheckList).empty()) {
    throw BinderException("A table of ENGINE = Parquet cannot have a CHECK");
  }
  for (ColumnSchema& column : table_.columns) {
    // A type of ClickHouse's implies NOT NULL and a default, but a lake's files hold whatever they do.
    if (table_.is_lake() && column.notes.erase(kTypeDefaultNote) > 0) {
      column.not_null = false;
      column.expression.clear();
    }
    column.codec = table_.notes.contains(kForceCodecsNote) ? ForcedCodec(column) : Codec();
    if (column.role == ColumnRole::kAlias && column.not_null) {
      throw BinderException("Column \"%s\" is not stored, so it cannot be NOT NULL", column.name);
    }
  }
  MarkPresentSpelling(table_);
  CheckKeyTypes();
  CheckForCycles();
  ValidateSchema(table_);
  return table_;
}

}  // namespace lamella::adapter
