// The value of an attribute or a log's body as text, spelled as the collector's exporter for ClickHouse spells it.
#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace lamella::otlp {

/// Appends a string as it is, bytes as Base64, and the rest as JSON. False if it is nested too deeply. Throws
/// protozero's exceptions.
bool AppendTextOfValue(std::string_view any_value, std::string& out);

/// The key of a KeyValue message, and its AnyValue.
std::pair<std::string_view, std::string_view> SplitKeyValue(std::string_view key_value);

}  // namespace lamella::otlp
