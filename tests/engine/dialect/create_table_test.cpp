#include <gmock/gmock.h>

#include "dialect/rewriting.h"
#include "dialect/table_definition.h"

namespace lamella::dialect {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::StartsWith;
using IndexType = IndexDefinition::Type;

TableDefinition Table(const std::string& rest) { return ParseTableDefinition("CREATE TABLE t " + rest); }

std::vector<std::string> KeyOf(const TableDefinition& table) {
  std::vector<std::string> key;
  key.reserve(table.sort_key.size());
  for (const KeyExpression& member : table.sort_key)
    key.push_back(member.expression + (member.descending ? " DESC" : ""));
  return key;
}

TEST(CreateTable, LeavesDuckDbsOwnAlone) {
  for (const char* rest : {
           "(a INT8 PRIMARY KEY, engine String, settings MAP(INT, INT), ttl DATETIME(3), comment Float64)",
           "(index INTEGER, projection VARCHAR(9), b alias NOT NULL, c materialized, d s.ipv4, e point)",
           "(index VARCHAR USING COMPRESSION zstd, b INT REFERENCES ttl (a) ON DELETE NO ACTION)",
           "(a TIMESTAMP WITH TIME ZONE DEFAULT now() AT TIME ZONE 'UTC' NOT NULL, b DOUBLE PRECISION[3])",
           "(a DATE DEFAULT DATE '2020-01-01' + INTERVAL 1 DAY, b INT DEFAULT extract(year FROM current_date))",
           "(a STRUCT(x INT) DEFAULT {x: 1}, b TUPLE(INT, DOUBLE PRECISION), c ENUM('a', 'b'), d AS (1))",
           "(a INT[] DEFAULT list_transform([1], lambda x: x + 1), b INT DEFAULT CAST('1' AS int4) CHECK (b > 0))",
           "(a INT, CONSTRAINT c CHECK (a > 0), PRIMARY KEY (a), UNIQUE (a),) WITH (x = 1)",
           "(a INT) PARTITIONED BY (a) SORTED BY (a)",
           "(a, b) AS SELECT engine, comment FROM u ORDER BY 1",
           "(a INT,, b INT)",
           "(a INT) nonsense",
           "(a INT",
       }) {
    EXPECT_EQ(Rewritten(std::string("CREATE TABLE t ") + rest), "untouched") << rest;
  }
}

TEST(CreateTable, CarriesItsOwnText) {
  EXPECT_EQ(Rewritten("CREATE TABLE IF NOT EXISTS d.t (`a b` Int8 DEFAULT 1 NOT NULL COMMENT 'c', e ALIAS 2, f INT "
                      "MATERIALIZED 3, CONSTRAINT g CHECK f > 0) ENGINE = MergeTree"),
            "CREATE TABLE IF NOT EXISTS \"d\".\"t\" (\"a b\" TINYINT NOT NULL DEFAULT (1), \"e\" AS (2), \"f\" INT, "
            "CONSTRAINT \"g\" CHECK (f > 0)) WITH (lamella = 'CREATE TABLE IF NOT EXISTS d.t (`a b` Int8 DEFAULT 1 NOT "
            "NULL COMMENT ''c'', e ALIAS 2, f INT MATERIALIZED 3, CONSTRAINT g CHECK f > 0) ENGINE = MergeTree')");
  EXPECT_EQ(Rewritten("CREATE TABLE t (a Nullable(Int8))"), "CREATE TABLE \"t\" (\"a\" Int8)");
  EXPECT_EQ(Rewritten("CREATE TABLE t ORDER BY a AS FROM u FINAL"),
            "CREATE TABLE \"t\" WITH (lamella = 'CREATE TABLE t ORDER BY a') AS FROM u FINAL");
  EXPECT_THAT(Rewritten("CREATE TABLE t (a INT) ORDER BY a AS FROM u"),
              testing::EndsWith("; INSERT INTO \"t\" FROM u"));
}

TEST(CreateTable, TranslatesTypes) {
  for (const auto& [type, expected] : std::initializer_list<RewriteCase>{
           {"LowCardinality(Nullable(FixedString(16)))", "VARCHAR"},
           {"Array(Map(LowCardinality(String), Array(Int8)))", "MAP(String, TINYINT[])[]"},
           {"Enum8('b' = 2, 'it''s' = -1, 'c')", "ENUM('it''s', 'c', 'b')"},
           {"Decimal64(4)", "DECIMAL(18, 4)"},
           {"Decimal(9, 2)", "Decimal(9, 2)"},
           {"DateTime('UTC')", "TIMESTAMP"},
           {"DateTime64(0)", "TIMESTAMP_S"},
           {"DateTime64(3, 'UTC')", "TIMESTAMP_MS"},
           {"DateTime64(9)", "TIMESTAMP_NS"},
           {"Tuple(a Float32, b Array(IPv6))", "STRUCT(\"a\" FLOAT, \"b\" VARCHAR[])"},
           {"Tuple(Date32, Array(Int8))", "TUPLE(DATE, TINYINT[])"},
           {"SimpleAggregateFunction(max, Float64)", "DOUBLE"},
           {"JSON(max_dynamic_paths = 8)", "JSON"},
           {"MAP<STRING, ARRAY<STRUCT<a:LARGEINT COMMENT 'x', b:DECIMALV3(9, 2)>>>",
            "MAP(STRING, STRUCT(\"a\" HUGEINT, \"b\" DECIMAL(9, 2))[])"},
           {"DATETIMEV2(6)", "TIMESTAMP"},
           {"BIGINT(20)", "BIGINT"},
           {"VARCHAR(*)", "VARCHAR"},
           {"TIMESTAMP WITH TIME ZONE[]", "TIMESTAMP WITH TIME ZONE[]"},
       }) {
    const TableDefinition table = Table("(c " + std::string(type) + " NULL, last INT) ENGINE = OLAP");
    ASSERT_EQ(table.columns.size(), 2) << type;
    EXPECT_EQ(table.columns[0].type, expected);
  }
}

TEST(CreateTable, ReadsColumns) {
  using enum ColumnDefinition::Kind;
  const TableDefinition table = Table(R"((
      comment String DEFAULT 'x' COMMENT 'about' CODEC(Delta(4), ZSTD(3)),
      b String DEFAULT comment COMMENT 'copy',
      c Int8 MATERIALIZED CAST(b, 'Nullable(Int8)') + b::Int8 CODEC(LZ4HC),
      d ALIAS b NOT LIKE 'a%' AND b IS NOT NULL,
      n Nested(x String, y Int8)) ENGINE = MergeTree)");
  ASSERT_EQ(table.columns.size(), 6);
  const auto& columns = table.columns;
  EXPECT_EQ(columns[0].kind, kOrdinary);
  EXPECT_EQ(columns[0].comment, "about");
  EXPECT_THAT(columns[0].codec, testing::FieldsAre("Delta(4), ZSTD(3)", "ZSTD", 3));
  EXPECT_EQ(columns[1].kind, kComputedDefault);
  EXPECT_EQ(columns[1].expression, "comment");
  EXPECT_EQ(columns[2].kind, kMaterialized);
  EXPECT_EQ(columns[2].expression, "CAST(b AS TINYINT) + b::TINYINT");
  EXPECT_EQ(columns[2].codec.method, "LZ4");
  EXPECT_EQ(columns[3].kind, kAlias);
  EXPECT_EQ(columns[3].expression, "b NOT LIKE 'a%' AND b IS NOT NULL");
  EXPECT_EQ(columns[5].name + " " + columns[5].type, "n.y TINYINT[]");
}

