"""Learns from a file's values how it spells numbers and dates, and which types would hold them.

The engine tells the ways in which each text can be read: its *readings*, which src/adapter/loading/readings.h names.
"""

import re
from collections import Counter
from collections.abc import Callable

from lamella.errors import InputError
from lamella.loading.notes import excerpt
from lamella.loading.sources import Source
from lamella.quoting import literal

_MOMENTS = ["DATE", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMPTZ", "TIMESTAMPTZ_NS"]
_LISTS = ["VARCHAR[]", "BIGINT[]", "DOUBLE[]", "BOOLEAN[]"]
# Narrowest first.
_TYPES = ["BOOLEAN", "BIGINT", "DOUBLE", "UBIGINT", "HUGEINT", *_MOMENTS, "VARCHAR", *_LISTS, "VARIANT"]

Tally = Counter[frozenset[str]]


def _is_number(kind: str) -> bool:
    return re.fullmatch(r"U?((TINY|SMALL|BIG|HUGE)INT|INTEGER)|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)", kind) is not None


def _is_moment(kind: str) -> bool:
    return re.fullmatch(r"DATE|TIMESTAMP[A-Z_ ]*", kind) is not None


def _count(tally: Tally, *wanted: str) -> int:
    return sum(count for readings, count in tally.items() if readings.issuperset(wanted))


class Survey:
    """`kinds` has the type that each loaded field goes into, or None if that is still open."""

    def __init__(self, source: Source, kinds: dict[int, str | None]) -> None:
        self.source, self._kinds = source, kinds
        ((names,),) = source.connection.execute("SELECT lamella_reading_names()").fetchall()
        self._bits = {name: 1 << place for place, name in enumerate(names)}
        texts = [i for i, kind in kinds.items() if source.fields[i].kind in (None, "VARCHAR")]
        self._tallies = self._tally(
            [i for i in texts if self._is_open(i) or self._is(i, _is_number) or self._is(i, _is_moment)],
            source.examined(),
        )
        if not source.is_whole:
            self._tallies |= self._tally(
                [i for i, tally in self._tallies.items() if not tally and self._is_open(i)], source.rows()
            )

        cells = [i for i in self._tallies if source.fields[i].syntax == "cell"]
        # 1.234 is plain enough, except where semicolons hint at a spreadsheet that groups thousands with points.
        is_european = source.delimiter == ";"
        numbers = [i for i in cells if self._is_open(i) or self._is(i, _is_number)]
        self.mark = source.options.decimal or self._settle(
            numbers, ("point", "comma"), "one number", "" if is_european else "no comma", "--decimal"
        )
        moments = [i for i in self._tallies if self._is_open(i) or self._is(i, _is_moment)]
        self.order = source.options.date_order or self._settle(moments, ("dmy", "mdy"), "one day", "", "--date-order")

    def _is_open(self, i: int) -> bool:
        return self._kinds[i] is None and self.source.fields[i].kind is None

    def _is(self, i: int, test: Callable[[str], bool]) -> bool:
        return test(self._kinds[i] or "")

    def _readings(self, i: int) -> str:
        return f"lamella_readings(c{i}, '{self.source.fields[i].syntax}')"

    def _tally(self, fields: list[int], rows: str) -> dict[int, Tally]:
        tallies: dict[int, Tally] = {i: Counter() for i in fields}
        if fields:
            masks = ", ".join(map(self._readings, fields))
            each = f"SELECT unnest({fields}), unnest([{masks}]) FROM {rows} WHERE flaw IS NULL"
            result = self.source.connection.execute(f"SELECT *, count(*) FROM ({each}) GROUP BY ALL")
            for i, mask, count in result.fetchall():
                if mask is not None:
                    tallies[i][frozenset(name for name, bit in self._bits.items() if mask & bit)] = count
        return tallies

    def _settle(self, fields: list[int], rivals: tuple[str, str], agreed: str, plain: str, flag: str) -> str | None:
        """The rival that alone reads more values. If none does, but they differ on one, the user must say."""
        first, second = rivals
        fields = [i for i in fields if self._kinds[i] or all(first in one or second in one for one in self._tallies[i])]
        lead = 0
        for readings, count in sum((self._tallies[i] for i in fields), Tally()).items():
            if (first in readings) != (second in readings) and any(name.startswith("clear") for name in readings):
                lead += count if first in readings else -count
        if lead:
            return first if lead > 0 else second
        for i in fields:
            tally = self._tallies[i]
            is_doubtful = any(agreed not in readings and plain not in readings for readings in tally)
            could_be = _count(tally, *rivals) == tally.total() and _count(tally, "faint day") < tally.total()
            if is_doubtful and (self._kinds[i] or could_be):
                found = self._first_without(i, agreed, plain)
                raise InputError(f"{found} can be read in two ways; settle it with {flag} {first} or {flag} {second}")
        return None

    def _first_without(self, i: int, *readings: str) -> str:
        """Names the first value that has none of these."""
        source, mask = self.source, sum(self._bits.get(name, 0) for name in readings)
        lacks = f"flaw IS NULL AND {self._readings(i)} & {mask} = 0"
        query = f"SELECT place, c{i} FROM {source.examined()} WHERE {lacks} LIMIT 1"
        place, value = source.connection.execute(query).fetchone() or ("?", "")
        return f"{source.name}, {source.unit} {place}, column {source.fields[i].name}: {excerpt(value)}"

    def _mark_of(self, i: int) -> str:
        is_cell = self.source.fields[i].syntax == "cell"
        return (self.mark or ("comma" if self.source.delimiter == ";" else "point")) if is_cell else "point"

    def _needs(self, i: int, kind: str) -> list[str]:
        """The readings that a value must have for a new column of this type."""
        if kind in ("BIGINT", "DOUBLE"):
            return [f"{kind} {self._mark_of(i)}"]
        return [kind, self.order or "dmy"] if kind in _MOMENTS else [kind]

    def _is_convincing(self, i: int, kind: str) -> bool:
        """Whether a person would take the column for such values, and not for lists, versions or codes."""
        options = self.source.options
        if kind in _MOMENTS:
            spelling, is_known = "day", bool(options.date_order)
        else:
            spelling, is_known = self._mark_of(i), bool(options.decimal) or self.mark == "comma"
        is_faint = _count(self._tallies[i], f"faint {spelling}") and not _count(self._tallies[i], f"clear {spelling}")
        return kind == "VARCHAR" or is_known or not is_faint

    def fitting_types(self, i: int) -> list[str] | None:
        """The types that hold all the field's values, narrowest first. None if it has no value."""
        field = self.source.fields[i]
        if kind := self._kinds[i] or field.kind:
            return [kind]
        if not (tally := self._tallies[i]):
            return None
        counts = {kind: _count(tally, *self._needs(i, kind)) for kind in _TYPES}
        fitting = [kind for kind, count in counts.items() if count == tally.total() and self._is_convincing(i, kind)]
        nearly = max(_TYPES[: _TYPES.index("VARCHAR")], key=counts.__getitem__)
        if fitting[:1] == ["VARCHAR"] and tally.total() / 2 <= counts[nearly] < tally.total():
            lacked = next(name for name in self._needs(i, nearly) if _count(tally, name) < tally.total())
            found = self._first_without(i, lacked)
            self.source.notes.append(f"{found} is no {nearly}, so the column is text; --type sets a type")
        return [*fitting, "JSON"] if field.syntax == "literal" else fitting

    def arguments(self, i: int, kind: str, zone: str) -> str:
        """For `lamella_read` and `lamella_fits`. Past the sample, a value fits only if it changes no choice."""
        required: list[str] = []
        if not self.source.is_whole and i in self._tallies:
            required = [name for name in self._needs(i, kind) if self._is_open(i) and name in self._bits]
            if _is_number(kind) and not self.mark and self.source.fields[i].syntax == "cell":
                required += ["one number", "no comma"]
            required += ["one day"] if _is_moment(kind) and not self.order else []
            required = [name for name in required if _count(self._tallies[i], name) == self._tallies[i].total()]
        return (
            f"{self.source.value(i, kind)}, NULL::{kind}, '{self.source.fields[i].syntax}', '{self._mark_of(i)}', "
            f"'{self.order or 'dmy'}', {literal(zone)}, {sum(self._bits[name] for name in required)}"
        )
