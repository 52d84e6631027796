"""Lets requests that arrive together share a statement, whose planning costs more than decoding one of them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

import duckdb

from lamella.serving.writers import outlast_client

# Under load, a group waits for more requests until none has come for a moment, as the engine's batches do.
_QUIET_SECONDS = 0.03
_LONGEST_SECONDS = 0.2
_LARGEST_BYTES = 16 << 20

Result = TypeVar("Result")


class Gatherer(Generic[Result]):
    """`write` stores all of some bodies or none, and has a result for each. The event loop's."""

    def __init__(self, write: Callable[[list[bytes]], Awaitable[list[Result]]]) -> None:
        self._write = write
        self._open: tuple[list[bytes], asyncio.Task[list[Result]]] | None = None
        self._bytes = self._requests = 0
        self._last_arrival = 0.0
        self._was_shared = False

    async def add(self, body: bytes) -> Result:
        self._requests += 1
        try:
            return await outlast_client(self._add(body))
        finally:
            self._requests -= 1

    async def _add(self, body: bytes) -> Result:
        if not self._open or self._bytes + len(body) > _LARGEST_BYTES:
            group: list[bytes] = []
            self._open, self._bytes = (group, asyncio.create_task(self._gather_and_write(group))), 0
        group, written = self._open
        place = len(group)
        group.append(body)
        self._bytes, self._last_arrival = self._bytes + len(body), time.monotonic()
        try:
            return (await written)[place]
        except Exception as error:
            # The store would fail each of them too, and after a commit of unknown outcome none may be written again.
            if len(group) == 1 or isinstance(error, duckdb.IOException | duckdb.TransactionException):
                raise
        return (await self._write([body]))[0]

    async def _gather_and_write(self, group: list[bytes]) -> list[Result]:
        latest = time.monotonic() + _LONGEST_SECONDS
        # A lone sender never waits.
        while self._open and self._open[0] is group and (self._was_shared or self._requests > 1):
            if (left := min(self._last_arrival + _QUIET_SECONDS, latest) - time.monotonic()) <= 0:
                break
            await asyncio.sleep(left)
        if self._open and self._open[0] is group:
            self._open = None
        self._was_shared = len(group) > 1
        return await self._write(group)
