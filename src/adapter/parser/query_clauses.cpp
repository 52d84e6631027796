#include "adapter/parser/query_clauses.h"

#include <algorithm>
#include <cassert>
#include <map>

#include "adapter/parser/query_grammar.h"
#include "adapter/parser/table_keywords.h"
#include "dialect/lexer.h"

namespace lamella::adapter {
namespace {

class ClauseRewriter {
 public:
  explicit ClauseRewriter(const std::string& statement) : sql_(statement), phrases_(FindPhrases(statement)) {}

  std::optional<std::string> Run() {
    for (const Phrase& phrase : phrases_) Read(phrase);
    for (const Phrase& phrase : phrases_) {
      if (phrase.kind == Part::kSelect || phrase.kind == Part::kChange) RewriteConditions(phrase);
    }
    for (const auto& [scope, settings] : settings_) {
      if (settings.applied) Replace(settings.clause->begin, settings.clause->end, "");
    }
    if (edits_.empty()) return std::nullopt;

    std::string rewritten;
    size_t copied = 0;
    for (const auto& [span, text] : edits_) {
      assert(span.first >= copied);
      rewritten.append(sql_, copied, span.first - copied) += text;
      copied = span.second;
    }
    return rewritten.append(sql_, copied);
  }

 private:
  using Part = Phrase::Kind;

  struct ScopeSettings {
    const Phrase* clause = nullptr;
    /// False if no SELECT can carry it, as after VALUES.
    bool applied = false;
  };

  void Replace(size_t begin, size_t end, std::string text) { edits_.emplace(std::pair(begin, end), std::move(text)); }
  void Insert(size_t position, std::string text) { Replace(position, position, std::move(text)); }

  std::string_view TextOf(const Phrase& phrase) const {
    return std::string_view(sql_).substr(phrase.begin, phrase.end - phrase.begin);
  }
  const Phrase* ParentOf(const Phrase& phrase) const { return phrase.parent ? &phrases_[*phrase.parent] : nullptr; }
  const Phrase* ChildOf(const Phrase& phrase, Part kind) const {
    const auto found = std::ranges::find(phrase.children, kind, [&](size_t child) { return phrases_[child].kind; });
    return found == phrase.children.end() ? nullptr : &phrases_[*found];
  }
  /// The innermost statement or query that holds `phrase`.
  const Phrase* OwnerOf(const Phrase& phrase) const {
    const Phrase* owner = ParentOf(phrase);
    while (owner != nullptr && owner->kind != Part::kQuery && owner->kind != Part::kSelect &&
           owner->kind != Part::kChange && owner->kind != Part::kMerge) {
      owner = ParentOf(*owner);
    }
    return owner;
  }

  /// The parts of the table's name, as a list of strings.
  std::string NameList(const Phrase& table) const {
    std::vector<std::string> parts;
    for (const dialect::Token& token : dialect::Tokenize(TextOf(*ChildOf(table, Part::kName)))) {
      if (!token.Is(".")) parts.push_back(dialect::QuoteString(token.Value()));
    }
    return "[" + dialect::Join(parts) + "]";
  }

  std::string FinalCall(const Phrase& table, std::string_view alias_if_no_keyword = "") const {
    std::string arguments = dialect::QuoteString(alias_if_no_keyword) + ", " + NameList(table);
    if (const Phrase* at = ChildOf(table, Part::kTimeTravel)) {
      const std::vector<dialect::Token> tokens = dialect::Tokenize(TextOf(*at));  // AT ( unit = > value )
      arguments += ", " + dialect::QuoteString(tokens[2].text) + ", (" + dialect::Spell(std::span(tokens).subspan(5));
    }
    return " " + std::string(kFinalFunction) + "(" + arguments + ") ";
  }

  bool IsBareFinal(const Phrase* alias) const {
    return alias != nullptr && dialect::EqualsIgnoringCase(TextOf(*alias), "FINAL");
  }

