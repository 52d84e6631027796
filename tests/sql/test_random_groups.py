"""Seeded random aggregates over every kind of key, against plain DuckDB's tables in the same connection.

LAMELLA_GROUP_SEEDS=0:200 runs more of them.
"""

import os
import random

import duckdb
import pytest

from support import explained, rows

SEEDS = range(*map(int, os.environ.get("LAMELLA_GROUP_SEEDS", "0:5").split(":")))
# Floats are multiples of an eighth, so that their sums do not depend on the order of the rows.
COLUMNS = {
    "tiny": "(h % 5)::TINYINT - 2",
    "small": "(h % 300)::SMALLINT",
    "run": "(i // 700)::INTEGER",
    "id": "(h % 6000)::INTEGER - 2000",
    "wide": "(h % 4000000000)::BIGINT - 2000000000",
    "huge": "if(h % 50 = 0, 9223372036854775807 - i, (h % 9)::BIGINT)",
    "unsigned": "(18446744073709551615 - h % 4)::UBIGINT",
    "price": "((h % 100000)::INTEGER / 100)::DECIMAL(9, 2)",
    "cents": "((h % 90)::INTEGER / 10)::DECIMAL(4, 1)",
    "real": "if(h % 997 = 0, 'nan', (h % 64)::INTEGER / 8 + 1)::DOUBLE",
    "flag": "h % 3 = 0",
    "word": "['', 'a', 'A', 'error', 'é', 'Straße', 'ſ', 'İK'][1 + (h % 8)::INTEGER]",
    "drift": "'d' || i // 3000",
    "text": "repeat('shared start ', 6) || md5(h::VARCHAR)",
    "doc": """'{"k": ' || ['"on"', '"\\u006fn"', '503', '5.03e2', 'true'][1 + (h % 5)::INTEGER] || '}'""",
    "ts": "TIMESTAMP '2026-03-27' + to_seconds(i * 40)",
    "odd_ts": "if(h % 499 = 0, 'infinity', TIMESTAMP '1969-12-30' + to_seconds(h % 400000))::TIMESTAMP_MS",
    "tz": "(TIMESTAMPTZ '2026-03-27 00:00:00+00' + to_seconds(h % 400000))",
    "day": "DATE '2025-12-25' + (h % 40)::INTEGER",
    "m": "MAP {'k': (h % 7)::VARCHAR}",
}
TIMES = ["ts", "ts", "odd_ts", "tz", "day"]
INTEGERS = ["tiny", "small", "run", "id", "wide", "huge", "m['k']::INTEGER"]


