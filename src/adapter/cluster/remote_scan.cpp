#include "adapter/cluster/remote_scan.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "adapter/catalog/catalog.h"
#include "adapter/cluster/fragment.h"
#include "adapter/cluster/link.h"
#include "adapter/cluster/placement.h"
#include "adapter/cluster/session.h"
#include "adapter/cluster/shared_pruning.h"
#include "adapter/cluster/task_report.h"
#include "adapter/errors.h"
#include "adapter/scan/describe.h"
#include "adapter/scan/scan_log.h"
#include "adapter/values.h"
#include "base/hash.h"
#include "duckdb/execution/operator/scan/physical_table_scan.hpp"

namespace lamella::adapter {
namespace {

constexpr uint64_t kRowsForOneTask = uint64_t{1} << 18;
/// A task that reduces its rows reads this many times as much.
constexpr uint64_t kReducingTaskFactor = 64;

/// One scan's dealings with the workers: first a call to each to prune its share, and then the tasks that read.
class RemoteRun final : public ScanRun {
 public:
  RemoteRun(ClientContext& context, const ScanBindData& scan, std::string operators, bool reduces)
      : context_(context),
        link_(scan.entry.catalog.Cast<LamellaCatalog>().cluster().value_or(0)),
        request_(scan.request),
        session_(EncodeSession(context, scan.entry.catalog, SessionUse::kReading)),
        operators_(std::move(operators)),
        // Under FINAL each task compares the keys of all parts, so there should be few tasks.
        task_granules_(scan.final ? UINT32_MAX : GranulesForOneTask(*scan.table) * (reduces ? kReducingTaskFactor : 1)),
        totals_(*request_) {}

  const ScanRequest& request() const override { return *request_; }

  ScanTotals GetTotals() const override {
    const std::scoped_lock lock(mutex_);
    ScanTotals totals = totals_;
    totals.prune_calls = pruning_.result.report.calls;
    // A task prunes again and meets the same missing indexes, so adding the two counts would count them twice.
    totals.degraded = std::max(totals.degraded, std::reduce(pruning_.degraded.begin(), pruning_.degraded.end()));
    return totals;
  }

  PruneResult ReportPruning() override {
    const std::scoped_lock lock(mutex_);
    if (!started_) Prune();
    return pruning_.result;
  }

  PruneCounts CountKeptBy(const Condition& condition) const override {
    PruneOptions options = request_->prune;
    options.use_point_index = false;  // Only the workers hold those.
    IoContext uncounted;
    return lamella::Prune(*request_->table, condition, options, uncounted).report.kept;
  }

  /// The reply has each task's rows, which are of `types`, and then its report as a note. `snapshot_requests` is what
  /// it took to begin the transaction.
  std::unique_ptr<Reply> Start(const vector<LogicalType>& types, uint64_t snapshot_requests) {
    const std::scoped_lock lock(mutex_);
    Prune();
    started_ = true;
    totals_ = ScanTotals(*request_);
    totals_.remote_requests = snapshot_requests;
    nlohmann::json call = {{"call", "scan"}, {"job", Job(fragment_)}, {"tasks", nlohmann::json::array()}};
    for (const LogicalType& type : types) call["is_bytes"].push_back(KindOf(type) == Kind::kBytes);
    for (size_t i = 0; i < shares_.size(); ++i) {
      for (const Slices& task : SplitShare(shares_[i], pruning_.result.ranges, task_granules_)) {
        call["tasks"].push_back({{"worker", workers_[i]}, {"slices", Base64Of(EncodeSlices(task))}});
      }
    }
    tasks_ = call["tasks"].size();
    return std::make_unique<Reply>(link_, call);
  }

  void CountReceived(uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    totals_.bytes_received += bytes;
  }

  void EndTask(std::string_view report) {
    const std::scoped_lock lock(mutex_);
    AddTaskReport(report, *request_->table, totals_);
    ++tasks_done_;
  }

  /// From 0 to 1.
  double Progress() const { return tasks_ == 0 ? 1 : static_cast<double>(tasks_done_) / static_cast<double>(tasks_); }

 private:
  nlohmann::json Job(const std::string& fragment) const {
    return {{"name", name_}, {"session", session_}, {"fragment", Base64Of(fragment)}};
  }

  /// Asks the workers, unless they have answered already and no join filter has been completed since.
  void Prune() {
    const std::string fragment = EncodeFragment(operators_, *request_);
    if (fragment == fragment_) return;
    std::vector<std::string> names;
    for (const auto& name : Reply(link_, {{"call", "workers"}}).Messages(context_)) names.push_back(name.value_or(""));
    name_ = UniqueName();
    workers_.clear();
    shares_.clear();
    nlohmann::json call = {{"call", "prune"}, {"job", Job(fragment)}, {"shares", nlohmann::json::array()}};
    std::vector<Slices> placed = PlaceParts(*request_->table, names);
    for (size_t i = 0; i < placed.size(); ++i) {
      if (placed[i].empty()) continue;
      call["shares"].push_back({{"worker", names[i]}, {"slices", Base64Of(EncodeSlices(placed[i]))}});
      workers_.push_back(names[i]);
      shares_.push_back(std::move(placed[i]));
    }
    const auto answers = Reply(link_, call).Messages(context_);
    if (names.empty() || answers.size() != shares_.size())
      throw IOException("The cluster did not answer for every share");
    pruning_ = MergeAnswers(*request_->table, ConditionOf(*request_), request_->prune, shares_, answers);
    fragment_ = fragment;
  }

