#pragma once

#include <span>
#include <vector>

#include "index/granule_range.h"
#include "index/primary_index.h"
#include "predicate/condition.h"

namespace lamella {

/// A condition, prepared for the primary indexes of one table. Thread-safe.
class KeySearch {
 public:
  KeySearch(std::span<const KeyColumn> key, const Condition& condition);

  /// What the condition implies of the key. If that is just "true", searching is pointless.
  const Condition& condition() const { return condition_; }
  /// Whether it lists values for a prefix of the key, and then at most ranges of the next column. Any other condition
  /// takes generic exclusion search.
  bool is_binary() const { return !levels_.empty(); }

  /// `index` must be on this key.
  GranuleRanges Run(const PrimaryIndex& index) const;

 private:
  void FindLevels();

  std::vector<KeyColumn> key_;
  Condition condition_;
  /// Nothing was left out of `condition_`, so a range can be known to match whole.
  bool exact_ = true;
  /// For binary search: the set that tests each column of the prefix.
  std::vector<ValueTest> levels_;
};

/// Generic exclusion search: splits the granules into pieces, drops those where `condition` cannot be true, and repeats
/// on the undecided. `condition` tests key columns only.
GranuleRanges ExclusionSearch(const PrimaryIndex& index, const Condition& condition);

}  // namespace lamella
