"""One key of a nested value costs what a column costs: the rows are DuckDB's, and little is read."""

import duckdb
import pytest

from every_type import COLUMNS, select_every_type
from support import assert_same_rows, connect, explained, last_scan, last_steps, records, rows, value

# 20,000 rows in 20 granules. `late` is in the last granule alone, and each `rare_…` key in one row.
MAPS = """
    SELECT i AS id, map_concat(
        MAP {'status': (200 + i % 3 * 100)::VARCHAR, 'route': 'route ' || i % 7, 'step': (i // 1000)::VARCHAR,
             'request': md5(i::VARCHAR), 'filler': sha256(i::VARCHAR) || sha256((-i)::VARCHAR)},
        CASE WHEN i >= 19000 THEN MAP {'late': 'yes'} ELSE MAP {} END,
        CASE WHEN i % 100 = 0 THEN MAP {'rare_' || i: 'on'} ELSE MAP {} END) AS m
    FROM range(20000) AS numbers(i)"""
FIELDS = ", ".join(f"{key}: m['{key}']" for key in ("status", "route", "step", "request", "filler", "late", "rare_700"))
# For each type, how it is made from the map, and how a query names a key.
TYPES = {
    "map": ("m", "x['{}']"),
    "struct": (f"{{{FIELDS}}}", "x.{}"),
    "json": ("m::JSON", "(x ->> '{}')"),
    "json_function": ("m::JSON", "JSONExtractString(x, '{}')"),
    "variant": ("m::JSON::VARIANT", "x.{}::VARCHAR"),
    "deep": ("{by_id: MAP {1: m::JSON}}", "(x.by_id[1] ->> '$.{}')"),
}


class Keys(dict):
    def __missing__(self, key):
        return self["spelling"].format(key)


class Table:
    """The table t, and the same rows in a table of DuckDB's own."""

    def __init__(self, con, kind, clauses="ORDER BY id", index=""):
        conversion, spelling = TYPES[kind]
        self.con, self.keys = con, Keys(spelling=spelling)
        con.execute(f"CREATE OR REPLACE TEMP TABLE reference AS SELECT id, {conversion} AS x FROM ({MAPS})")
        type_ = value(con, "SELECT typeof(x) FROM reference LIMIT 1")
        definition = f"(id BIGINT, x {type_}{index}) ENGINE = MergeTree {clauses} SETTINGS index_granularity = 1000"
        con.execute(f"CREATE OR REPLACE TABLE t {definition.format_map(self.keys)}")
        con.execute("INSERT INTO t FROM reference; OPTIMIZE TABLE t FINAL")
        self.bytes = value(con, "SELECT bytes FROM lamella_columns('t') WHERE name = 'x' AND kind = 'column'")

    def scan(self, query):
        query = query.format_map(self.keys)
        expected = sorted(rows(self.con, query.replace("FROM t", "FROM reference")), key=repr)
        assert sorted(rows(self.con, query), key=repr) == expected
        return records(self.con, "FROM lamella_last_scans()")[0]


@pytest.fixture(scope="module", params=TYPES)
def table(request, module_database):
    with connect(module_database) as con:
        yield Table(con, request.param)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id FROM t WHERE {status} = '300' AND {route} LIKE '%3'",
        "SELECT {route}, count(*), sum({status}::INTEGER) FROM t GROUP BY ALL",
        "SELECT count(*) FROM t WHERE coalesce({late}, '') != 'yes'",
        "SELECT id FROM t ORDER BY {route} DESC, id LIMIT 3",
        "SELECT {route} FROM t JOIN (VALUES ('300')) AS wanted(code) ON {status} = code",
        "SELECT {route} FROM (FROM t WHERE id < 9000 UNION ALL FROM t WHERE id > 9000)",
        "WITH c AS (FROM t) SELECT {route} FROM c WHERE id IN (SELECT id + 1 FROM c)",
        "SELECT max({route}) OVER (ORDER BY id) FROM (SELECT x, id FROM t)",
    ],
)
def test_only_the_named_keys_are_read(table, query):
    assert table.scan(query).bytes_read < table.bytes / 20


