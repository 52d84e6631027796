"""What a table is made of: its columns, its keys and its engine."""

import time
from dataclasses import dataclass, replace
from string import Template

HOUR = 3600
START = int(time.time()) // 60 * 60
# No row comes near its expiry: the ages keep days away from the TTLs, or an hour where the time has a zone.
TTL_HOURS = (120, 480)
AGE_HOURS = (0, 0, 240, 960)
ZONED_AGE_HOURS = (119, 121)

# Expressions name a column by `$` and the name that it was created with. Each has its meaning in Python beside it.
SORT_KEYS = {
    "$k": lambda row: row["k"],
    "($k DESC)": lambda row: row["k"],
    "($k, $p)": lambda row: (row["k"], row["p"]),
    "($k // 2)": lambda row: row["k"] and row["k"] // 2,
    "($k, $ts)": lambda row: (row["k"], row["ts"]),
}
PARTITION_KEYS = {
    None: lambda row: 0,
    "$p": lambda row: row["p"],
    "$p % 2": lambda row: row["p"] % 2,
}
INDEXES = (
    "$n TYPE minmax GRANULARITY 1",
    "$s TYPE bloom_filter GRANULARITY 1",
    "($id) USING GLOBAL_POINT",
    "($p + 1) TYPE set(2) GRANULARITY 1",
)
# Values that a careless copy would change.
AWKWARD_VALUES = {
    "UHUGEINT": ("0", str(2**128 - 1), str(2**64 + 1)),
    "HUGEINT": (str(-(2**127)), str(2**100 + 1)),
    "DECIMAL(30, 4)": ("0.0001", "-12345678901234567890.1234"),
    "DOUBLE": ("nan", "-0.0", "5e-324", "-inf", "0.1"),
    "INTERVAL": ("-1 day", "1 month 00:00:00.000001", "36:00:00"),
    "TIMETZ": ("12:00:00+05:30", "00:00:00.000001-08"),
    "TIMESTAMP_NS": ("1969-12-31 23:59:59.999999999", "infinity"),
    "BLOB": ("", "\\x00\\xFF", "a,b"),
    "VARCHAR": ("", " ", "NULL", 'a,"b\n', "größe"),
    "INTEGER[]": ("[]", "[NULL]", "[1, 2]"),
    "STRUCT(a INTEGER, b VARCHAR)": ("{'a': NULL, 'b': NULL}", "{'a': 1, 'b': x}"),
    "MAP(VARCHAR, VARCHAR)": ("{}", "{a=1}", "{a=1, b=x}", "{b=NULL, a=007}", "{a=2, c=503}"),
    "JSON": ("null", '{"a": 1}', '{"a":"x", "b": {"c": 1.50}}', ' {"b": {"c": []},"a": 2} ', '{"a": 1, "a": 2}'),
    "ENUM('low', 'high')": ("low", "high"),
}


@dataclass(frozen=True)
class Column:
    # The name that it was created with, by which the model and the reference know it for good.
    key: str
    name: str
    type: str = "INTEGER"
    default: str | None = None
    # Whether the default reads other columns. DuckDB has no such defaults, so inserts always give a value.
    default_reads_row: bool = False
    materialized: str | None = None
    not_null: bool = False
    # The value of rows that were written without this column.
    fill: object = None

    def read(self, name):
        """An expression for the value as the model holds it: a number, or text that casts back to it."""
        if self.key == "ts":
            return f"CAST(epoch({name}) AS BIGINT)"
        return f"CAST({name} AS VARCHAR)" if self.key == "odd" else name

    def text(self, value):
        if self.key != "ts":
            return str(value)
        form = {"DATE": "%F", "TIMESTAMP": "%F %T", "TIMESTAMPTZ": "%F %T+00"}[self.type]
        return time.strftime(form, time.gmtime(value))

    def literal(self, value):
        if value is None:
            return "NULL"
        is_text = isinstance(value, str) or self.key == "ts"
        return "'" + self.text(value).replace("'", "''") + "'" if is_text else str(value)

    def draw(self, rng):
        """A value for a new row. Keys, partitions and versions are few, so that rows meet often."""
        match self.key:
            case "k":
                return rng.choice((0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, None))
            case "p":
                return rng.choice((0, 0, 0, 1, 1, 2))
            case "ver":
                return rng.choice((1, 1, 1, 1, 1, 2, 2, 0, 3, None))
            case "del":
                return rng.choice((0, 0, 1))
            case "ts":
                ages = AGE_HOURS + (ZONED_AGE_HOURS if self.type == "TIMESTAMPTZ" else ())
                return None if rng.random() < 0.05 else START - rng.choice(ages) * HOUR
            case "odd":
                return rng.choice((*AWKWARD_VALUES[self.type], None))
            case "s":
                return rng.choice(("a", "b", "c"))
        return None if rng.random() < 0.05 else rng.randrange(10)