  ClientContext& context_;
  int64_t link_;
  std::shared_ptr<const ScanRequest> request_;
  std::string session_;
  std::string operators_;
  uint64_t task_granules_;
  std::atomic<size_t> tasks_ = 0;
  std::atomic<size_t> tasks_done_ = 0;

  mutable std::mutex mutex_;
  bool started_ = false;
  /// What the workers were last asked about, and the name under which they keep it.
  std::string fragment_;
  std::string name_;
  /// The workers that have a share of the table, and those shares.
  std::vector<std::string> workers_;
  std::vector<Slices> shares_;
  SharedPruning pruning_;
  ScanTotals totals_;
};

struct RemoteScanInfo : TableFunctionInfo {
  std::shared_ptr<RemoteRun> run;
};

/// One thread receives all rows.
struct RemoteScanState : GlobalTableFunctionState {
  std::shared_ptr<RemoteRun> run;
  std::unique_ptr<Reply> reply;
  /// Of the reply's current batch.
  size_t next_row = 0;
  size_t rows = 0;
  std::vector<Column> columns;
  std::vector<VectorFiller> fillers;
};

unique_ptr<GlobalTableFunctionState> StartRemoteScan(ClientContext& context, TableFunctionInitInput& input) {
  const auto& physical = input.op->Cast<PhysicalTableScan>();
  const auto& bound = input.bind_data->Cast<ScanBindData>();
  auto state = make_uniq<RemoteScanState>();
  state->run = physical.function.function_info->Cast<RemoteScanInfo>().run;
  state->reply = Guarded(context, [&] { return state->run->Start(physical.types, bound.entry.NoteScan(context)); });
  ScanLog::Add(context, {bound.number, state->run, bound.columns.types()});
  for (const LogicalType& type : physical.types) state->columns.emplace_back(KindOf(type));
  state->fillers.resize(physical.types.size());
  return state;
}

/// False at the end of the reply.
bool AwaitRows(ClientContext& context, RemoteScanState& state) {
  while (state.next_row == state.rows) {
    context.InterruptCheck();
    if (!state.reply->Next()) return false;
    state.next_row = 0;
    state.rows = state.reply->rows();
    if (state.reply->is_note()) state.run->EndTask(state.reply->message().value_or(""));
  }
  return true;
}

void ScanRemoteBatch(ClientContext& context, TableFunctionInput& input, DataChunk& output) {
  auto& state = input.global_state->Cast<RemoteScanState>();
  Guarded(context, [&] {
    if (!AwaitRows(context, state)) return;
    const Rows rows = Rows::Run(state.next_row, std::min<size_t>(STANDARD_VECTOR_SIZE, state.rows - state.next_row));
    uint64_t bytes = 0;
    for (size_t i = 0; i < state.columns.size(); ++i) {
      state.columns[i].Clear();
      bytes += state.reply->Append(i, rows, state.columns[i]);
      state.fillers[i].Fill(state.columns[i], output.data[i]);
    }
    state.run->CountReceived(bytes);
    state.next_row += rows.count;
    output.CheckCardinality(rows.count);
  });
}

double ProgressOfRemoteScan(ClientContext& /*context*/, const FunctionData* /*bound*/,
                            const GlobalTableFunctionState* global) {
  return 100 * global->Cast<RemoteScanState>().run->Progress();
}

InsertionOrderPreservingMap<string> DescribePlannedRemoteScan(TableFunctionToStringInput& input) {
  RemoteRun& run = *input.table_function.function_info->Cast<RemoteScanInfo>().run;
  return DescribePlan(input.bind_data->Cast<ScanBindData>(), [&] { return run.ReportPruning(); });
}

void DescribeFinishedRemoteScan(TableFunctionGetMetricsInput& input) {
  DescribeRun(*input.global_state->Cast<RemoteScanState>().run, input);
}

}  // namespace

uint64_t GranulesForOneTask(const Table& table) {
  return std::clamp<uint64_t>(kRowsForOneTask / table.schema->settings.index_granularity, 1, 4096);
}

std::shared_ptr<ScanRun> MakeScanRemote(ClientContext& context, LogicalGet& get, std::string operators,
                                        const vector<LogicalType>& types, bool reduces) {
  const auto info = make_shared_ptr<RemoteScanInfo>();
  info->run = std::make_shared<RemoteRun>(context, get.bind_data->Cast<ScanBindData>(), std::move(operators), reduces);
  get.function.function_info = info;
  get.function.to_string = DescribePlannedRemoteScan;
  get.function.get_metrics = DescribeFinishedRemoteScan;
  get.function.init_global = StartRemoteScan;
  get.function.init_local = nullptr;
  get.function.function = ScanRemoteBatch;
  get.function.table_scan_progress = ProgressOfRemoteScan;
  get.function.get_partition_data = nullptr;
  get.function.statistics_extended = nullptr;
  get.returned_types = types;
  get.names.clear();
  get.ClearColumnIds();
  for (size_t i = 0; i < types.size(); ++i) {
    get.names.emplace_back("#" + std::to_string(i));
    get.AddColumnId(i);
  }
  return info->run;
}

}  // namespace lamella::adapter
