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
  Value body;
  bool is_json = false;
};

struct OtlpRows : GlobalTableFunctionState {
  explicit OtlpRows(ClientContext& context)
      : account(MemoryAccountOf(context)), reserved(*account, MemoryUse::kInserts) {}

  std::shared_ptr<MemoryAccount> account;
  Reservation reserved;
  std::vector<Column> columns;
  size_t next_row = 0;
};

struct OtlpRejects : ClientContextState {
  static shared_ptr<OtlpRejects> Of(ClientContext& context) {
    return context.registered_state->GetOrCreate<OtlpRejects>("lamella_otlp_rejects");
  }

  uint64_t count = 0;
  std::string first_problem;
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
  if (std::ranges::any_of(input.inputs, &Value::IsNull)) throw BinderException("lamella_otlp takes no NULL");
  auto call = make_uniq<OtlpCall>();
  if (StringValue::Get(input.inputs[0]) == "traces") call->telemetry = otlp::Telemetry::kTraces;
  call->body = input.inputs[1];
  call->is_json = BooleanValue::Get(input.inputs[2]);
  for (const otlp::RowColumn& column : otlp::ColumnsOf(call->telemetry)) {
    names.emplace_back(std::string(column.name));
    types.push_back(TypeOfRowColumn(column));
  }
  return call;
}

unique_ptr<GlobalTableFunctionState> DecodeOtlp(ClientContext& context, TableFunctionInitInput& input) {
  const auto& call = input.bind_data->Cast<OtlpCall>();
  auto rows = make_uniq<OtlpRows>(context);
  const otlp::DecodeOptions options{
      .now = NowMicros() * kNanosInMicrosecond,
      .is_utf8 = [](std::string_view text) { return Utf8Proc::IsValid(text.data(), text.size()); },
      .on_growth =
          [&](size_t bytes) {
            if (bytes > kLargestDecodedBytes) throw OutOfRangeException("the request's rows take more than 256 MiB");
            // The insert makes a copy of them.
            rows->reserved.Resize(2 * bytes, "the rows of a request");
          }};
  const std::string& body = StringValue::Get(call.body);
  otlp::Decoded decoded = Guarded([&] {
    return call.is_json ? otlp::Decode(call.telemetry, otlp::ProtobufOfJson(call.telemetry, body), options)
                        : otlp::Decode(call.telemetry, body, options);
  });
  OtlpRejects::Of(context)->count = decoded.rejected;
  OtlpRejects::Of(context)->first_problem = std::move(decoded.first_problem);
  rows->columns = std::move(decoded.columns);
  return rows;
}

void GiveOtlpRows(ClientContext& /*context*/, TableFunctionInput& input, DataChunk& output) {
  auto& rows = input.global_state->Cast<OtlpRows>();
  const size_t count = std::min<size_t>(STANDARD_VECTOR_SIZE, rows.columns.front().size() - rows.next_row);
  if (count == 0) return;
  for (size_t index = 0; index < rows.columns.size(); ++index) {
    Column slice(rows.columns[index].kind());
    slice.AppendRows(rows.columns[index], Rows::Run(rows.next_row, count));
    VectorFiller().Fill(slice, output.data[index]);
  }
  rows.next_row += count;
  output.SetChildCardinality(count);
}

ResultRows TakeOtlpRejects(ClientContext& context) {
  const auto rejects = OtlpRejects::Of(context);
  return {{CountValue(std::exchange(rejects->count, 0)), Value(std::exchange(rejects->first_problem, ""))}};
}

}  // namespace

void RegisterOtlp(ExtensionLoader& loader) {
  TableFunction function("lamella_otlp", {LogicalType::VARCHAR, LogicalType::BLOB, LogicalType::BOOLEAN}, GiveOtlpRows,
                         BindOtlp, DecodeOtlp);
  function.verify_serialization = false;
  loader.RegisterFunction(std::move(function));
  RegisterJobFunction(loader, "lamella_otlp_rejects", {}, [](Binder& /*binder*/, const vector<Value>& /*arguments*/) {
    return JobPlan{{{"records", LogicalType::BIGINT}, {"problem", LogicalType::VARCHAR}}, TakeOtlpRejects};
  });
}

}  // namespace lamella::adapter
