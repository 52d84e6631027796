"""One class for each file format. Each shows its file as SQL rows."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import duckdb

from lamella.errors import InputError
from lamella.loading import layout, names, staging
from lamella.loading.inputs import Input
from lamella.loading.notes import Notes
from lamella.loading.options import LoadOptions
from lamella.quoting import literal

# Of a larger file, only so much is examined before a first try to load it.
SAMPLE_BYTES = 1 << 20
_SPARE_FIELDS = 32


@dataclass(frozen=True)
class Field:
    name: str
    sql: str
    # Text is read by its `syntax`: a "cell" that people may have typed, a "string", or a JSON "literal".
    syntax: str = "string"
    kind: str | None = None  # Its type, if the file has one.


class Source:
    """Field i is called `c<i>` in the SQL, and `flaw` says why a row is bad as a whole."""

    unit = "row"
    is_padded = False  # Whether spaces around text, and empty text, mean nothing.
    has_escapes = False
    delimiter = ""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, file: Input, path: Path, options: LoadOptions, notes: Notes
    ) -> None:
        self.connection, self.file, self.name, self.path = connection, file, file.name, path
        self.options, self.notes = options, notes
        self.fields: list[Field] = []
        self.is_whole = True  # Whether `examined` has all the rows.

    def examine(self, *, whole: bool) -> None:
        """Finds the fields, and prepares `examined`."""
        self.fields = self._find_fields(whole or self.path.stat().st_size <= SAMPLE_BYTES)
        find = names.finder(field.name for field in self.fields)
        self.own_fields = len(self.fields)
        for key, text in self.file.hive_keys().items():
            if not find(key):
                self.fields.append(Field(key, "NULL::VARCHAR" if text is None else literal(text), "cell"))

    def rows(self) -> str:
        """A subquery of all the rows. Unless `is_whole`, it may fail for a file that is irregular."""
        raise NotImplementedError

    def examined(self) -> str:
        """A subquery of the rows that were examined, with each one's `place`, and its `text` where that is at hand."""
        raise NotImplementedError

    def value(self, i: int, kind: str) -> str:
        """Field i as it is to be read. In a nested value, ClickHouse escapes only the strings."""
        is_nested = kind.endswith("]") or kind.startswith(("MAP", "STRUCT", "TUPLE"))
        return f"lamella_unescape(c{i})" if self.has_escapes and i < self.own_fields and not is_nested else f"c{i}"

    def _find_fields(self, whole: bool) -> list[Field]:
        raise NotImplementedError

    def _select(self, flaw: str, place: str, relation: str, text: str = "NULL") -> str:
        cells = "".join(f"{field.sql} AS c{i}, " for i, field in enumerate(self.fields))
        place = f"{place} + {self.file.lines_before}"
        return f"(SELECT {cells}({flaw})::VARCHAR AS flaw, {place} AS place, {text} AS text FROM {relation})"


class Typed(Source):
    """Parquet, or Arrow."""

    def _find_fields(self, whole: bool) -> list[Field]:
        self._reader = f"read_parquet({literal(str(self.path))}, hive_partitioning = false)"
        if not (magic := staging.head(self.path, 6)).startswith(b"PAR1"):
            try:
                import pyarrow as pa
                import pyarrow.dataset
            except ImportError:
                raise InputError(f"{self.name} is in Arrow's format: pip install 'lamella[arrow]'") from None
            try:
                is_file = magic == b"ARROW1"
                batches = (
                    pyarrow.dataset.dataset(self.path, format="ipc")
                    if is_file
                    else pa.ipc.open_stream(pa.memory_map(str(self.path))).read_all()
                )
            except (pa.ArrowException, OSError) as error:
                raise InputError(f"{self.name} is damaged or cut short: {error}") from error
            self._reader = f"arrow_{self.path.stem}"
            self.connection.register(self._reader, batches)
        described = self.connection.execute(f"DESCRIBE FROM {self._reader}").fetchall()
        return [
            Field(name, f"#{i}", kind=kind.replace('"NULL"', "INTEGER"))
            for i, (name, kind, *_) in enumerate(described, 1)
        ]

    def rows(self) -> str:
        return self._select("NULL", "0", self._reader)

    def examined(self) -> str:
        return self._select("NULL", "row_number() OVER ()", self._reader)