  void Read(const Phrase& phrase) {
    const Phrase* final = ChildOf(phrase, Part::kFinal);
    if (phrase.kind == Part::kTable) {
      ReadTable(phrase, final);
    } else if (phrase.kind == Part::kTarget && IsBareFinal(ChildOf(phrase, Part::kAlias))) {
      ReadFinalTarget(phrase);
    } else if (phrase.kind == Part::kWholeTable && final != nullptr) {
      Replace(phrase.begin, phrase.end, " FROM" + FinalCall(phrase));
    } else if (phrase.kind == Part::kCopiedTable) {
      const Phrase* columns = ChildOf(phrase, Part::kColumns);
      const std::string list(columns == nullptr ? "*" : TextOf(*columns).substr(1, TextOf(*columns).size() - 2));
      Replace(phrase.begin, phrase.end, "(SELECT " + list + " FROM" + FinalCall(phrase) + ")");
    } else if (phrase.kind == Part::kPrewhere) {
      ReadPrewhere(phrase);
    } else if (phrase.kind == Part::kSettings) {
      ReadSettings(phrase);
    }
  }

  void ReadTable(const Phrase& table, const Phrase* final) {
    const Phrase& name = *ChildOf(table, Part::kName);
    const Phrase* alias = ChildOf(table, Part::kAlias);
    const Phrase* at = ChildOf(table, Part::kTimeTravel);
    if (at != nullptr && (final != nullptr || IsBareFinal(alias))) Replace(at->begin, at->end, "");
    if (final != nullptr && (alias != nullptr || at != nullptr)) {
      Replace(name.begin, name.end, FinalCall(table));
      Replace(final->begin, final->end, "");
    } else if (IsBareFinal(alias)) {
      const bool has_alias = ChildOf(table, Part::kPrefixAlias) != nullptr;
      Replace(name.begin, alias->end, FinalCall(table, has_alias ? "" : TextOf(*alias)));
    }
  }

  /// `DELETE FROM t FINAL` must not pass for an alias if `t` is Lamella's, so it gains a condition that refuses it
  /// then.
  void ReadFinalTarget(const Phrase& target) {
    const Phrase& statement = *OwnerOf(target);
    const std::string check = std::string(kFinalIsAliasFunction) + "(" + NameList(target) + ")";
    if (statement.kind == Part::kMerge) {
      Insert(ChildOf(statement, Part::kMergeClause)->begin, "WHEN MATCHED AND NOT " + check + " THEN DO NOTHING ");
    } else {
      checks_[&statement] = check;
    }
  }

  /// How many names `clause` has, if it reads `PREWHERE (a, b, …)` and stands where an alias can. Otherwise 0.
  size_t ColumnAliasCount(const Phrase& clause, dialect::Tokens tokens) const {
    const Part place = ParentOf(clause)->kind;
    const bool is_alias_place = place != Part::kSelect && place != Part::kChange && place != Part::kTarget;
    if (!is_alias_place || !tokens[1].Is("(") || tokens[1].reach + 2 != tokens.size()) return 0;
    const dialect::Tokens list = tokens.subspan(2, tokens.size() - 3);
    for (size_t position = 0; position < list.size(); ++position) {
      const dialect::Token& token = list[position];
      const bool is_name = (token.IsName() && !token.IsReserved()) || token.kind == dialect::Token::Kind::kString;
      if (position % 2 == 0 ? !is_name : !token.Is(",")) return 0;
    }
    return (list.size() + 1) / 2;
  }

  void ReadPrewhere(const Phrase& clause) {
    if (!clause.parent) return;
    const std::vector<dialect::Token> tokens = dialect::Tokenize(TextOf(clause));
    const size_t aliases = ColumnAliasCount(clause, tokens);
    const Phrase& table = *ParentOf(clause);
    if (aliases == 1 && table.kind == Part::kTable && tokens[2].IsName() && table.end == clause.end &&
        ChildOf(table, Part::kPrefixAlias) == nullptr) {
      Replace(table.begin, table.end,
              " " + std::string(kPrewhereColumnFunction) + "(" + dialect::QuoteString(tokens[0].text) + ", " +
                  dialect::QuoteString(tokens[2].Value()) + ", " + NameList(table) + ") ");
      return;
    }
    const Phrase* owner = OwnerOf(clause);
    const Phrase* source = owner == nullptr ? nullptr : ChildOf(*owner, Part::kSource);
    if (aliases == 0 && source != nullptr && clause.end >= source->end) prewheres_[owner] = &clause;
  }

