"""One file's way into the table: which field goes to which column, which rows are bad, and the INSERT."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lamella.errors import InputError
from lamella.loading import names
from lamella.loading.inference import Survey
from lamella.loading.notes import excerpt
from lamella.loading.sources import Source
from lamella.loading.target import Cells, Column, Columns
from lamella.quoting import identifier, literal


class BadRow(NamedTuple):
    file: str
    line: int  # In the source's `unit`.
    column: str
    problem: str
    row: str


def require_distinct_names(source: Source) -> None:
    for name, count in Counter(field.name.casefold() for field in source.fields if field.name).items():
        if count > 1:
            raise InputError(f"{source.name} has {count} columns called {name}; rename all but one")


def match_columns(source: Source, columns: Columns) -> Cells:
    """Says what is left over on either side."""
    own = [field.name for field in source.fields]
    matched = names.match(own, columns)
    left_over = sorted({i for i, name in enumerate(own) if name} - set(matched.values()))
    unknown = ", ".join(own[i] for i in left_over)
    missing = [name for name, column in columns.items() if name not in matched and not column.default]
    # Both at once are most likely one column under two names.
    if not matched or (
        left_over and left_over[0] < source.own_fields and missing and not source.options.ignore_unknown
    ):
        advice = "rename them in the file" + (", or pass --ignore-unknown" if matched else ", or pass --no-header")
        raise InputError(f"{source.name} has {unknown}, and the table has {', '.join(missing or columns)}; {advice}")
    if required := [name for name in missing if not columns[name].nullable]:
        raise InputError(f"{source.name} lacks {', '.join(required)}, which the table requires")
    if unknown:
        source.notes.append(f"{source.name}: left out {unknown}, which the table lacks")
    if missing:
        source.notes.append(f"{source.name} lacks {', '.join(missing)}, so its rows have NULL there")
    return matched


class Transfer:
    def __init__(self, survey: Survey, columns: Columns, cells: Cells) -> None:
        self.survey, self.source = survey, survey.source
        source = survey.source
        self._columns, self._cells = columns, cells
        self._values: dict[str, str] = {}
        self._defaulted = [
            name for name, i in cells.items() if source.fields[i].syntax == "literal" and columns[name].default
        ]
        faults = ["WHEN flaw IS NOT NULL THEN ['', flaw, NULL]"]
        for name, i in cells.items():
            column, field = columns[name], source.fields[i]
            arguments, label = survey.arguments(i, column.kind, column.zone), literal(field.name)
            is_empty = f"lamella_fits({arguments}) IS NULL"
            if column.kind == (field.kind or "VARCHAR") and field.syntax != "literal":
                self._values[name] = (
                    source.value(i, column.kind) if column.nullable or not source.is_padded else f"coalesce(c{i}, '')"
                )
                is_empty = f"{self._values[name]} IS NULL"
            else:
                self._values[name] = f"lamella_read({arguments})"
                text = f"c{i}::JSON ->> '$'" if field.syntax == "literal" else f"c{i}::VARCHAR"
                shown = f"if((c{i}::VARCHAR)[1] = '\"', {text}, c{i}::VARCHAR)"
                problem = literal(f"is no {column.kind}")
                faults.append(f"WHEN NOT lamella_fits({arguments}) THEN [{label}, {problem}, {shown}]")
            if not column.nullable:
                is_given = f"c{i} IS NOT NULL AND " if name in self._defaulted else ""
                faults.append(
                    f"WHEN {is_given}{is_empty} THEN [{label}, 'it has no value, but the table requires one', NULL]"
                )
        self._fault = f"CASE {' '.join(faults)} END"

    def bad_rows(self) -> Iterator[BadRow]:
        """In the order of the file."""
        source = self.source
        cells = ", ".join(f"c{i}::VARCHAR" for i in range(source.own_fields))
        result = source.connection.execute(
            f"SELECT place, {self._fault} AS fault, [{cells}], text FROM {source.examined()} WHERE fault IS NOT NULL"
        )
        while rows := result.fetchmany(1000):
            for place, (column, problem, value), values, text in rows:
                if ragged := re.fullmatch(r"the row has (\d+) fields, not (\d+)", problem):
                    count, width = map(int, ragged.groups())
                    column = source.fields[count].name if count < width else str(width + 1)
                row = text or json.dumps(
                    dict(zip((field.name for field in source.fields), values, strict=False)), ensure_ascii=False
                )
                yield BadRow(
                    source.name, place, column, problem if value is None else f"{excerpt(value)} {problem}", row
                )

    def insert(self, table: str, *, skips_bad_rows: bool) -> int:
        """Returns how many rows the table took. Unless it `skips_bad_rows`, one is an error."""
        good = f"{self._fault} IS NULL" if skips_bad_rows else "if(flaw IS NULL, true, error(flaw))"
        values = [f"{value} AS {identifier(name)}" for name, value in self._values.items()]
        absent = [f"c{self._cells[name]} IS NULL AS {identifier(f' no {name}')}" for name in self._defaulted]
        rows = f"SELECT {', '.join(values + absent)} FROM {self.source.rows()} WHERE {good}"
        # An absent key takes its column's default, which may read the other columns and their defaults.
        reads_columns = any(self._columns[name].default_reads_columns for name in self._defaulted)
        listed = list(self._columns if reads_columns else self._values)
        for name in sorted(listed, key=lambda name: self._columns[name].default_reads_columns):
            default, column = self._default(self._columns[name]), identifier(name)
            if name in self._defaulted:
                rows = (
                    f"SELECT * REPLACE (if({identifier(f' no {name}')}, {default}, {column}) AS {column}) FROM ({rows})"
                )
            elif name not in self._values:
                rows = f"SELECT *, {default} AS {column} FROM ({rows})"
        columns = ", ".join(map(identifier, listed))
        ((count,),) = self.source.connection.execute(
            f"INSERT INTO {table} ({columns}) SELECT {columns} FROM ({rows})"
        ).fetchall()
        return int(count)

    def _default(self, column: Column) -> str:
        value = f"({column.default or 'NULL'})"
        if re.fullmatch(r"DATE|TIMESTAMP(_\w+)?", column.kind) and column.default and not column.default_reads_columns:
            ((kind,),) = self.source.connection.execute(f"SELECT typeof({value})").fetchall()
            value = f"timezone({literal(column.zone)}, {value})" if "ZONE" in kind else value
        return f"{value}::{column.kind}"
