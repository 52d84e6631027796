#include "index/index_probe.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace lamella {
namespace {

/// A range of numbers is looked up value by value only up to this length; min/max serves a longer one.
constexpr size_t kLongestListedRange = 32;
constexpr size_t kMostTermsOfAlternative = 48;
// Looking up a term costs about as much as filtering this many rows, and opening a part as much as this many terms.
constexpr uint64_t kRowsForTerm = 64;
constexpr uint64_t kTermsForPart = 1024;
// The same for reading a byte of a set index.
constexpr uint64_t kRowsForSetByte = 16;
constexpr uint64_t kSetBytesForPart = uint64_t{256} << 10;

/// A test that some element of every passing value passes.
std::optional<ValueTest> TestOfElements(const ValueTest& test, Elements elements) {
  const auto* has = test.As<HasElement>();
  if (has == nullptr || has->among != elements || test.negated()) return std::nullopt;
  return ValueTest(Kind::kBytes, has->any_of, test.on_null());
}

/// What every string in the range starts with.
std::string_view CommonPrefix(const StringRange& range) {
  if (!range.end) return {};
  if (range.end == PrefixEnd(range.low)) return range.low;
  return std::string_view(range.low).substr(0, std::ranges::mismatch(range.low, *range.end).in1 - range.low.begin());
}

}  // namespace

IndexProbe::IndexProbe(const IndexSpec& spec, const ValueTest& test)
    : test_(test), on_elements_(spec.elements && spec.type != IndexType::kMinMax) {
  if (on_elements_) {
    const std::optional<ValueTest> of_elements = TestOfElements(test, *spec.elements);
    if (!of_elements) return;
    test_ = *of_elements;
  }
  if (spec.type == IndexType::kMinMax || spec.type == IndexType::kSet) {
    usable_ = true;
    return;
  }
  if (test_.negated() || (spec.type == IndexType::kGlobalPoint && test_.passes_null())) return;
  usable_ = spec.type == IndexType::kNgram || spec.type == IndexType::kToken ? FindText(spec) : FindValues(spec);
  if (test_.passes_null()) {
    terms_.push_back(kNullTerm);
    ends_.push_back(static_cast<uint32_t>(terms_.size()));
  }
}

bool IndexProbe::FindValues(const IndexSpec& spec) {
  if (const auto* numbers = test_.As<NumberSet>()) {
    // Neighbours in an IN list arrive as one range, so a point index, which is exact enough, takes long ones too.
    const size_t spare = spec.type == IndexType::kGlobalPoint ? kTermsForPart : kLongestListedRange;
    const auto values = numbers->Values(test_.kind(), 4 * numbers->ranges().size() + spare);
    if (!values) return false;
    for (const int64_t number : *values) terms_.push_back(HashValue(test_.kind(), number));
  } else if (const auto* strings = test_.As<StringSet>(); strings != nullptr && strings->is_list()) {
    for (const StringRange& value : strings->ranges()) terms_.push_back(HashValue(value.low));
  } else {
    return false;
  }
  if (spec.type == IndexType::kGlobalPoint) {
    std::ranges::sort(terms_);
  } else {
    std::ranges::transform(terms_, terms_.begin(), TermOfHash);
  }
  ends_.resize(terms_.size());
  std::iota(ends_.begin(), ends_.end(), 1);
  return true;
}

bool IndexProbe::FindText(const IndexSpec& spec) {
  if (const auto* set = test_.As<StringSet>()) {
    return std::ranges::all_of(set->ranges(), [&](const StringRange& range) {
      const bool single = range.is_single();
      return AddAlternative(
          spec, std::array{Fragment{single ? std::string_view(range.low) : CommonPrefix(range), true, single}});
    });
  }
  std::vector<Fragment> fragments;
  if (const auto* pattern = test_.As<Pattern>()) {
    fragments = {{.text = pattern->prefix, .at_start = true}, {.text = pattern->suffix, .at_end = true}};
    for (const std::string& infix : pattern->infixes) fragments.push_back({infix});
  } else if (const auto* token = test_.As<TokenMatch>()) {
    fragments.push_back({token->token, true, true});
  } else if (const auto* caseless = test_.As<CaselessMatch>()) {
    fragments.push_back({caseless->ascii});
  }
  return AddAlternative(spec, fragments);
}

bool IndexProbe::AddAlternative(const IndexSpec& spec, std::span<const Fragment> fragments) {
  std::vector<Term> found;
  for (const Fragment& fragment : fragments) AppendTextTerms(spec, fragment, found);
  const size_t taken = std::min(found.size(), kMostTermsOfAlternative);
  for (size_t i = 0; i < taken; ++i) terms_.push_back(found[i * found.size() / taken]);
  ends_.push_back(static_cast<uint32_t>(terms_.size()));
  return taken > 0;
}

bool IndexProbe::IsWorthwhile(const IndexDescriptor& descriptor, uint64_t rows) const {
  if (terms_.size() > kTermsForPart + rows / kRowsForTerm) return false;
  if (descriptor.type == IndexType::kSet) {
    // Only a short list of values reads less than the whole index.
    return descriptor.bytes <= kSetBytesForPart + rows / kRowsForSetByte || test_.PassingValues(kLongestListedRange);
  }
  // With this many values, false positives alone keep nearly every granule.
  return descriptor.type != IndexType::kBloom ||
         static_cast<double>(alternatives()) * descriptor.false_positive_rate < 3;
}

}  // namespace lamella
