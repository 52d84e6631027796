"""Runs the differential test for as many queries as asked, and prints a script for each round that fails."""

import argparse
import itertools
import sys
from collections import Counter

from differential.runner import Mismatch, run_round


def main():
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    parser.add_argument("--queries", type=int, default=1_000_000, help="stop after the round that reaches this many")
    parser.add_argument("--seed", type=int, default=0, help="the first round's seed")
    parser.add_argument("--layouts", type=int, default=6, help="how many tables hold each round's rows")
    parser.add_argument("--round-queries", type=int, default=200, help="how many queries a round asks of each table")
    parser.add_argument("--failures", type=int, default=1, help="stop after this many failed rounds")
    options = parser.parse_args()
    totals = Counter()
    for seed in itertools.count(options.seed):
        try:
            totals += run_round(seed, options.layouts, options.round_queries)
        except Mismatch as mismatch:
            print(mismatch, end="\n\n", flush=True)
            totals["failed rounds"] += 1
        done = totals["queries"] >= options.queries or totals["failed rounds"] >= options.failures
        if done or seed % 25 == 24:
            print(
                f"seeds {options.seed} to {seed}:", ", ".join(f"{n} {name}" for name, n in totals.items()), flush=True
            )
        if done:
            return min(totals["failed rounds"], 1)
    return 0


sys.exit(main())
