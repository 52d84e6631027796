#pragma once

#include <cstdint>
#include <vector>

#include "scan/scan_request.h"

namespace lamella {

struct StepCounters {
  uint64_t rows_in = 0;
  uint64_t rows_out = 0;
  uint64_t values_decoded = 0;

  void operator+=(const StepCounters& other) {
    rows_in += other.rows_in;
    rows_out += other.rows_out;
    values_decoded += other.values_decoded;
  }
};

struct JoinFilterCounters {
  uint64_t rows_tested = 0;
  uint64_t rows_removed = 0;
  bool switched_off = false;

  void operator+=(const JoinFilterCounters& other) {
    rows_tested += other.rows_tested;
    rows_removed += other.rows_removed;
    switched_off = switched_off || other.switched_off;
  }
};

struct ScanCounters {
  explicit ScanCounters(const ScanRequest& request)
      : steps(request.plan.steps.size()), filters(request.conjuncts.size()) {}

  /// In planned order.
  std::vector<StepCounters> steps;
  /// By conjunct.
  std::vector<JoinFilterCounters> filters;
  StepCounters output;

  /// Adds `other`'s counts, and zeroes them there.
  void Take(ScanCounters& other) {
    for (size_t i = 0; i < steps.size(); ++i) steps[i] += std::exchange(other.steps[i], {});
    for (size_t i = 0; i < filters.size(); ++i) filters[i] += std::exchange(other.filters[i], {});
    output += std::exchange(other.output, {});
  }
};

}  // namespace lamella
