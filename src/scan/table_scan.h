#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "scan/scan_run.h"
#include "scan/top_rows.h"

namespace lamella {

class ReadAhead;

/// What one run of a scan shares between its threads: the granules that pruning left, and the counters. `ScanWorker`s
/// do the reading. Thread-safe.
class TableScan final : public ScanRun {
 public:
  /// Consecutive tasks, which one worker reads.
  struct Morsel {
    uint32_t index = 0;
    uint32_t begin = 0;
    uint32_t end = 0;
  };

  enum class Visit : uint8_t { kNone, kFromMetadata, kRead };

  /// Runs the request's preruns, and prunes.
  TableScan(std::shared_ptr<const ScanRequest> request, size_t threads, CancelCheck check_cancel);

  const ScanRequest& request() const override { return *request_; }
  /// Under FINAL, with the replaced rows masked, unless the workers must find them.
  const Table& table() const { return *table_; }
  /// Set if they must. It is the memory that each needs for that.
  std::optional<uint64_t> final_bytes() const { return final_bytes_; }
  IoContext& io() { return io_; }
  const IoContext& io() const { return io_; }
  const PruneReport& pruning() const { return pruning_; }
  const std::vector<GranuleTask>& tasks() const { return tasks_; }
  size_t useful_threads() const { return useful_threads_; }
  /// About how much memory each worker needs. Zero for a scan of a granule or two.
  uint64_t worker_bytes() const { return worker_bytes_; }
  /// From 0 to 1.
  double Progress() const;
  ScanTotals GetTotals() const override;
  PruneResult ReportPruning() override;
  PruneCounts CountKeptBy(const Condition& condition) const override;

  // For `ScanWorker`s.
  std::optional<Morsel> Claim();
  /// Past the last task once all are claimed.
  uint32_t FirstUnclaimedTask() const { return std::min<size_t>(size_t{next_morsel_} * morsel_size_, tasks_.size()); }
  uint32_t EndOfMorselWith(uint32_t task) const {
    return std::min<size_t>((task / morsel_size_ + 1) * morsel_size_, tasks_.size());
  }
  /// The one that the workers share. It ends with the last of them, while the scan lives on in reports.
  std::shared_ptr<ReadAhead> ShareReadAhead();
  /// True for the last of all morsels to end.
  bool EndMorsel() { return ++ended_morsels_ == morsels_; }
  /// Null unless the request has a Top-N.
  TopRows* top_rows() { return top_rows_.get(); }
  /// Whether what was learned since the start, from a late join filter or a Top-N's bound, rules the task out.
  bool IsRuledOut(uint32_t task);
  /// A guess, for fetching ahead: false if the task is ruled out by now, or its metadata is likely to answer for it.
  bool WillRead(uint32_t task);
  /// For each of the request's groups' columns, the key that stands for all rows, if a join filter has made one do.
  const std::vector<NullableScalar>& settled_keys() const { return settled_keys_; }
  void SetVisit(size_t task, Visit visit) { visits_[task].store(visit, std::memory_order_relaxed); }
  void Report(ScanCounters& counters, const StepOrder::Order& order);

 private:
  void RunPreruns();
  uint64_t EstimateWorkerBytes();
  PruneResult PruneByKey(const Condition& condition);
  void PrepareFinal(const Condition& condition, const std::vector<GranuleRanges>& candidates, size_t threads);
  size_t CountCompleteFilters() const;
  void PruneByLateFilters();
  Visit VisitOf(size_t task) const { return visits_[task].load(std::memory_order_relaxed); }

  std::shared_ptr<const ScanRequest> request_;
  std::shared_ptr<const Table> table_;
  IoContext io_;
  PruneReport pruning_;
  std::vector<GranuleTask> tasks_;
  std::vector<std::atomic<Visit>> visits_;
  std::vector<std::atomic<bool>> pruned_late_;
  std::unique_ptr<TopRows> top_rows_;
  std::vector<NullableScalar> settled_keys_;
  size_t useful_threads_ = 1;
  uint64_t worker_bytes_ = 0;
  std::optional<uint64_t> final_bytes_;
  uint32_t morsel_size_ = 1;
  uint32_t morsels_ = 0;
  std::atomic<uint32_t> next_morsel_ = 0;
  std::atomic<uint32_t> ended_morsels_ = 0;
  std::atomic<size_t> filters_applied_ = 0;

  mutable std::mutex mutex_;
  std::weak_ptr<ReadAhead> read_ahead_;
  ScanCounters counters_;
  StepOrder::Order order_;
};

}  // namespace lamella