TEST(CreateTable, QuotesNamesThatDuckDbWouldMisread) {
  const TableDefinition table = Table(
      "(n Nested(k String), d INT MATERIALIZED end - f(group, n.k), u String DEFAULT user) ENGINE = MergeTree ORDER BY "
      "engine");
  EXPECT_EQ(table.columns[1].expression, R"("end" - f("group", "n.k"))");
  EXPECT_EQ(table.columns[2].kind, ColumnDefinition::Kind::kComputedDefault);
  EXPECT_THAT(Rewritten("CREATE TABLE default.t (a INT)"), StartsWith(R"(CREATE TABLE "default".t ()"));
}

TEST(CreateTable, TakesABackslashAsAnEscapeOnlyWhereItMustBe) {
  EXPECT_THAT(Rewritten(R"(CREATE TABLE t (a String DEFAULT 'it\'s') ORDER BY a)"), HasSubstr("DEFAULT ('it''s')"));
  EXPECT_THAT(Rewritten(R"(CREATE TABLE t (a Enum8('a\'b', 'c\'d')) ORDER BY a)"), HasSubstr("ENUM('a''b', 'c''d')"));
  EXPECT_THAT(Rewritten(R"(CREATE TABLE t (a String DEFAULT 'c:\') ORDER BY a)"), HasSubstr(R"(DEFAULT ('c:\'))"));
}

