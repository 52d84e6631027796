#include "plan/runtime_filter.h"

#include <algorithm>
#include <unordered_set>

namespace lamella {
namespace {

constexpr size_t kMostRanges = 32;
constexpr uint64_t kClusterBuckets = 4096;

/// Covers `ranges` and `numbers` with at most `kMostRanges` ranges, leaving out only wide gaps. The keys 1 to 100 and
/// 9,000 to 9,100 give two ranges, which prune the granules between them where a single min and max would not.
std::vector<NumberRange> ClusterRanges(std::vector<NumberRange> ranges, const std::vector<int64_t>& numbers,
                                       Kind kind) {
  if (!numbers.empty()) {
    const auto [least, greatest] = std::ranges::minmax(numbers);
    const int shift = static_cast<int>(std::bit_width(Distance(least, greatest) / kClusterBuckets));
    std::vector<NumberRange> buckets(kClusterBuckets, {kMaxNumber, kMinNumber});
    for (const int64_t number : numbers) {
      NumberRange& bucket = buckets[Distance(least, number) >> shift];
      bucket = {std::min(bucket.low, number), std::max(bucket.high, LastEqual(kind, number))};
    }
    ranges.insert(ranges.end(), buckets.begin(), buckets.end());
  }
  std::erase_if(ranges, [](NumberRange range) { return range.low > range.high; });
  if (ranges.empty()) return ranges;
  std::ranges::sort(ranges, {}, &NumberRange::low);
  const int64_t greatest = std::ranges::max(ranges, {}, &NumberRange::high).high;
  // The whole span has room for fewer than `kMostRanges` gaps of this width, which bounds the number of clusters.
  const uint64_t wide_gap = Distance(ranges.front().low, greatest) / kMostRanges + 1;
  std::vector<NumberRange> clusters;
  for (const NumberRange range : ranges) {
    if (clusters.empty() ||
        (range.low > clusters.back().high && Distance(clusters.back().high, range.low) > wide_gap)) {
      clusters.push_back(range);
    }
    clusters.back().high = std::max(clusters.back().high, range.high);
  }
  return clusters;
}

/// Whether the filter would cost much and reject little: its keys are too many for an exact set, and nearly as many as
/// the column has values. `lineitem JOIN orders` with no condition on `orders` is such a case.
bool IsLikelyIdle(const FilterSituation& situation, const RuntimeFilterSettings& settings) {
  constexpr double kMostShareOfValues = 0.8;
  if (settings.mode || situation.keys <= settings.max_exact_keys) return false;
  const std::optional<double> values = situation.count_fact_values();
  return values && static_cast<double>(situation.keys) > kMostShareOfValues * *values;
}

/// Sorts and removes repeats, through a bitmap where the numbers are close together.
void SortDistinct(std::vector<int64_t>& numbers) {
  if (numbers.empty()) return;
  const auto [least, greatest] = std::ranges::minmax(numbers);
  if (Distance(least, greatest) / 64 > 8 * numbers.size()) {
    std::ranges::sort(numbers);
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    return;
  }
  std::vector<uint64_t> bitmap(Distance(least, greatest) / 64 + 1);
  for (const int64_t number : numbers)
    bitmap[Distance(least, number) / 64] |= uint64_t{1} << (Distance(least, number) % 64);
  numbers.clear();
  for (size_t index = 0; index < bitmap.size(); ++index) {
    for (uint64_t word = bitmap[index]; word != 0; word &= word - 1) {
      numbers.push_back(least + static_cast<int64_t>(index * 64) + std::countr_zero(word));
    }
  }
}

}  // namespace

/// Holds the keys as exactly as the limits allow. It starts with the set of distinct keys. Past `max_exact_keys` it
/// keeps what a Bloom filter needs, and once that would pass `max_bytes`, only ranges that cover the keys.
class RuntimeFilter::Keys {
 public:
  Keys(const Spec& spec, const RuntimeFilterSettings& settings) : spec_(spec), settings_(settings) {}

