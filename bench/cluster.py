"""A point lookup and a grouped count over 566 tablets on MinIO, in one process and on three Dask workers."""

import argparse
import contextlib
import os
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
from distributed import Client, LocalCluster

import lamella
import lamella.cluster
from bench.measures import interleave
from bench.s3.events import LOCATION, OFFLINE, event_id_of, load
from bench.s3.server import environment, run_minio
from lamella import counters


@contextlib.contextmanager
def run_cluster(workers: int = 3) -> Iterator[Any]:
    """Worker processes that listen on loopback alone."""
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    cluster = LocalCluster(n_workers=workers, threads_per_worker=1, processes=True, **loopback)
    with cluster, Client(cluster) as client:
        yield client


def look_up(con: duckdb.DuckDBPyConnection, rows: Iterator[int]) -> float:
    row = next(rows)
    query = f"SELECT note FROM events WHERE event_id = {event_id_of(row)}::UBIGINT"
    started = time.perf_counter()
    found = con.execute(query).fetchall()
    seconds = time.perf_counter() - started
    if found != [(f"event {row}",)]:
        raise SystemExit(f"wrong rows for row {row}: {found}")
    return seconds


def report(single: duckdb.DuckDBPyConnection, cluster: duckdb.DuckDBPyConnection, rows: int, runs: int) -> None:
    started = time.perf_counter()
    while look_up(cluster, iter([0])) and counters.last(cluster, "scans")[0]["degraded"]:
        time.sleep(0.2)
    print(f"The workers were warm {time.perf_counter() - started:.1f} s after connecting.")
    ((size,),) = single.execute("SELECT bytes FROM lamella_indexes('events')").fetchall()
    print(f"The point index takes {size / rows:.2f} bytes a row.\n")
    wanted = iter(range(1, rows, 7919))
    times = interleave({"single": partial(look_up, single, wanted), "cluster": partial(look_up, cluster, wanted)}, runs)
    print("A warm lookup, in ms: " + ", ".join(f"{name} {1000 * seconds:.1f}" for name, seconds in times.items()))
    print("\n| Rows counted | Groups | Bytes received |\n|---:|---:|---:|")
    for share, groups in ((10, 10), (1, 10), (1, 1000)):
        cluster.execute(
            f"SELECT user_id % {groups}, count(*) FROM events WHERE event_id % {share} = 0 GROUP BY 1"
        ).fetchall()
        (scan,) = counters.last(cluster, "scans")
        print(f"| {scan['rows_out']:,} | {groups:,} | {scan['bytes_received']:,} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.cluster", description=__doc__)
    parser.add_argument("--tablets", type=int, default=566)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=21)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, run_minio(Path(name) / "minio") as minio:
        os.environ.update(environment(minio.port), LAMELLA_CACHE_DIR=f"{name}/cache")
        load(options.tablets, options.rows, Path(name) / "writer")
        with run_cluster() as client, lamella.connect(LOCATION, config=OFFLINE, read_only=True) as single:
            single.execute("CALL lamella_warm_up()")
            with lamella.cluster.connect(LOCATION, client, config=OFFLINE, read_only=True) as cluster:
                report(single, cluster, options.rows, options.runs)


if __name__ == "__main__":
    main()