TEST(CreateTable, ReadsStringsAsTheirOriginDoes) {
  EXPECT_EQ(Table(R"((a String ALIAS f('\\d\.\x41')) ORDER BY a)").columns[0].expression, R"(f('\d\.A'))");
  EXPECT_EQ(Table(R"((a STRING AS (f("\\d\.\%"))) DUPLICATE KEY(a))").columns[0].expression, R"(f('\d.\%'))");
  EXPECT_EQ(Table(R"((a VARCHAR ALIAS f('\\d')) ORDER BY a)").columns[0].expression, R"(f('\\d'))");
}

TEST(CreateTable, TellsItsOrigin) {
  EXPECT_EQ(Table("(a INT, n.b String) ENGINE = MergeTree").origin, Origin::kClickHouse);
  EXPECT_EQ(Table("(a String) DUPLICATE KEY(a)").origin, Origin::kDoris);
  for (const char* rest : {"(a UInt32)", "(a DATE, String UUID, INDEX Date a TYPE minmax) ENGINE = MergeTree",
                           "(a INTEGER) ENGINE = OLAP ORDER BY a"}) {
    EXPECT_EQ(Table(rest).origin, Origin::kDuckDb) << rest;
  }
}

TEST(CreateTable, ReadsKeys) {
  EXPECT_THAT(KeyOf(Table("ENGINE = MergeTree() ORDER BY tuple()")), IsEmpty());
  EXPECT_THAT(KeyOf(Table("ORDER BY (a + b) * 2 DESC")), ElementsAre("(a + b) * 2 DESC"));
  EXPECT_THAT(KeyOf(Table("ORDER BY (table, settings ASC) SETTINGS force_codecs = 1")),
              ElementsAre("\"table\"", "settings"));
  EXPECT_THAT(KeyOf(Table("(a INT PRIMARY KEY, b INT) ENGINE = MergeTree")), ElementsAre("\"a\""));

  const TableDefinition prefix =
      Table("(a INT, PRIMARY KEY (`A`, f( b ))) ENGINE MergeTree ORDER BY (a, f(b), c DESC)");
  EXPECT_THAT(KeyOf(prefix), ElementsAre("a", "f(b)", "c DESC"));
  EXPECT_EQ(prefix.primary_key_size, 2);

  const TableDefinition curve = Table("ORDER BY zorder(x, f(y, 1))");
  EXPECT_TRUE(curve.zorder);
  EXPECT_THAT(KeyOf(curve), ElementsAre("x", "f(y, 1)"));
  EXPECT_EQ(curve.primary_key_size, 0);
}

