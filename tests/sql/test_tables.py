"""Creating, filling and reading tables."""

import threading
from pathlib import Path

import duckdb
import pytest

import lamella
from every_type import COLUMNS, select_every_type
from support import assert_same_rows, connect, connect_plain, last_scan, last_steps, records, rows, value


@pytest.mark.parametrize("settings", ["index_granularity = 8192", "index_granularity = 2, min_bytes_for_wide_part = 0"])
def test_every_type_survives_reopening_and_merging(database, plain, settings):
    source = select_every_type()
    with connect(database) as con:
        con.execute(f"CREATE TABLE t ENGINE = MergeTree ORDER BY tuple() SETTINGS {settings} AS {source}")
        con.execute(f"INSERT INTO t {source}; OPTIMIZE TABLE t FINAL")
    plain.execute(f"CREATE TABLE t AS {source}; INSERT INTO t {source}")
    with connect(database) as con:
        assert_same_rows(con, plain, "SELECT column_name, column_type FROM (DESCRIBE t)")
        for column in COLUMNS:
            assert_same_rows(con, plain, f'SELECT "{column}"::VARCHAR, "{column}" IS NULL FROM t', ordered=True)


def test_attach_beside_other_catalogs(database):
    with connect_plain() as con:
        lamella.load(con)
        con.execute(
            f"ATTACH '{database}' AS x (TYPE lamella); CREATE TABLE x.t AS SELECT 1 AS n; CREATE TABLE u (n INT)"
        )
        con.execute("INSERT INTO u FROM x.t; DETACH x")
        con.execute(f"ATTACH '{database}' AS y (TYPE lamella, READ_ONLY)")
        assert rows(con, "FROM y.t JOIN u USING (n)") == [(1,)]
        with pytest.raises(duckdb.Error, match="read-only"):
            con.execute("INSERT INTO y.t VALUES (2)")


def test_schemas_views_and_copy(database, tmp_path):
    with connect(database) as con:
        con.execute(f"""
            CREATE DATABASE shop; CREATE TABLE shop.`order lines` (`the id` UInt32, note Nullable(String))
            ENGINE = MergeTree ORDER BY `the id`;
            CREATE VIEW shop.noted AS FROM shop."order lines" WHERE note IS NOT NULL;
            COPY (VALUES (2, 'b'), (1, NULL)) TO '{tmp_path}/in.csv';
            COPY shop."order lines" FROM '{tmp_path}/in.csv'""")
    with connect(database) as con:
        assert rows(con, "FROM shop.noted") == [(2, "b")]
        assert rows(con, 'SELECT "the id" FROM shop."order lines"') == [(1,), (2,)]
        con.execute('DROP VIEW shop.noted; DROP TABLE shop."order lines"; DROP DATABASE shop')
        assert rows(con, "SHOW ALL TABLES") == []


def test_a_plain_table_keeps_the_order_of_its_rows(con):
    con.execute("CREATE TABLE t AS SELECT 300000 - range AS n FROM range(300000); INSERT INTO t VALUES (7)")
    assert [n for (n,) in rows(con, "FROM t")] == [*range(300000, 0, -1), 7]


def test_defaults_not_null_and_checks_hold(con):
    con.execute(
        "CREATE TABLE t (a INT NOT NULL, b TEXT DEFAULT 'none', c INT CHECK (c > 0)); INSERT INTO t (a) VALUES (1)"
    )
    for row, constraint in (("NULL, 'b', 1", "NOT NULL"), ("2, 'b', 0", "CHECK")):
        with pytest.raises(duckdb.Error, match=f"{constraint} constraint failed"):
            con.execute(f"INSERT INTO t VALUES ({row})")
    assert rows(con, "FROM t") == [(1, "none", None)]


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("CREATE TABLE t (a INT UNIQUE)", "UNIQUE"),
        ("CREATE TABLE t (a INT PRIMARY KEY)", "PRIMARY KEY"),
        ("CREATE TABLE t (a Int32) ENGINE = Kafka", "Kafka"),
        ("CREATE TABLE t (a Int32) ENGINE = MergeTree ORDER BY a SETTINGS be_fast = 1", "be_fast"),
        ("CREATE TABLE t (a Int32) ENGINE = MergeTree ORDER BY b", "b"),
        ("CREATE TABLE t (a Int32) ENGINE = MergeTree ORDER BY (a, random())", "volatile"),
        ("CREATE TABLE t (a Int32, b Int32) ENGINE = MergeTree PRIMARY KEY b ORDER BY (a, b)", "prefix"),
    ],
)
def test_what_is_not_enforced_is_refused_by_name(con, statement, named):
    with pytest.raises(duckdb.Error, match=named):
        con.execute(statement)
    assert rows(con, "SHOW TABLES") == []


def test_valid_duckdb_sql_keeps_its_meaning(con):
    con.execute("CREATE TABLE t (settings INT8, final INT, prewhere INT); INSERT INTO t VALUES (300, 1, 2)")
    assert rows(con, "SELECT settings, final, prewhere FROM t WHERE settings = 300") == [(300, 1, 2)]
    assert rows(con, "SELECT final.range FROM range(1) final") == [(0,)]


def all_files(database):
    return sorted(path for path in Path(database).rglob("*") if path.is_file())


