// Turns an OTLP export request into rows: one for each log record or span.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "column/column.h"
#include "otlp/messages.h"

namespace lamella::otlp {

struct RowColumn {
  enum class Values : uint8_t { kText, kInteger, kNanoseconds, kMapOfText };

  std::string_view name;
  Values values = Values::kText;
  /// Whether a row has a list of such values.
  bool is_list = false;
};

std::vector<RowColumn> ColumnsOf(Telemetry telemetry);

struct DecodeOptions {
  /// The time, in nanoseconds since 1970, of a log record that has none.
  int64_t now = 0;
  bool (*is_utf8)(std::string_view) = nullptr;
  /// Told the size of the rows so far, as it grows. It throws to refuse them. Each row repeats its resource's
  /// attributes, so the rows can be far larger than the request.
  std::function<void(size_t)> on_growth;
};

struct Decoded {
  /// As in `ColumnsOf`. No value is NULL.
  std::vector<Column> columns;
  /// The records that were left out, because a value of theirs cannot be stored exactly.
  uint64_t rejected = 0;
  std::string first_problem;
};

/// Throws BadInput if `request` is no protobuf message.
Decoded Decode(Telemetry telemetry, std::string_view request, const DecodeOptions& options);

}  // namespace lamella::otlp
