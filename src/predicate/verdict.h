#pragma once

#include <cstdint>

namespace lamella {

/// SQL's three truth values.
enum class Truth : uint8_t { kFalse, kTrue, kNull };

constexpr Truth operator!(Truth truth) {
  if (truth == Truth::kNull) return truth;
  return truth == Truth::kTrue ? Truth::kFalse : Truth::kTrue;
}

/// What a condition may do on a set of rows. A row on which it is NULL counts as false. The default is "maybe".
struct Verdict {
  bool can_be_true = true;
  bool can_be_false = true;

  static constexpr Verdict Maybe() { return {true, true}; }
  static constexpr Verdict Never() { return {false, true}; }
  static constexpr Verdict Always() { return {true, false}; }
  static constexpr Verdict Of(bool holds) { return {holds, !holds}; }

  /// The verdict on both sets of rows together.
  constexpr Verdict Merge(Verdict other) const {
    return {can_be_true || other.can_be_true, can_be_false || other.can_be_false};
  }

  bool operator==(const Verdict&) const = default;
};

}  // namespace lamella
