"""Random statements that change a definition, clear rows or tend parts, and what each must do."""

from dataclasses import dataclass, replace

from histories.definitions import INDEXES, PARTITION_KEYS, TTL_HOURS, Column, Definition, ttl_clause
from histories.tables import Table, conformed
from histories.transactions import Changes, counter
from histories.writes import Write, Writes, require_refusal, require_success


@dataclass(frozen=True)
class Upkeep:
    """Work on committed parts, which may remove any expired or replaced row, and must remove some."""

    slot: int
    # "expired", "all" or None.
    removes: str | None = None
    partition: int | None = None

    def overdue(self, table):
        """The rows of the table that should be gone."""
        rows = (table.rows[number] for number in (table.removable() if self.removes else ()))
        return [
            row
            for row in rows
            if (self.removes == "all" or table.has_expired(row)) and self.partition in (None, table.partition(row))
        ]


@dataclass
class Statement:
    """One that changes nothing in its transaction. Its subclasses do."""

    label: str
    slot: int
    sql: str
    upkeep: Upkeep | None = None
    parameters = prepared = token = result = None
    inserts = skipped = False

    def apply(self, transaction, reference, outcome):
        require_success(outcome)


@dataclass
class Create(Statement):
    # None drops the table.
    definition: Definition | None = None
    first_rows: Write | None = None

    def apply(self, transaction, reference, outcome):
        require_success(outcome)
        table = self.definition and Table(next(counter), self.definition)
        transaction.record(self.slot, table, Changes(kinds={"recreated"}))
        if self.first_rows:
            self.first_rows.apply(transaction, reference, outcome)


@dataclass
class Clear(Statement):
    # None truncates the table.
    partition: int | None = None

    def apply(self, transaction, reference, outcome):
        require_success(outcome)
        table = transaction.tables[self.slot]
        named = [number for number, row in table.rows.items() if self.partition in (None, table.partition(row))]
        tokens = {} if self.partition is None else table.tokens_without(self.partition)
        transaction.write(self.slot, deleted=named)
        transaction.record(self.slot, replace(transaction.tables[self.slot], tokens=tokens), Changes(kinds={"cleared"}))


@dataclass
class Alter(Statement):
    definition: Definition | None = None
    # A column's key, and the expression that gives each row its new value.
    computes: tuple[str, str] | None = None
    # What must not be false of any row.
    requires: str | None = None

    def apply(self, transaction, reference, outcome):
        table = transaction.tables[self.slot]
        if self.requires and False in reference.evaluate(self.slot, table, self.requires).values():
            return require_refusal(outcome, f"not all rows have {self.requires}")
        require_success(outcome)
        rows = conformed(table.rows, self.definition.columns)
        changes = Changes(kinds={"altered", "exclusive"} if self.computes or self.requires else {"altered"})
        if self.computes:
            key, expression = self.computes
            for number, value in reference.evaluate(self.slot, table, expression).items():
                rows[number][key] = value
            changes.written, changes.changed = set(rows), set(rows)
        if self.definition.layout.partition_key != table.definition.layout.partition_key:
            table = table.with_doubtful_tokens()
            changes.kinds.add("cleared")
        return transaction.record(self.slot, replace(table, definition=self.definition, rows=rows), changes)


def create(rng, step, layout, old):
    """Makes the step's table, in place of `old` if there is one."""
    definition = Definition.of(old.definition.name if old else "tu"[step.slot], layout)
    sql = f"CREATE {'OR REPLACE ' if old else ''}TABLE {definition.declaration()}"
    if old or not layout.engine or rng.random() < 0.9:
        return Create("CREATE TABLE", step.slot, sql, definition=definition)
    rows = Writes(rng, step, {step.slot: Table(0, definition)}, features=()).fill_new_table()
    statement = Create(rows.label, step.slot, f"{sql} AS {rows.sql}", definition=definition, first_rows=rows)
    statement.inserts = True
    return statement


