"""Random rows, and random ways to store them."""

from dataclasses import dataclass

from differential.domains import DOMAINS, ID, Domain

UNORDERED = ("list", "map", "unordered")
# Rows of an insert into a large table: a scan returns 2,048 at a time, and a granule holds 8,192 unless set.
LARGE_INSERTS = (2049, 9000, 17000)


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

    def draw_by_row(self, rng):
        """An expression that draws a value for each row number `i`."""
        chance, choice = (f"hash(i, {rng.randrange(1000)})" for _ in range(2))
        listed = " ".join(f"WHEN {number} THEN {self.literal(text)}" for number, text in enumerate(self.values))
        cases = f"WHEN {chance} % 100 < {self.null_share * 100} THEN NULL"
        if self.domain.filler and rng.random() < 0.8:
            filler = self.literal(self.domain.filler.format(choice))
            cases += f" WHEN {chance} % 997 > {rng.choice((2, 100))} THEN {filler}"
        return f"CASE {cases} ELSE CASE {choice} % {len(self.values)} {listed} END END"

    @property
    def ordered(self):
        return self.domain.family not in UNORDERED


@dataclass(frozen=True)
class Replacing:
    """A form of the replacing engine, and what its FINAL means in plain SQL."""

    COLUMNS = "version UINTEGER, deleted UTINYINT, written INTEGER"

    engine: str
    newest_first: str
    shown: str

    def plain_final(self, table):
        newest = f"FROM {table} QUALIFY row_number() OVER (PARTITION BY id ORDER BY {self.newest_first}) = 1"
        return f"SELECT * EXCLUDE (version, deleted, written) FROM ({newest}) WHERE {self.shown}"


REPLACING = (
    Replacing("ENGINE = ReplacingMergeTree", "written DESC", "true"),
    Replacing("ENGINE = ReplacingMergeTree(version)", "version DESC, written DESC", "true"),
    Replacing("ENGINE = ReplacingMergeTree(version, deleted)", "version DESC, written DESC", "deleted = 0"),
)


def random_column(rng, name, domain):
    values = rng.sample(domain.values, rng.randint(2, min(len(domain.values), 14)))
    functions = rng.sample(domain.functions, min(len(domain.functions), 2))
    return Column(name, domain, values, rng.choice((0, 0, 0.1, 0.1, 0.6)), functions)


class Dataset:
    """A fact table's columns and history, and a dimension table `d` with a column to join on each of them."""

    def __init__(self, rng, *, large=False):
        self.rng = rng
        self.large = large
        self.columns = [random_column(rng, name, rng.choice(DOMAINS)) for name in "abce"[: rng.randint(2, 4)]]
        ids = rng.sample(range(max(LARGE_INSERTS)), 60) if large else range(60)
        self.id = Column("id", ID, [str(number) for number in ids], 0, ["{} // 4", "{} % 3"])
        self.ordered = [column for column in (self.id, *self.columns) if column.ordered]
        self.keys = [self._join_key(column) for column in self.columns]
        self.definition = ", ".join(f"{column.name} {column.domain.type}" for column in (self.id, *self.columns))
        self.inserts = []
        first = 0
        for number in range(rng.randint(1, 3)):
            sizes = (1, 5, 20, 20, 45) if not large else LARGE_INSERTS[1:] if number == 0 else (20, LARGE_INSERTS[0])
            count = rng.choice(sizes)
            self.inserts.append(f"INSERT INTO {{t}} {self._source(first, count)}")
            first += count
        self.row_count = first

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

    def _source(self, first, count):
        """A query for `count` rows, whose ids start at `first`."""
        if not self.large:
            return f"VALUES {self._rows(self.columns, first, count)}"
        values = ", ".join(column.draw_by_row(self.rng) for column in self.columns)
        return f"SELECT i, {values} FROM range({first}, {first + count}) r(i)"

    def versions(self):
        """Inserts into a replacing table that write most ids several times. `written` numbers the inserts."""
        rng = self.rng
        inserts = []
        for written in range(rng.randint(2, 4)):
            first = rng.choice((0, 0, rng.randrange(self.row_count)))
            version, deleted, kept = (f"hash(id, {rng.randrange(1000)})" for _ in range(3))
            inserts.append(
                f"INSERT INTO {{t}}_all SELECT *, {version} % 3, {deleted} % 7 = 0, {written} "
                f"FROM ({self._source(first, self.row_count - first)}) v(id) WHERE {kept} % 5 > 0"
            )
        return inserts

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

    def index(self, name):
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

    def _partition(self, columns):
        """A large table's values are too many to have a partition each."""
        if self.large:
            return f"PARTITION BY {self.rng.choice(('id % 2', 'id // 10000'))}"
        return f"PARTITION BY {self._stored(self.rng.choice(columns))}"

    def _granularity(self):
        sizes = (100, 3000, 8192, 8192, 8192, 20000) if self.large else (1, 2, 2, 3, 5, 16, 8192)
        return f"index_granularity = {self.rng.choice(sizes)}"

    def replacing_layout(self, replacing, history):
        """Statements that make a replacing table with this `history`, and a view `{t}` of it with FINAL."""
        rng = self.rng
        indexes = [self.index(f"i{number}") for number in range(rng.randint(0, 3))]
        clauses = [replacing.engine, f"ORDER BY {rng.choice(('id', '(id DESC)', '(id % 3, id)'))}"]
        if rng.random() < 0.5:
            clauses.append(self._partition(self.ordered))
        if rng.random() < 0.2:
            clauses.append(f"DISTRIBUTED BY HASH(id) BUCKETS {rng.randint(2, 4)}")
        history = list(history)
        if rng.random() < 0.3:
            history.insert(rng.randint(1, len(history)), "OPTIMIZE TABLE {t}_all FINAL")
        items = ", ".join([self.definition, Replacing.COLUMNS, *indexes])
        return [
            f"CREATE TABLE {{t}}_all ({items}) {' '.join(clauses)} SETTINGS {self._granularity()}",
            *history,
            "CREATE VIEW {t} AS SELECT * EXCLUDE (version, deleted, written) FROM {t}_all FINAL",
        ]

    def layout(self, history):
        """Statements that make table `{t}` with this `history` of changes, under random keys and indexes."""
        rng = self.rng
        clauses = [self._sort_key()]
        if rng.random() < 0.2:
            clauses.append(self._partition(self.ordered[1:] or self.ordered))
        if rng.random() < 0.2:
            key = rng.sample(self.ordered, min(len(self.ordered), rng.choice((1, 1, 2))))
            clauses.append(
                f"DISTRIBUTED BY HASH({', '.join(column.name for column in key)}) BUCKETS {rng.randint(2, 4)}"
            )
        settings = self._granularity()
        if rng.random() < 0.15:
            settings += ", min_bytes_for_wide_part = 0"
        items = ", ".join([self.definition, *(self.index(f"i{number}") for number in range(rng.randint(0, 4)))])
        history = list(history)
        if rng.random() < 0.3:
            added = [f"ALTER TABLE {{t}} ADD {self.index('late')}", "ALTER TABLE {t} MATERIALIZE INDEX late"]
            position = rng.randint(1, len(history))
            history[position:position] = added[: rng.randint(1, 2)]
        if rng.random() < 0.3:
            history.insert(rng.randint(1, len(history)), "OPTIMIZE TABLE {t} FINAL")
        return [f"CREATE TABLE {{t}} ({items}) ENGINE = MergeTree {' '.join(clauses)} SETTINGS {settings}", *history]
