"""Statements that DuckDB's own tables take must do the same here. ClickHouse's habits get advice."""

import duckdb
import pytest

from support import assert_same_rows, connect, last_scan, rows, value

pytestmark = pytest.mark.disk_only

COLUMNS = "SELECT table_name, column_name, data_type, comment FROM duckdb_columns() WHERE NOT internal"
MERGE = """
    CREATE TABLE t (k INT, g AS (k + 1), s TEXT DEFAULT 'd'); INSERT INTO t SELECT range, 'old' FROM range(6000);
    MERGE INTO t USING (SELECT range * 2 AS k FROM range(5000)) s ON t.k = s.k"""
# The last statement of each is compared, and so are the columns and the rows of t afterwards.
SCRIPTS = [
    "CREATE TABLE t AS SELECT avg(range) EXPORT_STATE AS s, [min('a') EXPORT_STATE] AS l FROM range(5); "
    "INSERT INTO t FROM t; SELECT finalize(combine(s, s)), finalize(l[1]) FROM t",
    "CREATE SEQUENCE a; CREATE SEQUENCE b INCREMENT -2; CREATE TABLE t AS SELECT nextval('b') FROM range(3); "
    "SELECT sequence_name, start_value, last_value FROM duckdb_sequences()",
    "CREATE TABLE t AS SELECT 'A' AS v, {f: 'B'} AS s; SELECT t.v.lower(), s.f.lower() FROM t",
    "CREATE TABLE t (i INT CHECK (t.i < 10), s STRUCT(i INT) CHECK (s.i > 0)); INSERT INTO t VALUES (1, {i: 20})",
    "CREATE TABLE t AS SELECT 1 AS i; ALTER TABLE t ALTER i TYPE VARCHAR USING t.i + 1; FROM t",
    "CREATE TABLE t AS SELECT 1 AS i; ALTER TABLE t ALTER i TYPE USING [i::VARCHAR]; FROM t",
    "CREATE TABLE t AS SELECT 1 AS i; ANALYZE t; ANALYZE t (i); VACUUM ANALYZE t; ANALYZE; FROM t",
    f"{MERGE} WHEN NOT MATCHED THEN INSERT (k) VALUES (s.k) RETURNING merge_action, *",
    f"{MERGE} WHEN MATCHED AND s.k % 4 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET s = 'new' "
    "WHEN NOT MATCHED BY SOURCE AND t.k < 9 THEN DELETE WHEN NOT MATCHED THEN INSERT (k) VALUES (s.k) "
    "RETURNING s || '!', g, merge_action",
    f"{MERGE} WHEN MATCHED THEN DO NOTHING RETURNING *",
    "CREATE TABLE t AS FROM (VALUES (1), (8), (3)) v(i); SELECT bitstring_agg(i) FROM t WHERE i <= 7",
    "CREATE TABLE t AS FROM range(9) r(i); SELECT bitstring_agg(i) FROM t JOIN (VALUES (2), (5)) v(i) USING (i)",
    "CREATE TABLE t AS FROM range(3) r(i); SELECT bitstring_agg(i) OVER () FROM t",
    "CREATE TABLE t (s TEXT CHECK (t.s.length() > 0), n INT); INSERT INTO t VALUES ('ab', 0); "
    "ALTER TABLE t ALTER n TYPE INT USING t.s.length(); FROM t",
    "CREATE TABLE t AS SELECT 'B' AS s; ALTER TABLE t ALTER s TYPE TEXT COLLATE NOCASE; FROM t WHERE s = 'b'",
    "CREATE TABLE t (a INT, b INT); CREATE INDEX i ON t (a, b); "
    "SELECT index_name, expressions, index_count FROM duckdb_indexes(), duckdb_tables()",
    "CREATE TABLE t (a INT, b INT, c AS (a + 1), d AS (c + b)); ALTER TABLE t DROP COLUMN a CASCADE; FROM t",
    "CREATE TABLE t (i INT); CREATE VIEW v (b) AS SELECT 1 a, 2 c; COMMENT ON COLUMN v.b IS 'x'; "
    "COMMENT ON COLUMN v.C IS 'y'; ALTER VIEW v RENAME TO w; FROM w",
    'CREATE TABLE t ("user" TEXT DEFAULT USER, b TEXT DEFAULT user || 1); INSERT INTO t ("user") VALUES (\'me\'); '
    "ALTER TABLE t ADD COLUMN c TEXT DEFAULT user; INSERT INTO t DEFAULT VALUES",
    "CREATE TABLE t (a INT, b TEXT, l INT[]); CREATE INDEX i ON t (a); CREATE INDEX IF NOT EXISTS i ON t (b); "
    "CREATE INDEX j ON t USING ART (lower(b)); DROP INDEX j; "
    "SELECT schema_name, index_name, table_name, is_unique, is_primary, expressions FROM duckdb_indexes()",
]


