"""Changing a table's keys, copying its definition, and exchanging two tables."""

import duckdb
import pytest

from support import assert_same_rows, connect, last_scan, rows, value

TABLE = """
    CREATE TABLE t (
        k UInt32, ts DateTime('Asia/Tokyo'), n UInt32 COMMENT 'scattered', s String CODEC(ZSTD(3)),
        m UInt32 MATERIALIZED n + 1, a ALIAS k * 2, INDEX by_s s TYPE ngrambf_v1, CHECK (k < 100000))
    ENGINE = MergeTree PARTITION BY k % 2 ORDER BY k TTL ts + INTERVAL 50 YEAR SETTINGS index_granularity = 100
    COMMENT 'kept';
    INSERT INTO t (k, ts, n, s) SELECT range, '2026-01-01'::DATE + range::INT % 90, hash(range) % 500, md5(range::TEXT)
    FROM range(5000); DELETE FROM t WHERE k % 11 = 0"""


def definition(con, table="t"):
    return value(con, f"SHOW CREATE TABLE {table}")


@pytest.mark.parametrize(
    ("change", "old", "new", "where"),
    [
        ("MODIFY ORDER BY (n, k DESC)", "ORDER BY k", "ORDER BY (n, k DESC)", "n = 7"),
        ("MODIFY ORDER BY (n, k) PRIMARY KEY n", "ORDER BY k", "PRIMARY KEY n\nORDER BY (n, k)", "n = 7"),
        ("MODIFY ORDER BY zorder(n, k)", "ORDER BY k", "ORDER BY zorder(n, k)", "n = 7"),
        ("SET SORTED BY (n % 100)", "ORDER BY k", "ORDER BY (n % 100)", "n % 100 = 7"),
        ("MODIFY PARTITION BY n % 10", "PARTITION BY (k % 2)", "PARTITION BY (n % 10)", "n % 10 = 7"),
        ("MODIFY PARTITION BY tuple(), MODIFY ORDER BY m", "PARTITION BY (k % 2)\nORDER BY k", "ORDER BY m", "m = 7"),
    ],
)
def test_a_new_key_prunes_and_all_else_stays(con, change, old, new, where):
    con.execute(TABLE)
    before, content = definition(con), rows(con, "FROM t ORDER BY k")
    query = f"SELECT k, s FROM t WHERE {where} ORDER BY k"
    found, read = rows(con, query), last_scan(con).granules_read
    con.execute(f"ALTER TABLE t {change}")
    assert old in before
    assert definition(con) == before.replace(old, new)
    assert rows(con, query) == found
    assert last_scan(con).granules_read < read / 3
    assert rows(con, "FROM t ORDER BY k") == content
    assert value(con, "SELECT coverage FROM lamella_indexes('t')") == 1


def test_a_change_that_fails_changes_nothing(con, database):
    con.execute(f"{TABLE}; ALTER TABLE t MODIFY SETTING max_partitions_per_insert = 100")
    before = definition(con), rows(con, "FROM t ORDER BY k")
    for change, words in [
        ("MODIFY ORDER BY s::INT", "convert"),
        ("MODIFY ORDER BY missing", "missing"),
        ("MODIFY ORDER BY random()", "volatile"),
        ("MODIFY ORDER BY n, k", "parentheses"),
        ("MODIFY PARTITION BY k", "max_partitions_per_insert"),
        ("MODIFY ORDER BY n, MODIFY PARTITION BY k", "max_partitions_per_insert"),
    ]:
        with pytest.raises(duckdb.Error, match=words):
            con.execute(f"ALTER TABLE t {change}")
        assert (definition(con), rows(con, "FROM t ORDER BY k")) == before
    con.execute("BEGIN; ALTER TABLE t MODIFY ORDER BY n")
    with connect(database) as other:
        other.execute("INSERT INTO t (k) VALUES (99999)")
    with pytest.raises(duckdb.TransactionException, match="added rows"):
        con.execute("COMMIT")
    assert definition(con) == before[0]


def test_a_replacing_table_keeps_its_meaning(con):
    con.execute("CREATE TABLE t (a INT, b INT, n INT) ENGINE = ReplacingMergeTree ORDER BY (a, b); SYSTEM STOP MERGES")
    for n in 2, 3, 1:
        con.execute(f"INSERT INTO t SELECT range % 3, range % 4, {n} FROM range({4 * n})")
    final = rows(con, "SELECT a, b, n FROM t FINAL ORDER BY ALL")
    for change in "MODIFY ORDER BY (b DESC, a)", "MODIFY PARTITION BY n", "ADD COLUMN c INT, MODIFY ORDER BY (a, b, c)":
        con.execute(f"ALTER TABLE t {change}")
        assert rows(con, "SELECT a, b, n FROM t FINAL ORDER BY ALL") == final
    for key in "(a, b)", "(a, b, c, n)", "(a, b, c, n + 1)":
        with pytest.raises(duckdb.BinderException, match="replace each other"):
            con.execute(f"ALTER TABLE t MODIFY ORDER BY {key}")


def test_a_definition_is_copied_and_tables_are_exchanged(con, database):
    con.execute(f"{TABLE}; CREATE TABLE u AS t; CREATE TABLE IF NOT EXISTS u LIKE t")
    assert (definition(con, "u"), rows(con, "FROM u")) == (definition(con).replace("TABLE t", "TABLE u"), [])
    with pytest.raises(duckdb.CatalogException, match="already exists"):
        con.execute("CREATE TABLE u AS t")
    con.execute("ALTER TABLE u MODIFY ORDER BY n; INSERT INTO u (k) VALUES (1); EXCHANGE TABLES t AND u")
    with connect(database) as other:
        assert rows(other, "SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM u)") == [(1, 4545)]
        assert "ORDER BY n" in definition(other)
    with pytest.raises(duckdb.CatalogException, match="missing"):
        con.execute("EXCHANGE TABLES t AND missing")


def test_the_definition_of_a_duckdb_table_is_copied(con, plain):
    columns = "(k INT NOT NULL DEFAULT 1 CHECK (k > 0), g AS (k + 1), s TEXT)"
    con.execute(f"CREATE TABLE memory.source {columns}; CREATE OR REPLACE TABLE t AS memory.source")
    plain.execute(f"CREATE TABLE t {columns}")
    assert_same_rows(con, plain, "INSERT INTO t (s) VALUES ('x') RETURNING *")
