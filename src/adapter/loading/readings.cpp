#include "adapter/loading/readings.h"

#include <charconv>

#include "adapter/loading/literals.h"

namespace lamella::adapter {
namespace {

consteval Readings Reading(std::string_view name) {
  return Readings{1} << (&kReadingNames.at(std::ranges::find(kReadingNames, name) - kReadingNames.begin()) -
                         kReadingNames.data());
}

constexpr Readings kUndisputed = Reading("one number") | Reading("one day");
constexpr Readings kLists = Reading("BOOLEAN[]") | Reading("BIGINT[]") | Reading("DOUBLE[]") | Reading("VARCHAR[]");

template <class Integer>
bool FitsIn(const std::optional<std::string>& digits) {
  Integer value = 0;
  return digits && std::from_chars(digits->data(), digits->data() + digits->size(), value).ec == std::errc();
}

/// As for a decimal point. Each of these readings has its twin for a comma in the next bit.
Readings ReadingsOfNumber(const SpelledNumber& number) {
  Readings readings = Reading("point");
  const bool is_like_address = number.groups == 4 && number.group_mark == '.' && !number.has_fraction;
  if (number.is_like_id || is_like_address) return readings;
  const bool is_whole = !number.has_fraction && !number.has_exponent;
  if (is_whole && FitsIn<int64_t>(number.Fixed(0))) readings |= Reading("BIGINT point");
  const bool is_long = is_whole && std::ssize(number.digits) + number.exponent > std::numeric_limits<double>::digits10;
  if (!is_long && number.Floating(true)) readings |= Reading("DOUBLE point");
  const bool has_clear_groups = number.groups > 1 && number.first_group < 3 && number.group_mark != '.';
  if (number.has_fraction || number.exponent < 0 || has_clear_groups) return readings | Reading("clear point");
  return number.groups > 1 || number.has_exponent || !number.word.empty() ? readings | Reading("faint point")
                                                                          : readings;
}

Readings ReadingsAsNumber(std::string_view text) {
  constexpr Readings kShortInteger = Reading("point") | Reading("BIGINT point") | Reading("DOUBLE point");
  const std::optional<size_t> places =
      text.size() <= std::numeric_limits<double>::digits10 ? PlacesOfPlainNumber(text) : std::nullopt;
  if (places == 0) return kShortInteger | kShortInteger << 1 | kUndisputed;
  if (places && places != 3) return Reading("point") | Reading("DOUBLE point") | Reading("clear point") | kUndisputed;
  const auto point = SpelledNumber::Of(text, DecimalMark::kPoint);
  const auto comma = SpelledNumber::Of(text, DecimalMark::kComma);
  if (!point && !comma) return 0;
  const bool differ = point && comma && point->exponent != comma->exponent;
  return (point ? ReadingsOfNumber(*point) : 0) | (comma ? ReadingsOfNumber(*comma) << 1 : 0) |
         (differ ? Reading("one day") : kUndisputed);
}

Readings ReadingsAsMoment(std::string_view text) {
  constexpr int32_t kDaysOfNanoseconds = 106750;
  const auto day_first = SpelledMoment::Of(text, DayOrder::kDayFirst);
  const bool is_settled = day_first && !day_first->depends_on_order;
  const auto month_first = is_settled ? day_first : SpelledMoment::Of(text, DayOrder::kMonthFirst);
  const auto year_first = is_settled ? day_first : SpelledMoment::Of(text, DayOrder::kYearFirst);
  const auto& moment = day_first ? day_first : month_first ? month_first : year_first;
  if (!moment) return 0;
  Readings readings = Reading("one number");
  const auto add = [&](bool holds, Readings reading) { readings |= holds ? reading : 0; };
  add(day_first.has_value(), Reading("dmy"));
  add(month_first.has_value(), Reading("mdy"));
  add(year_first.has_value(), Reading("ymd"));
  add(!day_first || !month_first || day_first->days == month_first->days, Reading("one day"));
  const bool is_local = !moment->offset_seconds;
  add(!moment->has_clock, Reading("DATE"));
  add(moment->nanos % 1000 == 0, Reading("TIMESTAMPTZ") | (is_local ? Reading("TIMESTAMP") : 0));
  add(std::abs(moment->days) < kDaysOfNanoseconds,
      Reading("TIMESTAMPTZ_NS") | (is_local ? Reading("TIMESTAMP_NS") : 0));
  // Those who write points put the day first.
  const bool is_faint = moment->is_like_version && !(moment->has_leading_zero && day_first);
  return readings | (is_faint ? Reading("faint day") : Reading("clear day"));
}

Readings ReadingsOfScalar(std::string_view literal) {
  constexpr Readings kAny = Reading("VARCHAR") | kUndisputed;
  if (literal == "true" || literal == "false") return kAny | Reading("BOOLEAN");
  if (IsQuotedLiteral(literal)) {
    const Readings moment = ReadingsAsMoment(literal.substr(1, literal.size() - 2));
    return moment == 0 ? kAny : moment | Reading("VARCHAR");
  }
  constexpr Readings kTypes = Reading("BIGINT point") | Reading("DOUBLE point");
  Readings readings = kAny | (ReadingsAsNumber(literal) & kTypes);
  if (literal.find_first_not_of("-0123456789") != std::string_view::npos) return readings;
  constexpr size_t kSureDigitsOfHugeint = 38;
  if (literal.size() <= kSureDigitsOfHugeint) readings |= Reading("HUGEINT");
  return FitsIn<uint64_t>(std::string(literal)) ? readings | Reading("UBIGINT") : readings;
}

Readings ReadingsOfList(std::string_view literal) {
  std::vector<LiteralMember> items;
  if (!literal.starts_with('[') || !SplitLiteral(literal, items)) return 0;
  Readings readings = kLists;
  for (const auto& [key, item] : items) {
    if (IsNullLiteral(item)) continue;
    const Readings own = IsNestedLiteral(item) || IsQuotedLiteral(item) ? 0 : ReadingsOfScalar(item);
    const auto list_if = [&](Readings scalar, Readings list) { return (own & scalar) != 0 ? list : 0; };
    readings &= (IsQuotedLiteral(item) ? Reading("VARCHAR[]") : 0) | list_if(Reading("BOOLEAN"), Reading("BOOLEAN[]")) |
                list_if(Reading("BIGINT point"), Reading("BIGINT[]")) |
                list_if(Reading("DOUBLE point"), Reading("DOUBLE[]"));
  }
  return readings;
}

}  // namespace

std::optional<Readings> ReadingsOf(std::string_view text, Syntax syntax) {
  if (syntax == Syntax::kLiteral) {
    if (IsNullLiteral(text)) return std::nullopt;
    const Readings own = IsNestedLiteral(text) ? ReadingsOfList(text) | kUndisputed : ReadingsOfScalar(text);
    return KeepsNumbersAsVariant(text) ? own | Reading("VARIANT") : own;
  }
  Readings readings = syntax == Syntax::kCell ? ReadingsAsNumber(text) : 0;
  if (readings == 0) readings = ReadingsAsMoment(text);
  if (readings == 0) {
    if (syntax == Syntax::kCell && IsNullWord(text)) return std::nullopt;
    const std::string word = text.size() <= 5 ? StringUtil::Lower(std::string(text)) : "";
    readings = kUndisputed | (syntax == Syntax::kCell && (word == "true" || word == "false") ? Reading("BOOLEAN") : 0);
  }
  return readings | Reading("VARCHAR") | (text.find(',') == std::string_view::npos ? Reading("no comma") : 0);
}

bool HasReadings(std::string_view text, Syntax syntax, Readings required) {
  const bool is_scalar_literal = syntax == Syntax::kLiteral && !IsNestedLiteral(text);
  // Anything but an object or a list can be read as text, and most bytes are in such columns.
  if (required == Reading("VARCHAR") && (syntax != Syntax::kLiteral || is_scalar_literal)) return true;
  if (is_scalar_literal && (ReadingsOfScalar(text) & required) == required) return true;
  return (ReadingsOf(text, syntax).value_or(required) & required) == required;
}

}  // namespace lamella::adapter
