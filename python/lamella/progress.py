"""A progress bar on standard error."""

import contextlib
import shutil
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
def bar(connection: duckdb.DuckDBPyConnection, label: str = "") -> Iterator[None]:
    """Shows the progress of the connection's query while the block runs, if it is slow and there is a terminal.

    Ctrl-C stops the query, and leaves the block as a KeyboardInterrupt.
    """
    try:
        with _drawing(connection, label):
            yield
    except (RuntimeError, duckdb.InterruptException) as error:
        if isinstance(error, RuntimeError) and str(error) != "Query interrupted":
            raise
        connection.interrupt()
        raise KeyboardInterrupt from None


@contextlib.contextmanager
def _drawing(connection: duckdb.DuckDBPyConnection, label: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    done = threading.Event()

    def draw() -> None:
        if done.wait(_QUIET_SECONDS):
            return
        while not done.is_set():
            percent = max(0.0, connection.query_progress())
            cells = "█" * round(percent / 100 * _CELLS)
            line = f"{percent:3.0f}% {cells:·<{_CELLS}} {printable(label)}"
            print(_ERASE_LINE + line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)
            done.wait(_REFRESH_SECONDS)
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)

    drawer = threading.Thread(target=draw)
    drawer.start()
    try:
        yield
    finally:
        done.set()
        drawer.join()
