#pragma once

#include <string>
#include <string_view>

#include "otlp/messages.h"

namespace lamella::otlp {

/// The protobuf form of a request in OTLP's JSON. Throws BadInput, naming the line and column.
std::string ProtobufOfJson(Telemetry telemetry, std::string_view text);

}  // namespace lamella::otlp
