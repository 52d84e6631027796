"""The table of the benchmarks on MinIO: many tablets, and an id that says nothing of its tablet."""

from pathlib import Path

import duckdb

import lamella
from bench.s3.server import BUCKET

LOCATION = f"s3://{BUCKET}/events"
OFFLINE = {"autoinstall_known_extensions": False}


def insert_statement(first: int, end: int) -> str:
    """Ten rows in a row are one user's."""
    return f"""INSERT INTO events SELECT range // 10, hash(range), TIMESTAMP '2026-01-01' + to_seconds(range),
                                         'event ' || range FROM range({first}, {end})"""


def load(tablets: int, rows: int, cache: Path, location: str = LOCATION) -> None:
    with lamella.connect(location, config=OFFLINE, cache_dir=str(cache), background=False) as con:
        con.execute(f"""
            CREATE TABLE events (user_id BIGINT, event_id UBIGINT, ts TIMESTAMP, note VARCHAR,
                                 INDEX by_event (event_id) USING GLOBAL_POINT)
            ENGINE = MergeTree ORDER BY (user_id, ts) DISTRIBUTED BY HASH(user_id) BUCKETS {tablets};
            {insert_statement(0, rows)};
            OPTIMIZE TABLE events""")


def event_id_of(row: int) -> int:
    return int(duckdb.connect(config={**OFFLINE}).execute("SELECT hash(?::BIGINT)", [row]).fetchall()[0][0])
