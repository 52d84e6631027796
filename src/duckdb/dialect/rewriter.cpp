#include "dialect/rewriter.h"

#include <algorithm>

#include "dialect/create_table.h"
#include "dialect/query.h"
#include "dialect/statement.h"

namespace lamella::dialect {
namespace {

constexpr std::string_view kFirstWords =
    "CREATE ALTER DROP RENAME TRUNCATE OPTIMIZE CHECK VACUUM SYSTEM SHOW BUILD EXPLAIN";

bool IsQueryKeyword(const Token& token) {
  return token.kind == Token::Kind::kWord && (token.Is("FINAL") || token.Is("PREWHERE") || token.Is("SETTINGS"));
}

bool MayHoldDialect(std::string_view sql) {
  Lexer lexer(sql);
  bool is_first = true;
  for (Token token = lexer.Next(); token.kind != Token::Kind::kEnd; token = lexer.Next()) {
    if (IsQueryKeyword(token) || (is_first && token.IsAnyOf(kFirstWords))) return true;
    is_first = token.text == ";";
  }
  return false;
}

/// `EXPLAIN indexes = 1, actions = 1 query`.
std::string RewriteExplain(Cursor cursor) {
  std::string options;
  do {
    const std::string name = ToLower(cursor.Peek().Value());
    if (!IsListed(name, "indexes actions")) cursor.Refuse("EXPLAIN " + name, "there are indexes and actions");
    cursor.Next();
    cursor.Expect("=");
    options += ", " + name + (cursor.Integer(name, 0, 1) == 1 ? " := true" : " := false");
  } while (cursor.Accept(","));
  if (cursor.AtEnd()) cursor.FailExpecting("a query");
  const std::string query = RewriteQuery(cursor.rest()).value_or(std::string(SourceOf(cursor.rest())));
  return "SELECT * FROM lamella_explain(" + QuoteString(query) + options + ")";
}

NativeStatements ReadDefinition(Cursor cursor, Reading& reading) {
  Cursor head = cursor;
  if (head.Accept("CREATE")) {
    head.Accept("OR REPLACE");
    if (!head.Accept("TEMPORARY")) head.Accept("TEMP");
    if (head.Sees("TABLE")) return RewriteCreateTable(cursor, reading);
    if (head.Sees("MATERIALIZED VIEW") || head.Sees("DICTIONARY")) {
      reading.Claim();
      head.Refuse(head.Sees("DICTIONARY") ? "CREATE DICTIONARY" : "CREATE MATERIALIZED VIEW",
                  "use a view, or a table that INSERT … SELECT fills");
    }
  }
  NativeStatements statements;
  for (const Step& step : ReadStatement(cursor, reading)) {
    statements.push_back(step.command ? "CALL " + std::string(kCommandFunction) + "(" + QuoteString(step.text) + ")"
                                      : step.text);
  }
  return statements;
}

/// Empty if the statement has none of our syntax.
NativeStatements RewriteStatement(Tokens tokens) {
  Cursor cursor(tokens);
  if (cursor.Accept("EXPLAIN")) {
    cursor.Accept("PLAN");
    if (cursor.Peek().IsName() && cursor.Peek(1).Is("=")) return {RewriteExplain(cursor)};
  } else if (cursor.Peek().IsAnyOf(kFirstWords)) {
    Reading reading;
    try {
      NativeStatements statements = ReadDefinition(cursor, reading);
      if (reading.is_foreign && !statements.empty()) return statements;
    } catch (const SyntaxError&) {
      if (reading.is_foreign) throw;
    }
  }
  if (std::ranges::none_of(tokens, IsQueryKeyword)) return {};
  std::optional<std::string> query = RewriteQuery(tokens);
  return query ? NativeStatements{std::move(*query)} : NativeStatements{};
}

}  // namespace

std::optional<std::vector<NativeStatements>> Rewrite(std::string_view sql) {
  if (!MayHoldDialect(sql)) return std::nullopt;
  const std::vector<Token> tokens = Tokenize(sql);
  std::vector<NativeStatements> script;
  bool is_changed = false;
  for (auto start = tokens.begin(); start != tokens.end();) {
    const auto end = std::find_if(start, tokens.end(), [](const Token& token) { return token.Is(";"); });
    const Tokens statement(start, end);
    start = end == tokens.end() ? end : end + 1;
    if (statement.empty()) continue;
    NativeStatements& natives = script.emplace_back();
    if (statement.back().kind != Token::Kind::kUnterminated) natives = RewriteStatement(statement);
    is_changed |= !natives.empty();
    if (natives.empty()) natives.emplace_back(SourceOf(statement));
  }
  if (!is_changed) return std::nullopt;
  return script;
}

}  // namespace lamella::dialect