TEST(CreateTable, ReadsIndexes) {
  const TableDefinition table = Table(R"((type String,
      INDEX a type TYPE set(100) GRANULARITY 4, INDEX b (x, lower(y)) TYPE bloom_filter(0.01),
      INDEX c y TYPE ngrambf_v1(3, 4096, 2, 0), INDEX d (x) USING GLOBAL_POINT, INDEX e y TYPE tokenbf_v1,
      INDEX f y TYPE text(tokenizer = 'splitByNonAlpha') GRANULARITY 100000000,
      INDEX g (y) USING INVERTED COMMENT 'whole values', INDEX h v TYPE vector_similarity('hnsw', 'L2Distance', 3)))");
  EXPECT_THAT(table.indexes,
              ElementsAre(FieldsAre("a", ElementsAre("type"), IndexType::kSet, ElementsAre(100), 4),
                          FieldsAre("b", ElementsAre("x", "lower(y)"), IndexType::kBloom, ElementsAre(0.01), 1),
                          FieldsAre("c", ElementsAre("y"), IndexType::kNgram, ElementsAre(3, 4096, 2, 0), 1),
                          FieldsAre("d", ElementsAre("x"), IndexType::kGlobalPoint, IsEmpty(), 1),
                          FieldsAre("e", ElementsAre("y"), IndexType::kToken, IsEmpty(), 1),
                          FieldsAre("f", ElementsAre("y"), IndexType::kInverted, IsEmpty(), 1),
                          FieldsAre("g", ElementsAre("y"), IndexType::kBloom, IsEmpty(), 1)));
  EXPECT_THAT(table.notices,
              ElementsAre(HasSubstr("INDEX h"), HasSubstr("\"f\" is text"), HasSubstr("\"g\" is INVERTED")));
}

TEST(CreateTable, KeepsAndListsWhatHasNoEffect) {
  const TableDefinition table = Table(R"(ON CLUSTER '{cluster}'
      (a DateTime('Asia/Tokyo') CODEC(DoubleDelta, LZ4), PROJECTION p (SELECT * ORDER BY a))
      ENGINE = ReplicatedReplacingMergeTree('/path', '{replica}', v, gone) PARTITION BY (toDate(a), b) ORDER BY a
      SAMPLE BY a TTL a + INTERVAL 1 DAY TO VOLUME 'cold', a + INTERVAL 2 DAY DELETE WHERE b = 1, a + toIntervalDay(3)
      SETTINGS index_granularity = '64', merge_with_ttl_timeout = 1, force_codecs = true COMMENT 'about')");
  EXPECT_THAT(table.replacing, testing::Optional(testing::FieldsAre("v", "gone")));
  EXPECT_THAT(table.partition_key, ElementsAre("toDate(a)", "b"));
  EXPECT_THAT(table.ttl, ElementsAre(FieldsAre("a + INTERVAL 2 DAY", "b = 1"), FieldsAre("a + toIntervalDay(3)", "")));
  EXPECT_THAT(table.settings, ElementsAre(Pair("force_codecs", "1"), Pair("index_granularity", "64")));
  EXPECT_EQ(table.comment, "about");
  EXPECT_EQ(table.columns[0].facts.zone, "Asia/Tokyo");
  std::vector<std::string> idle;
  idle.reserve(table.idle_clauses.size());
  for (const IdleClause& clause : table.idle_clauses) idle.push_back(clause.text);
  EXPECT_THAT(idle, ElementsAre("ON CLUSTER '{cluster}'", "PROJECTION p (SELECT * ORDER BY a)",
                                "ReplicatedReplacingMergeTree('/path', '{replica}', v, gone)", "SAMPLE BY a",
                                "TTL a + INTERVAL 1 DAY TO VOLUME 'cold'", "merge_with_ttl_timeout = 1"));
  EXPECT_EQ(table.notices.at(0),
            "These have no effect: ON CLUSTER; PROJECTION p; the replication of ReplicatedReplacingMergeTree; SAMPLE "
            "BY; TTL a + INTERVAL 1 DAY TO VOLUME 'cold'; SETTINGS merge_with_ttl_timeout; CODEC DoubleDelta.");
}

