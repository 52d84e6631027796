"""Keys, partitions, buckets, skip indexes and Z-order: the rows are DuckDB's, and few granules are read."""

import duckdb
import pytest

from support import assert_same_rows, connect, connect_plain, index_plan, last_scan, rows

COLUMNS = "shop INTEGER, ts TIMESTAMP, id BIGINT, wave INTEGER, name VARCHAR, body VARCHAR, tags VARCHAR[]"
# 10,000 rows, a minute apart, in 100 granules: ten for each shop, or one for each 100 minutes.
SOURCE = """
    SELECT i % 10, TIMESTAMP '2024-12-28' + to_minutes(i), (hash(i) >> 1)::BIGINT, i // 100 % 20,
           'name ' || lpad(i::VARCHAR, 4, '0'),
           CASE WHEN i = 4321 THEN 'a rare Needle here' ELSE 'all is well with ' || hash(i) % 50 END,
           ['common', 'tag' || i]
    FROM range(10000) AS numbers(i)"""
AN_ID = "(hash(7777::BIGINT) >> 1)::BIGINT"


@pytest.fixture(scope="module")
def reference():
    with connect_plain() as plain:
        plain.execute(f"CREATE TABLE t ({COLUMNS}); INSERT INTO t {SOURCE}")
        yield plain


def load(con, clauses, *indexes):
    con.execute(
        f"CREATE TABLE t ({', '.join([COLUMNS, *indexes])}) ENGINE = MergeTree {clauses} "
        "SETTINGS index_granularity = 100"
    )
    con.execute(f"INSERT INTO t {SOURCE}")
    con.execute("OPTIMIZE TABLE t FINAL")


def scan_of(con, reference, where, plain_where=None):
    query = "SELECT id, body FROM t WHERE "
    assert_same_rows(con, reference, query + where, query + (plain_where or where))
    return last_scan(con)


@pytest.mark.parametrize(
    ("key", "where", "granules", "search"),
    [
        ("(shop, ts)", "shop = 3", 10, "binary search"),
        ("(shop, ts)", "shop IN (3, 7) AND ts BETWEEN '2024-12-30' AND '2024-12-30 01:00:00'", 2, "binary search"),
        ("(shop DESC, ts DESC)", "shop = 3 AND ts > '2025-01-03 20:00:00'", 1, "binary search"),
        ("(shop, ts) PRIMARY KEY shop", "shop = 3 AND ts > '2025-01-03 20:00:00'", 1, "binary search"),
        ("(shop, ts)", "ts BETWEEN '2024-12-30' AND '2024-12-30 01:00:00'", 10, "generic exclusion search"),
        ("(shop, ts)", "shop = 1 OR (shop = 5 AND ts < '2024-12-28 05:00:00')", 11, "generic exclusion search"),
        ("name", "name LIKE 'name 12%'", 1, "binary search"),
        ("ts", "year(ts) = 2025", 43, "binary search"),
        ("ts", "ts + INTERVAL 1 DAY < '2024-12-29 03:00:00'", 2, "binary search"),
        ("ts", "date_diff('hour', ts, TIMESTAMP '2024-12-28 03:00:00') > 0", 2, "binary search"),
        ("ts", "ts AT TIME ZONE 'UTC' < TIMESTAMPTZ '2024-12-28 03:00:00+00'", 2, "binary search"),
        ("(shop, wave)", "(shop, wave) = (3, 5)", 1, "binary search"),
        ("(shop, wave)", "(shop, wave) IN ((3, 5), (7, 1))", 2, "generic exclusion search"),
        ("(shop, wave)", "(shop, wave) > (9, 15)", 2, "generic exclusion search"),
        ("ts", "ts::DATE = DATE '2024-12-29'", 15, "binary search"),
        ("ts", "ts > now() - INTERVAL 1 DAY", 0, "binary search"),
        ("toStartOfTenMinutes(ts)", "ts = '2024-12-28 02:35:00'", 1, "binary search"),
    ],
)
def test_the_key_prunes(con, reference, key, where, granules, search):
    load(con, f"ORDER BY {key}")
    scan = scan_of(con, reference, where)
    assert (scan.granules_read, scan.granules_total) == (granules, 100)
    assert f"Search Algorithm: {search}" in index_plan(con, where)


