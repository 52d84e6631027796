#include "adapter/catalog/stored_expression.h"

#include <cassert>

#include "adapter/catalog/expression_settings.h"
#include "adapter/catalog/notes.h"
#include "adapter/catalog/table_entry.h"
#include "adapter/functions/instant.h"
#include "adapter/meaning/declared_meaning.h"
#include "duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp"
#include "duckdb/common/serializer/binary_deserializer.hpp"
#include "duckdb/common/serializer/binary_serializer.hpp"
#include "duckdb/common/serializer/memory_stream.hpp"
#include "duckdb/common/type_visitor.hpp"
#include "duckdb/parser/expression/columnref_expression.hpp"
#include "duckdb/parser/expression/function_expression.hpp"
#include "duckdb/parser/parsed_expression_iterator.hpp"
#include "duckdb/planner/expression_binder.hpp"

namespace lamella::adapter {
namespace {

/// Whether it calls `age` with one argument, which reads the clock. With two, it does not.
bool CountsFromToday(const ParsedExpression& expression) {
  bool found = false;
  if (expression.GetExpressionClass() == ExpressionClass::FUNCTION) {
    const auto& call = expression.Cast<FunctionExpression>();
    found = call.FunctionName() == "age" && call.GetArguments().size() < 2;
  }
  ParsedExpressionIterator::EnumerateChildren(expression,
                                              [&](const ParsedExpression& child) { found |= CountsFromToday(child); });
  return found;
}

/// Binds text over a table's columns, with each alias replaced by its expression.
class RowBinder {
 public:
  RowBinder(Binder& binder, const ExpressionScope& scope)
      : binder_(binder), scope_(scope), columns_(VisibleColumns(scope.table)) {
    vector<Identifier> names;
    vector<LogicalType> types;
    for (const ColumnSchema* column : columns_) {
      names.emplace_back(column->name);
      types.push_back(scope.types.at(column->id));
    }
    binder_.bind_context.AddGenericBinding(binder_.GenerateTableIndex(), "the table", names, types);
  }

  BoundText Bind(const std::string& text) {
    auto expression = BindPart(text);
    if (!reads_.empty()) DeclaredMeaning::OfRows(binder_.context, scope_).Apply(expression);
    return {.expression = std::move(expression), .reads = std::move(reads_)};
  }

  bool counts_from_today() const { return counts_from_today_; }

 private:
  unique_ptr<Expression> BindPart(const std::string& text) {
    auto parsed = ParseStoredExpression(binder_.context, text);
    if (parsed->HasSubquery() || parsed->HasParameter() || parsed->IsWindow()) {
      throw BinderException("A table's definition cannot hold a subquery, parameter or window function: %s", text);
    }
    counts_from_today_ |= CountsFromToday(*parsed);
    auto bound = ExpressionBinder(binder_, binder_.context).Bind(parsed);
    ResolveColumns(bound);
    return bound;
  }

  void ResolveColumns(unique_ptr<Expression>& expression) {
    if (expression->GetExpressionClass() == ExpressionClass::BOUND_SUBQUERY) {
      throw BinderException("A table's definition cannot use a macro that holds a subquery");
    }
    if (expression->GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) {
      ExpressionIterator::EnumerateChildren(*expression, [&](unique_ptr<Expression>& child) { ResolveColumns(child); });
      return;
    }
    const idx_t index = expression->Cast<BoundColumnRefExpression>().Binding().column_index.GetIndex();
    const ColumnSchema& column = *columns_[index];
    const LogicalType& type = scope_.types.at(column.id);
    reads_.insert(column.id);
    // By its place in the text, `DeclaredMeaning` tells a cast that DuckDB added to the column from one that was
    // written.
    const auto place = expression->GetQueryLocation();
    if (column.role != ColumnRole::kAlias) {
      expression = make_uniq<BoundReferenceExpression>(Identifier(column.name), type, index);
      expression->SetQueryLocation(place);
      return;
    }
    if (!expanding_.insert(column.id).second) {
      throw BinderException("Column \"%s\" is computed from itself", column.name);
    }
    expression = BoundCastExpression::AddCastToType(binder_.context, BindPart(column.expression), type);
    expression->SetQueryLocation(place);
    expanding_.erase(column.id);
  }

