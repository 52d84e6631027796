"""Has DuckDB read a CSV file so that each record tells its line and its number of fields, however irregular it is.

DuckDB's reader leaves out blank lines, wants one kind of line end, and pads short records silently. So it gets a copy
in which each line starts with its number and ends with a mark. Inside quotes, those are taken out again.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lamella.quoting import literal

_MARK = "\ufdd0"  # Unicode reserves it for a program's own use.
_LINE_ENDS = {"\r\n": "w", "\r": "r", "\n": "n"}
_LONGEST_ROW_BYTES = 1 << 24


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    nulls: tuple[str, ...] = ("",)  # Unless they are quoted.

    def reader(self, path: Path, width: int, options: str) -> str:
        columns = ", ".join(f"f{i}: 'VARCHAR'" for i in range(width))
        return (
            f"read_csv({literal(str(path))}, auto_detect = false, header = false, hive_partitioning = false, "
            f"delim = {literal(self.delimiter)}, quote = '{self.quote}', escape = '{self.quote}', "
            f"nullstr = [{', '.join(map(literal, self.nulls))}], allow_quoted_nulls = false, comment = '', "
            f"max_line_size = {_LONGEST_ROW_BYTES}, buffer_size = {2 * _LONGEST_ROW_BYTES}, "
            f"columns = {{{columns}}}, {options})"
        )

    def mark(self, lines: Iterable[tuple[int, str]], path: Path) -> None:
        """Writes the copy."""
        with path.open("w", encoding="utf-8", newline="") as out:
            for number, line in lines:
                text = line.rstrip("\r\n")
                out.write(
                    f"{number}{self.delimiter}{text}{self.delimiter}{_MARK}{_LINE_ENDS.get(line[len(text) :], 'n')}\n"
                )

    def records(self, path: Path, most_fields: int, *, skip_errors: bool) -> str:
        """A subquery of the copy's records: `place`, and the list `fields`."""
        width = most_fields + 2
        reader = self.reader(path, width, f"null_padding = true, parallel = false, ignore_errors = {skip_errors}")
        restored, delimiter = "x", f"\\x{{{ord(self.delimiter):x}}}"
        for end, letter in _LINE_ENDS.items():
            restored = f"regexp_replace({restored}, '{delimiter}{_MARK}{letter}\\n\\d+{delimiter}', '{end}', 'g')"
        padded = f"[{', '.join(f'f{i}' for i in range(1, width))}]"
        count = f"list_position(list_transform(padded, lambda x: x[1] = '{_MARK}'), true) - 1"
        if not skip_errors:  # The reader lets a quote run to the end of the file, and the mark is lost with it.
            last = "list_max(list_transform(padded, lambda x, i: if(x IS NULL, 0, i)))"
            start = f"f0 || repeat({literal(self.delimiter)}, {last} + 1)"
            count = f"coalesce({count}, error({literal(f'An open quote in {path}. Original Line: ')} || {start}))"
        fields = f"list_transform(padded[:{count}], lambda x: if(contains(x, '{_MARK}'), {restored}, x))"
        return f"(SELECT f0::BIGINT AS place, {fields} AS fields FROM (SELECT f0, {padded} AS padded FROM {reader}))"


def line_of_error(message: str) -> tuple[int, str] | None:
    """The number and the text of the line that an error of DuckDB's about the copy quotes."""
    found = re.search(r"Original Line: \s*(\d+).(.*)", message)
    return (int(found[1]), found[2]) if found else None
