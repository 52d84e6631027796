#include "index/statistics.h"

#include <algorithm>
#include <cmath>

#include "index/column_values.h"
#include "index/interpolate.h"

namespace lamella {
namespace {

using Point = ColumnStatistics::Point;

constexpr size_t kMostPoints = 128;
constexpr size_t kSmallestSample = 32;
constexpr size_t kLargestSample = ColumnStatisticsBuilder::kNumberSampleBytes / sizeof(int64_t);
constexpr size_t kLongestSampledString = 256;
/// A long list of ranges is estimated from this many of them.
constexpr size_t kMostRangesTried = 64;

double RowsOf(const std::vector<Point>& points) {
  double rows = 0;
  for (const Point& point : points) rows += point.rows;
  return rows;
}

double PassingRows(const std::vector<Point>& points, const ValueTest& test) {
  double rows = 0;
  for (const Point& point : points) {
    const auto* text = std::get_if<std::string>(&point.value);
    try {
      if (text != nullptr ? test.Passes(*text) : test.Passes(std::get<int64_t>(point.value))) rows += point.rows;
    } catch (const DamagedData&) {
      // A nested value that was cut to fit the sample ends in the middle of an element.
      rows += point.rows / 2;
    }
  }
  return rows;
}

/// Sorts, and joins the points that have one value.
std::vector<Point> JoinEqual(std::vector<Point> points) {
  std::ranges::sort(points, {}, &Point::value);
  std::vector<Point> joined;
  for (Point& point : points) {
    if (joined.empty() || joined.back().value != point.value) {
      joined.push_back(std::move(point));
    } else {
      joined.back().rows += point.rows;
      joined.back().frequent = joined.back().frequent || point.frequent;
    }
  }
  return joined;
}

/// The same for a sample of plain values, which sort much faster than points do.
template <class Plain, class Stored>
std::vector<Point> CountEqual(const std::vector<Stored>& sample) {
  std::vector<Plain> values(sample.begin(), sample.end());
  std::sort(values.begin(), values.end());
  std::vector<Point> points;
  points.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (i == 0 || values[i] != values[i - 1]) points.push_back({Stored(values[i])});
    ++points.back().rows;
  }
  return points;
}

size_t SampledBytes(int64_t number) { return sizeof number; }
size_t SampledBytes(const std::string& text) { return sizeof(std::string) + text.capacity(); }

/// The middle value of each of `count` stretches of equal rows.
std::vector<Point> EqualDepth(std::vector<Point> points, size_t count) {
  if (points.size() <= count) return points;
  const double depth = RowsOf(points) / static_cast<double>(count);
  std::vector<Point> middles;
  double passed = 0;
  for (const Point& point : points) {
    passed += point.rows;
    while (middles.size() < count && (static_cast<double>(middles.size()) + 0.5) * depth <= passed) {
      middles.push_back({point.value, depth});
    }
  }
  return JoinEqual(std::move(middles));
}

void WritePoints(ByteWriter& out, const std::vector<Point>& points) {
  out.Varint(points.size());
  uint64_t previous = 0;
  for (const Point& point : points) {
    out.Varint(static_cast<uint64_t>(std::llround(point.rows)));
    if (const auto* number = std::get_if<int64_t>(&point.value)) {
      out.Varint(static_cast<uint64_t>(*number) - previous);
      previous = static_cast<uint64_t>(*number);
    } else {
      out.String(std::get<std::string>(point.value));
    }
  }
}

std::vector<Point> ReadPoints(ByteReader& in, Kind kind, bool frequent) {
  std::vector<Point> points(in.Count());
  uint64_t previous = 0;
  for (Point& point : points) {
    point.rows = static_cast<double>(std::max<uint64_t>(in.Varint(), 1));
    point.frequent = frequent;
    if (kind == Kind::kBytes) {
      point.value = std::string(in.String());
    } else {
      previous += in.Varint();
      point.value = static_cast<int64_t>(previous);
    }
  }
  return points;
}

}  // namespace

ColumnStatistics ColumnStatistics::Parse(std::string_view bytes) {
  ByteReader in(bytes);
  ColumnStatistics statistics;
  statistics.kind_ = ReadKind(in);
  statistics.rows_ = in.Varint();
  statistics.nulls_ = std::min(in.Varint(), statistics.rows_);
  statistics.distinct_ = DistinctSketch::Read(in);
  statistics.frequent_ = ReadPoints(in, statistics.kind_, true);
  statistics.histogram_ = ReadPoints(in, statistics.kind_, false);
  return statistics;
}