@pytest.mark.parametrize("key", ["ts", "toStartOfTenMinutes(ts)"])
def test_clickhouse_functions_prune_a_key_and_a_key_expression(con, reference, key):
    load(con, f"ORDER BY {key}")
    ten_minutes = "ts >= '2024-12-28 02:30:00' AND ts < '2024-12-28 02:40:00'"
    assert scan_of(con, reference, "toStartOfTenMinutes(ts) = '2024-12-28 02:30:00'", ten_minutes).granules_read == 1
    assert scan_of(con, reference, "toDate(ts) = '2024-12-29'", "ts::DATE = '2024-12-29'").granules_read == 15


def test_whole_ranges_need_no_data_for_count_min_and_max(con, reference):
    load(con, "ORDER BY (shop, ts)")
    assert_same_rows(con, reference, "SELECT count(*), min(ts), max(id) FROM t WHERE shop BETWEEN 2 AND 6")
    assert last_scan(con).bytes_read == 0


def test_partitions_prune_by_value_and_by_source_column(con, reference):
    load(con, "PARTITION BY toYYYYMMDD(ts) ORDER BY shop")
    for where, plain_where in [
        ("toYYYYMMDD(ts) = 20241230", "ts::DATE = '2024-12-30'"),
        ("ts BETWEEN '2024-12-30 01:00:00' AND '2024-12-30 02:00:00'", None),
    ]:
        scan = scan_of(con, reference, where, plain_where)
        assert (scan.tablets_read, scan.tablets_total) == (1, 7)
        assert "  Partition\n" in index_plan(con, where)


def test_buckets_prune_by_equality_and_lists(con, reference):
    load(con, "ORDER BY ts DISTRIBUTED BY HASH(id) BUCKETS 16")
    scan = scan_of(con, reference, f"id = {AN_ID}")
    assert (scan.tablets_read, scan.tablets_total) == (1, 16)
    assert scan_of(con, reference, f"id IN ({AN_ID}, 1 << 30, 4000000000000000000)").tablets_read <= 3
    assert scan_of(con, reference, f"id <> {AN_ID}").tablets_read == 16
    assert "  Bucket\n" in index_plan(con, f"id = {AN_ID}")


@pytest.mark.parametrize(
    ("index", "where", "plain_where", "granules"),
    [
        ("wave TYPE minmax", "wave = 3", None, 5),
        ("(wave * wave) TYPE minmax", "wave * wave = 9", None, 5),
        ("body TYPE set(100)", "body LIKE '%rare%'", None, 1),
        ("body TYPE set(100) GRANULARITY 4", "body LIKE '%Needle%'", None, 4),
        ("id TYPE bloom_filter", f"id = {AN_ID}", None, 1),
        ("id TYPE bloom_filter(0.0001)", f"id IN ({AN_ID}, 4000000000000000000)", None, 1),
        ("tags TYPE bloom_filter(0.0001)", "has(tags, 'tag55')", "list_contains(tags, 'tag55')", 1),
        ("tags TYPE bloom_filter(0.0001)", "list_has_any(tags, ['tag55', 'tag7777', NULL])", None, 2),
        ("tags TYPE bloom_filter(0.0001)", "['tag55', 'tag7777'] && tags", None, 2),
        ("tags TYPE bloom_filter(0.0001)", "list_has_all(tags, ['tag55', 'common', NULL])", None, 1),
        ("tags TYPE bloom_filter(0.0001)", "tags @> ['tag55']", None, 1),
        ("tags TYPE bloom_filter(0.0001)", "['common', 'tag55'] <@ tags", None, 1),
        ("body TYPE ngrambf_v1(3, 512, 2, 0)", "contains(body, 're Nee')", None, 1),
        ("body TYPE ngrambf_v1", "body ILIKE '%NEEDLE%'", None, 1),
        ("lower(body) TYPE ngrambf_v1", "lower(body) LIKE '%needle%'", None, 1),
        ("body TYPE ngrambf_v1", "regexp_matches(body, 'Needle +h')", None, 1),
        ("body TYPE tokenbf_v1(512, 3, 0)", "hasToken(body, 'Needle')", "body LIKE '%Needle%'", 1),
        ("body TYPE tokenbf_v1", "hasAllTokens(body, 'Needle, rare')", "body LIKE '%Needle%'", 1),
        (
            "body TYPE text(tokenizer = 'splitByNonAlpha')",
            "hasAnyTokens(body, ['Needle', 'haystack'])",
            "body LIKE '%Needle%'",
            1,
        ),
        ("body TYPE tokenbf_v1", "body LIKE '% rare %'", None, 1),
    ],
)
def test_a_skip_index_prunes_until_it_is_switched_off(con, reference, index, where, plain_where, granules):
    load(con, "ORDER BY ts", f"INDEX skipper {index}")
    assert scan_of(con, reference, where, plain_where).granules_read == granules
    assert "Name: skipper" in index_plan(con, where)
    con.execute("SET use_skip_indexes = false")
    assert scan_of(con, reference, where, plain_where).granules_read == 100


