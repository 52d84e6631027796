"""`POST /query`: SQL from the network runs in a DuckDB of its own, which can only read the database's tables."""

import asyncio
import contextlib
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import duckdb
from aiohttp import web

from lamella import output, statements
from lamella.quoting import literal
from lamella.serving.refusals import RefusalError, refusal_for

_ARROW = "application/vnd.apache.arrow.stream"
_FORMATS = {
    **dict.fromkeys(["application/x-ndjson", "application/ndjson", "application/jsonl"], "jsonl"),
    "application/json": "json",
    "text/csv": "csv",
    _ARROW: "arrow",
}
_WILDCARDS = {"*/*": "application/x-ndjson", "application/*": "application/x-ndjson", "text/*": "text/csv"}
_MOST_QUERIES = 32
_BATCH_ROWS = 2048
_PIECE_BYTES = 1 << 18
_INTERRUPT_SECONDS = 0.02


def confine(connection: duckdb.DuckDBPyConnection) -> None:
    """Takes away all but the reading of tables, for good. Files stay within reach only in the folders of lakes."""
    definitions = " ".join(sql for (sql,) in connection.execute("SELECT sql FROM duckdb_tables()").fetchall())
    patterns = (text.replace("''", "'") for text in re.findall(r"ENGINE = Parquet\('((?:[^']|'')*)'\)", definitions))
    folders = ", ".join(literal(re.sub(r"[^/]*[*?\[].*", "", pattern)) for pattern in patterns)
    connection.execute(
        f"SET allowed_directories = [{folders}]; SET allowed_paths = [{folders}]; SET enable_external_access = false; "
        "SET autoload_known_extensions = false; SET GLOBAL python_enable_replacements = false; "
        "CALL lamella_confine(); SET lock_configuration = true"
    )


class Queries:
    def __init__(self, connection: duckdb.DuckDBPyConnection, timeout: float) -> None:
        self._connection, self._timeout = connection, timeout
        self._pool = ThreadPoolExecutor(_MOST_QUERIES, "lamella-query")
        self.running = 0

    def close(self) -> None:
        self._pool.shutdown()

    async def answer(self, request: web.Request, sql: str) -> web.StreamResponse:
        media_type = _accepted(request.headers.get("Accept") or "*/*")
        if self.running >= _MOST_QUERIES:
            raise RefusalError(429, f"the server is running {_MOST_QUERIES} queries; try again")
        response = web.StreamResponse(headers={"Content-Type": media_type + "; charset=utf-8" * (media_type != _ARROW)})
        parameters = {name.removeprefix("param_"): value for name, value in request.query.items()}
        self.running += 1
        try:
            with self._connection.cursor() as cursor:
                pieces = _pieces(_result(cursor, sql, parameters, _FORMATS[media_type]))
                async with asyncio.timeout(self._timeout):
                    while piece := await self._next(cursor, pieces):
                        await response.prepare(request)
                        await response.write(piece)
        except Exception as error:
            late = RefusalError(504, f"the query took more than {self._timeout:g} s; --query-timeout sets that limit")
            refusal = late if isinstance(error, TimeoutError) else refusal_for(error)
            if not response.prepared:
                raise refusal from error
            await _break_off(request, response, str(refusal))
            return web.Response(status=refusal.status)
        finally:
            self.running -= 1
        return response

    async def _next(self, cursor: duckdb.DuckDBPyConnection, pieces: Iterator[bytes]) -> bytes:
        """Empty at the end. Cancelling it stops the query."""
        done = asyncio.get_running_loop().run_in_executor(self._pool, next, pieces, b"")
        try:
            return await asyncio.shield(done)
        finally:
            # An interrupt is lost if it comes between two statements.
            while not done.done():
                cursor.interrupt()
                with contextlib.suppress(asyncio.CancelledError):
                    await asyncio.wait([done], timeout=_INTERRUPT_SECONDS)
            done.exception()


async def _break_off(request: web.Request, response: web.StreamResponse, message: str) -> None:
    """The body never ends as HTTP says it must. Where a proxy hides that, an open quote still fails every parser."""
    with contextlib.suppress(OSError):
        await asyncio.wait_for(response.write(b'\n"Error: ' + message.replace('"', "'").encode()), 1)
    if request.transport:
        request.transport.abort()


def _accepted(header: str) -> str:
    def quality(item: str) -> float:
        found = re.search(r";\s*q=([01](?:\.\d*)?)", item)
        return float(found[1]) if found else 1

    for item in sorted(header.lower().split(","), key=quality, reverse=True):
        name = item.split(";")[0].strip()
        if quality(item) and (name := _WILDCARDS.get(name, name)) in _FORMATS:
            return name
    raise RefusalError(406, f"a result can be {', '.join(_FORMATS)}")


def _result(cursor: duckdb.DuckDBPyConnection, sql: str, parameters: Mapping[str, str], kind: str) -> Iterator[bytes]:
    texts = [statement.text for statement in statements.split(sql)]
    if len(texts) != 1:
        raise RefusalError(400, "the body must be one query")
    parsed = cursor.extract_statements(texts[0])
    if [statement.type for statement in parsed] != [duckdb.StatementType.SELECT]:
        raise RefusalError(403, "this server runs only queries, such as SELECT and DESCRIBE")
    if missing := parsed[0].named_parameters - set(parameters):
        raise RefusalError(400, f"the query needs a value: add ?param_{min(missing)}=… to the URL")
    used = {name: parameters[name] for name in parsed[0].named_parameters}
    # Neither way around the query keeps both its parameters and every form, such as PRAGMA.
    source = f"({texts[0]}\n)" if used else f"query({literal(texts[0])})"
    if kind == "arrow":
        yield from _arrow(cursor.sql(f"FROM {source}", params=used or None))
        return
    result = cursor.execute(f"SELECT {output.cells_for(kind)} FROM {source}", used)
    rows = (row for batch in iter(lambda: result.fetchmany(_BATCH_ROWS), []) for row in batch)
    for line in output.FORMATS[kind]([column[0] for column in result.description], rows):
        yield line.encode() + b"\n"


def _arrow(result: duckdb.DuckDBPyRelation) -> Iterator[bytes]:
    try:
        import pyarrow as pa
    except ImportError:
        raise RefusalError(406, "this server cannot write Arrow: pip install 'lamella[arrow]'") from None
    batches, sink = result.to_arrow_reader(_BATCH_ROWS * 8), io.BytesIO()
    try:
        with pa.ipc.new_stream(sink, batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
                yield sink.getvalue()
                sink.seek(sink.truncate(0))
    except (pa.ArrowException, OSError) as error:
        raise RefusalError(400, str(error)) from error
    yield sink.getvalue()


def _pieces(parts: Iterable[bytes]) -> Iterator[bytes]:
    """A result that fits the first piece gets its status only once it is whole."""
    piece = bytearray()
    for part in parts:
        piece += part
        if len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)
