// What one column of one part looks like, for estimates only: no result depends on it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "column/column.h"
#include "index/distinct_sketch.h"
#include "predicate/value_test.h"

namespace lamella {

/// A distinct count, the frequent values, and an equal-depth histogram of the rest. The histogram's points are real
/// values, so they are also the sample on which text patterns are tried. The const methods are thread-safe.
class ColumnStatistics {
 public:
  /// A value that stands for `rows` rows.
  struct Point {
    Scalar value;
    double rows = 0;
    /// All of those rows hold this very value.
    bool frequent = false;
  };

  /// Of no rows.
  ColumnStatistics() = default;
  /// Takes what `ColumnStatisticsBuilder::Finish` gave, and keeps no view of it. Throws DamagedData.
  static ColumnStatistics Parse(std::string_view bytes);

  Kind kind() const { return kind_; }
  uint64_t rows() const { return rows_; }
  /// NULL is not counted.
  double DistinctCount() const;
  /// The share of rows that pass, from 0 to 1.
  double Selectivity(const ValueTest& test) const;

  /// Takes in other rows of the same column.
  void Merge(const ColumnStatistics& other);

 private:
  friend class ColumnStatisticsBuilder;

  /// Splits `points`, which ascend, into at most `most_points` frequent values and as many histogram points.
  void Summarise(std::vector<Point> points, size_t most_points);
  /// The share of the histogram's rows that pass.
  double HistogramShare(const ValueTest& test) const;
  double RangeShare(NumberRange range, double one_value) const;
  /// The share of the histogram's rows that are below `number`.
  double ShareBelow(int64_t number) const;
  bool IsFrequent(const Scalar& value) const;

  Kind kind_ = Kind::kInteger;
  uint64_t rows_ = 0;
  uint64_t nulls_ = 0;
  DistinctSketch distinct_;
  // Both ascend.
  std::vector<Point> frequent_;
  std::vector<Point> histogram_;
};

/// Counts distinct values over every row, and keeps a bounded sample for the rest.
class ColumnStatisticsBuilder {
 public:
  /// What the largest sample of numbers takes.
  static constexpr size_t kNumberSampleBytes = size_t{32} << 10;

  /// The sample stays within about `memory_bytes`.
  explicit ColumnStatisticsBuilder(Kind kind, size_t memory_bytes = SIZE_MAX) : memory_bytes_(memory_bytes) {
    statistics_.kind_ = kind;
  }

  void Add(const Column& granule);
  void AddNulls(uint64_t rows) {
    statistics_.rows_ += rows;
    statistics_.nulls_ += rows;
  }
  std::string Finish();

 private:
  void Sample(const Column& granule);
  template <class Value>
  void Keep(std::vector<Value>& sample, Value value);
  template <class Value>
  void Halve(std::vector<Value>& sample);
  uint64_t Random() { return HashNumber(draws_++); }

  ColumnStatistics statistics_;
  size_t memory_bytes_;
  // The sample is in the one that suits the kind.
  std::vector<int64_t> numbers_;
  std::vector<std::string> strings_;
  size_t sample_bytes_ = 0;
  /// One row in `stride_` is sampled; the next is `skip_` rows on.
  uint64_t stride_ = 1;
  uint64_t skip_ = 0;
  uint64_t draws_ = 0;
};

}  // namespace lamella
