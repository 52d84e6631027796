"""OTLP/HTTP, from OpenTelemetry's own SDK and as its specification words it."""

import gzip
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from client import ask, query
from google.rpc.status_pb2 import Status
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest, ExportLogsServiceResponse
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from bench.feeding.server import run_server
from support import connect, last_scan, records, rows, value

PROTOBUF, JSON = {"Content-Type": "application/x-protobuf"}, {"Content-Type": "application/json"}
NOW = time.time_ns() // 1000 * 1000 + 123
RESOURCE = Resource({"service.name": "caf\u00e9's", "pod": 7}, "https://example.test/resource")
SENT = {"text": 'a "b"\n\0', "int": -(2**63), "double": 0.1, "bool": True, "list": ["x", "y"]}
STORED = {"text": 'a "b"\n\0', "int": str(-(2**63)), "double": "0.1", "bool": "true", "list": '["x","y"]'}
ORIGIN = {
    "ServiceName": "caf\u00e9's",
    "ResourceSchemaUrl": "https://example.test/resource",
    "ResourceAttributes": {"pod": "7", "service.name": "caf\u00e9's"},
    "ResourceDroppedAttributesCount": 0,
    "ScopeSchemaUrl": "https://example.test/scope",
    "ScopeName": "tests",
    "ScopeVersion": "1.2",
    "ScopeAttributes": {"k": "v"},
    "ScopeDroppedAttributesCount": 0,
    "DroppedAttributesCount": 0,
}
SCOPE = ("tests", "1.2", "https://example.test/scope", {"k": "v"})


@pytest.fixture(scope="module")
def server(module_database):
    with run_server(module_database, "--retention", "30 days") as running:
        yield running


@pytest.fixture(scope="module")
def reader(server, module_database):
    with connect(module_database, read_only=True) as connection:
        yield connection


def logs_in_json(*log_records):
    return json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": log_records}]}]})


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_every_field_of_a_log_record_comes_back(server, reader, compression):
    provider = LoggerProvider(RESOURCE)
    exporter = OTLPLogExporter(f"{server.url}/v1/logs", compression=compression)
    provider.add_log_record_processor(BatchLogRecordProcessor(exporter))
    with TracerProvider().get_tracer("").start_as_current_span("") as span:
        provider.get_logger(*SCOPE).emit(
            timestamp=NOW,
            observed_timestamp=NOW + 1,
            severity_number=SeverityNumber.WARN2,
            severity_text="Warn",
            body={"nested": [1, {"a": 1.5}]},
            attributes=SENT,
            event_name="happened",
        )
    provider.shutdown()
    context = span.get_span_context()
    times = "epoch_ns(Timestamp) AS Timestamp, epoch_ns(ObservedTimestamp) AS ObservedTimestamp"
    [stored] = records(reader, f"SELECT * REPLACE ({times}) FROM otel_logs WHERE TraceId = '{context.trace_id:032x}'")
    assert vars(stored) == ORIGIN | {
        "Timestamp": NOW,
        "ObservedTimestamp": NOW + 1,
        "TraceId": f"{context.trace_id:032x}",
        "SpanId": f"{context.span_id:016x}",
        "TraceFlags": context.trace_flags,
        "SeverityText": "Warn",
        "SeverityNumber": 14,
        "Body": '{"nested":[1,{"a":1.5}]}',
        "LogAttributes": STORED,
        "EventName": "happened",
    }


def test_every_field_of_a_span_comes_back(server, reader):
    provider = TracerProvider(resource=RESOURCE, span_limits=SpanLimits(max_events=2))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{server.url}/v1/traces")))
    parent = trace.SpanContext(0xAB, 0xCD, True, trace.TraceFlags(1), trace.TraceState([("vendor", "x")]))
    span = provider.get_tracer(*SCOPE).start_span(
        "GET /",
        trace.set_span_in_context(trace.NonRecordingSpan(parent)),
        trace.SpanKind.CLIENT,
        SENT,
        [trace.Link(trace.SpanContext(1, 2, True), {"one": 2, "other": 2})],
        NOW,
    )
    for number in range(3):
        span.add_event(f"event {number}", {"n": number}, NOW + number)
    span.set_status(trace.StatusCode.ERROR, "it broke")
    span.end(NOW + 1001)
    provider.shutdown()
    times = 'epoch_ns(Timestamp) AS Timestamp, [epoch_ns(t) FOR t IN "Events.Timestamp"] AS "Events.Timestamp"'
    [stored] = records(reader, f"SELECT * REPLACE ({times}) FROM otel_traces")
    assert vars(stored) == ORIGIN | {
        "Timestamp": NOW,
        "TraceId": f"{0xAB:032x}",
        "SpanId": f"{span.get_span_context().span_id:016x}",
        "ParentSpanId": f"{0xCD:016x}",
        "TraceState": "vendor=x",
        "Flags": 0x300,
        "SpanName": "GET /",
        "SpanKind": "Client",
        "SpanAttributes": STORED,
        "Duration": 1001,
        "StatusCode": "Error",
        "StatusMessage": "it broke",
        "Events.Timestamp": [NOW + 1, NOW + 2],
        "Events.Name": ["event 1", "event 2"],
        "Events.Attributes": [{"n": "1"}, {"n": "2"}],
        "Events.DroppedAttributesCount": [0, 0],
        "DroppedEventsCount": 1,
        "Links.TraceId": [f"{1:032x}"],
        "Links.SpanId": [f"{2:016x}"],
        "Links.TraceState": [""],
        "Links.Attributes": [{"one": "2", "other": "2"}],
        "Links.DroppedAttributesCount": [0],
        "Links.Flags": [0x300],
        "DroppedLinksCount": 0,
    }


