"""Runs each set of shapes beside its peers."""

import argparse
import json
from statistics import geometric_mean

from bench import engines, measures, report
from bench.copies import Copies, is_ours
from bench.logs import engines as log_engines
from bench.options import workload_parser
from bench.shapes import FLIGHT_ENGINES, EventShapes, Flights, LogShapes

_SETS = {
    "events": (EventShapes, 20_000_000, engines.ENGINES),
    "logs": (LogShapes, 3_000_000, log_engines.ENGINES),
    "flights": (Flights, 3_000_000, FLIGHT_ENGINES),
}


def _parse() -> argparse.Namespace:
    parser = workload_parser("python -m bench.shapes", __doc__, "shapes.json")
    add = parser.add_argument
    add("--rows", type=int, help="of events and logs (default: as in their own workloads)")
    add("--sets", nargs="+", choices=list(_SETS), default=list(_SETS), help="default: all")
    add("--queries", nargs="+", metavar="NAME", help="default: all")
    add("--engines", nargs="+", metavar="NAME", help="default: Lamella and every peer that a set has")
    add("--reload", nargs="*", metavar="NAME", default=["lamella"], help="copies to remake (default: lamella)")
    return parser.parse_args()


def _measure(name: str, options: argparse.Namespace) -> measures.Times:
    workload, rows, known = _SETS[name]
    wanted = options.engines or [engine for engine in known if engine == "lamella" or not is_ours(engine)]
    chosen = [engine for engine in known if engine in wanted]
    queries = [query for query in workload.queries if query in (options.queries or workload.queries)]
    if not chosen or not queries:
        return {}
    size = rows if workload is Flights else options.rows or rows
    copies = Copies(options.cache, options.output, workload(size, options.seed), known)
    for engine in chosen:
        copies.ensure(engine, engine in options.reload)
    times, _ = measures.queries(copies, chosen, queries, options.runs, cache_files=False)
    titles = {engine: known[engine].title for engine in chosen}
    print(report.comparison(f"Shapes on {size:,} {name}, median of {options.runs}", times, titles=titles), flush=True)
    return times


def main() -> None:
    options = _parse()
    options.output.mkdir(parents=True, exist_ok=True)
    results = {name: _measure(name, options) for name in options.sets}
    compared = [row for times in results.values() for row in times.values() if "lamella" in row and len(row) > 1]
    if ratios := [report.speed_up(row) for row in compared]:
        print(f"\nOver {len(ratios)} shapes, the geometric mean is {geometric_mean(ratios):.2f}x.")
    (options.output / "shapes.json").write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
