#include "dialect/column.h"
#include "dialect/create_table.h"
#include "dialect/expression.h"
#include "dialect/index.h"
#include "dialect/settings.h"
#include "dialect/statement.h"
#include "dialect/ttl.h"
#include "dialect/type_facts.h"

namespace lamella::dialect {
namespace {

constexpr std::string_view kActionWords =
    "ADD DROP ALTER RENAME SET RESET MODIFY MATERIALIZE REMOVE COMMENT CLEAR DELETE UPDATE";

/// Whether ADD is of a projection or a partition, rather than of a column with such a name.
bool SeesAddedStructure(const Cursor& action) {
  return (action.Sees("ADD PROJECTION") && action.Peek(4).Is("SELECT")) ||
         (action.Sees("ADD PARTITION") && action.Peek(3).Is("VALUES"));
}

class AlterReader {
 public:
  explicit AlterReader(Reading& reading) : statement_(reading) {}

  std::vector<Step> Read(Cursor cursor) {
    const Tokens start = cursor.rest();
    cursor.Expect("ALTER TABLE");
    target_.if_table_exists = cursor.Accept("IF EXISTS");
    target_.table = cursor.QualifiedName();
    head_ = Spell(cursor.Since(start)) + " ";
    AcceptCluster(cursor, statement_);
    do {
      Cursor action(TakeAction(cursor));
      ReadAction(action);
    } while (cursor.Accept(","));
    if (!AcceptStatementSettings(cursor, statement_).materialize_ttl_after_modify) LeaveTtlsUnapplied();
    cursor.ExpectEnd();
    return std::move(steps_);
  }

 private:
  /// A step's text is parsed again on its own, so it must carry the statement's setting.
  void LeaveTtlsUnapplied() {
    for (Step& step : steps_) {
      auto* modify = step.command ? std::get_if<ModifyTtl>(&step.command->action) : nullptr;
      if (modify == nullptr) continue;
      modify->materialize = false;
      step.text += " SETTINGS materialize_ttl_after_modify = 0";
    }
  }

  /// Reads one action of the list. A comma ends it only if a word that starts an action follows: in
  /// `UPDATE a = 1, b = 2 WHERE c, DROP COLUMN d`, the second comma does and the first does not.
  static Tokens TakeAction(Cursor& cursor) {
    const Tokens start = cursor.rest();
    if (cursor.AtEnd()) cursor.FailExpecting("an action");
    do cursor.Skip();
    while (!cursor.AtEnd() && !(cursor.Sees("SETTINGS") && cursor.Peek(1).IsName() && cursor.Peek(2).Is("=")) &&
           !(cursor.Sees(",") && cursor.Peek(1).IsAnyOf(kActionWords) && !cursor.Peek(2).Is("=")));
    return cursor.Since(start);
  }

  /// Each action is read on its own, just as `ParseCommand` will read it.
  void ReadAction(Cursor& action) {
    action_ = action.rest();
    reading_ = {};
    const size_t earlier_steps = steps_.size();
    try {
      if (ReadColumnAction(action) || ReadStorageAction(action) || ReadRowAction(action)) action.ExpectEnd();
    } catch (const SyntaxError&) {
      statement_.is_foreign |= reading_.is_foreign;
      if (reading_.is_foreign) throw;
    }
    statement_.is_foreign |= reading_.is_foreign;
    if (reading_.is_foreign) return;
    steps_.resize(earlier_steps);
    AddNative(Spell(action_));
  }

  void AddNative(const std::string& action) { steps_.push_back({head_ + action}); }

  template <typename Action>
  bool AddCommand(Action action) {
    reading_.Claim();
    Command command = target_;
    command.action = std::move(action);
    command.notices = reading_.Notices();
    steps_.push_back({head_ + Spell(action_), std::move(command)});
    return true;
  }

  /// Accepts words that no statement of DuckDB's has, and marks the action as Lamella's.
  bool AcceptOwn(Cursor& action, std::string_view words) {
    if (!action.Accept(words)) return false;
    reading_.Claim();
    return true;
  }

  /// Accepts `DROP word`, unless it drops a column of that name: `DROP INDEX i` is ours, and a bare `DROP index` is
  /// not.
  bool AcceptDrop(Cursor& action, std::string_view word) {
    const Token& third = action.Peek(2);
    if (!action.Sees("DROP") || !action.Peek(1).Is(word) || third.kind == Token::Kind::kEnd ||
        third.IsAnyOf("CASCADE RESTRICT .")) {
      return false;
    }
    action.Next();
    return AcceptOwn(action, word);
  }

