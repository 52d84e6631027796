// What is known of a condition in one part, while the layers of pruning add to it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "index/granule_range.h"
#include "predicate/condition.h"

namespace lamella {

/// A test in a condition.
struct PruneLeaf {
  const Condition* node = nullptr;
  /// The whole condition is false wherever this test is: it has only ANDs above it.
  bool required = false;
  /// It is ORed with something unknown, as `a = 1` is in `a = 1 OR md5(s) < 'f'`. Its being false rules out no granule,
  /// so it is not worth reading an index for.
  bool futile = false;

  ColumnId column() const { return node->column(); }
  const ValueTest& test() const { return node->test(); }
};

/// A condition's tests, numbered. The condition must outlive it.
class PruneLeaves {
 public:
  explicit PruneLeaves(const Condition& condition);

  const Condition& condition() const { return condition_; }
  size_t size() const { return leaves_.size(); }
  const PruneLeaf& operator[](size_t leaf) const { return leaves_[leaf]; }
  size_t NumberOf(const Condition& node) const;

 private:
  void Collect(const Condition& node, bool required, bool futile);

  const Condition& condition_;
  /// By the address of their node.
  std::vector<PruneLeaf> leaves_;
};

class PruneState {
 public:
  explicit PruneState(const PruneLeaves& leaves) : leaves_(&leaves) {}

  /// Begins a part, reusing the memory of the last.
  void Reset(size_t part, uint32_t granules);
  /// The part's position in its table.
  size_t part() const { return part_; }

  /// The granules that are neither dropped nor known to match whole.
  const GranuleRanges& undecided() const { return undecided_; }
  uint64_t kept_granules() const { return CountGranules(undecided_) + CountGranules(whole_); }

  /// Records that, among the undecided granules, the test can be true only in `passing`.
  void Learn(size_t leaf, GranuleRanges passing);
  /// The same for a verdict on the whole part.
  void Learn(size_t leaf, Verdict verdict);
  /// Judges the whole condition by all that has been learned of its tests. Granules where it cannot be true are
  /// dropped, and those where it cannot be false are known to match whole.
  void Settle();
  /// Takes an answer about the whole condition.
  void Narrow(const GranuleRanges& passing);

  /// The granules kept.
  GranuleRanges Finish() const;

 private:
  void Take(const GranuleRanges& judged);

  const PruneLeaves* leaves_;
  size_t part_ = 0;
  uint32_t granules_ = 0;
  GranuleRanges undecided_;
  /// In no order.
  std::vector<GranuleRange> whole_;
  /// Empty until something is learned; then one for each leaf.
  std::vector<std::optional<GranuleRanges>> passing_;
  bool unsettled_ = false;
};

}  // namespace lamella
