"""`min` and `max` let the scan pass over a column where it cannot matter, and the results stay DuckDB's."""

import pytest

from support import assert_same_rows, connect, connect_plain, explained, last_scan, last_steps

ROWS = 200_000
# The greatest and least values of all come early and lie in shop 0, which has no partner in `shops`.
TABLES = f"""
    CREATE TABLE t (id BIGINT, shop INTEGER, lot INTEGER, n BIGINT, price DOUBLE, word VARCHAR, long VARCHAR) {{}};
    INSERT INTO t
    SELECT i, i % 50, hash(i, 1) % 10,
           CASE WHEN i % 50 = 0 AND i < 9000 THEN (i % 100 - 25) * (1::BIGINT << 50)
                WHEN i % 7 > 0 THEN (hash(i, 2) % 1000000007)::BIGINT END,
           CASE WHEN i = 150001 THEN 'nan' ELSE hash(i, 3) % 1000003 / 8 END,
           CASE WHEN i % 50 = 0 AND i < 9000 THEN ['', 'é'][1 + i // 50 % 2] ELSE 'w' || md5(i::VARCHAR) END,
           repeat('shared start ', 6) || md5(i::VARCHAR)
    FROM range({ROWS}) AS numbers(i);
    CREATE TABLE shops AS SELECT 1 + i % 30 AS shop, i AS rank FROM range(60) AS numbers(i)"""


@pytest.fixture(scope="module")
def reference():
    with connect_plain() as plain:
        yield plain.execute(TABLES.format(""))


@pytest.fixture(scope="module")
def con(tmp_path_factory):
    with connect(tmp_path_factory.mktemp("extremes")) as opened:
        yield opened.execute(TABLES.format("ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 128"))


def output_of(con):
    return [step for step in last_steps(con) if step.table_name == "t"][-1]


@pytest.mark.parametrize("aggregates", ["max(word)", "min(n)", "min(word), max(word)", "min(price), max(price)"])
@pytest.mark.parametrize(
    "source",
    [
        "t WHERE lot < 8 AND shop > 0",
        "t SEMI JOIN shops USING (shop)",
        "t JOIN (FROM shops WHERE rank < 30) USING (shop)",
        "(SELECT shop AS s, n, price, word FROM t) WHERE s IN (SELECT shop FROM shops)",
    ],
)
def test_most_values_are_not_decoded(con, reference, aggregates, source):
    """Each join's filter says all that the join does, so the scan sees the rows as one group."""
    assert_same_rows(con, reference, f"SELECT count(*), {aggregates} FROM {source}")
    output = output_of(con)
    assert output.values_decoded < output.rows_out / 2


