"""Draws a report as one page that needs nothing else, and runs no script."""

from html import escape

from lamella.explain.report import Report, Scan, Stage
from lamella.text import counted, printable

_MAP_CELLS = 4000
_HEAD = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>What the query read</title>
<style>
:root { color-scheme: light dark; --read: #1f7a8c; --skipped: #8883; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
pre, code { font: 13px/1.45 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere; }
pre, aside { background: #8881; padding: .75rem 1rem; border-radius: 6px; }
aside { border-left: 4px solid #d08c1d; margin-top: 1rem; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: .35rem .75rem .35rem 0; border-top: 1px solid var(--skipped); }
tbody th { font-weight: 600; width: 36%; }
th code { display: block; font-weight: 400; opacity: .75; }
.track { background: var(--skipped); min-width: 10rem; height: 1rem; margin-top: .2rem; }
.bar { background: var(--read); height: 100%; }
.map { display: flex; flex-wrap: wrap; gap: 1px; }
.map i { width: 9px; height: 9px; background: var(--skipped); }
.map .read { background: var(--read); }
</style>
"""


def draw(report: Report) -> str:
    scans = "".join(map(_scan, report.scans))
    return (
        f"{_HEAD}<h1>What the query read</h1>\n<pre>{_text(report.sql)}</pre>\n<p>{_text(report.outcome)}</p>\n{scans}"
    )


def _text(text: str) -> str:
    return escape(printable(text, keep="\n\t"))


def _scan(scan: Scan) -> str:
    cells = "".join(
        f'<i class="read" style="opacity:{0.4 + 0.6 * share:.2f}"></i>' if share else "<i></i>"
        for share in scan.cells(_MAP_CELLS)
    )
    advice = ""
    if scan.advice:
        cure = f"<p>This would help:</p><pre>{_text(scan.advice.statement)}</pre><p>{_text(scan.advice.cost)}</p>"
        advice = f"<aside><p>{_text(scan.advice.reason)}</p>{cure if scan.advice.statement else ''}</aside>"
    return f"""\
<section>
<h2>{_text(scan.table)}</h2>
<p>It {_text(scan.summary)}.</p>
<table>
<thead><tr><th>Layer</th><th>Share left</th><th>Left</th><th>Removed</th></tr></thead>
<tbody>
{"".join(map(_stage, scan.stages))}</tbody>
</table>
<h3>Granules read</h3>
<p>Each cell is {counted(scan.cell_granules(_MAP_CELLS), "granule")}. Those in colour were read.</p>
<div class="map" role="img" aria-label="{_text(scan.summary)}">{cells}</div>
{advice}
</section>
"""


def _stage(stage: Stage) -> str:
    width = f"max(2px, {stage.share:.2%})" if stage.share else "0"
    return (
        f"<tr><th>{_text(stage.name)}<code>{_text(stage.condition)}</code></th>"
        f'<td><div class="track"><div class="bar" style="width:{width}"></div></div></td>'
        f"<td>{stage.left}</td><td>{stage.removed}</td></tr>\n"
    )
