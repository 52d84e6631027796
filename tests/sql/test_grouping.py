"""A GROUP BY on several string columns runs on one packed key, and the results stay DuckDB's."""

import random

import pytest

from support import assert_same_rows, connect, connect_plain, rows

COLUMNS = "id BIGINT, kind VARCHAR, land VARCHAR, odd VARCHAR, patchy VARCHAR, drift VARCHAR, trace VARCHAR"
KEYS = ("kind", "land", "odd", "patchy", "drift")
# Joined without care, some pairs of `odd` and `kind` would be the same text. Each insert has other values of `drift`.
FILL = """
    INSERT INTO t
    SELECT i, ['', 'a', 'b', 'ab'][1 + (hash(i) % 4)::INT], 'a land with a long name ' || hash(i, 1) % 3,
           ['', 'a', NULL, 'A', chr(0), 'a' || chr(0), chr(1), 'é' || chr(1114111)][1 + (hash(i, 2) % 8)::INT],
           CASE WHEN i // 5000 % 3 = 1 OR i // 5000 % 3 = 2 AND i % 2 = 0 THEN 'p' || i % 3 END,
           'd' || i // 11000, md5(i::VARCHAR)
    FROM range({}, {}) AS numbers(i)"""


def fill(connection, engine=""):
    connection.execute(f"CREATE TABLE t ({COLUMNS}) {engine}")
    for start in range(0, 90_000, 30_000):
        connection.execute(FILL.format(start, start + 30_000))
    return connection.execute("DELETE FROM t WHERE id % 19 = 0")


def is_packed(con, query):
    return "pack_keys" in "".join(row[-1] for row in rows(con, f"EXPLAIN {query}"))


@pytest.fixture(scope="module")
def reference():
    with connect_plain() as plain:
        yield fill(plain)


@pytest.fixture(scope="module", params=["id", "(odd, kind) SETTINGS index_granularity = 100"], ids=["mixed", "sorted"])
def con(request, tmp_path_factory):
    with connect(tmp_path_factory.mktemp("grouping"), background=False) as opened:
        yield fill(opened, f"ENGINE = MergeTree ORDER BY {request.param}")


@pytest.mark.parametrize("disabled", ["", "compressed_materialization"])
def test_random_groupings(con, reference, disabled):
    rng = random.Random(1)
    aggregates = ("count(*)", "sum(id)", "max(trace)", "count(odd) FILTER (id % 3 = 0)", "first(id ORDER BY trace)")
    conditions = ("true", "id % 7 = 0", "id % 4001 = 5", "id > 71234", "odd IS NULL", "patchy IS NULL AND odd IS NULL")
    con.execute(f"SET disabled_optimizers = '{disabled}'")
    packed = 0
    for _ in range(60):
        keys = ", ".join(rng.sample(KEYS, rng.randint(2, 3)))
        results = ", ".join([keys, *rng.sample(aggregates, rng.randint(0, 3))])
        query = f"SELECT {results} FROM t WHERE {rng.choice(conditions)} GROUP BY {keys}"
        assert_same_rows(con, reference, query)
        packed += is_packed(con, query)
    con.execute("RESET disabled_optimizers")
    assert packed > 45


@pytest.mark.parametrize(
    "query",
    [
        "SELECT odd, kind, count(*), sum(id) FROM t GROUP BY ALL",
        "SELECT odd, patchy FROM t GROUP BY ALL",
        "SELECT odd, kind, count(*) FROM t WHERE id % 2 = 5 GROUP BY ALL",
        "SELECT sum(id) FROM t GROUP BY land, odd HAVING count(*) > 3550 AND min(id) % 2 = 0",
        "SELECT odd, kind, first(id ORDER BY odd, id DESC) FROM t GROUP BY ALL ORDER BY 3 LIMIT 4",
        "SELECT id, n FROM t JOIN (SELECT kind, odd, min(id) id, count(*) n FROM t GROUP BY ALL) USING (id, kind)",
        "SELECT kind, land, rank() OVER (PARTITION BY kind ORDER BY sum(id)) FROM t GROUP BY kind, land",
        # DuckDB computes these from a plain grouping by both keys.
        "SELECT kind, odd, grouping(odd), count(*) FROM t GROUP BY ROLLUP (kind, odd)",
        "WITH g AS MATERIALIZED (SELECT kind, odd, sum(id) s FROM t GROUP BY ALL) FROM g a JOIN g b USING (odd)",
    ],
)
def test_keys_are_packed_under_any_operator(con, reference, query):
    assert is_packed(con, query)
    assert_same_rows(con, reference, query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT kind, trace, count(*) FROM t GROUP BY ALL",
        "SELECT kind, id % 3, count(*) FROM t GROUP BY ALL",
        "SELECT kind, odd, count(DISTINCT id % 1000) FROM t GROUP BY ALL",
        "SELECT kind, odd, grouping(odd), median(id) FROM t GROUP BY ROLLUP (kind, odd)",
        "SELECT kind, count(*) FROM t GROUP BY kind, odd COLLATE nocase",
    ],
)
def test_other_groupings_are_left_to_duckdb(con, reference, query):
    assert not is_packed(con, query)
    assert_same_rows(con, reference, query)


def test_a_prepared_statement_runs_again(con, reference):
    for each in (con, reference):
        each.execute("PREPARE totals AS SELECT drift, odd, sum(id * $1::INT) FROM t GROUP BY ALL")
    for factor in (1, 2):
        assert_same_rows(con, reference, f"EXECUTE totals({factor})")


def test_parts_without_a_dictionary_join_the_same_groups(tmp_path):
    query = "SELECT kind, odd, late, count(*), sum(id) FROM t GROUP BY ALL"
    with connect(tmp_path, background=False) as con, connect_plain() as plain:
        for each in (fill(con, "ENGINE = MergeTree ORDER BY id"), fill(plain)):
            each.execute(f"{FILL.format(90_000, 90_003)}; ALTER TABLE t ADD COLUMN late VARCHAR DEFAULT 'old'")
            each.execute("INSERT INTO t SELECT * REPLACE (['old', 'new'][1 + id % 2] AS late) FROM t WHERE id < 9000")
        assert is_packed(con, query)
        assert_same_rows(con, plain, query)
        assert not is_packed(con, f"{query} SETTINGS use_statistics = 0")