@pytest.mark.parametrize("aggregates", ["max(word)", "min(n), min(price), max(price)"])
@pytest.mark.parametrize(
    "source",
    [
        "t JOIN shops USING (shop)",
        "t JOIN shops ON t.shop + 0 * rank = shops.shop + 0 AND t.shop = shops.shop",
        "t JOIN (FROM shops WHERE rank < 30) AS few ON t.shop = few.shop + 0.5",
        "t ANTI JOIN shops USING (shop)",
        "t LEFT JOIN shops USING (shop) WHERE coalesce(rank, lot) > 5",
    ],
)
def test_other_joins_take_groups_by_their_keys(con, reference, aggregates, source):
    query = f"SELECT count(*), {aggregates} FROM {source}"
    assert_same_rows(con, reference, query + " SETTINGS enable_runtime_filters = 0", query)
    assert_same_rows(con, reference, query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT max(long), min(long) FROM t WHERE lot < 8",
        "SELECT max(n), count(n) FROM t WHERE lot < 8",
        "SELECT max(n), sum(n) FROM t JOIN shops USING (shop)",
        "SELECT max(n), min(n) FILTER (lot = 3) FROM t JOIN shops USING (shop)",
        "SELECT max(n), count(*) FILTER (n % 2 = 0) FROM t JOIN shops USING (shop)",
        "SELECT max(n), count(DISTINCT n), max(DISTINCT word) FROM t WHERE lot < 8",
        "SELECT max(n), max(word), count(DISTINCT lot) FROM t JOIN shops USING (shop)",
        "SELECT max(a), min(b) FROM (SELECT n AS a, n + 1 AS b FROM t WHERE lot < 8)",
        "SELECT max(n), count(*) FROM t JOIN shops ON t.shop = shops.shop AND n % 60 > rank",
        "SELECT max(shop), count(*) FROM t JOIN shops USING (shop)",
        "SELECT max(n), count(*) FROM t WHERE n % 3 = 0 OR random() < 0",
        "SELECT max(word), count(*) FROM (FROM t WHERE lot < 8 ORDER BY id DESC LIMIT 3000)",
        "SELECT lot, max(word) FROM t JOIN shops USING (shop) GROUP BY ROLLUP (lot)",
        "SELECT max(word COLLATE nocase), max(n, 3), arg_max(id, price) FROM t WHERE lot < 8",
        "SELECT rank, (SELECT max(n) FROM t WHERE t.shop + lot = rank) FROM shops",
        """WITH RECURSIVE lower(step, best) AS (
               SELECT 0, 1::BIGINT << 62
               UNION ALL
               SELECT s + 1, b FROM (SELECT max(step) s, max(n) b FROM t JOIN lower ON t.shop = step) WHERE s < 4)
           FROM lower""",
    ],
)
def test_a_column_that_anything_else_uses_keeps_its_values(con, reference, query):
    assert_same_rows(con, reference, query)


@pytest.mark.parametrize(
    ("source", "most_granules"),
    [
        ("sorted JOIN shops USING (shop)", 70),
        ("sorted SEMI JOIN shops USING (shop)", 70),
        ("sorted JOIN shops USING (shop) LEFT JOIN shops other ON sorted.shop = other.rank % 7", 70),
        ("sorted JOIN shops USING (shop) JOIN shops other ON sorted.shop = other.shop + 3 WHERE other.rank > 9", 70),
        ("sorted JOIN shops USING (shop) ANTI JOIN shops other ON sorted.shop = other.rank * 2", 70),
        ("sorted JOIN shops ON sorted.shop IS NOT DISTINCT FROM nullif(shops.shop, 30)", None),
        ("sorted JOIN shops ON sorted.shop = shops.shop AND lot < rank", None),
        ("sorted JOIN shops USING (shop) JOIN shops other ON lot = other.rank", None),
        ("sorted RIGHT JOIN shops ON sorted.shop = shops.shop + 40", None),
        ("sorted JOIN shops USING (shop) WHERE lot < 9", None),
    ],
)
def test_a_granule_of_one_key_passes_a_join_as_one_group(con, reference, source, most_granules):
    """Each shop fills some 31 granules, and has two partners."""
    for each, engine in ((con, "ENGINE = MergeTree ORDER BY shop SETTINGS index_granularity = 128"), (reference, "")):
        each.execute(
            f"CREATE TABLE IF NOT EXISTS sorted {engine} AS SELECT * REPLACE (nullif(shop, 49) AS shop) FROM t"
        )
    for aggregates in ("count(*)", "min(word), count(*), max(n), max(sorted.shop)"):
        assert_same_rows(con, reference, f"SELECT {aggregates} FROM {source}")
        assert most_granules is None or last_scan(con, "sorted").granules_read <= most_granules


def test_explain_names_keys_and_aggregates(con):
    lines = explained(con, "actions = 1 SELECT max(word), max(n), sum(n) FROM t JOIN shops USING (shop)")
    assert {"Groups by: shop", "Aggregates: max(word), max(n), sum(n)"} <= set(lines)


def test_a_prepared_statement_starts_afresh(con, reference):
    for each in (con, reference):
        each.execute("PREPARE best AS SELECT max(n), min(word) FROM t JOIN shops USING (shop) WHERE rank < $1")
    for rank in (60, 1, 2):
        assert_same_rows(con, reference, f"EXECUTE best({rank})")
