"""Which conditions run inside the scan, in what order, and what each one sees."""

import itertools

import duckdb
import pytest

from support import assert_same_rows, connect, connect_plain, explained, last_steps, rows

ROWS = 100_000
SOURCE = f"""
    SELECT i AS id, i // 25000 AS a, i // 250 % 100 AS b, i % 50 AS c, hash(i) % 1000 AS rare, hash(i, 1) % 2 AS coin,
           md5(i::VARCHAR) || md5((-i)::VARCHAR) AS wide, if(i % 10 = 0, i::VARCHAR, 'junk') AS raw, i % 10 = 0 AS ok,
           MAP {{'ok': if(i % 10 = 0, 'y', ''), 'raw': if(i % 10 = 0, i::VARCHAR, 'junk')}} AS m,
           if(i % 10 = 0, '{{"n": 1}}', '{{broken') AS doc
    FROM range({ROWS}) r(i)"""
SWITCHES = [
    "optimize_move_to_prewhere",
    "enable_multiple_prewhere_read_steps",
    "allow_reorder_prewhere_conditions",
    "move_primary_key_columns_to_end_of_prewhere",
    "use_statistics",
    "adaptive_prewhere",
    "move_all_conditions_to_prewhere",
]


@pytest.fixture(scope="module")
def loaded(module_database):
    with connect(module_database) as con:
        con.execute(f"CREATE TABLE t ENGINE = MergeTree ORDER BY (a, b, c) AS {SOURCE}; CALL lamella_warm_up()")
        con.execute("CREATE TABLE good AS SELECT range * 10 AS id FROM range(10000)")
        yield con


@pytest.fixture
def con(loaded):
    with loaded.cursor() as cursor:
        cursor.execute("SET SESSION adaptive_prewhere = false")
        yield cursor


@pytest.fixture(scope="module")
def reference():
    with connect_plain() as plain:
        plain.execute(f"CREATE TABLE t AS {SOURCE}")
        yield plain


@pytest.fixture
def order_of(con, reference):
    """Checks a WHERE against DuckDB, and gives the columns that each step before the output reads."""

    def run(where, settings="", select="id"):
        query = f"SELECT {select} FROM t WHERE {where}"
        assert_same_rows(con, reference, query + (settings and f" SETTINGS {settings}"), query)
        return [" ".join(step.columns) for step in last_steps(con)[:-1]]

    return run


def test_the_cheapest_rejection_goes_first_however_it_is_written(order_of):
    for written in itertools.permutations(["wide LIKE '%a%'", "coin = 1", "rare = 7"]):
        assert order_of(" AND ".join(written))[2] == "wide"
    assert order_of("wide < '1' AND rare < 900") == ["rare", "wide"]
    assert order_of("rare < 5000 AND wide < '1'") == ["wide", "rare"], "rejecting nothing scores infinity"


def test_later_steps_and_the_output_decode_only_survivors(con, order_of):
    assert order_of("length(wide) + 0.5::DOUBLE > 3 AND rare = 7", select="raw") == ["rare", "wide"]
    first, second, output = last_steps(con)
    assert (first.rows_in, first.values_decoded) == (ROWS, 0)
    assert 50 < first.rows_out == second.rows_in == second.values_decoded == output.values_decoded < 200
    assert output.columns == ["raw"]


@pytest.mark.parametrize(
    "where",
    [
        "line ILIKE '%NEEDLE 7%'",
        "lower(line) LIKE '%needle 7%'",
        "upper(line) LIKE '%NEEDLE 7\"%'",
        "regexp_matches(line, '(?i)needle 7+')",
        "(line ->> 'note') = 'Needle 777'",
        "JSONExtractString(line, 'note') = 'Needle 777'",
        "ts + INTERVAL 1 DAY < '2026-01-02 00:00:50'",
        "ts < TIMESTAMPTZ '2026-01-01 00:00:50+00'",
    ],
)
def test_conditions_through_functions_run_on_encoded_data(tmp_path, where):
    source = """
        SELECT i, if(i % 1000 = 777, 'Needle ', 'hay ') || i AS note,
               {agent: 'a browser that many people use', note: note}::JSON::VARCHAR AS line,
               TIMESTAMP '2026-01-01' + to_seconds(hash(i) % 5000) AS ts
        FROM range(100000) AS numbers(i)"""
    with connect(tmp_path) as con:
        con.execute(f"SET TimeZone = 'UTC'; CREATE TEMP TABLE reference AS {source}; CREATE TABLE t AS FROM reference")
        assert_same_rows(con, con, f"SELECT i FROM reference WHERE {where}", f"SELECT i FROM t WHERE {where}")
        assert last_steps(con)[0].values_decoded < 10000


