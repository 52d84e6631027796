#include "scan/running_extreme.h"

#include <string>
#include <string_view>
#include <utility>

namespace lamella {

void RunningExtreme::Reset() {
  const std::lock_guard lock(mutex_);
  best_.reset();
}

void RunningExtreme::Offer(const Scalar& value) {
  Scalar canonical = kind_ == Kind::kBytes ? value : Scalar(Canonical(kind_, std::get<int64_t>(value)));
  const std::lock_guard lock(mutex_);
  if (!best_ || Beats(canonical, *best_)) best_ = std::move(canonical);
}

bool RunningExtreme::MayChange(const GranuleBounds& bounds, uint32_t granule) const {
  const std::lock_guard lock(mutex_);
  if (!best_) return true;
  if (kind_ == Kind::kBytes) {
    const Bounds<std::string_view> strings = bounds.Strings(granule);
    const auto edge = is_max_ ? strings.max : strings.min;
    return strings.has_values && (!edge || Beats<std::string_view>(*edge, std::get<std::string>(*best_)));
  }
  const Bounds<int64_t> numbers = bounds.Numbers(granule);
  const int64_t edge = is_max_ ? numbers.max.value_or(kMaxNumber) : numbers.min;
  return numbers.has_values && Beats(Canonical(kind_, edge), std::get<int64_t>(*best_));
}

}  // namespace lamella
