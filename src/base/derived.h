#pragma once

#include <memory>
#include <mutex>

#include "base/mutex.h"

namespace lamella {

/// A member that is worked out from the rest of its object when first wanted. The object must not change after that. A
/// copy, which may, starts empty. `Get` is thread-safe, and T may be incomplete elsewhere.
template <class T>
class Derived {
 public:
  Derived() = default;
  Derived(const Derived& /*other*/) noexcept {}
  ~Derived() = default;

  Derived& operator=(const Derived& other) noexcept {
    if (this != &other) value_.reset();
    return *this;
  }

  /// Constructs the T from `source` unless there is one.
  template <class Source>
  const T& Get(const Source& source) const {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_ = std::make_shared<const T>(source);
    return *value_;
  }

  /// Takes the value of `other`, if it has one, for an object that would work out the same.
  void ShareWith(const Derived& other) {
    const std::scoped_lock lock(other.mutex_);
    value_ = other.value_;
  }

 private:
  mutable Mutex mutex_;
  mutable std::shared_ptr<const T> value_;
};

}  // namespace lamella
