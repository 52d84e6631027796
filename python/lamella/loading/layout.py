"""Finds the dialect and the header of a CSV file."""

import mmap
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import duckdb

from lamella.errors import InputError
from lamella.loading import names
from lamella.loading.notes import Notes, excerpt
from lamella.loading.options import LoadOptions
from lamella.loading.records import Dialect
from lamella.text import counted

_SAMPLE_LINES = 200
_EVIDENCE_BYTES = 1 << 20
_FIGURE = re.compile(r"(?!(19|20)\d\d$)[-+(]?\d[-\d.,:/ TZ)]*")  # A number or a date, but a year may name a column.
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)

Lines = list[tuple[int, str]]
Rows = dict[int, list[str]]  # By their first lines.


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: list[str]  # Empty where the header's cell is.
    first_line: int  # Of the data.
    is_plain: bool  # Whether each line above the data is one record, which DuckDB can skip.
    is_exact: bool  # Whether spaces around text, and empty text, mean something.
    has_escapes: bool


def parse(connection: duckdb.DuckDBPyConnection, path: Path, lines: Lines, dialect: Dialect) -> Rows:
    """The records in some lines of the file at `path`, but those that cannot be parsed."""
    dialect.mark(lines, path.with_suffix(".sample"))
    widest = max((line.count(dialect.delimiter) for _, line in lines[:25]), default=0) + 1
    query = f"FROM {dialect.records(path.with_suffix('.sample'), widest + 4, skip_errors=True)}"
    return {place: [cell or "" for cell in row or []] for place, row in connection.execute(query).fetchall()}


def detect(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    path: Path,
    start: Lines,
    columns: Collection[str],
    options: LoadOptions,
    notes: Notes,
) -> Layout:
    """`start` has the file's first lines, and `columns` are those of the table, if it exists."""
    declared = re.fullmatch(r'"?sep=(.)"?\s*', start[0][1])
    skipped = options.skip or int(bool(declared))
    lines = start[skipped : skipped + _SAMPLE_LINES]
    candidates = [c for c in "\t;,|" if any(c in line for _, line in lines)]
    dialects = [Dialect(c) for c in options.delimiter or (declared[1] if declared else candidates or "\t")]
    dialects = [Dialect("\t", "") if one.delimiter == "\t" and _has_loose_quotes(path) else one for one in dialects]
    dialect, rows = max(
        ((one, parse(connection, path, lines, one)) for one in dialects), key=lambda it: _regularity(_stripped(it[1]))
    )
    if not any(_regularity(_stripped(rows))) and candidates and not options.delimiter and not declared:
        dialect = Dialect(next(c for c in "\t;|\x1f" if c not in candidates))  # There is one column.
        rows = parse(connection, path, lines, dialect)
    is_padded = any(cell != cell.strip(" ") and cell.strip() for row in rows.values() for cell in row)
    rows = _stripped(rows)
    if not any(map(any, rows.values())):
        raise InputError(f"{name} has no rows" + (f" below line {skipped}" if skipped else ""))

    if options.no_header:
        width, first_line = _usual_width(rows), skipped + 1
        header = [*columns, *(f"column{i + 1}" for i in range(len(columns), width))][:width]
    else:
        top = next(line for line, row in rows.items() if any(row))
        line = top if options.skip is not None else _find_header(name, rows, columns)
        if line > top or top > min(rows) > skipped + 1:
            notes.append(f"{name}: skipped {counted(line - 1, 'line')} above the header; --skip sets how many")
        header = [unicodedata.normalize("NFC", cell) for cell in rows[line]]
        first_line = line + 1 + sum(len(re.findall(r"\r\n|\r|\n", cell)) for cell in header)

    escapes = _has_escapes(name, path, dialect, options)
    # ClickHouse writes NULL as \N, and in CSV quotes just its strings. Its text is exact.
    is_quoted = options.no_header or all(f'"{cell}"' in start[first_line - 2][1] for cell in header)
    has_nulls = escapes or (is_quoted and bool(re.search(r"(?m)(^|,)\\N(,|\r?$)", _text_around(path, b"\\N"))))
    quotes_strings = is_quoted and any(re.search(r'^-?\d[\d.]*,"|",-?\d[\d.]*(,"|\r?$)', text) for _, text in lines)
    quotes_strings = quotes_strings and not options.no_header
    is_exact = options.verbatim or has_nulls or quotes_strings
    nulls = ("\\N",) if escapes else ("", "\\N") if has_nulls else ("",)
    if is_padded and not is_exact:
        notes.append(f"{name}: spaces around values are dropped; --verbatim keeps them")
    is_plain = first_line <= 2 and all(line in rows and any(rows[line]) for line in range(1, first_line))
    dialect = Dialect(dialect.delimiter, "" if escapes else dialect.quote, nulls)
    return Layout(dialect, header, first_line, is_plain, is_exact, escapes)


