"""Looks up one id among 566 tablets on MinIO, behind a proxy that delays and counts every request."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import duckdb

import lamella
from bench.s3.events import LOCATION, OFFLINE, event_id_of, load
from bench.s3.proxy import Proxy, run_proxy
from bench.s3.server import environment, run_minio


def look_up(con: duckdb.DuckDBPyConnection, proxy: Proxy, row: int, present: bool) -> tuple[int, int, float]:
    """The requests at the proxy, those that the scan reports, and the milliseconds."""
    event_id = event_id_of(row)
    proxy.take_requests()
    start = time.perf_counter()
    found = con.execute(f"SELECT * FROM events WHERE event_id = {event_id}::UBIGINT").fetchall()
    milliseconds = 1000 * (time.perf_counter() - start)
    at_proxy = len(proxy.take_requests())
    if [note for *_, note in found] != ([f"event {row}"] if present else []):
        raise SystemExit(f"wrong rows for row {row}: {found}")
    ((reported,),) = con.execute("SELECT remote_requests FROM lamella_last_scans()").fetchall()
    return at_proxy, reported, milliseconds


def measure(proxy: Proxy, cache: Path, warm: bool, index: bool, row: int, present: bool) -> tuple[int, int, float]:
    """One lookup on a new connection with no data cached. A cold one also races the warm-up, whose requests count."""
    with lamella.connect(LOCATION, read_only=True, config=OFFLINE, cache_dir=str(cache), cache_size=0) as con:
        con.execute(f"SET enable_global_point_index_prune = {index}")
        if warm:
            con.execute("CALL lamella_warm_up()")
        return look_up(con, proxy, row, present)


def report(proxy: Proxy, folder: Path, rows: int, repeats: int) -> None:
    start = time.perf_counter()
    with lamella.connect(LOCATION, read_only=True, config=OFFLINE, cache_dir=str(folder / "warm")) as con:
        ((requests, size),) = con.execute("SELECT remote_requests, bytes FROM lamella_warm_up()").fetchall()
    print(f"Opening and warm-up: {requests} requests, {size / 1e6:.1f} MB, {time.perf_counter() - start:.1f} s\n")
    print("| Cache | Index | Lookup | Requests at the proxy | `remote_requests` | ms |\n|---|---|---|---:|---:|---:|")
    for warm in (False, True):
        for index in (True, False):
            for present in (True, False):
                runs = []
                for run in range(repeats if warm and index else 1):
                    row = (run * 7919 + rows // 3) % rows + (0 if present else rows)
                    cache = folder / ("warm" if warm else f"cold-{index}-{present}")
                    runs.append(measure(proxy, cache, warm, index, row, present))
                if warm and any(at_proxy != reported for at_proxy, reported, _ in runs):
                    raise SystemExit(f"the proxy and remote_requests disagree: {runs}")
                labels = ["warm" if warm else "cold", "on" if index else "off", "hit" if present else "miss"]
                medians = [f"{statistics.median(column):,.0f}" for column in zip(*runs, strict=True)]
                print(f"| {' | '.join(labels + medians)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.s3", description=__doc__)
    parser.add_argument("--tablets", type=int, default=566)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--delay-ms", type=float, default=20)
    parser.add_argument("--repeats", type=int, default=9, help="of each warm lookup with the index")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        run_minio(Path(name) / "minio") as minio,
        run_proxy(minio.port) as proxy,
    ):
        os.environ.update(environment(minio.port))
        load(arguments.tablets, arguments.rows, Path(name) / "writer")
        os.environ.update(environment(proxy.port))
        proxy.delay(arguments.delay_ms / 1000)
        report(proxy, Path(name), arguments.rows, arguments.repeats)


if __name__ == "__main__":
    main()
