#include "plan/prune_state.h"

#include <algorithm>
#include <cassert>

namespace lamella {

PruneLeaves::PruneLeaves(const Condition& condition) : condition_(condition) {
  Collect(condition, true, false);
  std::ranges::sort(leaves_, {}, &PruneLeaf::node);
}

void PruneLeaves::Collect(const Condition& node, bool required, bool futile) {
  if (node.op() == Condition::Op::kTest) leaves_.push_back({&node, required, futile});
  if (node.op() == Condition::Op::kOr) {
    required = false;
    // If the OR can be true with all its tests false, it has a branch that is unknown.
    futile = futile || node.Judge([](const Condition&) { return Verdict::Never(); }).can_be_true;
  }
  for (const Condition& child : node.children()) Collect(child, required, futile);
}

size_t PruneLeaves::NumberOf(const Condition& node) const {
  const auto leaf = std::ranges::lower_bound(leaves_, &node, {}, &PruneLeaf::node);
  assert(leaf != leaves_.end() && leaf->node == &node && "the node is a test of this very condition, not of a copy");
  return leaf - leaves_.begin();
}

void PruneState::Reset(size_t part, uint32_t granules) {
  part_ = part;
  granules_ = granules;
  undecided_.assign(1, {0, granules});
  whole_.clear();
  passing_.clear();
  unsettled_ = false;
}

void PruneState::Learn(size_t leaf, GranuleRanges passing) {
  if ((*leaves_)[leaf].required) {
    if (passing.empty()) return undecided_.clear();
    // Where a required test fails, so does the whole condition. Dropping those granules now, and not in `Settle`,
    // spares the layer's other tests from looking at them.
    const GranuleRanges both = RefineRanges(undecided_, passing);
    undecided_.clear();
    for (const GranuleRange& range : both) AppendRange(undecided_, {range.begin, range.end});
  }
  passing_.resize(leaves_->size());
  std::optional<GranuleRanges>& known = passing_[leaf];
  known = known ? RefineRanges(*known, passing) : std::move(passing);
  unsettled_ = true;
}

void PruneState::Learn(size_t leaf, Verdict verdict) {
  if (verdict == Verdict::Maybe()) return;
  Learn(leaf, verdict.can_be_true ? GranuleRanges{{0, granules_, true}} : GranuleRanges());
}

void PruneState::Settle() {
  if (!std::exchange(unsettled_, false) || undecided_.empty()) return;
  GranuleRanges judged;
  std::vector<size_t> cursors(passing_.size());
  for (const GranuleRange& range : undecided_) {
    // The condition is judged once for each stretch of granules in which no test's answer changes. Each test that is
    // asked shortens `until` to the granule where its own answer next changes.
    for (uint32_t at = range.begin, until = 0; at < range.end; at = until) {
      until = range.end;
      const Verdict verdict = leaves_->condition().Judge([&](const Condition& node) {
        const size_t leaf = leaves_->NumberOf(node);
        const std::optional<GranuleRanges>& known = passing_[leaf];
        if (!known) return Verdict::Maybe();
        size_t& cursor = cursors[leaf];
        while (cursor < known->size() && (*known)[cursor].end <= at) ++cursor;
        if (cursor == known->size()) return Verdict::Never();
        const GranuleRange& next = (*known)[cursor];
        until = std::min(until, at < next.begin ? next.begin : next.end);
        return at < next.begin ? Verdict::Never() : Verdict{true, !next.whole};
      });
      if (verdict.can_be_true) AppendRange(judged, {at, until, !verdict.can_be_false});
    }
  }
  Take(judged);
}

void PruneState::Narrow(const GranuleRanges& passing) { Take(RefineRanges(undecided_, passing)); }

void PruneState::Take(const GranuleRanges& judged) {
  undecided_.clear();
  for (const GranuleRange& range : judged) (range.whole ? whole_ : undecided_).push_back(range);
}

GranuleRanges PruneState::Finish() const {
  if (whole_.empty()) return undecided_;
  std::vector<GranuleRange> all = whole_;
  all.insert(all.end(), undecided_.begin(), undecided_.end());
  std::ranges::sort(all, {}, &GranuleRange::begin);
  GranuleRanges kept;
  for (const GranuleRange& range : all) AppendRange(kept, range);
  return kept;
}

}  // namespace lamella