def test_json_has_hex_ids_and_numbers_as_text_and_may_have_unknown_fields(server):
    attributes = [{"key": "n", "value": {"intValue": n}} for n in (1, "9007199254740993")]
    record = {"timeUnixNano": str(NOW), "traceId": "5B" * 16, "attributes": attributes, "later": [{}]}
    body = gzip.compress(logs_in_json(record | {"body": {"bytesValue": "AP8="}, "severityNumber": 9}).encode())
    answer = ask(server, "/v1/logs", body, JSON | {"Content-Encoding": "gzip"})
    assert (answer.status, answer.headers["Content-Type"], answer.text) == (200, "application/json", "{}")
    columns = "epoch_ns(Timestamp) AS t, Body, LogAttributes['n'] AS n, SeverityNumber"
    assert query(server, f"SELECT {columns} FROM otel_logs WHERE TraceId = '{'5b' * 16}'") == [
        {"t": NOW, "Body": "AP8=", "n": "9007199254740993", "SeverityNumber": 9}
    ]


def test_a_record_that_cannot_be_stored_makes_a_partial_success(server):
    request = ExportLogsServiceRequest()
    scope = request.resource_logs.add().scope_logs.add()
    for trace_id in b"p" * 16, b"short":
        scope.log_records.add(trace_id=trace_id, event_name="partial")
    answer = ask(server, "/v1/logs", request.SerializeToString(), PROTOBUF)
    partial = ExportLogsServiceResponse.FromString(answer.body).partial_success
    assert (answer.status, partial.rejected_log_records) == (200, 1)
    assert partial.error_message == "record 2: TraceId does not have 16 bytes"
    answer = ask(server, "/v1/logs", logs_in_json({"timeUnixNano": str(2**63), "eventName": "partial"}), JSON)
    assert json.loads(answer.text)["partialSuccess"]["rejectedLogRecords"] == "1"
    assert query(server, "SELECT TraceId FROM otel_logs WHERE EventName = 'partial'") == [{"TraceId": "70" * 16}]


@pytest.mark.parametrize("malformed_every", [1000, 7])
def test_requests_that_arrive_together_each_get_their_own_answer(server, malformed_every):
    def send(number):
        request = ExportLogsServiceRequest()
        scope = request.resource_logs.add().scope_logs.add()
        for trace_id in [b"t" * 16] * (number % 4) + [b"short"] * (number % 3):
            scope.log_records.add(trace_id=trace_id, event_name=f"together {malformed_every}", severity_number=number)
        is_malformed = number % malformed_every == 0
        headers = PROTOBUF | ({"Idempotency-Key": f"{malformed_every} {number}"} if number % 10 == 5 else {})
        answer = ask(server, "/v1/logs", request.SerializeToString() + b"\x0a\x7f" * is_malformed, headers)
        assert answer.status == (400 if is_malformed else 200)
        if is_malformed:
            return 0
        assert ExportLogsServiceResponse.FromString(answer.body).partial_success.rejected_log_records == number % 3
        return number % 4

    with ThreadPoolExecutor(20) as pool:
        expected = [{"n": n, "records": count} for n, count in enumerate(pool.map(send, range(1, 61)), 1) if count]
    stored = (
        f"SELECT SeverityNumber AS n, count(*) AS records FROM otel_logs WHERE EventName = 'together {malformed_every}'"
    )
    assert query(server, f"{stored} GROUP BY n ORDER BY n") == expected


def test_a_request_that_is_sent_again_with_its_key_is_stored_once(server):
    for _ in range(2):
        answer = ask(server, "/v1/logs", logs_in_json({"eventName": "again"}), JSON | {"Idempotency-Key": "again"})
        assert (answer.status, answer.text) == (200, "{}")
    assert query(server, "SELECT count(*) AS n FROM otel_logs WHERE EventName = 'again'") == [{"n": 1}]


def test_a_request_that_can_never_succeed_tells_its_sender_to_give_up(server):
    answer = ask(server, "/v1/traces", b"\x0a\x7f cut short", PROTOBUF)
    assert answer.status == 400
    assert "protobuf" in Status.FromString(answer.body).message
    for body, headers, status in [
        ('{"resourceLogs": [', JSON, 400),
        (logs_in_json({"traceId": "not hex"}), JSON, 400),
        (b"not gzip", PROTOBUF | {"Content-Encoding": "gzip"}, 400),
        (b"", PROTOBUF | {"Content-Encoding": "br"}, 415),
        (b"", {"Content-Type": "text/plain"}, 415),
        (b"", PROTOBUF, 200),
    ]:
        assert ask(server, "/v1/logs", body, headers).status == status, body
    assert ask(server, "/v1/metrics", b"", PROTOBUF).status == 404


def test_the_table_has_its_retention_and_indexes(database):
    with run_server(database, "--retention", "12h") as server, connect(database, background=False) as con:
        for day in range(4):
            sent = {"timeUnixNano": NOW + day * 86400 * 10**9, "body": {"stringValue": f"needle{day} in hay"}}
            batch = [sent | {"traceId": digit * 16 + f"{day:016x}"} for digit in "0af"]
            assert ask(server, "/v1/logs", logs_in_json(*batch), JSON).status == 200
        for where, found in (f"TraceId = '{'a' * 16}{2:016x}'", 1), ("Body LIKE '%needle2 in%'", 3):
            assert len(rows(con, f"SELECT Timestamp FROM otel_logs WHERE {where}")) == found
            assert last_scan(con).granules_read == 1
        assert "43200" in value(con, "SHOW CREATE TABLE otel_logs")
    with run_server(database, "--retention", "1h"), connect(database) as con:
        assert "3600" in value(con, "SHOW CREATE TABLE otel_logs")
        assert value(con, "SELECT count(*) FROM otel_logs") == 12
