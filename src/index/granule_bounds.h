// The least and greatest value, and the count of NULLs, in each granule of one column of one part.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "column/column.h"
#include "index/granule_range.h"
#include "predicate/value_test.h"

namespace lamella {

/// A column's bounds over a whole part, small enough for the log: they prune a part that was never opened.
struct ColumnExtent {
  ColumnId column = 0;
  /// Empty if every row is NULL.
  NullableScalar min;
  /// Empty if unbounded.
  NullableScalar max;
  bool has_nulls = false;

  Verdict Judge(const ValueTest& test) const;
  bool operator==(const ColumnExtent&) const = default;
};

/// Immutable and thread-safe. Each accessor without a granule is about the whole part.
class GranuleBounds {
 public:
  /// A longer string is cut: the minimum to a prefix, the maximum to the least string above all with its prefix.
  static constexpr size_t kLongestString = 64;

  /// Takes what `GranuleBoundsBuilder::Finish` gave. Throws DamagedData.
  static GranuleBounds Parse(const Buffer& bytes);

  Kind kind() const { return kind_; }
  uint32_t granules() const { return static_cast<uint32_t>(counts_.size() - 1); }

  /// For a column of numbers.
  Bounds<int64_t> Numbers(uint32_t granule) const {
    const Counts& counts = counts_[granule];
    return {numbers_[granule].low, numbers_[granule].high, counts.nulls < counts.rows, counts.nulls > 0};
  }
  Bounds<int64_t> Numbers() const { return Numbers(granules()); }

  /// For a column of bytes. The views live as long as this object.
  Bounds<std::string_view> Strings(uint32_t granule) const;
  Bounds<std::string_view> Strings() const { return Strings(granules()); }

  /// Whether both bounds are sure to occur among the values, and the counts to be right.
  bool is_exact(uint32_t granule) const {
    return !counts_[granule].is_loose && (kind_ != Kind::kBytes || !strings_[granule].cut);
  }
  bool has_exact_counts(uint32_t granule) const { return !counts_[granule].is_loose; }
  bool is_exact() const { return is_exact(granules()); }

  /// In bytes, exactly; zero for a column of numbers.
  uint64_t longest_string() const { return longest_string_; }

  uint64_t null_count(uint32_t granule) const { return counts_[granule].nulls; }
  uint64_t null_count() const { return null_count(granules()); }

  Verdict Judge(const ValueTest& test, uint32_t granule) const {
    return kind_ == Kind::kBytes ? test.Judge(Strings(granule)) : test.Judge(Numbers(granule));
  }
  Verdict Judge(const ValueTest& test) const { return Judge(test, granules()); }

  /// The granules of `among` that may pass.
  GranuleRanges Passing(const ValueTest& test, const GranuleRanges& among) const;

  ColumnExtent Extent(ColumnId column) const;

 private:
  friend class GranuleBoundsBuilder;

  struct Counts {
    uint64_t rows = 0;
    uint64_t nulls = 0;
    /// The counts tell only whether there may be values, and NULLs.
    bool is_loose = false;
  };

  struct StringBounds {
    std::string_view min;
    /// Cut and empty means unbounded.
    std::string_view max;
    bool cut = false;
  };

  void AddWholePart();

  Kind kind_ = Kind::kInteger;
  uint64_t longest_string_ = 0;
  Buffer bytes_;
  // Each ends with an entry for the whole part.
  std::vector<Counts> counts_;
  std::vector<NumberRange> numbers_;
  std::vector<StringBounds> strings_;
};

class GranuleBoundsBuilder {
 public:
  explicit GranuleBoundsBuilder(Kind kind) : kind_(kind) {}

  // Each of these adds one granule.
  /// It has `values`, and so many more rows that are NULL.
  void Add(const Column& values, uint64_t more_nulls = 0);
  void AddNulls(uint64_t rows) { Add(Column(kind_), rows); }
  void AddCopy(const GranuleBounds& source, uint32_t granule);
  /// Its values, if it has any, lie between those of `values`.
  void AddLoose(const Column& values, bool may_have_nulls);
  /// It has so many rows, no NULL, and the extremes of `values`.
  void AddExact(const Column& values, uint64_t rows);
  void AddUnknown();

  std::string Finish() const;
  /// Of the granules added so far.
  ColumnExtent Extent(ColumnId column) const { return GranuleBounds::Parse(Buffer::Copy(Finish())).Extent(column); }

 private:
  void AddCounts(uint64_t rows, uint64_t nulls);
  void AddExtremes(const Column& values);

  Kind kind_;
  uint32_t granules_ = 0;
  uint64_t longest_string_ = 0;
  std::string entries_;
};

}  // namespace lamella
