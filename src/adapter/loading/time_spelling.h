// Dates and times as people and programs write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace lamella::adapter {

enum class DayOrder : uint8_t { kDayFirst, kMonthFirst, kYearFirst };

constexpr int64_t kNanosInDay = int64_t{86400} * 1000000000;

struct SpelledMoment {
  /// Empty if the text is no date, with or without a time. `order` matters only where the text leaves it open.
  static std::optional<SpelledMoment> Of(std::string_view text, DayOrder order);

  /// Since 1970.
  int32_t days = 0;
  int64_t nanos = 0;
  /// East of UTC.
  std::optional<int32_t> offset_seconds;

  /// How it was written.
  bool has_clock = false;
  bool depends_on_order = false;
  /// Such as 10.11.20, which is as likely a version, and such as 04.03.26, which is not.
  bool is_like_version = false;
  bool has_leading_zero = false;
};

/// The nanoseconds since midnight of a time of day alone.
std::optional<int64_t> ReadTimeOfDay(std::string_view text);

}  // namespace lamella::adapter