def test_a_column_that_two_steps_and_the_output_need_is_decoded_once(con, order_of):
    assert order_of("rare % 100 = 7 AND rare > c", select="id, rare") == ["rare", "c"]
    first, second, output = last_steps(con)
    assert (first.values_decoded, second.values_decoded) == (ROWS, second.rows_in)
    assert output.values_decoded == output.rows_out


def test_a_subexpression_of_two_steps_is_computed_once(con):
    calls = []
    con.create_function("costly", lambda n: calls.append(n) or n * 2, ["BIGINT"], "BIGINT")
    assert len(rows(con, "SELECT wide FROM t WHERE id < 300 AND costly(id) > 10 AND costly(id) > c")) == 294
    assert sorted(calls) == list(range(300))


def test_conditions_on_one_column_share_a_step_and_keys_of_one_map_do_not(order_of):
    assert order_of("rare > 5 AND coin = 1 AND rare % 7 = 0") in (["rare", "coin"], ["coin", "rare"])
    assert order_of("m['ok'] = 'y' AND rare < 500 AND m['raw'] <> '10'") == ["m['ok']", "rare", "m['raw']"]


def test_only_the_key_columns_that_the_index_used_go_last(order_of):
    assert order_of("a = 1 AND c = 1 AND wide < '8'") == ["c", "wide", "a"]
    assert order_of("a = 1 AND b = 3 AND wide < '8'")[0] == "wide"
    assert order_of("a > 1 AND b = 3 AND wide < '8'") == ["b", "wide", "a"]
    assert order_of("a = 1 AND wide < '8'", "move_primary_key_columns_to_end_of_prewhere = 0") == ["a", "wide"]


def test_without_statistics_bytes_decide_and_a_large_number_is_promising(order_of):
    assert order_of("rare = 1 AND coin < 5", "use_statistics = 0") == ["coin", "rare"]
    assert order_of("rare = 7 AND coin < 5", "use_statistics = 0") == ["rare", "coin"]


def test_what_stays_above_the_scan(con, order_of):
    assert order_of("random() < 2 AND rare = 7 AND list_filter([id], lambda x: x > 5) <> []") == ["rare"]
    assert order_of("id % 7 = 0") == [], "it needs every queried column"
    assert order_of("wide LIKE '%abc%'", select="wide") == ["wide"], "but this runs on encoded data"
    assert "Above the scan: ((id % 7) = 0)" in explained(con, "actions = 1 SELECT id FROM t WHERE id % 7 = 0")


def test_each_setting(con, order_of):
    where = "wide < '8' AND coin = 1 AND rare = 7"
    assert order_of(where, "optimize_move_to_prewhere = 0") == []
    assert order_of(where, "allow_reorder_prewhere_conditions = false") == ["wide", "coin", "rare"]
    assert len(order_of(where, "enable_multiple_prewhere_read_steps = 0")) == 1
    assert sorted(order_of(where, "move_all_conditions_to_prewhere = 0")) == ["coin", "rare"]
    con.execute("SET SESSION optimize_move_to_prewhere = false")
    assert order_of(where) == []
    assert len(order_of(where, "optimize_move_to_prewhere = 1")) == 3
    with pytest.raises(duckdb.Error, match='no query setting "max_speed"'):
        order_of(where, "max_speed = 1")
    with pytest.raises(duckdb.Error, match='"use_statistics" takes true or false'):
        order_of(where, "use_statistics = 'maybe'")


def test_an_explicit_prewhere_keeps_its_order(con, reference):
    con.execute("SET SESSION adaptive_prewhere = true; SET SESSION optimize_move_to_prewhere = false")
    conditions = "wide LIKE '%a%' AND coin = 1 AND rare = 7"
    query = f"SELECT id FROM t PREWHERE {conditions} WHERE c > 3"
    assert_same_rows(con, reference, query, f"SELECT id FROM t WHERE {conditions} AND c > 3")
    steps = last_steps(con)
    assert [step.columns for step in steps[:-1]] == [["wide"], ["coin"], ["rare"]]
    assert steps[0].rows_in == ROWS


