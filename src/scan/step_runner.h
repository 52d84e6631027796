#pragma once

#include <optional>
#include <vector>

#include "plan/step_order.h"
#include "scan/condition_filter.h"
#include "scan/scan_counters.h"

namespace lamella {

/// Runs a scan's steps on one granule at a time, each on the rows that those before it kept. One thread's.
class StepRunner {
 public:
  /// `settled_keys` are as in TableScan.
  StepRunner(const ScanRequest& request, const std::vector<NullableScalar>& settled_keys);

  /// `whole` says that every row is known to pass.
  void Run(GranuleReader& reader, Selection& selection, bool whole, ScanCounters& counters);
  const StepOrder::Order& order() const { return order_.best(); }

 private:
  struct Running {
    /// Made at first use, which for a join's filter is when it has arrived.
    std::optional<ConditionFilter> filter;
    // A join's filter that rejects little is left out for a while.
    uint64_t recent_in = 0;
    uint64_t recent_out = 0;
    uint64_t rows_to_skip = 0;
    /// The join will not test the rows again, so its filter must see them all.
    bool answers_join = false;
  };

  void RunWritten(size_t index, GranuleReader& reader, Selection& selection);
  void RunJoinFilter(size_t index, GranuleReader& reader, Selection& selection, ScanCounters& counters);

  const ScanRequest& request_;
  std::vector<Running> running_;
  StepOrder order_;
};

}  // namespace lamella