class Json(Source):
    """JSON Lines, or one array of objects."""

    def _find_fields(self, whole: bool) -> list[Field]:
        self.is_whole, self._examined = whole, self.path.with_suffix(".lines")
        start = staging.head(self.path, 1 << 16).lstrip()
        # Objects may also span lines, or follow one another on one line.
        is_loose = re.match(rb'\{\s*\n\s*"|[^\n]*\} ?\{"[^"]*":', start) and not self.options.follow
        shape = "array" if start.startswith(b"[") else "unstructured" if is_loose else "newline_delimited"
        self.unit, self._shape = "line" if shape == "newline_delimited" else "record", f"format = '{shape}'"
        if self.unit == "record":
            self._limit, self._examined = "" if whole else f"LIMIT {SAMPLE_BYTES // 100}", self.path
        else:
            # The copy has one kind of line end, and a NULL for each blank line, so that a row's number is its line's.
            with self._examined.open("w", encoding="utf-8", newline="") as out:
                out.writelines((line.strip() or "null") + "\n" for _, line in _lines(self, whole))
            self._limit = ""
        keys = self.connection.execute(
            "SELECT key FROM (SELECT unnest(keys) AS key, generate_subscripts(keys, 1) AS place "
            f"FROM (SELECT json_keys(json) AS keys FROM {self._objects()})) "
            "GROUP BY key ORDER BY min(place), count(*) DESC, key"
        ).fetchall()
        if not keys:
            raise InputError(f"{self.name}, {self.unit} 1: JSON Lines needs one whole object on each line")
        self._members = f"lamella_members(json{''.join(f', {literal(key)}' for (key,) in keys)}) AS m"
        nulls = ", ".join(literal(form) for text in self.options.nulls for form in (text, f'"{text}"'))
        cells = [f"m.c{i}" for i in range(len(keys))]
        if nulls:
            cells = [f"if({cell} IN ({nulls}), 'null', {cell})" for cell in cells]
        return [Field(key, cell, "literal") for (key,), cell in zip(keys, cells, strict=True)]

    def _reader(self, path: Path, more: str = "") -> str:
        largest = 1 << (28 if self.is_whole else 24)  # The reader's buffers are twice this.
        options = f"{self._shape}, hive_partitioning = false, maximum_object_size = {largest}{more}"
        return f"read_json_objects({literal(str(path))}, {options})"

    def _objects(self) -> str:
        reader = self._reader(self._examined, "" if self.unit == "record" else ", ignore_errors = true")
        return f"(FROM {reader} WITH ORDINALITY WHERE json::VARCHAR IS DISTINCT FROM 'null' {self._limit})"

    def rows(self) -> str:
        return (
            self.examined()
            if self.is_whole
            else self._select("m.flaw", "0", f"(SELECT {self._members} FROM {self._reader(self.path)})")
        )

    def examined(self) -> str:
        rows = f"(SELECT {self._members}, * FROM {self._objects()})"
        return self._select("m.flaw", "ordinality", rows, "json::VARCHAR")


def _lines(source: Source, whole: bool) -> Iterator[tuple[int, str]]:
    """Numbered from 1: all, or those of the sample."""
    size = 0
    for number, line in enumerate(staging.lines(source.name, source.path), 1):
        if not whole and size > SAMPLE_BYTES:
            return
        size += len(line)
        yield number, line


