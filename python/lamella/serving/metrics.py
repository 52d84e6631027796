"""`GET /metrics`, in Prometheus's text format."""

import bisect
import itertools
import resource
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import duckdb

from lamella.quoting import identifier

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_BUCKETS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 30]

Labels = tuple[tuple[str, object], ...]


class Metrics:
    """The event loop's."""

    def __init__(self) -> None:
        self._requests: Counter[Labels] = Counter()
        self._rows: Counter[Labels] = Counter()
        self._rejected: Counter[Labels] = Counter()
        self._durations: dict[str, tuple[list[int], list[float]]] = {}

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests[("route", route), ("status", status)] += 1
        counts, total = self._durations.setdefault(route, ([0] * (len(_BUCKETS) + 1), [0]))
        counts[bisect.bisect_left(_BUCKETS, seconds)] += 1
        total[0] += seconds

    def count_rows(self, route: str, rows: int, rejected: int = 0) -> None:
        self._rows[(("route", route),)] += rows
        self._rejected[(("route", route),)] += rejected

    def lines(self, queue_requests: int, queue_bytes: int) -> Iterator[str]:
        yield from _family("lamella_requests_total", "counter", "Requests that were answered.", self._requests)
        yield from _family("lamella_rows_total", "counter", "Rows that were committed.", self._rows)
        yield from _family("lamella_rejected_rows_total", "counter", "OTLP records that were left out.", self._rejected)
        yield from _family("lamella_queue_requests", "gauge", "Requests that are under way.", {(): queue_requests})
        yield from _family("lamella_queue_bytes", "gauge", "The size of their bodies.", {(): queue_bytes})
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
        yield from _family("process_resident_memory_bytes", "gauge", "The memory in use.", {(): resident})
        yield from _family("lamella_request_seconds", "histogram", "The time until a request was answered.", {})
        for route, (counts, total) in self._durations.items():
            for bound, count in zip([*_BUCKETS, "+Inf"], itertools.accumulate(counts), strict=True):
                yield _sample("lamella_request_seconds_bucket", (("route", route), ("le", bound)), count)
            yield _sample("lamella_request_seconds_sum", (("route", route),), total[0])
            yield _sample("lamella_request_seconds_count", (("route", route),), sum(counts))


def lines_of_tables(connection: duckdb.DuckDBPyConnection) -> list[str]:
    parts: dict[Labels, float] = {}
    with connection.cursor() as cursor:
        own = "SELECT schema_name, table_name FROM duckdb_tables() WHERE sql NOT LIKE '%ENGINE = Parquet(%'"
        for schema, table in cursor.execute(own).fetchall():
            count = cursor.execute(
                "SELECT count(*) FROM lamella_parts(?)", [f"{identifier(schema)}.{identifier(table)}"]
            )
            parts[("schema", schema), ("table", table)] = count.fetchall()[0][0]
        jobs = "SELECT count(*) FILTER (state = 'behind'), count(*) FILTER (failures > 0) FROM lamella_upkeep()"
        ((behind, failing),) = cursor.execute(jobs).fetchall()
    return [
        *_family("lamella_parts", "gauge", "The live parts of a table.", parts),
        *_family("lamella_slowed_tables", "gauge", "Tables whose writers wait for merges.", {(): behind}),
        *_family("lamella_failing_jobs", "gauge", "Background jobs whose last try failed.", {(): failing}),
    ]


def _family(name: str, kind: str, meaning: str, samples: Mapping[Labels, float]) -> Iterator[str]:
    yield f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n"
    yield from (_sample(name, labels, value) for labels, value in samples.items())


def _sample(name: str, labels: Labels, value: float) -> str:
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    listed = ",".join(f'{label}="{str(text).translate(escapes)}"' for label, text in labels)
    return f"{name}{{{listed}}} {value}\n" if labels else f"{name} {value}\n"
