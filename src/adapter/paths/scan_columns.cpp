#include "adapter/paths/scan_columns.h"

#include "adapter/catalog/expression_settings.h"
#include "adapter/condition/expressions.h"
#include "adapter/condition/row_function.h"
#include "adapter/paths/path_expression.h"
#include "adapter/paths/shortcuts.h"
#include "adapter/values.h"
#include "plan/prune_directory.h"

namespace lamella::adapter {
namespace {

using View = ColumnPath::View;

/// Folds constants, as DuckDB does in a query.
unique_ptr<Expression> Folded(ClientContext& context, unique_ptr<Expression> expression) {
  if (const std::optional<Value> value = FoldedValue(context, *expression))
    return make_uniq<BoundConstantExpression>(*value);
  ExpressionIterator::EnumerateChildren(
      *expression, [&](unique_ptr<Expression>& child) { child = Folded(context, std::move(child)); });
  return expression;
}

/// `expression` with `replacement` wherever it has `part`.
unique_ptr<Expression> Substituted(unique_ptr<Expression> expression, const Expression& part,
                                   const Expression& replacement) {
  if (expression->Equals(part)) return replacement.Copy();
  ExpressionIterator::EnumerateChildren(
      *expression, [&](unique_ptr<Expression>& child) { child = Substituted(std::move(child), part, replacement); });
  return expression;
}

unique_ptr<Expression> Coalesce(unique_ptr<Expression> first, unique_ptr<Expression> second) {
  auto call = make_uniq<BoundOperatorExpression>(ExpressionType::OPERATOR_COALESCE, first->GetReturnType());
  call->GetChildrenMutable().push_back(std::move(first));
  call->GetChildrenMutable().push_back(std::move(second));
  return call;
}

/// For EXPLAIN: `m['k']` rather than `map_extract_value(m, 'k')`.
std::string NameOfPath(ClientContext& context, const Expression& expression) {
  const BoundFunctionExpression* call = AsCall(expression);
  if (call == nullptr || call->GetChildren().size() != 2 ||
      !IsOneOf(CalledName(*call), {"map_extract_value", "struct_extract", "variant_extract"})) {
    return Folded(context, expression.Copy())->ToString();
  }
  const std::string subject = NameOfPath(context, *call->GetChildren()[0]);
  const Value key = FoldedValue(context, *call->GetChildren()[1]).value_or(Value());
  const bool is_field = CalledName(*call) != "map_extract_value" && key.type().id() == LogicalTypeId::VARCHAR;
  return is_field ? subject + "." + SQLIdentifier::ToString(key.ToString()) : subject + "[" + key.ToSQLString() + "]";
}

/// A path with the root and the first keys of `other`, and nothing else of it.
std::shared_ptr<ColumnPath> PathAlong(const ColumnPath& other, size_t keys, Kind kind) {
  auto path = std::make_shared<ColumnPath>();
  path->root = other.root;
  path->root_fill = other.root_fill;
  path->keys.assign(other.keys.begin(), other.keys.begin() + static_cast<ptrdiff_t>(keys));
  path->types.assign(other.types.begin(), other.types.begin() + static_cast<ptrdiff_t>(keys + 1));
  path->kind = kind;
  return path;
}

}  // namespace

ScanColumns::ScanColumns(const LamellaTableEntry& entry, std::shared_ptr<const Table> table)
    : entry_(entry), table_columns_(entry.GetColumns().LogicalColumnCount()), table_(std::move(table)) {}

const ColumnSchema& ScanColumns::At(idx_t index) const {
  return index < table_columns_ ? entry_.ColumnAt(index)
                                : *table_->schema->FindColumn(added_.at(index - table_columns_));
}

bool ScanColumns::MayHavePaths() const {
  return std::ranges::any_of(entry_.column_types(),
                             [](const auto& column) { return column.second.IsNested() || column.second.IsJSONType(); });
}

bool ScanColumns::UsePaths(ClientContext& context, unique_ptr<Expression>& expression) {
  const auto is_used = [&](const Replacement& known) { return known.used->Equals(*expression); };
  if (std::ranges::any_of(replacements_, is_used)) return false;
  if (PathExpression::MayEndIn(*expression) || Shortcut::Of(context, *expression)) {
    if (auto replacement = ReplacementOf(context, *AsWritten(*expression))) {
      if (expression->HasAlias()) replacement->SetAlias(expression->GetAlias());
      expression = std::move(replacement);
      return true;
    }
  }
  bool changed = false;
  ExpressionIterator::EnumerateChildren(*expression,
                                        [&](unique_ptr<Expression>& child) { changed |= UsePaths(context, child); });
  return changed;
}

unique_ptr<Expression> ScanColumns::AsWritten(const Expression& expression) const {
  unique_ptr<Expression> written = expression.Copy();
  for (const Replacement& known : replacements_) written = Substituted(std::move(written), *known.used, *known.written);
  return written;
}

std::vector<const Expression*> ScanColumns::Replaced() const {
  std::vector<const Expression*> written;
  written.reserve(replacements_.size());
  for (const Replacement& known : replacements_) written.push_back(known.written.get());
  return written;
}

void ScanColumns::Offer(LogicalGet& get) const {
  for (idx_t index = get.returned_types.size(); index < size(); ++index) {
    get.returned_types.push_back(TypeOf(At(index).id));
    get.names.emplace_back(At(index).name);
  }
}

const ColumnSchema* ScanColumns::FindHidden(ClientContext& context, const Expression& written) const {
  const TableSchema& schema = entry_.definition();
  for (const ColumnSchema& hidden : schema.columns) {
    if (hidden.role != ColumnRole::kExpression || TypeOf(hidden.id) != written.GetReturnType()) continue;
    const BoundText& stored = entry_.HiddenExpression(context, hidden);
    if (stored.is_repeatable &&
        Folded(*stored.session, stored.expression->Copy())->Equals(*Folded(context, written.Copy())) &&
        ComputesAsFixedSession(context, schema.time_zone, written)) {
      return &hidden;
    }
  }
  return nullptr;
}

unique_ptr<Expression> ScanColumns::ReplacementOf(ClientContext& context, const Expression& written) {
  for (const Replacement& known : replacements_) {
    if (known.written->Equals(written)) return known.used->Copy();
  }
  const std::optional<PathExpression> path = PathExpression::Of(context, written);
  const std::optional<Shortcut> shortcut = path ? std::nullopt : Shortcut::Of(context, written);
  if (!path && !(shortcut && PathExpression::Of(context, *shortcut->operand))) return nullptr;
  unique_ptr<Expression> used = UseHidden(context, written);
  if (!used && path) used = UsePath(context, written, *path);
  if (!used && shortcut) used = UseShortcut(context, written, *shortcut);
  if (used) replacements_.push_back({written.Copy(), used->Copy()});
  return used;
}

/// An index or a key on a path keeps it in a hidden column. Reading that one lets every kind of pruning find them.
unique_ptr<Expression> ScanColumns::UseHidden(ClientContext& context, const Expression& written) {
  const ColumnSchema* hidden = FindHidden(context, written);
  if (hidden == nullptr) return nullptr;
  for (const TablePart& part : table_->parts) {
    if (!part.HoldsHidden(hidden->id)) return nullptr;
  }
  return AddColumn(hidden->id, hidden->name, written.GetReturnType());
}

unique_ptr<Expression> ScanColumns::UsePath(ClientContext& context, const Expression& written,
                                            const PathExpression& found) {
  const std::shared_ptr<const ColumnPath> path = MakePath(context, written, found);
  if (!path) return nullptr;
  unique_ptr<Expression> column = AddPath(path, NameOfPath(context, written), written.GetReturnType());
  if (found.when_missing.IsNull()) return column;
  // A path is NULL where the member is missing. A second one fills those rows, unless the value around it is NULL too.
  auto fallback = PathAlong(*path, found.input_keys - (found.needs_duckdb ? 0 : 1), path->kind);
  fallback->view = View::kConstant;
  fallback->suitable_forms = kAllForms & ~FormsOf(Form::kNull);
  fallback->constant = ToScalar(found.when_missing);
  const std::string name = found.when_missing.ToSQLString() + " for " + NameOfPath(context, *found.input);
  return Coalesce(std::move(column), AddPath(std::move(fallback), name, written.GetReturnType()));
}

unique_ptr<Expression> ScanColumns::UseShortcut(ClientContext& context, const Expression& written,
                                                const Shortcut& shortcut) {
  const Expression& operand = *shortcut.operand;
  const std::optional<PathExpression> found = PathExpression::Of(context, operand);
  if (!found || !found->when_missing.IsNull() || !(found->is_member || found->view == View::kContent)) return nullptr;
  const std::shared_ptr<ColumnPath> rest = MakePath(context, operand, *found);
  if (!rest) return nullptr;
  const auto quick = PathAlong(*rest, rest->keys.size(), KindOf(shortcut.type));
  quick->view = shortcut.integers ? View::kIntegers : View::kContent;
  quick->suitable_forms = shortcut.suitable_forms;
  quick->suitable_integers = shortcut.integers;
  quick->is_shortcut = true;
  rest->except_for = quick;
  const std::string name = NameOfPath(context, operand);
  auto first = shortcut.apply(AddPath(quick, name + "::" + shortcut.type.ToString(), shortcut.type));
  const auto other_rows = AddPath(rest, "other " + name, operand.GetReturnType());
  return Coalesce(std::move(first), Substituted(written.Copy(), operand, *other_rows));
}

std::shared_ptr<ColumnPath> ScanColumns::MakePath(ClientContext& context, const Expression& written,
                                                  const PathExpression& found) const {
  if (found.root >= table_columns_) return nullptr;
  const ColumnSchema& root = At(found.root);
  auto path = std::make_shared<ColumnPath>();
  path->root = root.id;
  path->root_fill = root.fill;
  path->keys = found.keys;
  const Shape root_shape = Shape::OfSqlType(root.sql_type);
  const Shape* shape = &root_shape;
  for (const std::string& key : found.keys) {
    if (!HasMembers(shape->type)) return nullptr;
    path->types.push_back(shape->type);
    shape = &shape->MemberAt(key);
  }
  path->types.push_back(shape->type);
  path->kind = KindOf(written.GetReturnType());
  path->view = found.view == View::kValue && !HasMembers(shape->type) ? View::kContent : found.view;
  path->suitable_forms = found.suitable_forms;
  if (path->view == View::kIntegers) path->suitable_integers = NumberRange{kMinNumber, kMaxNumber};
  if (path->view == View::kConstant) path->constant = int64_t{1};

  const LogicalType& input = found.input->GetReturnType();
  if (path->input_depth() != found.input_keys) return nullptr;
  if (!found.needs_duckdb)
    return path->view == View::kConstant || KindOfType(shape->type) == path->kind ? path : nullptr;
  const std::shared_ptr<const Expression> body =
      Substituted(written.Copy(), *found.input, BoundReferenceExpression(input, 0));
  path->make_callback = [&context, body, input] { return RowFunction::AsCallback(context, *body, {input}, false); };
  return path;
}

unique_ptr<Expression> ScanColumns::AddPath(std::shared_ptr<const ColumnPath> path, const std::string& name,
                                            const LogicalType& type) {
  if (!own_schema_) {
    own_schema_ = std::make_shared<TableSchema>(*table_->schema);
    table_ = WithMoreColumns(*table_, own_schema_);
  }
  const ColumnId id = kFirstPathColumn + added_.size();
  const Codec codec = own_schema_->FindColumn(path->root)->codec;
  own_schema_->columns.push_back({.id = id, .name = name, .kind = path->kind, .codec = codec, .path = std::move(path)});
  return AddColumn(id, name, type);
}

unique_ptr<Expression> ScanColumns::AddColumn(ColumnId id, const std::string& name, const LogicalType& type) {
  if (added_.empty()) types_ = entry_.column_types();
  types_[id] = type;
  const idx_t position = std::ranges::find(added_, id) - added_.begin();
  if (position == added_.size()) added_.push_back(id);
  return make_uniq<BoundReferenceExpression>(Identifier(name), type, table_columns_ + position);
}

}  // namespace lamella::adapter