@pytest.mark.disk_only
@pytest.mark.parametrize(
    ("last", "message"), [("'x'::INTEGER", "Could not convert string 'x'"), ("NULL", "NOT NULL constraint failed: t.a")]
)
def test_a_failed_insert_leaves_the_table_as_it_was(database, last, message):
    with connect(database, {"memory_limit": "64MB"}) as con:
        con.execute("CREATE TABLE t (a Int32 NOT NULL) ENGINE = MergeTree ORDER BY a; INSERT INTO t VALUES (1)")
        before = all_files(database)
        with pytest.raises(duckdb.Error, match=message):
            con.execute(f"INSERT INTO t SELECT if(range < 3000000, range, {last}) FROM range(3000001)")
        assert (rows(con, "FROM t"), all_files(database)) == ([(1,)], before)


@pytest.mark.disk_only
def test_an_interrupted_insert_leaves_the_table_as_it_was(database):
    with connect(database, {"memory_limit": "64MB"}) as con:
        con.execute("CREATE TABLE t (a Int64) ENGINE = MergeTree ORDER BY a; INSERT INTO t VALUES (1)")
        before = all_files(database)

        def interrupt_once_it_writes():
            while all_files(database) == before:
                pass
            con.interrupt()

        interrupter = threading.Thread(target=interrupt_once_it_writes)
        interrupter.start()
        with pytest.raises(duckdb.InterruptException):
            con.execute("INSERT INTO t FROM range(1000000000000)")
        interrupter.join()
        assert (rows(con, "FROM t"), all_files(database)) == ([(1,)], before)


def test_layouts_and_their_files(con):
    for name, threshold in (("small", 10**9), ("large", 0)):
        con.execute(f"""CREATE TABLE {name} ENGINE = MergeTree ORDER BY a SETTINGS min_bytes_for_wide_part = {threshold}
                        AS SELECT range AS a, range % 3 AS b FROM range(20000)""")
    layouts = [rows(con, f"SELECT layout, rows, granules FROM lamella_parts('{name}')") for name in ("small", "large")]
    assert layouts == [[("compact", 20000, 3)], [("wide", 20000, 3)]]
    kinds = [sorted(file.kind for file in records(con, f"FROM lamella_files('{name}')")) for name in ("small", "large")]
    assert kinds == [["data", "meta"], ["data", "data", "marks", "marks", "meta"]]


def test_a_granule_of_very_wide_rows_ends_early(con):
    con.execute("CREATE TABLE t AS SELECT repeat(md5(range::VARCHAR), 32000) AS s FROM range(40)")
    assert value(con, "SELECT sum(granules) FROM lamella_parts('t')") >= 4


def test_a_codec_is_a_hint_unless_forced(con):
    sizes = {}
    for force in (0, 1):
        con.execute(f"""
            CREATE OR REPLACE TABLE t (a Int64 CODEC(NONE)) ENGINE = MergeTree ORDER BY a
            SETTINGS force_codecs = {force};
            INSERT INTO t FROM range(100000)""")
        assert value(con, "SELECT sum(a) FROM t") == sum(range(100000))
        sizes[force] = value(con, "SELECT sum(data_bytes) FROM lamella_parts('t')")
    assert sizes[0] < 50_000 < 800_000 <= sizes[1]


def test_a_scan_that_is_pruned_to_nothing_is_still_reported(con):
    con.execute("CREATE TABLE t ENGINE = MergeTree ORDER BY a AS SELECT range AS a FROM range(20000)")
    for query in ("FROM t WHERE a > 30000", "SELECT max(a) FROM t WHERE a IS NULL GROUP BY a % 2"):
        assert rows(con, query) == []
        assert (last_scan(con).granules_read, last_scan(con).granules_total, last_steps(con)[-1].rows_out) == (0, 3, 0)
        assert "tablets=0/1" in rows(con, f"EXPLAIN {query}")[0][1]


def test_two_scans_of_one_table_keep_their_own_conditions(con, plain):
    for connection in (con, plain):
        connection.execute("CREATE TABLE t AS SELECT range AS a, range % 3 AS b, range % 7 AS c FROM range(1000)")
    for query in (
        "SELECT (SELECT sum(a) FROM t WHERE b = 1), (SELECT sum(a) FROM t WHERE b = 2)",
        "SELECT c, sum(a) FROM t WHERE b = 0 AND c IN (SELECT c FROM t WHERE b = 1 "
        "GROUP BY c HAVING sum(a) > 23700) GROUP BY c",
        "WITH x AS NOT MATERIALIZED (FROM t WHERE c = 1) SELECT count(*) FROM x l, x r WHERE l.b = 1 AND r.b = 2",
        "SELECT a, row_number() OVER () FROM t WHERE c = 3",
    ):
        assert assert_same_rows(con, plain, query)


def test_queries_work_with_duckdbs_optimizer_off(database):
    with connect(database) as con:
        con.execute("CREATE TABLE t AS SELECT range AS a FROM range(10); PRAGMA disable_optimizer")
        assert rows(con, "FROM t PREWHERE a > 5 WHERE a < 7 SETTINGS use_statistics = 0") == [(6,)]
        assert value(con, "SELECT count(*) FROM t") == 10