  template <typename Action>
  bool ReadNamedIndex(Cursor& action) {
    Action index;
    index.if_exists = action.Accept("IF EXISTS");
    index.name = action.Name();
    return AddCommand(std::move(index));
  }

  bool ReadStorageAction(Cursor& action) {
    if (action.Sees("ADD") && SeesIndex(Cursor(action.rest().subspan(1)), reading_)) {
      action.Expect("ADD INDEX");
      const bool if_not_exists = action.Accept("IF NOT EXISTS");
      return AddCommand(ReadAddedIndex(action.Name(), if_not_exists, action, reading_));
    }
    if (AcceptDrop(action, "INDEX")) return ReadNamedIndex<DropIndex>(action);
    if (AcceptOwn(action, "MATERIALIZE INDEX")) return ReadNamedIndex<BuildIndex>(action);
    if (AcceptDrop(action, "PART")) return AddCommand(DropPart{action.String()});
    if (AcceptDrop(action, "PARTITION")) {
      const bool if_exists = action.Accept("IF EXISTS");
      DropPartition drop{.values = ReadPartitionValues(action, reading_), .if_exists = if_exists};
      action.Accept("FORCE");
      return AddCommand(std::move(drop));
    }
    if (AcceptOwn(action, "REMOVE TTL")) return AddCommand(ModifyTtl{});
    if (AcceptOwn(action, "MATERIALIZE TTL")) return AddCommand(MaterializeTtl{});
    TableDefinition changes;
    if (AcceptOwn(action, "MODIFY TTL")) {
      reading_.origin = Origin::kClickHouse;
      ReadTtl(action, changes, reading_);
      return AddCommand(ModifyTtl{.ttl = changes.ttl});
    }
    if (AcceptOwn(action, "MODIFY SETTING")) {
      reading_.origin = Origin::kClickHouse;
      ReadSettings(action, changes, reading_);
      if (!changes.time_zone.empty()) action.Refuse("changing time_zone", "stored keys were computed in the old zone");
      return AddCommand(ModifySettings{changes.settings});
    }
    if (AcceptOwn(action, "MODIFY ORDER BY")) return ReadSortKey(action);
    if (AcceptOwn(action, "MODIFY PARTITION BY")) return AddCommand(ModifyPartitionKey{ReadTuple(action, reading_)});
    if (AcceptOwn(action, "MODIFY COMMENT")) {
      steps_.push_back(
          {"COMMENT ON TABLE " + QuoteQualifiedName(target_.table) + " IS " + QuoteString(action.String())});
      return true;
    }
    return false;
  }

  bool ReadSortKey(Cursor& action) {
    const Tokens start = action.rest();
    TakeExpression(action);
    if (action.Peek().IsAnyOf("ASC DESC")) action.Next();
    const bool has_primary_key = action.Accept("PRIMARY KEY");
    if (has_primary_key) TakeExpression(action);
    if (action.Sees(",")) action.Fail("ORDER BY takes several expressions in parentheses: ORDER BY (a, b)");
    TableDefinition table = ParseTableDefinition("CREATE TABLE t ORDER BY " + Spell(action.Since(start)));
    ModifySortKey modify{.key = std::move(table.sort_key), .zorder = table.zorder};
    if (has_primary_key) modify.primary_key_size = table.primary_key_size;
    return AddCommand(std::move(modify));
  }

  bool ReadRowAction(Cursor& action) {
    const std::string table = QuoteQualifiedName(target_.table);
    const auto rest = [&] { return Spell(action.TakeRest()); };
    if (AcceptOwn(action, "DELETE")) {
      action.Expect("WHERE");
      steps_.push_back({"DELETE FROM " + table + " WHERE " + rest()});
      return true;
    }
    if (AcceptOwn(action, "UPDATE")) {
      steps_.push_back({"UPDATE " + table + " SET " + rest()});
      return true;
    }
    if (action.Peek().IsAnyOf("MODIFY MATERIALIZE REMOVE CLEAR ATTACH DETACH FREEZE MOVE REPLACE FETCH") ||
        SeesAddedStructure(action)) {
      reading_.Claim();
      action.Refuse("ALTER TABLE … " + Spell(action_.first(std::min<size_t>(2, action_.size()))),
                    "create a table as you want it, and copy the rows with INSERT … SELECT");
    }
    return false;
  }

  bool ReadColumnAction(Cursor& action) {
    if (AcceptOwn(action, "COMMENT COLUMN")) {
      const std::string column = QuoteQualifiedName(target_.table) + "." + QuoteName(ReadColumnName(action));
      steps_.push_back({"COMMENT ON COLUMN " + column + " IS " + QuoteString(action.String())});
      return true;
    }
    if (action.Accept("MODIFY COLUMN")) return ReadModifyColumn(action);
    if (!action.Sees("ADD") || action.Peek(1).IsAnyOf("CONSTRAINT CHECK PRIMARY UNIQUE FOREIGN") ||
        SeesIndex(Cursor(action.rest().subspan(1)), reading_) || SeesAddedStructure(action)) {
      return false;
    }
    action.Next();
    action.Accept("COLUMN");
    return ReadAddColumn(action);
  }

