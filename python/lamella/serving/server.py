"""Starts the server, and stops it at a signal once it has answered the requests that it has begun."""

import asyncio
import contextlib
import signal
import ssl
import sys
import tempfile

from aiohttp import web

from lamella.connection import Setting, connect
from lamella.errors import InputError
from lamella.serving.access import Access
from lamella.serving.options import ServeOptions
from lamella.serving.queries import Queries, confine
from lamella.serving.routes import Routes
from lamella.text import parse_size, printable

_DRAIN_SECONDS = 60
_POLL_SECONDS = 0.02


def serve(options: ServeOptions) -> None:
    access, tls = Access(options), _tls_of(options)
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="lamella-"))
        config: dict[str, Setting] = {"autoinstall_known_extensions": False}
        writing = stack.enter_context(connect(options.database, config=config | {"temp_directory": f"{scratch}/w"}))
        reading = stack.enter_context(
            connect(options.database, read_only=True, config=config | {"temp_directory": f"{scratch}/r"})
        )
        ((usual,),) = writing.execute("SELECT current_setting('memory_limit')").fetchall()
        for connection in writing, reading:
            connection.execute(f"SET memory_limit = '{(options.memory_limit or parse_size(usual) or 0) // 2} bytes'")
        confine(reading)
        queries = stack.enter_context(contextlib.closing(Queries(reading, options.query_timeout)))
        routes = Routes(options, access, writing, queries)
        stack.callback(routes.writers.close)
        asyncio.run(_listen(routes, options, tls))


def _tls_of(options: ServeOptions) -> ssl.SSLContext | None:
    if not options.tls_cert:
        if options.tls_key:
            raise InputError("--tls-key needs --tls-cert")
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(options.tls_cert, options.tls_key)
    except OSError as error:
        raise InputError(f"--tls-cert and --tls-key must name a certificate and its key, in PEM: {error}") from error
    return context


async def _listen(routes: Routes, options: ServeOptions, tls: ssl.SSLContext | None) -> None:
    stopping = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    # A handler is cancelled when its client leaves, which is what stops a query.
    runner = web.AppRunner(
        routes.application(), handler_cancellation=True, auto_decompress=False, access_log=None, shutdown_timeout=1
    )
    await runner.setup()
    try:
        host, port = options.listen
        site = web.TCPSite(runner, host, port, ssl_context=tls, backlog=1024)
        await site.start()
        address = f"{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
        print(
            printable(f"Serving {options.database} on http{'s' * bool(tls)}://{address}"), file=sys.stderr, flush=True
        )
        await stopping.wait()
        routes.is_draining = True
        await site.stop()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while routes.queue.requests:
                    await asyncio.sleep(_POLL_SECONDS)
    finally:
        await runner.cleanup()
