"""The needle workload: its data, its 16 queries, and fresh values for them."""

import random
import re
from datetime import datetime, timedelta
from pathlib import Path

import duckdb

TABLES = ("events", "stores", "products", "tickets")
_HERE = Path(__file__).parent
_COUNTRIES = ["IN", "US", "BR", "DE", "GB", "JP", "FR", "MX", "ID", "NG", "CA", "NZ"]


def read_queries(path: Path) -> dict[str, str]:
    """Each query follows a comment that begins with its name."""
    return dict(re.findall(r"^-- (\w+): .*\n(.*);$", path.read_text(), re.MULTILINE))


QUERIES = read_queries(_HERE / "queries.sql")


class Workload:
    """The data for one size and seed. Values for the queries differ from run to run. A subclass is another workload."""

    prefix = "rows"  # Of the folders that hold copies of the data.
    definitions = _HERE / "tables.sql"
    tables: tuple[str, ...] = TABLES  # The largest comes first.
    queries = QUERIES

    def __init__(self, rows: int, seed: int) -> None:
        self.rows, self.seed = rows, seed
        self._random = random.Random()
        self._drawn: dict[str, set[str]] = {name: set() for name in self.queries}
        self._generator = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._generator.execute(
            f"SET enable_progress_bar = false; SET VARIABLE rows = {rows}; SET VARIABLE seed = {seed}"
        )
        self._generator.execute(self.definitions.read_text())

    def write(self, folder: Path) -> None:
        """Writes each table that is not there yet as `<table>.parquet`, in order of arrival."""
        folder.mkdir(parents=True, exist_ok=True)
        for table in self.tables:
            if not (path := folder / f"{table}.parquet").exists():
                draft = folder / "draft"
                self._generator.execute(f"COPY {table}_source TO ? (FORMAT parquet)", [str(draft)])
                draft.rename(path)

    def draw(self, name: str) -> str:
        """The query with new values. None comes twice until nearly all have been used."""
        drawn = self._drawn[name]
        for _ in range(200):
            if (query := self.queries[name].format(**self._values())) not in drawn:
                break
        else:
            drawn.clear()
        drawn.add(query)
        return query

    def _values(self) -> dict[str, object]:
        below = self._random.randrange
        start = datetime(2026, 3, 1) + timedelta(seconds=below(30 * 86400 - 3600))
        ((event_id, absent_event_id, order_ref, trace_ids),) = self._generator.execute(
            f"SELECT event_id_of({below(self.rows)}), event_id_of({self.rows + below(10**9)}), "
            f"order_ref_of({below(0, self.rows, 100)}), "
            f"list_transform({[below(self.rows) for _ in range(20)]}::BIGINT[], lambda i: trace_id_of(i))"
        ).fetchall()
        return {
            "store": below(400),
            "t0": start,
            "t0_plus_1h": start + timedelta(hours=1),
            "amount": below(495),
            "country": self._random.choice(_COUNTRIES),
            "latency": below(200, 600),
            "user": below(self.rows // 20),
            "event_id": event_id,
            "absent_event_id": absent_event_id,
            "trace_ids": ", ".join(f"'{trace_id}'" for trace_id in trace_ids),
            "order_ref": order_ref,
            "product": below(200_000),
            "region": below(40),
            "percentile": below(100),
        }
