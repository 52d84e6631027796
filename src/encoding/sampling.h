#pragma once

#include <algorithm>
#include <numeric>

#include "base/hash.h"

namespace lamella {

/// Calls `visit(index)` for up to `wanted` indexes below `count`, none twice, in an order that follows no pattern of
/// data.
template <class Visit>
void ForEachSampled(size_t count, size_t wanted, const Visit& visit) {
  wanted = std::min(wanted, count);
  // One from each of `wanted` equal shares, which a step that is prime to their count visits all over.
  size_t step = wanted * 5 / 8 + 1;
  while (std::gcd(step, wanted) > 1) ++step;
  for (size_t i = 0; i < wanted; ++i) {
    const size_t share = i * step % wanted;
    const size_t begin = share * count / wanted;
    visit(begin + ScaleHash(HashNumber(i), (share + 1) * count / wanted - begin));
  }
}

}  // namespace lamella
