"""Runs the needle workload on Parquet files in order of arrival: indexed in place, and as DuckDB reads them."""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import duckdb

import lamella
from bench import measures, report
from bench.copies import Copies
from bench.engines import CONFIG, Engine, Lamella, Parquet, sql_text
from bench.options import workload_parser
from bench.s3.proxy import round_trips, run_proxy
from bench.s3.server import BUCKET, environment, run_minio
from bench.workload import QUERIES, TABLES, Workload

FILES = 200
NEEDLES = ("point_hit", "point_miss", "user_rows", "point_list", "rare_text")
_BY_ID = "INDEX by_id (event_id) USING GLOBAL_POINT"
_INDEXES = (
    f"{_BY_ID}, INDEX by_trace (trace_id) USING GLOBAL_POINT, INDEX by_user (user_id) USING GLOBAL_POINT, "
    "INDEX by_text payload TYPE ngrambf_v1"
)


def lake_beside(source: Path) -> Path:
    """The folder of the events as `FILES` files, which it writes unless they are there."""
    lake, draft = source / "lake", source / "draft-lake"
    if not lake.exists():
        draft.mkdir(exist_ok=True)
        with duckdb.connect(config=CONFIG) as con:
            events = f"read_parquet({sql_text(source / 'events.parquet')})"
            ((rows,),) = con.execute(f"SELECT count(*) FROM {events}").fetchall()
            for number in range(FILES):
                con.execute(
                    f"COPY (FROM {events} WHERE file_row_number >= {rows * number // FILES} AND file_row_number < "
                    f"{rows * (number + 1) // FILES}) TO {sql_text(draft / f'{number:04}.parquet')}"
                )
        draft.rename(lake)
    return lake


class IndexedLake(Lamella):
    def load(self, source: Path) -> None:
        pattern = sql_text(lake_beside(source) / "*.parquet")
        self.connection.execute(f"CREATE TABLE events ({_INDEXES}) ENGINE = Parquet({pattern})")
        for table in TABLES[1:]:
            self.connection.execute(f"CREATE TABLE {table} ENGINE = Parquet({sql_text(source / f'{table}.parquet')})")

    def stored_bytes(self) -> int:
        return Engine.stored_bytes(self)


class PlainLake(Parquet):
    title = "DuckDB"

    def load(self, source: Path) -> None:
        for table in TABLES:
            files = lake_beside(source) / "*.parquet" if table == "events" else source / f"{table}.parquet"
            self.connection.execute(f"CREATE VIEW {table} AS FROM {sql_text(files)}")


ENGINES: dict[str, type[Engine]] = {"lamella": IndexedLake, "plain-lake": PlainLake}


def _seconds(con: duckdb.DuckDBPyConnection, sql: str | Callable[[], str]) -> float:
    text = sql if isinstance(sql, str) else sql()
    started = time.perf_counter()
    con.execute(text).fetchall()
    return time.perf_counter() - started


def _building(lake: Path, scratch: Path) -> str:
    pattern = sql_text(lake / "*.parquet")
    with lamella.connect(scratch / "building", config=CONFIG, background=False) as con:
        create = f"CREATE OR REPLACE TABLE events ({_BY_ID}) ENGINE = Parquet({pattern})"
        scan = f"SELECT bit_xor(event_id) FROM {pattern}"
        times = measures.interleave({sql: partial(_seconds, con, sql) for sql in (create, scan)}, 1)
    ratio = times[create] / times[scan]
    return f"Building one point index: {times[create]:.2f} s, {ratio:.1f}x DuckDB's scan of its column."


def _lookup(rows: int) -> str:
    return f"FROM events WHERE event_id = {random.randrange(rows) * 7919}"


def _many_files(scratch: Path, runs: int) -> str:
    """Files of 10,000 rows, so that reading the one that is hit does not hide the cost of the others."""
    contenders: dict[str, Callable[[], float]] = {}
    for files in (FILES, 10 * FILES):
        con = lamella.connect(scratch / f"db-{files}", config=CONFIG)
        folder = scratch / f"files-{files}"
        folder.mkdir()
        for number in range(files):
            rows = f"SELECT range * 7919 AS event_id, range::VARCHAR AS note FROM range({number}0000, {number + 1}0000)"
            con.execute(f"COPY ({rows}) TO {sql_text(folder / f'{number}.parquet')}")
        con.execute(
            f"CREATE TABLE events ({_BY_ID}) ENGINE = Parquet({sql_text(folder)}) SETTINGS listing_cache_seconds = 600"
        )
        contenders[str(files)] = partial(_seconds, con, partial(_lookup, files * 10_000))
    few, many = measures.interleave(contenders, 20 * runs).values()
    return f"A lookup without the listing: {few * 1000:.2f} ms in {FILES} files, {many / few:.2f}x in {10 * FILES}."


def _cold(lake: Path, scratch: Path, workload: Workload) -> str:
    with run_minio(scratch / "minio") as minio, run_proxy(minio.port) as proxy:
        for file in lake.iterdir():
            minio.client.fput_object(BUCKET, f"lake/{file.name}", str(file))
        os.environ.update(environment(minio.port))
        location = f"s3://{BUCKET}/indexes"
        with lamella.connect(location, config=CONFIG, cache_dir=str(scratch / "writer")) as con:
            con.execute(f"CREATE TABLE events ({_BY_ID}) ENGINE = Parquet('s3://{BUCKET}/lake/*.parquet')")
        os.environ.update(environment(proxy.port))
        proxy.delay(0.02)
        with lamella.connect(location, config=CONFIG, read_only=True, cache_dir=str(scratch / "cold")) as con:
            (_,) = con.execute(workload.draw("point_hit")).fetchall()
        requests = proxy.take_requests()
    megabytes = sum(request.answer_bytes for request in requests) / 1e6
    return f"A cold lookup on MinIO: {len(requests)} requests, {round_trips(requests)} round trips, {megabytes:.1f} MB."


def _parse() -> argparse.Namespace:
    parser = workload_parser("python -m bench.lake", __doc__, "the indexes")
    parser.add_argument("--rows", type=int, default=20_000_000, help="default: %(default)s")
    parser.add_argument(
        "--queries", nargs="+", choices=list(QUERIES), metavar="NAME", help="only these, on the old index"
    )
    return parser.parse_args()


def main() -> None:
    options = _parse()
    workload = Workload(options.rows, options.seed)
    copies = Copies(options.cache, options.output / "lake", workload, ENGINES)
    titles = {name: engine.title for name, engine in ENGINES.items()}
    copies.ensure("plain-lake", reload=False)
    print(report.loads({"lamella": copies.ensure("lamella", reload=not options.queries)}, titles))
    times, _ = measures.queries(
        copies, list(ENGINES), options.queries or list(QUERIES), options.runs, cache_files=False
    )
    print(report.comparison(f"{options.rows:,} rows in {FILES} files, median of {options.runs}", times, titles=titles))
    if options.queries:
        return
    print(f"{', '.join(NEEDLES)}: {geometric_mean(report.speed_up(times[name]) for name in NEEDLES):.1f}x")
    lake = lake_beside(copies.source)
    with tempfile.TemporaryDirectory() as scratch:
        print(_building(lake, Path(scratch)), _many_files(Path(scratch), options.runs), sep="\n", flush=True)
        print(_cold(lake, Path(scratch), workload))


if __name__ == "__main__":
    main()