  Binder& binder_;
  const ExpressionScope& scope_;
  std::vector<const ColumnSchema*> columns_;
  std::set<ColumnId> reads_;
  std::set<ColumnId> expanding_;
  bool counts_from_today_ = false;
};

/// Whether it is a function such as `now()` or `current_schema()`. A bound expression cannot tell, because DuckDB turns
/// these calls into constants as it binds. It marks them as constant only within a query, but so it does the functions
/// of the time zone, which is fixed here. Those all take arguments.
bool ReadsClockOrSession(const CatalogEntry& entry) {
  if (entry.type != CatalogType::SCALAR_FUNCTION_ENTRY) return false;
  for (const char* name : {"getvariable", "current_setting", "current_schemas", "in_search_path"}) {
    if (entry.name == name) return true;
  }
  return std::ranges::any_of(entry.Cast<ScalarFunctionCatalogEntry>().functions.functions, [](const auto& overload) {
    return overload->GetStability() != FunctionStability::CONSISTENT &&
           std::ranges::all_of(overload->GetSignature().GetParameters(), &FunctionParameter::IsVariadic);
  });
}

BoundText BindWithBuiltIns(ClientContext& session, const ExpressionScope& scope, const std::string& text) {
  bool is_built_in = true;
  const auto binder = Binder::CreateBinder(session);
  // Built-in functions come first, so that no macro, made now or later, takes the place of one.
  binder->SetSearchPath(Catalog::GetSystemCatalog(session), Identifier::DefaultSchema());
  binder->SetCatalogLookupCallback([&](CatalogEntry& entry) {
    is_built_in &= (entry.internal || entry.ParentCatalog().IsSystemCatalog()) && !ReadsClockOrSession(entry);
  });
  RowBinder row_binder(*binder, scope);
  BoundText bound = row_binder.Bind(text);
  bound.is_repeatable = is_built_in && !bound.expression->IsVolatile() && !row_binder.counts_from_today();
  return bound;
}

/// The result is cast to `type`, unless that is ANY.
BoundText BindInFixedSession(ClientContext& context, const ExpressionScope& scope, const std::string& text,
                             const LogicalType& type) {
  const shared_ptr<ClientContext> session = MakeFixedSession(*context.db, scope.table.time_zone);
  BoundText bound;
  try {
    session->RunFunctionInTransaction([&] {
      bound = BindWithBuiltIns(*session, scope, text);
      if (type.id() == LogicalTypeId::ANY) return;
      bound.expression = BoundCastExpression::AddCastToType(*session, std::move(bound.expression), type);
    });
  } catch (const std::exception& exception) {
    const ErrorData error(exception);
    if (error.Type() != ExceptionType::CATALOG) throw;
    throw BinderException("A key, index or TTL may use only built-in functions and types, unlike %s: %s", text,
                          error.RawMessage());
  }
  // Some functions look up a cast or a collation as they run, which needs a transaction. This one holds no database.
  session->transaction.BeginTransaction();
  bound.session = session;
  return bound;
}

}  // namespace

BoundText BindRowExpression(ClientContext& context, const ExpressionScope& scope, const std::string& text,
                            const catalog_entry_callback_t& on_lookup) {
  SettingOverride settings(context);
  settings.UseClock(scope.table.time_zone);
  const auto binder = Binder::CreateBinder(context);
  binder->SetSearchPath(scope.schema.ParentCatalog(), scope.schema.name);
  if (on_lookup) binder->SetCatalogLookupCallback(on_lookup);
  return RowBinder(*binder, scope).Bind(text);
}

BoundText BindKeyExpression(ClientContext& context, const ExpressionScope& scope, const std::string& text) {
  BoundText bound = BindInFixedSession(context, scope, text, LogicalType::ANY);
  if (!bound.is_repeatable) {
    throw BinderException(
        "%s is volatile: a key, index or TTL must always give the same value for the same row. Store the value in a "
        "column with a DEFAULT, and use that",
        text);
  }
  return bound;
}

BoundText BindHiddenColumn(ClientContext& context, const ExpressionScope& scope, const ColumnSchema& column) {
  return BindInFixedSession(context, scope, column.expression, scope.types.at(column.id));
}

unique_ptr<Expression> BindColumnValue(ClientContext& context, const ExpressionScope& scope, ColumnRole role,
                                       const std::string& text, const LogicalType& type) {
  assert(role != ColumnRole::kExpression);
  SettingOverride settings(context);
  settings.UseClock(scope.table.time_zone);
  if (role == ColumnRole::kMaterialized) settings.UseDefaultSemantics();
  auto value = BindRowExpression(context, scope, text).expression;
  if (type.id() == LogicalTypeId::ANY) return value;
  return BoundCastExpression::AddCastToType(context, std::move(value), type);
}

unique_ptr<Expression> BindStoredExpression(ClientContext& context, const LamellaTableEntry& entry,
                                            const ColumnSchema& column) {
  auto value = BindColumnValue(context, entry.scope(), column.role, column.expression, entry.TypeOf(column.id));
  ConvertToZoneOf(context, entry.scope(), column, value);
  return value;
}

unique_ptr<ParsedExpression> ParseStoredExpression(ClientContext& context, const std::string& text) {
  return StoredTextParser(context).ParseSingleExpression(text);
}

std::string TextOverRow(const ParsedExpression& expression, const Identifier& table_name, const TableSchema& table) {
  const auto is_column = [&](const Identifier& name) {
    return std::ranges::any_of(table.columns, [&](const ColumnSchema& column) { return name == column.name; });
  };
  const auto copy = expression.Copy();
  const auto shorten = [&](vector<Identifier>& path, ptrdiff_t least_names) {
    const auto named = std::ranges::find(path, table_name);
    if (path.end() - named < least_names || !is_column(named[1])) return;
    if (named == path.begin() || !is_column(path.front())) path.erase(path.begin(), named + 1);
  };
  const std::function<void(ParsedExpression&)> visit = [&](ParsedExpression& part) {
    if (part.GetExpressionClass() == ExpressionClass::COLUMN_REF) {
      shorten(part.Cast<ColumnRefExpression>().ColumnNamesMutable(), 2);
    } else if (part.GetExpressionClass() == ExpressionClass::FUNCTION) {  // As in `t.c.lower()`.
      QualifiedName& name = part.Cast<FunctionExpression>().GetQualifiedNameMutable();
      vector<Identifier> path(name.Path().begin(), name.Path().end());
      shorten(path, 3);
      if (path.size() < name.Path().size()) name = QualifiedName::FromPath(std::move(path));
    }
    ParsedExpressionIterator::EnumerateChildren(part, visit);
  };
  visit(*copy);
  return copy->ToString();
}

std::string TextOfConstant(ClientContext& context, const ParsedExpression& expression, const ColumnList& columns) {
  const std::function<void(unique_ptr<ParsedExpression>&)> resolve = [&](unique_ptr<ParsedExpression>& part) {
    if (part->GetExpressionClass() != ExpressionClass::COLUMN_REF) {
      return ParsedExpressionIterator::EnumerateChildren(*part, resolve);
    }
    const Identifier name = part->Cast<ColumnRefExpression>().GetColumnName();
    if (!columns.ColumnExists(name)) return;
    if (auto call = Binder::CreateBinder(context)->GetSQLValueFunction(name)) part = std::move(call);
  };
  auto copy = expression.Copy();
  resolve(copy);
  return copy->ToString();
}

std::string RenameInExpression(ClientContext& context, const std::string& text, const std::string& from,
                               const std::string& to) {
  const auto parsed = ParseStoredExpression(context, text);
  bool renamed = false;
  ParsedExpressionIterator::VisitExpressionMutable<ColumnRefExpression>(*parsed, [&](ColumnRefExpression& reference) {
    Identifier& name = reference.ColumnNamesMutable().front();
    if (name != from) return;
    name = Identifier(to);
    renamed = true;
  });
  return renamed ? parsed->ToString() : text;
}

std::string TypeToText(const LogicalType& type) {
  std::string text = TypeVisitor::VisitReplace(type, [](const LogicalType& part) {
                       return part.HasAlias() && !part.IsJSONType() ? part.WithAlias("") : part;
                     }).ToString();
  if (type.id() == LogicalTypeId::VARCHAR && !StringType::GetCollation(type).empty()) {
    text = "VARCHAR COLLATE " + StringType::GetCollation(type);
  }
  return text;
}

LogicalType TypeOfText(ClientContext& context, SchemaCatalogEntry& schema, const std::string& text) {
  LogicalType type = StoredTextParser(context).ParseColumnDefinition("c " + text).Type();
  const auto binder = Binder::CreateBinder(context);
  binder->SetSearchPath(schema.ParentCatalog(), schema.name);
  binder->BindLogicalType(type);
  return type;
}

void NoteExactType(ColumnSchema& column, const LogicalType& type) {
  column.notes.erase(kExactTypeNote);
  if (!TypeVisitor::Contains(type, [](const LogicalType& part) { return part.IsAggregateState(); })) return;
  MemoryStream stream;
  BinarySerializer::Serialize(type, stream);
  column.notes[kExactTypeNote].assign(const_char_ptr_cast(stream.GetData()), stream.GetPosition());
}

std::optional<LogicalType> ExactTypeOf(const ColumnSchema& column) {
  std::string bytes = NoteOf(column.notes, kExactTypeNote);
  if (bytes.empty()) return std::nullopt;
  MemoryStream stream(data_ptr_cast(bytes.data()), bytes.size());
  BinaryDeserializer deserializer(stream);
  deserializer.Begin();
  return LogicalType::Deserialize(deserializer);
}

void CheckTimeZone(ClientContext& context, const std::string& zone) {
  if (zone == SessionTimeZone(context)) return;
  const auto result = Connection(*context.db).Query("SET SESSION TimeZone = " + SQLString(zone));
  if (result->HasError()) throw BinderException("The table's time zone is not valid: %s", result->GetError());
}

std::vector<const ColumnSchema*> VisibleColumns(const TableSchema& table) {
  std::vector<const ColumnSchema*> columns;
  for (const ColumnSchema& column : table.columns) {
    if (column.role != ColumnRole::kExpression) columns.push_back(&column);
  }
  return columns;
}

}  // namespace lamella::adapter