@dataclass(frozen=True)
class Layout:
    """How a table is created. Each default is the simplest choice, which is what shrinking tries."""

    # None makes a plain table. 0 to 2 count the arguments of ReplacingMergeTree.
    engine: str | None = "MergeTree"
    replacing_arguments: int = 0
    sort_key: str = "$k"
    partition_key: str | None = None
    buckets: int = 1
    settings: str | None = None
    index: str | None = None
    time_type: str | None = None
    ttl_hours: int | None = None
    odd_type: str | None = None
    materialized: bool = False
    checked: bool = False
    numbered: bool = False

    @property
    def is_replacing(self):
        return self.engine == "ReplacingMergeTree"

    def is_valid(self):
        needs_time = self.ttl_hours or "$ts" in self.sort_key
        return (self.time_type or not needs_time) and (self.sort_key in SORT_KEYS or not self.is_replacing)

    def columns(self):
        def column(key, *rest, **more):
            return Column(key, key, *rest, **more)

        optional = (
            (self.is_replacing and self.replacing_arguments > 0, column("ver", "UINTEGER")),
            (self.is_replacing and self.replacing_arguments > 1, column("del", "UTINYINT")),
            (self.time_type, column("ts", self.time_type)),
            (self.odd_type, column("odd", self.odd_type)),
            (self.materialized, column("m", materialized="$k * 10 + $p")),
        )
        return (
            column("id", "BIGINT", "nextval('ids')" if self.numbered else None),
            *(column("k"), column("p"), column("n"), column("s", "VARCHAR", "'d'")),
            *(found for wanted, found in optional if wanted),
        )


def draw_layout(rng, features):
    merges_unseen = "background" in features
    replacing = not merges_unseen and rng.random() < 0.6
    time_type = rng.choice(("TIMESTAMPTZ", "TIMESTAMPTZ", "TIMESTAMP", "DATE")) if "ttl" in features else None
    common = Layout(
        time_type=time_type,
        odd_type=rng.choice(list(AWKWARD_VALUES)) if "copies" in features or rng.random() < 0.1 else None,
        checked="failures" in features,
        numbered="sequence" in features,
    )
    if "runs" in features:
        engine = "ReplacingMergeTree" if replacing else "MergeTree"
        return replace(common, engine=engine, partition_key="$p", buckets=2, index=INDEXES[2])
    if not replacing and rng.random() < 0.15:
        return replace(common, engine=None)
    keys = ["$k"] * 4 + [key for key in SORT_KEYS if time_type or "$ts" not in key]
    sort_key = rng.choice(keys if replacing else [*keys, "tuple()", "zorder($k, $p)"])
    return replace(
        common,
        engine="ReplacingMergeTree" if replacing else "MergeTree",
        replacing_arguments=rng.choice((0, 0, 1, 2)) if replacing else 0,
        sort_key=sort_key,
        partition_key=rng.choice((None, None, None, "$p", "$p % 2")),
        buckets=2 if sort_key != "($k // 2)" and rng.random() < 0.08 else 1,
        settings=rng.choice(
            (*[None] * 6, "index_granularity = 1", "index_granularity = 2", "min_bytes_for_wide_part = 0")
        ),
        index=rng.choice(INDEXES) if rng.random() < 0.12 else None,
        ttl_hours=rng.choice(TTL_HOURS) if time_type and rng.random() < 0.8 else None,
        materialized=rng.random() < 0.06,
    )


def ttl_clause(hours):
    return f"TTL $ts + INTERVAL {hours} HOUR"


@dataclass(frozen=True)
class Definition:
    """A table's layout, and all that ALTER may have changed since."""

    name: str
    layout: Layout
    columns: tuple[Column, ...]
    ttl_hours: int | None
    indexes: tuple[str, ...]

    @classmethod
    def of(cls, name, layout):
        return cls(name, layout, layout.columns(), layout.ttl_hours, ("i",) if layout.index else ())

    def column(self, key):
        return next((column for column in self.columns if column.key == key), None)

    def with_column(self, key, **changes):
        columns = (replace(column, **changes) if column.key == key else column for column in self.columns)
        return replace(self, columns=tuple(columns))

    @property
    def given(self):
        """The columns that an INSERT can name."""
        return [column for column in self.columns if not column.materialized]

    @property
    def outputs(self):
        return ", ".join(column.read(column.name) for column in self.columns)

    def spell(self, template, **more):
        """Puts in the present names of the table, `$t`, and of its columns."""
        return Template(template).substitute({column.key: column.name for column in self.columns}, t=self.name, **more)

    def declaration(self):
        """What follows CREATE TABLE."""
        layout = self.layout
        items = [
            f"{column.name} {column.type}"
            + (f" DEFAULT {column.default}" if column.default else "")
            + (f" MATERIALIZED {column.materialized}" if column.materialized else "")
            for column in self.columns
        ]
        items += [f"INDEX i {layout.index}"] * bool(layout.index) + ["CHECK ($p < 7)"] * layout.checked
        arguments = ", ".join(("ver", "del")[: layout.replacing_arguments * layout.is_replacing])
        clauses = (
            f"ENGINE = {layout.engine}" + (arguments and f"({arguments})"),
            layout.partition_key and f"PARTITION BY {layout.partition_key}",
            f"ORDER BY {layout.sort_key}",
            layout.buckets > 1 and f"DISTRIBUTED BY HASH(k) BUCKETS {layout.buckets}",
            layout.ttl_hours and ttl_clause(layout.ttl_hours),
            layout.settings and f"SETTINGS {layout.settings}",
        )
        tail = " ".join(filter(None, clauses)) if layout.engine else ""
        return self.spell(f"$t ({', '.join(items)}) {tail}").strip()
