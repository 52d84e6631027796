"""The engines of the needle workload. Each keeps its copy of the data in a folder of its own."""

import json
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from bench.workload import TABLES

_EVENTS = """
CREATE TABLE events (
    ts DateTime, store_id Int32, user_id Int32, event_id Int64, trace_id String, product_id Int32,
    event_type LowCardinality(String), status Int16, country LowCardinality(String), latency_ms Int32,
    amount Float64, url String, payload String,
    {id_indexes},
    INDEX payload_text payload TYPE ngrambf_v1(4, 32768, 2, 0) GRANULARITY 1
) ENGINE = MergeTree ORDER BY (store_id, ts)"""
_SMALL_TABLES = [
    "CREATE TABLE stores (store_id Int32, store_name String, region Int32) ENGINE = MergeTree ORDER BY store_id",
    "CREATE TABLE products (product_id Int32, category Int32) ENGINE = MergeTree ORDER BY product_id",
    "CREATE TABLE tickets (queue Int32, event_id Int64) ENGINE = MergeTree ORDER BY tuple()",
]
_IDS = ("event_id", "trace_id", "user_id")
CONFIG: dict[str, Any] = {"autoinstall_known_extensions": False}


class Answer(NamedTuple):
    seconds: float
    rows: list[tuple[Any, ...]]
    scans: list[dict[str, Any]]  # Lamella's counters.


def sql_text(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def _merge_tree_load(id_index: str, read: str, source: Path) -> list[str]:
    indexes = ", ".join(f"INDEX {column}_index ({column}) {id_index}" for column in _IDS)
    inserts = [f"INSERT INTO {t} SELECT * FROM {read}({sql_text(source / f'{t}.parquet')})" for t in TABLES]
    return [_EVENTS.format(id_indexes=indexes), *_SMALL_TABLES, *inserts, "OPTIMIZE TABLE events FINAL"]


def lamella_load_statements(source: Path) -> list[str]:
    return _merge_tree_load("USING GLOBAL_POINT", "read_parquet", source)


def _in_key_order(source: Path, table: str) -> str:
    return f"FROM {sql_text(source / f'{table}.parquet')}" + (" ORDER BY store_id, ts" if table == "events" else "")


class Engine(ABC):
    title: str
    unanswered: tuple[str, ...] = ()  # The names of queries that it is not asked.

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @abstractmethod
    def load(self, source: Path) -> None:
        """Builds the copy from `<table>.parquet` files."""

    @abstractmethod
    def run(self, query: str) -> Answer:
        """Times the query until its whole result has been delivered."""

    def stored_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())


class DuckDB(Engine):
    title = "DuckDB"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.connection = self._connect()
        self.connection.execute("SET enable_progress_bar = false")

    def _connect(self) -> duckdb.DuckDBPyConnection:
        return duckdb.connect(self.folder / "data.duckdb", config=CONFIG)

    def load(self, source: Path) -> None:
        for table in TABLES:
            self.connection.execute(f"CREATE TABLE {table} AS {_in_key_order(source, table)}")
        self.connection.execute("CHECKPOINT")

    def run(self, query: str) -> Answer:
        started = time.perf_counter()
        rows = self.connection.execute(query).fetchall()
        return Answer(time.perf_counter() - started, rows, [])


class DuckDBWithArt(DuckDB):
    title = "with ART"

    def load(self, source: Path) -> None:
        super().load(source)
        for column in _IDS:
            self.connection.execute(f"CREATE INDEX {column}_index ON events ({column})")
        self.connection.execute("CHECKPOINT")


class Parquet(DuckDB):
    title = "Parquet"

    def _connect(self) -> duckdb.DuckDBPyConnection:
        connection = super()._connect()
        connection.execute("SET parquet_metadata_cache = true")
        return connection

    def load(self, source: Path) -> None:
        for table in TABLES:
            file = sql_text(self.folder / f"{table}.parquet")
            self.connection.execute(f"COPY ({_in_key_order(source, table)}) TO {file}")
            self.connection.execute(f"CREATE VIEW {table} AS FROM {file}")


class Lamella(DuckDB):
    title = "Lamella"

    def _connect(self) -> duckdb.DuckDBPyConnection:
        import lamella  # Here, so that the peers' processes never see it.

        return lamella.connect(self.folder / "db", config=CONFIG)

    def load(self, source: Path) -> None:
        for statement in lamella_load_statements(source):
            self.connection.execute(statement)

    def run(self, query: str) -> Answer:
        from lamella import counters

        return super().run(query)._replace(scans=counters.last(self.connection, "scans"))

    def stored_bytes(self) -> int:
        """Of the live files. Those that merges replaced stay on disk for a grace period."""
        tables = self.connection.execute("SHOW TABLES").fetchall()
        files = " UNION ALL ".join(f"FROM lamella_files('{table}')" for (table,) in tables)
        return int(self.connection.execute(f"SELECT sum(bytes) FROM ({files})").fetchall()[0][0])


class ClickHouse(Engine):
    title = "ClickHouse"

    def __init__(self, folder: Path) -> None:
        from chdb import session

        super().__init__(folder)
        self._session = session.Session(str(folder / "data"))
        for statement in (
            "CREATE DATABASE IF NOT EXISTS bench",
            "USE bench",
            "SET session_timezone = 'UTC', output_format_json_quote_64bit_integers = 0",
            "SET enable_join_runtime_filters_index_analysis = 1",
        ):
            self._session.query(statement)

    def load(self, source: Path) -> None:
        for statement in _merge_tree_load("TYPE bloom_filter(0.001) GRANULARITY 1", "file", source):
            self._session.query(statement)

    def run(self, query: str) -> Answer:
        started = time.perf_counter()
        result = self._session.query(query, "JSONCompactEachRow").bytes()
        seconds = time.perf_counter() - started
        rows = [tuple(json.loads(line)) for line in result.splitlines()]
        if query.startswith("SELECT count(*)") and rows[0][0] == 0:  # Its maximum of nothing is 0 or '', not NULL.
            rows = [(0, *[None] * (len(rows[0]) - 1))]
        return Answer(seconds, rows, [])

    def stored_bytes(self) -> int:
        """Of the live parts. Those that merges replaced stay on disk for a grace period."""
        return int(
            self.run("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'bench'").rows[0][0]
        )


ENGINES: dict[str, type[Engine]] = {
    "lamella": Lamella,
    "clickhouse": ClickHouse,
    "duckdb": DuckDB,
    "art": DuckDBWithArt,
    "parquet": Parquet,
}
TITLES = {name: engine.title for name, engine in ENGINES.items()}