@pytest.mark.parametrize(
    ("where", "granules"),
    [("{late} = 'yes'", 1), ("{rare_700} = 'on'", 1), ("{step} = '7'", 1), ("{step}::INTEGER BETWEEN 9 AND 11", 3)],
)
def test_granules_are_skipped_with_no_index(table, where, granules):
    where = where.replace("{step}::INTEGER", "JSONExtractInt(x, 'step')") if "JSONE" in table.keys["step"] else where
    # A filter of the tail's keys may be wrong now and then.
    assert granules <= table.scan(f"SELECT id FROM t WHERE {where}").granules_read <= granules + ("rare" in where)


def test_whole_values_come_back_as_they_went_in(table):
    table.scan("SELECT id, x::VARCHAR FROM t")
    table.scan("SELECT x::VARCHAR FROM t WHERE id = 700")


@pytest.mark.parametrize("kind", ["map", "struct", "json", "variant"])
def test_a_key_or_an_index_may_be_on_a_path(con, kind):
    table = Table(con, kind, "ORDER BY ({route}, id)", ", INDEX by_request ({request}) USING GLOBAL_POINT")
    assert table.scan("SELECT id FROM t WHERE {request} = md5('4321')").granules_read == 1
    assert table.scan("SELECT id FROM t WHERE {route} = 'route 0'").granules_read == 3
    joined = "SELECT id FROM t JOIN (SELECT md5(n::VARCHAR) AS key FROM range(2) AS r(n)) ON {request} = key"
    assert table.scan(joined).granules_read == 2


def test_an_index_on_map_values_serves_a_path(con):
    table = Table(con, "map", index=", INDEX by_value mapValues(x) TYPE bloom_filter(0.0001)")
    assert table.scan("SELECT id FROM t WHERE {request} = md5('4321')").granules_read == 1
    assert table.scan("SELECT id FROM t WHERE mapContains(x, 'late')").granules_read == 1


def test_reports_name_paths(con):
    table = Table(con, "map")
    table.scan("SELECT id FROM t WHERE {status} = '300'")
    assert last_steps(con)[0].condition == "(x['status'] = '300')"
    assert any("x['step']" in line for line in explained(con, "indexes = 1 SELECT id FROM t WHERE x['step'] = '7'"))
    listed = {(row.name, row.kind): row for row in records(con, "FROM lamella_columns('t')")}
    assert listed["x['status']", "subcolumn"].encodings == ["spelled_numbers"]
    assert listed["x['route']", "subcolumn"].encodings == ["dictionary"]
    assert listed["x['late']", "subcolumn"].present_share == 0.05
    assert listed["x['request']", "subcolumn"].bytes < 17 * 20000 < listed["x['filler']", "subcolumn"].bytes
    assert listed["x", "tail"].bytes > 0
    assert not any("rare" in name for name, _ in listed)


def test_a_cast_is_still_guarded_by_the_conditions_before_it(con):
    con.execute("CREATE TABLE t (id INTEGER, m MAP(VARCHAR, VARCHAR)) ORDER BY id SETTINGS index_granularity = 100")
    con.execute("INSERT INTO t SELECT i, MAP {'n': if(i = 555, 'none', i::VARCHAR)} FROM range(1000) AS r(i)")
    assert value(con, "SELECT count(*) FROM t WHERE id != 555 AND m['n']::INTEGER >= 500") == 499
    assert value(con, "SELECT sum(if(id < 128, m['n']::TINYINT, 0)) FROM t") == 127 * 64
    for failing in ("m['n']::INTEGER < 5", "id < 200 AND m['n']::TINYINT = 5"):
        with pytest.raises(duckdb.ConversionException):
            rows(con, f"SELECT count(*) FROM t WHERE {failing}")


def test_many_keys_cost_no_more_files_or_subcolumns(con):
    con.execute("CREATE TABLE t (id INTEGER, m MAP(VARCHAR, INTEGER)) ORDER BY id SETTINGS min_bytes_for_wide_part = 0")
    con.execute("INSERT INTO t SELECT i, MAP {'../key ' || i: i, 'all': 1} FROM range(100000) AS r(i)")
    con.execute("OPTIMIZE TABLE t FINAL")
    assert value(con, "SELECT count(*) FROM lamella_files('t')") == 5
    assert rows(con, "SELECT name FROM lamella_columns('t') WHERE kind = 'subcolumn'") == [("m['all']",)]
    assert rows(con, "SELECT id FROM t WHERE m['../key 77777'] IS NOT NULL") == [(77777,)]


