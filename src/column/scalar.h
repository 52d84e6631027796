// The engine's three kinds of value. The adapter maps every SQL type onto one of them, keeping SQL's order.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/bytes.h"
#include "base/hash.h"

namespace lamella {

/// Never reused within a table.
using ColumnId = uint32_t;

enum class Kind : uint8_t {
  kInteger,  ///< An int64: booleans, integers, decimals, dates, times, enums.
  kFloat,    ///< An int64 that is a double's ordinal, so every comparison is an integer range.
  kBytes,    ///< Ordered as unsigned bytes: text, blobs, 128-bit numbers (big-endian) and nested values.
};

/// A value that is not NULL: a number for kInteger and kFloat, else bytes.
using Scalar = std::variant<int64_t, std::string>;
using NullableScalar = std::optional<Scalar>;

constexpr int64_t kMinNumber = std::numeric_limits<int64_t>::min();
constexpr int64_t kMaxNumber = std::numeric_limits<int64_t>::max();

/// The count of NaN bit patterns that have the sign set.
constexpr uint64_t kNegativeNans = (uint64_t{1} << 52) - 1;

/// A bijection, so no bit is lost. Ordinals run from -infinity through -0.0, 0.0 and infinity to all the NaNs.
constexpr int64_t FloatOrdinal(double value) {
  const auto bits = std::bit_cast<int64_t>(value);
  return static_cast<int64_t>(static_cast<uint64_t>(bits ^ ((bits >> 63) & kMaxNumber)) - kNegativeNans);
}

constexpr double FloatOfOrdinal(int64_t ordinal) {
  const auto bits = static_cast<int64_t>(static_cast<uint64_t>(ordinal) + kNegativeNans);
  return std::bit_cast<double>(bits ^ ((bits >> 63) & kMaxNumber));
}

constexpr int64_t kFirstNanOrdinal = FloatOrdinal(std::numeric_limits<double>::infinity()) + 1;

/// The least of the numbers that SQL holds equal to `number`. It differs only for the two zeros and the NaNs.
/// Keys compare, and every index hashes, in this form.
constexpr int64_t Canonical(Kind kind, int64_t number) {
  if (kind != Kind::kFloat) return number;
  if (number >= kFirstNanOrdinal) return kFirstNanOrdinal;
  return number == FloatOrdinal(0.0) ? FloatOrdinal(-0.0) : number;
}

/// The greatest of the numbers that SQL holds equal to `number`.
constexpr int64_t LastEqual(Kind kind, int64_t number) {
  if (kind != Kind::kFloat) return number;
  if (number >= kFirstNanOrdinal) return kMaxNumber;
  return number == FloatOrdinal(-0.0) ? FloatOrdinal(0.0) : number;
}

/// The one hash of a value, for writers and probes alike.
inline uint64_t HashValue(Kind kind, int64_t number) { return HashNumber(Canonical(kind, number)); }
inline uint64_t HashValue(std::string_view bytes) { return HashBytes(bytes); }

inline uint64_t HashScalar(Kind kind, const Scalar& value) {
  return kind == Kind::kBytes ? HashValue(std::get<std::string>(value)) : HashValue(kind, std::get<int64_t>(value));
}

void WriteScalar(ByteWriter& out, const NullableScalar& value);
NullableScalar ReadScalar(ByteReader& in);

}  // namespace lamella
