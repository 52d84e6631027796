"""The `lamella` command. A subcommand's module is imported only when it runs, to keep start-up quick."""

import argparse
import contextlib
import io
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import duckdb

from lamella import progress
from lamella.cli import arguments
from lamella.cli.session import Session, report_error
from lamella.connection import connect
from lamella.errors import InputError


def main() -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    command, options = arguments.parse(sys.argv[1:])
    try:
        commands = {"sql": _sql, "demo": _demo, "load": _load, "index": _index, "explain": _explain, "serve": _serve}
        commands[command](options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would flush, and fail, once more on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt as error:
        report_error(error)
        return 128 + signal.SIGINT
    except (duckdb.Error, ImportError, InputError, OSError, UnicodeError) as error:
        report_error(error)
        return 1
    return 0


@contextlib.contextmanager
def _open(database: str, read_only: bool = False, scheduler: str | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    with contextlib.ExitStack() as stack:
        if scheduler:
            from lamella import cluster

            client = stack.enter_context(cluster.coordinator.open_client(scheduler))
            connection = stack.enter_context(cluster.connect(database, client, read_only=read_only))
        else:
            connection = stack.enter_context(connect(database, read_only=read_only))
        progress.prepare(connection)
        yield connection


def _sql(options: argparse.Namespace) -> None:
    script = options.command
    if options.file not in (None, "-"):
        script = Path(options.file).read_text(encoding="utf-8-sig")
    elif script is None and (options.file or not sys.stdin.isatty()):
        script = sys.stdin.buffer.read().decode("utf-8-sig")
    with _open(options.database, options.read_only, options.scheduler) as connection:
        session = Session(connection, options.format, sys.stderr.isatty() if options.stats is None else options.stats)
        if script is None:
            from lamella.cli.shell import run_shell

            run_shell(session)
        else:
            session.run_script(script, options.file)


def _demo(options: argparse.Namespace) -> None:
    import tempfile

    from lamella.cli.demo import run_demo

    with tempfile.TemporaryDirectory(prefix="lamella-") as scratch, _open(options.keep or scratch) as connection:
        run_demo(connection, options.rows)


def _load(options: argparse.Namespace) -> None:
    from lamella.cli.follow import follow
    from lamella.loading.loader import load_files
    from lamella.loading.options import LoadOptions

    chosen = vars(options)
    database, table, files = (chosen.pop(name) for name in ("database", "table", "files"))
    with _open(database) as connection:
        print((follow if options.follow else load_files)(connection, table, files, LoadOptions(**chosen)))


def _serve(options: argparse.Namespace) -> None:
    from lamella.serving.options import ServeOptions
    from lamella.serving.server import serve

    serve(ServeOptions(**vars(options)))


def _index(options: argparse.Namespace) -> None:
    from lamella.cli.index import command_to_try, index_lake

    columns = (options.point_index, options.text_index)
    with _open(options.database) as connection:
        print(index_lake(connection, options.table, options.pattern, *columns))
        print("Try:", command_to_try(connection, options.database, options.table, *columns))


def _explain(options: argparse.Namespace) -> None:
    from lamella.explain import page, report, terminal

    with _open(options.database, read_only=True) as connection:
        found = report.explain(connection, options.sql)
    print(terminal.draw(found))
    if options.html:
        Path(options.html).write_text(page.draw(found), encoding="utf-8")
