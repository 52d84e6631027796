"""`memory_limit` holds for DuckDB and Lamella together. These read the account; `bench.costs` measures the process."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from support import connect, connect_plain, last_scan, rows, value

MIB = 1 << 20
LIMIT = 64 * MIB
TIGHT = {"memory_limit": "64MiB", "threads": 2}
FORCED = "SETTINGS force_codecs = 1"
CACHES = ("blocks", "part metadata", "index records")


def held(con, *purposes):
    return sum(size for purpose, size, _ in rows(con, "FROM lamella_memory()") if purpose in purposes)


def peak(con, purpose):
    return value(con, "SELECT peak_bytes FROM lamella_memory() WHERE purpose = ?", [purpose])


def seen_by_duckdb(con):
    return value(con, "SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'EXTENSION'")


def checksum(con, source):
    return rows(con, f"SELECT count(*), sum(hash(whole)) FROM (FROM {source}) whole")


def count_zeros(con):
    return value(con, "SELECT count(*) FROM t WHERE k = 0")


def fill_the_cache(con, mebibytes):
    con.execute(
        f"CREATE TABLE t (k BIGINT CODEC(NONE)) ENGINE = MergeTree ORDER BY tuple() {FORCED};"
        f"INSERT INTO t SELECT range % 2 FROM range({mebibytes * MIB // 8})"
    )
    for _ in range(4):
        assert count_zeros(con) == mebibytes * MIB // 16


@pytest.mark.disk_only
def test_duckdb_sees_the_caches_and_gets_them_back(database):
    with connect(database, TIGHT, background=False) as con:
        with con.cursor() as reader:  # A connection keeps the parts of its last scan, for `lamella_last_scans`.
            fill_the_cache(reader.execute("USE lamella"), 40)
        assert LIMIT / 4 < held(con, *CACHES) <= min(LIMIT / 2, seen_by_duckdb(con))

        # Without a folder to spill to, this table fits only in memory that the cache has.
        con.execute("SET temp_directory = ''; CREATE TEMP TABLE own AS SELECT hash(range) FROM range(6_000_000)")
        assert held(con, *CACHES) < LIMIT / 4
        assert value(con, "SELECT sum(memory_usage_bytes) FROM duckdb_memory()") <= LIMIT

        con.execute("DROP TABLE own; USE memory; DETACH lamella")
        assert (held(con, *CACHES), seen_by_duckdb(con)) == (0, 0)


@pytest.mark.disk_only
def test_a_lower_limit_shrinks_the_cache_at_once_and_in_one_instance_only(tmp_path):
    with connect(tmp_path / "a", background=False) as con, connect(tmp_path / "b", background=False) as other:
        for each in con, other:
            fill_the_cache(each, 12)
        con.execute("SET memory_limit = '8MiB'")
        assert held(con, *CACHES) <= 8 * MIB
        assert count_zeros(con) == 12 * MIB // 16
        assert held(other, "blocks") >= 12 * MIB

        other.execute("SET lamella_block_cache_size = '1MiB'")
        assert 0 < held(other, "blocks") <= MIB
        other.execute("RESET lamella_block_cache_size")
        count_zeros(other)
        assert held(other, "blocks") >= 12 * MIB


def test_metadata_and_index_records_are_evicted_and_read_again(database):
    with connect(database, background=False) as con:
        con.execute(
            "CREATE TABLE t (p INT, id UBIGINT, s VARCHAR, INDEX by_id id TYPE global_point) ENGINE = MergeTree "
            "PARTITION BY p ORDER BY s SETTINGS index_granularity = 4;"
            "INSERT INTO t SELECT i % 10, hash(i), 's' || i FROM range(160_000) t(i)"
        )
        # No run covers this part, so a lookup reads its filter, on S3 too.
        con.execute("INSERT INTO t SELECT 0, hash(-i), 'r' || i FROM range(1000) t(i)")
        point = "SELECT s FROM t WHERE id = hash(77::BIGINT)"
        queries = [point, "SELECT s FROM t WHERE s >= 's9' ORDER BY s LIMIT 3", "SELECT min(s), max(id) FROM t"]
        expected = [rows(con, query) for query in queries]
        before = {purpose: held(con, purpose) for purpose in CACHES}
        assert before["part metadata"] > 5 * MIB and before["index records"] > 0

        con.execute("SET memory_limit = '6MiB'")
        assert held(con, *CACHES) <= 6 * MIB
        assert [rows(con, query) for query in queries] == expected
        assert held(con, "part metadata") < before["part metadata"]
        assert rows(con, point) == [("s77",)]
        assert last_scan(con).granules_read <= 2


SHAPES = {
    "long strings": ("s VARCHAR CODEC(NONE)", "repeat(md5(i::VARCHAR), 125)", 400),
    "compressed strings": ("s VARCHAR CODEC(LZ4)", "if(i % 9 = 0, NULL, repeat(md5(i::VARCHAR), 125))", 400),
    "a few huge rows": ("s VARCHAR CODEC(LZ4)", "repeat(md5(i::VARCHAR), if(hash(i) % 400 < 2, 20000, 1))", 1000),
    "wide": (", ".join(f"c{n} BIGINT" for n in range(400)), ", ".join(f"i * {n}" for n in range(400)), 300),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_merge_of_more_than_fits_keeps_every_row_in_order(database, shape):
    columns, values, count = SHAPES[shape]
    with connect(database, TIGHT, background=False) as con:
        con.execute(f"CREATE TABLE t (k UBIGINT, {columns}) ENGINE = MergeTree ORDER BY k {FORCED}")
        for first in range(0, 8 * count, count):
            con.execute(f"INSERT INTO t SELECT hash(i), {values} FROM range({first}, {first + count}) t(i)")
        con.execute("DELETE FROM t WHERE k % 5 = 0")
        before = checksum(con, "t")
        con.execute("OPTIMIZE TABLE t FINAL")
        assert (checksum(con, "t"), value(con, "SELECT count(*) FROM lamella_parts('t')")) == (before, 1)
        keys = rows(con, "SELECT k FROM t")
        assert keys == sorted(keys)
        assert 0 < peak(con, "merges") <= LIMIT
        assert held(con, "merges", "inserts", "scans") == 0


@pytest.mark.parametrize("order", ["(k)", "(k DESC, n)"])
def test_final_and_merges_compare_more_keys_than_fit(database, order):
    """Each part has one granule of 2 MB of keys, and most keys are in several parts."""
    source = "SELECT repeat(md5((hash(i) % 9000)::VARCHAR), 32) AS k, 0 AS n, i AS v FROM range({}, {}) t(i)"
    with connect(database, TIGHT, background=False) as con, connect_plain() as plain:
        con.execute(
            f"CREATE TABLE t (k VARCHAR CODEC(NONE), n INT, v BIGINT) ENGINE = ReplacingMergeTree "
            f"ORDER BY {order} {FORCED}"
        )
        for first in range(0, 16000, 2000):
            con.execute(f"INSERT INTO t {source.format(first, first + 2000)}")
        expected = checksum(plain, f"(SELECT k, n, max(v) AS v FROM ({source.format(0, 16000)}) GROUP BY ALL)")
        assert checksum(con, "t FINAL") == expected
        assert 0 < peak(con, "final") <= LIMIT / 4
        con.execute("OPTIMIZE TABLE t FINAL")
        assert checksum(con, "t") == expected


@pytest.mark.disk_only
@pytest.mark.parametrize("inserts", [6, 16])
def test_inserts_at_once_share_the_limit(database, inserts):
    insert = "INSERT INTO t SELECT i, repeat('x', 1000) || i FROM range(20_000) t(i)"
    with connect(database, {"memory_limit": "200MiB"}, background=False) as con:
        con.execute(f"CREATE TABLE t (k BIGINT, s VARCHAR CODEC(LZ4)) ENGINE = MergeTree ORDER BY k {FORCED}")
        with ThreadPoolExecutor(inserts) as pool:
            cursors = [con.cursor() for _ in range(inserts)]
            list(pool.map(lambda cursor: cursor.execute(f"USE lamella; {insert}"), cursors))
        assert value(con, "SELECT count(*) FROM t") == 20_000 * inserts
        assert 20 * MIB < peak(con, "inserts") <= 175 * MIB
        assert held(con, "inserts") == 0


@pytest.mark.disk_only
def test_an_insert_leaves_room_for_the_join_that_feeds_it(database, tmp_path):
    with connect(database, TIGHT | {"temp_directory": str(tmp_path / "spill")}, background=False) as con:
        con.execute(
            "CREATE TABLE t ENGINE = MergeTree ORDER BY tuple() AS SELECT a.k, b.v FROM range(1_000_000) a(k) "
            "JOIN (SELECT range AS k, range * 2 AS v FROM range(1_000_000)) b USING (k)"
        )
        assert value(con, "SELECT count(*) FROM t WHERE v = 2 * k") == 1_000_000


def test_a_value_too_large_for_the_limit_is_refused_by_name(database):
    insert = "INSERT INTO t VALUES (1, 'small'), (2, repeat('x', 12_000_000))"
    with connect(database, TIGHT, background=False) as con:
        con.execute(f"CREATE TABLE t (k INT, body VARCHAR CODEC(LZ4)) ENGINE = MergeTree ORDER BY k {FORCED}")
        with pytest.raises(duckdb.OutOfMemoryException, match=r"column body has 12000000 bytes.*raise memory_limit"):
            con.execute(insert)
        assert (rows(con, "FROM t"), held(con, "inserts")) == ([], 0)
        con.execute(f"SET memory_limit = '200MB'; {insert}")
        assert value(con, "SELECT max(length(body)) FROM t") == 12_000_000


@pytest.mark.disk_only
def test_an_index_that_is_built_in_segments_finds_every_value(database):
    with connect(database, background=False) as con:
        con.execute(
            "CREATE TABLE t ENGINE = MergeTree ORDER BY k AS SELECT i AS k, hash(i) AS id FROM range(1_200_000) t(i);"
            "OPTIMIZE TABLE t FINAL; SET memory_limit = '64MiB';"
            "ALTER TABLE t ADD INDEX by_id id TYPE global_point; ALTER TABLE t MATERIALIZE INDEX by_id"
        )
        assert 0 < peak(con, "index builds") <= LIMIT / 3
        for k in 0, 600_000, 1_199_999:
            assert rows(con, f"SELECT k FROM t WHERE id = hash({k}::BIGINT)") == [(k,)]
            assert last_scan(con).granules_read == 1
