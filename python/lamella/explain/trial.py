"""Tries indexes on a scratch copy of a table's first granules, so that none is advised that would not help."""

import contextlib
import tempfile
from collections.abc import Iterator

import duckdb

from lamella.counters import Record, last
from lamella.quoting import identifier, literal

_GRANULES = 16
_MOST_ROWS = 1 << 18
_SAMPLE = "lamella_trial.sample"


class Trial:
    def __init__(self, connection: duckdb.DuckDBPyConnection, condition: str) -> None:
        self._connection, self._condition = connection, condition

    def bytes_a_row(self, indexes: list[str]) -> float | None:
        """What the indexes take together, or None if they leave most granules to be read."""
        self._connection.begin()
        try:
            for number, index in enumerate(indexes):
                self._connection.execute(f"ALTER TABLE {_SAMPLE}_indexed ADD INDEX i{number} {index}")
            self._connection.execute(f"INSERT INTO {_SAMPLE}_indexed FROM {_SAMPLE}")
            self._connection.execute(f"SELECT count(*) FROM {_SAMPLE}_indexed WHERE {self._condition}").fetchall()
            scan = last(self._connection, "scans")[0]
            ((size,),) = self._connection.execute(
                f"SELECT sum(bytes) FROM lamella_indexes('{_SAMPLE}_indexed')"
            ).fetchall()
            return float(size / scan["rows_total"]) if scan["granules_read"] <= scan["granules_total"] / 2 else None
        except duckdb.DatabaseError:  # Such as for an index that the type cannot have.
            return None
        finally:
            self._connection.rollback()


@contextlib.contextmanager
def trial_of(
    connection: duckdb.DuckDBPyConnection, table: str, columns: list[str], scan: Record, condition: str
) -> Iterator[Trial]:
    granule = min(_MOST_ROWS // 4, max(1, scan["rows_total"] // scan["granules_total"]))
    named = [name for name in columns if name.replace('"', '""').casefold() in condition.casefold()]
    with tempfile.TemporaryDirectory(prefix="lamella-") as scratch:
        connection.execute(f"ATTACH {literal(scratch)} AS lamella_trial (TYPE lamella, BACKGROUND false)")
        try:
            connection.execute(
                f"CREATE TABLE {_SAMPLE} SETTINGS index_granularity = {granule} AS "
                f"SELECT {', '.join(map(identifier, named or columns))} FROM {table} "
                f"LIMIT {min(_MOST_ROWS, _GRANULES * granule)}; CREATE TABLE {_SAMPLE}_indexed AS {_SAMPLE}"
            )
            yield Trial(connection, condition)
        finally:
            connection.execute("DETACH lamella_trial")