def test_an_or_prunes_through_the_key_and_two_indexes(con, reference):
    load(con, "ORDER BY ts", "INDEX words body TYPE ngrambf_v1", "INDEX ids id TYPE bloom_filter(0.0001)")
    where = f"ts < '2024-12-28 00:30:00' OR body LIKE '%Needle%' OR id = {AN_ID}"
    assert scan_of(con, reference, where).granules_read == 3
    assert scan_of(con, reference, f"{where} SETTINGS use_primary_key = 0", where).granules_read == 100


@pytest.mark.parametrize("target", ["body", "lower(body)"])
def test_an_added_index_prunes_old_parts_once_materialized_and_until_dropped(con, reference, target):
    load(con, "ORDER BY ts")
    where = f"{target} LIKE '%eedle%'"
    for statement, granules in [
        (f"ALTER TABLE t ADD INDEX words {target} TYPE ngrambf_v1", 100),
        ("ALTER TABLE t MATERIALIZE INDEX words", 1),
        ("ALTER TABLE t DROP INDEX words", 100),
    ]:
        con.execute(statement)
        assert scan_of(con, reference, where).granules_read == granules, statement


def test_a_bad_index_is_refused_by_name(con):
    with pytest.raises(duckdb.Error, match='"words" of type tokenbf_v1 cannot be on a value of type BIGINT'):
        load(con, "ORDER BY ts", "INDEX words id TYPE tokenbf_v1")
    with pytest.raises(duckdb.Error, match="(?s)false-positive rate must be.*INDEX ids"):
        load(con, "ORDER BY ts", "INDEX ids id TYPE bloom_filter(2)")


def test_zorder_prunes_a_grid_on_either_column(tmp_path):
    with connect(str(tmp_path / "grid")) as con:
        con.execute(
            "CREATE TABLE grid (x INTEGER, y DOUBLE) ENGINE = MergeTree ORDER BY zorder(x, y) "
            "SETTINGS index_granularity = 1024"
        )
        for half in ("i % 2 = 0 AND i < 600000", "NOT (i % 2 = 0 AND i < 600000)"):
            con.execute(
                f"INSERT INTO grid SELECT i // 1024, i % 1024 * 1000 FROM range(1024 * 1024) AS cells(i) WHERE {half}"
            )
        con.execute("OPTIMIZE TABLE grid FINAL")
        for low in (0, 250, 507, 1013):
            for where in (f"x BETWEEN {low} AND {low + 10}", f"y BETWEEN {low}000 AND {low + 10}000"):
                assert rows(con, f"SELECT count(x + y) FROM grid WHERE {where}") == [(11 * 1024,)]
                scan = last_scan(con)
                assert scan.granules_total == 1024
                assert scan.granules_read < 102, where
