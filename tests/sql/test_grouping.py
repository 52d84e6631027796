"""A scan gives groups in place of rows where that leaves fewer, and the results stay DuckDB's."""

import random

import pytest

from support import assert_same_rows, connect, connect_plain, explained, last_scan, last_steps, rows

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


def is_grouped(con, query):
    return any(line.startswith("Groups by:") for line in explained(con, f"actions = 1 {query}"))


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
    aggregates = ("count(*)", "sum(id)", "max(trace)", "count(odd) FILTER (id % 3 = 0)", "avg(id * 4)")
    conditions = ("true", "id % 7 = 0", "id % 4001 = 5", "id > 71234", "odd IS NULL", "patchy IS NULL AND odd IS NULL")
    con.execute(f"SET disabled_optimizers = '{disabled}'")
    grouped = 0
    for _ in range(60):
        keys = ", ".join(rng.sample(KEYS, rng.randint(2, 3)))
        results = ", ".join([keys, *rng.sample(aggregates, rng.randint(0, 3))])
        query = f"SELECT {results} FROM t WHERE {rng.choice(conditions)} GROUP BY {keys}"
        assert_same_rows(con, reference, query)
        grouped += is_grouped(con, query)
    con.execute("RESET disabled_optimizers")
    assert grouped > 35


@pytest.mark.parametrize(
    "query",
    [
        "SELECT odd, kind, count(*), sum(id) FROM t GROUP BY ALL",
        "SELECT odd, patchy FROM t GROUP BY ALL",
        "SELECT odd, kind, count(*) FROM t WHERE id % 2 = 5 GROUP BY ALL",
        "SELECT sum(id) FROM t GROUP BY land, odd HAVING count(*) > 3550 AND min(id) % 2 = 0",
        "SELECT kind, id % 3, count(*) FROM t GROUP BY ALL",
        "SELECT kind, odd, count(DISTINCT id % 1000) FROM t GROUP BY ALL",
        "SELECT kind, count(*) FROM t GROUP BY kind, odd COLLATE nocase",
        "SELECT kind, count(DISTINCT land), sum(id) FROM t GROUP BY ALL",
        "SELECT DISTINCT upper(land), id < 500 FROM t",
        "SELECT id, n FROM t JOIN (SELECT kind, odd, min(id) id, count(*) n FROM t GROUP BY ALL) USING (id, kind)",
        "SELECT kind, land, rank() OVER (PARTITION BY kind ORDER BY sum(id)) FROM t GROUP BY kind, land",
        "WITH g AS MATERIALIZED (SELECT kind, odd, sum(id) s FROM t GROUP BY ALL) FROM g a JOIN g b USING (odd)",
    ],
)
def test_keys_are_grouped_under_any_operator(con, reference, query):
    assert is_grouped(con, query)
    assert_same_rows(con, reference, query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT kind, trace, count(*) FROM t GROUP BY ALL",
        # DuckDB computes this from the inner states of its own aggregates.
        "SELECT kind, odd, grouping(odd), count(*) FROM t GROUP BY ROLLUP (kind, odd)",
        "SELECT odd, kind, first(id ORDER BY odd, id DESC) FROM t GROUP BY ALL ORDER BY 3 LIMIT 4",
        "SELECT kind, odd, grouping(odd), median(id) FROM t GROUP BY ROLLUP (kind, odd)",
    ],
)
def test_other_groupings_are_left_to_duckdb(con, reference, query):
    assert not is_grouped(con, query)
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
        assert is_grouped(con, query)
        assert_same_rows(con, plain, query)


@pytest.mark.parametrize(
    ("key", "most_granules"), [("shop", 10), ("shop, date_trunc('day', ts)", 70), ("year(ts), shop < 3", 70)]
)
def test_granules_of_one_group_are_answered_from_their_bounds(tmp_path, key, most_granules):
    source = "SELECT i // 10010 AS shop, TIMESTAMP '2026-01-01' + to_minutes(i % 10010) AS ts FROM range(100100) r(i)"
    query = f"SELECT {key}, count(*), count(ts), min(ts), max(ts) FROM t GROUP BY ALL"
    with connect(tmp_path) as con, connect_plain() as plain:
        con.execute(
            f"CREATE TABLE t ENGINE = MergeTree ORDER BY (shop, ts) SETTINGS index_granularity = 100 AS {source}"
        )
        assert_same_rows(con, plain.execute(f"CREATE TABLE t AS {source}"), query)
        assert last_scan(con).granules_read <= most_granules


@pytest.mark.parametrize(
    ("results", "key"),
    [
        ("count(*), sum(i), max(i)", "hash(i) % 900000"),  # Too many groups, which the estimate cannot tell.
        ("count(*), min(i)", "md5((i % 300000)::VARCHAR)"),
        ("sum(i * 10000000), avg(i * 10000000)::FLOAT", "i % 3"),  # The sums must be handed over on the way.
        ("count(*)", "i // 7 * 5, i % 2"),  # The window of a key keeps growing.
    ],
)
def test_groups_that_outgrow_their_room_are_handed_over(tmp_path, results, key):
    query = f"SELECT count(*), sum(hash(g)) FROM (SELECT {key}, {results} FROM t GROUP BY ALL) AS g"
    with connect(tmp_path) as con, connect_plain() as plain:
        for each in (con, plain):
            each.execute("CREATE TABLE t AS FROM range(1200000) AS numbers(i)")
        assert_same_rows(con, plain, query)
        assert is_grouped(con, query)


def test_a_function_of_a_dictionary_is_computed_once_for_each_value_that_is_left(con):
    calls = []
    con.create_function("costly", lambda text: calls.append(text) or text[-1], ["VARCHAR"], "VARCHAR")
    con.execute("SET threads = 1")
    assert rows(con, "SELECT count(*) > 0 FROM t WHERE land NOT LIKE '%2' AND costly(land) = '1'") == [(True,)]
    con.execute("RESET threads")
    con.remove_function("costly")
    assert {text[-1] for text in calls} == {"0", "1"}
    assert len(calls) < last_steps(con)[-2].rows_in / 3
