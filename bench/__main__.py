"""Runs the measurements, prints them as Markdown, and keeps the figures and a plot."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

from bench import measures, report, scans, tpch
from bench.copies import Copies
from bench.engines import ENGINES
from bench.options import workload_parser
from bench.workload import QUERIES, Workload

_MEASURES = ["load", "queries", "layers", "scaling", "first-query", "orders", "idle-filter", "memory", "tpch"]


def _parse() -> argparse.Namespace:
    parser = workload_parser("python -m bench", __doc__, "results.json, needle.svg")
    add = parser.add_argument
    add("--rows", type=int, default=20_000_000, help="how many events (default: %(default)s)")
    add("--measures", nargs="+", choices=[*_MEASURES, "all"], default=["load", "queries"], help="default: load queries")
    add("--queries", nargs="+", choices=list(QUERIES), default=list(QUERIES), metavar="NAME", help="default: all 16")
    add("--engines", nargs="+", choices=list(ENGINES), default=list(ENGINES), help="default: all")
    add("--reload", nargs="*", choices=list(ENGINES), default=["lamella"], help="copies to remake (default: lamella)")
    add("--cache-files", action="store_true", help="read all engines' files into the system's cache before each query")
    add("--tpch-scale", type=float, default=1, help="default: %(default)s")
    options = parser.parse_args()
    if options.rows < 1000 or options.runs < 1:
        parser.error("--rows must be 1000 or more, and --runs 1 or more")
    options.engines = [engine for engine in ENGINES if engine in options.engines]  # Locks are taken in this order.
    if "all" in options.measures:
        options.measures = _MEASURES
    if {*options.measures} - {"load", "queries", "tpch"} and "lamella" not in options.engines:
        parser.error("these measures need lamella among --engines")
    return options


def _measure(options: argparse.Namespace, results: dict[str, Any]) -> Iterator[str]:
    rows, runs, wanted = options.rows, options.runs, options.measures
    copies = Copies(options.cache, options.output, Workload(rows, options.seed))
    if wanted != ["tpch"]:
        loads = {engine: copies.ensure(engine, engine in options.reload) for engine in options.engines}
    if "load" in wanted:
        results["load"] = loads
        yield report.loads(loads)
    if "queries" in wanted:
        results["queries"], results["reads"] = measures.queries(
            copies, options.engines, options.queries, runs, options.cache_files
        )
        yield report.comparison(f"The needle workload on {rows:,} events, median of {runs}", results["queries"])
        if results["reads"]:
            yield report.reads(results["reads"])
        report.plot(results["queries"], rows, options.output / "needle.svg")
    if "layers" in wanted:
        results["layers"] = measures.layers(copies, options.queries, runs)
        yield report.layers(results["layers"])
    if "scaling" in wanted:
        small = Copies(options.cache, options.output, Workload(rows // 10, options.seed))
        small.ensure("lamella", "lamella" in options.reload)
        results["scaling"] = measures.scaling(small, copies, runs)
        yield report.scaling(results["scaling"], rows // 10, rows)
    if "first-query" in wanted:
        results["first-query"] = {"open and point_hit": measures.first_query(copies, options.engines, runs)}
        yield report.comparison("A new process, from start to exit", results["first-query"])
    if "orders" in wanted:
        results["orders"] = scans.orders(copies, runs)
        yield report.ratios("The order of steps", results["orders"], "automatic", "best order")
    if "idle-filter" in wanted:
        results["idle-filter"] = scans.idle_filter(copies, runs)
        yield report.ratios("Runtime filters that reject nothing", results["idle-filter"], "on", "off")
    if "memory" in wanted:
        results["memory"] = scans.peak_memory(copies, options.output)
        yield f"\nLoading and merging with memory_limit = '1GB' peaks at {results['memory'] / 1e9:.2f} GB resident."
    if "tpch" in wanted:
        results["tpch"] = tpch.measure(options.output, options.tpch_scale, runs, "lamella" in options.reload)
        yield report.comparison(f"TPC-H at scale {options.tpch_scale:g}", results["tpch"], total=True)
    if met := report.targets(results):
        yield met


def main() -> None:
    options = _parse()
    options.output.mkdir(parents=True, exist_ok=True)
    results = {"rows": options.rows, "seed": options.seed, "runs": options.runs}
    for table in _measure(options, results):
        print(table, flush=True)
    (options.output / "results.json").write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
