#include "adapter/scan/table_scan.h"

#include "adapter/errors.h"
#include "adapter/scan/describe.h"
#include "adapter/scan/request.h"
#include "adapter/scan/scan_log.h"
#include "adapter/scan/statistics.h"
#include "adapter/scan/taken_filters.h"
#include "adapter/values.h"
#include "duckdb/parallel/task_scheduler.hpp"
#include "scan/scan_worker.h"

namespace lamella::adapter {
namespace {

struct ScanGlobalState : GlobalTableFunctionState {
  idx_t MaxThreads() const override { return scan->useful_threads(); }

  std::shared_ptr<TableScan> scan;
  /// Held while a thread that has finished describes the run.
  std::mutex describing;
};

struct ScanLocalState : LocalTableFunctionState {
  explicit ScanLocalState(std::shared_ptr<TableScan> shared)
      : scan(std::move(shared)), worker(*scan), fillers(scan->request().OutputKinds().size()) {}

  /// DuckDB may destroy the global state first.
  std::shared_ptr<TableScan> scan;
  ScanWorker worker;
  std::vector<VectorFiller> fillers;
};

unique_ptr<GlobalTableFunctionState> StartScan(ClientContext& context, TableFunctionInitInput& input) {
  auto state = make_uniq<ScanGlobalState>();
  const auto& bound = input.bind_data->Cast<ScanBindData>();
  Guarded(context, [&] {
    std::shared_ptr<const ScanRequest> request = bound.request;
    // The passes make the request, unless the optimizer is disabled.
    if (!request) request = std::make_shared<ScanRequest>(MakeRequest(context, bound, input.column_indexes));
    const size_t threads = TaskScheduler::GetScheduler(context).NumberOfThreads();
    state->scan = std::make_shared<TableScan>(std::move(request), threads, CancelCheckOf(context));
  });
  state->scan->io().remote_requests += bound.entry.NoteScan(context);
  ScanLog::Add(context, {bound.number, state->scan, bound.columns.types()});
  return state;
}

unique_ptr<LocalTableFunctionState> StartScanThread(ExecutionContext& /*context*/, TableFunctionInitInput& /*input*/,
                                                    GlobalTableFunctionState* global) {
  return Guarded([&] { return make_uniq<ScanLocalState>(global->Cast<ScanGlobalState>().scan); });
}

void ScanBatch(ClientContext& context, TableFunctionInput& input, DataChunk& output) {
  auto& local = input.local_state->Cast<ScanLocalState>();
  Guarded(context, [&] {
    const size_t rows = local.worker.Next();
    for (size_t i = 0; rows > 0 && i < local.fillers.size(); ++i) {
      local.fillers[i].Fill(local.worker.output(i), output.data[i]);
    }
    output.CheckCardinality(rows);
  });
}

OperatorPartitionData BatchIndexOfScan(ClientContext& /*context*/, TableFunctionGetPartitionInput& input) {
  return OperatorPartitionData(input.local_state->Cast<ScanLocalState>().worker.morsel_index());
}

double ProgressOfScan(ClientContext& /*context*/, const FunctionData* /*bound*/,
                      const GlobalTableFunctionState* state) {
  return 100 * state->Cast<ScanGlobalState>().scan->Progress();
}

unique_ptr<NodeStatistics> CardinalityOfScan(ClientContext& context, const FunctionData* bind_data) {
  const auto& bound = bind_data->Cast<ScanBindData>();
  return make_uniq<NodeStatistics>(Guarded(context, [&] { return EstimateRows(bound); }), bound.table->LiveRows());
}

unique_ptr<BaseStatistics> StatisticsOfScan(ClientContext& context, TableFunctionGetStatisticsInput& input) {
  const auto& bound = input.bind_data->Cast<ScanBindData>();
  return Guarded(context, [&] { return ColumnStatisticsOf(bound, input.column_index.GetPrimaryIndex()); });
}

InsertionOrderPreservingMap<string> DescribePlannedScan(TableFunctionToStringInput& input) {
  if (!input.bind_data) return {};
  const auto& bound = input.bind_data->Cast<ScanBindData>();
  return DescribePlan(bound, [&] { return ReportPruning(*bound.request, false); });
}

/// Each thread calls this as it ends. The last call sees the whole run, and overwrites what the others wrote.
void DescribeFinishedScan(TableFunctionGetMetricsInput& input) {
  auto& state = input.global_state->Cast<ScanGlobalState>();
  const std::scoped_lock lock(state.describing);
  DescribeRun(*state.scan, input);
}

/// Tells the binder which table is scanned, and hides it from the optimizer. Several of DuckDB's optimizers assume that
/// two scans of one table give the same rows. They see neither FINAL nor the filters that a scan has taken, so they
/// would confuse the two sides of `(FROM t WHERE a = 1) JOIN (FROM t WHERE a = 2) USING (b)`.
optional_ptr<TableCatalogEntry> TableOfScan(optional_ptr<const FunctionData> bind_data) {
  if (!bind_data || bind_data->Cast<ScanBindData>().optimizing) return nullptr;
  return bind_data->Cast<ScanBindData>().entry;
}

virtual_column_map_t VirtualColumnsOfScan(ClientContext& /*context*/, optional_ptr<FunctionData> /*bind_data*/) {
  return {{COLUMN_IDENTIFIER_ROW_ID, TableColumn("rowid", LogicalType::ROW_TYPE)},
          {COLUMN_IDENTIFIER_EMPTY, TableColumn("", LogicalType::BOOLEAN)}};
}

/// DuckDB copies and compares plans in their serialized form, which would lack the taken filters. On this exception it
/// skips the optimization that wanted the copy.
void RefuseToSerialize(Serializer& /*serializer*/, optional_ptr<FunctionData> /*bind_data*/,
                       const BoundTableFunction& /*function*/) {
  throw NotImplementedException("A scan of a Lamella table cannot be serialized");
}

TableFunction ScanFunction() {
  TableFunction function(Identifier(kScanFunction), {}, ScanBatch, nullptr, StartScan, StartScanThread);
  function.projection_pushdown = true;
  function.pushdown_complex_filter = TakeFilters;
  function.get_partition_data = BatchIndexOfScan;
  function.table_scan_progress = ProgressOfScan;
  function.cardinality = CardinalityOfScan;
  function.statistics_extended = StatisticsOfScan;
  function.to_string = DescribePlannedScan;
  function.get_metrics = DescribeFinishedScan;
  function.get_table_entry = TableOfScan;
  function.get_virtual_columns = VirtualColumnsOfScan;
  function.is_repeatable = [](optional_ptr<const FunctionData> /*bind_data*/) { return true; };
  function.verify_serialization = false;
  function.serialize = RefuseToSerialize;
  // DuckDB calls neither unless there are both.
  function.deserialize = [](Deserializer& /*deserializer*/, BoundTableFunction& /*function*/) {
    return unique_ptr<FunctionData>();
  };
  return function;
}

}  // namespace

TableFunction MakeTableScan(ClientContext& context, LamellaTableEntry& entry, bool final,
                            unique_ptr<FunctionData>& bind_data) {
  bind_data = make_uniq<ScanBindData>(entry, entry.CurrentTable(context), final);
  return ScanFunction();
}

}  // namespace lamella::adapter
