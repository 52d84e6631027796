"""OTLP requests with the records of the logs workload. Each gets new ids and times, without being encoded again."""

import time

import duckdb
import numpy as np
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

_TIME_MARK, _TRACE_MARK, _REQUEST_MARK = b"<-time->", b"<--trace-id---->", b"<-----------request-id----------->"
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_RECORDS_OF_TRACE = 5


def _attributes(pairs: dict[str, str]) -> list[KeyValue]:
    return [KeyValue(key=key, value=AnyValue(string_value=value)) for key, value in pairs.items()]


class Template:
    def __init__(self, rows: list[tuple[str, str, str, str, dict[str, str], dict[str, str]]]) -> None:
        request = ExportLogsServiceRequest()
        scopes = {}
        for service, severity, body, span_id, resource, attributes in rows:
            if service not in scopes:
                batch = request.resource_logs.add()
                batch.resource.attributes.extend(_attributes(resource | {"service.name": service}))
                scopes[service] = batch.scope_logs.add()
            scopes[service].log_records.add(
                time_unix_nano=int.from_bytes(_TIME_MARK, "little"),
                trace_id=_TRACE_MARK,
                span_id=bytes.fromhex(span_id),
                severity_text=severity,
                body=AnyValue(string_value=body),
                attributes=_attributes(attributes | {"request_id": _REQUEST_MARK.decode()}),
            )
        encoded = request.SerializeToString()
        self._bytes = np.frombuffer(encoded, np.uint8).copy()
        self._places = []
        for mark in _TIME_MARK, _TRACE_MARK, _REQUEST_MARK:
            ends = np.cumsum([len(part) + len(mark) for part in encoded.split(mark)[:-1]])
            self._places.append((ends[:, None] - len(mark) + np.arange(len(mark))).astype(np.int32))

    def fill(self, random: np.random.Generator) -> tuple[bytes, str]:
        """A request, and one of its trace ids."""
        times, traces, requests = self._places
        count = len(times)
        self._bytes[times] = (time.time_ns() + np.arange(count) * 1000).view(np.uint8).reshape(count, 8)
        ids = random.integers(0, 256, (count // _RECORDS_OF_TRACE + 1, 16), np.uint8)
        self._bytes[traces] = ids[np.arange(count) // _RECORDS_OF_TRACE]
        self._bytes[requests] = _HEX[random.integers(0, 16, requests.shape, np.uint8)]
        return self._bytes.tobytes(), ids[0].tobytes().hex()


def templates(source: duckdb.DuckDBPyConnection, batch: int) -> list[Template]:
    """`source` has the workload's view."""
    result = source.execute("SELECT service, severity, body, span_id, resource, attributes FROM logs_source")
    return [Template(rows) for rows in iter(lambda: result.fetchmany(batch), []) if len(rows) == batch]