def _text_around(path: Path, sign: bytes) -> str:
    """Some whole lines, from the first that has `sign`."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (found := content.find(sign)) < 0:
            return ""
        start, end = content.rfind(b"\n", 0, found) + 1, content.find(b"\n", found + _EVIDENCE_BYTES)
        return content[start : end if end > 0 else found + _EVIDENCE_BYTES].decode(errors="replace")


def _has_loose_quotes(path: Path) -> bool:
    """Whether quotes are data: every line has as many tabs, though a field starts with a quote and does not end so."""
    text = _text_around(path, b'"')
    is_loose = re.search(r'(?m)(^|\t)"(?!([^"\t\n]|"")*"(\t|\r?$))', text)
    tabs = {line.count("\t") for line in text.split("\n") if line.strip()}
    with path.open("rb") as file:
        return bool(is_loose) and tabs == {file.readline().count(b"\t")} != {0}


def _has_escapes(name: str, path: Path, dialect: Dialect, options: LoadOptions) -> bool:
    """Whether backslashes are those of ClickHouse's TSV, and not of Windows paths, say."""
    if options.escapes is not None or dialect.delimiter != "\t":
        return bool(options.escapes)
    text = _text_around(path, b"\\")
    if not text or "\\" in re.sub(r"(?m)\\[bfrnt0'\\]|(?:^|(?<=\t))\\N(?=\t|\r?$)", "", text):
        return False
    if re.search(r"\\[N']|[^\t\n\\]\\\\|\\[rnt](?![a-z_])", text):
        return True
    if re.search(r"(?i)\b[a-z]:\\", text):
        return False
    found = excerpt(text[max(text.index("\\") - 8, 0) :][:20])
    raise InputError(f"{name} has {found}, which can be read in two ways; settle it with --escapes or --no-escapes")


def totals_row(connection: duckdb.DuckDBPyConnection, path: Path, layout: Layout) -> list[str] | None:
    """The last row, if it is one of totals."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 8192))
        lines = [
            line
            for line in file.read().decode(errors="ignore").splitlines()
            if line.strip(f" {layout.dialect.delimiter}")
        ]
    if len(lines) < 3 or not _TOTAL.search(lines[-1]):
        return None
    rows = _stripped(parse(connection, path, list(enumerate(lines[-2:])), layout.dialect))
    before, last = rows.get(0, []), rows.get(1, [])
    label, *rest = [cell for cell in last if cell] or [""]
    is_total = _TOTAL.fullmatch(label) and rest and all(map(_FIGURE.fullmatch, rest)) and label not in before
    return last if is_total and len(last) == len(layout.names) else None


def _stripped(rows: Rows) -> Rows:
    return {line: [cell.strip() for cell in row] for line, row in rows.items()}


def _usual_width(rows: Rows) -> int:
    widths = Counter(len(row) for row in rows.values() if any(row))
    return max(widths, key=lambda width: (widths[width], width > 1), default=1)


def _regularity(rows: Rows) -> tuple[int, int]:
    """How many rows agree on one width above 1, and that width."""
    width = _usual_width(rows)
    fitting = [row for row in rows.values() if len(row) == width]
    # In one column of decimal commas, the comma splits every row but the header.
    is_split_number = (
        width == 2 and len(rows[min(rows)]) == 1 and all(_FIGURE.fullmatch(cell) for row in fitting for cell in row)
    )
    return (0, 0) if width == 1 or is_split_number else (len(fitting), width)


def _find_header(name: str, rows: Rows, columns: Collection[str]) -> int:
    def filled(line: int) -> int:
        return sum(map(bool, rows[line]))

    def figures(line: int) -> int:
        return sum(bool(_FIGURE.fullmatch(cell)) for cell in rows[line])

    find = names.finder(columns)
    known = {line: len({find(cell) for cell in rows[line]} - {None}) for line in islice(rows, 20)}
    if any(known.values()):
        return max(known, key=known.__getitem__)

    width = _usual_width(rows)
    whole = [line for line, row in rows.items() if len(row) == width]
    fullest = max(map(filled, whole))
    # A header may leave some columns without a name, as pandas does the first. A title fills only a few cells.
    header, *below = whole[
        next(i for i, line in enumerate(whole) if 2 * (filled(line) + (not rows[line][0])) > fullest and filled(line)) :
    ]
    has_more_names = below and filled(below[0]) > filled(header) and not figures(below[0])
    if has_more_names and (figures(header) or (below[1:] and all(map(figures, below[1:4])))):
        return below[0]
    if figures(header):
        if above := [line for line in rows if line < header and filled(line) > 1 and not figures(line)]:
            return above[-1]
        if figures(header) * 3 >= filled(header):
            raise InputError(
                f"{name}, line {header}: {excerpt(', '.join(rows[header]))} looks like data, not a header; "
                f"pass --no-header, or --skip {header - 1} if it is the header"
            )
    return header
