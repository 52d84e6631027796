#include "scan/groups/accumulator.h"

#include <algorithm>
#include <array>

#include "base/vectorized.h"
#include "scan/arithmetic.h"

namespace lamella {
namespace {

/// Within what DECIMAL(18) holds, with room for the rounding of the estimate.
constexpr double kLargestSum = 9e17;

/// Folds each number into the result of its group.
template <class Result, class Fold>
[[gnu::always_inline]] inline void FoldInto(std::span<Result> results, std::span<const int64_t> numbers,
                                            RowGroups groups, Result start, const Fold& fold, const auto& merge) {
  if (groups.each != nullptr) {
    return UpdateEach(results, {groups.each, numbers.size()},
                      [&](Result& result, size_t row) { result = fold(result, numbers[row]); });
  }
  // Several lanes, so that each step need not wait for the one before.
  constexpr size_t kLanes = 16;
  std::array<Result, kLanes> lanes;
  lanes.fill(start);
  size_t row = 0;
  for (; row + kLanes <= numbers.size(); row += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] = fold(lanes[lane], numbers[row + lane]);
  }
  for (; row < numbers.size(); ++row) lanes[0] = fold(lanes[0], numbers[row]);
  for (const Result lane : lanes) results[groups.only] = merge(results[groups.only], lane);
}

[[gnu::always_inline]] inline void FoldIntegers(GroupColumn::Role role, std::span<const int64_t> numbers,
                                                RowGroups groups, std::span<int64_t> results) {
  const auto least = [](int64_t left, int64_t right) { return std::min(left, right); };
  const auto greatest = [](int64_t left, int64_t right) { return std::max(left, right); };
  if (role == GroupColumn::Role::kMin) {
    FoldInto(results, numbers, groups, kMaxNumber, least, least);
  } else if (role == GroupColumn::Role::kMax) {
    FoldInto(results, numbers, groups, kMinNumber, greatest, greatest);
  } else {
    FoldInto(results, numbers, groups, int64_t{0}, std::plus(), std::plus());
  }
}

[[gnu::always_inline]] inline void SumFloats(std::span<const int64_t> ordinals, RowGroups groups,
                                             std::span<double> sums) {
  FoldInto(
      sums, ordinals, groups, 0.0, [](double sum, int64_t ordinal) { return sum + FloatOfOrdinal(ordinal); },
      std::plus());
}

}  // namespace

void Accumulator::Resize(size_t groups) {
  groups_ = groups;
  if (!nulls_.empty()) nulls_.resize(groups);
  if (role_ == Role::kCount) return;
  if (kind_ == Kind::kBytes) {
    strings_.resize(groups);
  } else if (role_ == Role::kSum && kind_ == Kind::kFloat) {
    float_sums_.resize(groups);
  } else {
    numbers_.resize(groups, role_ == Role::kSum ? 0 : role_ == Role::kMin ? kMaxNumber : kMinNumber);
  }
}

void Accumulator::Clear() {
  nulls_.clear();
  string_bytes_ = 0;
  Resize(0);
}

double Accumulator::ShareOfRange(const Column& values, const GranuleBounds* bounds, uint32_t granule) const {
  if (role_ != Role::kSum || kind_ != Kind::kInteger) return 0;
  const bool has_bounds = bounds != nullptr && bounds->is_exact(granule);
  const Bounds<int64_t> known = has_bounds ? bounds->Numbers(granule) : Bounds<int64_t>();
  const std::array ends = {known.min, known.max.value_or(kMaxNumber)};
  return MagnitudeOf(has_bounds ? ends : values.numbers()) * static_cast<double>(values.size()) / kLargestSum;
}

void Accumulator::AddNulls(uint32_t group, uint64_t count) {
  if (count == 0) return;
  if (nulls_.empty()) nulls_.resize(groups_);
  nulls_[group] += static_cast<int64_t>(count);
}

bool Accumulator::IsUnbeaten(const GranuleBounds& bounds, uint32_t granule, uint32_t group) const {
  if (kind_ == Kind::kBytes) {
    const Bounds<std::string_view> strings = bounds.Strings(granule);
    const std::optional<std::string>& best = strings_[group];
    return best && (role_ == Role::kMin ? *best <= strings.min : strings.max && *best >= *strings.max);
  }
  // A group without values holds the least or the greatest number, and so is beaten by the strict comparison.
  const Bounds<int64_t> numbers = bounds.Numbers(granule);
  const int64_t best = numbers_[group];
  if (role_ == Role::kMin) return best != kMaxNumber && best <= numbers.min;
  return best != kMinNumber && best >= numbers.max.value_or(kMaxNumber);
}

