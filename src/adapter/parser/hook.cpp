#include "adapter/parser/hook.h"

#include "adapter/parser/habits.h"
#include "adapter/parser/query_clauses.h"
#include "adapter/parser/table_keywords.h"
#include "dialect/rewriter.h"
#include "dialect/types.h"
#include "duckdb/common/exception/parser_exception.hpp"
#include "duckdb/parser/statement/multi_statement.hpp"

namespace lamella::adapter {
namespace {

void ParseNative(const string& sql, const ParserOptions& options, vector<unique_ptr<SQLStatement>>& statements) {
  Parser parser(options);
  try {
    parser.ParseQuery(sql);
  } catch (const ParserException& exception) {
    // The position is in the rewritten text, so that is what must be shown with it.
    ErrorData error(exception);
    error.AddErrorLocation(sql);
    throw ParserException(error.RawMessage());
  }
  std::ranges::move(parser.statements, std::back_inserter(statements));
}

/// DuckDB drops the errors that an override returns, so this throws them.
ParserOverrideResult ParseDialect(ParserExtensionInfo* /*info*/, const string& sql, ParserOptions& options) {
  std::optional<std::vector<dialect::NativeStatements>> script;
  try {
    script = dialect::Rewrite(sql, RewriteQueryClauses);
  } catch (const dialect::SyntaxError& error) {
    const std::optional<size_t> offset = error.OffsetIn(sql);
    throw ParserException::SyntaxError(sql, error.what(), offset ? optional_idx(*offset) : optional_idx());
  }
  if (!script) return ParserOverrideResult();

  ParserOptions native_options = options;
  native_options.parser_override_setting = AllowParserOverride::DEFAULT_OVERRIDE;
  vector<unique_ptr<SQLStatement>> statements;
  for (const dialect::NativeStatements& natives : *script) {
    if (natives.size() == 1) {
      ParseNative(natives.front(), native_options, statements);
      continue;
    }
    vector<unique_ptr<SQLStatement>> steps;
    for (const std::string& native : natives) ParseNative(native, native_options, steps);
    auto group = make_uniq<MultiStatement>();
    group->query = dialect::Join(natives, "; ");
    for (unique_ptr<SQLStatement>& step : steps) {
      // DuckDB expands only one level.
      if (step->type == StatementType::MULTI_STATEMENT) {
        std::ranges::move(step->Cast<MultiStatement>().statements, std::back_inserter(group->statements));
      } else {
        group->statements.push_back(std::move(step));
      }
    }
    statements.push_back(std::move(group));
  }
  return ParserOverrideResult(std::move(statements));
}

}  // namespace

void RegisterDialect(ExtensionLoader& loader) {
  DBConfig& config = DBConfig::GetConfig(loader.GetDatabaseInstance());
  ParserExtension extension;
  extension.parser_override = ParseDialect;
  ParserExtension::Register(config, std::move(extension));
  config.SetOptionByName("allow_parser_override_extension", Value("fallback"));

  RegisterHabits(loader);
  RegisterTableKeywords(loader);
  for (const dialect::TypeAlias& alias : dialect::TypeAliases()) {
    loader.RegisterType(string(alias.name), TransformStringToLogicalTypeId(string(alias.duckdb_type)));
  }
}

}  // namespace lamella::adapter
