#include "scan/read_ahead.h"

#include <algorithm>
#include <utility>

#include "base/memory_account.h"
#include "base/parallel.h"

namespace lamella {
namespace {

/// For so few granules, a second round of reads costs more than the bytes that it might save.
constexpr uint64_t kFewGranules = 4;
constexpr uint64_t kGranulesAheadOfEachWorker = 32;
/// What is read ahead may take this share of the memory limit, and one stretch a quarter of that.
constexpr uint64_t kMemoryShares = 16;
/// A request reads across gaps up to this size, so one column of a compact part can cost as much.
constexpr uint64_t kBridgedGapBytes = uint64_t{1} << 20;

std::vector<ColumnRef> RefsOf(const TableSchema& schema, const std::set<ColumnId>& columns) {
  std::vector<ColumnRef> refs;
  refs.reserve(columns.size());
  for (const ColumnId column : columns) refs.push_back(schema.RefOf(column));
  return refs;
}

/// A guess at the bytes that `wanted` of a table's `columns` take to fetch, for one granule.
uint64_t BytesOfGranule(const PartInfo& part, size_t wanted, size_t columns) {
  const uint64_t whole = part.bytes / part.granules;
  return std::min(whole, std::max(whole * wanted / columns, part.layout == Layout::kCompact ? kBridgedGapBytes : 0));
}

}  // namespace

ReadAhead::ReadAhead(TableScan& scan) : scan_(scan) {
  if (scan.tasks().empty()) return;
  const ScanRequest& request = scan.request();
  const Store& store = scan.table().parts.front().part->store();
  is_remote_ = request.source ? request.source->is_remote() : store.is_remote();
  if (request.source && !is_remote_) return;
  if (is_remote_ || request.ranks_rows() || 2 * scan.tasks().size() < scan.pruning().total.granules) store_ = &store;
  if (!is_remote_) return;
  std::set<ColumnId> columns;
  for (const Step& step : request.plan.steps) columns.insert(step.new_columns.begin(), step.new_columns.end());
  if (request.ranks_rows()) {
    for (const TopN::Key& key : request.top_n->keys) columns.insert(key.column);
  }
  tested_ = RefsOf(*request.table->schema, columns);
  columns.insert(request.outputs.begin(), request.outputs.end());
  all_ = RefsOf(*request.table->schema, columns);
}

ReadAhead::~ReadAhead() {
  // All are told before any is waited for.
  for (auto& [begin, started] : ahead_) started.reading.Abandon();
}

bool ReadAhead::Pays() const { return store_ != nullptr && (is_remote_ || store_->IsCold()); }

void ReadAhead::BeforeGranule(uint32_t task, uint32_t morsel_end, Place& place) {
  const bool pays = Pays();
  if (!pays && !is_active_) return;
  if (task >= place.end) {
    is_active_ = true;
    std::unique_lock lock(mutex_);
    auto started = ahead_.extract(task);
    if (!started && !pays) return;
    const Stretch stretch = started ? started.mapped().stretch : Plan(task);
    if (started) {
      granules_ahead_ -= stretch.end - stretch.begin;
      bytes_ahead_ -= stretch.bytes;
    }
    // A Top-N's bound tightens with each granule, and usually rules out the next.
    if (pays && !scan_.request().ranks_rows() && StartStretches(stretch.end, morsel_end) == morsel_end) {
      frontier_ = StartStretches(std::max(frontier_, scan_.FirstUnclaimedTask()), scan_.tasks().size());
    }
    lock.unlock();
    place = {stretch.end, stretch.has_outputs};
    if (started) {
      started.mapped().reading.Wait();
    } else {
      Read(stretch.begin, stretch.end, true, stretch.has_outputs);
    }
  }
  ++granules_seen_;
}

ReadAhead::Stretch ReadAhead::Plan(uint32_t begin) const {
  const ScanRequest& request = scan_.request();
  const std::vector<GranuleTask>& tasks = scan_.tasks();
  const GranuleTask first = tasks[begin];
  const uint64_t seen = granules_seen_;
  // Until it is known how many granules give rows, the outputs are read where that costs little: on a disk, and for a
  // granule that an index has picked from among its neighbours, which takes a request either way.
  const bool is_lone = begin + 1 == tasks.size() || tasks[begin + 1].granule != first.granule + 1;
  const bool is_picked = is_lone && scan_.table().parts[first.part].part->info().granules > first.granule + 1;
  const bool outputs_are_likely = request.plan.steps.empty() || tasks.size() <= kFewGranules || first.whole ||
                                  first.sectors != kAllSectors ||
                                  (seen < kFewGranules ? !is_remote_ || is_picked : 4 * granules_output_ > seen);
  Stretch stretch{.begin = begin, .end = begin + 1, .has_outputs = outputs_are_likely && !request.ranks_rows()};
  const uint64_t granule_bytes =
      is_remote_ ? BytesOfGranule(scan_.table().parts[first.part].part->info(),
                                  (stretch.has_outputs ? all_ : tested_).size(), scan_.table().schema->columns.size())
                 : 0;
  // Stretches start short, so that decoding starts soon, and so that a LIMIT which is met early wastes little.
  const uint64_t longest = std::min(request.may_stop_early() ? seen : std::max<uint64_t>(kFewGranules, begin),
                                    store_->memory().Share(4 * kMemoryShares) / std::max<uint64_t>(granule_bytes, 1));
  const uint32_t morsel_end = scan_.EndOfMorselWith(begin);
  while (stretch.end < morsel_end && stretch.end - begin < longest && tasks[stretch.end].part == first.part &&
         !ahead_.contains(stretch.end)) {
    ++stretch.end;
  }
  stretch.bytes = granule_bytes * (stretch.end - begin);
  return stretch;
}

uint32_t ReadAhead::StartStretches(uint32_t begin, uint32_t end) {
  const uint64_t seen = granules_seen_;
  const uint64_t reach =
      std::min(scan_.request().may_stop_early() ? seen : std::max<uint64_t>(ThreadsOf(Executor::kIo), 2 * seen),
               kGranulesAheadOfEachWorker * scan_.useful_threads());
  while (begin < end) {
    if (const auto found = ahead_.find(begin); found != ahead_.end()) {
      begin = found->second.stretch.end;
      continue;
    }
    if (granules_ahead_ >= reach) break;
    const Stretch stretch = Plan(begin);
    if (bytes_ahead_ + stretch.bytes > store_->memory().Share(kMemoryShares)) break;
    const auto read = [this, stretch] { Read(stretch.begin, stretch.end, true, stretch.has_outputs); };
    ahead_.emplace(begin, Started{stretch, Task(Executor::kIo, read)});
    granules_ahead_ += stretch.end - begin;
    bytes_ahead_ += stretch.bytes;
    begin = stretch.end;
  }
  return begin;
}

void ReadAhead::BeforeOutput(uint32_t task, const Place& place) {
  if (!Pays()) return;
  ++granules_output_;
  if (task >= place.end || !place.has_outputs) Read(task, task + 1, false, true);
}

void ReadAhead::FetchOutputs(std::span<const uint32_t> tasks) {
  if (!Pays()) return;
  ParallelFor(Executor::kIo, tasks.size(), is_remote_ ? tasks.size() : 1,
              [&](size_t index) { Read(tasks[index], tasks[index] + 1, false, true); });
}

void ReadAhead::Read(uint32_t begin, uint32_t end, bool tested, bool outputs) {
  std::vector<uint32_t> granules;
  for (uint32_t task = begin; task < end; ++task) {
    if (tested && !scan_.WillRead(task)) continue;
    granules.push_back(scan_.tasks()[task].granule);
    if (!is_remote_) AskDiskFor(scan_.tasks()[task], tested, outputs);
  }
  if (!is_remote_) return;
  const Part& part = *scan_.table().parts[scan_.tasks()[begin].part].part;
  const std::vector<ColumnRef>& columns = outputs ? all_ : tested_;
  const std::shared_ptr<ColumnSource>& source = scan_.request().source;
  source ? source->Prefetch(part, columns, granules, scan_.io()) : part.Prefetch(columns, granules, scan_.io());
}

/// A disk reads single pages, so it is asked only for the first step's columns, and for the heads of output blocks
/// whose rows are not known yet.
void ReadAhead::AskDiskFor(GranuleTask task, bool tested, bool outputs) {
  const ScanRequest& request = scan_.request();
  const Part& part = *scan_.table().parts[task.part].part;
  if (tested && !task.whole && !request.plan.steps.empty()) {
    for (const ColumnId column : request.plan.steps.front().new_columns) {
      part.ReadAhead(request.table->schema->RefOf(column), task.granule, task.sectors, scan_.io());
    }
  }
  for (size_t i = 0; outputs && i < request.outputs.size(); ++i) {
    part.ReadAhead(request.table->schema->RefOf(request.outputs[i]), task.granule,
                   task.whole && !request.ranks_rows() ? kAllSectors : 0, scan_.io());
  }
}

}  // namespace lamella
