"""Times `lamella load` beside `INSERT … FROM` of the same clean file, and on a file of many columns."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from bench.engines import CONFIG, sql_text

_RUNS = 5
_ROW_BYTES = {"csv": 135, "jsonl": 205}
_ROWS = """
    SELECT range AS id, TIMESTAMP '2026-01-01' + to_seconds(range) AS ts, range % 400 AS store,
        (hash(range) % 100000) / 100 AS amount, ['view', 'cart', 'buy'][range % 3 + 1] AS kind,
        'page ' || md5(range::VARCHAR) AS page, 'visit, from ' || md5((-range)::VARCHAR) AS note
    FROM range({})"""
_TABLE = (
    "CREATE TABLE t (id BIGINT, ts TIMESTAMP, store BIGINT, amount DOUBLE, kind VARCHAR, page VARCHAR, note VARCHAR)"
)


def _run(database: Path, *arguments: str | Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command, whose database is then removed."""
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("lamella"), *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        raise RuntimeError(f"lamella {arguments} failed")
    shutil.rmtree(database)
    return seconds, usage.ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.loading", description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000, help="of each file; default: %(default)s")
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch) / "db"
        for suffix, row_bytes in _ROW_BYTES.items():
            file = Path(scratch) / f"rows.{suffix}"
            with duckdb.connect(config=CONFIG) as con:
                con.execute(f"COPY ({_ROWS.format(megabytes * 10**6 // row_bytes)}) TO {sql_text(file)}")
            sql = f"{_TABLE}; INSERT INTO t FROM {sql_text(file)}"
            turns = [
                (_run(database, database, "-c", sql), _run(database, "load", database, "t", file)) for _ in range(_RUNS)
            ]
            (insert, insert_peak), (load, load_peak) = map(statistics.median_low, zip(*turns, strict=True))
            print(
                f"{file.stat().st_size / 1e6:.0f} MB of {suffix}: {load:.1f} s and {load_peak:.0f} MB, against "
                f"{insert:.1f} s and {insert_peak:.0f} MB, or {load / insert:.2f}x the time."
            )
            file.unlink()
        wide = Path(scratch) / "wide.csv"
        cells = ["7", "1.5", "2026-01-02", "text"] * 250
        wide.write_text("\n".join([",".join(f"c{i}" for i in range(len(cells))), *[",".join(cells)] * 5]))
        print(f"{len(cells)} columns of 5 rows: {_run(database, 'load', database, 't', wide)[0]:.2f} s.")


if __name__ == "__main__":
    main()
