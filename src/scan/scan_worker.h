#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/memory_account.h"
#include "scan/groups/aggregator.h"
#include "scan/read_ahead.h"
#include "scan/step_runner.h"
#include "scan/table_scan.h"
#include "table/replaced_rows.h"

namespace lamella {

/// One thread's share of a scan: it claims morsels, runs the steps, and decodes the output for the rows that are left.
class ScanWorker {
 public:
  static constexpr uint32_t kBatchRows = 2048;

  /// `scan` must outlive the worker, also while that is destroyed.
  explicit ScanWorker(TableScan& scan);

  /// Fills the outputs with the next batch and returns its rows; zero at the end. A batch of rows stays within one
  /// morsel.
  size_t Next();
  const Column& output(size_t index) const { return outputs_[index]; }
  /// Batches in the order of this number are in the table's order.
  uint32_t morsel_index() const { return morsel_.index; }

 private:
  /// Moves on by one granule or morsel. False if there is none, or if it would mix two morsels in the batch.
  bool Advance();
  void FilterGranule(uint32_t task);
  size_t NextGroups();
  void Aggregate(uint32_t task);
  void FetchNextWinners();
  void SelectNextWinners();
  void Emit(uint32_t rows);
  /// What the batch's strings from `first_row` on keep in memory. They must be of the open granule.
  size_t BytesHeldSince(uint32_t first_row);

  TableScan& scan_;
  const ScanRequest& request_;
  GranuleReader reader_;
  StepRunner steps_;
  std::shared_ptr<ReadAhead> read_ahead_;
  ReadAhead::Place place_;
  ScanCounters counters_;

  TableScan::Morsel morsel_;
  bool in_morsel_ = false;
  Selection selection_;
  /// How many of `selection_` were output.
  uint32_t emitted_ = 0;
  /// Of a Top-N, for the worker that ended it.
  std::vector<TopRows::Place> winners_;
  size_t next_winner_ = 0;
  size_t fetched_winners_ = 0;

  std::optional<ReplacedRows> replaced_;
  std::optional<Reservation> reserved_for_final_;
  /// Whether replaced rows go before the steps, because a step may throw on them. Otherwise only survivors are checked.
  bool is_final_first_ = false;

  std::optional<Aggregator> aggregator_;
  std::vector<Column> outputs_;
  uint32_t batch_rows_ = 0;
  std::optional<Reservation> reserved_;
  uint64_t total_rows_ = 0;
};

}  // namespace lamella
