#include "scan/step_runner.h"

#include <algorithm>
#include <chrono>

#include "encoding/kernels/kernels.h"
#include "plan/runtime_filter.h"

namespace lamella {
namespace {

/// A join filter only saves work, because the join tests its rows again. So it is switched off when more than
/// `kUselessPassShare` of this many rows have passed it.
constexpr uint64_t kJoinFilterTrialRows = 16384;
constexpr double kUselessPassShare = 0.75;
/// The filter is tried again after this many rows, because other rows may differ.
constexpr uint64_t kJoinFilterPauseRows = 64 * kJoinFilterTrialRows;

/// Whether the tests of `columns` alone decide `condition` in the open granule, because its bounds rule out all that is
/// unknown. They do for `ts + INTERVAL 1 DAY > x`, unless the granule has times so far off that the sum overflows.
bool IsDecided(const Condition& condition, const std::vector<ColumnId>& columns, GranuleReader& reader) {
  if (condition.op() == Condition::Op::kUnknown) return false;
  if (condition.op() == Condition::Op::kTest) {
    return std::ranges::binary_search(columns, condition.column()) || !reader.Judge(condition).can_be_false;
  }
  const auto is_decided = [&](const Condition& child) { return IsDecided(child, columns, reader); };
  const auto settles = [&](const Condition& child) {
    if (condition.op() == Condition::Op::kOr) return !reader.Judge(child).can_be_false && is_decided(child);
    return !reader.Judge(child).can_be_true && child.op() == Condition::Op::kTest && is_decided(child);
  };
  return std::ranges::all_of(condition.children(), is_decided) || std::ranges::any_of(condition.children(), settles);
}

}  // namespace

StepRunner::StepRunner(const ScanRequest& request, const std::vector<NullableScalar>& settled_keys)
    : request_(request), running_(request.conjuncts.size()), order_(request.plan.steps) {
  for (size_t i = 0; i < settled_keys.size(); ++i) {
    if (const auto& join = request.groups[i].join; join && settled_keys[i])
      running_[join->conjunct].answers_join = true;
  }
}

void StepRunner::Run(GranuleReader& reader, Selection& selection, bool whole, ScanCounters& counters) {
  using Clock = std::chrono::steady_clock;
  const uint32_t rows = selection.size();
  const bool timed = !whole && order_.measuring();
  for (const uint32_t step : order_.current()) {
    if (selection.empty()) break;
    const uint32_t rows_in = selection.size();
    const uint64_t decoded_before = reader.values_decoded();
    const auto start = timed ? Clock::now() : Clock::time_point();
    for (const size_t index : request_.plan.steps[step].conjuncts) {
      if (request_.conjuncts[index].filter) {
        RunJoinFilter(index, reader, selection, counters);
      } else if (!whole) {
        RunWritten(index, reader, selection);
      }
    }
    if (timed) {
      order_.Record(step, rows_in, selection.size(),
                    std::chrono::duration<double, std::nano>(Clock::now() - start).count());
    }
    counters.steps[step] += {rows_in, selection.size(), reader.values_decoded() - decoded_before};
  }
  if (!whole) order_.EndGranule(rows);
}

void StepRunner::RunWritten(size_t index, GranuleReader& reader, Selection& selection) {
  const Conjunct& conjunct = request_.conjuncts[index];
  // If the bounds prove the conjunct for the whole granule, DuckDB need not compute it.
  if (conjunct.residual && !reader.Judge(conjunct.condition).can_be_false) return;
  auto& filter = running_[index].filter;
  if (!filter) filter.emplace(conjunct.condition, conjunct.columns);
  filter->Apply(reader, selection);
  if (!conjunct.residual || selection.empty() || IsDecided(conjunct.condition, conjunct.columns, reader)) return;
  const ValueTest& test = conjunct.residual->test();
  const Column& values = reader.Values(conjunct.residual->column(), selection);
  const auto* set = test.As<NumberSet>();
  if (set != nullptr && set->ranges().size() == 1 && !test.negated() && !values.may_have_nulls()) {
    const auto [low, high] = set->ranges().front();
    selection.Narrow(kernels::SelectDecoded(values.numbers().data(), selection.rows(), low, high, selection.list()));
  } else {
    selection.KeepIf([&](uint32_t at, uint32_t) { return test.PassesRow(values, at); });
  }
}

void StepRunner::RunJoinFilter(size_t index, GranuleReader& reader, Selection& selection, ScanCounters& counters) {
  const Conjunct& conjunct = request_.conjuncts[index];
  Running& running = running_[index];
  if (running.rows_to_skip > 0) {
    running.rows_to_skip -= std::min<uint64_t>(running.rows_to_skip, selection.size());
    return;
  }
  if (!running.filter) {
    const RuntimeFilter::Result* result = conjunct.filter->result();
    if (result == nullptr) return;
    running.filter.emplace(result->condition, conjunct.columns);
  }
  // If the granule's bounds show that every row passes, the filter need not run. Those rows do not count towards
  // switching it off either, since they cost nothing.
  if (!reader.Judge(conjunct.filter->result()->condition).can_be_false) return;
  const uint32_t rows_in = selection.size();
  running.filter->Apply(reader, selection);
  counters.filters[index].rows_tested += rows_in;
  counters.filters[index].rows_removed += rows_in - selection.size();
  running.recent_in += rows_in;
  running.recent_out += selection.size();
  if (running.answers_join || running.recent_in < kJoinFilterTrialRows) return;
  if (static_cast<double>(running.recent_out) > kUselessPassShare * static_cast<double>(running.recent_in)) {
    running.rows_to_skip = kJoinFilterPauseRows;
    counters.filters[index].switched_off = true;
  }
  running.recent_in = running.recent_out = 0;
}

}  // namespace lamella