double ColumnStatistics::DistinctCount() const {
  const double seen = static_cast<double>(frequent_.size() + histogram_.size());
  return std::min(std::max(std::round(distinct_.Estimate()), seen), static_cast<double>(rows_ - nulls_));
}

double ColumnStatistics::Selectivity(const ValueTest& test) const {
  if (rows_ == 0) return 1;
  const double histogram_rows = RowsOf(histogram_);
  const double all_rows = RowsOf(frequent_) + histogram_rows;
  const double passing =
      PassingRows(frequent_, test) + (histogram_.empty() ? 0 : histogram_rows * HistogramShare(test));
  const double of_values = all_rows > 0 ? passing / all_rows * static_cast<double>(rows_ - nulls_) : 0;
  return std::min(1.0, (of_values + static_cast<double>(test.passes_null() ? nulls_ : 0)) / static_cast<double>(rows_));
}

double ColumnStatistics::HistogramShare(const ValueTest& test) const {
  const double one_value = 1 / std::max(DistinctCount() - static_cast<double>(frequent_.size()), 1.0);
  const auto* numbers = test.As<NumberSet>();
  const auto* strings = test.As<StringSet>();
  double matching = 0;
  if (numbers != nullptr) {
    const std::vector<NumberRange>& ranges = numbers->ranges();
    const size_t tried = std::min(ranges.size(), kMostRangesTried);
    for (size_t i = 0; i < tried; ++i) matching += RangeShare(ranges[i * ranges.size() / tried], one_value);
    if (tried > 0) matching *= static_cast<double>(ranges.size()) / static_cast<double>(tried);
  } else if (strings != nullptr && strings->is_list()) {
    const auto listed = [&](const Point& point) { return strings->Contains(std::get<std::string>(point.value)); };
    matching = static_cast<double>(strings->ranges().size() - std::ranges::count_if(frequent_, listed)) * one_value;
  } else {
    // That no sampled value passes shows only that few do.
    const double unseen = std::min(one_value, 0.5 / static_cast<double>(histogram_.size()));
    return std::max(PassingRows(histogram_, test) / RowsOf(histogram_), unseen);
  }
  matching = std::min(matching, 1.0);
  return test.negated() ? 1 - matching : matching;
}

double ColumnStatistics::RangeShare(NumberRange range, double one_value) const {
  if (LastEqual(kind_, range.low) >= range.high) return IsFrequent(Canonical(kind_, range.low)) ? 0 : one_value;
  const double up_to_high = range.high == kMaxNumber ? 1 : ShareBelow(range.high + 1);
  return std::max(up_to_high - ShareBelow(range.low), one_value);
}

double ColumnStatistics::ShareBelow(int64_t number) const {
  // Half of a point's rows are taken to lie on each side of it, spread evenly up to the next point.
  const auto number_of = [](const Point& point) { return std::get<int64_t>(point.value); };
  const auto above = std::ranges::lower_bound(histogram_, number, {}, number_of);
  if (above == histogram_.begin()) return 0;
  if (above == histogram_.end()) return 1;
  const Point& below = *(above - 1);
  double rows = -below.rows / 2;
  for (auto point = histogram_.begin(); point != above; ++point) rows += point->rows;
  const double along = Interpolate(kind_, number_of(below), number, number_of(*above));
  return (rows + along * (below.rows + above->rows) / 2) / RowsOf(histogram_);
}

bool ColumnStatistics::IsFrequent(const Scalar& value) const {
  return std::ranges::binary_search(frequent_, value, {}, &Point::value);
}

void ColumnStatistics::Merge(const ColumnStatistics& other) {
  if (rows_ == 0) {
    *this = other;
    return;
  }
  if (other.rows_ == 0 || other.kind_ != kind_) return;
  rows_ += other.rows_;
  nulls_ += other.nulls_;
  distinct_.Merge(other.distinct_);
  std::vector<Point> points = std::move(frequent_);
  points.insert(points.end(), std::make_move_iterator(histogram_.begin()), std::make_move_iterator(histogram_.end()));
  points.insert(points.end(), other.frequent_.begin(), other.frequent_.end());
  points.insert(points.end(), other.histogram_.begin(), other.histogram_.end());
  Summarise(JoinEqual(std::move(points)), kMostPoints);
}

