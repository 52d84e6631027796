// Feeds arbitrary bytes to the decoders of OTLP, as protobuf and as JSON. They may refuse them, but what they give must
// be whole rows.
#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "column/nested.h"
#include "otlp/decoder.h"
#include "otlp/json_request.h"

namespace lamella::otlp {
namespace {

constexpr size_t kLargestRows = size_t{16} << 20;

void CheckMap(std::string_view map) {
  std::optional<std::string_view> previous;
  for (ElementReader in(map); !in.done();) {
    const std::optional<std::string_view> key = in.Next();
    if (!key || key <= previous || !in.Next()) std::abort();
    previous = key;
  }
}

void CheckRequest(Telemetry telemetry, std::string_view request) {
  const DecodeOptions options{.is_utf8 = [](std::string_view text) { return text.find('\xFF') == std::string::npos; },
                              .on_growth =
                                  [](size_t bytes) {
                                    if (bytes > kLargestRows) throw BadInput("too large");
                                  }};
  const Decoded decoded = Decode(telemetry, request, options);
  const std::vector<RowColumn> columns = ColumnsOf(telemetry);
  for (size_t index = 0; index < columns.size(); ++index) {
    const Column& column = decoded.columns[index];
    if (column.size() != decoded.columns.front().size()) std::abort();
    if (columns[index].values != RowColumn::Values::kMapOfText) continue;
    for (const std::string_view value : column.strings()) {
      columns[index].is_list ? ForEachElement(value, Elements::kListItems, CheckMap) : CheckMap(value);
    }
  }
}

}  // namespace
}  // namespace lamella::otlp

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lamella::otlp;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  for (const Telemetry telemetry : {Telemetry::kLogs, Telemetry::kTraces}) {
    try {
      input.starts_with('{') ? CheckRequest(telemetry, ProtobufOfJson(telemetry, input))
                             : CheckRequest(telemetry, input);
    } catch (const lamella::BadInput&) {
      continue;
    }
  }
  return 0;
}