  void Add(const Column& keys) {
    for (size_t row = 0; row < keys.size(); ++row) {
      if (keys.IsNull(row)) {
        has_null_ = true;
        continue;
      }
      ++added_;
      if (spec_.kind == Kind::kBytes) {
        AddString(keys.String(row));
      } else {
        numbers_.push_back(Canonical(spec_.kind, keys.Number(row)));
      }
    }
    if (exact_ && numbers_.size() > 2 * std::max(settings_.max_exact_keys, keys_when_checked_)) CheckExact();
    if (!exact_ && KeyBloom::BytesFor(dropped_ + numbers_.size()) > settings_.max_bytes) DropKeys();
  }

  Result Finish() {
    if (exact_) CheckExact();
    const uint64_t keys = dropped_ + numbers_.size();
    if (exact_) return {Test(ExactSet()), "set", keys, ExactBytes(), AnyKey(), keys == added_};
    std::optional<KeyBloom> bloom;
    if (dropped_ == 0 && KeyBloom::BytesFor(keys) <= settings_.max_bytes) {
      bloom.emplace(keys);
      for (const int64_t key : numbers_) bloom->Add(spec_.kind == Kind::kBytes ? key : HashValue(spec_.kind, key));
    }
    DropKeys();
    const Condition bounds = Test(BoundsSet());
    const uint64_t bytes = ranges_.size() * sizeof(NumberRange) + least_.size() + greatest_.size();
    if (!bloom) return {bounds, "ranges", keys, bytes};
    const uint64_t bloom_bytes = bloom->bytes();
    return {Condition::And({bounds, Test(std::move(*bloom))}), "bloom", keys, bytes + bloom_bytes};
  }

 private:
  void AddString(std::string_view key) {
    if (exact_) {
      if (!strings_.emplace(key).second) return;
      string_bytes_ += key.size();
    }
    if (key < least_ || dropped_ + numbers_.size() == 0) least_ = key;
    if (key > greatest_) greatest_ = key;
    numbers_.push_back(static_cast<int64_t>(HashValue(key)));
    if (exact_ && !FitsExactly()) CheckExact();
  }

  NullableScalar AnyKey() const {
    if (numbers_.empty()) return std::nullopt;
    return spec_.kind == Kind::kBytes ? Scalar(least_) : Scalar(numbers_.front());
  }

  uint64_t ExactBytes() const { return spec_.kind == Kind::kBytes ? string_bytes_ : numbers_.size() * sizeof(int64_t); }
  bool FitsExactly() const {
    return (numbers_.size() <= settings_.max_exact_keys || SuitBitmap()) && ExactBytes() <= settings_.max_bytes;
  }

  /// A set of integers that lie close together is a bitmap, which is tested several times faster than a Bloom filter.
  /// It may so have more keys, unless a lower limit was asked for, or they must travel. The numbers are sorted.
  bool SuitBitmap() const {
    constexpr uint64_t kMostBitsForKey = 128;
    return spec_.kind == Kind::kInteger && !settings_.must_wait &&
           settings_.max_exact_keys >= RuntimeFilterSettings().max_exact_keys &&
           Distance(numbers_.front(), numbers_.back()) / kMostBitsForKey < numbers_.size();
  }

  void CheckExact() {
    if (spec_.kind != Kind::kBytes) SortDistinct(numbers_);
    keys_when_checked_ = numbers_.size();
    exact_ = FitsExactly();
    if (!exact_) strings_ = {};
  }

  void DropKeys() {
    if (spec_.kind != Kind::kBytes) ranges_ = ClusterRanges(std::move(ranges_), numbers_, spec_.kind);
    dropped_ += numbers_.size();
    numbers_.clear();
  }

  Matcher ExactSet() const {
    if (spec_.kind != Kind::kBytes) return NumberSet::OfValues(spec_.kind, numbers_);
    std::vector<StringRange> values;
    values.reserve(strings_.size());
    for (const std::string& key : strings_) values.push_back(StringRange::Of(key));
    return StringSet(std::move(values));
  }

