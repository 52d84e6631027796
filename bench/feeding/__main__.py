"""Times small inserts beside a bulk load, and holds a rate of log records through `lamella serve`."""

import argparse
import asyncio
import re
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import duckdb
import numpy as np

import lamella
from bench.engines import CONFIG
from bench.feeding.requests import Template, templates
from bench.feeding.server import run_server
from bench.logs import Logs
from bench.logs.engines import LamellaMaps

_BATCH = 500
_CONNECTIONS = 64
_LOOKUPS_A_SECOND = 4
_REPORTS = 10
_SOURCE_ROWS = 100_000
_SMALL_INSERTS, _SMALL_ROWS = 450, 100


def _source(rows: int) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config=CONFIG)
    return connection.execute(f"SET VARIABLE rows = {rows}; SET VARIABLE seed = 1; {Logs.definitions.read_text()}")


def _small_inserts(folder: Path) -> None:
    """In processor time, with all the merges that the inserts cause."""
    rows = _source(4 * _SOURCE_ROWS).sql("FROM logs_source").to_arrow_table()
    pieces = [rows.slice(i * _SMALL_ROWS, _SMALL_ROWS) for i in range(_SMALL_INSERTS)]
    micros = []
    for name, batches, background in ("bulk", [rows], True), ("small", pieces, False), ("merged", pieces, True):
        with lamella.connect(folder / name, config=CONFIG, background=background) as con:
            con.execute(LamellaMaps.definition())
            started = time.process_time()
            for batch in batches:
                con.register("batch", batch).execute("INSERT INTO logs FROM batch")
            while background and con.execute("FROM lamella_upkeep()").fetchall():
                time.sleep(0.05)
            micros.append((time.process_time() - started) * 1e6 / sum(map(len, batches)))
        files = sum(path.is_file() for path in (folder / name).rglob("*"))
        print(f"{name}: {micros[-1]:.1f} µs a row, {micros[-1] / micros[0]:.1f}x the bulk load; {files} files")


class _Feed:
    def __init__(self, session: aiohttp.ClientSession, requests: list[Template]) -> None:
        self._session, self._requests, self._random = session, requests, np.random.default_rng(1)
        self.acknowledgements: list[float] = []
        self.lookups: list[float] = []
        self.refusals = 0
        self._traces: list[str] = []

    async def send(self, number: int, due: float) -> None:
        """The time counts from when the request was due, so a sender that falls behind hides nothing."""
        body, trace = self._requests[number % len(self._requests)].fill(self._random)
        while True:
            async with self._session.post(
                "/v1/logs", data=body, headers={"Content-Type": "application/x-protobuf"}
            ) as it:
                if it.status != 429:
                    it.raise_for_status()
                    break
            self.refusals += 1
            await asyncio.sleep(1)
        self.acknowledgements.append(time.monotonic() - due)
        self._traces.append(trace)

    async def query(self, sql: str) -> str:
        async with self._session.post("/query", data=sql, headers={"Accept": "text/csv"}) as response:
            response.raise_for_status()
            return await response.text()

    async def look_up(self) -> None:
        while True:
            await asyncio.sleep(1 / _LOOKUPS_A_SECOND)
            if self._traces:
                trace, started = self._traces[self._random.integers(len(self._traces))], time.monotonic()
                found = await self.query(f"SELECT Timestamp, Body FROM otel_logs WHERE TraceId = '{trace}'")
                self.lookups.append(time.monotonic() - started)
                if found.count("\n") < 2:
                    raise RuntimeError(f"the acknowledged trace {trace} is missing")

    async def report(self, second: float) -> None:
        async with self._session.get("/metrics") as response:
            text = await response.text()
        memory, parts = (
            sum(map(float, re.findall(rf"(?m)^{name}\S* (\S+)", text))) for name in ("process_res", "lamella_parts")
        )
        slowest = max(self.acknowledgements[-1000:], default=0)
        print(f"{second:4.0f} s: {memory / 1e6:.0f} MB, {parts:.0f} parts, of late up to {slowest:.2f} s", flush=True)


async def _hold(url: str, requests: list[Template], rate: int, seconds: int) -> None:
    count = rate * seconds // _BATCH
    async with (
        aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0)) as session,
        asyncio.TaskGroup() as tasks,
    ):
        feed, slots, started = _Feed(session, requests), asyncio.Semaphore(_CONNECTIONS), time.monotonic()
        looking = tasks.create_task(feed.look_up())
        for number in range(count):
            due = started + number * _BATCH / rate
            await asyncio.sleep(due - time.monotonic())
            await slots.acquire()
            tasks.create_task(feed.send(number, due)).add_done_callback(lambda _: slots.release())
            if (number + 1) % (count // _REPORTS) == 0:
                tasks.create_task(feed.report(time.monotonic() - started))
        for _ in range(_CONNECTIONS):
            await slots.acquire()
        looking.cancel()
        elapsed, stored = (
            time.monotonic() - started,
            int((await feed.query("SELECT count(*) FROM otel_logs")).split()[1]),
        )
    print(f"{stored:,} of {count * _BATCH:,} records, {stored / elapsed:,.0f} a second; {feed.refusals} answers of 429")
    for name, times in ("acknowledgement", feed.acknowledgements), ("lookup", feed.lookups):
        cuts = statistics.quantiles(times, n=100)
        print(f"{name}: median {cuts[49] * 1000:.1f} ms, 90% {cuts[89] * 1000:.1f} ms, 99% {cuts[98] * 1000:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.feeding", description=__doc__)
    parser.add_argument("--measures", nargs="+", choices=["small", "stream"], default=["small", "stream"])
    parser.add_argument("--rate", type=int, default=50_000, help="records a second; default: %(default)s")
    parser.add_argument("--seconds", type=int, default=600, help="default: %(default)s")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "small" in options.measures:
            _small_inserts(Path(scratch))
        if "stream" in options.measures:
            requests = templates(_source(_SOURCE_ROWS), _BATCH)
            with run_server(Path(scratch) / "served") as server:
                asyncio.run(_hold(server.url, requests, options.rate, options.seconds))


if __name__ == "__main__":
    main()