def test_a_merge_chooses_keys_anew(con):
    con.execute("CREATE TABLE t (id INTEGER, j JSON) ORDER BY id; SYSTEM STOP MERGES")
    subcolumns = "SELECT name FROM lamella_columns('t') WHERE kind = 'subcolumn'"
    for first in range(0, 20, 4):
        con.execute(f"""INSERT INTO t SELECT i, '{{"a": 1}}' FROM range({first}, {first + 4}) AS r(i)""")
    assert rows(con, subcolumns) == []
    con.execute("SYSTEM START MERGES; OPTIMIZE TABLE t FINAL")
    assert rows(con, subcolumns) == [("j.a",)]


def test_a_struct_in_a_sort_key_sorts_by_its_fields(con):
    con.execute("CREATE TABLE t (s STRUCT(a INTEGER, b VARCHAR)) ORDER BY s SETTINGS index_granularity = 100")
    con.execute("INSERT INTO t SELECT {a: i % 10 - 5, b: i::VARCHAR} FROM range(1000) AS r(i)")
    assert rows(con, "SELECT s.a FROM t LIMIT 1") == [(-5,)]
    assert len(rows(con, "SELECT s.b FROM t WHERE s.a BETWEEN -1 AND 0")) == 200
    assert last_scan(con).granules_read == 2


@pytest.mark.parametrize(
    "where", ["'t777' = ANY(tags)", "has(tags, 't777')", "tags && ['t777', 'no']", "tags @> ['t777']"]
)
def test_lists_prune_and_are_tested_without_decoding(con, where):
    con.execute(
        "CREATE TABLE t (id INTEGER, tags VARCHAR[], INDEX by_tag tags TYPE set(0)) ORDER BY id "
        "SETTINGS index_granularity = 500"
    )
    con.execute("INSERT INTO t SELECT i, ['all', NULL, 't' || if(i % 500 = 277, i, 0)] FROM range(5000) AS r(i)")
    assert rows(con, f"SELECT id FROM t WHERE {where}") == [(777,)]
    assert last_scan(con).granules_read == 1
    assert last_steps(con)[0].values_decoded == 0


def test_every_type_can_be_a_field_a_value_and_a_variant(con, plain):
    source = f"SELECT row_number() OVER () AS id, s FROM ({select_every_type()}) AS s, range(20)"
    for each in (con, plain):
        each.execute("SET TimeZone = 'UTC'")
        each.execute(f"CREATE TABLE t AS SELECT s, MAP {{'k': s}} AS m, s::VARIANT AS v FROM ({source})")
    plain.execute("PRAGMA disable_optimizer")
    assert_same_rows(con, plain, "SELECT s::VARCHAR, m::VARCHAR, v::VARCHAR FROM t")
    for name in COLUMNS:
        assert_same_rows(
            con, plain, f"""SELECT s."{name}"::VARCHAR, m['k']."{name}"::VARCHAR, v."{name}"::VARCHAR FROM t"""
        )
        rows(con, f'SELECT s."{name}" IS NULL FROM t')
        assert last_scan(con).bytes_read <= value(con, "SELECT bytes FROM lamella_columns('t') WHERE name = 's'") * 0.9


def test_a_column_added_later_has_paths_in_older_parts(con):
    con.execute("CREATE TABLE t AS FROM range(50) AS r(id)")
    con.execute(
        """ALTER TABLE t ADD COLUMN j JSON DEFAULT '{"a": 7}'; ALTER TABLE t ADD COLUMN m MAP(INTEGER, INTEGER)"""
    )
    assert rows(con, "SELECT DISTINCT (j ->> 'a')::INTEGER, j ->> 'b', m[1] FROM t") == [(7, None, None)]


def test_a_variant_past_the_limit_of_nesting_is_refused(con):
    con.execute("CREATE TABLE t (v VARIANT)")
    with pytest.raises(duckdb.InvalidInputException, match="limit of 1000 levels"):
        con.execute("INSERT INTO t VALUES ((repeat('[', 1002) || repeat(']', 1002))::JSON::VARIANT)")
