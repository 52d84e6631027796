"""Prints results as they arrive. Cells come as DuckDB's text, or as its JSON for the JSON formats."""

import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from lamella.text import CONTROLS, counted, printable

Row = Sequence[str | None]

_ROWS_THAT_SET_WIDTHS = 1000
_NARROWEST_TEXT = 12
_DIVIDER = " │ "
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]\d+)?|NULL")
_NEEDS_QUOTES = re.compile(r'[",\r\n]|^$')
_STRING_OR_NON_FINITE = re.compile(r'"(?:[^"\\]|\\.)*"|(NaN|-?Infinity)')


def cells_for(result_format: str) -> str:
    """What to select from a result, to get the cells that this format prints."""
    return "json(to_json(COLUMNS(*)))::VARCHAR" if result_format.startswith("json") else "COLUMNS(*)::VARCHAR"


def table(names: Sequence[str], rows: Iterable[Row], width: int | None = None) -> Iterator[str]:
    """Columns are as wide as the first rows need. Only to fit a `width` are cells cut, or columns left out."""
    cells = (["NULL" if cell is None else printable(cell) for cell in row] for row in rows)
    header = [printable(name) for name in names]
    first = list(itertools.islice(cells, _ROWS_THAT_SET_WIDTHS))
    widths = [max(map(_width, column)) for column in zip(header, *first, strict=True)]
    numeric = [bool(first) and all(_NUMBER.fullmatch(row[i]) for row in first) for i in range(len(header))]
    if width:
        widths = _fitted(widths, numeric, width)
    has_cut = False

    def line(row: Sequence[str]) -> str:
        nonlocal has_cut
        shown: list[str] = []
        for cell, room, is_right in zip(row, widths, numeric, strict=False):
            text = _cut(cell, room) if width and not is_right else cell
            has_cut |= text != cell
            gap = " " * (room - _width(text))
            shown.append(gap + text if is_right else text + gap * (len(shown) + 1 < len(widths)))
        return _DIVIDER.join(shown)

    yield line(header)
    yield "─┼─".join("─" * room for room in widths)
    yield from map(line, itertools.chain(first, cells))
    if hidden := len(names) - len(widths):
        yield f"({counted(hidden, 'column')} did not fit; the format `vertical` shows all)"
    elif has_cut:
        yield "(values were cut to fit; the format `vertical` shows them whole)"


def _fitted(widths: list[int], numeric: list[bool], room: int) -> list[int]:
    """The widest columns of text give way first, and then the last columns. A number is never cut."""

    def capped(most: int, count: int) -> list[int]:
        return [each if numeric[i] else min(each, most) for i, each in enumerate(widths[:count])]

    def fits(some: list[int]) -> bool:
        return sum(some) + len(_DIVIDER) * (len(some) - 1) <= room

    count = next((n for n in range(min(len(widths), room), 1, -1) if fits(capped(_NARROWEST_TEXT, n))), 1)
    return next((some for most in range(room, 1, -1) if fits(some := capped(most, count))), widths[:count])


def _cut(text: str, room: int) -> str:
    if _width(text) <= room:
        return text
    text = text[: room - 1]
    while _width(text) >= room:
        text = text[:-1]
    return text + "…"


def vertical(names: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """A line for each value, and more if it has several."""
    labels = [printable(name) for name in names]
    room = max(map(_width, labels))
    for number, row in enumerate(rows, 1):
        yield f"── row {number} ──"
        for label, cell in zip(labels, row, strict=True):
            text = "NULL" if cell is None else printable(cell, keep="\n")
            yield " " * (room - _width(label)) + label + _DIVIDER + text.replace("\n", "\n" + " " * room + _DIVIDER)


def plain(_: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """For plans and DDL, which are text with lines of their own."""
    return (printable(row[-1] or "", keep="\n\t") for row in rows)


def csv(names: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """NULL is an empty field, and an empty string is quoted."""

    def field(cell: str | None) -> str:
        if cell is None:
            return ""
        return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell

    return (",".join(map(field, row)) for row in itertools.chain([names], rows))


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
    "vertical": vertical,
    "csv": csv,
    "json": json_array,
    "jsonl": json_lines,
}


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(0, wcswidth(text))
