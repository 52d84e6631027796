"""The measurements on the needle workload. Each returns medians, in seconds."""

import contextlib
import math
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial
from statistics import median

from bench.copies import Copies, Process
from bench.engines import Answer

WARM_UPS = 2
LAYERS = {
    "key": "use_primary_key",
    "skip indexes": "use_skip_indexes",
    "point index": "enable_global_point_index_prune",
    "steps": "optimize_move_to_prewhere",
    "runtime filters": "enable_runtime_filters",
}

Times = dict[str, dict[str, float]]


def turns(contenders: Sequence[str], runs: int) -> Iterator[tuple[bool, list[str]]]:
    """For each run, whether it counts, and the contenders in an order that rotates."""
    for run in range(WARM_UPS + runs):
        shift = run % len(contenders)
        yield run >= WARM_UPS, [*contenders[shift:], *contenders[:shift]]


def interleave(contenders: dict[str, Callable[[], float]], runs: int) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for counts, order in turns(list(contenders), runs):
        for name in order:
            seconds = contenders[name]()
            if counts:
                samples[name].append(seconds)
    return {name: median(values) for name, values in samples.items()}


def _comparable(cell: object) -> object:
    """ClickHouse gives a time as text, with or without its zeros, and '' for a key that a map lacks."""
    if isinstance(cell, date | str):
        return str(cell).removesuffix(".000000").removesuffix(" 00:00:00") or None
    return cell


def _are_close(left: object, right: object) -> bool:
    """A sum of floats depends on the order of its terms."""
    if isinstance(left, int | float) and isinstance(right, int | float) and float in (type(left), type(right)):
        return math.isclose(left, right, rel_tol=1e-9)
    return left == right


def require_same_rows(query: str, answers: dict[str, Answer]) -> None:
    def comparable(answer: Answer) -> list[object]:
        rows = [tuple(map(_comparable, row)) for row in answer.rows]
        return [cell for row in (rows if "ORDER BY" in query else sorted(rows, key=repr)) for cell in row]

    (first, expected), *others = ((name, comparable(answer)) for name, answer in answers.items())
    for name, cells in others:
        if len(cells) != len(expected) or not all(map(_are_close, cells, expected)):
            raise AssertionError(f"{name} and {first} disagree on {query}\n{cells[:9]}\n{expected[:9]}")


def queries(copies: Copies, engines: list[str], names: list[str], runs: int, cache_files: bool) -> tuple[Times, Times]:
    """Each query's time on each engine, and what Lamella read for it."""
    times: Times = {}
    reads: Times = {}
    with contextlib.ExitStack() as stack:
        processes = {engine: stack.enter_context(copies.open(engine)) for engine in engines}
        for name in names:
            for engine in engines if cache_files else ():
                copies.cache_files(engine)
            kept: dict[str, list[Answer]] = defaultdict(list)
            asked = [engine for engine in engines if name not in copies.engines[engine].unanswered]
            for counts, order in turns(asked, runs) if asked else ():
                query = copies.workload.draw(name)
                answers = {engine: processes[engine].run(query) for engine in order}
                require_same_rows(query, answers)
                for engine in asked if counts else ():
                    kept[engine].append(answers[engine])
            times[name] = {engine: median(answer.seconds for answer in kept[engine]) for engine in asked}
            if "lamella" in engines:
                each = [_reads(answer, copies.workload.tables[0]) for answer in kept["lamella"]]
                reads[name] = {counter: median(one[counter] for one in each) for counter in each[0]}
    return times, reads


def _reads(answer: Answer, table: str) -> dict[str, float]:
    """Needed are the stored bytes of the queried columns, in the rows that left the scan."""
    scans = [scan for scan in answer.scans if scan["table_name"] == table]
    return {
        "needed": sum(scan["bytes_queried"] * scan["rows_out"] / scan["rows_total"] for scan in scans),
        "granules_total": scans[0]["granules_total"],
    } | {name: sum(scan[name] for scan in scans) for name in ("bytes_read", "granules_read")}


def layers(copies: Copies, names: list[str], runs: int) -> Times:
    """Each query's time with all layers, and with each one switched off."""

    def without(process: Process, name: str, setting: str | None) -> float:
        process.run("; ".join(f"SET {each} = {each != setting}" for each in LAYERS.values()))
        return process.run(copies.workload.draw(name)).seconds

    with copies.open("lamella") as process:
        settings = {"all": None, **LAYERS}
        return {
            name: interleave({layer: partial(without, process, name, off) for layer, off in settings.items()}, runs)
            for name in names
        }


def scaling(small: Copies, large: Copies, runs: int) -> Times:
    def run(process: Process, copies: Copies, name: str) -> float:
        return process.run(copies.workload.draw(name)).seconds

    with small.open("lamella") as few, large.open("lamella") as many:
        return {
            name: interleave({"small": partial(run, few, small, name), "large": partial(run, many, large, name)}, runs)
            for name in ("point_hit", "key_range")
        }


def first_query(copies: Copies, engines: list[str], runs: int) -> dict[str, float]:
    """A new Python process that opens the database and answers one point_hit, from its start to its exit."""
    opens = {"lamella": ("lamella", "db"), "duckdb": ("duckdb", "data.duckdb"), "art": ("duckdb", "data.duckdb")}

    def run(engine: str) -> float:
        module, file = opens[engine]
        program = f"import sys, {module}; assert {module}.connect(sys.argv[1]).execute(sys.argv[2]).fetchall()"
        command = [sys.executable, "-c", program, str(copies.folder(engine) / file), copies.workload.draw("point_hit")]
        started = time.perf_counter()
        subprocess.run(command, check=True)
        return time.perf_counter() - started

    return interleave({engine: partial(run, engine) for engine in engines if engine in opens}, runs)
