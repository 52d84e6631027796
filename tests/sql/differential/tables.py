"""Random rows, and random ways to store them."""

from dataclasses import dataclass

from differential.domains import DOMAINS, ID, Domain

UNORDERED = ("list", "map", "unordered")


@dataclass
class Column:
    name: str
    domain: Domain
    # The values that its rows hold, as SQL.
    values: list[str]
    null_share: float
    # The functions that its keys and indexes apply, which queries favour.
    functions: list[str]

    def literal(self, text):
        return f"CAST({text} AS {self.domain.type.removesuffix(' COLLATE NOCASE')})"

    def draw(self, rng):
        return "NULL" if rng.random() < self.null_share else self.literal(rng.choice(self.values))

    @property
    def ordered(self):
        return self.domain.family not in UNORDERED


def random_column(rng, name, domain):
    values = rng.sample(domain.values, rng.randint(2, min(len(domain.values), 14)))
    functions = rng.sample(domain.functions, min(len(domain.functions), 2))
    return Column(name, domain, values, rng.choice((0, 0, 0.1, 0.1, 0.6)), functions)


class Dataset:
    """A fact table's columns and history, and a dimension table `d` with a column to join on each of them."""

    def __init__(self, rng):
        self.rng = rng
        self.columns = [random_column(rng, name, rng.choice(DOMAINS)) for name in "abce"[: rng.randint(2, 4)]]
        self.id = Column("id", ID, [str(number) for number in range(60)], 0, ["{} // 4", "{} % 3"])
        self.ordered = [column for column in (self.id, *self.columns) if column.ordered]
        self.keys = [self._join_key(column) for column in self.columns]
        self.definition = ", ".join(f"{column.name} {column.domain.type}" for column in (self.id, *self.columns))
        self.inserts = []
        first = 0
        for _ in range(rng.randint(1, 3)):
            count = rng.choice((1, 5, 20, 20, 45))
            self.inserts.append(f"INSERT INTO {{t}} VALUES {self._rows(self.columns, first, count)}")
            first += count

    def _join_key(self, column):
        """Mostly of the column's type, and else of one that the join must cast."""
        alike = [domain for domain in DOMAINS if domain.family == column.domain.family]
        if column.domain.family in ("integer", "float", "decimal", "time", "text") and self.rng.random() < 0.25:
            return random_column(self.rng, column.name, self.rng.choice(alike))
        values = column.values + self.rng.sample(column.domain.values, 1)
        return Column(column.name, column.domain, values, 0.15, [])

    def _rows(self, columns, first, count):
        return ", ".join(
            "(" + ", ".join([str(number), *(column.draw(self.rng) for column in columns)]) + ")"
            for number in range(first, first + count)
        )

    def dimension(self):
        keys = ", ".join(f"{key.name} {key.domain.type}" for key in self.keys)
        return [f"CREATE TABLE d (id INTEGER, {keys})", f"INSERT INTO d VALUES {self._rows(self.keys, 0, 8)}"]

    def _stored(self, column):
        """The column, or an expression over it."""
        if column.functions and self.rng.random() < 0.35:
            return "(" + self.rng.choice(column.functions).format(column.name) + ")"
        return column.name

    def _sort_key(self):
        rng = self.rng
        axes = [column.name for column in self.ordered if column.domain.zorder]
        if len(axes) >= 2 and rng.random() < 0.1:
            return f"ORDER BY zorder({', '.join(rng.sample(axes, rng.randint(2, len(axes))))})"
        columns = rng.sample(self.ordered, min(len(self.ordered), rng.choice((0, 1, 1, 2, 2, 3))))
        parts = [self._stored(column) + rng.choice(("", "", " DESC")) for column in columns]
        if not parts:
            return "ORDER BY tuple()"
        prefix = len(parts) > 1 and not parts[0].endswith("DESC") and rng.random() < 0.2
        return f"ORDER BY ({', '.join(parts)})" + (f" PRIMARY KEY ({parts[0]})" if prefix else "")

    def _index(self, name):
        rng = self.rng
        column = rng.choice([column for column in (self.id, *self.columns * 3) if column.domain.family != "unordered"])
        family = column.domain.family
        if column.ordered and rng.random() < 0.2:
            return f"INDEX {name} ({column.name}) USING GLOBAL_POINT"
        target = self._stored(column)
        types = ["bloom_filter", "bloom_filter(0.2)"]
        if column.ordered:
            types += ["minmax", "set(2)", "set(0)", "set"]
        if target == column.name and "VARCHAR" in column.domain.type:
            types += [
                "ngrambf_v1",
                f"ngrambf_v1({rng.randint(1, 5)}, 64, 2, 0)",
                "tokenbf_v1",
                "tokenbf_v1(32, 2, 0)",
            ] * 2
        if family == "map":
            target = f"{rng.choice(('mapKeys', 'mapValues'))}({column.name})"
        return f"INDEX {name} {target} TYPE {rng.choice(types)} GRANULARITY {rng.choice((1, 1, 2, 3))}"

    def replacing_layout(self, source):
        """Statements that make a view `{t}`, which hides an older version of each row of `source` behind FINAL."""
        items = ", ".join([self.definition, *(self._index(f"i{number}") for number in range(self.rng.randint(0, 3)))])
        partition = self.rng.choice(("", f"PARTITION BY {self._stored(self.rng.choice(self.ordered))}"))
        return [
            f"CREATE TABLE {{t}}_all ({items}) ENGINE = ReplacingMergeTree {partition} ORDER BY id "
            f"SETTINGS index_granularity = {self.rng.choice((1, 3, 16))}",
            f"INSERT INTO {{t}}_all FROM (VALUES {self._rows(self.columns, 0, 60)}) "
            f"WHERE col0 IN (SELECT id FROM {source})",
            f"INSERT INTO {{t}}_all FROM {source}",
            "CREATE VIEW {t} AS FROM {t}_all FINAL",
        ]

    def layout(self, history):
        """Statements that make table `{t}` with this `history` of changes, under random keys and indexes."""
        rng = self.rng
        clauses = [self._sort_key()]
        if rng.random() < 0.2:
            clauses.append(f"PARTITION BY {self._stored(rng.choice(self.ordered[1:] or self.ordered))}")
        if rng.random() < 0.2:
            key = rng.sample(self.ordered, min(len(self.ordered), rng.choice((1, 1, 2))))
            clauses.append(
                f"DISTRIBUTED BY HASH({', '.join(column.name for column in key)}) BUCKETS {rng.randint(2, 4)}"
            )
        settings = f"index_granularity = {rng.choice((1, 2, 2, 3, 5, 16, 8192))}"
        if rng.random() < 0.15:
            settings += ", min_bytes_for_wide_part = 0"
        items = ", ".join([self.definition, *(self._index(f"i{number}") for number in range(rng.randint(0, 4)))])
        history = list(history)
        if rng.random() < 0.3:
            added = [f"ALTER TABLE {{t}} ADD {self._index('late')}", "ALTER TABLE {t} MATERIALIZE INDEX late"]
            position = rng.randint(1, len(history))
            history[position:position] = added[: rng.randint(1, 2)]
        if rng.random() < 0.3:
            history.insert(rng.randint(1, len(history)), "OPTIMIZE TABLE {t} FINAL")
        return [f"CREATE TABLE {{t}} ({items}) ENGINE = MergeTree {' '.join(clauses)} SETTINGS {settings}", *history]
