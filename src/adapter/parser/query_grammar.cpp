#include "adapter/parser/query_grammar.h"

#include "adapter/host.h"
#include "dialect/habits.h"
#include "duckdb/common/exception/parser_exception.hpp"
#include "duckdb/parser/grammar_extension.hpp"
#include "duckdb/parser/peg/compiled_grammar.hpp"
#include "duckdb/parser/peg/tokenizer/parser_tokenizer.hpp"

namespace lamella::adapter {
namespace {

class QueryClauses : public GrammarExtension {
 public:
  QueryClauses() : GrammarExtension("lamella", "FINAL, PREWHERE and SETTINGS") {}

  vector<GrammarChange> GetChanges() const override {
    vector<GrammarChange> changes;
    for (const char* rule : {
             "FinalWord <- 'FINAL'",
             "PrewhereClause <- 'PREWHERE' Expression",
             "SettingsClause <- 'SETTINGS' QuerySetting (',' QuerySetting)*",
             "QuerySetting <- Identifier '=' '-'? (NumberLiteral / StringLiteral / ColLabel)",
             "FinalThenAlias <- FinalWord TableAliasAs",
             "AliasThenFinal <- TableAlias FinalWord?",
             "DeleteSource <- 'DELETE' 'FROM' TargetOptAlias DeleteUsingClause?",
             "UpdateSource <- 'UPDATE' UpdateTarget UpdateSetClauseList FromClause?",
             "CopiedFinalTable <- BaseTableName FinalWord InsertColumnList?",
             "CopyFinalTable <- CopiedFinalTable 'TO' CopyFileName CopyOptions?",
             // As an expression, `AT (VERSION => 1)` would be a call.
             "PrewhereAsAlias <- 'PREWHERE' AtClause",
         }) {
      changes.push_back(GrammarChange::AddRule(rule));
    }
    for (
        const char* rule : {
            ("BaseTableRef <- TableAliasColon? BaseTableName (FinalThenAlias / AliasThenFinal)? AtClause? FinalWord? "
             "SampleClause?"),
            "TableStatement <- 'TABLE' BaseTableName FinalWord?",
            "DescribeBaseTableName <- BaseTableName FinalWord?",
            ("SimpleSelect <- SelectFrom PrewhereClause? WhereClause? GroupByClause? HavingClause? WindowClause? "
             "QualifyClause? SelectSampleClause? SettingsClause?"),
            "SelectParens <- Parens(SelectStatementInternal) SettingsClause?",
            "SelectStatementInternal <- WithClause? SelectSetOpChain ResultModifiers? SettingsClause?",
            "DeleteStatement <- WithClause? DeleteSource PrewhereClause? WhereClause? ReturningClause? SettingsClause?",
            "UpdateStatement <- WithClause? UpdateSource PrewhereClause? WhereClause? ReturningClause? SettingsClause?",
            // The new words are not reserved, and the grammar never gives back an alias that it has taken. So wherever
            // an alias needs no AS, a clause is tried first: in `FROM t PREWHERE a = 1`, it is found inside the table.
            "TableAlias <- PrewhereAsAlias / PrewhereClause / SettingsClause / TableAliasAs / TableAliasWithoutAs",
            "TargetOptAlias <- BaseTableName (PrewhereClause / SettingsClause / TargetAlias)?",
            "ExpressionOptIdentifier <- Expression (SettingsClause / BareColLabel)?",
        }) {
      changes.push_back(GrammarChange::ReplaceRule(rule));
    }
    changes.push_back(GrammarChange::AddChoice("CopyVariations", "CopyFinalTable"));
    return changes;
  }
};

const CompiledGrammar& ExtendedGrammar() {
  static const shared_ptr<CompiledGrammar> kGrammar = [] {
    QueryClauses clauses;
    return CompiledGrammar::Create({clauses});
  }();
  return *kGrammar;
}

/// By the id of a rule. DuckDB's own rules have the same ids in every grammar.
std::vector<std::optional<Phrase::Kind>> KindsOfRules() {
  using enum Phrase::Kind;
  std::vector<std::optional<Phrase::Kind>> kinds;
  for (const auto& [rule, kind] : std::initializer_list<std::pair<const char*, Phrase::Kind>>{
           {"SelectStatementInternal", kQuery},
           {"SelectParens", kQuery},
           {"SimpleSelect", kSelect},
           {"DeleteStatement", kChange},
           {"UpdateStatement", kChange},
           {"MergeIntoStatement", kMerge},
           {"MergeMatch", kMergeClause},
           {"SelectFrom", kSource},
           {"DeleteSource", kSource},
           {"UpdateSource", kSource},
           {"WithClause", kAside},
           {"ResultModifiers", kAside},
           {"ValuesClause", kAside},
           {"PivotStatement", kAside},
           {"UnpivotStatement", kAside},
           {"WhereClause", kWhere},
           {"PrewhereClause", kPrewhere},
           {"SettingsClause", kSettings},
           {"QuerySetting", kSetting},
           {"BaseTableRef", kTable},
           {"TargetOptAlias", kTarget},
           {"UpdateTarget", kTarget},
           {"TableStatement", kWholeTable},
           {"DescribeBaseTableName", kWholeTable},
           {"CopiedFinalTable", kCopiedTable},
           {"BaseTableName", kName},
           {"TableAliasAs", kAlias},
           {"TableAliasWithoutAs", kAlias},
           {"TargetAlias", kAlias},
           {"UpdateAlias", kAlias},
           {"TableAliasColon", kPrefixAlias},
           {"InsertColumnList", kColumns},
           {"AtClause", kTimeTravel},
           {"FinalWord", kFinal},
       }) {
    const auto id = static_cast<size_t>(ExtendedGrammar().GetRule(rule)->rule_id);
    kinds.resize(std::max(kinds.size(), id + 1));
    kinds[id] = kind;
  }
  return kinds;
}

std::optional<Phrase::Kind> KindOfPhrase(const ParseResult& result) {
  static const std::vector<std::optional<Phrase::Kind>> kKinds = KindsOfRules();
  if (result.type != ParseResultType::LIST || !result.GetRule()) return std::nullopt;
  const auto id = static_cast<size_t>(result.GetRule()->rule_id);
  return id < kKinds.size() ? kKinds[id] : std::nullopt;
}

/// Pushes the results within `result`, the first one last. False if it is a token.
bool PushChildren(ParseResult& result, std::vector<ParseResult*>& stack) {
  const auto push_all = [&](const auto& children) {
    for (idx_t position = children.size(); position > 0; --position) stack.push_back(&children[position - 1].get());
  };
  switch (result.type) {
    case ParseResultType::LIST:
      push_all(result.Cast<ListParseResult>().GetChildren());
      return true;
    case ParseResultType::REPEAT:
      push_all(result.Cast<RepeatParseResult>().GetChildren());
      return true;
    case ParseResultType::CHOICE:
      stack.push_back(&result.Cast<ChoiceParseResult>().GetResult());
      return true;
    case ParseResultType::OPTIONAL:
      if (auto& optional = result.Cast<OptionalParseResult>(); optional.HasResult()) {
        stack.push_back(&optional.GetResult());
      }
      return true;
    default:
      return false;
  }
}

/// Uses a stack of its own, so that nesting of any depth is safe. A null on it closes the innermost phrase.
std::vector<Phrase> PhrasesOf(ParseResult& root) {
  std::vector<Phrase> phrases;
  std::optional<size_t> open;
  size_t last_token_end = 0;
  for (std::vector<ParseResult*> stack = {&root}; !stack.empty();) {
    ParseResult* result = stack.back();
    stack.pop_back();
    if (result == nullptr) {
      phrases[*open].end = last_token_end;
      open = phrases[*open].parent;
      continue;
    }
    const QueryLocation location = result->GetLocation();
    if (const auto kind = KindOfPhrase(*result); kind && location.IsValid()) {
      if (open) phrases[*open].children.push_back(phrases.size());
      phrases.push_back({.kind = *kind, .begin = location.offset, .parent = open});
      open = phrases.size() - 1;
      stack.push_back(nullptr);
    }
    if (!PushChildren(*result, stack) && location.IsValid()) last_token_end = location.offset + location.length;
  }
  return phrases;
}

struct Recognition {
  /// Unset after a syntax error.
  std::optional<std::vector<Phrase>> phrases;
  /// The furthest token that the grammar reached.
  QueryLocation furthest;
};

Recognition Recognize(const CompiledGrammar& grammar, const std::string& statement) {
  ParserTokenizerBehavior behavior(statement);
  grammar.GetTokenizer().TokenizeInput(behavior);
  TokenIterator tokens(behavior);
  vector<MatcherSuggestion> suggestions;
  ParseResultAllocator results;
  ArenaAllocator process_memory(Allocator::DefaultAllocator());
  ArenaAllocator cache_memory(Allocator::DefaultAllocator());
  ParserPackratCache cache(cache_memory, 0, tokens.Size());
  idx_t furthest = 0;
  MatchContext context(suggestions, results, process_memory, furthest, MatchMode::BUILD_PARSE_RESULT,
                       IdentifierCaseMode::PRESERVE_CASE, &cache);
  MatchState state(tokens, context);
  const MatcherResult match = grammar.TopLevelStatementMatcher().MatchParseResult(state);
  if (match.IsSuccess()) return {.phrases = PhrasesOf(*match.GetParseResult())};

  furthest = std::min(furthest, tokens.Size() - 1);
  if (furthest > 0 && tokens.GetToken(furthest).type == TokenType::END_OF_INPUT) --furthest;
  return {.furthest = QueryLocation(tokens.GetToken(furthest).offset, tokens.GetToken(furthest).length)};
}

}  // namespace

std::vector<Phrase> FindPhrases(const std::string& statement) {
  Recognition extended = Recognize(ExtendedGrammar(), statement);
  if (extended.phrases) return std::move(*extended.phrases);
  // An alias called `prewhere` can look like the start of the clause. The statement's FINALs count all the same.
  Recognition native = Recognize(*CompiledGrammar::DefaultGrammar(), statement);
  if (native.phrases) return std::move(*native.phrases);
  const QueryLocation error = extended.furthest;
  if (error.offset <= native.furthest.offset) return {};
  if (const auto advice = dialect::AdviceOnSyntax(statement)) throw ParserException(*advice);
  throw ParserException::SyntaxError(
      statement, "syntax error at or near \"" + statement.substr(error.offset, error.length) + "\"", error);
}

}  // namespace lamella::adapter
