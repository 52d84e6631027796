"""What runs on a Dask worker: its handle on a database, its warm-up, and its share of a scan."""

import asyncio
import contextlib
import logging
import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import distributed
import duckdb
import pyarrow as pa

from lamella.connection import Setting, connect
from lamella.quoting import blob, identifier, literal

_WARM_UP_INTERVAL_SECONDS = 2
_MOST_KEPT_FRAGMENTS = 64
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Target:
    """How a worker opens a database. It holds no credentials: a worker uses its own."""

    database: str
    config: tuple[tuple[str, Setting], ...] = ()
    options: tuple[tuple[str, Setting], ...] = ()


@dataclass(frozen=True)
class Job:
    """One scan of one query."""

    name: str
    version: int
    settings: dict[str, str]
    # Left out for a worker that has had it under this name.
    fragment: bytes | None


class FragmentMissingError(Exception):
    pass


_lock = threading.Lock()
_connections: dict[Target, duckdb.DuckDBPyConnection] = {}
_fragments: OrderedDict[str, bytes] = OrderedDict()


def open_cursor(target: Target, worker: Any = None) -> duckdb.DuckDBPyConnection:
    """A cursor on this process's one connection to the database, which neither merges nor warms up by itself."""
    with _lock:
        if target not in _connections:
            options: dict[str, Any] = {"background": False, "warm_up": False}
            with contextlib.suppress(ValueError):  # Dask's other schedulers have no workers.
                options["cache_dir"] = str(Path((worker or distributed.get_worker()).local_directory) / "lamella")
            options |= target.options
            _connections[target] = connect(target.database, config=dict(target.config), **options)
        return _connections[target].cursor()


@contextlib.contextmanager
def _fragment_session(cursor: duckdb.DuckDBPyConnection, job: Job) -> Iterator[str]:
    """Readies the cursor for the job, and gives the fragment as SQL. The coordinator has optimized it already."""
    with cursor:
        settings = "".join(f"SET SESSION {identifier(name)} = {literal(text)}; " for name, text in job.settings.items())
        cursor.execute(f"{settings}SET SESSION lamella_snapshot_version = {job.version}; PRAGMA disable_optimizer")
        yield blob(job.fragment or b"")


def _with_fragment(job: Job) -> Job:
    with _lock:
        if job.fragment is not None:
            _fragments[job.name] = job.fragment
        elif job.name not in _fragments:
            raise FragmentMissingError(job.name)
        whole = replace(job, fragment=_fragments[job.name])
        while len(_fragments) > _MOST_KEPT_FRAGMENTS:
            _fragments.popitem(last=False)
        return whole


async def prune(target: Target, job: Job, share: bytes, dask_worker: Any) -> bytes:
    """It takes no task slot, so a worker that is busy scanning still answers."""

    def answer() -> bytes:
        with _fragment_session(cursor := open_cursor(target, dask_worker), _with_fragment(job)) as fragment:
            return bytes(cursor.execute(f"FROM lamella_fragment_pruning({fragment}, {blob(share)})").fetchall()[0][0])

    return await asyncio.to_thread(answer)


def scan(target: Target, job: Job, slices: bytes) -> tuple[bytes, bytes]:
    whole = _with_fragment(job)
    return scan_on(open_cursor(target), whole, slices)


def scan_on(cursor: duckdb.DuckDBPyConnection, job: Job, slices: bytes) -> tuple[bytes, bytes]:
    """The rows as an Arrow stream, and the scan's counters. Closes the cursor."""
    with _fragment_session(cursor, job) as fragment:
        rows: pa.Table = cursor.sql(f"FROM lamella_fragment({fragment}, {blob(slices)})").to_arrow_table()
        counters = cursor.execute("FROM lamella_fragment_counters()").fetchall()[0][0]
    fields = (field if field.type == pa.int64() else field.with_type(pa.large_binary()) for field in rows.schema)
    sink, schema = pa.BufferOutputStream(), pa.schema(fields)
    with pa.ipc.new_stream(sink, schema) as writer:
        writer.write_table(rows.cast(schema))
    return sink.getvalue().to_pybytes(), counters


async def worker_addresses(scheduler: Any) -> dict[str, str]:
    """By name, because a worker that restarts keeps its name and so its tablets."""
    workers = (await scheduler.identity(n_workers=-1))["workers"]
    return {str(worker["name"]): address for address, worker in workers.items()}


class WarmUp(distributed.WorkerPlugin):  # type: ignore[misc]  # Dask is not type-checked.
    """Keeps a worker's cache filled with the metadata and point filters of its tablets, with no query needed."""

    idempotent = True

    def __init__(self, target: Target) -> None:
        self.target = target
        self.name = f"lamella-{target!r}"

    def setup(self, worker: Any) -> None:
        # A worker is listed before its plugins are set up, so this must not wait.
        self._task = asyncio.create_task(self._keep_warm(worker))

    def teardown(self, worker: Any) -> None:
        self._task.cancel()

    async def _keep_warm(self, worker: Any) -> None:
        warmed, last_problem = None, ""
        while True:
            try:
                names = sorted({str(worker.name), *await worker_addresses(worker.scheduler)})
                warmed = await asyncio.to_thread(self._warm, worker, names, warmed)
            except (duckdb.Error, OSError) as error:
                if str(error) != last_problem:
                    _logger.warning("Lamella cannot warm up %s: %s", self.target.database, error)
                last_problem = str(error)
            await asyncio.sleep(_WARM_UP_INTERVAL_SECONDS)

    def _warm(self, worker: Any, names: list[str], warmed: object) -> object:
        """Returns what it has warmed up for, or None if something is still missing."""
        with open_cursor(self.target, worker) as cursor:
            state = (cursor.execute("FROM lamella_snapshot()").fetchall(), names)
            if state == warmed:
                return state
            failed = cursor.execute("FROM lamella_warm_up_share(?, ?)", [str(worker.name), names]).fetchall()[0][0]
            return None if failed else state
