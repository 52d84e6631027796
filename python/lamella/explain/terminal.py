"""Draws a report as text."""

import math
import textwrap
from collections.abc import Iterator

from lamella.explain.report import Report, Scan
from lamella.text import counted, printable

_BAR_CELLS = 24
_EIGHTHS = " ▏▎▍▌▋▊▉"
_MAP_WIDTH = 80
_MAP_CELLS = 8 * _MAP_WIDTH
_SHADES = "·░▒▓█"


def draw(report: Report) -> str:
    lines = [report.outcome]
    for scan in report.scans:
        lines += ["", f"{scan.table}: {scan.summary}", "", *_funnel(scan), "", *_map(scan)]
        if scan.advice:
            lines += ["", *textwrap.wrap(printable(scan.advice.reason), 100)]
        if scan.advice and scan.advice.statement:
            lines += ["This would help:", f"  {scan.advice.statement}", *textwrap.wrap(scan.advice.cost, 100)]
    return "\n".join(map(printable, lines))


def _funnel(scan: Scan) -> Iterator[str]:
    width = max(len(stage.name) for stage in scan.stages)
    for stage in scan.stages:
        whole, eighths = divmod(math.ceil(stage.share * _BAR_CELLS * 8), 8)
        bar = ("█" * whole + _EIGHTHS[eighths]).rstrip()
        removed = f"  (removed {stage.removed})" if stage.removed else ""
        yield f"  {stage.name:<{width}}  {bar:<{_BAR_CELLS}}  {stage.left}{removed}"
        if stage.condition:
            yield f"  {'':<{width}}    {textwrap.shorten(stage.condition, 200, placeholder=' …')}"


def _map(scan: Scan) -> Iterator[str]:
    cell = counted(scan.cell_granules(_MAP_CELLS), "granule")
    yield f"  Each cell is {cell}: {_SHADES[0]} skipped, {_SHADES[-1]} read"
    cells = "".join(_SHADES[4 if share == 1 else math.ceil(share * 3)] for share in scan.cells(_MAP_CELLS))
    for first in range(0, len(cells), _MAP_WIDTH):
        yield "  " + cells[first : first + _MAP_WIDTH]
