"""A join's keys prune the other side, and never change the answer."""

import duckdb
import pytest

from support import assert_same_rows, connect, connect_plain, explained, last_scan, rows

TABLES = {
    "facts": """SELECT (i % 400)::INTEGER AS store, i AS id, (hash(i) >> 1)::BIGINT AS ev, 'p' || i % 5000 AS product,
                       nullif(i % 7, 0) AS lot FROM range(400000) r(i)""",
    "stores": "SELECT i::INTEGER AS store, i AS wide_store, 'store ' || i AS name, i % 40 AS region "
    "FROM range(400) r(i)",
    "tickets": "SELECT (hash(i * 1999) >> 1)::BIGINT AS ev, i % 10 AS queue FROM range(2000) r(i)",
    "products": "SELECT 'p' || i AS product, i % 100 AS category, nullif(i % 3, 0) AS lot FROM range(5000) r(i)",
}
MODES = ["auto", "wait", "prerun", "late"]


@pytest.fixture(scope="module")
def loaded(module_database):
    with connect(module_database) as con:
        con.execute("""
            CREATE TABLE facts (store Int32, id Int64, ev Int64, product String, lot Nullable(Int64),
                                INDEX by_ev (ev) USING GLOBAL_POINT)
            ENGINE = MergeTree ORDER BY (store, id) SETTINGS index_granularity = 128""")
        for name, source in TABLES.items():
            con.execute(f"INSERT INTO facts {source}" if name == "facts" else f"CREATE TABLE {name} AS {source}")
        con.execute("OPTIMIZE TABLE facts FINAL; CALL lamella_warm_up()")
        yield con


@pytest.fixture
def con(loaded):
    with loaded.cursor() as cursor:
        yield cursor


@pytest.fixture(scope="module")
def reference():
    with connect_plain() as plain:
        for name, source in TABLES.items():
            plain.execute(f"CREATE TABLE {name} AS {source}")
        yield plain


@pytest.fixture
def share_read(con, reference):
    def run(query):
        assert_same_rows(con, reference, query)
        ((share,),) = rows(
            con, "SELECT max(granules_read / granules_total) FROM lamella_last_scans() WHERE table_name = 'facts'"
        )
        return share

    return run


def filters_of(con, query):
    return [line for line in explained(con, f"indexes = 1 {query}") if line.startswith("Runtime filter")]


PRUNING_JOINS = [
    "SELECT count(*), max(id) FROM facts JOIN stores USING (store) WHERE {}",
    "SELECT max(id) FROM facts WHERE store IN (SELECT store FROM stores WHERE {})",
    "SELECT max(id) FROM facts f WHERE EXISTS (FROM stores s WHERE s.store = f.store AND {})",
    "SELECT name, n FROM (SELECT store, max(id) AS n FROM facts GROUP BY store) JOIN stores USING (store) WHERE {}",
    "SELECT count(id) FROM (FROM stores WHERE {}) LEFT JOIN facts USING (store)",
    "SELECT max(id) FROM (SELECT store, id + 1 AS id FROM facts UNION ALL SELECT store, -id FROM facts) "
    "JOIN stores USING (store) WHERE {}",
    "SELECT max(n) FROM (SELECT store, rank() OVER (PARTITION BY store ORDER BY id) AS n FROM facts) "
    "JOIN stores USING (store) WHERE {}",
    "SELECT max(category) FROM facts JOIN products USING (product) JOIN stores USING (store) WHERE {}",
]


@pytest.mark.parametrize("mode", ["auto", "wait", "prerun"])
@pytest.mark.parametrize("query", PRUNING_JOINS)
def test_one_store_reads_under_a_hundredth_and_ten_under_a_twentieth(con, share_read, query, mode):
    con.execute(f"SET SESSION runtime_filter_mode = '{mode}'")
    assert 0 < share_read(query.format("name = 'store 7'")) < 0.01
    assert 0 < share_read(query.format("region = 7")) < 0.05


@pytest.mark.parametrize(
    "query",
    [
        "SELECT max(id) FROM facts f JOIN stores s ON f.store = wide_store WHERE region = 7",
        "SELECT max(id) FROM facts f WHERE EXISTS (FROM stores WHERE wide_store = f.store AND region = 7)",
        "SELECT max(id) FROM facts f WHERE EXISTS (FROM stores s WHERE s.store = f.store AND region = 7 "
        "AND wide_store < id)",
    ],
)
def test_keys_pass_lossless_casts_and_subqueries_that_stay_correlated(share_read, query):
    assert 0 < share_read(query) < 0.05


def test_ids_joined_on_a_point_index_read_about_a_granule_each(con, share_read):
    share_read("SELECT id FROM facts JOIN (FROM tickets LIMIT 200) USING (ev)")
    assert 180 <= last_scan(con, "facts").granules_read <= 210


def test_an_empty_build_side_reads_nothing_and_the_setting_turns_it_off(con, share_read):
    assert share_read(PRUNING_JOINS[0].format("name = 'none'")) == 0
    con.execute("SET SESSION enable_runtime_filters = false")
    assert share_read(PRUNING_JOINS[0].format("name = 'store 7'").replace("max", "sum")) == 1