TEST(CreateTable, ReadsDorissClauses) {
  const TableDefinition table = Table(R"((
      ts DATETIME(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) COMMENT "when", n INT DEFAULT "0", twice INT AS (n * 2),
      INDEX i (msg) USING INVERTED PROPERTIES("parser" = "unicode"), INDEX j (n))
      ENGINE = OLAP DUPLICATE KEY(ts, n) COMMENT "logs" PARTITION BY RANGE(ts) () DISTRIBUTED BY HASH(n) BUCKETS 8
      PROPERTIES ("dynamic_partition.start" = "-7", "dynamic_partition.time_unit" = "DAY", "replication_num" = "1",
                  "bloom_filter_columns" = "a, b"))");
  EXPECT_EQ(table.columns[0].expression, "CURRENT_TIMESTAMP");
  EXPECT_EQ(table.columns[1].expression, "'0'");
  EXPECT_EQ(table.columns[2].kind, ColumnDefinition::Kind::kMaterialized);
  EXPECT_THAT(KeyOf(table), ElementsAre("\"ts\"", "\"n\""));
  EXPECT_THAT(table.partition_key, ElementsAre("date_trunc('day', \"ts\")"));
  EXPECT_THAT(table.ttl, ElementsAre(FieldsAre("date_trunc('day', \"ts\") + INTERVAL 8 day", "")));
  EXPECT_THAT(table.bucket_key, ElementsAre("n"));
  EXPECT_EQ(table.buckets, 8);
  ASSERT_EQ(table.indexes.size(), 4);
  EXPECT_EQ(table.indexes[0].type, IndexType::kInverted);
  EXPECT_EQ(table.indexes[3].name, "bloom_filter_b");
  EXPECT_THAT(table.notices, Contains(HasSubstr("PROPERTIES replication_num")));
}

TEST(CreateTable, ReadsDorissPartitions) {
  for (const auto& [clause, expected] : std::initializer_list<RewriteCase>{
           {"AUTO PARTITION BY RANGE (date_trunc(`d`, 'month')) ()", "date_trunc('month', \"d\")"},
           {"AUTO PARTITION BY LIST (a, b) ()", "\"a\", \"b\""},
           {"PARTITION BY RANGE(d) (FROM ('2020-01-01') TO ('2021-01-01') INTERVAL 1 DAY)", "date_trunc('day', \"d\")"},
           {"PARTITION BY RANGE(d) (PARTITION p VALUES [('1'), (\"5\")), PARTITION q VALUES LESS THAN MAXVALUE)",
            "CASE WHEN \"d\" >= 1 AND \"d\" < 5 THEN 'p' WHEN \"d\" >= 5 THEN 'q' END"},
           {"PARTITION BY RANGE(a, b) (PARTITION p VALUES LESS THAN (1, 2))",
            R"(CASE WHEN ("a" IS NULL OR "a" < 1 OR "a" = 1 AND ("b" IS NULL OR "b" < 2)) THEN 'p' END)"},
           {"PARTITION BY LIST(a) (PARTITION p VALUES IN (\"x\", NULL))",
            "CASE WHEN \"a\" IS NOT DISTINCT FROM 'x' OR \"a\" IS NOT DISTINCT FROM NULL THEN 'p' END"},
       }) {
    EXPECT_EQ(Join(Table(std::string(clause) + " DISTRIBUTED BY RANDOM BUCKETS AUTO").partition_key), expected);
  }
  EXPECT_THAT(Table(R"(PARTITION BY RANGE(d) () PROPERTIES ("dynamic_partition.time_unit" = "DAY",
                     "dynamic_partition.start" = "-7", "dynamic_partition.enable" = "false"))")
                  .ttl,
              IsEmpty());
}

