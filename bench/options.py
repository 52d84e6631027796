"""The options that every workload's command takes."""

import argparse
from pathlib import Path

from bench.copies import CACHE


def workload_parser(command: str, description: str | None, results: str) -> argparse.ArgumentParser:
    """`results` names the files that the command writes."""
    parser = argparse.ArgumentParser(command, description=description)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="of the data; the queries' values are new each time")
    add("--runs", type=int, default=7, help="timed runs, after two warm-ups (default: %(default)s)")
    add("--cache", type=Path, default=CACHE, help="where the peers' copies are kept (default: %(default)s)")
    add("--output", type=Path, default=Path("build/bench"), help=f"for {results} and Lamella's copies")
    return parser
