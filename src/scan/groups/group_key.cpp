#include "scan/groups/group_key.h"

#include <algorithm>

#include "base/vectorized.h"

namespace lamella {
namespace {

bool HasNullConstant(const Condition& condition) {
  return (condition.op() == Condition::Op::kConstant && condition.constant() == Truth::kNull) ||
         std::ranges::any_of(condition.children(), HasNullConstant);
}

[[gnu::always_inline]] inline NumberRange ExtremesOf(std::span<const int64_t> numbers) {
  int64_t least = kMaxNumber;
  int64_t greatest = kMinNumber;
  for (const int64_t number : numbers) {
    least = std::min(least, number);
    greatest = std::max(greatest, number);
  }
  return {least, greatest};
}

std::optional<NumberRange> RangeOf(const Column& integers) {
  NumberRange range =
      Vectorized<ExtremesOf>(integers.may_have_nulls() ? std::span<const int64_t>() : integers.numbers());
  for (size_t row = 0; integers.may_have_nulls() && row < integers.size(); ++row) {
    const int64_t number = integers.Number(row);
    if (!integers.IsNull(row)) range = {std::min(range.low, number), std::max(range.high, number)};
  }
  return range.low <= range.high ? std::optional(range) : std::nullopt;
}

std::optional<NumberRange> RangeOf(const Bounds<int64_t>& bounds) {
  return bounds.has_values ? std::optional(NumberRange{bounds.min, bounds.max.value_or(kMaxNumber)}) : std::nullopt;
}

/// Calls `visit(position in all)` for each of `some`, which are among `all`.
template <class Visit>
void ForEachPosition(Rows some, Rows all, const Visit& visit) {
  if (all.is_run()) {
    for (uint32_t i = 0; i < some.count; ++i) visit(some[i] - all.first);
    return;
  }
  for (uint32_t i = 0, position = 0; i < some.count; ++i) {
    while (all.list[position] != some[i]) ++position;
    visit(position);
  }
}

}  // namespace

std::optional<NullableScalar> KeyInBounds(const GroupColumn& key, const GranuleBounds& bounds, uint32_t granule) {
  if (!bounds.is_exact(granule)) return std::nullopt;
  if (key.kind == Kind::kBytes) {
    const Bounds<std::string_view> strings = bounds.Strings(granule);
    if (!strings.has_values) return NullableScalar();
    return strings.has_nulls || strings.max != strings.min
               ? std::nullopt
               : std::make_optional<NullableScalar>(std::string(strings.min));
  }
  const std::optional<NumberRange> range = RangeOf(bounds.Numbers(granule));
  if (!range) return NullableScalar();
  const bool is_one = bounds.null_count(granule) == 0 && key.steps.Floor(range->low) == key.steps.Floor(range->high);
  return is_one ? std::make_optional<NullableScalar>(range->low) : std::nullopt;
}

GroupKey::GroupKey(const GroupColumn& output, NullableScalar settled)
    : output_(output), settled_(std::move(settled)), coder_(output.kind, output.steps), constant_(output.kind) {
  if (output.role != GroupColumn::Role::kTest) return;
  when_true_.emplace(output.when_true, output.tested);
  when_false_.emplace(output.when_false, output.tested);
}

void GroupKey::SetConstant(const NullableScalar& value) {
  constant_.Clear();
  constant_.Append(value);
  values_ = &constant_;
}

void GroupKey::Read(GranuleReader& reader, const Selection& selection) {
  range_.reset();
  likely_ = {kMaxNumber, kMinNumber};
  if (settled_) {
    SetConstant(settled_);
  } else if (when_true_) {
    ReadTest(reader, selection);
  } else {
    ReadColumn(reader, selection);
  }
  if (output_.kind != Kind::kInteger) return;
  if (!range_) range_ = RangeOf(*values_);
  if (range_ && likely_.low > likely_.high) likely_ = *range_;
}

void GroupKey::ReadColumn(GranuleReader& reader, const Selection& selection) {
  const uint32_t granule = reader.task().granule;
  const GranuleBounds* bounds = reader.BoundsOf(output_.column);
  if (bounds != nullptr && output_.kind == Kind::kInteger && bounds->is_exact(granule)) {
    range_ = RangeOf(bounds->Numbers(granule));
    if (bounds->is_exact()) likely_ = RangeOf(bounds->Numbers()).value_or(likely_);
  }
  if (const auto key = bounds != nullptr ? KeyInBounds(output_, *bounds, granule) : std::nullopt)
    return SetConstant(*key);
  values_ = &reader.Values(output_.column, selection);
}

bool GroupKey::MayBeNull(GranuleReader& reader) const {
  return HasNullConstant(output_.when_true) || HasNullConstant(output_.when_false) ||
         std::ranges::any_of(output_.tested, [&](ColumnId column) {
           const GranuleBounds* bounds = reader.BoundsOf(column);
           return bounds == nullptr || bounds->null_count(reader.task().granule) > 0;
         });
}

void GroupKey::ReadTest(GranuleReader& reader, const Selection& selection) {
  range_ = likely_ = {0, 1};
  passing_.CopyFrom(selection);
  when_true_->Apply(reader, passing_);
  if (passing_.size() == selection.size()) return SetConstant(int64_t{1});
  const bool may_be_null = MayBeNull(reader);
  if (passing_.empty() && !may_be_null) return SetConstant(int64_t{0});
  truths_.Clear();
  int64_t* truths = truths_.ExtendNumbers(selection.size());
  std::fill_n(truths, selection.size(), 0);
  ForEachPosition(passing_.rows(), selection.rows(), [&](uint32_t position) { truths[position] = 1; });
  values_ = &truths_;
  if (!may_be_null) return;
  passing_.CopyFrom(selection);
  when_false_->Apply(reader, passing_);
  const Rows falsehoods = passing_.rows();
  const Rows rows = selection.rows();
  for (uint32_t position = 0, next = 0; position < rows.count; ++position) {
    if (next < falsehoods.count && falsehoods[next] == rows[position]) {
      ++next;
    } else if (truths[position] == 0) {
      truths_.SetNull(position);
    }
  }
}

const uint32_t* GroupKey::Code() {
  if (range_ && !coder_.Takes(*range_)) coder_.Widen(*range_, likely_);
  codes_.Resize(values_->size());
  coder_.Code(*values_, codes_.data());
  return codes_.data();
}

void GroupKey::AppendSingly(size_t rows, Column& out) const {
  is_constant() ? out.AppendRepeated(constant_.Get(0), rows) : out.AppendRows(*values_, Rows::Run(0, rows));
}

}  // namespace lamella