TEST(CreateTable, NamesWhatItRefuses) {
  for (const auto& [rest, expected] : std::initializer_list<RewriteCase>{
           {"(a INT) ENGINE = SummingMergeTree", "ENGINE = SummingMergeTree"},
           {"(a INT) ENGINE = ReplicatedCollapsingMergeTree('p', 'r', a)", "ReplicatedCollapsingMergeTree"},
           {"(a AggregateFunction(sum, Int8)) ENGINE = AggregatingMergeTree", "AggregatingMergeTree"},
           {"(a INT SUM) AGGREGATE KEY(a)", "AGGREGATE KEY"},
           {"(a INT) UNIQUE KEY(a)", "UNIQUE KEY"},
           {"(a INT) ENGINE = MergeTree(d, (a), 8192)", "arguments of MergeTree"},
           {"(a UInt256) ENGINE = MergeTree", "type UInt256"},
           {"(a DateTime64(12))", "precision"},
           {"(a Enum8('a' = 1, 'b' = 1))", "value 1"},
           {"(a INT CODEC(AES_128_GCM_SIV))", "codec AES_128_GCM_SIV"},
           {"(a INT TTL d + 1)", "TTL on a column"},
           {"(a INT EPHEMERAL)", "EPHEMERAL"},
           {"(a INT AUTO_INCREMENT) DUPLICATE KEY(a)", "AUTO_INCREMENT"},
           {"(a INT, INDEX i a TYPE magic)", "index type magic"},
           {"(a INT, INDEX i a TYPE bloom_filter(2))", "false-positive rate"},
           {"(a INT, INDEX i a TYPE minmax GRANULARITY 0)", "GRANULARITY"},
           {"(a INT) ORDER BY a, b", "in parentheses"},
           {"(a INT) ORDER BY a ORDER BY a", "ORDER BY is given twice"},
           {"(a INT) ORDER BY (a, b) PRIMARY KEY b", "prefix of ORDER BY"},
           {"(a INT) ORDER BY (a, zorder(b, c))", "whole of ORDER BY"},
           {"(a INT) ORDER BY a CLUSTER BY a", "clause at or near \"CLUSTER\""},
           {"(a INT) TTL a GROUP BY a", "GROUP BY"},
           {"(a INT) SETTINGS index_granularty = 1", "index_granularty"},
           {"(a INT) SETTINGS index_granularity = 0", "index_granularity must be"},
           {"(a INT) SETTINGS non_replicated_deduplication_window = 9", "non_replicated_deduplication_window"},
           {"(a INT) DISTRIBUTED BY HASH(a) BUCKETS 0", "BUCKETS must be"},
           {"(a INT) PROPERTIES ('function_column.sequence_col' = 'a')", "function_column.sequence_col"},
           {"(a INT) PROPERTIES ('dynamic_partition.start' = '-3')", "dynamic_partition.time_unit"},
           {"AS u ENGINE = MergeTree", "after a copied definition"},
           {"ENGINE = MergeTree", "expected columns"},
       }) {
    EXPECT_THAT(Rewritten("CREATE TABLE t " + std::string(rest)),
                AllOf(StartsWith("error"), HasSubstr(std::string(expected))));
  }
  std::string deep;
  for (int i = 0; i < 5000; ++i) deep += "ARRAY<";
  EXPECT_THAT(Rewritten("CREATE TABLE t (a " + deep + ")"), HasSubstr("nest at most"));
}

TEST(CreateTable, PointsAtTheFault) {
  const std::string sql = "SELECT 1; CREATE TABLE t (a INT) ENGINE = Kafka";
  try {
    Rewrite(sql);
    FAIL();
  } catch (const SyntaxError& error) {
    EXPECT_EQ(error.OffsetIn(sql), sql.find("Kafka"));
  }
}

}  // namespace
}  // namespace lamella::dialect
