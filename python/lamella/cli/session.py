"""Runs statements and prints their results, for the shell and for scripts."""

import re
import shutil
import sys
import time
from collections.abc import Iterator

import duckdb

from lamella import counters, output, progress, statements
from lamella.quoting import literal
from lamella.text import counted, duration, printable

_BATCH_ROWS = 2048
_GIVES_TEXT = re.compile(r"(EXPLAIN|SHOW\s+CREATE)\b", re.IGNORECASE)
_MAY_GIVE_NOTICES = re.compile(r"(CREATE|ALTER|COMMIT)\b", re.IGNORECASE)


def report_error(error: BaseException) -> None:
    if isinstance(error, KeyboardInterrupt):
        message = "Cancelled"
    elif isinstance(error, duckdb.Error):
        message = str(error)
    elif isinstance(error, OSError) and error.filename:
        message = f"Error: {error.filename}: {error.strerror}"
    elif isinstance(error, UnicodeError):
        message = f"Error: the text is not UTF-8: {error}"
    else:
        message = f"Error: {error}"
    print(printable("\n".join([message, *getattr(error, "__notes__", [])]), keep="\n"), file=sys.stderr)


class Session:
    def __init__(self, connection: duckdb.DuckDBPyConnection, result_format: str, shows_stats: bool) -> None:
        self.connection = connection
        self.format = result_format
        self.shows_stats = shows_stats
        self._reported_scans: list[counters.Record] = []

    def run_script(self, script: str, file: str | None = None) -> None:
        """Stops at the first statement that fails."""
        for statement in statements.split(script):
            try:
                self.run(statement.text)
            except duckdb.Error as error:
                if file:
                    error.add_note(f"in the statement at {file}, line {statement.line}")
                raise

    def run(self, statement: str) -> None:
        started = time.perf_counter()
        as_text = output.cells_for(self.format)
        with progress.bar(self.connection):
            is_query = statements.is_query(self.connection, statement)
            names, rows = self._stream(statement, as_text) if is_query else self._complete(statement, as_text)

        if is_query or names not in (["Count"], ["Success"]):
            with progress.bar(self.connection, label=None):
                summary = [counted(self._print(statement, names, rows), "row")]
        else:
            summary = [counted(int(row[0]), "row") for row in rows if names == ["Count"] and row[0]] or ["OK"]
        if not is_query and _MAY_GIVE_NOTICES.match(statement):
            for (notice,) in self.connection.execute("FROM lamella_notices()").fetchall():
                print(printable(f"Notice: {notice}"), file=sys.stderr)
        if self.shows_stats:
            summary[0] += f" in {duration(time.perf_counter() - started)}"
            scans = counters.last(self.connection, "scans")
            if scans != self._reported_scans:  # Otherwise they are still those of an earlier query.
                self._reported_scans = scans
                summary.append(counters.describe_reads(scans))
            print("; ".join(summary), file=sys.stderr)

    def _stream(self, query: str, as_text: str) -> tuple[list[str], Iterator[output.Row]]:
        try:
            result = self.connection.execute(f"SELECT {as_text} FROM query({literal(query)})")
        except duckdb.Error as error:
            # The excerpt under the message would show the wrapping, not the user's query.
            error.args = (re.sub(r"\s*\n\nLINE \d+: .*\n *\^+\s*$", "", str(error)),)
            raise
        names = [column[0] for column in result.description]
        return names, (row for batch in iter(lambda: result.fetchmany(_BATCH_ROWS), []) for row in batch)

    def _complete(self, statement: str, as_text: str) -> tuple[list[str], Iterator[output.Row]]:
        result = self.connection.sql(statement)
        return result.columns, result.project(as_text).iter_rows()

    def _print(self, statement: str, names: list[str], rows: Iterator[output.Row]) -> int:
        count = 0

        def counting() -> Iterator[output.Row]:
            nonlocal count
            for row in rows:
                count += 1
                yield row

        is_text = self.format == "table" and _GIVES_TEXT.match(statement)
        if self.format == "table" and not is_text and sys.stdout.isatty():
            lines = output.table(names, counting(), shutil.get_terminal_size().columns)
        else:
            lines = (output.plain if is_text else output.FORMATS[self.format])(names, counting())
        for line in map(printable, lines) if self.format == "csv" and sys.stdout.isatty() else lines:
            sys.stdout.write(line + "\n")
        sys.stdout.flush()
        return count
