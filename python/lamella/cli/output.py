"""Prints results as they arrive. Cells come as DuckDB's text, or as its JSON for the JSON formats."""

import itertools
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

from lamella.text import CONTROLS, printable

Row = Sequence[str | None]

_ROWS_THAT_SET_WIDTHS = 1000
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]\d+)?|NULL")
_NEEDS_QUOTES = re.compile(r'[",\r\n]|^$')
_STRING_OR_NON_FINITE = re.compile(r'"(?:[^"\\]|\\.)*"|(NaN|-?Infinity)')


def table(names: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """Columns are as wide as the first rows need. No cell is cut."""
    cells = (["NULL" if cell is None else printable(cell) for cell in row] for row in rows)
    header = [printable(name) for name in names]
    first = list(itertools.islice(cells, _ROWS_THAT_SET_WIDTHS))
    widths = [max(map(_width, column)) for column in zip(header, *first, strict=True)]
    numeric = [bool(first) and all(_NUMBER.fullmatch(row[i]) for row in first) for i in range(len(header))]

    def line(row: Sequence[str]) -> str:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        if not numeric[-1]:
            gaps[-1] = ""
        return " │ ".join(g + cell if right else cell + g for cell, g, right in zip(row, gaps, numeric, strict=True))

    yield line(header)
    yield "─┼─".join("─" * width for width in widths)
    yield from map(line, itertools.chain(first, cells))


def plain(_: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """For plans and DDL, which are text with lines of their own."""
    return (printable(row[-1] or "", keep="\n\t") for row in rows)


def csv(names: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """NULL is an empty field, and an empty string is quoted."""

    def field(cell: str | None) -> str:
        if cell is None:
            return ""
        return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell

    lines = (",".join(map(field, row)) for row in itertools.chain([names], rows))
    return map(printable, lines) if sys.stdout.isatty() else lines


def json_lines(names: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    keys = [json.dumps(name, ensure_ascii=False) for name in names]
    for row in rows:
        line = "{" + ",".join(f"{key}:{cell or 'null'}" for key, cell in zip(keys, row, strict=True)) + "}"
        if "NaN" in line or "Infinity" in line:  # JSON has no such numbers, so they become strings.
            line = _STRING_OR_NON_FINITE.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], line)
        yield CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def json_array(names: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    lines = json_lines(names, rows)
    held = "[" + next(lines, "")
    for line in lines:
        yield held + ","
        held = " " + line
    yield held + "]"


FORMATS: dict[str, Callable[[Sequence[str], Iterable[Row]], Iterator[str]]] = {
    "table": table,
    "csv": csv,
    "json": json_array,
    "jsonl": json_lines,
}


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(0, wcswidth(text))
