#include "scan/table_scan.h"

#include <algorithm>
#include <cassert>
#include <map>

#include "base/memory_account.h"
#include "plan/runtime_filter.h"
#include "scan/groups/group_key.h"
#include "scan/scan_worker.h"
#include "scan/task_sectors.h"
#include "table/final.h"
#include "table/replaced_rows.h"

namespace lamella {
namespace {

constexpr size_t kLargestMorsel = 32;
/// Waking a second thread costs about as much as reading this many granules.
constexpr size_t kGranulesForOneThread = 2;

/// One of the keys of the output's join, if the join would treat all rows that pass its filter alike.
NullableScalar SettledKey(const ScanRequest& request, const GroupColumn& output) {
  const RuntimeFilter::Result* filter =
      output.join ? request.conjuncts[output.join->conjunct].filter->result() : nullptr;
  return filter != nullptr && (filter->has_unique_keys || !output.join->needs_unique_keys) ? filter->exact_key
                                                                                           : std::nullopt;
}

bool Covers(const GranuleRanges& ranges, uint32_t granule) {
  const auto range = std::ranges::partition_point(ranges, [&](const GranuleRange& r) { return r.end <= granule; });
  return range != ranges.end() && range->begin <= granule;
}

}  // namespace

TableScan::TableScan(std::shared_ptr<const ScanRequest> request, size_t threads, CancelCheck check_cancel)
    : request_(std::move(request)), table_(request_->table), counters_(*request_) {
  assert(threads > 0);
  io_.check_cancel = std::move(check_cancel);
  RunPreruns();
  filters_applied_ = CountCompleteFilters();
  for (const GroupColumn& output : request_->groups) settled_keys_.push_back(SettledKey(*request_, output));
  const Condition condition = ConditionOf(*request_);
  PruneResult pruned = Prune(*table_, condition, request_->prune, io_);
  pruning_ = std::move(pruned.report);
  tasks_.reserve(pruning_.kept.granules);
  for (uint32_t part = 0; part < pruned.ranges.size(); ++part) {
    for (const GranuleRange& range : pruned.ranges[part]) {
      for (uint32_t granule = range.begin; granule < range.end; ++granule)
        tasks_.push_back({part, granule, range.whole});
    }
  }
  if (request_->prune.use_point_index) NarrowToSectors(*table_, condition, tasks_, io_);
  if (request_->final && !tasks_.empty()) PrepareFinal(condition, pruned.ranges, threads);
  if (request_->ranks_rows()) {
    GranuleReader reader(*request_, *table_, io_);
    top_rows_ = std::make_unique<TopRows>(*request_, *request_->top_n, tasks_, reader);
  }
  visits_ = std::vector<std::atomic<Visit>>(tasks_.size());
  pruned_late_ = std::vector<std::atomic<bool>>(tasks_.size());

  if (tasks_.size() > kGranulesForOneThread) {
    worker_bytes_ = EstimateWorkerBytes();
    const uint64_t for_workers = table_->parts.front().part->store().memory().Share(4);
    threads = std::clamp<uint64_t>(for_workers / std::max<uint64_t>(worker_bytes_, 1), 1, threads);
  }
  // A Top-N reads the most promising granules first, and hands them out singly: the rows that they give raise the bar
  // that the other granules must meet, and most of those are then never read.
  if (!top_rows_) morsel_size_ = std::clamp<size_t>(tasks_.size() / (4 * threads), 1, kLargestMorsel);
  const bool is_small =
      tasks_.size() <= kGranulesForOneThread || (request_->may_stop_early() && request_->conjuncts.empty());
  if (!top_rows_ && (is_small || threads == 1)) morsel_size_ = kLargestMorsel;
  morsels_ = static_cast<uint32_t>((tasks_.size() + morsel_size_ - 1) / morsel_size_);
  useful_threads_ = is_small ? 1 : std::min<size_t>(threads, morsels_);
}

/// A worker holds a granule's blocks, the values that its steps test, and a batch of output that DuckDB copies. The
/// part with the largest granules stands for all.
uint64_t TableScan::EstimateWorkerBytes() {
  const Part* largest = nullptr;
  const auto granule_bytes = [](const Part* part) { return part->info().bytes / part->info().granules; };
  for (size_t task = 0; task < tasks_.size(); ++task) {
    if (task > 0 && tasks_[task].part == tasks_[task - 1].part) continue;
    const Part* part = table_->parts[tasks_[task].part].part.get();
    if (largest == nullptr || granule_bytes(part) > granule_bytes(largest)) largest = part;
  }
  // An estimate is not worth a remote request.
  if (!largest->IsAtHand()) return granule_bytes(largest);
  std::shared_ptr<const PartMeta> meta;
  try {
    meta = largest->meta(io_);
  } catch (const Error&) {
    return 0;  // The scan reports the damage, if it needs this part.
  }
  const PartInfo& info = largest->info();
  const uint64_t granule_rows = meta->GranuleRows(0);
  uint64_t bytes = 0;
  const auto add = [&](ColumnId id, uint64_t decoded_rows) {
    const auto column = largest->SizeOf(table_->schema->RefOf(id), io_);
    if (!column) return;
    bytes += column->stored_bytes / info.granules + decoded_rows * (column->value_bytes / info.rows + sizeof(int64_t));
  };
  for (const Step& step : request_->plan.steps) {
    for (const ColumnId column : step.new_columns) add(column, granule_rows);
  }
  for (const ColumnId column : request_->outputs) {
    add(column, 2 * std::min<uint64_t>(granule_rows, ScanWorker::kBatchRows));
  }
  return bytes;
}

void TableScan::RunPreruns() {
  for (const ScanRequest::Prerun& prerun : request_->preruns) {
    if (prerun.filter->result() != nullptr) continue;
    TableScan scan(prerun.dimension, 1, io_.check_cancel);
    // An outer join on the way may add a NULL key that the dimension does not hold.
    Column null_key(prerun.filter->spec().kind);
    null_key.Append(std::nullopt);
    prerun.filter->Add(null_key);
    for (ScanWorker worker(scan); worker.Next() > 0;) prerun.filter->Add(worker.output(0));
    prerun.filter->Complete();
    io_.remote_requests += scan.io().remote_requests;
  }
}

/// Finds the granules in which to look for newer versions: all that the tests of the sort key leave. Other tests must
/// not narrow that search. Say that key 1 was written with state 'open' and later with 'closed':
///
///     SELECT * FROM t FINAL WHERE state = 'open'
///
/// Pruning by `state` would hide the newer row, and the older would be returned. Once the replaced rows are masked,
/// the scan itself may prune by any test.
PruneResult TableScan::PruneByKey(const Condition& condition) {
  const auto& key = table_->schema->sort_key;
  // Outside the key's range nothing gets masked. A condition that can throw could then fail on a replaced row there,
  // so with such a condition all keys are resolved.
  const bool all_keys = std::ranges::any_of(request_->conjuncts, &Conjunct::can_throw);
  const Condition on_key = condition.MapTests([&](const Condition& leaf) {
    const bool is_key = std::ranges::find(key, leaf.column(), &KeyColumn::column) != key.end();
    return is_key && !all_keys ? leaf : Condition::Unknown();
  });
  PruneOptions everywhere = request_->prune;
  everywhere.within.reset();
  return Prune(*table_, on_key, everywhere, io_);
}

/// Either the workers check the keys of just the rows that pass, or all replaced rows are masked now by a merge.
void TableScan::PrepareFinal(const Condition& condition, const std::vector<GranuleRanges>& candidates, size_t threads) {
  if (table_->schema->replacing) {
    const auto count_merged = [&] { return PruneByKey(condition).report.kept.granules; };
    final_bytes_ = PlanReplacedRows(*table_, candidates, count_merged, request_->may_stop_early(), threads, io_);
  }
  if (final_bytes_) return;
  table_ = std::make_shared<const Table>(ResolveFinal(*table_, PruneByKey(condition).ranges, threads, io_));
}

size_t TableScan::CountCompleteFilters() const {
  return std::ranges::count_if(request_->conjuncts, [](const Conjunct& conjunct) {
    return conjunct.filter && conjunct.filter->result() != nullptr;
  });
}

void TableScan::PruneByLateFilters() {
  const size_t complete = CountCompleteFilters();
  if (complete == filters_applied_ || filters_applied_.exchange(complete) >= complete) return;
  const PruneResult pruned = Prune(*table_, ConditionOf(*request_), request_->prune, io_);
  for (size_t task = 0; task < tasks_.size(); ++task) {
    if (!Covers(pruned.ranges[tasks_[task].part], tasks_[task].granule)) pruned_late_[task] = true;
  }
}

std::optional<TableScan::Morsel> TableScan::Claim() {
  if (next_morsel_ >= morsels_) return std::nullopt;
  PruneByLateFilters();
  const uint32_t index = next_morsel_++;
  if (index >= morsels_) return std::nullopt;
  const uint32_t begin = index * morsel_size_;
  return Morsel{index, begin, std::min(begin + morsel_size_, static_cast<uint32_t>(tasks_.size()))};
}

std::shared_ptr<ReadAhead> TableScan::ShareReadAhead() {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<ReadAhead> shared = read_ahead_.lock();
  if (!shared) read_ahead_ = shared = std::make_shared<ReadAhead>(*this);
  return shared;
}

bool TableScan::IsRuledOut(uint32_t task) {
  return pruned_late_[task].load(std::memory_order_relaxed) || (top_rows_ && !top_rows_->MayWin(task));
}

bool TableScan::WillRead(uint32_t task) {
  if (IsRuledOut(task)) return false;
  const GranuleTask granule = tasks_[task];
  if (!granule.whole || request_->groups.empty()) return true;
  const HeldPart part(*table_->parts[granule.part].part, io_);
  for (size_t i = 0; i < request_->groups.size(); ++i) {
    const GroupColumn& output = request_->groups[i];
    if (output.role == GroupColumn::Role::kRows || settled_keys_[i]) continue;
    if (output.role == GroupColumn::Role::kSum || output.role == GroupColumn::Role::kTest) return true;
    const GranuleBounds* bounds = part.bounds(table_->schema->RefOf(output.column), io_);
    if (bounds == nullptr || !bounds->is_exact(granule.granule)) return true;
    if (output.is_key() && !KeyInBounds(output, *bounds, granule.granule)) return true;
  }
  return false;
}

double TableScan::Progress() const { return morsels_ == 0 ? 1 : static_cast<double>(ended_morsels_) / morsels_; }

void TableScan::Report(ScanCounters& counters, const StepOrder::Order& order) {
  const std::lock_guard lock(mutex_);
  counters_.Take(counters);
  order_ = order;
}

ScanTotals TableScan::GetTotals() const {
  std::map<uint32_t, GranuleRanges> visited;
  for (size_t task = 0; task < tasks_.size(); ++task) {
    if (VisitOf(task) == Visit::kNone) continue;
    GranuleRanges& read = visited[tasks_[task].part];
    if (VisitOf(task) == Visit::kRead) read.push_back({tasks_[task].granule, tasks_[task].granule + 1});
  }
  ScanTotals totals(*request_);
  for (const auto& [part, read] : visited) totals.AddGranules(part, read);
  totals.bytes_read = io_.bytes_read;
  totals.remote_requests = io_.remote_requests;
  totals.degraded = io_.degraded;
  const std::lock_guard lock(mutex_);
  totals.counters = counters_;
  totals.order = order_;
  return totals;
}

PruneResult TableScan::ReportPruning() { return lamella::ReportPruning(*request_, true); }

PruneCounts TableScan::CountKeptBy(const Condition& condition) const {
  IoContext uncounted;
  return Prune(*request_->table, condition, request_->prune, uncounted).report.kept;
}

}  // namespace lamella
