"""Random nested values whose keys and types come and go, and random expressions that take them apart."""

import json
import random

COLUMNS = {
    "id": "INTEGER",
    "m": "MAP(VARCHAR, VARCHAR)",
    "n": "MAP(INTEGER, BIGINT)",
    "j": "JSON",
    "v": "VARIANT",
    "s": 'STRUCT(a INTEGER, "t,(x" VARCHAR, d STRUCT(x DOUBLE, l VARCHAR[]), m MAP(VARCHAR, VARCHAR), j JSON)',
    "l": "VARCHAR[]",
    "k": "INTEGER[]",
}
# What each column is made from, in a table of texts.
CONVERSIONS = {name: f"{name}::JSON::{type_}" for name, type_ in COLUMNS.items()} | {"id": "id", "j": "j::JSON"}

KEYS = ["a", "b", "c", "A", "", "x.y", "p/q", "é", 'q"r', "back\\slash", "0", "~", "late", "r1", "r2", "r3"]
NUMBERS = ["0", "5", "503", "-7", "1023", "1024", "70000", "3000000000", "9223372036854775807", "-9223372036854775808"]
NEARLY_NUMBERS = ["007", "-0", "+5", " 5", "5.0", "1e3", "9223372036854775808", ""]
WORDS = ["on", "off", "it's", 'say "hi"', "tab\there", "\x01\x1f\x7f", "é🦆", "a/b", "null", "true", "x" * 100]
JSON_SCALARS = ["1.5", "1.50", "0.0", "-0.0", "-0", "1e5", "2.0", "0.00001", "123456.789", "18446744073709551615"]
JSON_ODDITIES = ['"\\/"', '"\\u0041"', "NaN", "1e400", "[1, 2,]", '{"a": 1, "a": 2}', '{"\\u0061": 3}', "[]", "{}"]


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


