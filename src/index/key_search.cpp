#include "index/key_search.h"

#include <algorithm>

namespace lamella {
namespace {

/// The most values of a column that binary search goes on from, to the next column.
constexpr size_t kMostPrefixValues = 4096;

template <class Before>
size_t FirstWhereNot(size_t begin, size_t end, const Before& before) {
  while (begin < end) {
    const size_t middle = begin + (end - begin) / 2;
    if (before(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

/// Negative if the mark's value is below the range, positive if above.
int CompareToRange(const Column& marks, size_t mark, const NumberRange& range) {
  const int64_t number = marks.Number(mark);
  return number < range.low ? -1 : static_cast<int>(number > range.high);
}

int CompareToRange(const Column& marks, size_t mark, const StringRange& range) {
  const std::string_view text = marks.String(mark);
  return text < range.low ? -1 : static_cast<int>(range.end && text >= *range.end);
}

class BinarySearch {
 public:
  BinarySearch(const PrimaryIndex& index, const std::vector<ValueTest>& levels) : index_(index), levels_(levels) {}

  GranuleRanges Run() && {
    Search(0, 0, size_t{index_.granules()} + 1);
    return std::move(found_);
  }

 private:
  /// The marks from `begin` to before `end` agree on every column before `level`.
  void Search(size_t level, size_t begin, size_t end) {
    const ValueTest& test = levels_[level];
    if (const auto* strings = test.As<StringSet>()) {
      SearchRanges(level, begin, end, strings->ranges());
    } else if (level + 1 == levels_.size()) {
      SearchRanges(level, begin, end, test.As<NumberSet>()->ranges());
    } else {
      SearchRanges(level, begin, end, SingleValues(test));
    }
    if (!test.passes_null()) return;
    const Column& marks = index_.marks(level);
    Matched(level, FirstWhereNot(begin, end, [&](size_t mark) { return !marks.IsNull(mark); }), end);
  }

  static std::vector<NumberRange> SingleValues(const ValueTest& test) {
    std::vector<NumberRange> singles;
    const auto numbers = test.As<NumberSet>()->Values(test.kind(), kMostPrefixValues).value_or(std::vector<int64_t>());
    singles.reserve(numbers.size());
    for (const int64_t number : numbers) singles.push_back({number, number});
    return singles;
  }

  template <class Range>
  void SearchRanges(size_t level, size_t begin, size_t end, const std::vector<Range>& ranges) {
    const Column& marks = index_.marks(level);
    const bool descending = index_.key()[level].descending;
    // Where a mark stands to the nth range, both in the key's order.
    const auto place = [&](size_t mark, size_t nth) {
      if (marks.IsNull(mark)) return 1;
      return descending ? -CompareToRange(marks, mark, ranges[ranges.size() - 1 - nth])
                        : CompareToRange(marks, mark, ranges[nth]);
    };
    for (size_t nth = 0; nth < ranges.size();) {
      const size_t first = FirstWhereNot(begin, end, [&](size_t mark) { return place(mark, nth) < 0; });
      begin = FirstWhereNot(first, end, [&](size_t mark) { return place(mark, nth) == 0; });
      Matched(level, first, begin);
      ++nth;
      if (first < begin) continue;
      // The ranges before the next mark all lie in the granule that was just kept.
      if (begin == end) return;
      nth = FirstWhereNot(nth, ranges.size(), [&](size_t later) { return place(begin, later) > 0; });
    }
  }

  /// The marks from `first` to before `end` pass the tests up to `level`. There may be none.
  void Matched(size_t level, size_t first, size_t end) {
    if (first < end && level + 1 < levels_.size()) return Search(level + 1, first, end);
    const auto first_mark = static_cast<uint32_t>(first);
    const auto end_mark = static_cast<uint32_t>(end);
    if (first > 0) Keep({first_mark - 1, first_mark});
    if (first == end) return;
    Keep({first_mark, end_mark - 1, true});
    Keep({end_mark - 1, end_mark});
  }

  void Keep(GranuleRange range) {
    range.end = std::min(range.end, index_.granules());
    AppendRange(found_, range);
  }

  const PrimaryIndex& index_;
  const std::vector<ValueTest>& levels_;
  GranuleRanges found_;
};

/// A condition that `condition` implies, and that tests only the key. Clears `exact` unless they are the same.
Condition KeyPart(const Condition& condition, std::span<const KeyColumn> key, bool& exact) {
  using Op = Condition::Op;
  if (condition.op() == Op::kAnd || condition.op() == Op::kOr) {
    std::vector<Condition> parts;
    parts.reserve(condition.children().size());
    for (const Condition& child : condition.children()) parts.push_back(KeyPart(child, key, exact));
    return condition.op() == Op::kAnd ? Condition::And(std::move(parts)) : Condition::Or(std::move(parts));
  }
  if (condition.op() == Op::kConstant) return condition;
  const auto is_tested = [&](const KeyColumn& column) { return column.column == condition.column(); };
  if (condition.op() == Op::kUnknown || std::ranges::none_of(key, is_tested)) {
    exact = false;
    return {};
  }
  const ValueTest& test = condition.test();
  const auto* pattern = test.As<Pattern>();
  if (pattern == nullptr || pattern->prefix.empty() || test.negated()) return condition;
  exact = exact && pattern->infixes.empty() && pattern->suffix.empty();
  const StringSet with_prefix({{pattern->prefix, PrefixEnd(pattern->prefix)}});
  return Condition::Test(condition.column(), {Kind::kBytes, with_prefix, test.on_null()});
}

bool ListsFewValues(const ValueTest& test) {
  if (const auto* strings = test.As<StringSet>()) return strings->is_list();
  return test.As<NumberSet>()->Values(test.kind(), kMostPrefixValues).has_value();
}

}  // namespace

KeySearch::KeySearch(std::span<const KeyColumn> key, const Condition& condition) : key_(key.begin(), key.end()) {
  condition_ = KeyPart(condition, key, exact_);
  FindLevels();
}

void KeySearch::FindLevels() {
  const std::span<const Condition> conjuncts =
      condition_.op() == Condition::Op::kAnd ? condition_.children() : std::span<const Condition>(&condition_, 1);
  if (conjuncts.size() > key_.size()) return;
  std::vector<ValueTest> levels;
  for (size_t level = 0; level < conjuncts.size(); ++level) {
    const auto found = std::ranges::find_if(conjuncts, [&](const Condition& conjunct) {
      return conjunct.op() == Condition::Op::kTest && conjunct.column() == key_[level].column;
    });
    if (found == conjuncts.end()) return;
    const ValueTest& test = found->test();
    if (test.negated() || (test.As<NumberSet>() == nullptr && test.As<StringSet>() == nullptr)) return;
    // Exclusion search sees at once that nothing passes an empty set.
    if (!test.passes_null() && test.PassingValues(0)) return;
    if (level + 1 < conjuncts.size() && !ListsFewValues(test)) return;
    // A key that names a column twice must not let one test stand for two conjuncts.
    const auto same_column = [&](const KeyColumn& column) { return column.column == key_[level].column; };
    if (std::ranges::any_of(std::span(key_).first(level), same_column)) return;
    levels.push_back(test);
  }
  levels_ = std::move(levels);
}

GranuleRanges KeySearch::Run(const PrimaryIndex& index) const {
  GranuleRanges found = is_binary() ? BinarySearch(index, levels_).Run() : ExclusionSearch(index, condition_);
  if (exact_) return found;
  GranuleRanges undecided;
  for (const GranuleRange& range : found) AppendRange(undecided, {range.begin, range.end});
  return undecided;
}

}  // namespace lamella
