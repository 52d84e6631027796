"""Times a lookup and a sum with and without FINAL, after further rows have replaced some of a merged table's."""

import argparse
import random
import statistics
import tempfile
import time

import duckdb

import lamella
from bench import report
from bench.engines import CONFIG

_RUNS = 21
_QUERIES = ("SELECT amount FROM orders {final} WHERE id = {id}", "SELECT sum(amount) FROM orders {final}")


def _milliseconds(connection: duckdb.DuckDBPyConnection, query: str, final: str, rows: int) -> float:
    times = []
    for _ in range(_RUNS):
        text, started = query.format(final=final, id=random.randrange(rows)), time.perf_counter()
        connection.execute(text).fetchall()
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def _measure(rows: int, added: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder, lamella.connect(folder, config=CONFIG, background=False) as con:
        con.execute("CREATE TABLE orders (id Int64, amount Int32) ENGINE = ReplacingMergeTree ORDER BY id")
        con.execute(f"INSERT INTO orders SELECT i, hash(i) % 1000 FROM range({rows}) AS numbers(i)")
        con.execute("OPTIMIZE TABLE orders FINAL")
        con.execute(f"INSERT INTO orders SELECT i * {rows // added}, 0 FROM range({added}) AS numbers(i)")
        return [_milliseconds(con, query, final, rows) for query in _QUERIES for final in ("", "FINAL")]


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.final", description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000, help="default: %(default)s")
    rows = parser.parse_args().rows
    if rows < 5000:
        parser.error("--rows must be 5000 or more")
    lines = [[f"{added:,}", *(f"{ms:.2f}" for ms in _measure(rows, added))] for added in (1, rows // 5000, rows // 5)]
    header = ["Rows added", "A lookup by id", "with FINAL", "A sum of all rows", "with FINAL"]
    print(report.table(f"Milliseconds on {rows:,} rows, median of {_RUNS}", header, lines))


if __name__ == "__main__":
    main()