  /// The clause belongs to the largest query that it ends: after the last side of a UNION, to all of its sides.
  void ReadSettings(const Phrase& clause) {
    const Phrase* scope = nullptr;
    for (const Phrase* owner = OwnerOf(clause); owner != nullptr && owner->end == clause.end;) {
      scope = owner;
      owner = ParentOf(*owner);
      if (owner != nullptr && owner->kind != Part::kQuery) break;
    }
    if (scope != nullptr) settings_[scope].clause = &clause;
  }

  /// `a = 1, b = 'x'` is `lamella_settings('a', '1', 'b', 'x')`.
  std::string SettingsCall(const Phrase& clause) const {
    std::vector<std::string> arguments;
    for (const size_t child : clause.children) {
      const std::vector<dialect::Token> tokens = dialect::Tokenize(TextOf(phrases_[child]));
      std::string value;
      for (const dialect::Token& token : std::span(tokens).subspan(2)) value += token.Value();
      arguments.push_back(dialect::QuoteString(tokens[0].Value()) + ", " + dialect::QuoteString(value));
    }
    return "lamella_settings(" + dialect::Join(arguments) + ")";
  }

  /// The calls that `owner` gets in its WHERE. The settings of the outermost query come first, so the innermost win.
  std::vector<std::string> MarkersOf(const Phrase& owner) {
    std::vector<std::string> markers;
    if (checks_.contains(&owner)) markers.push_back(checks_.at(&owner));
    for (const Phrase* scope = &owner; scope == &owner || (scope != nullptr && scope->kind == Part::kQuery);
         scope = ParentOf(*scope)) {
      const auto found = settings_.find(scope);
      if (found == settings_.end()) continue;
      found->second.applied = true;
      markers.insert(markers.begin(), SettingsCall(*found->second.clause));
    }
    return markers;
  }

  /// `PREWHERE p WHERE w SETTINGS s` is `WHERE lamella_prewhere(p) AND (w) AND lamella_settings(s)`.
  void RewriteConditions(const Phrase& owner) {
    const std::vector<std::string> markers = MarkersOf(owner);
    const Phrase* prewhere = prewheres_.contains(&owner) ? prewheres_.at(&owner) : nullptr;
    const Phrase* source = ChildOf(owner, Part::kSource);
    if (source == nullptr || (prewhere == nullptr && markers.empty())) return;
    size_t end = source->end;
    std::string joiner = " WHERE ";
    if (prewhere != nullptr) {
      // The cast lets a number be a condition, as it can in WHERE.
      Replace(prewhere->begin, prewhere->begin + std::string_view("PREWHERE").size(), " WHERE lamella_prewhere(CAST((");
      Insert(end = prewhere->end, ") AS BOOLEAN))");
      joiner = " AND ";
    }
    if (const Phrase* where = ChildOf(owner, Part::kWhere)) {
      Replace(where->begin, where->begin + std::string_view("WHERE").size(), joiner + "(");
      Insert(end = where->end, ")");
      joiner = " AND ";
    }
    Insert(end, markers.empty() ? " " : joiner + dialect::Join(markers, " AND ") + " ");
  }

  const std::string& sql_;
  const std::vector<Phrase> phrases_;
  /// The new text of stretches that do not overlap. Insertions at one place keep their order.
  std::multimap<std::pair<size_t, size_t>, std::string> edits_;
  // By the SELECT, statement or query that they belong to.
  std::map<const Phrase*, const Phrase*> prewheres_;
  std::map<const Phrase*, ScopeSettings> settings_;
  std::map<const Phrase*, std::string> checks_;
};

}  // namespace

std::optional<std::string> RewriteQueryClauses(const std::string& statement) { return ClauseRewriter(statement).Run(); }

}  // namespace lamella::adapter
