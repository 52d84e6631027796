// The messages of OpenTelemetry's protocol, OTLP, and the column that each of their fields goes to.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace lamella::otlp {

enum class Telemetry : uint8_t { kLogs, kTraces };

enum class Type : uint8_t {
  kText,
  kTraceId,
  kSpanId,
  kTime,
  kCount,
  kFlags,
  kTraceFlags,  ///< Only its lowest eight bits are kept.
  kSeverity,
  kSpanKind,
  kStatusCode,
  kValue,       ///< An AnyValue, as text.
  kAttributes,  ///< Repeated KeyValues, as a map of text.
  kMessage,     ///< Its fields are columns like its parent's.
  kItems,       ///< Repeated. Each of its fields is a column of lists.
  kRows,        ///< Repeated. Each is a row, or holds rows, which all get its parent's fields.
  // These are only within an AnyValue.
  kBoolean,
  kInteger,
  kDouble,
  kBytes,
};

struct Field;
using Message = std::span<const Field> (*)();

struct Field {
  uint32_t number;
  std::string_view json_name;
  Type type;
  /// The names are those of the collector's exporter for ClickHouse, where it keeps the field.
  std::string_view column;
  Message message = nullptr;

  bool is_repeated() const { return type == Type::kAttributes || type == Type::kItems || type == Type::kRows; }
};

/// The fields of an export request.
std::span<const Field> RequestOf(Telemetry telemetry);

// The numbers of the fields of AnyValue and KeyValue, and of the one field of a list of either.
enum ValueField : uint8_t { kString = 1, kBool, kInt, kReal, kArray, kObject, kBinary };
enum PairField : uint8_t { kPairKey = 1, kPairValue };
constexpr uint32_t kListItem = 1;

/// How deep the arrays and objects of one value may nest.
constexpr size_t kDeepestValue = 64;

}  // namespace lamella::otlp
