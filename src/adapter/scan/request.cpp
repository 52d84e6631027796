#include "adapter/scan/request.h"

#include "adapter/condition/residuals.h"
#include "adapter/lake/lake_source.h"
#include "plan/table_profile.h"

namespace lamella::adapter {
namespace {

constexpr double kStringBytes = 64;
constexpr double kNestedBytes = 128;

double BytesOfType(const LogicalType& type) {
  if (type.IsNested()) return kNestedBytes;
  const PhysicalType physical = type.InternalType();
  return physical == PhysicalType::VARCHAR ? kStringBytes : static_cast<double>(GetTypeIdSize(physical));
}

}  // namespace

ScanRequest MakeRequest(ClientContext& context, const ScanBindData& scan, const vector<ColumnIndex>& outputs) {
  ScanRequest request{.table = scan.columns.table(), .final = scan.final, .prune = scan.settings.prune};
  if (scan.table->schema->is_lake()) request.source = MakeLakeSource(context, scan.entry);
  for (const ColumnIndex& column : outputs) request.outputs.push_back(scan.ColumnIdOf(column.GetPrimaryIndex()));
  std::map<size_t, const Expression*> undecided;
  for (const TakenFilter& filter : scan.filters) {
    if (filter.needs_residual) undecided[request.conjuncts.size()] = filter.expression.get();
    request.conjuncts.push_back(filter.conjunct);
  }
  if (!undecided.empty()) AddResiduals(context, scan.columns, undecided, request);
  return request;
}

void PlanSteps(const ScanBindData& scan, ScanRequest& request) {
  if (request.conjuncts.empty()) return;
  std::map<ColumnId, double> queried;
  const auto add = [&](const std::vector<ColumnId>& columns) {
    for (const ColumnId column : columns) {
      if (column < kFirstComputedColumn) queried[column] = BytesOfType(scan.columns.TypeOf(column));
    }
  };
  add(request.outputs);
  for (const Conjunct& conjunct : request.conjuncts) add(conjunct.columns);
  IoContext uncounted;
  const PrewhereSettings& settings = scan.settings.prewhere;
  request.plan = PlanPrewhere(
      request.conjuncts, ProfileTable(*scan.columns.table(), queried, settings.use_statistics, uncounted), settings);
}

uint64_t EstimateRows(const ScanBindData& scan) {
  return scan.wants_estimates ? EstimateMatches(scan) : scan.table->LiveRows();
}

uint64_t EstimateMatches(const ScanBindData& scan) {
  if (scan.estimated_rows) return *scan.estimated_rows;
  const uint64_t rows = scan.table->LiveRows();
  if (scan.filters.empty()) return rows;
  std::vector<const Conjunct*> conjuncts;
  conjuncts.reserve(scan.filters.size());
  for (const TakenFilter& filter : scan.filters) conjuncts.push_back(&filter.conjunct);
  IoContext uncounted;
  const double share =
      ProfileTable(*scan.columns.table(), {}, scan.settings.prewhere.use_statistics, uncounted).Selectivity(conjuncts);
  return scan.estimated_rows.emplace(std::max<int64_t>(1, std::llround(share * static_cast<double>(rows))));
}

}  // namespace lamella::adapter
