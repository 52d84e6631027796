"""Reads the `lamella_last_*` table functions."""

from typing import Any

import duckdb

from lamella.text import size

Record = dict[str, Any]


def last(connection: duckdb.DuckDBPyConnection, what: str) -> list[Record]:
    """The rows of `lamella_last_<what>()`."""
    result = connection.execute(f"FROM lamella_last_{what}()")
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def describe_reads(scans: list[Record]) -> str:
    """One line on what the scans read, of how much."""

    def total(counter: str) -> int:
        return sum(scan[counter] for scan in scans)

    line = (
        f"read {total('granules_read'):,} of {total('granules_total'):,} granules, "
        f"{size(total('bytes_read'))} of {size(total('bytes_total'))}"
    )
    if requests := total("remote_requests"):
        line += f", {requests:,} remote requests"
    if degraded := total("degraded"):
        line += f", {degraded:,} index probes without an answer"
    return line