def test_keys_that_match_every_granule_still_filter_rows_before_the_output(con, share_read):
    share_read("SELECT max(ev) FROM facts JOIN products USING (product) WHERE category = 7")
    assert last_scan(con, "facts").rows_out == 4000


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM facts LEFT JOIN (FROM stores WHERE region = 7) USING (store)",
        "SELECT count(*) FROM facts FULL JOIN (FROM stores WHERE region = 7) USING (store)",
        "SELECT count(*) FROM facts ANTI JOIN (FROM stores WHERE region = 7) USING (store)",
        "SELECT count(*) FROM facts WHERE store NOT IN (SELECT store FROM stores WHERE region = 7)",
        "SELECT count(*) FROM (FROM facts ORDER BY id LIMIT 9000) JOIN stores USING (store) WHERE region = 7",
        "SELECT max(n) FROM (SELECT store, row_number() OVER (ORDER BY id) AS n FROM facts) "
        "JOIN stores USING (store) WHERE region = 7",
    ],
)
def test_no_filter_reaches_rows_that_the_answer_needs(con, share_read, query, mode):
    con.execute(f"SET SESSION runtime_filter_mode = '{mode}'")
    share_read(query)
    assert not [line for line in filters_of(con, query) if "<- stores" in line]


@pytest.mark.parametrize("mode", MODES)
def test_a_null_safe_join_keeps_nulls(con, share_read, mode):
    con.execute(f"SET SESSION runtime_filter_mode = '{mode}'")
    share_read(
        "SELECT f.lot, count(*) FROM facts f JOIN (FROM products LIMIT 2) p ON f.lot IS NOT DISTINCT FROM p.lot "
        "GROUP BY 1"
    )
    assert mode == "late" or last_scan(con, "facts").rows_out < 120000


def test_timing(con):
    def timing(query, settings):
        (line,) = filters_of(con, f"{query} SETTINGS {settings}")
        return line

    streaming, grouped = (PRUNING_JOINS[number].format("region = 7") for number in (0, 3))
    assert timing(streaming, "use_statistics = 1") == "Runtime filter RF0: store <- stores.store (timing: wait)"
    assert timing(grouped, "use_statistics = 1").endswith("(timing: prerun)")
    assert timing(streaming, "runtime_filter_mode = 'late'").endswith("(timing: late)")
    assert timing(streaming, "runtime_filter_mode = 'prerun'").endswith("(timing: prerun)")
    for gate in ("runtime_filter_prerun_max_rows = 399", "runtime_filter_prerun_min_ratio = 2000"):
        assert "prerun" not in timing(streaming, f"runtime_filter_mode = 'prerun', {gate}")
    for unstable in (
        "(FROM stores LIMIT 5)",
        "(FROM stores WHERE random() < region / 400)",
        "(FROM stores USING SAMPLE 5)",
        "(SELECT store FROM stores GROUP BY store HAVING sum(region / 3) > 12)",
        "(SELECT range AS store FROM range(5))",
    ):
        query = f"SELECT max(id) FROM facts JOIN {unstable} USING (store)"
        assert timing(query, "runtime_filter_mode = 'prerun'").endswith("(timing: wait)")
    with pytest.raises(duckdb.Error, match="auto, wait, prerun or late"):
        con.execute("SET runtime_filter_mode = 'soon'")


@pytest.mark.parametrize(
    ("settings", "outcome"),
    [
        ("runtime_filter_max_exact_keys = 10", "form=set, keys=10, bytes=80, removed tablets=0, granules=30"),
        ("runtime_filter_max_exact_keys = 9", "form=bloom, keys=10"),
        ("runtime_filter_max_bytes = 0", "form=ranges, keys=10"),
    ],
)
def test_explain_analyze_gives_the_form_and_what_it_removed(con, settings, outcome):
    query = f"{PRUNING_JOINS[0].format('region = 7')} SETTINGS {settings}"
    assert outcome in rows(con, f"EXPLAIN (ANALYZE, FORMAT json) {query}")[0][1]
    assert last_scan(con, "facts").granules_read < 0.05 * last_scan(con, "facts").granules_total


@pytest.mark.parametrize(("where", "is_built"), [("true", False), ("category < 10", True)])
def test_a_large_filter_is_built_only_if_it_lacks_many_values(con, reference, where, is_built):
    query = f"SELECT max(id) FROM facts JOIN products USING (product) WHERE {where}"
    con.execute("SET runtime_filter_max_exact_keys = 100")
    assert rows(con, query) == rows(reference, query)
    assert ("form=bloom" in rows(con, f"EXPLAIN (ANALYZE, FORMAT json) {query}")[0][1]) == is_built


def test_a_filter_that_rejects_little_switches_itself_off(con):
    query = "SELECT max(id + category) FROM facts JOIN products USING (product) WHERE category <> 7"
    assert "switched off" in rows(con, f"EXPLAIN (ANALYZE, FORMAT json) {query}")[0][1]


@pytest.mark.parametrize(("spread", "form"), [(3, "set"), (3000, "bloom")])
def test_many_keys_that_lie_close_together_stay_exact(con, spread, form):
    con.execute(f"CREATE OR REPLACE TABLE many AS SELECT i * {spread // 3} AS id FROM range(900000) AS r(i)")
    keys = f"SELECT i * {spread} AS id FROM range(110000) AS r(i)"
    query = f"SELECT count(*) FROM many JOIN ({keys}) USING (id)"
    assert rows(con, query) == [(110000,)]
    assert form in rows(con, f"EXPLAIN (ANALYZE, FORMAT json) {query}")[0][1]


def test_a_prepared_statement_gets_new_keys_each_time(con):
    con.execute(f"PREPARE one AS {PRUNING_JOINS[0].format('name = $1')}")
    for store in (7, 300):
        assert rows(con, f"EXECUTE one('store {store}')") == [(1000, 399600 + store)]
        assert last_scan(con, "facts").granules_read < 12
