#include <gmock/gmock.h>

#include "dialect/rewriting.h"

namespace lamella::dialect {
namespace {

using ::testing::HasSubstr;

TEST(Lexer, KeepsQuotesAndCommentsWhole) {
  const std::vector<Token> tokens =
      Tokenize("'a'';' E'b\\'' $t$ $$ $t$ \"c\"\"\" `d` /* /* ; */ ; */ -- ;\n 1.5e-3 x$1 $2 ::");
  std::vector<std::string> values;
  values.reserve(tokens.size());
  for (const Token& token : tokens) values.push_back(token.Value());
  EXPECT_THAT(values, testing::ElementsAre("a';", "b'", " $$ ", "c\"", "d", "1.5e-3", "x$1", "$", "2", "::"));
}

TEST(Query, LeavesDuckDbsOwnAlone) {
  for (const char* sql : {
           "",
           "SELECT 1",
           "SELECT final, prewhere, settings FROM t WHERE settings = 1 AND final ORDER BY settings",
           "SELECT a final, b prewhere, c settings FROM t",
           "SELECT 'FROM t FINAL', $$ PREWHERE x $$ FROM t -- SETTINGS a = 1",
           "SELECT * FROM final JOIN prewhere USING (a), settings",
           "SELECT * FROM s.final, s.prewhere p",
           "SELECT * FROM t AS final, u AS prewhere (a)",
           "SELECT * FROM t \"final\"",
           "SELECT * FROM t final (a, b)",
           "SELECT * FROM t prewhere (a, b) WHERE a",
           "SELECT * FROM (SELECT 1) prewhere (a)",
           "SELECT * FROM (SELECT 1) final, range(3) final",
           "SELECT * FROM t prewhere WHERE prewhere.a = 1",
           "SELECT * FROM t prewhere LEFT JOIN u ON prewhere.a = u.a",
           "SELECT * FROM t JOIN u ON prewhere = 1 AND prewhere (2) OR a = prewhere + 1",
           "SELECT * FROM t JOIN u ON a * prewhere > 1",
           "SELECT * FROM t settings WHERE a = 1",
           "SELECT a IS DISTINCT FROM b final FROM t",
           "FROM t SELECT a, b final",
           "WITH final AS (SELECT 1) SELECT * FROM final",
           "SELECT * FROM (SELECT final FROM t), (FROM final)",
           "UPDATE settings SET a = 1, settings = 2",
           "DELETE FROM t final WHERE final.a = 1",
           "COPY FROM DATABASE final TO other",
           "SELECT * FROM t FINAL WHERE a = 'never closed",
           "EXPLAIN ANALYZE SELECT 1",
           "EXPLAIN (FORMAT json) SELECT 1",
       }) {
    EXPECT_EQ(Rewritten(sql), "untouched") << sql;
  }
}

TEST(Query, RewritesClauses) {
  for (const auto& [sql, expected] : std::initializer_list<RewriteCase>{
           {"FROM t Final", "FROM lamella_final('Final', ['t'])"},
           {"FROM d.`t'` AS x FINAL JOIN u y FINAL USING (a), (v FINAL AS z CROSS JOIN w)",
            "FROM lamella_final('', ['d', 't''']) AS \"x\" JOIN lamella_final('', ['u']) AS \"y\" USING (a), "
            "(lamella_final('', ['v']) AS \"z\" CROSS JOIN w)"},
           {"FROM t PREWHERE (a)", "FROM lamella_prewhere_column('PREWHERE', 'a', ['t'])"},
           {"FROM t PREWHERE (a) OR b", "FROM t WHERE lamella_prewhere(CAST(( (a) OR b) AS BOOLEAN))"},
           {"FROM t JOIN u USING (a) PREWHERE (b)",
            "FROM t JOIN u USING (a) WHERE lamella_prewhere(CAST(( (b)) AS BOOLEAN))"},
           {"FROM t PREWHERE final", "FROM t WHERE lamella_prewhere(CAST(( final) AS BOOLEAN))"},
           {"FROM t PREWHERE left(a, 1) = ? -- why\n WHERE b OR c GROUP BY a",
            "FROM t WHERE lamella_prewhere(CAST(( left(a, 1) = ? ) AS BOOLEAN)) AND ( b OR c) GROUP BY a"},
           {"SELECT 1 SETTINGS a = -1, b = 'x''', c = true",
            "SELECT 1 WHERE lamella_settings('a', '-1', 'b', 'x''', 'c', 'true')"},
           {"SELECT * FROM t WHERE a OR b -- why\n ORDER BY settings LIMIT 1 SETTINGS a = 1",
            "SELECT * FROM t WHERE ( a OR b) AND lamella_settings('a', '1') ORDER BY settings LIMIT 1"},
           {"FROM t SELECT * SETTINGS a = 1", "FROM t SELECT * WHERE lamella_settings('a', '1')"},
           {"FROM t UNION ALL (FROM u LIMIT 1) SETTINGS a = 1",
            "FROM t WHERE lamella_settings('a', '1') UNION ALL (FROM u WHERE lamella_settings('a', '1') LIMIT 1)"},
           {"FROM t SETTINGS a = 1 EXCEPT FROM u", "FROM t WHERE lamella_settings('a', '1') EXCEPT FROM u"},
           {"WITH c AS (FROM u) FROM c SETTINGS a = 1", "WITH c AS (FROM u) FROM c WHERE lamella_settings('a', '1')"},
           {"CREATE TABLE c AS FROM t SETTINGS a = 1", "CREATE TABLE c AS FROM t WHERE lamella_settings('a', '1')"},
           {"SELECT 1;; INSERT INTO u SELECT (SELECT a FROM t FINAL);",
            "SELECT 1; INSERT INTO u SELECT (SELECT a FROM lamella_final('FINAL', ['t']) )"},
           {"EXPLAIN PLAN indexes = 1, actions = 0 SELECT 'a'",
            "SELECT * FROM lamella_explain('SELECT ''a''', true, false)"},
       }) {
    EXPECT_EQ(Rewritten(sql), expected) << sql;
  }
}

TEST(Query, NamesAnUnknownExplainOption) {
  EXPECT_THAT(Rewritten("EXPLAIN header = 1 FROM t"), HasSubstr("EXPLAIN header"));
}

TEST(Query, TakesAnyDepthOfBrackets) {
  const std::string sql = std::string(20000, '(') + "FROM t FINAL" + std::string(20000, ')');
  EXPECT_THAT(Rewritten(sql), HasSubstr("lamella_final"));
}

}  // namespace
}  // namespace lamella::dialect