bool Accumulator::AddFromBounds(const GranuleBounds& bounds, uint32_t granule, bool is_whole, uint32_t group) {
  if (role_ == Role::kSum) return false;
  if (role_ == Role::kCount) {
    const uint64_t nulls = bounds.null_count(granule);
    if (nulls > 0 && !(is_whole && bounds.has_exact_counts(granule))) return false;
    AddNulls(group, nulls);
    return true;
  }
  if (IsUnbeaten(bounds, granule, group)) return true;
  if (!is_whole || !bounds.is_exact(granule)) return false;
  AddNulls(group, bounds.null_count(granule));
  if (kind_ == Kind::kBytes) {
    const Bounds<std::string_view> strings = bounds.Strings(granule);
    if (strings.has_values) AddString(role_ == Role::kMin ? strings.min : strings.max.value_or(""), group);
  } else if (const Bounds<int64_t> numbers = bounds.Numbers(granule); numbers.has_values) {
    AddNumbers(std::array{numbers.min, numbers.max.value_or(kMaxNumber)}, {.only = group});
  }
  return true;
}

void Accumulator::AddString(std::string_view text, uint32_t group) {
  std::optional<std::string>& best = strings_[group];
  if (best && (role_ == Role::kMin ? text >= *best : text <= *best)) return;
  string_bytes_ += text.size() - (best ? best->size() : 0);
  best = text;
}

void Accumulator::AddNumbers(std::span<const int64_t> numbers, RowGroups groups) {
  if (role_ == Role::kSum && kind_ == Kind::kFloat)
    return Vectorized<SumFloats>(numbers, groups, std::span(float_sums_));
  Vectorized<FoldIntegers>(role_, numbers, groups, std::span(numbers_));
}

void Accumulator::Add(const Column& values, RowGroups groups) {
  const auto group_of = [&](size_t row) { return groups.each != nullptr ? groups.each[row] : groups.only; };
  const size_t rows = values.size();
  const std::span<const uint8_t> nulls = values.null_flags();
  if (!nulls.empty() && nulls_.empty()) nulls_.resize(groups_);
  for (size_t row = 0; row < nulls.size(); ++row) nulls_[group_of(row)] += nulls[row];
  if (role_ == Role::kCount) return;
  if (kind_ == Kind::kBytes) {
    for (size_t row = 0; row < rows; ++row) {
      if (!values.IsNull(row)) AddString(values.String(row), group_of(row));
    }
    return;
  }
  if (nulls.empty()) return AddNumbers(values.numbers(), groups);
  present_numbers_.Resize(rows);
  present_groups_.Resize(rows);
  size_t count = 0;
  for (size_t row = 0; row < rows; ++row) {
    present_numbers_[count] = values.Number(row);
    present_groups_[count] = group_of(row);
    count += values.IsNull(row) ? 0 : 1;
  }
  AddNumbers({present_numbers_.data(), count},
             {groups.each != nullptr ? present_groups_.data() : nullptr, groups.only});
}

void Accumulator::Merge(uint32_t from, uint32_t into) {
  if (!nulls_.empty()) nulls_[into] += nulls_[from];
  if (!float_sums_.empty()) float_sums_[into] += float_sums_[from];
  if (!numbers_.empty()) AddNumbers(std::array{numbers_[from]}, {.only = into});
  if (const std::optional<std::string>& text = strings_.empty() ? std::nullopt : strings_[from]) AddString(*text, into);
}

void Accumulator::AppendResults(std::span<const uint32_t> groups, std::span<const uint32_t> rows, Column& out) const {
  for (const uint32_t group : groups) {
    const int64_t values = rows[group] - (nulls_.empty() ? 0 : nulls_[group]);
    if (role_ == Role::kCount) {
      out.AppendNumber(values);
    } else if (values == 0) {
      out.Append(std::nullopt);
    } else if (kind_ == Kind::kBytes) {
      out.AppendString(strings_[group].value_or(""));
    } else {
      out.AppendNumber(float_sums_.empty() ? numbers_[group] : FloatOrdinal(float_sums_[group]));
    }
  }
}

void Accumulator::AppendSingly(const Column& values, Column& out) const {
  if (role_ != Role::kCount) return out.AppendRows(values, Rows::Run(0, values.size()));
  int64_t* counts = out.ExtendNumbers(values.size());
  for (size_t row = 0; row < values.size(); ++row) counts[row] = values.IsNull(row) ? 0 : 1;
}

}  // namespace lamella
