#include "predicate/value_test.h"

#include <algorithm>

namespace lamella {
namespace {

Truth TruthOf(bool holds) { return holds ? Truth::kTrue : Truth::kFalse; }

/// Applies any matcher to bytes.
struct BytesMatch {
  std::string_view bytes;

  Truth operator()(const NumberSet&) const { throw BadInput("a set of numbers cannot test bytes"); }
  Truth operator()(const StringSet& set) const { return TruthOf(set.Contains(bytes)); }
  Truth operator()(const KeyBloom& bloom) const { return TruthOf(bloom.MayContain(HashValue(bytes))); }

  Truth operator()(const HasElement& wanted) const {
    bool found = false;
    ForEachElement(bytes, wanted.among,
                   [&](std::string_view element) { found = found || wanted.any_of.Contains(element); });
    return TruthOf(found);
  }

  template <class TextMatcher>
  Truth operator()(const TextMatcher& matcher) const {
    return TruthOf(matcher.Matches(bytes));
  }
};

Verdict JudgePattern(const Pattern& pattern, std::string_view min, std::optional<std::string_view> max) {
  const std::string_view prefix = pattern.prefix;
  if (min.substr(0, prefix.size()) > prefix || (max && *max < prefix)) return Verdict::Never();
  const bool only_prefix = pattern.infixes.empty() && pattern.suffix.empty();
  return {true, !(only_prefix && min.starts_with(prefix) && max && max->starts_with(prefix))};
}

}  // namespace

HasElement::HasElement(Elements which, const std::vector<std::string>& wanted) : among(which) {
  std::vector<StringRange> values;
  std::ranges::transform(wanted, std::back_inserter(values), StringRange::Of);
  any_of = StringSet(std::move(values));
}

ValueTest::ValueTest(Kind kind, Matcher matcher, Truth on_null)
    : matcher_(std::make_shared<const Matcher>(std::move(matcher))), kind_(kind), on_null_(on_null) {}

ValueTest ValueTest::IsNull(Kind kind) {
  return {kind, kind == Kind::kBytes ? Matcher(StringSet()) : Matcher(NumberSet()), Truth::kTrue};
}

ValueTest ValueTest::Negate() const {
  // `NOT (x BETWEEN 1 AND 9)` becomes two ranges, which kernels and indexes handle directly. `x NOT IN (…)` stays a
  // negated list, so that it keeps its hash table.
  if (const auto* set = As<NumberSet>(); set != nullptr && !negated_ && set->ranges().size() <= 1) {
    return {kind_, set->Complement(), !on_null_};
  }
  if (const auto* set = As<StringSet>(); set != nullptr && !negated_ && !set->is_list()) {
    return {kind_, set->Complement(), !on_null_};
  }
  ValueTest opposite = *this;
  opposite.negated_ = !negated_;
  opposite.on_null_ = !on_null_;
  return opposite;
}

bool ValueTest::Passes(int64_t number) const {
  if (const auto* set = As<NumberSet>()) return set->Contains(number) != negated_;
  return std::get<KeyBloom>(*matcher_).MayContain(HashValue(kind_, number)) != negated_;
}

bool ValueTest::Passes(std::string_view bytes) const {
  return std::visit(BytesMatch{bytes}, *matcher_) == TruthOf(!negated_);
}

bool ValueTest::PassesScalar(const NullableScalar& value) const {
  if (!value) return passes_null();
  return std::visit([&](const auto& plain) { return Passes(plain); }, *value);
}

bool ValueTest::PassesRow(const Column& column, size_t row) const {
  if (column.IsNull(row)) return passes_null();
  return kind_ == Kind::kBytes ? Passes(column.String(row)) : Passes(column.Number(row));
}

Verdict ValueTest::WithNulls(Verdict matches, bool has_values, bool has_nulls) const {
  Verdict verdict{false, false};
  if (has_values) verdict = negated_ ? Verdict{matches.can_be_false, matches.can_be_true} : matches;
  return has_nulls ? verdict.Merge(Verdict::Of(passes_null())) : verdict;
}

Verdict ValueTest::Judge(const Bounds<int64_t>& bounds) const {
  Verdict matches;
  if (const auto* set = As<NumberSet>()) {
    matches = set->Judge({bounds.min, bounds.max.value_or(kMaxNumber)});
  } else if (bounds.max == bounds.min) {
    matches = Verdict::Of(Passes(bounds.min) != negated_);
  }
  return WithNulls(matches, bounds.has_values, bounds.has_nulls);
}

Verdict ValueTest::Judge(const Bounds<std::string_view>& bounds) const {
  Verdict matches;
  if (const auto* set = As<StringSet>()) {
    matches = set->Judge(bounds.min, bounds.max);
  } else if (bounds.has_values && bounds.max == bounds.min) {
    matches = Verdict::Of(Passes(bounds.min) != negated_);
  } else if (const auto* pattern = As<Pattern>()) {
    matches = JudgePattern(*pattern, bounds.min, bounds.max);
  }
  return WithNulls(matches, bounds.has_values, bounds.has_nulls);
}

std::optional<std::vector<Scalar>> ValueTest::PassingValues(size_t limit) const {
  if (negated_) return std::nullopt;
  if (const auto* set = As<NumberSet>()) {
    const auto numbers = set->Values(kind_, limit);
    if (!numbers) return std::nullopt;
    return std::vector<Scalar>(numbers->begin(), numbers->end());
  }
  const auto* set = As<StringSet>();
  if (set == nullptr || !set->is_list() || set->ranges().size() > limit) return std::nullopt;
  std::vector<Scalar> values;
  values.reserve(set->ranges().size());
  for (const StringRange& range : set->ranges()) values.emplace_back(range.low);
  return values;
}

}  // namespace lamella