GUARDED = [
    "PREWHERE m['ok'] != '' AND id > 0 AND m['raw']::UBIGINT > 0",
    "WHERE m['ok'] != '' AND id > 0 AND m['raw']::UBIGINT > 0",
    "WHERE length(wide) > 3 AND ok AND raw::INTEGER > 0 AND raw <> ''",
    "WHERE id % 10 BETWEEN 0 AND 0 AND raw::INTEGER > 0",
    "WHERE ok AND id > 0 AND json_extract_string(doc, '$.n') = '1'",
    "WHERE (ok OR random() > 2) AND raw::INTEGER > 0",
    "WHERE id IN (SELECT id FROM good) AND raw::INTEGER > 0",
    ", good WHERE t.id = good.id AND raw::INTEGER > 0",
]


@pytest.mark.parametrize("clause", GUARDED)
def test_a_condition_that_throws_never_sees_what_its_guards_reject(con, clause):
    for off in ["", *SWITCHES]:
        settings = ", ".join(f"{name} = {int(name != off)}" for name in SWITCHES)
        assert rows(con, f"SELECT count(*) FROM t {clause} SETTINGS {settings}") == [(ROWS // 10 - 1,)], off


def test_it_sees_neither_deleted_rows_nor_the_rest_of_a_dictionary(con):
    con.execute("""CREATE TABLE docs AS SELECT id, ok, doc FROM t; DELETE FROM docs WHERE NOT ok""")
    assert rows(con, "SELECT count(id) FROM docs WHERE json_extract_string(doc, '$.n') = '1'") == [(ROWS // 10,)]
    assert rows(con, "SELECT DISTINCT json_extract_string(doc, '$.n') FROM docs") == [("1",)]
    with pytest.raises(duckdb.ConversionException):
        rows(con, "SELECT id FROM t WHERE raw::INTEGER > 0")


def test_one_that_stays_above_a_join_still_prunes(con):
    rows(con, "SELECT count(*) FROM t, good WHERE t.id = good.id AND a + 1 = 2 SETTINGS enable_runtime_filters = 0")
    assert rows(con, "SELECT granules_read < granules_total / 2 FROM lamella_last_scans() WHERE table_name = 't'") == [
        (True,)
    ]


def test_every_mix_of_settings_gives_the_same_rows(con, reference):
    query = "SELECT id FROM t WHERE a = 1 AND wide LIKE '%ab%' AND (rare < 90 OR c = 3) AND ok AND raw::INT % 3 = 0"
    for mix in itertools.product("01", repeat=len(SWITCHES)):
        settings = ", ".join(map(" = ".join, zip(SWITCHES, mix, strict=True)))
        assert assert_same_rows(con, reference, f"{query} SETTINGS {settings}", query)


def test_explain_gives_steps_estimates_and_what_happened(con):
    query = "SELECT id FROM t WHERE wide < '8' AND rare < 100"
    lines = explained(con, f"actions = 1 {query}")
    start = lines.index("Prewhere filter: (rare < 100) AND (wide < '8')")
    step, columns, survivors, score = lines[start + 1 : start + 5]
    assert (step, columns, lines[-1]) == ("Step 1: (rare < 100)", "Columns: rare", "Output columns: id")
    assert int(survivors.removeprefix("Estimated survivors: ")) == pytest.approx(ROWS / 10, rel=0.2)
    assert float(score.removeprefix("Score: ")) == pytest.approx(1.25 / 0.9, rel=0.2)
    ((_, analyzed),) = rows(con, f"EXPLAIN (ANALYZE, FORMAT json) {query}")
    assert f"Actual rows: {ROWS} in" in analyzed
    assert "Final order: 1, 2" in analyzed


def test_statistics_tell_duckdb_which_side_of_a_join_is_small(con):
    lines = explained(con, "indexes = 1 SELECT count(*) FROM t JOIN good USING (id) WHERE rare = 7")
    assert [line for line in lines if line.startswith("LAMELLA_SCAN")] == ["LAMELLA_SCAN good", "LAMELLA_SCAN t"]
