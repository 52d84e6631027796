"""A progress bar on standard error, and Ctrl-C."""

import contextlib
import os
import select
import shutil
import signal
import sys
import threading
from collections.abc import Iterator

import duckdb

from lamella.text import printable

_QUIET_SECONDS = 0.5
_REFRESH_SECONDS = 0.1
_CELLS = 30
_ERASE_LINE = "\r\x1b[K"


def prepare(connection: duckdb.DuckDBPyConnection) -> None:
    """Has DuckDB track progress but not draw it: its own bar would land among the results."""
    connection.execute(
        f"SET enable_progress_bar_print = false; SET progress_bar_time = 0; "
        f"SET enable_progress_bar = {sys.stderr.isatty()}"
    )


@contextlib.contextmanager
def bar(connection: duckdb.DuckDBPyConnection, label: str | None = "") -> Iterator[None]:
    """Shows the progress of the connection's query while the block runs, if it is slow and there is a terminal.

    Ctrl-C stops the query, and leaves the block as a KeyboardInterrupt. With no label, that is all.
    """
    try:
        with _watched(connection, label):
            yield
    except (RuntimeError, duckdb.InterruptException) as error:
        if isinstance(error, RuntimeError) and str(error) != "Query interrupted":
            raise
        connection.interrupt()
        raise KeyboardInterrupt from None


@contextlib.contextmanager
def _watched(connection: duckdb.DuckDBPyConnection, label: str | None) -> Iterator[None]:
    """Python's own handler cannot run until DuckDB returns, so a thread hears signals through a pipe."""
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    previous = signal.set_wakeup_fd(wakeup)
    watcher = threading.Thread(target=_watch, args=(connection, label, signals), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        os.close(wakeup)
        watcher.join()
        os.close(signals)


def _watch(connection: duckdb.DuckDBPyConnection, label: str | None, signals: int) -> None:
    """Draws until Ctrl-C or the end of `signals`."""
    quiet_seconds = _QUIET_SECONDS if label is not None and sys.stderr.isatty() else None
    drawn = False
    while True:
        if not select.select([signals], [], [], _REFRESH_SECONDS if drawn else quiet_seconds)[0]:
            _draw(max(0.0, connection.query_progress()), label or "")
            drawn = True
        elif not (heard := os.read(signals, 64)) or signal.SIGINT in heard:
            break
    if drawn:
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
    if heard:
        connection.interrupt()


def _draw(percent: float, label: str) -> None:
    cells = "█" * round(percent / 100 * _CELLS)
    line = f"{percent:3.0f}% {cells:·<{_CELLS}} {printable(label)}"
    print(_ERASE_LINE + line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)
