"""Reads the bodies of requests, within a limit for each and a limit for all."""

import asyncio
import contextlib
import gzip
import io
import zlib
from collections.abc import AsyncIterator, Callable

from aiohttp import web

from lamella.loading.staging import zstd
from lamella.serving.refusals import RefusalError
from lamella.text import size

_MOST_REQUESTS = 1024
_SILENT_SECONDS = 30
_PIECE_BYTES = 1 << 20
_UNPACKERS: dict[str, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    "gzip": lambda packed: gzip.GzipFile(fileobj=packed),
    "zstd": zstd.ZstdFile,
}


class Queue:
    """Counts the requests that are being read or worked on, and their bytes. The event loop's."""

    def __init__(self, max_body: int, max_queue: int) -> None:
        self._max_body, self._max_queue = max_body, max_queue
        self.requests = self.bytes = 0

    @contextlib.asynccontextmanager
    async def hold(self, request: web.Request) -> AsyncIterator[bytes]:
        """Gives the body, unpacked. It has its place in the queue until the block ends."""
        encoding = request.headers.get("Content-Encoding", "identity").strip().lower()
        if encoding not in ("identity", *_UNPACKERS):
            raise RefusalError(415, f"the Content-Encoding must be {' or '.join(_UNPACKERS)}, not {encoding}")
        held = 0

        def make_room(body_bytes: int) -> None:
            nonlocal held
            if body_bytes > self._max_body:
                raise RefusalError(413, f"the body has more than {size(self._max_body)}; --max-body sets that limit")
            more = max(0, body_bytes - held)
            # A request that is alone always fits, or it would be tried again for ever.
            if self.requests > _MOST_REQUESTS or (self.bytes > held and self.bytes + more > self._max_queue):
                raise RefusalError(429, "the server's queue is full; try again")
            self.bytes, held = self.bytes + more, held + more

        self.requests += 1
        try:
            make_room(request.content_length or 0)
            body = await _receive(request, make_room)
            yield await _unpack(body, encoding, make_room) if encoding in _UNPACKERS else body
        finally:
            self.requests, self.bytes = self.requests - 1, self.bytes - held


async def _receive(request: web.Request, make_room: Callable[[int], None]) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(_SILENT_SECONDS) as silence:
            while piece := await request.content.readany():
                make_room(len(body) + len(piece))
                body += piece
                silence.reschedule(asyncio.get_running_loop().time() + _SILENT_SECONDS)
    except TimeoutError:
        raise RefusalError(408, "the body stopped arriving") from None
    except web.RequestPayloadError as error:
        raise RefusalError(400, f"the body is malformed: {error}") from error
    return bytes(body)


async def _unpack(packed: bytes, encoding: str, make_room: Callable[[int], None]) -> bytes:
    body = bytearray()
    try:
        with _UNPACKERS[encoding](io.BytesIO(packed)) as file:
            while piece := file.read(_PIECE_BYTES):
                make_room(len(body) + len(piece))
                body += piece
                await asyncio.sleep(0)
    except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
        raise RefusalError(400, f"the body is not valid {encoding}: {error}") from error
    return bytes(body)
