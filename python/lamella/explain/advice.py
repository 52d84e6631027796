"""Says why a selective scan read much, what would help, and what that costs. No advice takes anything from a table."""

import re
from dataclasses import dataclass

import duckdb

from lamella.counters import Record
from lamella.explain.subjects import Subject, subjects_of
from lamella.explain.trial import trial_of
from lamella.quoting import identifier_if_needed as quoted
from lamella.text import counted, size

_FEW_GRANULES = 4
_SELECTIVE_SHARE = 0.02
# For each form of test: the end of an index's name, what it is on, and the types to try.
_INDEXES = {
    "values": ("point", "{}", ["global_point"]),
    "range": ("range", "{}", ["minmax"]),
    "text": ("text", "{}", ["ngrambf_v1", "tokenbf_v1"]),
    "element": ("elements", "{}", ["bloom_filter"]),
    "map key": ("keys", "map_keys({})", ["bloom_filter"]),
    "map value": ("values", "map_values({})", ["bloom_filter"]),
}


@dataclass(frozen=True)
class Advice:
    reason: str
    statement: str = ""
    cost: str = ""


def advise(connection: duckdb.DuckDBPyConnection, scan: Record, steps: list[Record]) -> Advice | None:
    tested = [step for step in steps[:-1] if step["rows_in"]]
    if not tested or scan["granules_read"] <= _FEW_GRANULES:
        return None
    rows_read = max(step["rows_in"] for step in tested)
    if steps[-1]["rows_in"] > _SELECTIVE_SHARE * rows_read:
        return None
    adviser = _Adviser(connection, scan, rows_read)
    by_selectivity = sorted(tested, key=lambda step: step["rows_out"] / step["rows_in"])
    fallback = None
    for step in by_selectivity:
        advice = adviser.on(step)
        if advice.statement:
            return advice
        fallback = fallback or advice
    return fallback


class _Adviser:
    def __init__(self, connection: duckdb.DuckDBPyConnection, scan: Record, rows_read: int) -> None:
        self._connection, self._scan, self._rows_read = connection, scan, rows_read
        self._table = table = ".".join(map(quoted, (scan["schema_name"], scan["table_name"])))
        self._columns = [row[0] for row in connection.execute(f"DESCRIBE {table}").fetchall()]
        self._indexes = connection.execute(
            "SELECT name, split_part(type, '(', 1), expression, coverage FROM lamella_indexes(?)", [table]
        ).fetchall()
        ((self._engine, self._sort_key, self._is_zorder),) = connection.execute(
            "SELECT engine, sort_key, zorder FROM lamella_keys(?)", [table]
        ).fetchall()

    def on(self, step: Record) -> Advice:
        share, read = step["rows_out"] / step["rows_in"], self._scan["granules_read"]
        waste = f"{step['condition']} kept {step['rows_out']:,} of the {step['rows_in']:,} rows that it tested."
        skipped = self._scan["granules_total"] - read
        if skipped:
            waste += f" Keys and indexes had skipped {counted(skipped, 'granule')}."
        if not (subjects := subjects_of(self._connection, step, self._columns)):
            return Advice(f"{waste} An index can judge it only if it tests one expression against constants.")
        is_rare = share * self._rows_read / read < 0.5
        if is_rare and (advice := self._with_indexes(step, subjects, waste)):
            return advice
        if len(subjects) == 1 and subjects[0].form in ("values", "range") and share < 0.1 and skipped < read:
            return self._with_sort_key(subjects[0].sql, waste)
        if is_rare:
            return Advice(f"{waste} A new index was tried, and skipped no more: what it seeks is too short or common.")
        return Advice(f"{waste} Most of the granules that were read hold a match, so they had to be read.")

    def _with_indexes(self, step: Record, subjects: list[Subject], waste: str) -> Advice | None:
        condition = step["condition"]
        try:
            self._connection.execute(f"DESCRIBE FROM {self._table} WHERE {condition}")
        except duckdb.ProgrammingError:  # Such as a join's filter. The trial then shows only what an index takes.
            condition = f"({subjects[0].sql}) IS NULL"
        with trial_of(self._connection, self._table, self._columns, self._scan, condition) as trial:
            for choice in range(max(len(_INDEXES[form][2]) for _, form in subjects)):
                wanted = []
                for sql, form in subjects:
                    suffix, on, types = _INDEXES[form]
                    wanted.append((on.format(sql), types[min(choice, len(types) - 1)], suffix))
                statements = [text for index in wanted if (text := self._statement_for(*index))]
                if not statements:
                    continue
                if (each := trial.bytes_a_row([f"({on}) TYPE {type_}" for on, type_, _ in wanted])) is not None:
                    return Advice(
                        f"{waste} No complete index tells which granules hold them.",
                        " ".join(statements),
                        f"It adds about {size(each * self._scan['rows_total'])} to the table's "
                        f"{size(self._scan['bytes_total'])}, and inserts and merges have to write that. "
                        "No other query will read more.",
                    )
        return None

    def _statement_for(self, on: str, type_: str, suffix: str) -> str | None:
        """None if the table has that index whole."""
        for name, its_type, expression, coverage in self._indexes:
            if its_type == type_ and _bare(expression) == _bare(on):
                return None if coverage == 1 else f"BUILD INDEX {quoted(name)} ON {self._table};"
        name = "_".join([*re.findall(r"\w+", on)[-3:], suffix])
        while name.casefold() in (index[0].casefold() for index in self._indexes):
            name += "_2"
        return f"CREATE INDEX {quoted(name)} ON {self._table} USING {type_} ({on});"

    def _with_sort_key(self, sql: str, waste: str) -> Advice:
        reason = f"{waste} Its matches are scattered, because the table is not sorted by {sql}."
        others = [key for key in self._sort_key if _bare(key.removesuffix(" DESC")) != _bare(sql)]
        # Another column in a replacing table's key would change which rows replace each other.
        if self._engine == "Parquet" or (self._engine != "MergeTree" and others == self._sort_key):
            return Advice(reason)
        losers = others if self._is_zorder else others[:1]
        loss = f"queries that select by {' or '.join(losers)} alone will read more of it".replace(" DESC", "")
        if not others:
            loss = "rows no longer come in the order of their insertion, which may have pruned other queries"
        return Advice(
            reason,
            f"ALTER TABLE {self._table} MODIFY ORDER BY ({', '.join([sql, *others])});",
            f"It rewrites the table's {size(self._scan['bytes_total'])}. Afterwards, {loss}.",
        )


def _bare(sql: str) -> str:
    return re.sub(r'[\s"()]', "", sql).casefold()
