#pragma once

#include <cstdint>
#include <mutex>

#include "index/granule_bounds.h"

namespace lamella {

/// The value that a `min` or `max` above a scan holds so far. Thread-safe.
class RunningExtreme {
 public:
  RunningExtreme(Kind kind, bool is_max) : kind_(kind), is_max_(is_max) {}

  /// Forgets the value, for an aggregate that starts again.
  void Reset();
  /// `value` must be one that the aggregate has taken in.
  void Offer(const Scalar& value);
  /// False only if no value of the granule can change the aggregate.
  bool MayChange(const GranuleBounds& bounds, uint32_t granule) const;

 private:
  template <class T>
  bool Beats(const T& challenger, const T& holder) const {
    return is_max_ ? challenger > holder : challenger < holder;
  }

  const Kind kind_;
  const bool is_max_;
  mutable std::mutex mutex_;
  /// Canonical.
  NullableScalar best_;
};

}  // namespace lamella
