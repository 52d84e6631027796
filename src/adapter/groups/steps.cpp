#include "adapter/groups/steps.h"

#include <numeric>

#include "adapter/catalog/expression_settings.h"
#include "adapter/condition/domains.h"
#include "adapter/condition/expressions.h"
#include "adapter/functions/instant.h"

namespace lamella::adapter {
namespace {

constexpr int64_t kMicrosOfSecond = Interval::MICROS_PER_SEC;
constexpr int64_t kMicrosOfMinute = Interval::MICROS_PER_MINUTE;
constexpr int64_t kMicrosOfHour = Interval::MICROS_PER_HOUR;
constexpr int64_t kMicrosOfDay = Interval::MICROS_PER_DAY;
/// Since 1973, every zone has been whole minutes from UTC, and has changed on whole minutes.
constexpr int64_t kFirstDayOfWholeMinutes = 1096;

/// In microseconds, for a unit of `date_trunc` or `date_part`, or the function that has its name.
std::optional<int64_t> StepOfUnit(std::string_view unit) {
  if (unit.ends_with('s')) unit.remove_suffix(1);
  if (unit == "second") return kMicrosOfSecond;
  if (unit == "minute") return kMicrosOfMinute;
  if (unit == "hour") return kMicrosOfHour;
  const bool is_calendar = IsOneOf(
      unit, {"day", "week", "month", "quarter", "year", "decade", "isoyear", "dow", "doy", "isodow", "dayofweek",
             "dayofmonth", "dayofyear", "weekday", "weekofyear", "yearweek", "dayname", "monthname"});
  return is_calendar ? std::optional(kMicrosOfDay) : std::nullopt;
}

std::optional<int64_t> StepOfClickHouseFunction(std::string_view name) {
  if (IsOneOf(name, {"toStartOfSecond", "toSecond"})) return kMicrosOfSecond;
  if (IsOneOf(name, {"toStartOfMinute", "toMinute"})) return kMicrosOfMinute;
  if (IsOneOf(name, {"toStartOfFiveMinute", "toStartOfFiveMinutes", "toStartOfTenMinutes", "toStartOfFifteenMinutes"}))
    return 5 * kMicrosOfMinute;
  if (IsOneOf(name, {"toStartOfHour", "toHour"})) return kMicrosOfHour;
  const bool is_calendar =
      IsOneOf(name, {"toStartOfDay", "toStartOfWeek", "toMonday", "toStartOfMonth", "toStartOfQuarter", "toStartOfYear",
                     "toStartOfISOYear", "toYear", "toYYYYMM", "toYYYYMMDD", "toQuarter", "toMonth", "toDayOfMonth",
                     "toDayOfWeek", "toDate"});
  return is_calendar ? std::optional(kMicrosOfDay) : std::nullopt;
}

/// The bound `toStartOfInterval` has a count and the number of a unit.
std::optional<int64_t> StepOfInterval(const Value& count, const Value& unit) {
  constexpr std::array<int64_t, 6> kUnits = {1, 1000, kMicrosOfSecond, kMicrosOfMinute, kMicrosOfHour, kMicrosOfDay};
  if (!count.type().IsIntegral() || !unit.type().IsIntegral()) return std::nullopt;
  const int64_t micros = kUnits.at(std::min(unit.GetValue<uint64_t>(), kUnits.size() - 1));
  return micros * std::gcd(kMicrosOfDay / micros, count.GetValue<int64_t>());
}

/// The finest unit that a format of `strftime` shows.
std::optional<int64_t> StepOfFormat(std::string_view format) {
  int64_t step = kMicrosOfDay;
  for (size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%', at + 2)) {
    const char letter = at + 1 < format.size() ? format[at + 1] : ' ';
    if (std::string_view("YymdjaAbBuwUWVGHMS").find(letter) == std::string_view::npos) return std::nullopt;
    step = std::min(step, letter == 'S'   ? kMicrosOfSecond
                          : letter == 'M' ? kMicrosOfMinute
                          : letter == 'H' ? kMicrosOfHour
                                          : kMicrosOfDay);
  }
  return step;
}

/// In microseconds of local time. `constants` are the call's arguments but the time.
std::optional<int64_t> StepOfCall(const BoundFunctionExpression& call, const vector<Value>& constants) {
  const std::string_view name = CalledName(call);
  if (BoundCastExpression::IsCast(call))
    return call.GetReturnType().id() == LogicalTypeId::DATE ? std::optional(kMicrosOfDay) : std::nullopt;
  if (constants.empty()) return name.starts_with("to") ? StepOfClickHouseFunction(name) : StepOfUnit(name);
  const Value& first = constants[0];
  if (name == "toStartOfInterval" && constants.size() == 2) return StepOfInterval(first, constants[1]);
  if (constants.size() > 1) return std::nullopt;
  if (name == "time_bucket" && first.type().id() == LogicalTypeId::INTERVAL) {
    // Buckets count from a midnight.
    return std::gcd(kMicrosOfDay, IntervalValue::Get(first).micros % kMicrosOfDay);
  }
  if (first.type().id() != LogicalTypeId::VARCHAR) return std::nullopt;
  if (name == "strftime") return StepOfFormat(StringValue::Get(first));
  const bool takes_unit = IsOneOf(name, {"date_trunc", "datetrunc", "date_part", "datepart"});
  return takes_unit ? StepOfUnit(StringUtil::Lower(StringValue::Get(first))) : std::nullopt;
}

const BoundReferenceExpression* AsReference(const Expression& expression) {
  return expression.GetExpressionClass() == ExpressionClass::BOUND_REF ? &expression.Cast<BoundReferenceExpression>()
                                                                       : nullptr;
}

std::optional<SteppedColumn> OfTime(ClientContext& context, const Expression& time, std::optional<int64_t> micros) {
  // The time may be a column that is cast, or moved to another zone.
  const BoundFunctionExpression* moved = AsCallOf(time, "timezone");
  const bool is_moved = moved != nullptr && moved->GetChildren().size() == 2 && moved->GetChildren()[0]->IsFoldable();
  const bool is_cast = BoundCastExpression::IsCast(time) && TicksPerDay(time.GetReturnType()) == kMicrosOfDay;
  const BoundReferenceExpression* column = AsReference(is_moved  ? *moved->GetChildren()[1]
                                                       : is_cast ? BoundCastExpression::Child(*AsCall(time))
                                                                 : time);
  if (column == nullptr || !micros || *micros <= 0 || !IsTime(column->GetReturnType())) return std::nullopt;
  const LogicalType& type = column->GetReturnType();
  const int64_t ticks = TicksPerDay(type);
  const bool is_zoned = is_moved || ((HasZone(type) || HasZone(time.GetReturnType())) && !IsUtcSession(context));
  const int64_t steps_per_day = kMicrosOfDay / (is_zoned ? std::gcd(*micros, kMicrosOfMinute) : *micros);
  // Casts round nanoseconds, and some cut times before 1970 toward it.
  if (ticks > kMicrosOfDay || ticks % steps_per_day != 0) return std::nullopt;
  const NumberRange range{is_zoned ? kFirstDayOfWholeMinutes * ticks : 0, OrdinaryRanges(type).front().high - 1};
  return SteppedColumn{column, {ticks / steps_per_day, range}};
}

}  // namespace

std::optional<SteppedColumn> SteppedColumn::Of(ClientContext& context, const Expression& expression) {
  const BoundFunctionExpression* call = AsCall(expression);
  if (call == nullptr) return std::nullopt;
  const Expression* operand = nullptr;
  vector<Value> constants;
  for (const auto& child : call->GetChildren()) {
    if (const std::optional<Value> constant = FoldedValue(context, *child); constant && !constant->IsNull()) {
      constants.push_back(*constant);
    } else if (std::exchange(operand, child.get()) != nullptr) {
      return std::nullopt;
    }
  }
  if (operand == nullptr) return std::nullopt;
  const LogicalType& type = operand->GetReturnType();
  if (IsTime(type)) return OfTime(context, *operand, StepOfCall(*call, constants));
  const bool divides =
      CalledName(*call) == "//" && operand == call->GetChildren()[0].get() && AsReference(*operand) != nullptr;
  if (!divides || !type.IsIntegral() || !IsLosslessCast(type, LogicalType::BIGINT)) return std::nullopt;
  // Division cuts toward zero, so below zero it has other steps.
  const auto divisor = constants.at(0).GetValue<int64_t>();
  constexpr int64_t kLargestDivisor = int64_t{1} << 40;
  if (divisor < 1 || divisor > kLargestDivisor) return std::nullopt;
  return SteppedColumn{AsReference(*operand), {divisor, {0, kMaxNumber}}};
}

}  // namespace lamella::adapter
