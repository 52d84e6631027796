// The keys between two marks form a few boxes: each fixes some leading columns, bounds the next, and frees the rest.
#include <algorithm>
#include <optional>

#include "index/key_search.h"

namespace lamella {
namespace {

using Mark = std::optional<uint32_t>;

/// The values that one key column has in a box.
struct Side {
  Bounds<int64_t> numbers{.min = kMinNumber};
  Bounds<std::string_view> strings;
  /// Whether `strings.min` and `strings.max` are themselves outside.
  bool min_excluded = false;
  bool max_excluded = false;

  void SetNumbers(const Column& marks, Mark low, Mark high, bool open) {
    numbers.min = low ? marks.Number(*low) : kMinNumber;
    int64_t max = high ? LastEqual(marks.kind(), marks.Number(*high)) : kMaxNumber;
    if (open && low) {
      const int64_t last = LastEqual(marks.kind(), numbers.min);
      numbers.has_values = numbers.has_values && last < kMaxNumber;
      numbers.min = last < kMaxNumber ? last + 1 : last;
    }
    if (open && high) {
      const int64_t first = marks.Number(*high);
      numbers.has_values = numbers.has_values && first > kMinNumber;
      max = first > kMinNumber ? first - 1 : first;
    }
    numbers.max = max;
    numbers.has_values = numbers.has_values && numbers.min <= max;
  }

  void SetStrings(const Column& marks, Mark low, Mark high, bool open) {
    strings = {low ? marks.String(*low) : std::string_view(), high ? std::optional(marks.String(*high)) : std::nullopt,
               numbers.has_values, numbers.has_nulls};
    min_excluded = open && low;
    max_excluded = open && high;
  }

  Verdict Judge(const ValueTest& test) const {
    if (test.kind() != Kind::kBytes) return test.Judge(numbers);
    Verdict verdict = test.Judge(strings);
    const auto* set = test.As<StringSet>();
    if (verdict.can_be_true && set != nullptr && !test.negated() && !(strings.has_nulls && test.passes_null())) {
      verdict.can_be_true = Meets(*set);
      verdict.can_be_false = verdict.can_be_false || !verdict.can_be_true;
    }
    return verdict;
  }

  bool Meets(const StringSet& set) const {
    const auto range = std::ranges::partition_point(set.ranges(), [&](const StringRange& earlier) {
      return earlier.end &&
             (*earlier.end <= strings.min || (min_excluded && earlier.is_single() && earlier.low == strings.min));
    });
    if (range == set.ranges().end()) return false;
    return !strings.max || (max_excluded ? range->low < *strings.max : range->low <= *strings.max);
  }
};

class Excluder {
 public:
  Excluder(const PrimaryIndex& index, const Condition& condition) : index_(index), condition_(condition) {
    // Columns after the last tested one cannot change a verdict.
    size_t used = 0;
    condition.ForEachTest([&](const Condition& leaf) { used = std::max(used, PositionOf(leaf.column()) + 1); });
    box_.resize(used);
  }

  void Search(uint32_t begin, uint32_t end, GranuleRanges& found) {
    const Verdict verdict = JudgeBetween(begin, end);
    if (!verdict.can_be_true) return;
    if (!verdict.can_be_false || end - begin == 1) return AppendRange(found, {begin, end, !verdict.can_be_false});
    const uint32_t step = (end - begin - 1) / kPieces + 1;
    for (uint32_t from = begin; from < end; from += step) Search(from, std::min(from + step, end), found);
  }

 private:
  static constexpr uint32_t kPieces = 8;

  size_t PositionOf(ColumnId column) const {
    return std::ranges::find(index_.key(), column, &KeyColumn::column) - index_.key().begin();
  }

  /// Gives a column the values from mark `from` to mark `to` in the key's order, and false if there are none. Without
  /// `from` they start at the first value; without `to` they end with NULL.
  bool Set(size_t column, Mark from, Mark to, bool open) {
    const Column& marks = index_.marks(column);
    const bool from_null = from && marks.IsNull(*from);
    const bool to_null = to && marks.IsNull(*to);
    Side& side = box_[column];
    side.numbers.has_values = !from_null;
    side.numbers.has_nulls = (!to || to_null) && !(open && (from_null || to_null));
    Mark low = from_null ? Mark() : from;
    Mark high = to_null ? Mark() : to;
    if (index_.key()[column].descending) std::swap(low, high);
    if (marks.kind() == Kind::kBytes) {
      side.SetStrings(marks, low, high, open);
    } else {
      side.SetNumbers(marks, low, high, open);
    }
    return side.numbers.has_values || side.numbers.has_nulls;
  }

  /// The box that bounds `column` and frees all after it. The marks themselves are left to other boxes, if any follow.
  Verdict JudgeBox(size_t column, Mark from, Mark to) {
    if (!Set(column, from, to, column + 1 < box_.size())) return {false, false};
    std::fill(box_.begin() + static_cast<ptrdiff_t>(column) + 1, box_.end(), Side());
    return JudgeSides();
  }

  Verdict JudgeSides() const {
    return condition_.Judge([&](const Condition& leaf) { return box_[PositionOf(leaf.column())].Judge(leaf.test()); });
  }

  Verdict JudgeBetween(uint32_t first, uint32_t last) {
    size_t split = 0;
    for (; split < box_.size(); ++split) {
      if (CompareRows(index_.marks(split), first, index_.marks(split), last, {}) != 0) break;
      Set(split, first, first, false);
    }
    if (split == box_.size()) return JudgeSides();
    Verdict verdict = JudgeBox(split, first, last);
    for (const uint32_t edge : {first, last}) {
      for (size_t column = split + 1; column < box_.size() && verdict != Verdict::Maybe(); ++column) {
        Set(column - 1, edge, edge, false);
        verdict = verdict.Merge(edge == first ? JudgeBox(column, first, {}) : JudgeBox(column, {}, last));
      }
    }
    return verdict;
  }

  const PrimaryIndex& index_;
  const Condition& condition_;
  std::vector<Side> box_;
};

}  // namespace

GranuleRanges ExclusionSearch(const PrimaryIndex& index, const Condition& condition) {
  GranuleRanges found;
  if (index.granules() > 0) Excluder(index, condition).Search(0, index.granules(), found);
  return found;
}

}  // namespace lamella
