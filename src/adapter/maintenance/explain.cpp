#include "adapter/maintenance/explain.h"

#include "adapter/maintenance/job_function.h"
#include "adapter/scan/delegated_scan.h"
#include "adapter/scan/describe.h"
#include "duckdb/planner/planner.hpp"

namespace lamella::adapter {
namespace {

struct PlanPrinter {
  void Print(LogicalOperator& op, const std::string& indent) {
    if (const ScanBindData* scan = ScanShownBy(op)) return PrintScan(op, *scan, indent);
    rows.push_back({indent + op.GetName()});
    for (const auto& child : op.children) Print(*child, indent + "  ");
  }

  void PrintScan(LogicalOperator& op, const ScanBindData& scan, const std::string& indent) {
    rows.push_back({indent + "LAMELLA_SCAN " + scan.table->name + (scan.final ? " FINAL" : "")});
    if (!scan.request) return;
    const auto add = [&](const Lines& lines) {
      for (const std::string& line : lines) rows.push_back({indent + "  " + StringUtil::Replace(line, "\n", "\\n")});
    };
    const PruneReport report = ReportPruningOf(op, false).report;
    add(ExplainTablets(report, *scan.columns.table()->schema));
    if (indexes) add(ExplainIndexes(report, *scan.columns.table()->schema, ValuePrinterOf(scan.columns.types())));
    add(ExplainJoinFilters(*scan.request, nullptr));
    if (actions) add(ExplainActions(*scan.request, nullptr));
  }

  bool indexes = false;
  bool actions = false;
  ResultRows rows;
};

JobPlan PlanExplain(Binder& binder, const vector<Value>& arguments) {
  PlanPrinter printer{.indexes = arguments[1].GetValue<bool>(), .actions = arguments[2].GetValue<bool>()};
  printer.Print(*OptimizedPlanOf(binder.context, arguments[0].ToString()), "");
  return {{{"explain", LogicalType::VARCHAR}}, [rows = printer.rows](ClientContext& /*context*/) { return rows; }};
}

}  // namespace

unique_ptr<LogicalOperator> OptimizedPlanOf(ClientContext& context, const std::string& sql) {
  Parser parser(context);
  parser.ParseQuery(sql);
  if (parser.statements.size() != 1) throw BinderException("EXPLAIN takes one statement");
  Planner planner(context);
  planner.CreatePlan(std::move(parser.statements.front()));
  if (!planner.plan) throw BinderException("EXPLAIN cannot plan a statement whose parameters have no values");
  planner.Optimize();
  return std::move(planner.plan);
}

void RegisterExplain(ExtensionLoader& loader) {
  RegisterJobFunction(loader, "lamella_explain", {LogicalType::VARCHAR, LogicalType::BOOLEAN, LogicalType::BOOLEAN},
                      PlanExplain);
}

}  // namespace lamella::adapter
