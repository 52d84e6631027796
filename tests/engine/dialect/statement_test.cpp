#include <gmock/gmock.h>

#include "dialect/command.h"
#include "dialect/rewriting.h"

namespace lamella::dialect {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

/// The action that the catalog gets for `sql`.
template <class Action>
Action ActionOf(const std::string& sql) {
  EXPECT_EQ(Rewritten(sql), "CALL lamella_execute(" + QuoteString(sql) + ")");
  return std::get<Action>(ParseCommand(sql).action);
}

TEST(Statement, LeavesDuckDbsOwnAlone) {
  for (const char* sql : {
           "ALTER TABLE t ADD COLUMN a INT8 DEFAULT 1, ADD index INT, ADD partition Float64",
           "ALTER TABLE t DROP index",
           "ALTER TABLE t DROP partition CASCADE",
           "ALTER TABLE t DROP part.x",
           "ALTER TABLE t ADD PRIMARY KEY (a)",
           "ALTER TABLE t ALTER a TYPE INT USING settings",
           "ALTER TABLE t SET (a = 1)",
           "ALTER TABLE t RENAME TO u",
           "CREATE INDEX i ON t (a)",
           "CREATE INDEX i ON t USING art (a)",
           "DROP INDEX IF EXISTS s.i",
           "DROP TABLE sync",
           "DROP TABLE t CASCADE",
           "TRUNCATE TABLE t",
           "VACUUM ANALYZE t",
           "VACUUM t (a)",
           "SHOW TABLES",
           "CREATE VIEW v AS SELECT 1",
       }) {
    EXPECT_EQ(Rewritten(sql), "untouched") << sql;
  }
}

TEST(Statement, RespellsWhatDuckDbCanSay) {
  for (const auto& [sql, expected] : std::initializer_list<RewriteCase>{
           {"CREATE DATABASE IF NOT EXISTS d ON CLUSTER c ENGINE = Atomic", "CREATE SCHEMA IF NOT EXISTS \"d\""},
           {"DROP DATABASE IF EXISTS d SYNC", "DROP SCHEMA IF EXISTS d CASCADE"},
           {"DROP TABLE d.t ON CLUSTER '{c}' NO DELAY", "DROP TABLE d.t"},
           {"RENAME TABLE a TO b, d.c TO d.e",
            "ALTER TABLE \"a\" RENAME TO \"b\"; ALTER TABLE \"d\".\"c\" RENAME TO \"e\""},
           {"ALTER TABLE t DELETE WHERE a IN (1, 2) SETTINGS mutations_sync = 2",
            "DELETE FROM \"t\" WHERE a IN (1, 2)"},
           {"ALTER TABLE t UPDATE a = 1, comment = 2 WHERE b", "UPDATE \"t\" SET a = 1, comment = 2 WHERE b"},
           {"ALTER TABLE t ON CLUSTER c ADD COLUMN a MAP<INT, INT>, DROP COLUMN b",
            "ALTER TABLE t ADD COLUMN \"a\" MAP(INT, INT); ALTER TABLE t DROP COLUMN b"},
           {"ALTER TABLE t MODIFY COLUMN a DOUBLE DEFAULT 1",
            "ALTER TABLE t ALTER COLUMN \"a\" TYPE DOUBLE; ALTER TABLE t ALTER COLUMN \"a\" SET DEFAULT 1"},
           {"ALTER TABLE t COMMENT COLUMN a 'x', MODIFY COMMENT 'y'",
            "COMMENT ON COLUMN \"t\".\"a\" IS 'x'; COMMENT ON TABLE \"t\" IS 'y'"},
           {"ALTER TABLE t DROP INDEX i, REMOVE TTL",
            "CALL lamella_execute('ALTER TABLE t DROP INDEX i'); CALL lamella_execute('ALTER TABLE t REMOVE TTL')"},
       }) {
    EXPECT_EQ(Rewritten(sql), expected);
  }
}

TEST(Statement, ReadsMaintenance) {
  EXPECT_THAT(ActionOf<Optimize>("OPTIMIZE TABLE t PARTITION 202401 FINAL"), FieldsAre(true, ElementsAre("202401")));
  EXPECT_FALSE(ActionOf<Optimize>("OPTIMIZE TABLE final").final);
  EXPECT_TRUE(ActionOf<SwitchMerges>("SYSTEM START MERGES").on);
  EXPECT_FALSE(ActionOf<SwitchMerges>("SYSTEM STOP MERGES t").on);
  ActionOf<CheckTable>("CHECK TABLE t");
  ActionOf<Vacuum>("VACUUM");
  ActionOf<ShowCreateTable>("SHOW CREATE TABLE t");
  EXPECT_THAT(ParseCommand("VACUUM c.`s s`.t").table, ElementsAre("c", "s s", "t"));
  EXPECT_THROW(ParseCommand("SELECT 1"), BadInput);
  EXPECT_THROW(ParseCommand(""), BadInput);
}

TEST(Statement, ReadsIndexes) {
  for (const char* sql : {"ALTER TABLE t ADD INDEX IF NOT EXISTS i a TYPE set(5) GRANULARITY 2 AFTER j",
                          "CREATE INDEX IF NOT EXISTS i ON t (a) TYPE set(5) GRANULARITY 2",
                          "CREATE INDEX IF NOT EXISTS i ON t USING set(5) (a) GRANULARITY 2"}) {
    EXPECT_THAT(ActionOf<AddIndex>(sql),
                FieldsAre(FieldsAre("i", ElementsAre("a"), IndexDefinition::Type::kSet, ElementsAre(5), 2), true,
                          std::string_view(sql).starts_with("CREATE")));
  }
  EXPECT_EQ(ActionOf<AddIndex>("CREATE INDEX i ON t USING global_point (a)").index.type,
            IndexDefinition::Type::kGlobalPoint);
  EXPECT_THAT(ActionOf<DropIndex>("DROP INDEX IF EXISTS i ON t"), FieldsAre("i", true));
  EXPECT_THAT(ActionOf<BuildIndex>("BUILD INDEX i ON t"), FieldsAre("i", false));
  EXPECT_THAT(ActionOf<BuildIndex>("ALTER TABLE t MATERIALIZE INDEX i"), FieldsAre("i", false));
}

TEST(Statement, ReadsAlterations) {
  EXPECT_THAT(ActionOf<DropPartition>("ALTER TABLE t DROP PARTITION (1, 'a')").values, ElementsAre("1", "'a'"));
  EXPECT_THAT(ActionOf<DropPartition>("ALTER TABLE t DROP PARTITION p1").values, ElementsAre("'p1'"));
  EXPECT_THAT(ActionOf<DropPartition>("ALTER TABLE t DROP PARTITION DATE '2020-01-01'").values,
              ElementsAre("DATE '2020-01-01'"));
  EXPECT_EQ(ActionOf<DropPart>("ALTER TABLE t DROP PART 'x'").name, "x");
  EXPECT_THAT(ActionOf<ModifyTtl>("ALTER TABLE t MODIFY TTL a + INTERVAL 1 DAY, b"),
              FieldsAre(ElementsAre(FieldsAre("a + INTERVAL 1 DAY", ""), FieldsAre("b", "")), true));
  EXPECT_FALSE(ActionOf<ModifyTtl>("ALTER TABLE t MODIFY TTL a SETTINGS materialize_ttl_after_modify = 0").materialize);
  EXPECT_EQ(
      ActionOf<ModifySettings>("ALTER TABLE t MODIFY SETTING force_codecs = 1, index_granularity = 2").settings.size(),
      2);
  const auto add = ActionOf<AddColumn>("ALTER TABLE t ADD COLUMN c String MATERIALIZED a || b AFTER a");
  EXPECT_EQ(add.column.expression, "a || b");
  EXPECT_EQ(add.after, "a");
  const auto modify = ActionOf<ModifyColumn>("ALTER TABLE t MODIFY COLUMN c CODEC(NONE)");
  EXPECT_EQ(modify.column.type, "");
  EXPECT_EQ(modify.column.codec.method, "NONE");
}

TEST(Statement, NamesWhatItRefuses) {
  for (const auto& [sql, expected] : std::initializer_list<RewriteCase>{
           {"OPTIMIZE TABLE t FINAL DEDUPLICATE", "DEDUPLICATE"},
           {"OPTIMIZE t", "expected TABLE"},
           {"SYSTEM FLUSH LOGS", "SYSTEM FLUSH LOGS"},
           {"ALTER TABLE t MODIFY SAMPLE BY a", "MODIFY SAMPLE"},
           {"ALTER TABLE t DETACH PARTITION 1", "DETACH PARTITION"},
           {"ALTER TABLE t ADD PROJECTION p (SELECT 1)", "ADD PROJECTION"},
           {"ALTER TABLE t DROP PARTITION ALL", "PARTITION ALL"},
           {"CREATE DATABASE d ENGINE = MySQL('h')", "engine MySQL"},
           {"CREATE MATERIALIZED VIEW v TO t AS SELECT 1", "MATERIALIZED VIEW"},
           {"RENAME TABLE a.t TO b.t", "another database"},
       }) {
    EXPECT_THAT(Rewritten(sql), AllOf(testing::StartsWith("error"), testing::HasSubstr(std::string(expected))));
  }
}

}  // namespace
}  // namespace lamella::dialect
