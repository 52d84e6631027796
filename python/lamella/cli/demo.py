"""`lamella demo`: an events table, and a query for each way of skipping."""

import time

import duckdb

from lamella import counters, output, progress
from lamella.text import duration

_TABLE = """\
CREATE TABLE events (
    ts DateTime, store_id Int32, event_id Int64, status Int16, amount Float64, message String,
    INDEX by_id (event_id) USING GLOBAL_POINT,
    INDEX by_text message TYPE ngrambf_v1
) ENGINE = MergeTree ORDER BY (store_id, ts)"""

_FILL = """
CREATE TEMP MACRO event_id_of(i) AS (hash(i, 'id') >> 1)::BIGINT;
CREATE TEMP MACRO order_of(i) AS 'ORD-' || upper(md5(i::VARCHAR)[:10]);
CREATE TABLE stores AS SELECT i::INTEGER AS store_id, 'store ' || i AS name FROM range(400) AS numbers(i);
INSERT INTO events
SELECT TIMESTAMP '2026-03-01' + to_seconds(i * 2592000 // {rows}), hash(i, 'store') % 400, event_id_of(i),
       if(hash(i, 'status') % 200 = 0, 500, 200), hash(i, 'amount') % 50000 / 100,
       ['served from cache', 'served by upstream', 'basket updated', 'upstream timeout'][1 + i % 4]
           || ' on web-' || hash(i, 'host') % 240 || if(i % 100 = 0, ' for ' || order_of(i), '')
FROM range({rows}) AS numbers(i);
OPTIMIZE TABLE events FINAL
"""

_QUERIES = {
    "One store's day: binary search on the sort key": (
        "SELECT count(*) AS events, max(amount) AS largest FROM events\n"
        "WHERE store_id = 42 AND ts >= '2026-03-10' AND ts < '2026-03-11'"
    ),
    "One id, outside the key: the point index": "SELECT * FROM events WHERE event_id = {event_id}",
    "One rare substring: the text index": "SELECT ts, message FROM events WHERE message LIKE '%{order}%'",
    "A join: its keys prune like a condition": (
        "SELECT count(*) AS events, max(amount) AS largest FROM events JOIN stores USING (store_id)\n"
        "WHERE name = 'store 7'"
    ),
    "No index helps: each step decodes only the rows that the last one kept": (
        "SELECT count(*) AS failures, max(message) AS message FROM events WHERE amount > 490 AND status = 500"
    ),
}


def run_demo(connection: duckdb.DuckDBPyConnection, rows: int) -> None:
    print(f"{_TABLE};\n", flush=True)
    started = time.perf_counter()
    with progress.bar(connection, "loading"):
        connection.execute(_TABLE)
        connection.execute(_FILL.format(rows=rows))
    print(f"-- Loaded {rows:,} events in {duration(time.perf_counter() - started)}")

    needle = rows // 200 * 100
    ((event_id, order),) = connection.execute(f"SELECT event_id_of({needle}), order_of({needle})").fetchall()
    for title, template in _QUERIES.items():
        query = template.format(event_id=event_id, order=order)
        started = time.perf_counter()
        answer = connection.execute(query).fetchall()
        seconds = time.perf_counter() - started
        names = [column[0] for column in connection.description]
        print(f"\n-- {title}\n{query};")
        print(*output.table(names, ([None if cell is None else str(cell) for cell in row] for row in answer)), sep="\n")
        print(f"{duration(seconds)}; {counters.describe_reads(counters.last(connection, 'scans'))}", flush=True)
