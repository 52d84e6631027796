#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace lamella {

/// The granules from `begin` to before `end`.
struct GranuleRange {
  uint32_t begin = 0;
  uint32_t end = 0;
  /// The condition is known to be true of every row.
  bool whole = false;

  uint32_t size() const { return end - begin; }
  bool operator==(const GranuleRange&) const = default;
};

/// Ascending and not overlapping.
using GranuleRanges = std::vector<GranuleRange>;

/// Adds what `range` has past the last of `ranges`, joining the two if they touch and are alike.
inline void AppendRange(GranuleRanges& ranges, GranuleRange range) {
  if (!ranges.empty()) range.begin = std::max(range.begin, ranges.back().end);
  if (range.begin >= range.end) return;
  if (!ranges.empty() && ranges.back().end == range.begin && ranges.back().whole == range.whole) {
    ranges.back().end = range.end;
  } else {
    ranges.push_back(range);
  }
}

inline uint64_t CountGranules(const GranuleRanges& ranges) {
  uint64_t count = 0;
  for (const GranuleRange& range : ranges) count += range.size();
  return count;
}

/// What follows from two answers about one condition: the granules that both keep, whole where either says so.
GranuleRanges RefineRanges(const GranuleRanges& left, const GranuleRanges& right);

}  // namespace lamella
