"""Looks up one id among 566 tablets on MinIO, behind a proxy that delays and counts every request."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import duckdb

import lamella
from bench.s3.events import LOCATION, OFFLINE, event_id_of, insert_statement, load
from bench.s3.proxy import Proxy, round_trips, run_proxy
from bench.s3.server import environment, run_minio


def look_up(con: duckdb.DuckDBPyConnection, event_id: int, notes: list[str]) -> None:
    found = con.execute(f"SELECT * FROM events WHERE event_id = {event_id}::UBIGINT").fetchall()
    if [note for *_, note in found] != notes:
        raise SystemExit(f"wrong rows for {event_id}: {found}")


def measure(proxy: Proxy, label: str, location: str, rows: int, warm: bool = False, index: bool = True) -> None:
    """Prints a hit and a miss, each on a new connection with an empty cache. Opening counts, unless it is `warm`."""
    for name, row in (("hit", rows // 3), ("miss", 2 * rows)):
        event_id = event_id_of(row)
        with tempfile.TemporaryDirectory() as cache:
            proxy.take_requests()
            start = time.perf_counter()
            with lamella.connect(location, read_only=True, config=OFFLINE, cache_dir=cache) as con:
                con.execute(f"SET enable_global_point_index_prune = {index}")
                if warm:
                    con.execute("CALL lamella_warm_up()")
                    proxy.take_requests()
                    start = time.perf_counter()
                look_up(con, event_id, [f"event {row}"] if name == "hit" else [])
                milliseconds = 1000 * (time.perf_counter() - start)
        requests = proxy.take_requests()
        kilobytes = sum(request.answer_bytes for request in requests) / 1000
        figures = [f"{figure:,.0f}" for figure in (len(requests), round_trips(requests), kilobytes, milliseconds)]
        print(f"| {' | '.join([label, name, *figures])} |", flush=True)


def index_bytes(location: str) -> str:
    with lamella.connect(location, read_only=True, config=OFFLINE, cache_size=0, index_cache_size=0) as con:
        sizes = con.execute(
            "SELECT kind, sum(bytes) / (SELECT sum(rows) FROM lamella_parts('events')) FROM lamella_files('events') "
            "WHERE kind IN ('global_point', 'point_run') GROUP BY kind ORDER BY kind"
        ).fetchall()
    return ", ".join(f"{kind} {size:.2f}" for kind, size in sizes)


def insert_small(location: str, rows: int, inserts: int, size: int, cache: Path) -> None:
    """With upkeep running, which gets no time to catch up afterwards."""
    with lamella.connect(location, config=OFFLINE, cache_dir=str(cache)) as con:
        for first in range(rows, rows + inserts * size, size):
            con.execute(insert_statement(first, first + size))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.s3", description=__doc__)
    parser.add_argument("--tablets", type=int, default=566)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--delay-ms", type=float, default=20)
    parser.add_argument("--inserts", type=int, default=1000, help="how many small ones follow")
    parser.add_argument("--insert-rows", type=int, default=100)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        run_minio(Path(name) / "minio") as minio,
        run_proxy(minio.port) as proxy,
    ):
        rows, cache, larger = arguments.rows, Path(name) / "writer", f"{LOCATION}-larger"
        direct, delayed = environment(minio.port), environment(proxy.port)
        os.environ.update(direct)
        load(arguments.tablets, rows, cache)
        load(arguments.tablets, 10 * rows, cache, larger)
        print(f"Bytes a row: {index_bytes(LOCATION)}. At ten times the rows: {index_bytes(larger)}.\n")
        print("| Case | Lookup | Requests | Round trips | kB | ms |\n|---|---|--:|--:|--:|--:|")
        os.environ.update(delayed)
        proxy.delay(arguments.delay_ms / 1000)
        measure(proxy, "Cold", LOCATION, rows)
        measure(proxy, "Cold, ten times the rows", larger, 10 * rows)
        measure(proxy, "Cold, with the index off", LOCATION, rows, index=False)
        measure(proxy, "After the warm-up", LOCATION, rows, warm=True)
        os.environ.update(direct)
        insert_small(LOCATION, rows, arguments.inserts, arguments.insert_rows, cache)
        os.environ.update(delayed)
        measure(proxy, f"Cold, after {arguments.inserts:,} small inserts", LOCATION, rows)


if __name__ == "__main__":
    main()