  /// A column's definition. It is Doris's if its comment has double quotes, and ClickHouse's if its type is spelled so
  /// or left out. But one that is valid in DuckDB, such as `ADD COLUMN n UInt32`, stays DuckDB's.
  std::vector<ParsedColumn> ReadAlteredColumn(Cursor& action) {
    bool is_placed = false;
    for (Cursor ahead = action; !ahead.AtEnd(); ahead.Skip()) {
      reading_.is_doris |= ahead.Sees("COMMENT") && ahead.Peek(1).text.starts_with('"');
      is_placed |= ahead.Peek().IsAnyOf("FIRST AFTER") && ahead.rest().size() < action.rest().size();
    }
    Cursor type = action;
    ReadColumnName(type);
    Cursor again = action;
    std::vector<ParsedColumn> columns = ReadColumn(action, reading_);
    const ColumnDefinition& first = columns.front().definition;
    const bool is_clickhouses = IsClickHouseType(type.Peek()) || (first.type.empty() && !first.expression.empty());
    const bool is_pasted = reading_.is_doris || (is_clickhouses && (reading_.is_foreign || is_placed));
    if (!type.Sees("Nested (") && (is_pasted || MustBeKept(first.facts))) {
      reading_.Claim();
      reading_.origin = reading_.is_doris ? Origin::kDoris : is_clickhouses ? Origin::kClickHouse : Origin::kDuckDb;
      columns = ReadColumn(again, reading_);
    }
    NoteIdleCodecs(columns.front().definition.codec, true, reading_);
    return columns;
  }

  bool ReadAddColumn(Cursor& action) {
    AddColumn add{.if_not_exists = action.Accept("IF NOT EXISTS")};
    const std::vector<ParsedColumn> columns = ReadAlteredColumn(action);
    add.first = AcceptOwn(action, "FIRST");
    if (AcceptOwn(action, "AFTER")) add.after = ReadColumnName(action);
    if (!reading_.needs_catalog) {
      for (const ParsedColumn& column : columns) {
        AddNative((add.if_not_exists ? "ADD COLUMN IF NOT EXISTS " : "ADD COLUMN ") + column.NativeSql());
      }
      return true;
    }
    add.column = OnlyColumn(columns, action);
    return AddCommand(std::move(add));
  }

  bool ReadModifyColumn(Cursor& action) {
    reading_.is_foreign = true;
    ModifyColumn modify{.if_exists = action.Accept("IF EXISTS")};
    if (action.Peek(1).Is("REMOVE")) {
      const std::string name = QuoteName(action.Name());
      if (!action.Accept("REMOVE DEFAULT")) action.Refuse(Spell(action.rest()), "only REMOVE DEFAULT exists");
      AddNative("ALTER COLUMN " + name + " DROP DEFAULT");
      return true;
    }
    modify.column = OnlyColumn(ReadAlteredColumn(action), action);
    if (!action.AtEnd()) action.Refuse("moving a column with " + action.Peek().Value(), "remove that clause");
    const ColumnDefinition& column = modify.column;
    if (reading_.needs_catalog || modify.if_exists) return AddCommand(std::move(modify));
    if (column.type.empty()) action.FailExpecting("a type, a default, a codec or a comment");
    const std::string alter = "ALTER COLUMN " + QuoteName(column.name);
    AddNative(alter + " TYPE " + column.type);
    if (!column.expression.empty()) AddNative(alter + " SET DEFAULT " + column.expression);
    if (column.not_null) AddNative(alter + " SET NOT NULL");
    return true;
  }

  static ColumnDefinition OnlyColumn(const std::vector<ParsedColumn>& columns, const Cursor& place) {
    if (columns.size() > 1) place.Refuse("Nested with these options", "add each of its lists as a column");
    if (!columns.front().native_options.empty()) {
      place.Refuse(columns.front().native_options.substr(1) + " with these options", "remove it");
    }
    return columns.front().definition;
  }

  Reading& statement_;
  Command target_;
  std::string head_;
  std::vector<Step> steps_;
  /// Of the action being read.
  Tokens action_;
  Reading reading_;
};

}  // namespace

std::vector<Step> ReadAlterTable(Cursor cursor, Reading& reading) { return AlterReader(reading).Read(cursor); }

}  // namespace lamella::dialect
