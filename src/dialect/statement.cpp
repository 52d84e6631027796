#include "dialect/statement.h"

#include "dialect/create_table.h"
#include "dialect/expression.h"
#include "dialect/index.h"

namespace lamella::dialect {
namespace {

Command ReadOptimize(Cursor& cursor, Reading& reading) {
  cursor.Expect("TABLE");
  Command command{.table = cursor.QualifiedName()};
  AcceptCluster(cursor, reading);
  Optimize optimize;
  if (cursor.Accept("PARTITION")) optimize.partition = ReadPartitionValues(cursor, reading);
  optimize.final = cursor.Accept("FINAL");
  if (cursor.Sees("DEDUPLICATE")) cursor.Refuse("OPTIMIZE … DEDUPLICATE", "use ReplacingMergeTree");
  if (cursor.Sees("CLEANUP")) cursor.Refuse("OPTIMIZE … CLEANUP", "DELETE the rows that are marked as deleted");
  AcceptStatementSettings(cursor, reading);
  command.action = std::move(optimize);
  return command;
}

Command ReadSystem(Cursor& cursor, Reading& reading) {
  if (cursor.Accept("INDEX FILES")) {
    std::vector<std::string> table = cursor.QualifiedName();
    IndexFiles action;
    if (cursor.Accept("SHARE")) {
      action.share = static_cast<uint32_t>(cursor.Integer("SHARE", 0, INT32_MAX));
      cursor.Expect("OF");
      action.shares = static_cast<uint32_t>(cursor.Integer("OF", int64_t{action.share} + 1, INT32_MAX));
    }
    return {.table = std::move(table), .action = action};
  }
  const bool on = cursor.Accept("START MERGES");
  if (!on && !cursor.Accept("STOP MERGES")) {
    cursor.Refuse("SYSTEM " + Spell(cursor.rest()), "there are only SYSTEM STOP MERGES and SYSTEM START MERGES");
  }
  AcceptCluster(cursor, reading);
  Command command{.action = SwitchMerges{.on = on}};
  if (!cursor.AtEnd()) command.table = cursor.QualifiedName();
  return command;
}

Command ReadBackup(Cursor& cursor) {
  cursor.Expect("DATABASE");
  Backup backup;
  if (!cursor.Sees("TO")) backup.database = cursor.Name();
  cursor.Expect("TO");
  backup.target = cursor.String();
  return {.action = std::move(backup)};
}

Command ReadRestore(Cursor& cursor, Reading& reading) {
  cursor.Expect("TABLE");
  Command command{.table = cursor.QualifiedName()};
  if (!cursor.Accept("AT")) cursor.FailExpecting("AT (VERSION => n) or AT (TIMESTAMP => t)");
  Cursor at = cursor.Group();
  if (!at.Peek().IsAnyOf("VERSION TIMESTAMP")) at.FailExpecting("VERSION or TIMESTAMP");
  Restore restore{.unit = at.Next().Value()};
  at.Expect("= >");
  restore.point = ReadExpression(at, reading);
  at.ExpectEnd();
  command.action = std::move(restore);
  return command;
}

Command ReadRetention(Cursor& cursor) {
  SetRetention action;
  if (!cursor.Sees("MODIFY SETTING")) action.database = cursor.Name();
  cursor.Expect("MODIFY SETTING");
  if (!cursor.Accept("history_retention =")) cursor.FailExpecting("history_retention, a database's only setting");
  cursor.Accept("INTERVAL");
  action.interval = cursor.Peek().text == "0" ? cursor.Next().Value() + " seconds" : cursor.String();
  return {.action = std::move(action)};
}

/// Nothing unless a table's name follows AS, where DuckDB wants a query.
std::optional<Command> ReadCopiedDefinition(Cursor& cursor, Reading& reading) {
  CopyDefinition action{.or_replace = cursor.Accept("OR REPLACE")};
  if (!cursor.Accept("TABLE")) return std::nullopt;
  action.if_not_exists = cursor.Accept("IF NOT EXISTS");
  Command command{.table = cursor.QualifiedName()};
  Reading cluster;
  AcceptCluster(cursor, cluster);
  if (!(cursor.Accept("AS") || cursor.Accept("LIKE")) || !cursor.Peek().IsName() || cursor.Peek().IsReserved()) {
    return std::nullopt;
  }
  action.source = cursor.QualifiedName();
  if (!cursor.AtEnd() && !cursor.Sees("ENGINE")) return std::nullopt;
  reading.Claim();
  if (!cursor.AtEnd()) {
    cursor.Refuse("clauses after a copied definition", "copy it as it is, and then use ALTER TABLE … MODIFY");
  }
  command.action = std::move(action);
  return command;
}

Command ReadExchange(Cursor& cursor, Reading& reading) {
  cursor.Expect("TABLES");
  Command command{.table = cursor.QualifiedName()};
  cursor.Expect("AND");
  command.action = Exchange{cursor.QualifiedName()};
  AcceptCluster(cursor, reading);
  return command;
}

/// Nothing if the index is of a type that is DuckDB's, or another extension's.
std::optional<Command> ReadCreateIndex(Cursor& cursor, Reading& reading) {
  const bool if_not_exists = cursor.Accept("IF NOT EXISTS");
  std::string name = cursor.Name();
  cursor.Expect("ON");
  Command command{.table = cursor.QualifiedName()};
  AcceptCluster(cursor, reading);
  const bool is_ours =
      cursor.Sees("USING") ? IsIndexType(cursor.Peek(1)) : cursor.Peek(cursor.Peek().reach + 1).IsAnyOf("TYPE USING");
  if (!is_ours) return std::nullopt;
  AddIndex action = ReadAddedIndex(std::move(name), if_not_exists, cursor, reading);
  action.build = true;
  command.action = std::move(action);
  return command;
}

template <typename Action>
Command ReadIndexOnTable(Cursor& cursor, Reading& reading) {
  Action action;
  action.if_exists = cursor.Accept("IF EXISTS");
  action.name = cursor.Name();
  cursor.Expect("ON");
  reading.Claim();
  return {.table = cursor.QualifiedName(), .action = std::move(action)};
}

std::optional<Command> ReadLoneCommand(Cursor& cursor, Reading& reading) {
  if (cursor.Accept("CREATE INDEX")) return ReadCreateIndex(cursor, reading);
  if (cursor.Accept("CREATE")) return ReadCopiedDefinition(cursor, reading);
  if (cursor.Accept("ALTER DATABASE")) {
    if (!cursor.Sees("MODIFY SETTING") && !cursor.Peek(1).Is("MODIFY")) return std::nullopt;
    reading.Claim();
    return ReadRetention(cursor);
  }
  if (cursor.Accept("DROP INDEX")) return ReadIndexOnTable<DropIndex>(cursor, reading);
  if (cursor.Accept("VACUUM")) {
    if (cursor.Peek().IsReserved()) return std::nullopt;
    Command command{.action = Vacuum{}};
    if (!cursor.AtEnd()) command.table = cursor.QualifiedName();
    cursor.ExpectEnd();
    reading.Claim();
    return command;
  }
  if (!cursor.Peek().IsAnyOf("OPTIMIZE CHECK SYSTEM BUILD BACKUP RESTORE UNDROP EXCHANGE") &&
      !cursor.Sees("SHOW CREATE"))
    return std::nullopt;
  reading.Claim();
  if (cursor.Accept("OPTIMIZE")) return ReadOptimize(cursor, reading);
  if (cursor.Accept("BACKUP")) return ReadBackup(cursor);
  if (cursor.Accept("RESTORE")) return ReadRestore(cursor, reading);
  if (cursor.Accept("EXCHANGE")) return ReadExchange(cursor, reading);
  if (cursor.Accept("UNDROP")) {
    cursor.Expect("TABLE");
    return Command{.table = cursor.QualifiedName(), .action = Undrop{}};
  }
  if (cursor.Accept("SYSTEM")) return ReadSystem(cursor, reading);
  if (cursor.Accept("BUILD")) {
    cursor.Expect("INDEX");
    return ReadIndexOnTable<BuildIndex>(cursor, reading);
  }
  if (cursor.Accept("CHECK")) {
    cursor.Expect("TABLE");
    return Command{.table = cursor.QualifiedName(), .action = CheckTable{}};
  }
  cursor.Expect("SHOW CREATE");
  cursor.Accept("TABLE");
  return Command{.table = cursor.QualifiedName(), .action = ShowCreateTable{}};
}

std::string ReadCreateDatabase(Cursor& cursor, Reading& reading) {
  reading.is_foreign = true;
  std::string sql = cursor.Accept("IF NOT EXISTS") ? "CREATE SCHEMA IF NOT EXISTS " : "CREATE SCHEMA ";
  sql += QuoteQualifiedName(cursor.QualifiedName());
  AcceptCluster(cursor, reading);
  if (cursor.Accept("ENGINE")) {
    cursor.Accept("=");
    if (!cursor.Peek().IsAnyOf("Atomic Ordinary Replicated Shared")) {
      cursor.Refuse("the database engine " + cursor.Peek().Value(), "remove the ENGINE clause");
    }
    cursor.Next();
    if (cursor.Sees("(")) cursor.Group();
  }
  if (cursor.Sees("COMMENT") || cursor.Sees("PROPERTIES"))
    cursor.Refuse(cursor.Peek().Value() + " on a database", "remove it");
  return sql;
}

/// Reads what may end a DROP or TRUNCATE: ON CLUSTER, and then SYNC, NO DELAY or FORCE. None has an effect here.
void AcceptDropOptions(Cursor& cursor, Reading& reading) {
  AcceptCluster(cursor, reading);
  reading.is_foreign |= cursor.Accept("SYNC") || cursor.Accept("NO DELAY") || cursor.Accept("FORCE");
}

std::vector<Step> ReadRenameTables(Cursor& cursor, Reading& reading) {
  reading.is_foreign = true;
  std::vector<Step> steps;
  do {
    const std::vector<std::string> from = cursor.QualifiedName();
    cursor.Expect("TO");
    const std::vector<std::string> to = cursor.QualifiedName();
    if (!std::equal(from.begin(), from.end() - 1, to.begin(), to.end() - 1, EqualsIgnoringCase)) {
      cursor.Refuse("moving a table to another database", "qualify both names alike");
    }
    steps.push_back({"ALTER TABLE " + QuoteQualifiedName(from) + " RENAME TO " + QuoteName(to.back())});
  } while (cursor.Accept(","));
  AcceptCluster(cursor, reading);
  return steps;
}

std::vector<Step> ReadRespelled(Cursor& cursor, Reading& reading) {
  const Tokens start = cursor.rest();
  if (cursor.Accept("CREATE DATABASE")) return {{ReadCreateDatabase(cursor, reading)}};
  if (cursor.Accept("RENAME TABLE")) return ReadRenameTables(cursor, reading);
  const bool is_database = cursor.Accept("DROP DATABASE");
  reading.is_foreign |= is_database;
  if (!is_database && !cursor.Accept("DROP TABLE") && !cursor.Accept("DROP VIEW") && !cursor.Accept("TRUNCATE TABLE")) {
    return {};
  }
  cursor.Accept("IF EXISTS");
  cursor.QualifiedName();
  const Tokens drop = cursor.Since(start);
  AcceptDropOptions(cursor, reading);
  return {{is_database ? "DROP SCHEMA " + Spell(drop.subspan(2)) + " CASCADE" : Spell(drop)}};
}

}  // namespace

std::vector<std::string> ReadPartitionValues(Cursor& cursor, Reading& reading) {
  if (cursor.Sees("ALL")) cursor.Refuse("PARTITION ALL", "name a partition, or act on the whole table");
  if (cursor.Accept("ID")) return {QuoteString(cursor.String())};
  const Token& next = cursor.Peek(1);
  if (cursor.Peek().IsName() && !cursor.Peek().IsAnyOf("NULL TRUE FALSE") && !next.Is("(") &&
      next.kind != Token::Kind::kString) {
    return {QuoteString(cursor.Name())};
  }
  return ReadTuple(cursor, reading);
}

AddIndex ReadAddedIndex(std::string name, bool if_not_exists, Cursor& cursor, Reading& reading) {
  const Cursor start = cursor;
  std::optional<IndexDefinition> index = ReadIndex(std::move(name), cursor, reading);
  if (!index) start.Refuse("the index " + Spell(start.rest()), "there is no index of that kind");
  // FIRST and AFTER place the index among the others, which has no effect here.
  if (!cursor.Accept("FIRST") && cursor.Accept("AFTER")) cursor.Name();
  return {.index = std::move(*index), .if_not_exists = if_not_exists};
}

StatementSettings AcceptStatementSettings(Cursor& cursor, Reading& reading) {
  StatementSettings settings;
  if (!cursor.Accept("SETTINGS")) return settings;
  reading.is_foreign = true;
  do {
    if (cursor.Accept("materialize_ttl_after_modify =")) {
      if (!IsListed(cursor.Peek().Value(), "0 1 true false"))
        cursor.Fail("materialize_ttl_after_modify must be 0 or 1");
      settings.materialize_ttl_after_modify = IsListed(cursor.Next().Value(), "1 true");
      continue;
    }
    if (!cursor.Peek().IsAnyOf("mutations_sync alter_sync replication_alter_partitions_sync optimize_throw_if_noop")) {
      cursor.Refuse("the setting " + cursor.Peek().Value() + " on this statement", "remove it");
    }
    cursor.Next();
    cursor.Expect("=");
    cursor.Next();
  } while (cursor.Accept(","));
  return settings;
}

std::vector<Step> ReadStatement(Cursor cursor, Reading& reading) {
  if (cursor.Sees("ALTER TABLE")) return ReadAlterTable(cursor, reading);
  const Cursor start = cursor;
  std::vector<Step> steps;
  if (std::optional<Command> command = ReadLoneCommand(cursor, reading)) {
    command->notices = reading.Notices();
    steps.push_back({Spell(start.rest()), std::move(command)});
  } else {
    cursor = start;
    steps = ReadRespelled(cursor, reading);
  }
  if (reading.is_foreign) cursor.ExpectEnd();
  return steps;
}

Command ParseCommand(std::string_view text) {
  const std::vector<Token> tokens = Tokenize(text);
  Reading reading;
  std::vector<Step> steps = ReadStatement(Cursor(tokens), reading);
  std::optional<Command> command = steps.size() == 1 ? std::move(steps.front().command) : std::nullopt;
  if (!command) throw BadInput("not one of Lamella's own statements: " + std::string(text));
  return std::move(*command);
}

}  // namespace lamella::dialect
