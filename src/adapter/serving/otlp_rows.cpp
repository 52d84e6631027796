#include "adapter/errors.h"
#include "adapter/maintenance/job_function.h"
#include "adapter/memory.h"
#include "adapter/serving/functions.h"
#include "adapter/values.h"
#include "log/edit.h"
#include "otlp/decoder.h"
#include "otlp/json_request.h"
#include "utf8proc_wrapper.hpp"

namespace lamella::adapter {
namespace {

constexpr size_t kLargestDecodedBytes = size_t{256} << 20;
constexpr int64_t kNanosInMicrosecond = 1000;

struct OtlpCall : TableFunctionData {
  otlp::Telemetry telemetry = otlp::Telemetry::kLogs;
  Value bodies;
  bool is_json = false;
};

struct OtlpRows : GlobalTableFunctionState {
  explicit OtlpRows(ClientContext& context)
      : account(MemoryAccountOf(context)), reserved(*account, MemoryUse::kInserts) {}

  size_t left() const { return columns.empty() ? 0 : columns.front().size() - next_row; }

  std::shared_ptr<MemoryAccount> account;
  Reservation reserved;
  size_t next_body = 0;
  size_t decoded_bytes = 0;
  /// The latest body's.
  std::vector<Column> columns;
  size_t next_row = 0;
};

struct OtlpOutcomes : ClientContextState {
  static shared_ptr<OtlpOutcomes> Of(ClientContext& context) {
    return context.registered_state->GetOrCreate<OtlpOutcomes>("lamella_otlp_outcomes");
  }

  ResultRows rows;
};

LogicalType TypeOfRowColumn(const otlp::RowColumn& column) {
  using enum otlp::RowColumn::Values;
  LogicalType type = column.values == kInteger ? LogicalType::BIGINT : LogicalType::VARCHAR;
  if (column.values == kMapOfText) type = LogicalType::MAP(type, type);
  // Times inside a list have no zone, and are in UTC.
  if (column.values == kNanoseconds)
    type = column.is_list ? LogicalTypeId::TIMESTAMP_NS : LogicalTypeId::TIMESTAMP_TZ_NS;
  return column.is_list ? LogicalType::LIST(type) : type;
}

unique_ptr<FunctionData> BindOtlp(ClientContext& /*context*/, TableFunctionBindInput& input, vector<LogicalType>& types,
                                  vector<Identifier>& names) {
  if (std::ranges::any_of(input.inputs, &Value::IsNull) ||
      std::ranges::any_of(ListValue::GetChildren(input.inputs[1]), &Value::IsNull))
    throw BinderException("lamella_otlp takes no NULL");
  auto call = make_uniq<OtlpCall>();
  if (StringValue::Get(input.inputs[0]) == "traces") call->telemetry = otlp::Telemetry::kTraces;
  call->bodies = input.inputs[1];
  call->is_json = BooleanValue::Get(input.inputs[2]);
  for (const otlp::RowColumn& column : otlp::ColumnsOf(call->telemetry)) {
    names.emplace_back(std::string(column.name));
    types.push_back(TypeOfRowColumn(column));
  }
  return call;
}

unique_ptr<GlobalTableFunctionState> StartOtlp(ClientContext& context, TableFunctionInitInput& /*input*/) {
  OtlpOutcomes::Of(context)->rows.clear();
  return make_uniq<OtlpRows>(context);
}

void DecodeBody(ClientContext& context, const OtlpCall& call, const std::string& body, OtlpRows& rows) {
  const otlp::DecodeOptions options{
      .now = NowMicros() * kNanosInMicrosecond,
      .is_utf8 = [](std::string_view text) { return Utf8Proc::IsValid(text.data(), text.size()); },
      .on_growth =
          [&rows, before = rows.decoded_bytes](size_t bytes) {
            rows.decoded_bytes = before + bytes;
            if (rows.decoded_bytes > kLargestDecodedBytes)
              throw OutOfRangeException("the request's rows take more than 256 MiB");
            // The insert keeps a copy of all rows.
            rows.reserved.Resize(rows.decoded_bytes + bytes, "the rows of a request");
          }};
  otlp::Decoded decoded = Guarded([&] {
    return call.is_json ? otlp::Decode(call.telemetry, otlp::ProtobufOfJson(call.telemetry, body), options)
                        : otlp::Decode(call.telemetry, body, options);
  });
  OtlpOutcomes::Of(context)->rows.push_back(
      {CountValue(decoded.columns.front().size()), CountValue(decoded.rejected), Value(decoded.first_problem)});
  rows.columns = std::move(decoded.columns);
  rows.next_row = 0;
}

void GiveOtlpRows(ClientContext& context, TableFunctionInput& input, DataChunk& output) {
  const auto& call = input.bind_data->Cast<OtlpCall>();
  auto& rows = input.global_state->Cast<OtlpRows>();
  const vector<Value>& bodies = ListValue::GetChildren(call.bodies);
  while (rows.left() == 0 && rows.next_body < bodies.size()) {
    DecodeBody(context, call, StringValue::Get(bodies[rows.next_body++]), rows);
  }
  const size_t count = std::min<size_t>(STANDARD_VECTOR_SIZE, rows.left());
  if (count == 0) return;
  for (size_t index = 0; index < rows.columns.size(); ++index) {
    Column slice(rows.columns[index].kind());
    slice.AppendRows(rows.columns[index], Rows::Run(rows.next_row, count));
    VectorFiller().Fill(slice, output.data[index]);
  }
  rows.next_row += count;
  output.SetChildCardinality(count);
}

}  // namespace

void RegisterOtlp(ExtensionLoader& loader) {
  TableFunction function("lamella_otlp",
                         {LogicalType::VARCHAR, LogicalType::LIST(LogicalType::BLOB), LogicalType::BOOLEAN},
                         GiveOtlpRows, BindOtlp, StartOtlp);
  function.verify_serialization = false;
  loader.RegisterFunction(std::move(function));
  RegisterJobFunction(loader, "lamella_otlp_outcomes", {}, [](Binder& /*binder*/, const vector<Value>& /*arguments*/) {
    return JobPlan{
        {{"stored", LogicalType::BIGINT}, {"rejected", LogicalType::BIGINT}, {"problem", LogicalType::VARCHAR}},
        [](ClientContext& context) { return std::exchange(OtlpOutcomes::Of(context)->rows, {}); }};
  });
}

}  // namespace lamella::adapter
