"""Runs the logs workload beside its peers, and on Lamella with each type that can hold attributes."""

import argparse
import json
from collections.abc import Iterator
from statistics import geometric_mean

from bench import measures, report
from bench.copies import Copies, is_ours
from bench.logs import Logs
from bench.logs.engines import ENGINES
from bench.options import workload_parser

_TITLES = {name: engine.title for name, engine in ENGINES.items()}


def _parse() -> argparse.Namespace:
    parser = workload_parser("python -m bench.logs", __doc__, "logs.json")
    add = parser.add_argument
    add("--rows", type=int, default=3_000_000, help="default: %(default)s")
    add("--queries", nargs="+", choices=list(Logs.queries), default=list(Logs.queries), metavar="NAME")
    add("--engines", nargs="+", choices=list(ENGINES), default=list(ENGINES), help="default: all")
    add("--reload", nargs="*", choices=list(ENGINES), default=[*filter(is_ours, ENGINES)], help="default: Lamella's")
    options = parser.parse_args()
    if options.rows < 1000 or options.runs < 1:
        parser.error("--rows must be 1000 or more, and --runs 1 or more")
    options.engines = [engine for engine in ENGINES if engine in options.engines]  # Locks are taken in this order.
    return options


def _only(times: measures.Times, engines: list[str]) -> measures.Times:
    return {name: {engine: row[engine] for engine in engines if engine in row} for name, row in times.items()}


def _tables(options: argparse.Namespace, loads: measures.Times, times: measures.Times) -> Iterator[str]:
    yield report.loads(loads, _TITLES)
    compared = [engine for engine in options.engines if engine == "lamella" or not is_ours(engine)]
    if compared:
        title = f"The logs workload on {options.rows:,} rows, median of {options.runs}"
        yield report.comparison(title, _only(times, compared), titles=_TITLES)
    types = [engine for engine in options.engines if is_ours(engine) and engine != "lamella"]
    if types and "lamella" in options.engines:
        ratios = {name: {e: row[e] / row["lamella"] for e in types if e in row} for name, row in times.items()}
        ratios["geometric mean"] = {e: geometric_mean(row[e] for row in ratios.values() if e in row) for e in types}
        rows = ([name, *(f"{row[e]:.2f}x" if e in row else "" for e in types)] for name, row in ratios.items())
        yield report.table(
            "Lamella's time with other types, against maps", ["", *map(_TITLES.__getitem__, types)], rows
        )


def main() -> None:
    options = _parse()
    options.output.mkdir(parents=True, exist_ok=True)
    copies = Copies(options.cache, options.output, Logs(options.rows, options.seed), ENGINES)
    loads = {engine: copies.ensure(engine, engine in options.reload) for engine in options.engines}
    times, reads = measures.queries(copies, options.engines, options.queries, options.runs, cache_files=False)
    for table in _tables(options, loads, times):
        print(table)
    if reads:
        print(report.reads(reads))
    (options.output / "logs.json").write_text(json.dumps({"load": loads, "queries": times, "reads": reads}, indent=1))


if __name__ == "__main__":
    main()
