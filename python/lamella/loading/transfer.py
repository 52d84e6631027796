"""One file's way into the table: which cell goes to which column, which rows are bad, and the INSERT."""

from collections import Counter
from functools import cached_property

from lamella.errors import InputError
from lamella.loading import inference, names, spellings
from lamella.loading.notes import excerpt, note
from lamella.loading.sources import BadRow, Parquet, Source
from lamella.loading.spellings import Style
from lamella.loading.target import Columns
from lamella.quoting import identifier, literal


def require_distinct_names(source: Source) -> None:
    for name, count in Counter(name.casefold() for name in source.names if name).items():
        if count > 1:
            raise InputError(f"{source.name} has {count} columns called {name}; rename all but one")


def match_columns(source: Source, columns: Columns) -> dict[str, int]:
    """The file's cell for each column of the table that it has. Says what is left over on either side."""
    matched = names.match(source.names, columns)
    unknown = ", ".join(name for i, name in enumerate(source.names) if name and i not in matched.values())
    missing = [name for name, column in columns.items() if name not in matched and not column.has_default]
    # Both at once are most likely one column under two names.
    if not matched or (unknown and missing and not source.options.ignore_unknown):
        advice = "rename them in the file" + (", or pass --ignore-unknown" if matched else ", or pass --no-header")
        raise InputError(f"{source.name} has {unknown}, and the table has {', '.join(missing or columns)}; {advice}")
    if required := [name for name in missing if not columns[name].nullable]:
        raise InputError(f"{source.name} lacks {', '.join(required)}, which the table requires")
    if unknown:
        note(f"{source.name}: left out {unknown}, which the table lacks")
    if missing:
        note(f"{source.name} lacks {', '.join(missing)}, so its rows have NULL there")
    return matched


class Transfer:
    def __init__(self, source: Source, columns: Columns, cells: dict[str, int], style: Style) -> None:
        self.source = source
        self._values: dict[str, str] = {}
        faults = ["WHEN flaw IS NOT NULL THEN ['', flaw, NULL]"]
        for name, i in cells.items():
            column, cell = columns[name], inference.cell(source, i)
            label = literal(source.names[i])
            if isinstance(source, Parquet) and source.types[i] == column.kind:
                value = cell
            elif column.kind == "VARCHAR":
                value = f"{cell}::VARCHAR" if column.nullable or not source.is_padded else f"coalesce({cell}, '')"
            else:
                text = f"({cell})::VARCHAR"
                present = spellings.is_present(text)
                value = f"CASE WHEN {present} THEN {spellings.read(text, column.kind, style)} END"
                faults.append(
                    f"WHEN {present} AND {value} IS NULL THEN [{label}, {literal(f'is no {column.kind}')}, {text}]"
                )
            if not column.nullable:
                faults.append(
                    f"WHEN ({value}) IS NULL THEN [{label}, 'it has no value, but the table requires one', NULL]"
                )
            self._values[name] = value
        self._fault = f"CASE {' '.join(faults)} END"

    @cached_property
    def counts(self) -> tuple[int, int]:
        """The good and the bad among the rows that parse."""
        query = f"SELECT count(*), count({self._fault}) FROM {self.source.rows()}"
        ((total, bad),) = self.source.connection.execute(query).fetchall()
        return total - bad, bad

    def bad_rows(self, limit: int | None) -> list[BadRow]:
        """In the order of the file."""
        source = self.source
        result = source.unreadable_rows()
        if self.counts[1]:
            row = ", ".join(f"{literal(name)}, c{i}" for i, name in enumerate(source.names))
            found = source.connection.execute(
                f"SELECT ordinality, {self._fault} AS fault, json_object({row}) FROM {source.rows(numbered=True)} "
                f"WHERE fault IS NOT NULL LIMIT ?",
                [limit],
            ).fetchall()
            places = source.places({ordinal for ordinal, _, _ in found})
            for ordinal, (column, problem, value), text in found:
                said = problem if value is None else f"{excerpt(value)} {problem}"
                result.append(BadRow(places.get(ordinal, ordinal), column, said, text))
        return sorted(result)[:limit]

    def insert(self, table: str) -> int:
        """Inserts the good rows, and returns how many the table took."""
        only_good = f" WHERE {self._fault} IS NULL" if self.counts[1] else ""
        ((count,),) = self.source.connection.execute(
            f"INSERT INTO {table} ({', '.join(map(identifier, self._values))}) "
            f"SELECT {', '.join(self._values.values())} FROM {self.source.rows()}{only_good}"
        ).fetchall()
        return int(count)
