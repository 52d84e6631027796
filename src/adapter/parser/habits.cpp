#include "adapter/parser/habits.h"

#include "dialect/habits.h"
#include "duckdb/planner/operator/logical_extension_operator.hpp"
#include "duckdb/planner/operator_extension.hpp"

namespace lamella::adapter {
namespace {

ParserExtensionParseResult AfterSyntaxError(ParserExtensionInfo* /*info*/, const vector<SimpleToken>& tokens) {
  std::string sql;
  for (const SimpleToken& token : tokens) sql += token.text + "\n";
  const std::optional<std::string> advice = dialect::AdviceOnSyntax(sql);
  if (!advice) return {};
  ParserExtensionParseResult refusal(*advice);
  refusal.consumed_tokens = -1;
  return refusal;
}

/// DuckDB calls this while it handles the error of a statement that it could not bind.
BoundStatement AfterBinderError(ClientContext& /*context*/, Binder& /*binder*/, OperatorExtensionInfo* /*info*/,
                                SQLStatement& /*statement*/) {
  try {
    throw;
  } catch (const std::exception& exception) {
    const ErrorData error(exception);
    auto facts = error.ExtraInfo();
    if (facts["error_subtype"] != "MISSING_ENTRY" || !facts["type"].ends_with("Function")) return {};
    if (const auto advice = dialect::AdviceOnFunction(facts["name"])) throw CatalogException(facts, *advice);
    return {};
  }
}

class MissingFunctions : public OperatorExtension {
 public:
  MissingFunctions() { Bind = AfterBinderError; }

  std::string GetName() override { return "lamella_habits"; }
  unique_ptr<LogicalExtensionOperator> Deserialize(Deserializer& /*deserializer*/) override { return nullptr; }
};

}  // namespace

void RegisterHabits(ExtensionLoader& loader) {
  DBConfig& config = DBConfig::GetConfig(loader.GetDatabaseInstance());
  ParserExtension syntax;
  syntax.parse_function = AfterSyntaxError;
  ParserExtension::Register(config, std::move(syntax));
  OperatorExtension::Register(config, make_shared_ptr<MissingFunctions>());
}

}  // namespace lamella::adapter
