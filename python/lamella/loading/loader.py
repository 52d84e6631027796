"""Loads files in one transaction.

A first try goes by a sample of each large file, and fails at any value that does not fit what was chosen. Only then are
the files examined whole, to choose again and to find the bad rows.
"""

import contextlib
import csv
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import duckdb

from lamella import progress
from lamella.errors import InputError
from lamella.loading import inputs, records, staging, target
from lamella.loading.inference import Survey
from lamella.loading.notes import Notes
from lamella.loading.options import LoadOptions
from lamella.loading.sources import Source, open_source
from lamella.loading.transfer import BadRow, Transfer, match_columns, require_distinct_names
from lamella.quoting import literal, table_reference
from lamella.text import counted, printable

_CAUSED_BY_DATA = (InputError, duckdb.ConstraintException, duckdb.ConversionException, duckdb.InvalidInputException)
_NOTHING_LOADED = "Nothing was loaded. With --rejects FILE, bad rows go to that file and the rest are loaded."


def load_files(connection: duckdb.DuckDBPyConnection, table: str, patterns: list[str], options: LoadOptions) -> str:
    """Returns a line that says what was done."""
    files = inputs.expand(connection, patterns)
    if options.rejects and str(Path(options.rejects).resolve()) in (file.address for file in files):
        raise InputError(f"--rejects {options.rejects} would overwrite a file that is being loaded")
    with tempfile.TemporaryDirectory(prefix="lamella-") as scratch:
        load = Load(connection, table_reference(table), options)
        try:
            for i, file in enumerate(files):
                load.add(file, Path(scratch) / f"{i}.input")
            return printable(load.run())
        finally:
            load.notes.tell()