  Matcher BoundsSet() const {
    if (spec_.kind != Kind::kBytes) return NumberSet(ranges_);
    return StringSet({{least_, Successor(greatest_)}});
  }

  Condition Test(Matcher matcher) const {
    const Truth on_null = spec_.null_safe && has_null_ ? Truth::kTrue : Truth::kFalse;
    return Condition::Test(spec_.column, ValueTest(spec_.kind, std::move(matcher), on_null));
  }

  const Spec& spec_;
  const RuntimeFilterSettings& settings_;
  bool exact_ = true;
  bool has_null_ = false;
  uint64_t added_ = 0;
  uint64_t keys_when_checked_ = 0;
  /// Canonical numbers, or the hashes of strings.
  std::vector<int64_t> numbers_;
  std::unordered_set<std::string> strings_;
  uint64_t string_bytes_ = 0;
  /// How many keys have been forgotten but for the bounds below. Once there are any, no Bloom filter can be made.
  uint64_t dropped_ = 0;
  std::vector<NumberRange> ranges_;
  std::string least_;
  std::string greatest_;
};

std::string_view NameOf(FilterTiming timing) {
  if (timing == FilterTiming::kWait) return "wait";
  return timing == FilterTiming::kPrerun ? "prerun" : "late";
}

std::optional<FilterTiming> ChooseTiming(const FilterSituation& situation, const RuntimeFilterSettings& settings) {
  if (!settings.enable_runtime_filters) return std::nullopt;
  const auto is_small = [&](uint64_t rows) {
    return rows <= situation.fact_rows / std::max<uint64_t>(1, settings.prerun_min_ratio);
  };
  const bool may_prerun = !settings.must_wait && situation.repeatable &&
                          situation.dimension_rows <= settings.prerun_max_rows && is_small(situation.dimension_rows);
  if (may_prerun && settings.mode == FilterTiming::kPrerun) return FilterTiming::kPrerun;
  // Keys of the probe side appear only after the other side has been read, so nothing but a prerun gets them in time.
  if (!situation.from_build_side) {
    if (!may_prerun || settings.mode || IsLikelyIdle(situation, settings)) return std::nullopt;
    return FilterTiming::kPrerun;
  }
  if (settings.mode && settings.mode != FilterTiming::kPrerun)
    return settings.must_wait ? FilterTiming::kWait : settings.mode;
  if (situation.keys > settings.max_exact_keys && situation.keys > situation.fact_rows / 2) return std::nullopt;
  if (IsLikelyIdle(situation, settings)) return std::nullopt;
  if (situation.has_barrier || settings.must_wait) return FilterTiming::kWait;
  if (may_prerun) return FilterTiming::kPrerun;
  return is_small(situation.keys) ? FilterTiming::kWait : FilterTiming::kLate;
}

RuntimeFilter::RuntimeFilter(Spec spec, const RuntimeFilterSettings& settings)
    : spec_(std::move(spec)), settings_(settings) {
  Reset();
}

RuntimeFilter::~RuntimeFilter() = default;

void RuntimeFilter::Reset() {
  const std::lock_guard lock(mutex_);
  complete_ = false;
  keys_ = std::make_unique<Keys>(spec_, settings_);
}

void RuntimeFilter::Add(const Column& keys) {
  const std::lock_guard lock(mutex_);
  if (!keys_) throw BadInput("a key reached runtime filter " + spec_.name + " after it was complete");
  keys_->Add(keys);
}

void RuntimeFilter::Adopt(Condition condition) {
  const std::lock_guard lock(mutex_);
  result_.condition = std::move(condition);
  keys_.reset();
  complete_.store(true, std::memory_order_release);
}

void RuntimeFilter::Complete() {
  const std::lock_guard lock(mutex_);
  if (!keys_) return;
  result_ = keys_->Finish();
  keys_.reset();
  complete_.store(true, std::memory_order_release);
}

}  // namespace lamella
