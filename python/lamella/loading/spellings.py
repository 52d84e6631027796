"""SQL that reads a value from text as people write it. Every reading gives NULL for text that does not fit."""

import re
from dataclasses import dataclass

from lamella.quoting import literal

# Texts that mean NULL in any column but one of text.
_NULL_WORDS = r"'', 'NA', 'N/A', 'n/a', '#N/A', 'NULL', 'null', 'None', '\N'"

_TIME = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?"
_OFFSET = r" ?(Z|UTC|[+-]\d\d(:?\d\d)?)"
_ISO_DAY = r"\d{4}-\d\d-\d\d"
_DAY_IN_FIGURES = r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
_OTHER_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?\.?[- ]\pL{3,9}[- ,]+(\d\d){1,2}|\pL{3,9}\.? \d\d?,? \d{4}"
_CLOCK = rf"[ T,]+({_TIME}( ?[AaPp][Mm])?)"
_NAMED_MONTHS = ["%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
_DAY_FORMATS = {"dmy": ["%d %m %y", "%d %m %Y"], "mdy": ["%m %d %y", "%m %d %Y"], "ymd": ["%y %m %d"]}
_CLOCK_FORMATS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S%p", "%I:%M%p"]

HAS_DAY_IN_FIGURES = f"({_DAY_IN_FIGURES})({_CLOCK})?"
LOOKS_LIKE_A_NUMBER = r"[-+−(]?[\d.,][-\d.,' \x{a0}\x{202f})eE+]*"  # noqa: RUF001
HAS_OFFSET = f".*:\\d\\d(\\.\\d+)?{_OFFSET}"


@dataclass(frozen=True)
class Style:
    """What the text alone may leave open."""

    decimal: str = "point"
    date_order: str = "dmy"


def matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def is_present(text: str) -> str:
    """Whether the text stands for a value, in a column that is not one of text."""
    return f"coalesce({text} NOT IN ({_NULL_WORDS}), false)"


def is_integer(kind: str) -> bool:
    return re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)", kind) is not None


def is_number(kind: str) -> bool:
    return is_integer(kind) or re.fullmatch(r"FLOAT|DOUBLE|DECIMAL\([\d, ]+\)", kind) is not None


def is_moment(kind: str) -> bool:
    return re.fullmatch(r"DATE|TIMESTAMP[A-Z_ ]*", kind) is not None


def read(text: str, kind: str, style: Style) -> str:
    """Reads `text` as the DuckDB type `kind`. Unlike a cast, it never drops a fraction or a time of day."""
    if is_integer(kind):
        digits = _digits(text, style.decimal)
        whole = f"regexp_extract({digits}, '^([+-]?\\d+)(\\.0*)?$', 1)"
        return f"TRY_CAST(CASE WHEN {matches(text, '-?[0-9]+')} THEN {text} ELSE {whole} END AS {kind})"
    if is_number(kind):
        return f"TRY_CAST({_digits(text, style.decimal)} AS {kind})"
    if kind == "DATE":
        moment = _moment(text, "TIMESTAMP", style.date_order)
        return (
            f"CASE WHEN {matches(text, _ISO_DAY)} THEN TRY_CAST({text} AS DATE) "
            f"WHEN ({moment})::DATE = {moment} THEN ({moment})::DATE END"
        )
    if is_moment(kind):
        return _moment(text, kind, style.date_order)
    if kind.endswith("]") or kind.startswith(("STRUCT", "MAP")):
        return f"CASE WHEN json_valid({text}) THEN TRY({text}::JSON::{kind}) ELSE TRY({text}::{kind}) END"
    return f"TRY_CAST({text} AS {kind})"


def _digits(text: str, decimal: str) -> str:
    """The number in the form that a cast takes."""
    mark, group = (".", ",") if decimal == "point" else (",", ".")
    plain = rf"[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?|(?i:[+-]?(nan|inf|infinity))"
    size = rf"(\d+|[1-9]\d{{0,2}}([{group}' \x{{a0}}\x{{202f}}]\d{{3}})+)([{mark}]\d+)?"
    negative = rf"[-\x{{2212}}]{size}|{size}-|\({size}\)"
    bare = f"replace(regexp_replace({text}, '[^0-9{mark}]', '', 'g'), ',', '.')"
    return (
        f"CASE WHEN {matches(text, plain)} THEN {text if mark == '.' else f'replace({text}, {mark!r}, {group!r})'} "
        f"WHEN {matches(text, size)} THEN {bare} WHEN {matches(text, negative)} THEN '-' || {bare} END"
    )


def _moment(text: str, kind: str, date_order: str) -> str:
    iso = f"{_ISO_DAY}([ T]{_TIME})?|-?infinity"
    instant = f"TRY_CAST({text} AS TIMESTAMPTZ)"
    in_utc = instant if "ZONE" in kind else f"timezone('UTC', {instant})"  # A cast would drop the offset.
    day = f"regexp_replace(regexp_replace({text}, {literal(_CLOCK + '$')}, ''), '[-/., ]+', ' ', 'g')"
    clock = f"coalesce(nullif(replace(regexp_extract({text}, {literal(_CLOCK + '$')}, 1), ' ', ''), ''), '0:00')"

    def parsed(formats: list[str]) -> str:
        return (
            f"TRY_CAST(try_strptime({day}, {formats})::DATE + try_strptime({clock}, {_CLOCK_FORMATS})::TIME AS {kind})"
        )

    return (
        f"CASE WHEN {matches(text, iso)} THEN TRY_CAST({text} AS {kind}) "
        f"WHEN {matches(text, f'{_ISO_DAY}[ T]{_TIME}{_OFFSET}')} THEN TRY_CAST({in_utc} AS {kind}) "
        f"WHEN {matches(text, HAS_DAY_IN_FIGURES)} THEN {parsed(_DAY_FORMATS[date_order])} "
        f"WHEN {matches(text, f'({_OTHER_DAY})({_CLOCK})?')} THEN {parsed(['%Y %m %d', *_NAMED_MONTHS])} END"
    )
