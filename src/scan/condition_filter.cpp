#include "scan/condition_filter.h"

#include <algorithm>

namespace lamella {
namespace {

/// Weakens `condition` to the tests that can run on `columns`. Each unknown, and each test of another column, becomes
/// true.
Condition Runnable(const Condition& condition, const std::vector<ColumnId>& columns) {
  if (condition.op() == Condition::Op::kConstant) return condition;
  if (condition.op() == Condition::Op::kUnknown) return {};
  if (condition.op() == Condition::Op::kTest)
    return std::ranges::binary_search(columns, condition.column()) ? condition : Condition();
  std::vector<Condition> children;
  for (const Condition& child : condition.children()) children.push_back(Runnable(child, columns));
  return condition.op() == Condition::Op::kAnd ? Condition::And(std::move(children))
                                               : Condition::Or(std::move(children));
}

}  // namespace

ConditionFilter::ConditionFilter(const Condition& condition, const std::vector<ColumnId>& columns)
    : ConditionFilter(Runnable(condition, columns)) {}

ConditionFilter::ConditionFilter(const Condition& runnable) : condition_(runnable) {
  if (runnable.op() == Condition::Op::kTest) test_.emplace(runnable.test());
  for (const Condition& child : runnable.children()) children_.push_back(ConditionFilter(child));
}

void ConditionFilter::Apply(GranuleReader& reader, Selection& selection) {
  if (selection.empty()) return;
  if (condition_.op() == Condition::Op::kOr) return ApplyAny(reader, selection);
  if (condition_.op() == Condition::Op::kAnd) {
    for (ConditionFilter& child : children_) child.Apply(reader, selection);
    return;
  }
  const Verdict verdict = reader.Judge(condition_);
  if (!verdict.can_be_true) {
    selection.Narrow(0);
  } else if (verdict.can_be_false && test_) {
    reader.Filter(condition_.column(), *test_, selection);
  }
}

void ConditionFilter::ApplyAny(GranuleReader& reader, Selection& selection) {
  accepted_.assign(reader.rows(), 0);
  undecided_.CopyFrom(selection);
  size_t accepted = 0;
  for (ConditionFilter& child : children_) {
    // In `a = 1 OR b = 2`, the second test need not see the rows that the first accepted. But testing consecutive rows
    // is much faster than testing a list of them, so the accepted rows are left out only once they are the majority.
    if (accepted > undecided_.size() / 2) {
      undecided_.KeepIf([&](uint32_t, uint32_t row) { return accepted_[row] == 0; });
      accepted = 0;
    }
    passed_.CopyFrom(undecided_);
    child.Apply(reader, passed_);
    const Rows rows = passed_.rows();
    for (uint32_t i = 0; i < rows.count; ++i) accepted_[rows[i]] = 1;
    accepted += rows.count;
  }
  selection.KeepIf([&](uint32_t, uint32_t row) { return accepted_[row] != 0; });
}

}  // namespace lamella
