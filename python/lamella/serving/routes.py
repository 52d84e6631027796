"""What each path of the server does."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable

import duckdb
from aiohttp import web

from lamella.serving import inserts, metrics, telemetry
from lamella.serving.access import Access
from lamella.serving.bodies import Queue
from lamella.serving.gathering import Gatherer
from lamella.serving.options import ServeOptions
from lamella.serving.queries import Queries
from lamella.serving.refusals import RefusalError, refusal_for
from lamella.serving.writers import Writers

_LONGEST_KEY = 256
_HEALTH_SECONDS = 5
_HEADERS_OF_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Routes:
    def __init__(
        self, options: ServeOptions, access: Access, writing: duckdb.DuckDBPyConnection, queries: Queries
    ) -> None:
        self._options, self._access, self._writing, self._queries = options, access, writing, queries
        self._tables = telemetry.Tables(writing, options.retention)
        self._metrics = metrics.Metrics()
        self._gatherers: dict[tuple[str, str], Gatherer[telemetry.Stored]] = {}
        self.writers = Writers(writing)
        self.queue = Queue(options.max_body, options.max_queue)
        self.is_draining = False

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard])
        application.add_routes(
            [
                web.post("/v1/logs", self._telemetry),
                web.post("/v1/traces", self._telemetry),
                web.post("/insert/{table}", self._insert),
                web.post("/query", self._query),
                web.get("/health", self._health),
                web.get("/metrics", self._report),
            ]
        )
        return application

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        started = time.monotonic()
        try:
            self._access.check_origin(request)
            if self.is_draining:
                raise RefusalError(503, "the server is stopping")
            response = await handler(request)
        except web.HTTPException as error:
            paths = "POST /v1/logs, /v1/traces, /insert/TABLE and /query, and GET /health and /metrics"
            response = _refused(request, RefusalError(error.status, f"this server has {paths}"))
            response.headers.update({name: text for name, text in error.headers.items() if name == "Allow"})
        except Exception as error:
            response = _refused(request, refusal_for(error))
        self._metrics.count_request(_route_of(request), response.status, time.monotonic() - started)
        return response

    async def _telemetry(self, request: web.Request) -> web.StreamResponse:
        self._access.check_token(request, "write")
        signal, kind = request.path.rpartition("/")[2], request.content_type
        if kind not in (telemetry.PROTOBUF, telemetry.JSON):
            raise RefusalError(415, f"the Content-Type must be {telemetry.PROTOBUF} or {telemetry.JSON}")
        key = _key_of(request)

        async def store(bodies: list[bytes]) -> list[telemetry.Stored]:
            is_json = kind == telemetry.JSON
            return await self.writers.run(key, lambda cursor: self._tables.store(cursor, signal, bodies, is_json))

        async with self.queue.hold(request) as body:
            if key:  # A statement has one token.
                (stored,) = await store([body])
            else:
                stored = await self._gatherers.setdefault((signal, kind), Gatherer(store)).add(body)
        self._metrics.count_rows(_route_of(request), stored.rows, stored.rejected)
        return web.Response(body=telemetry.success(signal, stored, kind), content_type=kind)

    async def _insert(self, request: web.Request) -> web.StreamResponse:
        self._access.check_token(request, "write")
        if not (kind := inserts.FORMATS.get(request.content_type)):
            raise RefusalError(415, f"the Content-Type must be one of {', '.join(inserts.FORMATS)}")
        table, options = request.match_info["table"], inserts.options_of(request.query, request.charset)
        async with self.queue.hold(request) as body:
            rows, notes = await self.writers.run(
                _key_of(request),
                lambda cursor: inserts.insert(cursor, table, body, kind, options, self._options.max_body),
            )
        self._metrics.count_rows(_route_of(request), rows)
        return web.json_response({"rows": rows} | ({"notes": notes} if notes else {}))

    async def _query(self, request: web.Request) -> web.StreamResponse:
        self._access.check_token(request, "read")
        async with self.queue.hold(request) as body:
            return await self._queries.answer(request, body.decode("utf-8-sig"))

    async def _health(self, _: web.Request) -> web.StreamResponse:
        """Ready means that the store answers. Anyone may ask, so a failure tells nothing of it."""

        def read_log() -> None:
            with self._writing.cursor() as cursor:
                cursor.execute("SELECT count(*) FROM duckdb_schemas()").fetchall()

        try:
            await asyncio.wait_for(asyncio.to_thread(read_log), _HEALTH_SECONDS)
        except (duckdb.Error, TimeoutError) as error:
            raise RefusalError(503, "the database cannot be read") from error
        return web.json_response({"status": "ready"})

    async def _report(self, request: web.Request) -> web.StreamResponse:
        self._access.check_token(request, "read", "write")
        lines = await asyncio.to_thread(metrics.lines_of_tables, self._writing)
        lines += self._metrics.lines(self.queue.requests, self.queue.bytes)
        return web.Response(body="".join(lines).encode(), headers={"Content-Type": metrics.CONTENT_TYPE})


def _route_of(request: web.Request) -> str:
    resource = request.match_info.route.resource
    return resource.canonical if resource else "other"


def _key_of(request: web.Request) -> str:
    key = request.headers.get("Idempotency-Key", "")
    if len(key) > _LONGEST_KEY or not key.isprintable():
        raise RefusalError(400, f"an Idempotency-Key is printable text of at most {_LONGEST_KEY} characters")
    return key


def _refused(request: web.Request, refusal: RefusalError) -> web.Response:
    """The body is OTLP's Status message, for the other paths too."""
    is_protobuf = request.content_type == telemetry.PROTOBUF
    return web.Response(
        status=refusal.status,
        body=telemetry.failure(str(refusal)) if is_protobuf else json.dumps({"message": str(refusal)}).encode(),
        content_type=telemetry.PROTOBUF if is_protobuf else telemetry.JSON,
        headers=_HEADERS_OF_STATUS.get(refusal.status),
    )
