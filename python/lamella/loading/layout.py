"""Finds the delimiter and the header of a CSV file."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lamella.errors import InputError
from lamella.loading import names, staging
from lamella.loading.notes import excerpt, note
from lamella.loading.options import LoadOptions
from lamella.text import counted

if TYPE_CHECKING:
    from _csv import Reader

_SAMPLE_BYTES = 1 << 20
_SAMPLE_ROWS = 200
_FIGURE = re.compile(r"(?!(19|20)\d\d$)[-+(]?\d[-\d.,:/ TZ)]*")  # A number or a date, but a year may name a column.
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)

Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    rows_above_data: int
    names: list[str]  # Empty where the header's cell is.


def read_rows(text: io.TextIOBase, delimiter: str) -> "Reader":
    csv.field_size_limit(1 << 30)
    return csv.reader(text, delimiter=delimiter, skipinitialspace=delimiter != " ")


def detect(name: str, path: Path, columns: Collection[str], options: LoadOptions) -> Layout:
    """`columns` are those of the table, if it exists."""
    text = staging.head(path, _SAMPLE_BYTES).decode(errors="ignore")
    first = options.skip or 0

    def sample(delimiter: str) -> Rows:
        rows = itertools.islice(read_rows(io.StringIO(text, newline=""), delimiter), first, first + _SAMPLE_ROWS)
        return [[cell.strip() for cell in row] for row in rows]

    declared = re.match(r'"?sep=(.)"?\r?\n', text)
    candidates = options.delimiter or (declared[1] if declared else "\t;,|")
    delimiter = max(candidates, key=lambda candidate: _regularity(sample(candidate)))
    rows = sample(delimiter)
    if declared and not first:
        rows[0] = []
    if not any(map(any, rows)):
        raise InputError(f"{name} has no rows" + (f" below line {first}" if first else ""))

    if options.no_header:
        width = _usual_width(rows)
        by_position = [*columns, *(f"column{i + 1}" for i in range(len(columns), width))]
        return Layout(delimiter, first + (rows[0] == []), by_position[:width])
    top = next(i for i, row in enumerate(rows) if any(row))
    header = top if options.skip is not None else _find_header(name, rows, columns)
    if header > top:
        note(f"{name}: skipped {counted(header, 'line')} above the header; --skip sets how many")
    return Layout(delimiter, first + header + 1, [unicodedata.normalize("NFC", cell) for cell in rows[header]])


def totals_row(path: Path, layout: Layout) -> list[str] | None:
    """The last row, if it is one of totals."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 8192))
        lines = [
            line for line in file.read().decode(errors="ignore").splitlines() if line.strip(f" {layout.delimiter}")
        ]
    if len(lines) < 3:
        return None
    before, last = ([cell.strip() for cell in next(read_rows(io.StringIO(s), layout.delimiter))] for s in lines[-2:])
    label, *rest = [cell for cell in last if cell] or [""]
    is_total = _TOTAL.fullmatch(label) and rest and all(map(_FIGURE.fullmatch, rest)) and label not in before
    return last if is_total and len(last) == len(layout.names) else None


def _usual_width(rows: Rows) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width > 1), default=1)


def _regularity(rows: Rows) -> tuple[int, int]:
    """How many rows agree on one width above 1, and that width."""
    width = _usual_width(rows)
    if width == 1:
        return 0, 0
    fitting = [row for row in rows if len(row) == width]
    # In one column of decimal commas, the comma splits every row but the header.
    if width == 2 and len(rows[0]) == 1 and all(_FIGURE.fullmatch(cell) for row in fitting for cell in row):
        return -1, 0
    return len(fitting), width


def _find_header(name: str, rows: Rows, columns: Collection[str]) -> int:
    def filled(row: list[str]) -> int:
        return sum(map(bool, row))

    def figures(row: list[str]) -> int:
        return sum(bool(_FIGURE.fullmatch(cell)) for cell in row)

    known = [len(names.match(row, columns)) for row in rows[:20]]
    if any(known):
        return known.index(max(known))

    width = _usual_width(rows)
    fullest = max(filled(row) for row in rows if len(row) == width)
    # pandas leaves the first column without a name.
    header = next(i for i, row in enumerate(rows) if len(row) == width and filled(row) + (not row[0]) >= fullest)
    if figures(rows[header]):
        above = [i for i in range(header) if filled(rows[i]) > 1 and not figures(rows[i])]
        if above:
            return above[-1]
        if figures(rows[header]) * 3 >= filled(rows[header]):
            raise InputError(
                f"{name}, line {header + 1}: {excerpt(', '.join(rows[header]))} looks like data, not a header; "
                f"pass --no-header, or --skip {header} if it is the header"
            )
    return header
