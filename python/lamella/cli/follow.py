"""`lamella load --follow`: loads a stream in pieces, each a commit of the whole records that have arrived."""

import os
import re
import select
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import duckdb

from lamella.errors import InputError
from lamella.loading import staging
from lamella.loading.inputs import STANDARD_INPUT, Input
from lamella.loading.loader import Load
from lamella.loading.options import LoadOptions
from lamella.loading.sources import Delimited, Json, Source, open_source
from lamella.quoting import table_reference
from lamella.text import counted, printable

_COMMIT_SECONDS = 1.0
_COMMIT_BYTES = 16 << 20
_LONGEST_RECORD_BYTES = 64 << 20
_POLL_SECONDS = 0.1
_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def follow(connection: duckdb.DuckDBPyConnection, table: str, files: list[str], options: LoadOptions) -> str:
    """Returns a line that says what was done."""
    if files != ["-"]:
        raise InputError(
            "--follow reads standard input, so give - as the only FILE; for a file, pipe `tail -F` into it"
        )
    if options.token or options.new_only:
        raise InputError("--follow cuts a stream by the clock, so it cannot take --token or --new-only")
    with tempfile.TemporaryDirectory(prefix="lamella-") as scratch:
        stream = _Stream(connection, table_reference(table), options, Path(scratch) / "0.input")
        try:
            for data, is_last in _arrivals():
                stream.take(data, is_last)
        except (InputError, duckdb.Error) as error:
            error.add_note(f"The first {counted(stream.lines, 'line')} were loaded, and no later one.")
            raise
    if stream.pending.strip():
        print(f"{STANDARD_INPUT}: left out a last record that had not ended", file=sys.stderr)
    wrote = f"; wrote {counted(stream.rejected, 'bad row')} to {options.rejects}" if stream.rejected else ""
    return printable(f"Loaded {counted(stream.loaded, 'row')} into {stream.table}{wrote}")


def _arrivals() -> Iterator[tuple[bytes, bool]]:
    """The bytes that are due for a commit, and whether the input has ended. SIGUSR1 makes them due at once."""
    heard: list[int] = []
    for number in (*_STOPPING, signal.SIGUSR1):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda number, _: heard.append(number))
    source, data, due = sys.stdin.fileno(), bytearray(), time.monotonic() + _COMMIT_SECONDS
    while True:
        has_heard = bool(heard)
        # After a signal, what the pipe still holds has arrived too.
        is_readable = select.select([source], [], [], 0 if has_heard else _POLL_SECONDS)[0]
        if is_readable:
            if not (more := os.read(source, 1 << 20)):
                yield bytes(data), True
                return
            data += more
        if (has_heard and not is_readable) or time.monotonic() >= due or len(data) >= _COMMIT_BYTES:
            signals = [heard.pop() for _ in range(len(heard) if has_heard else 0)]
            due = time.monotonic() + _COMMIT_SECONDS
            yield bytes(data), False
            data.clear()
            if set(signals) & set(_STOPPING):
                return


class _Stream:
    """The first piece settles the format and the header for all, and any piece the spelling of dates and numbers."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, table: str, options: LoadOptions, path: Path) -> None:
        self._connection, self.table, self._options, self._path = connection, table, options, path
        self._first: Source | None = None
        self._header = b""
        self._told: set[str] = set()
        self.pending = b""
        self.lines = self.loaded = self.rejected = 0

    def take(self, data: bytes, is_last: bool) -> None:
        self.pending += data
        if not self._first and (b"\0" in self.pending[:64] or self.pending.startswith((b"\x1f\x8b", b"\x28\xb5"))):
            raise InputError("--follow takes lines of CSV, TSV or JSON, uncompressed and not in UTF-16")
        end = len(self.pending) if is_last else self._end_of_records()
        piece, rest = self.pending[:end], self.pending[end:]
        if len(rest) > _LONGEST_RECORD_BYTES:
            raise InputError(f"{STANDARD_INPUT} has a record of more than 64 MiB, or a quote that is not closed")
        if piece.strip() and (self._first or is_last or self._has_row(piece)):
            self._load(piece)
            self.pending, self.lines = rest, self.lines + len(piece.splitlines())

    def _is_json(self) -> bool:
        return isinstance(self._first, Json) if self._first else self.pending.lstrip(b"\xef\xbb\xbf \r\n")[:1] == b"{"

    def _has_row(self, piece: bytes) -> bool:
        """A header alone does not show what its columns hold."""
        above = (self._options.skip or 0) + (not self._options.no_header and not self._is_json())
        return len(piece.strip().splitlines()) > above

    def _end_of_records(self) -> int:
        dialect = self._first.layout.dialect if isinstance(self._first, Delimited) else None
        if self._is_json() or (dialect and not dialect.quote):
            return self.pending.rfind(b"\n") + 1
        # Only a quote at the start of a field can hide a line end.
        edge = rb"\n" + re.escape((dialect.delimiter if dialect else self._options.delimiter or ",;\t|").encode())
        records = re.match(rb'(?:(?:[^"\n]++|(?<=[^%b])"|"(?:[^"]++|"")*+")*+\n)*+' % edge, self.pending)
        return records.end() if records else 0

    def _load(self, piece: bytes) -> None:
        load = Load(self._connection, self.table, self._options, is_watched=False)
        load.earlier_rejects = self.rejected
        self._path.write_bytes(self._header + piece)
        file = Input(STANDARD_INPUT, "-", "", self.lines - len(self._header.splitlines()))
        arguments = (self._connection, file, self._path, self._options, load.notes)
        if self._first:
            staging.make_utf8(file.name, self._path, self._options.encoding, load.notes)
        if isinstance(self._first, Delimited):
            load.sources.append(Delimited(*arguments).with_layout(self._first.layout))
        elif self._first:
            load.sources.append(Json(*arguments))
        else:
            self._first = open_source(self._connection, file, self._path, load.columns, self._options, load.notes)
            load.sources.append(self._first)
            if isinstance(self._first, Delimited):
                self._header = b"".join(piece.splitlines(keepends=True)[: self._first.layout.first_line - 1])
        try:
            load.run()
        finally:
            load.notes[:] = [note for note in load.notes if note not in self._told]
            self._told.update(load.notes)
            load.notes.tell()
        self.loaded, self.rejected = self.loaded + load.loaded, load.earlier_rejects
        survey = load.transfers[0].survey
        self._options = replace(self._options, date_order=survey.order, decimal=survey.mark)
        # The table exists by now.
        self._options = replace(self._options, order_by=None, partition_by=None, point_index=(), types=())
