#include "dialect/rewriter.h"

#include <algorithm>

#include "dialect/create_table.h"
#include "dialect/habits.h"
#include "dialect/statement.h"

namespace lamella::dialect {
namespace {

constexpr std::string_view kFirstWords =
    "CREATE ALTER DROP RENAME TRUNCATE OPTIMIZE CHECK VACUUM SYSTEM SHOW BUILD BACKUP RESTORE UNDROP EXCHANGE EXPLAIN";

/// Whether `token` may be FINAL, PREWHERE or SETTINGS. `rest` yields the tokens after it.
bool MayStartQueryClause(const Token& token, Lexer rest) {
  if (token.kind != Token::Kind::kWord) return false;
  return token.Is("FINAL") || token.Is("PREWHERE") ||
         (token.Is("SETTINGS") && rest.Next().IsName() && rest.Next().Is("="));
}

bool MayHoldQueryClause(std::string_view sql) {
  Lexer lexer(sql);
  for (Token token = lexer.Next(); token.kind != Token::Kind::kEnd; token = lexer.Next()) {
    if (MayStartQueryClause(token, lexer)) return true;
  }
  return false;
}

bool MayHoldDialect(std::string_view sql) {
  Lexer lexer(sql);
  bool is_first = true;
  for (Token token = lexer.Next(); token.kind != Token::Kind::kEnd; token = lexer.Next()) {
    if (MayStartQueryClause(token, lexer) || (is_first && token.IsAnyOf(kFirstWords))) return true;
    if (token.Is("default") && Lexer(lexer).Next().Is(".")) return true;
    is_first = token.text == ";";
  }
  return false;
}

/// `EXPLAIN indexes = 1, actions = 1 query`.
std::string RewriteExplain(Cursor cursor) {
  bool indexes = false;
  bool actions = false;
  do {
    const std::string name = ToLower(cursor.Peek().Value());
    if (!IsListed(name, "indexes actions")) cursor.Refuse("EXPLAIN " + name, "there are indexes and actions");
    cursor.Next();
    cursor.Expect("=");
    (name == "indexes" ? indexes : actions) = cursor.Integer(name, 0, 1) == 1;
  } while (cursor.Accept(","));
  if (cursor.AtEnd()) cursor.FailExpecting("a query");
  return "SELECT * FROM lamella_explain(" + QuoteString(SourceOf(cursor.rest())) + (indexes ? ", true" : ", false") +
         (actions ? ", true)" : ", false)");
}

std::string CallOfCommand(const std::string& text) {
  return "CALL " + std::string(kCommandFunction) + "(" + QuoteString(text) + ")";
}

NativeStatements ReadDefinition(Cursor cursor, Reading& reading) {
  NativeStatements statements;
  for (const Step& step : ReadStatement(cursor, reading)) {
    statements.push_back(step.command ? CallOfCommand(step.text) : step.text);
  }
  Cursor head = cursor;
  if (statements.empty() && head.Accept("CREATE")) {
    head.Accept("OR REPLACE");
    if (!head.Accept("TEMPORARY")) head.Accept("TEMP");
    if (head.Sees("TABLE")) return RewriteCreateTable(cursor, reading);
    if (head.Sees("MATERIALIZED VIEW") || head.Sees("DICTIONARY")) {
      reading.Claim();
      head.Refuse(head.Sees("DICTIONARY") ? "CREATE DICTIONARY" : "CREATE MATERIALIZED VIEW",
                  "use a view, or a table that INSERT … SELECT fills");
    }
  }
  return statements;
}

/// Empty if the statement has none of our syntax, the clauses of queries aside.
NativeStatements RewriteStatement(Tokens tokens, Reading& reading) {
  Cursor cursor(tokens);
  if (cursor.Accept("EXPLAIN")) {
    cursor.Accept("PLAN");
    if (cursor.Peek().IsName() && cursor.Peek(1).Is("=")) return {RewriteExplain(cursor)};
  } else if (cursor.Peek().IsAnyOf(kFirstWords)) {
    try {
      NativeStatements statements = ReadDefinition(cursor, reading);
      if (reading.is_foreign && !statements.empty()) return statements;
    } catch (const SyntaxError&) {
      if (reading.is_foreign) throw;
    }
  }
  return {};
}

std::optional<std::vector<NativeStatements>> RewriteScript(Tokens tokens, const QueryClauseRewriter& rewrite_clauses,
                                                           bool is_changed) {
  std::vector<NativeStatements> script;
  for (auto start = tokens.begin(); start != tokens.end();) {
    const auto end = std::find_if(start, tokens.end(), [](const Token& token) { return token.Is(";"); });
    const Tokens statement(start, end);
    start = end == tokens.end() ? end : end + 1;
    if (statement.empty()) continue;
    NativeStatements& natives = script.emplace_back();
    const bool is_whole = statement.back().kind != Token::Kind::kUnterminated;
    Reading reading;
    if (is_whole) natives = RewriteStatement(statement, reading);
    is_changed |= !natives.empty();
    if (natives.empty()) natives.emplace_back(SourceOf(statement));
    for (std::string& native : natives) {
      if (!is_whole || !rewrite_clauses || !MayHoldQueryClause(native)) continue;
      if (std::optional<std::string> rewritten = rewrite_clauses(native)) {
        native = std::move(*rewritten);
        is_changed = true;
      }
    }
    if (!reading.next_command.empty()) script.push_back({CallOfCommand(reading.next_command)});
  }
  if (!is_changed) return std::nullopt;
  return script;
}

/// Doubles the quotes that CREATE and ALTER statements escape with a backslash, as both systems print them.
std::string WithDoubledQuotes(std::string_view sql) {
  std::string doubled;
  const char* copied = sql.data();
  Lexer lexer(sql);
  bool is_first = true;
  for (Token token = lexer.Next(); token.kind != Token::Kind::kEnd; token = lexer.Next()) {
    if (is_first) lexer.set_backslash_escapes(token.IsAnyOf("CREATE ALTER"));
    is_first = token.Is(";");
    if (token.kind != Token::Kind::kString || !token.text.starts_with('\'') || !lexer.backslash_escapes()) continue;
    for (size_t i = 1; i + 2 < token.text.size(); ++i) {
      if (token.text[i] != '\\' || token.text[++i] != '\'') continue;
      doubled.append(copied, &token.text[i - 1]) += '\'';
      copied = &token.text[i];
    }
  }
  return doubled.append(copied, sql.data() + sql.size());
}

}  // namespace

std::optional<std::vector<NativeStatements>> Rewrite(std::string_view written,
                                                     const QueryClauseRewriter& rewrite_clauses) {
  if (!MayHoldDialect(written)) return std::nullopt;
  const std::optional<std::string> quoted = WithForeignNamesQuoted(written);
  const std::string_view sql = quoted ? *quoted : written;
  const std::vector<Token> tokens = Tokenize(sql);
  // To DuckDB a backslash is a plain character, so it is an escape only if the text makes no sense otherwise.
  const auto with_escapes = [&] {
    const std::string doubled = WithDoubledQuotes(sql);
    return doubled == sql ? std::nullopt : RewriteScript(Tokenize(doubled), rewrite_clauses, quoted.has_value());
  };
  try {
    auto script = tokens.back().kind == Token::Kind::kUnterminated ? with_escapes() : std::nullopt;
    return script ? script : RewriteScript(tokens, rewrite_clauses, quoted.has_value());
  } catch (const SyntaxError&) {
    if (auto script = with_escapes()) return script;
    throw;
  }
}

}  // namespace lamella::dialect
