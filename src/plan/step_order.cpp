#include "plan/step_order.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lamella {
namespace {

constexpr uint64_t kSampleRows = 8192;
/// A window's cost is the median of its samples, so one interrupted sample does not mislead.
constexpr size_t kWindowSamples = 3;
/// So large a sample is long enough to trust, and too dear to repeat with a bad order.
constexpr uint64_t kWholeWindowRows = 8 * kSampleRows;
constexpr uint64_t kFirstRestRows = 64 * kSampleRows;
/// Only this many steps at the front are reordered. Later ones see too few rows to matter.
constexpr size_t kMovableSteps = 10;
/// An order is tried if its predicted cost is below the first share of the best one's, and kept if its measured cost is
/// below the second.
constexpr double kPromisingGain = 0.85;
constexpr double kAcceptedGain = 0.95;
/// Two guesses at what a step would cost as the first, where it tests whole blocks: by its stored bytes, and by its
/// measured cost as a later step. The lower is used, so that the step gets a trial.
constexpr double kDenseNanosecondsPerByte = 0.1;
constexpr double kDenseSpeedUp = 16;

}  // namespace

StepOrder::StepOrder(const std::vector<Step>& steps) : best_(steps.size()), next_rest_rows_(kFirstRestRows) {
  std::iota(best_.begin(), best_.end(), 0);
  for (const Step& step : steps) {
    adaptive_ = adaptive_ || (!steps_.empty() && !steps_.back().pinned && !step.pinned);
    steps_.push_back({.pinned = step.pinned, .dense_cost = step.bytes_per_row * kDenseNanosecondsPerByte});
  }
}

void StepOrder::Record(uint32_t step, uint32_t rows_in, uint32_t rows_out, double nanoseconds) {
  steps_[step].rows_in += rows_in;
  steps_[step].rows_out += rows_out;
  steps_[step].nanoseconds += nanoseconds;
  sample_nanoseconds_ += nanoseconds;
}

void StepOrder::EndGranule(uint32_t rows) {
  if (!measuring()) {
    rest_rows_ -= std::min<uint64_t>(rest_rows_, rows);
    return;
  }
  sample_rows_ += rows;
  if (sample_rows_ < kSampleRows) return;
  samples_.push_back(sample_nanoseconds_ / static_cast<double>(sample_rows_));
  sample_nanoseconds_ = 0;
  if (std::exchange(sample_rows_, 0) >= kWholeWindowRows) samples_.resize(kWindowSamples, double{samples_.back()});
  if (samples_.size() < kWindowSamples) return;
  std::ranges::sort(samples_);
  EndWindow(samples_[kWindowSamples / 2]);
  samples_.clear();
}

void StepOrder::EndWindow(double cost) {
  const bool keep = !trying_ || cost < kAcceptedGain * best_cost_;
  Learn(keep);
  tried_.insert(current());
  if (keep) {
    best_ = current();
    best_cost_ = cost;
  }
  trying_ = ChooseTrial();
  // Before resting, give the planned order (0, 1, 2, …) one more trial. It was measured first, while columns were still
  // being opened, and may have lost only for that.
  if (!trying_ && !std::ranges::is_sorted(best_) && !std::exchange(plan_retried_, true)) {
    trial_ = best_;
    std::ranges::sort(trial_);
    trying_ = true;
  }
  if (trying_) return;
  plan_retried_ = false;
  tried_.clear();
  rest_rows_ = next_rest_rows_;
  next_rest_rows_ *= 2;
}

void StepOrder::Learn(bool pass_shares) {
  for (const uint32_t index : current()) {
    Observed& step = steps_[index];
    if (step.rows_in > 0) {
      const double cost = step.nanoseconds / step.rows_in;
      if (index == current().front()) {
        step.dense_cost = cost;
        step.seen_dense = true;
      } else {
        step.sparse_cost = cost;
        if (!step.seen_dense) step.dense_cost = std::min(step.dense_cost, cost / kDenseSpeedUp);
      }
      if (pass_shares) step.pass_share = (step.rows_out + 0.5) / (step.rows_in + 1);
    }
    step.rows_in = step.rows_out = step.nanoseconds = 0;
  }
}

double StepOrder::Predict(const Order& order) const {
  double cost = 0;
  double share = 1;
  for (const uint32_t index : order) {
    const Observed& step = steps_[index];
    cost += index == order.front() ? step.dense_cost : share * std::max(step.sparse_cost, step.dense_cost);
    share *= step.pass_share;
  }
  return cost;
}

bool StepOrder::ChooseTrial() {
  double lowest = kPromisingGain * Predict(best_);
  bool found = false;
  const auto consider = [&](const Order& order) {
    const double cost = Predict(order);
    if (cost >= lowest || tried_.contains(order)) return;
    lowest = cost;
    trial_ = order;
    found = true;
  };
  // Each candidate moves one step forward or back, past no pinned step.
  const auto movable = static_cast<ptrdiff_t>(std::min(best_.size(), kMovableSteps));
  for (ptrdiff_t first = 0; first < movable; ++first) {
    for (ptrdiff_t last = first + 1; last < movable; ++last) {
      if (steps_[best_[first]].pinned || steps_[best_[last]].pinned) break;
      for (const ptrdiff_t new_first : {last, first + 1}) {
        Order order = best_;
        std::rotate(order.begin() + first, order.begin() + new_first, order.begin() + last + 1);
        consider(order);
      }
    }
  }
  return found;
}

}  // namespace lamella
