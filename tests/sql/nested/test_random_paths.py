"""Seeded random tables of nested values, against the same rows in a table of DuckDB's own.

LAMELLA_NESTED_SEEDS=0:500 runs more of them.
"""

import os
import random

import pyarrow as pa
import pytest
from documents import COLUMNS, CONVERSIONS, Documents, Expressions

from support import rows

SEEDS = range(*map(int, os.environ.get("LAMELLA_NESTED_SEEDS", "0:6").split(":")))
SORT_KEYS = ["id", "id", "tuple()", "(m['a'], id)", "(s.a, id)", "s"]
INDEXES = [
    "INDEX by_key mapKeys(m) TYPE bloom_filter",
    "INDEX by_value mapValues(m) TYPE set(0)",
    "INDEX by_item l TYPE bloom_filter",
    "INDEX by_path (m['a']) USING GLOBAL_POINT",
    "INDEX by_json (j ->> 'a') TYPE bloom_filter",
    "INDEX by_number TRY_CAST(m['b'] AS INTEGER) TYPE minmax",
]


def insert(con, documents, first, count):
    con.register("texts", pa.Table.from_pylist(list(documents.rows(first, count))))
    converted = ", ".join(f"{conversion} AS {name}" for name, conversion in CONVERSIONS.items())
    con.execute(f"CREATE OR REPLACE TEMP TABLE batch AS SELECT {converted} FROM texts")
    con.execute("INSERT INTO t BY NAME FROM batch; INSERT INTO reference BY NAME FROM batch")


def check(con, query):
    # DuckDB's optimizer fails on some queries with several paths into one VARIANT.
    con.execute("PRAGMA disable_optimizer")
    expected = sorted(map(repr, rows(con, query.replace("{t}", "reference"))))
    con.execute("PRAGMA enable_optimizer")
    got = sorted(map(repr, rows(con, query.replace("{t}", "t"))))
    is_same = got == expected  # Spares pytest from listing the differences of two whole tables.
    assert is_same, (
        f"{query}\nLamella alone: {sorted({*got} - {*expected})[:2]}\nDuckDB alone: {sorted({*expected} - {*got})[:2]}"
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_paths_give_what_duckdb_gives(con, seed):
    choices, documents, expressions = random.Random(seed), Documents(seed), Expressions(seed)
    columns = [f"{name} {type_}" for name, type_ in COLUMNS.items()]
    con.execute(f"CREATE TEMP TABLE reference ({', '.join(columns)})")
    codec = choices.choice(["", "", "", " CODEC(ZSTD)"])
    con.execute(
        f"CREATE TABLE t ({', '.join([column + codec for column in columns] + choices.sample(INDEXES, 2))}) "
        f"ENGINE = MergeTree ORDER BY {choices.choice(SORT_KEYS)} "
        f"SETTINGS index_granularity = {choices.choice([16, 64, 200, 8192])}, force_codecs = 1, "
        f"min_bytes_for_wide_part = {choices.choice([0, 10**9])}"
    )
    total = 0
    for _ in range(4):
        count = choices.choice([3, 100, 400, 900])
        insert(con, documents, total, count)
        total += count
        change = choices.choice(["", "", "OPTIMIZE", "DELETE", "UPDATE"])
        if change == "OPTIMIZE":
            con.execute("OPTIMIZE TABLE t FINAL")
        elif change:
            start = (
                "DELETE FROM {t}" if change == "DELETE" else f"UPDATE {{t}} SET m = MAP {{'a': {expressions.text()}}}"
            )
            check(con, f"{start} WHERE id % 3 = 0 AND {expressions.test()}")
        check(con, "FROM {t}")
        for _ in range(40):
            check(con, expressions.query())