class Delimited(Source):
    unit = "line"
    _totals: list[str] | None = None

    def find_layout(self, columns: Collection[str]) -> "Delimited":
        start = list(islice(enumerate(staging.lines(self.name, self.path), 1), (self.options.skip or 0) + 256))
        found = layout.detect(self.connection, self.name, self.path, start, columns, self.options, self.notes)
        if not self.options.verbatim and not self.options.follow:
            self._totals = layout.totals_row(self.connection, self.path, found)
        return self.with_layout(found)

    def with_layout(self, known: layout.Layout) -> "Delimited":
        self.layout, self.is_padded, self.has_escapes = known, not known.is_exact, known.has_escapes
        self.delimiter = known.dialect.delimiter
        return self

    def _find_fields(self, whole: bool) -> list[Field]:
        self.is_whole = whole = whole or not self.layout.is_plain
        data = ((number, line) for number, line in _lines(self, whole) if number >= self.layout.first_line)
        self.layout.dialect.mark(data, self.path.with_suffix(".marked"))
        cell = "lamella_trim(f{})" if self.is_padded else "f{}"
        cells = self._cells = [cell.format(i) for i in range(len(self.layout.names))]
        if nulls := ", ".join(map(literal, self.options.nulls)):
            cells = [f"CASE WHEN {cell} NOT IN ({nulls}) THEN {cell} END" for cell in cells]
        return [Field(name, cell, "cell") for name, cell in zip(self.layout.names, cells, strict=True)]

    def _filled(self, flaw: str, place: str, relation: str, text: str = "NULL") -> str:
        """Leaves out the rows that are blank."""
        cells = [f"c{i}" for i in range(len(self.layout.names))]
        if "\\N" not in self.layout.dialect.nulls:  # A row of those is not blank.
            relation = f"(FROM {relation} WHERE coalesce({', '.join(self._cells)}, {flaw}) IS NOT NULL)"
        rows = self._select(flaw, place, relation, text)
        if self._totals:
            same = " AND ".join(f"coalesce({c}, '') = {literal(v)}" for c, v in zip(cells, self._totals, strict=True))
            total = f"CASE WHEN {same} THEN 'it looks like a row of totals; --verbatim takes it as data' END"
            rows = f"(SELECT * REPLACE (coalesce(flaw, {total}) AS flaw) FROM {rows})"
        return rows

    def rows(self) -> str:
        if self.is_whole:
            return self.examined()
        return self._filled(
            "NULL",
            "0",
            self.layout.dialect.reader(self.path, len(self.layout.names), f"skip = {self.layout.first_line - 1}"),
        )

    def examined(self) -> str:
        width = len(self.layout.names)
        records = self.layout.dialect.records(
            self.path.with_suffix(".marked"), width + _SPARE_FIELDS, skip_errors=not self.is_whole
        )
        used = f"len(list_filter(fields[if(len(fields) < {width}, 1, {width + 1}):], lambda x: trim(x) != ''))"
        flaw = f"CASE WHEN {used} > 0 THEN 'the row has ' || len(fields) || ' fields, not {width}' END"
        joined = f"array_to_string(list_transform(fields, lambda x: coalesce(x, '')), {literal(self.delimiter)})"
        text = f"if({used} > 0, {joined}, NULL)"
        cells = "".join(f", fields[{i + 1}] AS f{i}" for i in range(width))
        return self._filled(
            flaw, "place", f"(SELECT *{cells} FROM {records} WHERE len(fields) >= {width} OR {used} > 0)", text
        )


def open_source(
    connection: duckdb.DuckDBPyConnection,
    file: Input,
    path: Path,
    columns: Collection[str],
    options: LoadOptions,
    notes: Notes,
) -> Source:
    """Tells the format of the input at `path` by its content. `columns` are the table's, if any."""
    staging.unpack(file.name, path)
    magic = staging.head(path, 8)
    if magic.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
        return Typed(connection, file, path, options, notes)
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        staging.sheet_to_csv(file.name, path, options.sheet)
        options = replace(options, delimiter=",", encoding=None, decimal=options.decimal or "point")
    staging.make_utf8(file.name, path, options.encoding, notes)
    start = staging.head(path, 4096).removeprefix(b"\xef\xbb\xbf").lstrip()
    if not start:
        raise InputError(f"{file.name} is empty")
    if start.startswith(b"```"):
        raise InputError(f"{file.name}, line 1: remove the Markdown fence, ```, from around the data")
    if re.match(rb'(\[\s*)?\{\s*["}]', start) or re.search(r"\.(jsonl?|ndjson)(\.\w+)?$", file.name, re.IGNORECASE):
        if staging.head(path, 3) == b"\xef\xbb\xbf":
            staging.make_utf8(file.name, path, "utf-8", notes)
        return Json(connection, file, path, options, notes)
    return Delimited(connection, file, path, options, notes).find_layout(columns)
