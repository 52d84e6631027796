"""Results as Markdown tables and as a plot."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from bench.engines import TITLES
from bench.measures import LAYERS, Times
from bench.workload import QUERIES

_HEADLINE_QUERIES = ("one_percent", "bad_order", "join_category", "join_tickets", "point_list", "rare_text")


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [list(header), *map(list, rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in lines)
    return f"\n{title}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in padded)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _ms(seconds: float) -> str:
    return _figure(seconds * 1000)


def _times(ratio: float) -> str:
    return f"{_figure(ratio)}x"


def speed_up(by_engine: dict[str, float]) -> float:
    return min(value for engine, value in by_engine.items() if engine != "lamella") / by_engine["lamella"]


def comparison(title: str, times: Times, total: bool = False, titles: dict[str, str] = TITLES) -> str:
    """A column for each engine, and Lamella's speed-up over the fastest of the others."""
    engines = list(next(iter(times.values())))
    if total:
        times = times | {"total": {engine: sum(row[engine] for row in times.values()) for engine in engines}}
    header = ["ms", *(titles[engine] for engine in engines)]
    rows = [[name, *(_ms(row[each]) if each in row else "" for each in engines)] for name, row in times.items()]
    if "lamella" in engines and len(engines) > 1:
        ratios = [speed_up(row) for row in times.values()]
        header.append("speed-up")
        rows = [[*row, _times(ratio)] for row, ratio in zip(rows, ratios, strict=True)]
        if not total and len(rows) > 1:
            rows.append(["geometric mean", *[""] * len(engines), _times(geometric_mean(ratios))])
    return table(title, header, rows)


def ratios(title: str, times: Times, ours: str, base: str) -> str:
    rows = ([name, *map(_ms, row.values()), _times(row[ours] / row[base])] for name, row in times.items())
    return table(title, ["ms", *next(iter(times.values())), f"{ours} / {base}"], rows)


def loads(by_engine: dict[str, dict[str, float]], titles: dict[str, str] = TITLES) -> str:
    rows = [
        ["load and merge, s", *(_figure(load["seconds"]) for load in by_engine.values())],
        ["of CPU, s", *(_figure(load["cpu_seconds"]) for load in by_engine.values())],
        ["stored, MB", *(_figure(load["bytes"] / 1e6) for load in by_engine.values())],
    ]
    return table("Loading, when each copy was made", ["", *(titles[engine] for engine in by_engine)], rows)


def reads(by_query: Times) -> str:
    rows = (
        [
            name,
            f"{r['granules_read']:,.0f} of {r['granules_total']:,.0f}",
            *(_figure(r[c] / 1000) for c in ("bytes_read", "needed")),
        ]
        for name, r in by_query.items()
    )
    return table("What Lamella read of the largest table", ["", "granules", "kB read", "kB needed"], rows)


def layers(times: Times) -> str:
    """A layer's share is the logarithm of its mean slow-down, out of the sum of those."""
    rows = [[name, _ms(t["all"]), *(_times(t[layer] / t["all"]) for layer in LAYERS)] for name, t in times.items()]
    means = [geometric_mean(t[layer] / t["all"] for t in times.values()) for layer in LAYERS]
    gains = [max(0.0, math.log(mean)) for mean in means]
    rows.append(["geometric mean", "", *map(_times, means)])
    rows.append(["share of the gain", "", *(f"{gain / (sum(gains) or 1):.0%}" for gain in gains)])
    return table("Slow-down with one layer switched off", ["", "all on, ms", *LAYERS], rows)


def scaling(times: Times, small_rows: int, large_rows: int) -> str:
    rows = ([name, _ms(t["small"]), _ms(t["large"]), _times(t["large"] / t["small"])] for name, t in times.items())
    return table("Lamella as the table grows", ["ms", f"{small_rows:,} rows", f"{large_rows:,} rows", "growth"], rows)


def targets(results: dict[str, Any]) -> str | None:
    """The project's targets, as far as this run measured them."""
    rows = [
        [
            measure,
            f"{'≥' if at_least else '≤'} {goal:g}x",
            _times(ratio),
            "yes" if (ratio >= goal) == at_least else "NO",
        ]
        for measure, ratio, at_least, goal in _ratios(results)
    ]
    return table("Targets", ["", "target", "measured", "met"], rows) if rows else None


def _ratios(results: dict[str, Any]) -> Iterator[tuple[str, float, bool, float]]:
    """Each measure's name and ratio, whether higher is better, and its target."""
    queries = {name: speed_up(row) for name, row in results.get("queries", {}).items() if row.keys() == TITLES.keys()}
    if queries.keys() == QUERIES.keys():
        yield "geometric mean of the speed-ups", geometric_mean(queries.values()), True, 5
        worst = min(queries, key=queries.__getitem__)
        yield f"the least speed-up ({worst})", queries[worst], True, 1
    yield from ((name, queries[name], True, 8) for name in _HEADLINE_QUERIES if name in queries)
    if {"lamella", "clickhouse"} <= (load := results.get("load", {})).keys():
        for measure, key, goal in (("stored bytes", "bytes", 1), ("load and merge", "seconds", 0.5)):
            yield f"{measure}, against ClickHouse", load["lamella"][key] / load["clickhouse"][key], False, goal
    if tpch := results.get("tpch"):
        totals = {engine: sum(row[engine] for row in tpch.values()) for engine in ("lamella", "duckdb")}
        yield "TPC-H total, speed-up", speed_up(totals), True, 1
    for name, row in results.get("scaling", {}).items():
        yield f"{name} on ten times the rows", row["large"] / row["small"], False, 1.5
    for row in results.get("first-query", {}).values():
        if len(row) > 1:
            yield "a new process, speed-up", speed_up(row), True, 1


def plot(times: Times, rows: int, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.4 + 0.3 * len(times)), layout="constrained")
    axes = figure.subplots()
    for engine, marker in zip(next(iter(times.values())), "oDs^v", strict=False):
        milliseconds = [row[engine] * 1000 for row in times.values()]
        emphasis = 1 if engine == "lamella" else 0.55
        axes.scatter(milliseconds, list(times), 60 * emphasis, marker=marker, alpha=emphasis, label=TITLES[engine])
    axes.set(xscale="log", xlabel=f"median milliseconds on {rows:,} events (left is faster)", axisbelow=True)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.grid(color="0.9")
    figure.legend(loc="outside upper center", ncols=len(TITLES), frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
