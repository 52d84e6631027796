#include "adapter/loading/time_spelling.h"

#include <array>
#include <chrono>

#include "adapter/loading/text_cursor.h"

namespace lamella::adapter {
namespace {

constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                      "may",       "june",     "july",     "august",
                                                      "september", "october",  "november", "december"};
/// As in POSIX, a year of two digits from this one on is of the last century.
constexpr int kFirstShortYear = 69;
constexpr size_t kFractionDigits = 9;

/// Zero if the word is neither a month's name nor its short form.
int MonthNamed(std::string_view word) {
  for (size_t month = 0; month < kMonths.size(); ++month) {
    if (word == kMonths[month] || word == kMonths[month].substr(0, 3) || (month == 8 && word == "sept")) {
      return static_cast<int>(month) + 1;
    }
  }
  return 0;
}

bool SetDay(std::string_view year, int month, std::string_view day, SpelledMoment& moment) {
  if ((year.size() != 2 && year.size() != 4) || day.empty() || day.size() > 2 || month > 12) return false;
  int number = TextCursor::ValueOf(year);
  if (year.size() == 2) number += number < kFirstShortYear ? 2000 : 1900;
  const std::chrono::year_month_day date{std::chrono::year(number), std::chrono::month(month),
                                         std::chrono::day(TextCursor::ValueOf(day))};
  if (!date.ok() || number == 0) return false;
  moment.days = static_cast<int32_t>(std::chrono::sys_days(date).time_since_epoch().count());
  return true;
}

bool ReadDay(TextCursor& in, DayOrder order, SpelledMoment& moment) {
  const std::string_view first = in.Digits();
  const std::string_view mark = in.AnyOf("-/. ");
  if (const std::string word = in.Word(); !word.empty()) {
    in.AnyOf("-/., ");
    if (first.size() == 4) return SetDay(first, MonthNamed(word), in.Digits(), moment);
    if (!first.empty()) return !mark.empty() && SetDay(in.Digits(), MonthNamed(word), first, moment);
    const std::string_view day = in.Digits();
    if (!mark.empty() || in.AnyOf(", ").empty()) return false;
    const std::string_view year = in.Digits();
    return year.size() == 4 && SetDay(year, MonthNamed(word), day, moment);
  }
  const std::string_view second = in.Digits();
  if (mark.size() != 1 || mark == " " || first.empty() || second.empty() || second.size() > 2 || !in.Take(mark))
    return false;
  const std::string_view third = in.Digits();
  moment.has_leading_zero = first[0] == '0' || second[0] == '0' || third.starts_with('0');
  moment.is_like_version = mark == "." ? third.size() != 4 : mark == "-" && first.size() != 4 && third.size() != 4;
  if (first.size() == 4) return SetDay(first, TextCursor::ValueOf(second), third, moment);
  if (first.size() > 2 || (moment.is_like_version && first.size() + second.size() != 4)) return false;
  moment.depends_on_order = true;
  if (order == DayOrder::kYearFirst) return SetDay(first, TextCursor::ValueOf(second), third, moment);
  return order == DayOrder::kDayFirst ? SetDay(third, TextCursor::ValueOf(second), first, moment)
                                      : SetDay(third, TextCursor::ValueOf(first), second, moment);
}

std::optional<int64_t> ReadClock(TextCursor& in) {
  std::optional<int> hour = in.Number(1, 2);
  const std::optional<int> minute = in.Take(":") ? in.Number(2, 2) : std::nullopt;
  const bool has_seconds = in.Take(":");
  const std::optional<int> second = has_seconds ? in.Number(2, 2) : 0;
  if (!hour || !minute || !second || *minute > 59 || *second > 59) return std::nullopt;
  int64_t nanos = 0;
  if (has_seconds && (in.Take(".") || in.Take(","))) {
    const std::string_view digits = in.Digits();
    if (digits.empty() || digits.find_first_not_of('0', kFractionDigits) != std::string_view::npos) return std::nullopt;
    nanos = TextCursor::ValueOf(digits.substr(0, kFractionDigits));
    for (size_t place = digits.size(); place < kFractionDigits; ++place) nanos *= 10;
  }
  TextCursor ahead = in;
  if (!ahead.Take(" ")) ahead.Take("\u202f");
  if (const std::string half = ahead.Word(); half == "am" || half == "pm") {
    if (*hour < 1 || *hour > 12) return std::nullopt;
    hour = *hour % 12 + (half == "pm" ? 12 : 0);
    in = ahead;
  }
  nanos += ((*hour * int64_t{60} + *minute) * 60 + *second) * 1000000000;
  return nanos <= kNanosInDay ? std::optional(nanos) : std::nullopt;
}

std::optional<int32_t> ReadOffset(TextCursor& in) {
  in.Take(" ");
  if (in.Take("Z") || in.Take("z") || in.Take("UTC") || in.Take("GMT")) return 0;
  const bool is_west = in.Take("-");
  if (!is_west && !in.Take("+")) return std::nullopt;
  const std::string_view digits = in.Digits();
  if (digits.size() != 2 && digits.size() != 4) return std::nullopt;
  const int hours = TextCursor::ValueOf(digits.substr(0, 2));
  const std::optional<int> minutes =
      digits.size() == 2 && in.Take(":") ? in.Number(2, 2) : TextCursor::ValueOf(digits.substr(2));
  const std::optional<int> seconds = in.Take(":") ? in.Number(2, 2) : 0;
  if (!minutes || !seconds || hours > 23 || *minutes > 59) return std::nullopt;
  return (is_west ? -1 : 1) * ((hours * 60 + *minutes) * 60 + *seconds);
}

/// Most times are spelled 2026-01-31 23:59:59, which needs no search for its parts.
bool ReadUsualMoment(std::string_view text, SpelledMoment& moment) {
  constexpr std::string_view kForm = "0000-00-00 00:00:00";
  if (text.size() != kForm.size() || (text[10] != ' ' && text[10] != 'T')) return false;
  bool fits = true;
  for (size_t at = 0; at < kForm.size(); ++at) {
    fits &= kForm[at] == '0' ? static_cast<unsigned char>(text[at] - '0') <= 9 : text[at] == kForm[at] || at == 10;
  }
  const auto pair = [&](size_t at) { return 10 * (text[at] - '0') + (text[at + 1] - '0'); };
  if (!fits || pair(11) > 23 || pair(14) > 59 || pair(17) > 59) return false;
  if (!SetDay(text.substr(0, 4), pair(5), text.substr(8, 2), moment)) return false;
  moment.nanos = ((pair(11) * int64_t{60} + pair(14)) * 60 + pair(17)) * 1000000000;
  return moment.has_clock = true;
}

}  // namespace

std::optional<SpelledMoment> SpelledMoment::Of(std::string_view text, DayOrder order) {
  SpelledMoment moment;
  if (ReadUsualMoment(text, moment)) return moment;
  TextCursor in(text);
  if (!ReadDay(in, order, moment)) return std::nullopt;
  if (in.done()) return moment;
  const std::optional<int64_t> nanos = in.AnyOf(" Tt,").empty() ? std::nullopt : ReadClock(in);
  if (!nanos) return std::nullopt;
  moment.nanos = *nanos;
  moment.has_clock = true;
  moment.is_like_version = false;
  if (in.done()) return moment;
  moment.offset_seconds = ReadOffset(in);
  return moment.offset_seconds && in.done() ? std::optional(moment) : std::nullopt;
}

std::optional<int64_t> ReadTimeOfDay(std::string_view text) {
  TextCursor in(text);
  const std::optional<int64_t> nanos = ReadClock(in);
  return in.done() ? nanos : std::nullopt;
}

}  // namespace lamella::adapter
