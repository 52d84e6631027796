"""One class for each file format. Each shows its file as SQL rows, and finds the line of a row."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import duckdb

from lamella.errors import InputError
from lamella.loading import layout, staging
from lamella.loading.options import LoadOptions
from lamella.quoting import literal

_LONGEST_ROW_BYTES = 1 << 24


class BadRow(NamedTuple):
    place: int  # In the source's `unit`.
    column: str
    problem: str
    row: str


class Source(ABC):
    """Column i is called `c<i>` in the SQL. A column's type is None where the file has only text to go by."""

    unit = "line"
    is_padded = False  # Whether spaces around text, and empty text, mean nothing.
    decimal: str | None = "point"  # None if it has to be found out.
    name: str
    names: list[str]
    types: list[str | None]

    def __init__(self, connection: duckdb.DuckDBPyConnection, name: str, path: Path, options: LoadOptions) -> None:
        self.connection = connection
        self.name = name
        self.path = path
        self.options = options

    @abstractmethod
    def rows(self, numbered: bool = False) -> str:
        """A subquery of the cells, and `flaw`: why the row is bad as a whole. If `numbered`, also `ordinality`."""

    def places(self, ordinals: Collection[int]) -> dict[int, int]:
        """Where the rows with these numbers are in the file."""
        return {ordinal: ordinal for ordinal in ordinals}

    def unreadable_rows(self) -> list[BadRow]:
        """The rows that `rows` leaves out because they cannot be parsed."""
        return []

    def _describe(self, reader: str) -> list[tuple[str, str]]:
        return [(row[0], row[1]) for row in self.connection.execute(f"DESCRIBE FROM {reader}").fetchall()]

    @staticmethod
    def _select(cells: list[str], flaw: str, reader: str, numbered: bool) -> str:
        columns = "".join(f"{cell} AS c{i}, " for i, cell in enumerate(cells))
        number, clause = (", ordinality", " WITH ORDINALITY") if numbered else ("", "")
        return f"(SELECT {columns}({flaw})::VARCHAR AS flaw{number} FROM {reader}{clause})"


class Parquet(Source):
    unit = "row"

    def open(self) -> "Parquet":
        self._reader = f"read_parquet({literal(str(self.path))}, hive_partitioning = false)"
        columns = self._describe(self._reader)
        self.names, self.types = [name for name, _ in columns], [kind for _, kind in columns]
        return self

    def rows(self, numbered: bool = False) -> str:
        return self._select([f"#{i + 1}" for i in range(len(self.names))], "NULL", self._reader, numbered)


class Json(Source):
    """JSON Lines, or one array of objects."""

    def open(self) -> "Json":
        is_array = staging.head(self.path, 4096).lstrip().startswith(b"[")
        shape = "format = 'array'" if is_array else "format = 'newline_delimited', ignore_errors = true"
        self.unit = "record" if is_array else "line"
        arguments = f"{literal(str(self.path))}, {shape}, hive_partitioning = false"
        self._reader = f"read_json_objects({arguments})"
        keys = self.connection.execute(
            f"SELECT key FROM (SELECT unnest(json_keys(json)) AS key, generate_subscripts(json_keys(json), 1) AS place "
            f"FROM {self._reader}) GROUP BY key ORDER BY min(place), count(*) DESC, key"
        ).fetchall()
        self.names = [key for (key,) in keys]
        if not self.names:
            raise InputError(f"{self.name}, {self.unit} 1: JSON Lines needs one whole object on each line")
        self._pointers = [literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in self.names]
        structures = ", ".join(f"json_group_structure(json -> {pointer})" for pointer in self._pointers)
        (found,) = self.connection.execute(f"SELECT {structures} FROM {self._reader}").fetchall()
        self.types = [self._type_of(structure) for structure in found]
        return self

    def _type_of(self, structure: str | None) -> str | None:
        if structure in (None, '"VARCHAR"', '"NULL"'):
            return None
        signed = re.sub(r'"(UBIGINT|NULL)"(?!:)', lambda m: '"BIGINT"' if m[1] == "UBIGINT" else '"JSON"', structure)
        if "{}" in signed:
            return "JSON"
        ((kind,),) = self.connection.execute(f"SELECT typeof(json_transform('null', {literal(signed)}))").fetchall()
        return None if kind == "JSON" else str(kind)

    def rows(self, numbered: bool = False) -> str:
        flaw = (
            "CASE WHEN json IS NULL THEN 'it is not valid JSON' "
            "WHEN json_type(json) != 'OBJECT' THEN 'it is not an object' END"
        )
        texts = f"json_extract_string(json, [{', '.join(self._pointers)}])"
        return self._select([f"{texts}[{i + 1}]" for i in range(len(self.names))], flaw, self._reader, numbered)

    def places(self, ordinals: Collection[int]) -> dict[int, int]:
        if self.unit == "record":
            return super().places(ordinals)
        with self.path.open("rb") as file:
            lines = (line for line, text in enumerate(file, 1) if text.strip())
            return {ordinal: line for ordinal, line in enumerate(lines, 1) if ordinal in ordinals}


