#include "adapter/scan/describe.h"

#include "adapter/condition/domains.h"
#include "adapter/errors.h"
#include "adapter/values.h"
#include "duckdb/main/profiler/profiling_node.hpp"

namespace lamella::adapter {
namespace {

/// A bound need not be a value of the column's type: `tiny > 127` has the lower bound 128, and `s LIKE 'é%'` an upper
/// bound that may not be UTF-8.
std::string PrintBound(const Scalar& bound, const LogicalType& type) {
  if (const auto* bytes = std::get_if<std::string>(&bound)) {
    const bool is_text = type.id() == LogicalTypeId::VARCHAR && Value::StringIsValid(*bytes);
    const bool is_wide = GetTypeIdSize(type.InternalType()) == 16 && type.InternalType() != PhysicalType::VARCHAR &&
                         !type.IsNested() && bytes->size() >= 16;
    if (is_wide) return ToValue(bytes->substr(0, 16), type).ToString();
    return SQLString::ToString(is_text ? *bytes : Value::BLOB_RAW(*bytes).ToString());
  }
  const int64_t number = std::get<int64_t>(bound);
  if (KindOf(type) == Kind::kFloat) return Value::DOUBLE(FloatOfOrdinal(number)).ToString();
  const NumberRange range = RangeOfType(type);
  if (number < range.low || number > range.high) return std::to_string(number);
  const std::string text = ToValue(bound, type).ToString();
  return type.IsNumeric() || type.id() == LogicalTypeId::BOOLEAN ? text : SQLString::ToString(text);
}

/// Joins lines for a box of DuckDB's EXPLAIN, which would lose their indentation anyway.
std::string Paragraph(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) {
    if (line != "Indexes:") text.append(text.empty() ? "" : "\n").append(line, line.find_first_not_of(' '));
  }
  return text;
}

void SetEntries(const ScanRequest& request, const PruneReport& report, const ColumnTypes& types, const ScanRun* run,
                InsertionOrderPreservingMap<string>& entries) {
  const TableSchema& schema = *request.table->schema;
  const auto add = [&](const char* name, const Lines& lines) {
    if (!lines.empty()) entries[name] = Paragraph(lines);
  };
  add("Tablets", ExplainTablets(report, schema));
  add("Indexes", ExplainIndexes(report, schema, ValuePrinterOf(types)));
  add("Joins", ExplainJoinFilters(request, run));
  add("Actions", ExplainActions(request, run));
}

}  // namespace

ValuePrinter ValuePrinterOf(const ColumnTypes& types) {
  return [&types](ColumnId column, const Scalar& bound) {
    try {
      return PrintBound(bound, types.at(column));
    } catch (const Exception&) {
      return std::string("?");  // A time past the calendar's ends.
    }
  };
}

InsertionOrderPreservingMap<string> DescribePlan(const ScanBindData& scan, const std::function<PruneResult()>& report) {
  InsertionOrderPreservingMap<string> entries;
  entries["Table"] = scan.table->name + (scan.final ? " FINAL" : "");
  if (scan.request)
    Guarded([&] { SetEntries(*scan.request, report().report, scan.columns.types(), nullptr, entries); });
  return entries;
}

void DescribeRun(ScanRun& run, TableFunctionGetMetricsInput& input) {
  const ColumnTypes& types = input.bind_data->Cast<ScanBindData>().columns.types();
  auto entries = input.operator_metrics.GetExtraInfo();
  Guarded([&] {
    const PruneReport report = run.ReportPruning().report;
    SetEntries(run.request(), report, types, &run, entries);
    const ScanTotals totals = run.GetTotals();
    entries["Read"] =
        StringUtil::Format("granules=%d/%d, bytes=%d, requests=%d", totals.CountRead(*run.request().table).granules,
                           report.total.granules, totals.bytes_read, totals.remote_requests);
  });
  input.operator_metrics.SetExtraInfo(std::move(entries));
}

}  // namespace lamella::adapter
