#pragma once

#include <cmath>
#include <cstdint>

#include "column/scalar.h"

namespace lamella {

/// How far `number` lies along the way from `from` to `to`, from 0 to 1. Needs `from <= number <= to`.
inline double Interpolate(Kind kind, int64_t from, int64_t number, int64_t to) {
  if (kind == Kind::kFloat) {
    const double width = FloatOfOrdinal(to) - FloatOfOrdinal(from);
    if (std::isfinite(width) && width > 0) return (FloatOfOrdinal(number) - FloatOfOrdinal(from)) / width;
  }
  if (from == to) return 0;
  const auto start = static_cast<uint64_t>(from);
  return static_cast<double>(static_cast<uint64_t>(number) - start) /
         static_cast<double>(static_cast<uint64_t>(to) - start);
}

}  // namespace lamella
