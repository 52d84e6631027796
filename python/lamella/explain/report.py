"""Runs a query and gathers the facts that both pictures show."""

import time
from dataclasses import dataclass

import duckdb

from lamella import counters, progress, statements
from lamella.counters import Record
from lamella.errors import InputError
from lamella.explain import advice
from lamella.text import counted, duration

_BATCH_ROWS = 2048


@dataclass(frozen=True)
class Stage:
    """One bar of the funnel: what was left after a layer or a step."""

    name: str
    condition: str
    left: str
    removed: str
    share: float


@dataclass(frozen=True)
class Scan:
    table: str
    summary: str
    stages: list[Stage]
    # The granules that were read, as ranges over all the table's parts laid end to end.
    read: list[range]
    granules: int
    advice: advice.Advice | None

    def cells(self, most: int) -> list[float]:
        """The share that was read of each of at most `most` equal stretches of the table."""
        width = self.cell_granules(most)
        counts = [0] * -(-self.granules // width)
        for run in self.read:
            for cell in range(run.start // width, (run.stop - 1) // width + 1):
                counts[cell] += min(run.stop, (cell + 1) * width) - max(run.start, cell * width)
        return [count / min(width, self.granules - cell * width) for cell, count in enumerate(counts)]

    def cell_granules(self, most: int) -> int:
        return max(1, -(-self.granules // most))


@dataclass(frozen=True)
class Report:
    sql: str
    outcome: str
    scans: list[Scan]


def explain(connection: duckdb.DuckDBPyConnection, script: str) -> Report:
    *settings, query = [statement.text for statement in statements.split(script)] or [""]
    for statement in settings:
        connection.execute(statement)
    if not query or not statements.is_query(connection, query):
        raise InputError("lamella explain takes a query, such as SELECT … FROM …")
    earlier = counters.last(connection, "scans")
    started = time.perf_counter()
    with progress.bar(connection):
        result = connection.execute(query)
        rows = sum(map(len, iter(lambda: result.fetchmany(_BATCH_ROWS), [])))
    outcome = f"{counted(rows, 'row')} in {duration(time.perf_counter() - started)}"
    scans, *details = (counters.last(connection, what) for what in ("scans", "layers", "steps", "granules"))
    if scans == earlier:
        return Report(query, f"{outcome}; it read no Lamella table", [])
    return Report(query, outcome, [_scan(connection, scan, details) for scan in scans])


def _scan(connection: duckdb.DuckDBPyConnection, scan: Record, details: list[list[Record]]) -> Scan:
    layers, steps, granules = ([row for row in rows if row["scan"] == scan["scan"]] for rows in details)
    return Scan(
        scan["table_name"],
        counters.describe_reads([scan]),
        _layer_stages(layers) + _step_stages(steps, scan["rows_total"]),
        _read_ranges(granules),
        scan["granules_total"],
        advice.advise(connection, scan, steps),
    )


def _layer_stages(layers: list[Record]) -> list[Stage]:
    stages = []
    for before, layer in zip([layers[0], *layers], layers, strict=False):
        removed = before["granules"] - layer["granules"]
        left = ", ".join(counted(layer[f"{unit}s"], unit) for unit in ("tablet", "part", "granule"))
        share = layer["granules"] / max(1, layers[0]["granules"])
        stages.append(
            Stage(layer["layer"], layer["condition"] or "", left, counted(removed, "granule") if removed else "", share)
        )
    return stages


def _step_stages(steps: list[Record], table_rows: int) -> list[Stage]:
    """The scan may reorder its steps, so what one let through need not be what the next one got."""
    stages = []
    left = steps[-1]["rows_out"] + sum(step["rows_in"] - step["rows_out"] for step in steps) if steps else 0
    for step in steps:
        removed = step["rows_in"] - step["rows_out"]
        left -= removed
        is_output = step is steps[-1]
        stages.append(
            Stage(
                "Output" if is_output else f"Step {step['step']}",
                ", ".join(step["columns"]) if is_output else step["condition"],
                counted(left, "row"),
                counted(removed, "row") if removed > 0 else "",
                left / max(1, table_rows),
            )
        )
    return stages


def _read_ranges(granules: list[Record]) -> list[range]:
    starts: dict[str, int] = {}
    end = 0
    for run in granules:
        if run["part"] not in starts:
            starts[run["part"]] = end
            end += run["granules_total"]
    firsts = ((starts[run["part"]] + run["first_granule"], run["granules"]) for run in granules)
    return [range(first, first + count) for first, count in firsts if count]