class Delimited(Source):
    decimal = None

    def open(self, columns: Collection[str]) -> "Delimited":
        self.layout = layout.detect(self.name, self.path, columns, self.options)
        self.is_padded = not self.options.verbatim
        self.names = self.layout.names
        self.types = [None] * len(self.names)
        self._totals = None if self.options.verbatim else layout.totals_row(self.path, self.layout)
        return self

    def _reader(self, on_error: str) -> str:
        columns = ", ".join(f"f{i}: 'VARCHAR'" for i in range(len(self.names)))
        return (
            f"read_csv({literal(str(self.path))}, auto_detect = false, header = false, hive_partitioning = false, "
            f"skip = {self.layout.rows_above_data}, delim = {literal(self.layout.delimiter)}, quote = '\"', "
            f"escape = '\"', allow_quoted_nulls = false, max_line_size = {_LONGEST_ROW_BYTES}, "
            f"buffer_size = {2 * _LONGEST_ROW_BYTES}, columns = {{{columns}}}, {on_error})"
        )

    def rows(self, numbered: bool = False) -> str:
        cells = [f"nullif(trim(f{i}), '')" if self.is_padded else f"f{i}" for i in range(len(self.names))]
        flaw = "NULL"
        if self._totals:
            same = " AND ".join(f"coalesce({c}, '') = {literal(v)}" for c, v in zip(cells, self._totals, strict=True))
            flaw = f"CASE WHEN {same} THEN 'it looks like a row of totals; --verbatim takes it as data' END"
        selected = self._select(cells, flaw, self._reader("ignore_errors = true"), numbered)
        return f"(FROM {selected} WHERE coalesce({', '.join(f'c{i}' for i in range(len(cells)))}) IS NOT NULL)"

    def unreadable_rows(self) -> list[BadRow]:
        rejects = self._rejects()
        wanted = [record for record, (_, text) in rejects.items() if text.strip(f" \t\r\n{self.layout.delimiter}")]
        found = []
        for record, line, cells in self._records() if wanted else ():
            if record not in rejects or not any(cell.strip() for cell in cells):
                continue
            kind, text = rejects[record]
            width = len(self.names)
            if kind in ("MISSING COLUMNS", "TOO MANY COLUMNS"):
                column = self.names[len(cells)] if len(cells) < width else str(width + 1)
                found.append(BadRow(line, column, f"the row has {len(cells)} fields, not {width}", text.strip("\r\n")))
            else:
                # Where the next row starts is anybody's guess, so this one cannot be set aside.
                cause = "a quote is not closed, or text follows it" if "QUOTED" in kind else kind.lower()
                raise InputError(f"{self.name}, line {line}, column {self.names[min(len(cells), width) - 1]}: {cause}")
        if wanted and not found:
            raise InputError(f"{self.name}, near line {min(wanted)}: {rejects[min(wanted)][0].lower()}")
        return found

    def places(self, ordinals: Collection[int]) -> dict[int, int]:
        rejects = self._rejects()
        lines = (
            line
            for record, line, cells in self._records()
            if record > self.layout.rows_above_data and record not in rejects and (cells or len(self.names) == 1)
        )
        return {ordinal: line for ordinal, line in enumerate(lines, 1) if ordinal in ordinals}

    def _rejects(self) -> dict[int, tuple[str, str]]:
        """DuckDB's kind of error and the text, for each record that it cannot parse."""
        reader = self._reader("store_rejects = true, rejects_table = 'load_errors', rejects_scan = 'load_scans'")
        self.connection.execute(f"SELECT count(f0) FROM {reader}").fetchall()
        found = self.connection.execute("SELECT line, error_type, csv_line FROM temp.load_errors").fetchall()
        self.connection.execute("DROP TABLE temp.load_errors; DROP TABLE temp.load_scans")
        return {record: (kind, text or "") for record, kind, text in found}

    def _records(self) -> Iterator[tuple[int, int, list[str]]]:
        """Each record's number, first line and cells. DuckDB counts records, and one may span several lines."""
        with self.path.open(encoding="utf-8", newline="") as file:
            reader = layout.read_rows(file, self.layout.delimiter)
            line = 1
            for record, cells in enumerate(reader, 1):
                yield record, line, cells
                line = reader.line_num + 1


def open_source(
    connection: duckdb.DuckDBPyConnection, name: str, path: Path, columns: Collection[str], options: LoadOptions
) -> Source:
    """Stages the input `name` at `path`, and tells its format by its content. `columns` are the table's, if any."""
    staging.unpack(name, path)
    if staging.head(path, 4) == b"PAR1":
        return Parquet(connection, name, path, options).open()
    staging.make_utf8(name, path, options.encoding)
    start = staging.head(path, 4096).lstrip()
    if not start:
        raise InputError(f"{name} is empty")
    if start.startswith(b"```"):
        raise InputError(f"{name}, line 1: remove the Markdown fence, ```, from around the data")
    if re.match(rb'(\[\s*)?\{\s*["}]', start) or re.search(r"\.(jsonl?|ndjson)(\.\w+)?$", name, re.IGNORECASE):
        staging.unify_line_ends(path, quote=None)
        return Json(connection, name, path, options).open()
    staging.unify_line_ends(path, quote=b'"')
    return Delimited(connection, name, path, options).open(columns)