void ColumnStatistics::Summarise(std::vector<Point> points, size_t most_points) {
  std::vector<Point*> frequent;
  for (Point& point : points) {
    if (point.frequent) frequent.push_back(&point);
  }
  std::ranges::sort(frequent, std::greater(), &Point::rows);
  for (size_t rank = most_points; rank < frequent.size(); ++rank) frequent[rank]->frequent = false;
  frequent_.clear();
  std::vector<Point> rest;
  rest.reserve(points.size());
  for (Point& point : points) (point.frequent ? frequent_ : rest).push_back(std::move(point));
  histogram_ = EqualDepth(std::move(rest), most_points);
}

void ColumnStatisticsBuilder::Add(const Column& granule) {
  statistics_.rows_ += granule.size();
  statistics_.nulls_ += CountNulls(granule);
  ForEachHash(granule, std::nullopt, [&](uint64_t hash) { statistics_.distinct_.Add(hash); });
  Sample(granule);
}

template <class Value>
void ColumnStatisticsBuilder::Keep(std::vector<Value>& sample, Value value) {
  sample_bytes_ += SampledBytes(sample.emplace_back(std::move(value)));
  const bool is_too_large = sample_bytes_ >= memory_bytes_ && sample.size() >= kSmallestSample;
  if (sample.size() >= kLargestSample || is_too_large) Halve(sample);
}

/// A random half of the sample goes, and half as many rows are sampled from then on.
template <class Value>
void ColumnStatisticsBuilder::Halve(std::vector<Value>& sample) {
  sample_bytes_ = 0;
  for (size_t pair = 0; pair < sample.size() / 2; ++pair) {
    std::swap(sample[pair], sample[2 * pair + Random() % 2]);
    sample_bytes_ += SampledBytes(sample[pair]);
  }
  sample.resize(sample.size() / 2);
  stride_ *= 2;
}

void ColumnStatisticsBuilder::Sample(const Column& granule) {
  // Halving beforehand spares copying the values that it would drop.
  while (!granule.may_have_nulls() && numbers_.size() + strings_.size() + granule.size() / stride_ >= kLargestSample) {
    granule.kind() == Kind::kBytes ? Halve(strings_) : Halve(numbers_);
  }
  // Random gaps, so that no period in the data lines up with the sample.
  for (; skip_ < granule.size(); skip_ += 1 + ScaleHash(Random(), 2 * stride_ - 1)) {
    if (granule.IsNull(skip_)) continue;
    if (granule.kind() == Kind::kBytes) {
      Keep(strings_, std::string(granule.String(skip_).substr(0, kLongestSampledString)));
    } else {
      Keep(numbers_, Canonical(granule.kind(), granule.Number(skip_)));
    }
  }
  skip_ -= granule.size();
}

std::string ColumnStatisticsBuilder::Finish() {
  const uint64_t values = statistics_.rows_ - statistics_.nulls_;
  const auto sampled = static_cast<double>(numbers_.size() + strings_.size());
  std::vector<Point> points = statistics_.kind_ == Kind::kBytes ? CountEqual<std::string_view, std::string>(strings_)
                                                                : CountEqual<int64_t, int64_t>(numbers_);

  // A small part keeps fewer points, so that they stay a small share of its bytes.
  const size_t most_points = std::clamp<size_t>(values / (statistics_.kind_ == Kind::kBytes ? 64 : 8), 16, kMostPoints);
  const double distinct = statistics_.distinct_.Estimate();
  const bool saw_all = points.size() <= most_points && distinct < static_cast<double>(points.size()) * 1.1;
  const double frequent_count = std::max(4.0, 2 * sampled / std::max(distinct, 1.0) + 2);
  for (Point& point : points) {
    point.frequent = saw_all || point.rows >= frequent_count;
    point.rows *= static_cast<double>(values) / sampled;
  }
  statistics_.Summarise(std::move(points), most_points);

  std::string bytes;
  ByteWriter out(bytes);
  out.Fixed(statistics_.kind_);
  out.Varint(statistics_.rows_);
  out.Varint(statistics_.nulls_);
  statistics_.distinct_.Write(out);
  WritePoints(out, statistics_.frequent_);
  WritePoints(out, statistics_.histogram_);
  return bytes;
}

}  // namespace lamella
