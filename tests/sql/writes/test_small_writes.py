"""What a small DELETE or INSERT writes follows its own rows, not the table's."""

import duckdb
import pytest

from support import connect, last_scan, rows, value

INSERT = "INSERT INTO t VALUES (?, ?)"


def parts(con):
    return value(con, "SELECT count(*) FROM lamella_parts('t')")


def delete_files(con):
    return dict(rows(con, "SELECT path, bytes FROM lamella_files('t') WHERE kind = 'deletes'"))


def test_small_deletes_leave_a_large_bitmap_alone(database, plain):
    steps = ["CREATE TABLE t AS SELECT i AS k FROM range(400000) r(i)", "DELETE FROM t WHERE hash(k) % 10 = 0"]
    steps += [f"DELETE FROM t WHERE k BETWEEN {i * 9001} AND {i * 9001 + 2}" for i in range(40)]
    with connect(database, background=False) as con:
        con.execute("; ".join(steps[:2]))
        large = delete_files(con)
        assert sum(large.values()) > 10000
        for step in steps[2:]:
            con.execute(step)
            assert delete_files(con) == large
    plain.execute("; ".join(steps))
    with connect(database, grace_period=0) as con:
        con.execute("VACUUM")
        assert rows(con, "CHECK TABLE t") == []
        assert rows(con, "SELECT count(*), sum(k) FROM t") == rows(plain, "SELECT count(*), sum(k) FROM t")


def test_the_layers_of_a_bitmap_stay_few(database):
    with connect(database, background=False) as con:
        con.execute("CREATE TABLE t AS SELECT i AS k, hash(i) % 100 AS lot FROM range(200000) r(i)")
        for lot in range(30):
            con.execute(f"DELETE FROM t WHERE lot = {lot}")
            assert 1 <= len(delete_files(con)) <= 5
        left = value(con, "SELECT count(*) FROM range(200000) r(i) WHERE hash(i) % 100 >= 30")
    with connect(database, background=False) as con:
        assert rows(con, "SELECT count(*), min(lot) FROM t") == [(left, 30)]


@pytest.mark.parametrize(
    ("engine", "tablets"),
    [("", 1), ("ENGINE = MergeTree PARTITION BY k % 3 ORDER BY k DISTRIBUTED BY HASH(k) BUCKETS 2", 6)],
)
def test_executemany_in_a_transaction_makes_one_part_a_tablet(database, engine, tablets):
    batch = [(i, f"row {i}") for i in range(200)]
    with connect(database, background=False) as con:
        con.execute(f"CREATE TABLE t (k INT, s TEXT) {engine}; BEGIN")
        con.executemany(INSERT, batch)
        con.execute("COMMIT")
        assert parts(con) == tablets
        assert rows(con, "FROM t ORDER BY k") == batch


def test_rows_that_wait_are_seen_by_every_statement_in_their_order(con, plain):
    for each in con, plain:
        each.execute("CREATE TABLE t (k BIGINT, s TEXT); CREATE TABLE u (k BIGINT, s TEXT); BEGIN")
    for number, statement in enumerate(
        [
            "SELECT count(*) FROM t",
            "DELETE FROM t WHERE k = 11",
            "UPDATE t SET s = 'changed' WHERE k >= 0",
            "INSERT INTO u FROM t",
            "ALTER TABLE t ADD COLUMN n INT DEFAULT 5",
            "ALTER TABLE t DROP COLUMN n",
            "ALTER TABLE t ALTER k TYPE INTEGER",
            "TRUNCATE t",
            "INSERT INTO t SELECT i, '' FROM range(20000) r(i)",
            "CREATE OR REPLACE TABLE t AS FROM u",
        ]
    ):
        for each in con, plain:
            each.executemany("INSERT INTO t (k, s) VALUES (?, ?)", [(number * 10 + i, "new") for i in (2, 1, 3)])
            each.execute(statement)
        assert rows(con, "FROM t") == rows(plain, "FROM t"), statement
    con.execute("COMMIT")
    assert rows(con, "FROM t") == rows(plain, "FROM t")


def test_the_last_of_the_waiting_versions_wins(con):
    con.execute("CREATE TABLE t (k INT, s TEXT) ENGINE = ReplacingMergeTree ORDER BY k; BEGIN")
    con.executemany(INSERT, [(i % 2, str(i)) for i in range(10)])
    con.execute("MERGE INTO t USING (SELECT 0 AS k) USING (k) WHEN MATCHED THEN UPDATE SET s = s || '!'")
    con.execute(INSERT, (1, "last"))
    con.execute("COMMIT")
    assert rows(con, "FROM t FINAL ORDER BY k") == [(0, "8!"), (1, "last")]


def test_waiting_rows_are_rolled_back_and_each_statement_has_its_own_limits(con):
    con.execute("""
        CREATE TABLE t (k INT NOT NULL, s TEXT) ENGINE = MergeTree PARTITION BY k ORDER BY s
        SETTINGS max_partitions_per_insert = 2""")
    for bad, named in ("(NULL, '')", "NOT NULL"), ("(1, ''), (2, ''), (3, '')", "max_partitions_per_insert"):
        con.execute("BEGIN; INSERT INTO t VALUES (9, 'rolled back')")
        with pytest.raises(duckdb.Error, match=named):
            con.execute(f"INSERT INTO t VALUES {bad}")
        con.execute("ROLLBACK")
    con.execute("BEGIN")
    con.executemany(INSERT, [(i, "") for i in range(5)])
    con.execute("COMMIT")
    assert rows(con, "SELECT k FROM t ORDER BY k") == [(i,) for i in range(5)]


def test_a_prepared_insert_follows_changes_to_its_table_and_session(con):
    con.execute("CREATE TABLE t (k INT, n INT DEFAULT 1); BEGIN; FROM t; PREPARE add AS INSERT INTO t (k) VALUES ($1)")
    con.execute("""
        EXECUTE add(1); SET insert_deduplication_token = 'once'; EXECUTE add(2); EXECUTE add(3);
        RESET insert_deduplication_token; ALTER TABLE t ALTER n SET DEFAULT 2; EXECUTE add(4); COMMIT""")
    assert rows(con, "FROM t") == [(1, 1), (2, 1), (4, 2)]
    con.execute("CREATE OR REPLACE TABLE t (n INT, k INT); BEGIN; EXECUTE add(5); EXECUTE add(6); COMMIT")
    assert rows(con, "FROM t") == [(None, 5), (None, 6)]


def test_a_small_commit_writes_two_objects(s3, proxy):
    with connect(s3.url, background=False) as con:
        con.execute("""
            CREATE TABLE t (k INT, s TEXT, m MAP(TEXT, TEXT), INDEX a (s) USING GLOBAL_POINT, INDEX b s TYPE ngrambf_v1)
            ENGINE = MergeTree PARTITION BY k % 3 ORDER BY k DISTRIBUTED BY HASH(k) BUCKETS 2""")
        proxy.take_requests()
        con.execute("INSERT INTO t SELECT range, md5(range::TEXT), MAP {'a': range} FROM range(100)")
        assert len([request for request in proxy.take_requests() if request.line.startswith(("PUT", "POST"))]) == 2
    with connect(s3.url) as con:
        assert rows(con, "SELECT k, m['a'] FROM t WHERE s = md5('7')") == [(7, "7")]
        assert (last_scan(con).granules_read, parts(con)) == (1, 6)
