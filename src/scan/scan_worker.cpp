#include "scan/scan_worker.h"

#include <algorithm>

#include "column/copy.h"

namespace lamella {
namespace {

/// A batch whose strings keep this much in memory takes no rows of a further granule.
constexpr size_t kFullBatchBytes = size_t{4} << 20;
constexpr size_t kWinningGranulesAtOnce = 16;

}  // namespace

ScanWorker::ScanWorker(TableScan& scan)
    : scan_(scan),
      request_(scan.request()),
      reader_(request_, scan.table(), scan.io()),
      steps_(request_, scan.settled_keys()),
      read_ahead_(scan.ShareReadAhead()),
      counters_(request_) {
  for (const Kind kind : request_.OutputKinds()) outputs_.emplace_back(kind);
  if (!request_.groups.empty() && !scan.tasks().empty()) {
    aggregator_.emplace(request_.groups, scan.settled_keys(),
                        scan.tasks().size() / std::max<size_t>(scan.useful_threads(), 1) + 1,
                        scan.table().parts.front().part->store().memory());
  }
  if (const std::optional<uint64_t> bytes = scan.final_bytes()) {
    replaced_.emplace(scan.table(), scan.io());
    reserved_for_final_.emplace(scan.table().parts.front().part->store().memory(), MemoryUse::kFinal).TryResize(*bytes);
    is_final_first_ = std::ranges::any_of(request_.conjuncts, &Conjunct::can_throw);
  }
  if (scan.worker_bytes() == 0) return;
  // This makes caches give way. A scan cannot do with less, so it goes on even if there is no room.
  reserved_.emplace(scan.table().parts.front().part->store().memory(), MemoryUse::kScans)
      .TryResize(scan.worker_bytes());
}

size_t ScanWorker::Next() {
  for (Column& column : outputs_) column.Clear();
  batch_rows_ = 0;
  if (aggregator_) return NextGroups();
  uint32_t wanted = kBatchRows;
  if (request_.may_stop_early() && total_rows_ < request_.top_n->limit)
    wanted = std::min<uint64_t>(wanted, request_.top_n->limit - total_rows_);
  for (size_t held_bytes = 0; batch_rows_ < wanted && held_bytes < kFullBatchBytes;) {
    if (emitted_ < selection_.size()) {
      const uint32_t first_row = batch_rows_;
      Emit(std::min(selection_.size() - emitted_, wanted - batch_rows_));
      if (batch_rows_ < wanted) held_bytes += BytesHeldSince(first_row);
    } else if (!Advance()) {
      break;
    }
  }
  total_rows_ += batch_rows_;
  scan_.Report(counters_, steps_.order());
  return batch_rows_;
}

size_t ScanWorker::NextGroups() {
  size_t groups = aggregator_->Take(kBatchRows, outputs_);
  for (bool more = true; groups == 0 && more; groups = aggregator_->Take(kBatchRows, outputs_)) {
    more = Advance();
    if (!more) aggregator_->Flush();
  }
  scan_.Report(counters_, steps_.order());
  return groups;
}

bool ScanWorker::Advance() {
  emitted_ = 0;
  selection_.SelectAll(0);
  if (morsel_.begin < morsel_.end) {
    scan_.io().check_cancel();
    read_ahead_->BeforeGranule(morsel_.begin, morsel_.end, place_);
    FilterGranule(morsel_.begin++);
    return true;
  }
  if (std::exchange(in_morsel_, false) && scan_.EndMorsel() && scan_.top_rows() != nullptr &&
      scan_.top_rows()->defers_output()) {
    winners_ = scan_.top_rows()->Winners();
  }
  if (next_winner_ < winners_.size()) {
    SelectNextWinners();
    return true;
  }
  if (batch_rows_ > 0) return false;
  const auto morsel = scan_.Claim();
  if (!morsel) return false;
  morsel_ = *morsel;
  in_morsel_ = true;
  return true;
}

void ScanWorker::FilterGranule(uint32_t task) {
  TopRows* top = scan_.top_rows();
  if (scan_.IsRuledOut(task)) return;
  const GranuleTask granule = scan_.tasks()[task];
  reader_.Open(granule);
  reader_.SelectLive(selection_);
  if (replaced_ && is_final_first_) replaced_->Remove(granule.part, granule.granule, selection_);
  if (selection_.empty()) return;
  scan_.SetVisit(task, TableScan::Visit::kRead);
  if (top != nullptr) {
    const Condition bound = top->BoundCondition();
    ConditionFilter(bound, bound.Columns()).Apply(reader_, selection_);
  }
  steps_.Run(reader_, selection_, granule.whole, counters_);
  if (replaced_ && !is_final_first_) replaced_->Remove(granule.part, granule.granule, selection_);
  counters_.output.rows_in += selection_.size();
  if (aggregator_) return Aggregate(task);
  if (top != nullptr) {
    const uint64_t decoded_before = reader_.values_decoded();
    top->Offer(task, reader_, selection_);
    counters_.output.values_decoded += reader_.values_decoded() - decoded_before;
    if (top->defers_output()) selection_.Narrow(0);
  }
  if (!selection_.empty()) read_ahead_->BeforeOutput(task, place_);
}

void ScanWorker::Aggregate(uint32_t task) {
  if (!selection_.empty()) {
    if (reader_.has_read()) read_ahead_->BeforeOutput(task, place_);
    const uint64_t decoded_before = reader_.values_decoded();
    aggregator_->Add(reader_, selection_);
    counters_.output += {0, selection_.size(), reader_.values_decoded() - decoded_before};
    if (!reader_.has_read()) scan_.SetVisit(task, TableScan::Visit::kFromMetadata);
  }
  selection_.Narrow(0);
}

void ScanWorker::FetchNextWinners() {
  std::vector<uint32_t> tasks;
  for (; fetched_winners_ < winners_.size(); ++fetched_winners_) {
    const uint32_t task = winners_[fetched_winners_].task;
    if (!tasks.empty() && tasks.back() == task) continue;
    if (tasks.size() == kWinningGranulesAtOnce) break;
    tasks.push_back(task);
  }
  read_ahead_->FetchOutputs(tasks);
}

void ScanWorker::SelectNextWinners() {
  if (next_winner_ == fetched_winners_) FetchNextWinners();
  const uint32_t task = winners_[next_winner_].task;
  reader_.Open(scan_.tasks()[task]);
  selection_.SelectAll(reader_.rows());
  uint32_t count = 0;
  for (; next_winner_ < winners_.size() && winners_[next_winner_].task == task; ++next_winner_) {
    selection_.list()[count++] = winners_[next_winner_].row;
  }
  selection_.Narrow(count);
}

size_t ScanWorker::BytesHeldSince(uint32_t first_row) {
  size_t bytes = 0;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (outputs_[i].kind() != Kind::kBytes || outputs_[i].dictionary()) continue;
    // Strings may lie in their block, and then keep all of it.
    bytes += std::max(MemoryOfRows(outputs_[i], Rows::Run(first_row, batch_rows_ - first_row)),
                      reader_.BlockBytes(request_.outputs[i]));
  }
  return bytes;
}

void ScanWorker::Emit(uint32_t rows) {
  const uint64_t decoded_before = reader_.values_decoded();
  const Rows slice = selection_.rows().Slice(emitted_, rows);
  for (size_t i = 0; i < outputs_.size(); ++i) reader_.Append(request_.outputs[i], slice, outputs_[i]);
  emitted_ += rows;
  batch_rows_ += rows;
  counters_.output += {0, rows, reader_.values_decoded() - decoded_before};
}

}  // namespace lamella