class Aggregates:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def test(self):
        integer, time, compare = self.pick(INTEGERS), self.pick(TIMES), self.pick(["=", "<", ">=", "!="])
        moment = self.pick(
            ["TIMESTAMP '2026-03-29 02:30:00'", "TIMESTAMPTZ '2026-03-29 01:10:00+00'", "DATE '1970-01-01'"]
        )
        pairs = ", ".join(f"({self.pick(range(-2, 3))}, {self.pick(range(300))})" for _ in range(self.pick([2, 200])))
        return self.pick(
            [
                f"{integer} {compare} {self.pick([0, 1, 3, 150])}",
                f"{integer} {self.pick(['IN', 'NOT IN'])} (1, 2, {self.pick(['NULL', '4'])})",
                f"{self.pick(list(COLUMNS))} IS NULL",
                f"word {self.pick(['ILIKE', 'NOT ILIKE'])} '{self.pick(['%A%', '%ik%', '%s%', 'ERR_r', '%ße'])}'",
                f"{self.pick(['lower', 'upper'])}(word) {self.pick(['LIKE', '=', 'NOT LIKE'])} "
                f"'{self.pick(['%a%', 'S', 'ik', '%K'])}'",
                f"regexp_matches(word, '(?i){self.pick(['s', 'er+or', 'k$'])}')",
                f"(doc ->> 'k') = '{self.pick(['on', '503', '503.0', 'true'])}'",
                f"JSONExtractString(doc, 'k') = '{self.pick(['on', '503'])}'",
                f"(tiny, small) {self.pick(['=', '<', '<=', '>', '>=', '!='])} (0, 150)",
                f"(tiny, small) {self.pick(['IN', 'NOT IN'])} ({pairs})",
                f"(word, day) {compare} ('a', DATE '2026-01-05')",
                f"{time} {self.pick('+-')} INTERVAL {self.pick(['1 DAY', '90 MINUTE', '1 MONTH'])} {compare} {moment}",
                f"date_diff('{self.pick(['day', 'hour', 'week'])}', {time}, {moment}) {compare} 1",
                f"{time} AT TIME ZONE '{self.pick(['UTC', 'Europe/Berlin'])}' {compare} {moment}",
                f"small // 3 IN ({', '.join(str(self.pick(range(100))) for _ in range(30))})",
                "flag",
                "small > run",
            ]
        ).join("()")

    def key(self):
        time, unit = self.pick(TIMES), self.pick(["minute", "hour", "day", "week", "month"])
        return self.pick(
            [
                *[self.pick(list(COLUMNS))] * 4,
                "id",
                f"date_trunc('{unit}', {time})",
                f"date_part('{unit}', {time})",
                f"{time}::DATE",
                f"time_bucket(INTERVAL {self.pick(['7 MINUTE', '5 HOUR', '1 MONTH'])}, {time})",
                f"strftime({time}, '{self.pick(['%Y-%m', '%H', '%M', '%f'])}')",
                f"{self.pick(['toStartOfHour', 'toDate', 'toStartOfFifteenMinutes'])}({self.pick(['ts', 'tz'])})",
                f"toStartOfInterval(ts, INTERVAL {self.pick(['7 MINUTE', '2 HOUR', '3 DAY'])})",
                f"{self.pick(INTEGERS)} {self.pick(['//', '%'])} {self.pick([3, 100, 1000000000])}",
                "lower(word)",
                "m['k']",
                "text[-1:]",
                self.test(),
                f"CASE WHEN {self.test()} THEN 1 WHEN {self.test()} THEN tiny END",
            ]
        )

    def aggregate(self, more=()):
        number = self.pick(
            [
                *INTEGERS,
                *more,
                "price",
                "cents",
                "real",
                "unsigned",
                "small * tiny + 1",
                "price * (1 - cents)",
                "huge + 9",
            ]
        )
        column = self.pick([*COLUMNS, *more])
        call = self.pick(
            [
                "count(*)",
                f"count({column})",
                f"{self.pick(['sum', 'avg'])}({number})",
                f"{self.pick(['sum', 'avg'])}({number})",
                f"{self.pick(['min', 'max'])}({self.pick([column, number])})",
                f"count(DISTINCT {column})",
                "sum(DISTINCT tiny)",
                f"sum(CASE WHEN {self.test()} THEN {self.pick(['1', 'small'])} ELSE 0 END)",
                f"count_if({self.test()})",
                "bool_or(flag)",
            ]
        )
        call += f" FILTER ({self.test()})" if self.random.random() < 0.15 else ""
        # DuckDB's own last digit depends on whether its optimizer turns the average into a sum and a count.
        return f"printf('%.13g', {call})" if call.startswith("avg") else call

    def query(self):
        source, more = self.pick(
            [("{t}", ())] * 6
            + [
                (
                    f"{{t}} {join} JOIN (FROM d WHERE {where}) AS d ON {on}",
                    () if join in ("SEMI", "ANTI") else ("weight",),
                )
                for join in ("", "LEFT", "RIGHT", "SEMI", "ANTI")
                for where, on in [
                    (
                        self.pick(["true", "weight < 100", "weight = 7", "false"]),
                        self.pick(["small = number", "word = label", "run = number"]),
                    )
                ]
            ]
        )
        keys = [self.pick([self.key(), *more]) for _ in range(self.pick([0, 0, 1, 1, 2, 3]))]
        results = [self.aggregate(more) for _ in range(self.pick([1, 1, 2, 4]))]
        rest = f"FROM {source}" + self.pick(["", "", f" WHERE {self.test()}"])
        if keys and self.random.random() < 0.1:
            return f"SELECT COLUMNS(*)::VARCHAR FROM (SELECT DISTINCT {', '.join(keys)} {rest})"
        grouping = self.pick(["{}"] * 6 + ["ROLLUP ({})"]).format(", ".join(keys))
        rest += f" GROUP BY {grouping}" if keys else ""
        return f"SELECT COLUMNS(*)::VARCHAR FROM (SELECT {', '.join(keys + results)} {rest})"