@pytest.mark.parametrize("script", SCRIPTS, ids=range(len(SCRIPTS)))
def test_a_script_does_what_it_does_in_duckdb(con, plain, database, script):
    assert_same_rows(con, plain, script)
    with connect(database) as reopened:
        assert_same_rows(reopened, plain, COLUMNS)
        assert_same_rows(reopened, plain, "SELECT COLUMNS(*)::TEXT FROM t")


def test_a_plain_index_prunes_and_its_statement_makes_it_again(con):
    con.execute("""
        CREATE SCHEMA s; CREATE TABLE s.t AS SELECT hash(range) AS a, md5(range::TEXT) AS "b c" FROM range(100000);
        CREATE INDEX i ON s.t (t.a); CREATE INDEX j ON s.t ("b c" DESC, a);
        CREATE INDEX k ON s.t USING ngrambf_v1 ("b c")""")
    statements = rows(con, "SELECT sql FROM duckdb_indexes()")
    con.execute("DROP INDEX s.i; DROP INDEX s.j; DROP INDEX s.k; " + "".join(sql for (sql,) in statements))
    assert rows(con, "SELECT sql FROM duckdb_indexes()") == statements
    assert len(rows(con, "FROM s.t WHERE a = hash(77::BIGINT)")) == 1
    assert last_scan(con).granules_read == 1


def test_a_comment_on_a_views_column_is_exported(con, tmp_path):
    con.execute(f"CREATE VIEW v (b) AS SELECT 1; COMMENT ON COLUMN v.b IS 'it''s'; EXPORT DATABASE '{tmp_path}/out'")
    with connect(tmp_path / "copy") as copy:
        copy.execute(f"IMPORT DATABASE '{tmp_path}/out'")
        assert rows(copy, COLUMNS) == [("v", "b", "INTEGER", "it's")]


def test_clickhouses_names_paste(con):
    con.execute("""
        CREATE TABLE default.t (p String, $session_id String MATERIALIZED JSONExtractString(p, '$session_id'),
            INDEX minmax_$session_id $session_id TYPE minmax) ENGINE = MergeTree ORDER BY $session_id;
        ALTER TABLE default.t ADD COLUMN $n UInt8 DEFAULT length($session_id);
        INSERT INTO default.t (p) VALUES ('{"$session_id": "abc"}'); OPTIMIZE TABLE default.t""")
    con.execute("CREATE TABLE u AS SELECT $k AS k", {"k": 1})
    assert rows(con, 'SELECT "$session_id", "$n", k FROM default.t, "default".u') == [("abc", 3, 1)]
    con.execute('CREATE SCHEMA "default"; CREATE TABLE default.u AS SELECT 2')
    assert (value(con, "FROM default.u"), value(con, "FROM u")) == (2, 1)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("SELECT quantile(0.99)(a) FROM t", r"quantile_disc\(x, 0.99\)"),
        ("SELECT quantilesIf(0.5, 0.9)(a, a > 1) FROM t PREWHERE a > 0", r"\[0.5, 0.99\]\) FILTER"),
        ("FROM t ORDER BY a LIMIT 1 BY a", "QUALIFY row_number"),
        ("FROM t FINAL LIMIT 1 BY a SETTINGS use_skip_indexes = 0", "QUALIFY row_number"),
        ("SELECT x FROM t ARRAY JOIN l AS x", "unnest"),
        ("SELECT x FROM t LEFT ARRAY JOIN l AS x", "LEFT JOIN unnest"),
        ("FROM t LIMIT 5, 10", "OFFSET"),
        ("SELECT position(s, 'x') FROM t", "strpos"),
        ("FROM t FORMAT JSONEachRow", "client"),
        ("SELECT uniq(a) FROM t", "approx_count_distinct"),
        ("SELECT sumIf(a, a > 1) FROM t GROUP BY s", r"sum\(…\) FILTER \(WHERE"),
        ("FROM query('SELECT uniqExactIf(a, a > 1) FROM t')", r"count\(DISTINCT x\) FILTER"),
        ("FROM t WHERE positionCaseInsensitive(s, 'x') > 0", "ILIKE"),
        ("FROM numbers(3)", r"range\(n\)"),
        ("SELECT nothing(a) FROM t", "does not exist"),
        ("SELECT a, FROM FROM t", "syntax error"),
        ("CREATE UNIQUE INDEX i ON t (a)", "UNIQUE"),
        ("CREATE SCHEMA main.inner_one", "nested schemas"),
        ("FROM lamella.main.main.t", "does not exist"),
    ],
)
def test_what_is_lacking_is_named_with_duckdbs_spelling(con, statement, words):
    con.execute("CREATE TABLE t (a INT, s TEXT, l INT[])")
    with pytest.raises(duckdb.Error, match=words):
        con.execute(statement)


def test_a_macro_may_have_the_name_of_a_habit(con):
    assert value(con, "CREATE MACRO uniq(x) AS count(DISTINCT x); SELECT uniq(range) FROM range(3)") == 3
