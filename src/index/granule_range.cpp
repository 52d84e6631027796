#include "index/granule_range.h"

namespace lamella {

GranuleRanges RefineRanges(const GranuleRanges& left, const GranuleRanges& right) {
  GranuleRanges both;
  for (size_t l = 0, r = 0; l < left.size() && r < right.size();) {
    AppendRange(both, {std::max(left[l].begin, right[r].begin), std::min(left[l].end, right[r].end),
                       left[l].whole || right[r].whole});
    ++(left[l].end <= right[r].end ? l : r);
  }
  return both;
}

}  // namespace lamella