class Documents:
    """Makes rows in stretches. Within one, each key has its own frequency and kind of value."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.habits = {}

    def rows(self, first, count):
        for number in range(first, first + count):
            if self.random.random() < 0.004:
                self.habits.clear()
            yield self.row(number)

    def habit(self, name, *choices):
        if name not in self.habits:
            self.habits[name] = self.random.choice(choices)
        return self.habits[name]

    def maybe(self, name, value):
        return None if self.random.random() < self.habit(("null", name), 0, 0, 0, 0.1, 0.9) else value

    def keys(self, name):
        chosen = [key for key in KEYS if self.random.random() < self.habit((name, key), 0, 0, 0.01, 0.2, 0.7, 1, 1)]
        if self.habit((name, "shuffled"), False, False, True):
            self.random.shuffle(chosen)
        return chosen

    def text(self, name):
        pools = (NUMBERS[:5], NUMBERS[:7], NUMBERS, WORDS[:2], WORDS, NUMBERS + NEARLY_NUMBERS + WORDS)
        return self.random.choice(self.habit(("text", name), *pools))

    def map(self, name):
        return {key: self.maybe((name, key), self.text((name, key))) for key in self.keys(name)}

    def json(self, name, depth, odd):
        kinds = ["text", "text", "integer", "integer", "scalar", "literal", "array", "object"]
        kind = self.habit(("kind", name), *(kinds if depth else ["object"] * 9), "any")
        if kind == "any":
            kind = self.random.choice([*kinds, "odd"])
        if kind == "odd" and odd:
            return self.random.choice(JSON_ODDITIES)
        if kind == "object" and depth < 2:
            comma, colon, edge = self.habit("spacing", (",", ":", ""), (", ", ": ", ""), (",\n  ", " : ", "\n"))
            # DuckDB cannot show a VARIANT in which two keys differ only in case.
            keys = [key for key in self.keys(name) if odd or key != "A"]
            members = (self.string(key) + colon + self.json((name, key), depth + 1, odd) for key in keys)
            return "{" + edge + comma.join(members) + edge + "}"
        if kind == "array":
            return f'[{self.random.choice(NUMBERS)}, {{"a": "x"}}]'
        if kind == "text":
            return self.string(self.text(name))
        pools = {"integer": self.habit(("size", name), NUMBERS[:5], NUMBERS), "scalar": JSON_SCALARS}
        return self.random.choice(pools.get(kind, ["true", "false", "null"]))

    def string(self, text):
        return json.dumps(text, ensure_ascii=self.habit("ascii", False, True))

    def list(self, name, pool):
        return [self.maybe((name, "item"), self.random.choice(pool)) for _ in range(self.random.randrange(4))]

    def row(self, number):
        below = self.random.randrange
        record = {
            "a": self.maybe("s.a", below(10)),
            "t,(x": self.maybe("s.t", self.text("s.t")),
            "d": self.maybe(
                "s.d", {"x": self.maybe("s.x", below(8) / 4), "l": self.maybe("s.l", self.list("s.l", WORDS))}
            ),
            "m": self.maybe("s.m", self.map("s.m")),
            "j": self.maybe("s.j", json.loads(self.json("s.j", 0, odd=False))),
        }
        values = {
            "m": json.dumps(self.map("m")),
            "n": json.dumps({below(-2, 5): self.maybe("n", below(10)) for _ in range(below(4))}),
            "j": self.json("j", 0, odd=True),
            "v": self.json("v", 0, odd=False),
            "s": json.dumps(record),
            "l": json.dumps(self.list("l", WORDS)),
            "k": json.dumps(self.list("k", range(-3, 40))),
        }
        return {"id": number} | {name: self.maybe(name, value) for name, value in values.items()}


class Expressions:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def key(self):
        return self.pick([*KEYS, "a", "a", "b", "absent"])

    def text(self):
        key, inner = quoted(self.key()), quoted(self.key())
        simple = self.pick(["a", "b", "c", "late", "r1"])
        document = self.pick(["j", "j", "s.j"])
        return self.pick(
            [
                f"m[{key}]",
                f"m[{key}]",
                f"s.m[{key}]",
                's."t,(x"',
                f"coalesce(m[{key}], '')",
                f"coalesce(m[{key}], j ->> {inner}, 'on')",
                f"({document} ->> {key})",
                f"({document} -> {key} ->> {inner})",
                f"({document} ->> '$.{simple}.a')",
                f"({document} ->> '$.{simple}[1].a')",
                f"({document} ->> '/{simple}/0')",
                f"""json_extract_string({document}, '$."{self.pick(["x.y", "p/q", "é", "a"])}"')""",
                f"j.{simple}::VARCHAR",
                f"JSONExtractString({document}, {key})",
                f"JSONExtractString(j, {key}, {inner})",
                f"JSONExtractRaw(j, {key})",
                f"v[{key}]::VARCHAR",
                f"v.{simple}.a::VARCHAR",
                f"variant_typeof(v[{key}])",
            ]
        )

    def number(self):
        type_ = self.pick(["TINYINT", "INTEGER", "UINTEGER", "BIGINT"])
        key = quoted(self.key())
        return self.pick(
            [
                f"TRY_CAST({self.text()} AS {type_})",
                f"TRY_CAST({self.text()} AS {type_})",
                f"TRY(m[{key}]::{type_})",
                f"TRY_CAST(j -> {key} AS {type_})",
                f"TRY_CAST(v[{key}] AS {type_})",
                f"JSONExtractInt(j, {key})",
                f"JSONExtract(j, {key}, 'Nullable(Int32)')",
                f"JSONLength(j, {key})",
                f"n[{self.random.randrange(-3, 6)}]",
                "s.a",
                "s.d.x",
            ]
        )

    def nested(self):
        key = quoted(self.key())
        return self.pick([*list(COLUMNS)[1:], "s.d", "s.d.l", "s.m", "s.j", f"(j -> {key})", f"v[{key}]", "j.a.b"])

    def value(self):
        return self.pick([self.text, self.text, self.number, self.nested, self.test])()

    def test(self):
        key, word, other = quoted(self.key()), *(quoted(self.pick(WORDS[:3] + NUMBERS[:5] + ["", "007"])) for _ in "12")
        compare, number = self.pick(["=", "=", "!=", "<", ">="]), self.pick(NUMBERS[:7])
        return self.pick(
            [
                f"{self.text()} {compare} {word}",
                f"{self.text()} {compare} {word}",
                f"{self.text()} {self.pick(['IN', 'NOT IN'])} ({word}, {other})",
                f"{self.text()} LIKE {quoted(self.pick(['5%', '%f', '%a%']))}",
                f"{self.text()} IS DISTINCT FROM {word}",
                f"{self.number()} {compare} {number}",
                f"{self.number()} BETWEEN 1 AND {number}",
                f"{self.pick([self.text, self.number, self.nested])()} IS {self.pick(['', 'NOT'])} NULL",
                f"mapContains({self.pick(['m', 's.m'])}, {key})",
                f"{self.pick(['JSONHas', 'json_exists'])}({self.pick(['j', 's.j'])}, {key})",
                f"v[{key}] {compare} {self.pick([word, number])}",
                f"v[{key}] {self.pick([f'IN ({word}, {other})', f'BETWEEN 1 AND {number}'])}",
                f"has({self.pick(['l', 's.d.l'])}, {word})",
                f"l {self.pick(['&&', '@>'])} [{word}, 'off']",
                f"{word} = ANY({self.pick(['l', 's.d.l'])})",
                f"{number} = ANY(k)",
                f"list_has_any(k, [{number}, -1])",
            ]
        ).join("()")

    def condition(self):
        tests = [self.pick(["", "", "NOT "]) + self.test() for _ in range(self.pick([1, 1, 2, 3]))]
        return self.pick([" AND ", " OR "]).join(tests)

    def query(self):
        """Over the table `{t}`, with one right answer but for the order of its rows."""
        value, text, number, where = self.value(), self.text(), self.number(), self.condition()
        order = self.pick([text, number]) + self.pick(["", " DESC", " NULLS FIRST"])
        return self.pick(
            [
                f"SELECT id, {value} FROM {{t}} WHERE {where}",
                f"SELECT id, {value} FROM {{t}} WHERE {where}",
                f"SELECT id, {value}, {self.value()} FROM {{t}}",
                f"SELECT count(*), min({text}), max({number}) FROM {{t}} WHERE {where}",
                f"SELECT count(*), min({text}), max({text}), min({number}) FROM {{t}}",
                f"SELECT {text}, {self.text()}, count(*), sum({number}) FROM {{t}} GROUP BY ALL",
                f"SELECT id FROM {{t}} ORDER BY {order}, id LIMIT 7",
                f"SELECT id FROM {{t}} JOIN (VALUES ('on'), ('503'), ('')) AS w(word) ON {text} = word",
                f"SELECT x, {value} FROM range(-5, 2000, 7) AS r(x) LEFT JOIN {{t}} ON x = id WHERE {where}",
                f"SELECT id, {value} FROM (FROM {{t}} WHERE id > 50 UNION ALL FROM {{t}} WHERE id < 99) WHERE {where}",
                f"WITH c AS (FROM {{t}}) SELECT id, {value} FROM c WHERE {where} AND id IN (SELECT id + 1 FROM c)",
                f"SELECT id FROM {{t}} AS o WHERE EXISTS (FROM range(9) AS r(x) WHERE x = {number}) AND {self.test()}",
            ]
        )
