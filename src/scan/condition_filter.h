#pragma once

#include <optional>
#include <vector>

#include "scan/granule_reader.h"

namespace lamella {

/// Runs a condition on a granule's encoded data. One thread's.
class ConditionFilter {
 public:
  /// Whatever is unknown, or tests a column outside `columns`, lets every row by.
  ConditionFilter(const Condition& condition, const std::vector<ColumnId>& columns);

  void Apply(GranuleReader& reader, Selection& selection);

 private:
  explicit ConditionFilter(const Condition& runnable);
  void ApplyAny(GranuleReader& reader, Selection& selection);

  Condition condition_;
  std::optional<BlockFilter> test_;
  std::vector<ConditionFilter> children_;
  // For OR.
  Selection undecided_;
  Selection passed_;
  std::vector<uint8_t> accepted_;
};

}  // namespace lamella
