"""Cuts a script into statements, so that each is parsed only when those before it have run."""

from collections.abc import Iterator
from typing import NamedTuple

import duckdb


class Statement(NamedTuple):
    text: str
    line: int
    terminated: bool


def split(script: str) -> Iterator[Statement]:
    data = script.encode()
    start, line, counted_to = None, 1, 0
    for offset, kind in duckdb.tokenize(script):
        if data[offset : offset + 1] == b";":
            if start is not None:
                yield Statement(data[start:offset].decode(), line, terminated=True)
            start = None
        elif start is None and kind != duckdb.token_type.comment:
            line += data.count(b"\n", counted_to, offset)
            start = counted_to = offset
    if start is not None:
        yield Statement(data[start:].decode(), line, terminated=False)


def is_query(connection: duckdb.DuckDBPyConnection, statement: str) -> bool:
    return [parsed.type for parsed in connection.extract_statements(statement)] == [duckdb.StatementType.SELECT]
