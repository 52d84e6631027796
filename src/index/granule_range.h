#pragma once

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

}  // namespace lamella
