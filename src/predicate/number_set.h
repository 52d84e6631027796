#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "column/scalar.h"
#include "predicate/verdict.h"

namespace lamella {

/// Both ends are included.
struct NumberRange {
  int64_t low = kMinNumber;
  int64_t high = kMaxNumber;

  bool operator==(const NumberRange&) const = default;
};

/// How far `high` lies above `low`, which may be more than a signed number holds.
constexpr uint64_t Distance(int64_t low, int64_t high) {
  return static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
}

/// A set of numbers: a comparison, a range, an IN list or a join's keys. A set of floats holds both zeros or neither,
/// and all NaNs or none.
class NumberSet {
 public:
  NumberSet() = default;
  /// The ranges may overlap, be empty, and come in any order.
  explicit NumberSet(std::vector<NumberRange> ranges);
  static NumberSet OfValues(Kind kind, std::span<const int64_t> values);

  /// Ascending, neither overlapping nor touching.
  const std::vector<NumberRange>& ranges() const { return ranges_; }

  /// Constant time for a list of values, through a bitmap where they are close together and else a hash table.
  bool Contains(int64_t number) const {
    if (!bitmap_.empty()) {
      const uint64_t bit = Distance(ranges_.front().low, number);
      return bit / 64 < bitmap_.size() && ((bitmap_[bit / 64] >> (bit % 64)) & 1) != 0;
    }
    return slots_.empty() ? Judge({number, number}).can_be_true : InTable(number);
  }

  /// Bit i stands for `ranges().front().low + i`. Empty unless `Contains` uses it.
  std::span<const uint64_t> bitmap() const { return bitmap_; }

  Verdict Judge(NumberRange values) const;
  /// The canonical members, ascending, if there are at most `limit`.
  std::optional<std::vector<int64_t>> Values(Kind kind, size_t limit) const;

  NumberSet Complement() const;
  NumberSet Intersect(const NumberSet& other) const;

 private:
  void BuildLookup();

  size_t SlotOf(int64_t number) const { return (static_cast<uint64_t>(number) * 0x9E3779B97F4A7C15ULL) >> slot_shift_; }

  bool InTable(int64_t number) const {
    // The least member marks an empty slot, so it is found wherever the probe ends.
    const int64_t vacant = ranges_.front().low;
    for (size_t slot = SlotOf(number);; slot = (slot + 1) & (slots_.size() - 1)) {
      if (slots_[slot] == number) return true;
      if (slots_[slot] == vacant) return false;
    }
  }

  std::vector<NumberRange> ranges_;
  std::vector<uint64_t> bitmap_;
  std::vector<int64_t> slots_;
  int slot_shift_ = 0;
};

}  // namespace lamella
