"""FINAL gives plain SQL's rows by either of its ways, and reads little more than the query does without it."""

import random

import pytest

from support import connect, last_scan, rows

LATEST = (
    "SELECT k, s, ev, state FROM (FROM r QUALIFY row_number() OVER (PARTITION BY k, s ORDER BY ver DESC, ev DESC) = 1)"
)


@pytest.mark.disk_only
@pytest.mark.parametrize("seed", range(12))
def test_final_agrees_with_plain_sql(database, seed):
    pick = random.Random(seed).choice
    keys, parts = pick([3, 300, 100000]), pick([2, 4, 40])
    with connect(database, {"threads": 4}, background=False) as con:
        con.execute(
            "CREATE TEMP TABLE r (k BIGINT, s VARCHAR, ev BIGINT, state INT, ver INT, gone UTINYINT);"
            "CREATE TABLE t (k BIGINT, s VARCHAR, ev BIGINT, state INT, ver INT, gone UTINYINT, "
            "INDEX i (ev) USING GLOBAL_POINT) ENGINE = ReplacingMergeTree(ver, gone) "
            f"ORDER BY {pick(['(k, s)', '(k DESC, s)', '(s, k)'])} {pick(['', 'PARTITION BY state % 2'])} "
            f"SETTINGS index_granularity = {pick([8, 64])}"
        )
        for part in range(parts):
            first, offset = part * 10000, pick([0, 0, part * keys])
            source = (
                f"SELECT nullif(hash(i) % {keys}, 1) + {offset}, 's' || i % 2, i, i % 5, hash(i, 1) % 3, i % 11 = 0 "
                f"FROM range({first}, {first + pick([1, 50, 1500])}) n(i)"
            )
            con.execute(f"INSERT INTO r {source}; INSERT INTO t {source}")
            if part == pick([0, 1]):
                con.execute("OPTIMIZE TABLE t FINAL")
        live = f"({LATEST} WHERE gone = 0)"
        for condition in ["true", "state = 1", "ev IN (0, 7, 10000, 10020)", "k BETWEEN 2 AND 90", "k IS NULL"]:
            query = f"SELECT k, s, ev, state FROM {{}} WHERE {condition} ORDER BY ev"
            assert rows(con, query.format("t FINAL")) == rows(con, query.format(live)), condition
        assert set(rows(con, "SELECT k, s, ev, state FROM t FINAL LIMIT 5")) <= set(rows(con, f"FROM {live}"))


@pytest.mark.parametrize("late_rows", [1, 100])
@pytest.mark.parametrize("rest", ["WHERE ev = 7003", "WHERE ev = 0", "WHERE ev = -1", "LIMIT 1"])
def test_final_reads_only_the_keys_of_its_candidates(database, late_rows, rest):
    with connect(database, background=False) as con:
        con.execute(
            "CREATE TABLE t (k BIGINT, ev BIGINT, INDEX i (ev) USING GLOBAL_POINT) ENGINE = ReplacingMergeTree "
            "ORDER BY k SETTINGS index_granularity = 500;"
            "INSERT INTO t SELECT hash(range) >> 1, range FROM range(100000); OPTIMIZE TABLE t FINAL;"
            f"INSERT INTO t SELECT hash(range) >> 1, -1 - range FROM range({late_rows})"
        )
        rows(con, "SELECT max(hash(k)) FROM t")
        all_keys = last_scan(con).bytes_read
        assert len(rows(con, f"FROM t FINAL {rest}")) == (rest != "WHERE ev = 0")
        assert last_scan(con).bytes_read < all_keys / 20