class Load:
    """`table` is in SQL's spelling. Only a load that `is_watched` shows progress, and stops at Ctrl-C."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, table: str, options: LoadOptions, *, is_watched: bool = True
    ) -> None:
        self.connection, self.table, self.options, self._is_watched = connection, table, options, is_watched
        self.loaded = 0
        self.earlier_rejects = 0  # Bad rows that --rejects holds from earlier pieces of a stream.
        self.transfers: list[Transfer] = []
        self.notes = Notes()
        self.columns = target.existing_columns(connection, table)
        self.memory = inputs.Memory(connection, table if self.columns and options.new_only else None)
        self.sources: list[Source] = []
        self.to_remember: list[str] = []

    def add(self, file: inputs.Input, path: Path) -> None:
        if self.memory.is_unchanged(file):
            return
        with self._working(f"opening {file.name}"):
            staging.fetch(self.connection, file, path)
            if self.options.new_only:
                if not (record := self.memory.record_if_new(file, path)):
                    return
                self.to_remember.append(record)
            self.sources.append(open_source(self.connection, file, path, self.columns, self.options, self.notes))

    def run(self) -> str:
        if not self.sources:
            return f"{self.table} has had all these files already; nothing was added"
        settled = len(self.notes)
        if self.columns:  # A default such as today() is computed in the table's zone.
            ((zone, _),) = Counter(column.zone for column in self.columns.values()).most_common(1)
            self.connection.execute(f"SET TimeZone = {literal(zone)}")
        try:
            return self._try(carefully=False)
        except _CAUSED_BY_DATA:
            del self.notes[settled:]
        return self._try(carefully=True)

    @contextlib.contextmanager
    def _working(self, label: str) -> Iterator[None]:
        """Shows progress, and makes DuckDB's errors speak of the user's files, not of staged ones or generated SQL."""
        try:
            with progress.bar(self.connection, label) if self._is_watched else contextlib.nullcontext():
                yield
        except duckdb.Error as error:
            message = str(error)
            for source in self.sources:
                if str(source.path.with_suffix(".marked")) in message and (found := records.line_of_error(message)):
                    line, text = found
                    field = source.fields[min(text.split('"')[0].count(source.delimiter), source.own_fields - 1)]
                    cause = (
                        "a quote is not closed, or text follows it"
                        if "quote" in message.split("Possible")[0]
                        else "the row has far too many fields, or is too long"
                    )
                    line += source.file.lines_before
                    raise InputError(f"{source.name}, line {line}, column {field.name}: {cause}") from None
                message = message.replace(str(source.path), source.name)
            error.args = (message.split("\n\nLINE ")[0].split("\nPossible fixes")[0],)
            raise

    def _plan(self, carefully: bool) -> tuple[str | None, list[Transfer]]:
        """The statement that creates the table, if it is new, and a transfer for each file."""
        options = self.options
        for source in self.sources:
            source.examine(whole=carefully)
            require_distinct_names(source)
        if not self.columns:
            columns, ways = target.new_columns(self.sources, options)
            return target.create_statement(self.table, columns, options), [
                Transfer(one, columns, cells) for one, cells in ways
            ]
        if options.order_by or options.partition_by or options.point_index or options.types:
            self.notes.append(
                f"{self.table} exists, so --order-by, --partition-by, --point-index and --type have no effect"
            )
        transfers = []
        for source in self.sources:
            cells = match_columns(source, self.columns)
            transfers.append(
                Transfer(Survey(source, {i: self.columns[name].kind for name, i in cells.items()}), self.columns, cells)
            )
        return None, transfers

    def _check(self, transfers: list[Transfer]) -> Counter[str]:
        """Fails on the first bad row, or writes them all to --rejects. Returns how many each file has."""
        rejected: Counter[str] = Counter()
        with contextlib.ExitStack() as stack:
            if rejects := self.options.rejects:
                mode = "a" if self.earlier_rejects else "w"
                file = Path(rejects).open(mode, encoding="utf-8", errors="backslashreplace", newline="")  # noqa: SIM115
                out = csv.writer(stack.enter_context(file))
                out.writerows([] if self.earlier_rejects else [BadRow._fields])
            for transfer in transfers:
                with self._working(f"checking {transfer.source.name}"):
                    for row in transfer.bad_rows():
                        if not rejects:
                            column = f", column {row.column}" if row.column else ""
                            place = f"{row.file}, {transfer.source.unit} {row.line}{column}"
                            raise InputError(f"{place}: {row.problem}" + f"\n{_NOTHING_LOADED}" * self._is_watched)
                        out.writerow(row)
                        rejected[row.file] += 1
        return rejected

    def _try(self, *, carefully: bool) -> str:
        with self._working("reading the values"):
            create, transfers = self._plan(carefully)
        rejected = self._check(transfers if carefully else [])
        if create or self.to_remember or len(transfers) > 1:
            self.connection.begin()
            try:
                loaded = self._write(create, transfers, rejected)
            except BaseException:
                self.connection.rollback()
                raise
            self.connection.commit()
        else:  # A statement that commits by itself can share its part with those of other connections.
            loaded = self._write(create, transfers, rejected)
        self.loaded, self.transfers = loaded, transfers
        self.earlier_rejects += rejected.total()
        notices = self.connection.execute("FROM lamella_notices()").fetchall()
        if any("the statement was skipped" in notice for (notice,) in notices):
            return f"{self.table} has had the load {self.options.token} already; nothing was added"
        self.notes += [create] if create else []
        wrote = f"; wrote {counted(rejected.total(), 'bad row')} to {self.options.rejects}" if rejected else ""
        return f"Loaded {counted(loaded, 'row')} into {self.table}{wrote}"

    def _write(self, create: str | None, transfers: list[Transfer], rejected: Counter[str]) -> int:
        connection, token = self.connection, self.options.token
        if create:
            connection.execute(create)
        if token:
            # One token covers all the files. Tables hold the tokens of earlier loads with this suffix.
            connection.execute(f"SET insert_deduplication_token = {literal(f'{token}:0')}")
            connection.execute("SET lamella_token_spans_transaction = true")
        loaded = 0
        for transfer in transfers:
            with self._working(f"loading {transfer.source.name}"):
                loaded += transfer.insert(self.table, skips_bad_rows=transfer.source.name in rejected)
        if self.to_remember:
            now = inputs.Memory(connection, self.table)
            for source in self.sources:
                inputs.require_unchanged(source.file)
                if now.knows(source.file):
                    raise InputError(f"another load has just added {source.name}; run this one again")
            connection.execute("CALL lamella_remember_files(?, ?)", [self.table, self.to_remember])
        return loaded
