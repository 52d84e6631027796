#include "adapter/parser/table_keywords.h"

#include "adapter/catalog/catalog.h"
#include "adapter/parser/final.h"
#include "dialect/lexer.h"
#include "duckdb/parser/expression/constant_expression.hpp"
#include "duckdb/parser/statement/select_statement.hpp"
#include "duckdb/parser/tableref/basetableref.hpp"
#include "duckdb/parser/tableref/subqueryref.hpp"

namespace lamella::adapter {
namespace {

const string& TextOfArgument(const Value& value) {
  if (value.IsNull()) throw BinderException("a table's name or alias cannot be NULL");
  return StringValue::Get(value);
}

unique_ptr<BaseTableRef> NamedTable(const Value& parts) {
  if (parts.IsNull() || ListValue::GetChildren(parts).empty()) throw BinderException("a table's name is missing");
  vector<Identifier> path;
  for (const Value& part : ListValue::GetChildren(parts)) path.emplace_back(TextOfArgument(part));
  auto table = make_uniq<BaseTableRef>();
  table->SetQualifiedName(QualifiedName::FromPath(std::move(path)));
  return table;
}

/// Resolves the name as the binder is about to.
bool NamesLamellaTable(Binder& binder, const QualifiedName& name, optional_ptr<BoundAtClause> at = nullptr) {
  const auto cte = binder.GetCTEBinding(BindingAlias(name.Schema(), name.Name()));
  if (cte && cte->CanBeReferenced()) return false;
  const EntryLookupInfo lookup(CatalogType::TABLE_ENTRY, binder.BindTableName(name), at, QueryErrorContext());
  auto entry = binder.EntryRetriever().GetEntry(lookup, OnEntryNotFound::RETURN_NULL);
  return entry && entry->type == CatalogType::TABLE_ENTRY && LamellaCatalog::Is(entry->ParentCatalog());
}

unique_ptr<TableRef> BindFinalKeyword(ClientContext& /*context*/, TableFunctionBindInput& input) {
  const string& word = TextOfArgument(input.inputs[0]);
  auto table = NamedTable(input.inputs[1]);
  // A view that is read AT a version hands that on to its tables.
  std::optional<BoundAtClause> at = TimeTravelOf(input.binder->EntryRetriever().GetAtClause().get());
  if (input.inputs.size() > 2) at.emplace(Identifier(TextOfArgument(input.inputs[2])), input.inputs[3]);
  const auto read_at = [&](const std::string& unit) {
    table->at_clause =
        make_uniq<AtClause>(Identifier(unit), ConstantExpression::FromValue(at ? at->GetValue() : Value()));
  };
  if (NamesLamellaTable(*input.binder, table->GetQualifiedName(), at ? &*at : nullptr)) {
    read_at(std::string(kFinalUnit) + (at ? " " + at->Unit().GetIdentifierName() : ""));
  } else if (word.empty()) {
    throw BinderException("FINAL needs a Lamella table, and %s is not one", table->ToString());
  } else {
    table->alias = Identifier(word);
    if (at && input.inputs.size() > 2) read_at(at->Unit().GetIdentifierName());
  }
  return table;
}

unique_ptr<TableRef> BindPrewhereKeyword(ClientContext& /*context*/, TableFunctionBindInput& input) {
  const string& column = TextOfArgument(input.inputs[1]);
  auto table = NamedTable(input.inputs[2]);
  if (!NamesLamellaTable(*input.binder, table->GetQualifiedName())) {
    table->alias = Identifier(TextOfArgument(input.inputs[0]));
    table->column_name_alias = {Identifier(column)};
    return table;
  }
  Parser parser = Parser::GetBuiltinParser();
  parser.ParseQuery("FROM " + table->ToString() + " WHERE lamella_prewhere(" + dialect::QuoteName(column) +
                    "::BOOLEAN)");
  return make_uniq<SubqueryRef>(unique_ptr_cast<SQLStatement, SelectStatement>(std::move(parser.statements.front())),
                                table->Table());
}

unique_ptr<Expression> BindFinalAfterTarget(FunctionBindExpressionInput& input) {
  if (!input.children[0]->IsFoldable()) throw BinderException("a table's name must be a constant");
  const Value name = ExpressionExecutor::EvaluateScalar(input.context, *input.children[0]);
  const auto table = NamedTable(name.DefaultCastAs(LogicalType::LIST(LogicalType::VARCHAR)));
  if (NamesLamellaTable(*Binder::CreateBinder(input.context), table->GetQualifiedName())) {
    throw BinderException(
        "FINAL cannot follow %s, the table that the statement changes: it changes every version that matches. For an "
        "alias, write AS final",
        table->ToString());
  }
  return make_uniq<BoundConstantExpression>(Value::BOOLEAN(true));
}

}  // namespace

void RegisterTableKeywords(ExtensionLoader& loader) {
  const LogicalType name = LogicalType::LIST(LogicalType::VARCHAR);
  TableFunctionSet finals{Identifier(string(kFinalFunction))};
  for (const vector<LogicalType>& arguments : {vector<LogicalType>{LogicalType::VARCHAR, name},
                                               {LogicalType::VARCHAR, name, LogicalType::VARCHAR, LogicalType::ANY}}) {
    TableFunction final(Identifier(string(kFinalFunction)), arguments, nullptr);
    final.bind_replace = BindFinalKeyword;
    finals.AddFunction(std::move(final));
  }
  loader.RegisterFunction(std::move(finals));

  TableFunction prewhere(Identifier(string(kPrewhereColumnFunction)),
                         {LogicalType::VARCHAR, LogicalType::VARCHAR, name}, nullptr);
  prewhere.bind_replace = BindPrewhereKeyword;
  loader.RegisterFunction(std::move(prewhere));

  ScalarFunction is_alias(Identifier(string(kFinalIsAliasFunction)), {name}, LogicalType::BOOLEAN, nullptr);
  is_alias.SetBindExpressionCallback(BindFinalAfterTarget);
  loader.RegisterFunction(std::move(is_alias));
}

}  // namespace lamella::adapter
