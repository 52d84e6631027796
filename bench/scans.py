"""Measurements of one engine part each, on Lamella's copy of the needle workload."""

import itertools
import subprocess
import sys
from functools import partial
from pathlib import Path

from bench.copies import Copies, Process
from bench.measures import Times, interleave

_FINALISTS = 6
# Each flag alone keeps 30% of the rows, and all four together keep as many. The costlier `rare` keeps 2%.
_CORRELATED = """
CREATE OR REPLACE TABLE correlated AS
SELECT flag AS a, flag AS b, flag AS c, flag AS d, hash(i, 1) % 1000000 AS rare, md5(i::VARCHAR) AS note
FROM (SELECT i, hash(i) % 10 < 3 AS flag FROM range({rows}) AS numbers(i))"""


def _seconds(process: Process, query: str) -> float:
    return process.run(query).seconds


def _against_every_order(process: Process, head: str, conditions: list[str], runs: int) -> dict[str, float]:
    """The best of many noisy figures flatters, so the best few orders run again, beside the automatic one."""
    forced = [f"{head} PREWHERE {' AND '.join(order)}" for order in itertools.permutations(conditions)]
    heats = interleave({query: partial(_seconds, process, query) for query in forced}, 1)
    ranked = sorted(heats, key=heats.__getitem__)
    automatic = f"{head} WHERE {' AND '.join(conditions)}"
    finalists = [automatic, f"{automatic} SETTINGS adaptive_prewhere = 0", ranked[-1], *ranked[:_FINALISTS]]
    chosen, fixed, worst, *best = interleave({q: partial(_seconds, process, q) for q in finalists}, 5 * runs).values()
    return {"automatic": chosen, "not adaptive": fixed, "best order": min(best), "worst order": worst}


def orders(copies: Copies, runs: int) -> Times:
    """All 120 orders of five conditions: those of `bad_order`, and some that mislead the statistics."""
    head, where = copies.workload.draw("bad_order").rstrip(";").split(" WHERE ")
    with copies.open("lamella") as process:
        process.run(_CORRELATED.format(rows=copies.workload.rows))
        times = {
            "bad_order": _against_every_order(process, head, where.split(" AND "), runs),
            "correlated": _against_every_order(
                process, "SELECT count(*), max(note) FROM correlated", ["a", "b", "c", "d", "rare < 20000"], runs
            ),
        }
        process.run("DROP TABLE correlated")
    return times


def idle_filter(copies: Copies, runs: int) -> Times:
    """Joins in which every row has a partner, with runtime filters and without."""
    joins = {"400 keys": "stores USING (store_id)", "200,000 keys": "products USING (product_id)"}
    query = "SELECT sum(latency_ms) FROM events JOIN {} SETTINGS enable_runtime_filters = {}"
    with copies.open("lamella") as process:
        return {
            name: interleave(
                {state: partial(_seconds, process, query.format(join, state == "on")) for state in ("on", "off")},
                5 * runs,
            )
            for name, join in joins.items()
        }


def peak_memory(copies: Copies, scratch: Path) -> int:
    """The resident bytes of a process that loads and merges the events with `memory_limit = '1GB'`."""
    program = """if True:
        import resource, sys, tempfile, lamella
        from pathlib import Path
        from bench.engines import CONFIG, lamella_load_statements
        with tempfile.TemporaryDirectory(dir=sys.argv[2]) as folder:
            with lamella.connect(folder, config=CONFIG | {"memory_limit": "1GB"}) as con:
                con.execute("SET enable_progress_bar = false; " + ";".join(lamella_load_statements(Path(sys.argv[1]))))
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)"""
    return int(subprocess.check_output([sys.executable, "-c", program, copies.source, scratch]))
