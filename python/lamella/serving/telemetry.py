"""OpenTelemetry's logs and traces: their tables, and the answers that OTLP/HTTP prescribes."""

import json
import re
import threading
import time
from dataclasses import dataclass

import duckdb

from lamella.errors import InputError
from lamella.loading.target import existing_columns
from lamella.quoting import identifier
from lamella.serving.refusals import RefusalError

PROTOBUF, JSON = "application/x-protobuf", "application/json"

_TIME, _MAP = "TIMESTAMP_NS TIME ZONE 'UTC'", "MAP(VARCHAR, VARCHAR)"
_ORIGIN = f"""
    ResourceSchemaUrl VARCHAR, ResourceAttributes {_MAP}, ResourceDroppedAttributesCount UINTEGER,
    ScopeSchemaUrl VARCHAR, ScopeName VARCHAR, ScopeVersion VARCHAR, ScopeAttributes {_MAP},
    ScopeDroppedAttributesCount UINTEGER, DroppedAttributesCount UINTEGER"""
_TABLES = {
    "logs": f"""(
        Timestamp {_TIME}, ObservedTimestamp {_TIME}, TraceId VARCHAR, SpanId VARCHAR, TraceFlags UTINYINT,
        SeverityText VARCHAR, SeverityNumber UTINYINT, ServiceName VARCHAR, Body VARCHAR, LogAttributes {_MAP},
        EventName VARCHAR, {_ORIGIN},
        INDEX by_trace (TraceId) USING GLOBAL_POINT, INDEX by_text Body TYPE ngrambf_v1
    ) ENGINE = MergeTree ORDER BY (toStartOfFiveMinutes(Timestamp), ServiceName, Timestamp)""",
    "traces": f"""(
        Timestamp {_TIME}, TraceId VARCHAR, SpanId VARCHAR, ParentSpanId VARCHAR, TraceState VARCHAR, Flags UINTEGER,
        SpanName VARCHAR, SpanKind VARCHAR, ServiceName VARCHAR, SpanAttributes {_MAP}, Duration BIGINT,
        StatusCode VARCHAR, StatusMessage VARCHAR,
        "Events.Timestamp" TIMESTAMP_NS[], "Events.Name" VARCHAR[], "Events.Attributes" {_MAP}[],
        "Events.DroppedAttributesCount" UINTEGER[], DroppedEventsCount UINTEGER,
        "Links.TraceId" VARCHAR[], "Links.SpanId" VARCHAR[], "Links.TraceState" VARCHAR[], "Links.Attributes" {_MAP}[],
        "Links.DroppedAttributesCount" UINTEGER[], "Links.Flags" UINTEGER[], DroppedLinksCount UINTEGER, {_ORIGIN},
        INDEX by_trace (TraceId) USING GLOBAL_POINT, INDEX by_text StatusMessage TYPE ngrambf_v1
    ) ENGINE = MergeTree ORDER BY (ServiceName, SpanName, Timestamp)""",
}
_REJECTED = {"logs": "rejectedLogRecords", "traces": "rejectedSpans"}
# A column that is added to a table gets its field's values after at most so long.
_REFRESH_SECONDS = 1


@dataclass(frozen=True)
class Stored:
    rows: int
    rejected: int
    problem: str


class Tables:
    """A table that exists is used as it is, and gets the fields that it has columns for. Thread-safe."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, retention: str | None) -> None:
        self._ttl = f"Timestamp + INTERVAL {_seconds_of(connection, retention)} SECOND" if retention else ""
        self._lock = threading.Lock()
        self._inserts: dict[str, tuple[float, str]] = {}
        for signal in _TABLES:
            if self._ttl and existing_columns(connection, f"otel_{signal}"):
                self._keep_retention(connection, f"otel_{signal}")

    def _keep_retention(self, connection: duckdb.DuckDBPyConnection, table: str) -> None:
        """Changing a TTL rewrites the table, so that is done only if it differs."""
        ((definition,),) = connection.execute(f"SHOW CREATE TABLE {table}").fetchall()
        if not re.search(rf"\nTTL .*\b{self._ttl.split()[-2]}\b", definition):
            connection.execute(f"ALTER TABLE {table} MODIFY TTL {self._ttl}")

    def store(self, cursor: duckdb.DuckDBPyConnection, signal: str, bodies: list[bytes], is_json: bool) -> list[Stored]:
        """All of the requests, or none."""
        try:
            try:
                ((rows,),) = cursor.execute(self._insert(cursor, signal), [bodies, is_json]).fetchall()
            except (duckdb.CatalogException, duckdb.BinderException):
                self._inserts.pop(signal, None)  # The table was dropped or altered.
                ((rows,),) = cursor.execute(self._insert(cursor, signal), [bodies, is_json]).fetchall()
        except duckdb.OutOfRangeException as error:
            raise RefusalError(413, str(error)) from error
        outcomes = cursor.execute("FROM lamella_otlp_outcomes()").fetchall() or [(0, 0, "")] * len(bodies)
        # A statement stores nothing if the table has had its token, and need not even decode the request.
        return [Stored(min(rows, decoded), rejected, problem) for decoded, rejected, problem in outcomes]

    def _insert(self, cursor: duckdb.DuckDBPyConnection, signal: str) -> str:
        with self._lock:
            due, statement = self._inserts.get(signal, (0, ""))
            if time.monotonic() < due:
                return statement
            table, source = f"otel_{signal}", f"lamella_otlp('{signal}', $1, $2)"
            if not (columns := existing_columns(cursor, table)):
                ttl = f"TTL {self._ttl}" if self._ttl else ""
                settings = "SETTINGS time_zone = 'UTC', ttl_only_drop_parts = 1"
                cursor.execute(
                    f"CREATE TABLE {table} {_TABLES[signal]} PARTITION BY toDate(Timestamp) {ttl} {settings}"
                )
                columns = existing_columns(cursor, table)
            known = {name.casefold() for name in columns}
            fields = cursor.execute(f"DESCRIBE FROM {source}", [[b""], False]).fetchall()
            listed = ", ".join(identifier(name) for name, *_ in fields if name.casefold() in known)
            if not listed:
                raise RefusalError(503, f"table {table} has none of OpenTelemetry's columns; rename or drop it")
            statement = f"INSERT INTO {table} ({listed}) SELECT {listed} FROM {source}"
            self._inserts[signal] = (time.monotonic() + _REFRESH_SECONDS, statement)
            return statement


def _seconds_of(connection: duckdb.DuckDBPyConnection, retention: str) -> int:
    ((seconds,),) = connection.execute("SELECT epoch(TRY_CAST(? AS INTERVAL))", [retention]).fetchall()
    if not seconds or seconds < 1 or not re.search(r"[a-ln-z]", retention.lower()):  # 3m could be months.
        raise InputError(f"--retention {retention} is not a time with a clear unit, such as '30 days' or 12h")
    return int(seconds)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _field(number: int, value: bytes) -> bytes:
    return bytes([number << 3 | 2]) + _varint(len(value)) + value


def success(signal: str, stored: Stored, content_type: str) -> bytes:
    """An ExportLogsServiceResponse, or its twin for traces."""
    if content_type == JSON:
        partial = {_REJECTED[signal]: str(stored.rejected), "errorMessage": stored.problem}
        return json.dumps({"partialSuccess": partial} if stored.rejected else {}).encode()
    return (
        _field(1, b"\x08" + _varint(stored.rejected) + _field(2, stored.problem.encode())) if stored.rejected else b""
    )


def failure(message: str) -> bytes:
    """A google.rpc.Status in protobuf."""
    return _field(2, message.encode(errors="replace"))
