"""The threads that write. Each has a connection, and the engine commits their rows together."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import duckdb

from lamella.quoting import literal

_THREADS = 64
_TRIES = 3

Result = TypeVar("Result")


async def outlast_client(work: Awaitable[Result]) -> Result:
    """If the client leaves, it still waits for the work, so that the body stays counted in the queue until then."""
    done = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(done)
    except asyncio.CancelledError:
        await asyncio.gather(done, return_exceptions=True)
        raise


class Writers:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._pool = ThreadPoolExecutor(_THREADS, "lamella-writer")
        self._own = threading.local()

    async def run(self, token: str, write: Callable[[duckdb.DuckDBPyConnection], Result]) -> Result:
        """Calls `write` with the deduplication token set. A client that leaves does not stop it."""
        return await outlast_client(asyncio.get_running_loop().run_in_executor(self._pool, self._run, token, write))

    def close(self) -> None:
        self._pool.shutdown()

    def _run(self, token: str, write: Callable[[duckdb.DuckDBPyConnection], Result]) -> Result:
        own = self._own
        if not hasattr(own, "cursor"):
            own.cursor, own.token = self._connection.cursor().execute("SET lamella_batch_inserts = true"), ""
        if token != own.token:
            own.cursor.execute(f"SET insert_deduplication_token = {literal(token)}")
            own.token = token
        for _ in range(_TRIES - 1):
            try:
                return write(own.cursor)
            except duckdb.TransactionException as error:
                if "it is unknown whether" in str(error):  # Only the sender can tell whether to risk a double.
                    raise
        return write(own.cursor)