class Alterations:
    """Draws a statement for one step, or None if it does not suit the table."""

    def __init__(self, rng, step, table):
        self.rng, self.slot, self.table = rng, step.slot, table
        self.definition = table.definition
        self.new_key = f"x{step.number}"

    def _alter(self, label, action, definition, **details):
        sql = self.definition.spell(f"ALTER TABLE $t {action}")
        return Alter(label, self.slot, sql, definition=definition, **details)

    def _added(self, column):
        return replace(self.definition, columns=(*self.definition.columns, column))

    def _some(self, wanted):
        return self.rng.choice([column for column in self.definition.columns if wanted(column)] or [None])

    def alter(self):
        choices = (
            *(self._add_column, self._add_computed_column, self._change_type) * 2,
            *(self._drop_column, self._rename_column, self._rename_table, self._set_default, self._not_null),
            *(self._index, self._index, self._setting),
        )
        return self.rng.choice(choices)() or self._add_column()

    def _add_column(self):
        fill = self.rng.choice((None, 5, 6))
        column = Column(self.new_key, self.new_key, default=fill and str(fill), fill=fill)
        action = f"ADD COLUMN {column.name} INTEGER" + (f" DEFAULT {fill}" if fill else "")
        return self._alter("ADD COLUMN", action, self._added(column))

    def _add_computed_column(self):
        expression = "$k + $p"
        column = Column(self.new_key, self.new_key, default=expression, default_reads_row=True)
        if materialized := self.rng.random() < 0.4:
            column = Column(self.new_key, self.new_key, materialized=expression)
        action = f"ADD COLUMN {column.name} INTEGER {'MATERIALIZED' if materialized else 'DEFAULT'} {expression}"
        return self._alter("ADD COLUMN, computed", action, self._added(column), computes=(column.key, expression))

    def _change_type(self):
        old = self.definition.column("n")
        if self.definition.layout.index == INDEXES[0]:
            old = self._some(lambda column: column.key[0] == "x" and not column.materialized)
        if not old:
            return None
        new_type = "BIGINT" if old.type == "INTEGER" else "INTEGER"
        action, expression = self.rng.choice(
            (
                (f"ALTER ${old.key} TYPE {new_type}", f"${old.key}"),
                (f"MODIFY COLUMN ${old.key} {new_type}", f"${old.key}"),
                (f"ALTER ${old.key} TYPE {new_type} USING ${old.key} * 2", f"${old.key} * 2"),
            )
        )
        definition = self.definition.with_column(old.key, type=new_type)
        return self._alter("ALTER TYPE", action, definition, computes=(old.key, expression))

    def _drop_column(self):
        if not (old := self._some(lambda column: column.key[0] in "xmo")):
            return None
        columns = tuple(column for column in self.definition.columns if column is not old)
        return self._alter("DROP COLUMN", f"DROP COLUMN ${old.key}", replace(self.definition, columns=columns))

    def _rename_column(self):
        old = self.rng.choice(self.definition.columns)
        name = f"{old.key}_{self.new_key}"
        definition = self.definition.with_column(old.key, name=name)
        return self._alter("RENAME COLUMN", f"RENAME COLUMN ${old.key} TO {name}", definition)

    def _rename_table(self):
        name = f"{self.definition.name[0]}_{self.new_key}"
        return self._alter("RENAME TO", f"RENAME TO {name}", replace(self.definition, name=name))

    def _set_default(self):
        old = self._some(lambda column: column.key[0] in "sx" and not column.materialized)
        default = self.rng.choice((None, old.literal(old.draw(self.rng))))
        if default in (old.default, "NULL"):
            return None
        action = f"ALTER ${old.key} " + (f"SET DEFAULT {default}" if default else "DROP DEFAULT")
        definition = self.definition.with_column(old.key, default=default, default_reads_row=False)
        return self._alter("SET or DROP DEFAULT", action, definition)

    def _not_null(self):
        is_set = self.definition.column("n").not_null
        definition = self.definition.with_column("n", not_null=not is_set)
        action = f"ALTER $n {'DROP' if is_set else 'SET'} NOT NULL"
        return self._alter("SET or DROP NOT NULL", action, definition, requires=None if is_set else "$n IS NOT NULL")

    def _index(self):
        indexes = self.definition.indexes
        chance = self.rng.random()
        if indexes and chance < 0.3:
            return self._alter("DROP INDEX", f"DROP INDEX {indexes[0]}", replace(self.definition, indexes=indexes[1:]))
        if indexes and chance < 0.8:
            sql = self.definition.spell(f"ALTER TABLE $t MATERIALIZE INDEX {indexes[-1]}")
            return Statement("MATERIALIZE INDEX", self.slot, sql, Upkeep(self.slot))
        name = f"i_{self.new_key}"
        definition = replace(self.definition, indexes=(*indexes, name))
        return self._alter("ADD INDEX", f"ADD INDEX {name} {self.rng.choice(INDEXES[1:])}", definition)

    def _setting(self):
        action = f"MODIFY SETTING index_granularity = {self.rng.choice((1, 3))}"
        return self._alter("MODIFY SETTING", action, self.definition)

    def change_key(self):
        layout = self.definition.layout
        if self.rng.random() < 0.5:
            key = self.rng.choice(list(PARTITION_KEYS))
            action, changed = f"PARTITION BY {key or 'tuple()'}", replace(layout, partition_key=key)
        else:
            keys = ["$k", "($k DESC)"] + ["($k, $p)", "zorder($k, $p)", "tuple()"] * (not layout.is_replacing)
            key = self.rng.choice(keys)
            action, changed = f"ORDER BY {key}", replace(layout, sort_key=key)
            if layout.is_replacing and layout.sort_key not in keys:
                return None
        if changed == layout or not layout.engine:
            return None
        definition = replace(self.definition, layout=changed)
        return self._alter("MODIFY ORDER BY or PARTITION BY", f"MODIFY {action}", definition, computes=("id", "$id"))

    def ttl(self):
        if not self.definition.column("ts"):
            return None
        expire = Upkeep(self.slot, "expired")
        chance = self.rng.random()
        if self.definition.ttl_hours and chance < 0.45:
            return Statement(
                "MATERIALIZE TTL", self.slot, self.definition.spell("ALTER TABLE $t MATERIALIZE TTL"), expire
            )
        if self.definition.ttl_hours and chance < 0.6:
            return self._alter("REMOVE TTL", "REMOVE TTL", replace(self.definition, ttl_hours=None))
        hours = self.rng.choice([hours for hours in TTL_HOURS if hours != self.definition.ttl_hours])
        definition = replace(self.definition, ttl_hours=hours)
        return self._alter("MODIFY TTL", f"MODIFY {ttl_clause(hours)}", definition, upkeep=expire)

    def optimize(self):
        final = self.rng.random() < 0.7
        partition = self.rng.randrange(2) if self.definition.layout.partition_key and self.rng.random() < 0.2 else None
        sql = f"OPTIMIZE TABLE {self.definition.name}" + f" PARTITION {partition}" * (partition is not None)
        upkeep = Upkeep(self.slot, "all" if final else None, partition)
        return Statement("OPTIMIZE" + " FINAL" * final, self.slot, sql + " FINAL" * final, upkeep)

    def clear(self):
        if not self.definition.layout.partition_key or self.rng.random() < 0.3:
            return Clear("TRUNCATE", self.slot, f"TRUNCATE {self.definition.name}")
        partition = self.rng.choice((0, 0, 1))
        sql = f"ALTER TABLE {self.definition.name} DROP PARTITION {partition}"
        return Clear("DROP PARTITION", self.slot, sql, partition=partition)

    def drop(self):
        return Create("DROP TABLE", self.slot, f"DROP TABLE {self.definition.name}")
