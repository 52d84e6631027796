"""Rows that repeat a nested value share the work of splitting it and putting it together, and still come back whole."""

import pytest

from support import assert_same_rows

# `run` is the same in 1 to 40 rows in turn. Neighbouring runs differ in one member, by a NULL, or by a rare key.
ROWS = """
    SELECT id, run, if(run % 11 = 3, NULL, {}) AS x
    FROM (SELECT id, id // 40 * 40 + id % 40 // (1 + hash(id // 40) % 40)::BIGINT AS run FROM range(12000) AS r(id))"""
MAP = """map_concat(
    MAP {'pod': 'a name of some length ' || run // 6, 'n': if(run % 5 = 0, NULL, (run // 2)::VARCHAR)},
    if(run % 7 = 0, MAP {'rare ' || run: 'on'}, MAP {}))"""
STRUCT = "{'a': run // 2, 'b': if(run % 3 = 0, NULL, {'c': run // 4 / 2, 'd': [run // 8]})}"


@pytest.mark.parametrize(
    ("expression", "uses"),
    [
        (MAP, "x['pod'], cardinality(x), map_keys(x), map_entries(x)"),
        (STRUCT, "x.b.c, x.b.d[1]"),
        (f"to_json({MAP})", "x ->> 'n'"),
        (f"{STRUCT}::VARIANT", "x.a::BIGINT"),
        (f"[{STRUCT}, NULL]", "x[1].a, list_reverse(x)"),
        (f"MAP {{'outer': {MAP}, 'same': MAP {{'k': 'v'}}}}", "x['outer'], map_values(x)"),
        ("[run % 4, 9, 1]", "list_sort(x), list_transform(x, lambda item: item + id), unnest(x)"),
    ],
    ids=["map", "struct", "json", "variant", "list of structs", "map of maps", "list"],
)
def test_repeated_values_come_back_through_inserts_merges_and_copies(con, plain, expression, uses):
    source = ROWS.format(expression)
    plain.execute(f"CREATE TABLE t AS {source}")
    con.execute(f"CREATE TABLE t ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 3000 AS {source} LIMIT 0")
    for third in range(3):
        con.execute(f"INSERT INTO t {source} WHERE id // 500 % 3 = {third}")
    for step in "SELECT 1", "OPTIMIZE TABLE t FINAL", "CREATE OR REPLACE TABLE t AS FROM t":
        con.execute(step)
        for where in "true", "id % 3 = 1":
            assert_same_rows(con, plain, f"SELECT id, x::VARCHAR, {uses} FROM t WHERE {where}")