def outcome(con, query):
    try:
        return sorted(rows(con, query), key=repr)
    except duckdb.OutOfRangeException:
        return ["overflow"]


@pytest.mark.parametrize("seed", SEEDS)
def test_aggregates_give_what_duckdb_gives(con, seed):
    choices, aggregates = random.Random(seed), Aggregates(seed)
    con.execute(f"SET TimeZone = '{choices.choice(['UTC', 'Europe/Berlin', 'Asia/Kathmandu'])}'")
    columns = ", ".join(
        f"if(hash(i, '{name}', 1) % 10 >= {choices.choice([0, 0, 1, 9])}, {value}, NULL) AS {name}".replace(
            "h %", f"hash(i, '{name}') %"
        ).replace("(h::", f"(hash(i, '{name}')::")
        for name, value in COLUMNS.items()
    )
    con.execute(f"CREATE TEMP TABLE reference AS SELECT i, {columns} FROM range(9000) AS numbers(i)")
    con.execute(
        f"CREATE TABLE t ENGINE = MergeTree ORDER BY {choices.choice(['i', '(word, ts)', '(small, tiny)', 'tz'])} "
        f"SETTINGS index_granularity = {choices.choice([100, 1000, 8192])} AS FROM reference WHERE i < 6000"
    )
    con.execute("INSERT INTO t FROM reference WHERE i >= 6000")
    con.execute(
        "CREATE TABLE d AS SELECT nullif(i % 100, 5) AS number, i AS weight, ['a', 'é', 'x' || i][1 + i % 3] AS label "
        "FROM range(130) AS numbers(i)"
    )
    if choices.random() < 0.5:
        con.execute("DELETE FROM t WHERE i % 701 < 40; DELETE FROM reference WHERE i % 701 < 40")
    grouped = 0
    for _ in range(120):
        query = aggregates.query()
        expected, got = (outcome(con, query.replace("{t}", table)) for table in ("reference", "t"))
        is_same = got == expected  # Spares pytest from listing the differences of two long results.
        assert is_same, (
            f"{query}\nLamella alone: {[*{*got} - {*expected}][:2]}\nDuckDB alone: {[*{*expected} - {*got}][:2]}"
        )
        plan = explained(con, "actions = 1 " + query.replace("{t}", "t"))
        grouped += any(line.startswith(("Groups by:", "Aggregates:")) for line in plan)
    assert grouped > 30


@pytest.mark.disk_only
@pytest.mark.parametrize("keys", ["id", "id, side", "day, side", "unsigned", "price"])
def test_many_integer_keys_index_an_array(con, keys):
    con.execute(
        "CREATE TEMP TABLE reference AS SELECT nullif((hash(i) % 9000)::INTEGER - 3000, 7) AS id, "
        "nullif(i % 3, 2) AS side, DATE '1960-01-01' + id AS day, (id + 3000)::UINTEGER + 4000000000 AS unsigned, "
        "(id / 100)::DECIMAL(9, 2) AS price, if(i % 4 = 0, NULL, i * 200000000000000) AS v FROM range(40000) r(i);"
        "CREATE TABLE t ENGINE = MergeTree ORDER BY v AS FROM reference"
    )
    measures = ", count(*), count(v), sum(v), min(v), max(v / 8), avg(v % 8), bool_or(v % 7 = 0)"
    for results, condition in [("", "true"), (measures, "true"), (measures, f"{keys.split(',')[0]} IS NOT NULL")]:
        query = f"SELECT {keys} {results} FROM {{}} WHERE {condition} GROUP BY {keys}"
        assert any("ARRAY_AGGREGATE" in line for line in explained(con, "actions = 1 " + query.format("t")))
        is_same = outcome(con, query.format("t")) == outcome(con, query.format("reference"))
        assert is_same
    con.execute("SET memory_limit = '4MB'")
    assert not any("ARRAY_AGGREGATE" in line for line in explained(con, "actions = 1 " + query.format("t")))
