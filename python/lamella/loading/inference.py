"""Learns from a file's values how it spells numbers and dates, and what types a new table needs.

The first rows narrow the question, so that a pass over the whole file tests only what is still open.
"""

from collections.abc import Callable
from typing import Any

from lamella.errors import InputError
from lamella.loading import spellings
from lamella.loading.notes import excerpt, note
from lamella.loading.sources import Delimited, Json, Source
from lamella.loading.spellings import Style, is_present, matches
from lamella.quoting import literal

_SAMPLE_ROWS = 5000
# Narrowest first. Text is what is left when none fits.
_TYPES = ["BOOLEAN", "BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"]
_AN_ID = r"-?0\d.*|\+\d+"


def cell(source: Source, index: int) -> str:
    """The cell's value, or NULL where `--null` says so."""
    nulls = source.options.nulls
    if nulls and isinstance(source, Delimited | Json):
        return f"CASE WHEN c{index} NOT IN ({', '.join(map(literal, nulls))}) THEN c{index} END"
    return f"c{index}"


def settle_style(source: Source, kinds: dict[int, str | None]) -> Style:
    """`kinds` has the type that each loaded column goes into, or None if that is still open."""

    def texts(could_be: Callable[[str], bool], pattern: str) -> list[int]:
        open_columns = [i for i in kinds if kinds[i] is None and source.types[i] is None]
        shaped = _shares(source, {i: matches(cell(source, i), pattern) for i in open_columns}, _SAMPLE_ROWS)
        typed = [i for i, kind in kinds.items() if kind and could_be(kind) and source.types[i] in (None, "VARCHAR")]
        return typed + [i for i, share in shaped.items() if share == 1]

    decimal = source.options.decimal if source.decimal is None else source.decimal
    if not decimal:
        # 1.234 is plain enough, except where semicolons hint at a spreadsheet that groups thousands with points.
        is_european = isinstance(source, Delimited) and source.layout.delimiter == ";"
        rivals = {"point": Style(decimal="point"), "comma": Style(decimal="comma")}
        columns = texts(spellings.is_number, spellings.LOOKS_LIKE_A_NUMBER)
        decimal = _settle(source, columns, "DOUBLE", rivals, "--decimal", ".*" if is_european else ".*,.*")
    date_order = source.options.date_order
    if not date_order:
        rivals = {"dmy": Style(date_order="dmy"), "mdy": Style(date_order="mdy")}
        columns = texts(spellings.is_moment, spellings.HAS_DAY_IN_FIGURES)
        date_order = _settle(source, columns, "TIMESTAMP", rivals, "--date-order", ".*")
    return Style(decimal, date_order)


def fitting_types(source: Source, indexes: list[int], style: Style) -> dict[int, list[str] | None]:
    """For each column, the types that hold all its values, narrowest first. None if it has no value."""
    # A JSON string of digits is a string on purpose.
    kinds = [kind for kind in _TYPES if isinstance(source, Delimited) or spellings.is_moment(kind)]
    tests = {(i, kind): _fits(cell(source, i), kind, style) for i in indexes for kind in kinds}
    sampled = _shares(source, tests, _SAMPLE_ROWS)
    shares = sampled | _shares(source, {key: tests[key] for key in tests if sampled[key] in (1, None)}, None)

    result: dict[int, list[str] | None] = {}
    for i in indexes:
        best = max(kinds, key=lambda kind: shares[i, kind] or 0)
        share = shares[i, best]
        result[i] = None if share is None else [kind for kind in kinds if shares[i, kind] == 1]
        if share is not None and 0.5 <= share < 1:
            text = cell(source, i)
            if found := _first(source, i, f"{is_present(text)} AND ({spellings.read(text, best, style)}) IS NULL"):
                note(f"{found} is no {best}, so the column is text; --type sets a type")
    return result


def _fits(text: str, kind: str, style: Style) -> str:
    """Whether a new column of this type would keep all that the text says."""
    loses = {
        "BIGINT": matches(text, f"{_AN_ID}|.*[{'.' if style.decimal == 'point' else ','}].*"),
        "DOUBLE": matches(text, rf"{_AN_ID}|-?\d{{16,}}"),
        "DATE": f"contains({text}, ':')",
        "TIMESTAMP": matches(text, spellings.HAS_OFFSET),
    }
    if kind == "BOOLEAN":
        return f"lower({text}) IN ('true', 'false')"
    return f"NOT {loses.get(kind, 'false')} AND ({spellings.read(text, kind, style)}) IS NOT NULL"


def _shares(source: Source, tests: dict[Any, str], limit: int | None) -> dict[Any, float | None]:
    """The share of a column's values that pass each test, or None if it has none. A key starts with its column."""

    def share(key: Any, test: str) -> str:
        text = cell(source, key[0] if isinstance(key, tuple) else key)
        return f"avg(CASE WHEN {is_present(text)} THEN ({test})::INTEGER END)"

    return dict(zip(tests, _aggregate(source, [share(*item) for item in tests.items()], limit), strict=True))


def _aggregate(source: Source, aggregates: list[str], limit: int | None) -> tuple[Any, ...]:
    if not aggregates:
        return ()
    rows = f"FROM {source.rows()} WHERE flaw IS NULL" + (f" LIMIT {limit}" if limit else "")
    return source.connection.execute(f"SELECT {', '.join(aggregates)} FROM ({rows})").fetchall()[0]


def _settle(source: Source, columns: list[int], kind: str, rivals: dict[str, Style], flag: str, doubtful: str) -> str:
    """The rival that reads more values. If they read as many, but a `doubtful` one differently, the user must say."""
    first, second = rivals
    readings = {i: [spellings.read(cell(source, i), kind, style) for style in rivals.values()] for i in columns}
    leads = [f"count({one}) - count({other})" for one, other in readings.values()]
    for limit in (_SAMPLE_ROWS, None):
        if lead := sum(_aggregate(source, leads, limit)):
            return first if lead > 0 else second
    for i, (one, other) in readings.items():
        if found := _first(source, i, f"{matches(cell(source, i), doubtful)} AND {one} != {other}"):
            raise InputError(f"{found} can be read in two ways; settle it with {flag} {first} or {flag} {second}")
    return first


def _first(source: Source, index: int, condition: str) -> str | None:
    """Names the first cell of a column that meets the condition."""
    query = f"SELECT ordinality, c{index} FROM {source.rows(numbered=True)} WHERE flaw IS NULL AND {condition} LIMIT 1"
    for ordinal, value in source.connection.execute(query).fetchall():
        place = source.places({ordinal}).get(ordinal, ordinal)
        return f"{source.name}, {source.unit} {place}, column {source.names[index]}: {excerpt(value)}"
    return None
