#include "otlp/messages.h"

namespace lamella::otlp {
namespace {

using Fields = std::span<const Field>;

Fields AnyValue();

Fields KeyValue() {
  static constexpr Field kFields[] = {{kPairKey, "key", Type::kText},
                                      {kPairValue, "value", Type::kValue, "", AnyValue}};
  return kFields;
}

Fields ArrayValue() {
  static constexpr Field kFields[] = {{kListItem, "values", Type::kItems, "", AnyValue}};
  return kFields;
}

Fields KeyValueList() {
  static constexpr Field kFields[] = {{kListItem, "values", Type::kItems, "", KeyValue}};
  return kFields;
}

Fields AnyValue() {
  static constexpr Field kFields[] = {{kString, "stringValue", Type::kText},
                                      {kBool, "boolValue", Type::kBoolean},
                                      {kInt, "intValue", Type::kInteger},
                                      {kReal, "doubleValue", Type::kDouble},
                                      {kArray, "arrayValue", Type::kMessage, "", ArrayValue},
                                      {kObject, "kvlistValue", Type::kMessage, "", KeyValueList},
                                      {kBinary, "bytesValue", Type::kBytes}};
  return kFields;
}

Fields Resource() {
  static constexpr Field kFields[] = {{1, "attributes", Type::kAttributes, "ResourceAttributes", KeyValue},
                                      {2, "droppedAttributesCount", Type::kCount, "ResourceDroppedAttributesCount"}};
  return kFields;
}

Fields Scope() {
  static constexpr Field kFields[] = {{1, "name", Type::kText, "ScopeName"},
                                      {2, "version", Type::kText, "ScopeVersion"},
                                      {3, "attributes", Type::kAttributes, "ScopeAttributes", KeyValue},
                                      {4, "droppedAttributesCount", Type::kCount, "ScopeDroppedAttributesCount"}};
  return kFields;
}

Fields LogRecord() {
  static constexpr Field kFields[] = {{1, "timeUnixNano", Type::kTime, "Timestamp"},
                                      {2, "severityNumber", Type::kSeverity, "SeverityNumber"},
                                      {3, "severityText", Type::kText, "SeverityText"},
                                      {5, "body", Type::kValue, "Body", AnyValue},
                                      {6, "attributes", Type::kAttributes, "LogAttributes", KeyValue},
                                      {7, "droppedAttributesCount", Type::kCount, "DroppedAttributesCount"},
                                      {8, "flags", Type::kTraceFlags, "TraceFlags"},
                                      {9, "traceId", Type::kTraceId, "TraceId"},
                                      {10, "spanId", Type::kSpanId, "SpanId"},
                                      {11, "observedTimeUnixNano", Type::kTime, "ObservedTimestamp"},
                                      {12, "eventName", Type::kText, "EventName"}};
  return kFields;
}

Fields SpanEvent() {
  static constexpr Field kFields[] = {{1, "timeUnixNano", Type::kTime, "Events.Timestamp"},
                                      {2, "name", Type::kText, "Events.Name"},
                                      {3, "attributes", Type::kAttributes, "Events.Attributes", KeyValue},
                                      {4, "droppedAttributesCount", Type::kCount, "Events.DroppedAttributesCount"}};
  return kFields;
}

Fields SpanLink() {
  static constexpr Field kFields[] = {{1, "traceId", Type::kTraceId, "Links.TraceId"},
                                      {2, "spanId", Type::kSpanId, "Links.SpanId"},
                                      {3, "traceState", Type::kText, "Links.TraceState"},
                                      {4, "attributes", Type::kAttributes, "Links.Attributes", KeyValue},
                                      {5, "droppedAttributesCount", Type::kCount, "Links.DroppedAttributesCount"},
                                      {6, "flags", Type::kFlags, "Links.Flags"}};
  return kFields;
}

Fields SpanStatus() {
  static constexpr Field kFields[] = {{2, "message", Type::kText, "StatusMessage"},
                                      {3, "code", Type::kStatusCode, "StatusCode"}};
  return kFields;
}

Fields Span() {
  static constexpr Field kFields[] = {{1, "traceId", Type::kTraceId, "TraceId"},
                                      {2, "spanId", Type::kSpanId, "SpanId"},
                                      {3, "traceState", Type::kText, "TraceState"},
                                      {4, "parentSpanId", Type::kSpanId, "ParentSpanId"},
                                      {5, "name", Type::kText, "SpanName"},
                                      {6, "kind", Type::kSpanKind, "SpanKind"},
                                      {7, "startTimeUnixNano", Type::kTime, "Timestamp"},
                                      {8, "endTimeUnixNano", Type::kTime, "EndTimestamp"},
                                      {9, "attributes", Type::kAttributes, "SpanAttributes", KeyValue},
                                      {10, "droppedAttributesCount", Type::kCount, "DroppedAttributesCount"},
                                      {11, "events", Type::kItems, "", SpanEvent},
                                      {12, "droppedEventsCount", Type::kCount, "DroppedEventsCount"},
                                      {13, "links", Type::kItems, "", SpanLink},
                                      {14, "droppedLinksCount", Type::kCount, "DroppedLinksCount"},
                                      {15, "status", Type::kMessage, "", SpanStatus},
                                      {16, "flags", Type::kFlags, "Flags"}};
  return kFields;
}

template <bool kIsLogs>
Fields OfScope() {
  static constexpr Field kFields[] = {
      {1, "scope", Type::kMessage, "", Scope},
      {2, kIsLogs ? "logRecords" : "spans", Type::kRows, "", kIsLogs ? LogRecord : Span},
      {3, "schemaUrl", Type::kText, "ScopeSchemaUrl"}};
  return kFields;
}

template <bool kIsLogs>
Fields OfResource() {
  static constexpr Field kFields[] = {{1, "resource", Type::kMessage, "", Resource},
                                      {2, kIsLogs ? "scopeLogs" : "scopeSpans", Type::kRows, "", OfScope<kIsLogs>},
                                      {3, "schemaUrl", Type::kText, "ResourceSchemaUrl"}};
  return kFields;
}

}  // namespace

std::span<const Field> RequestOf(Telemetry telemetry) {
  static constexpr Field kLogs[] = {{1, "resourceLogs", Type::kRows, "", OfResource<true>}};
  static constexpr Field kTraces[] = {{1, "resourceSpans", Type::kRows, "", OfResource<false>}};
  return telemetry == Telemetry::kLogs ? kLogs : kTraces;
}

}  // namespace lamella::otlp
