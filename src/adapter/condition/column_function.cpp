#include "adapter/condition/column_function.h"

#include "adapter/catalog/expression_settings.h"
#include "adapter/condition/domains.h"
#include "adapter/condition/expressions.h"
#include "adapter/functions/instant.h"
#include "adapter/functions/traits.h"

namespace lamella::adapter {
namespace {

constexpr size_t kMostCarriedRanges = 1024;
/// Each end of a range takes a search, so more ranges than this are first covered by so many.
constexpr size_t kMostSearchedRanges = 16;
/// Each round of a search computes about this many values in one vector.
constexpr size_t kProbesPerRound = 16;
/// No zone is further from another, and no clock has jumped further.
constexpr int64_t kSlackDays = 2;

bool IsQuantity(const LogicalType& type) { return type.IsNumeric() || IsTime(type); }

struct MonotonicStep {
  const Expression* operand = nullptr;
  bool falls = false;
  bool total = false;
  bool zoned = false;
  /// It jumps back at times that the session's zone does not tell.
  bool has_other_clocks = false;
};

/// Empty if the call is not known to be monotonic in the argument at `position`, given the `constants` beside it.
std::optional<bool> FallsWith(const BoundFunctionExpression& call, size_t position, const vector<Value>& constants) {
  const std::string_view name = CalledName(call);
  if (name == "year") return false;
  if (constants.size() == 1 && (name == "*" || (position == 0 && (name == "/" || name == "//")))) {
    const double factor = constants[0].type().IsNumeric() ? constants[0].GetValue<double>() : 0;
    return std::isnormal(factor) ? std::optional(factor < 0) : std::nullopt;
  }
  // Adding months clamps the day and keeps the hour, so it reorders the last days of a month.
  const bool adds_months =
      (name == "+" || name == "-") && std::ranges::any_of(constants, [](const Value& constant) {
        return constant.type().id() == LogicalTypeId::INTERVAL && IntervalValue::Get(constant).months != 0;
      });
  if (IsOneOf(name, {"date_diff", "datediff"}) && position > 0) return position == 1;
  if (name == "timezone" && position == 1 && constants[0].type().id() == LogicalTypeId::VARCHAR) return false;
  const bool adds_interval = (name == "+" || (name == "-" && position == 0)) && constants.size() == 1 &&
                             constants[0].type().id() == LogicalTypeId::INTERVAL && !adds_months;
  if (adds_interval) return false;
  if (adds_months || !call.Function().HasArgProperties()) return std::nullopt;
  if (constants.size() > 1 && !IsInfallibleDialectFunction(call)) return std::nullopt;
  const Monotonicity monotonicity = call.Function().GetArgProperties(position).monotonicity;
  if (!IsMonotonicIncreasing(monotonicity) && !IsMonotonicDecreasing(monotonicity)) return std::nullopt;
  return IsMonotonicDecreasing(monotonicity);
}

std::optional<MonotonicStep> StepOf(ClientContext& context, const BoundFunctionExpression& call) {
  const LogicalType& result = call.GetReturnType();
  if (BoundCastExpression::IsCast(call)) {
    const Expression& operand = BoundCastExpression::Child(call);
    const LogicalType& from = operand.GetReturnType();
    if (!IsQuantity(from) || !IsQuantity(result) || IsTime(from) != IsTime(result)) return std::nullopt;
    return MonotonicStep{&operand, false, IsLosslessCast(from, result), HasZone(from) != HasZone(result)};
  }
  std::optional<size_t> position;
  vector<Value> constants;
  for (size_t i = 0; i < call.GetChildren().size(); ++i) {
    if (const auto constant = FoldedValue(context, *call.GetChildren()[i]); constant && !constant->IsNull()) {
      constants.push_back(*constant);
    } else if (std::exchange(position, i)) {
      return std::nullopt;
    }
  }
  if (!position) return std::nullopt;
  const Expression& operand = *call.GetChildren()[*position];
  if (!IsQuantity(operand.GetReturnType()) || !IsQuantity(result)) return std::nullopt;
  const std::optional<bool> falls = FallsWith(call, *position, constants);
  if (!falls) return std::nullopt;
  const bool is_ours = IsInfallibleDialectFunction(call);
  if (CalledName(call) == "timezone") {
    const bool is_shifted = !IsUtcZone(StringValue::Get(constants[0]));
    return MonotonicStep{.operand = &operand, .has_other_clocks = is_shifted};
  }
  // Days are added in local time, so a change of clocks near the sum matters as well as one near the operand.
  const bool adds_days =
      HasZone(operand.GetReturnType()) && std::ranges::any_of(constants, [](const Value& constant) {
        return constant.type().id() == LogicalTypeId::INTERVAL && IntervalValue::Get(constant).days != 0;
      });
  return MonotonicStep{&operand, *falls, is_ours, !is_ours && HasZone(operand.GetReturnType()), adds_days && !is_ours};
}

int64_t SaturatingAdd(int64_t number, int64_t step) {
  int64_t sum = 0;
  if (__builtin_add_overflow(number, step, &sum)) return step < 0 ? kMinNumber : kMaxNumber;
  return sum;
}

/// From `low`, included, to `end`, excluded.
struct ScalarRange {
  Scalar low;
  NullableScalar end;
};

/// The values that pass, if the test is a set.
std::optional<std::vector<ScalarRange>> PassingRanges(const ValueTest& test) {
  std::vector<ScalarRange> ranges;
  if (const auto* numbers = test.As<NumberSet>()) {
    const NumberSet set = test.negated() ? numbers->Complement() : *numbers;
    for (const NumberRange range : set.ranges()) {
      ranges.push_back({range.low, range.high == kMaxNumber ? NullableScalar() : range.high + 1});
    }
  } else if (const auto* strings = test.As<StringSet>()) {
    const StringSet set = test.negated() ? strings->Complement() : *strings;
    for (const StringRange& range : set.ranges()) ranges.push_back({range.low, range.end});
  } else {
    return std::nullopt;
  }
  return ranges;
}

/// `count` ranges that together cover `ranges`, which ascend.
std::vector<ScalarRange> Covered(const std::vector<ScalarRange>& ranges, size_t count) {
  std::vector<ScalarRange> covers;
  covers.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    covers.push_back({ranges[i * ranges.size() / count].low, ranges[(i + 1) * ranges.size() / count - 1].end});
  }
  return covers;
}

/// Whether the engine's numbers come out of `expression` as they went in.
bool OnlyWidens(const Expression& expression) {
  if (expression.GetExpressionClass() == ExpressionClass::BOUND_REF) return true;
  if (!BoundCastExpression::IsCast(expression)) return false;
  const Expression& operand = BoundCastExpression::Child(*AsCall(expression));
  const LogicalType& type = expression.GetReturnType();
  return type.IsIntegral() && operand.GetReturnType().IsIntegral() && IsLosslessCast(type, LogicalType::BIGINT) &&
         IsLosslessCast(operand.GetReturnType(), type) && OnlyWidens(operand);
}

/// Collects closed ranges of one kind into a test.
class SetBuilder {
 public:
  explicit SetBuilder(Kind kind) : kind_(kind) {}

  /// An end that is empty is open.
  void Add(const NullableScalar& low, const NullableScalar& high) {
    if (kind_ == Kind::kBytes) {
      strings_.push_back({low ? std::get<std::string>(*low) : "",
                          high ? std::optional(Successor(std::get<std::string>(*high))) : std::nullopt});
    } else {
      numbers_.push_back({low ? Canonical(kind_, std::get<int64_t>(*low)) : kMinNumber,
                          high ? LastEqual(kind_, std::get<int64_t>(*high)) : kMaxNumber});
    }
  }
  ValueTest Finish(bool with_null) {
    const Truth on_null = with_null ? Truth::kTrue : Truth::kFalse;
    if (kind_ == Kind::kBytes) return {kind_, StringSet(std::move(strings_)), on_null};
    return {kind_, NumberSet(std::move(numbers_)), on_null};
  }

 private:
  Kind kind_;
  std::vector<NumberRange> numbers_;
  std::vector<StringRange> strings_;
};

}  // namespace

ColumnFunction::ColumnFunction(ClientContext& context, const Expression& expression, LogicalType type, bool is_utc)
    : context_(context), expression_(expression), type_(std::move(type)) {
  if (KindOf(type_) != Kind::kBytes) shape_ = ShapeOf(expression, is_utc);
}

std::optional<ColumnFunction::Shape> ColumnFunction::ShapeOf(const Expression& expression, bool is_utc) const {
  if (expression.GetExpressionClass() == ExpressionClass::BOUND_REF) return Shape();
  const BoundFunctionExpression* call = AsCall(expression);
  const auto step = call == nullptr ? std::nullopt : StepOf(context_, *call);
  auto shape = step ? ShapeOf(*step->operand, is_utc) : std::nullopt;
  if (!step || !shape) return std::nullopt;
  const bool zoned = (step->zoned && !is_utc) || (step->has_other_clocks && !(step->zoned && is_utc));
  if (zoned && step->operand->GetExpressionClass() != ExpressionClass::BOUND_REF) return std::nullopt;
  return Shape{shape->falls != step->falls, shape->total && step->total, shape->zoned || zoned,
               shape->has_other_clocks || (zoned && step->has_other_clocks)};
}

std::optional<Column> ColumnFunction::Apply(const Column& inputs) {
  if (!function_) {
    auto renumbered = expression_.Copy();
    ExpressionIterator::VisitExpressionMutable<BoundReferenceExpression>(
        renumbered, [](BoundReferenceExpression& reference, auto& /*owner*/) { reference.IndexMutable() = 0; });
    function_.emplace(context_, *renumbered, vector<LogicalType>{type_}, true);
  }
  Column values(KindOf(expression_.GetReturnType()));
  try {
    function_->Run(std::array{&inputs}, values);
  } catch (const std::exception&) {
    return std::nullopt;  // These values are ours, so the query must not hear of their errors.
  }
  return values;
}

std::optional<Column> ColumnFunction::RisingAt(const std::vector<int64_t>& points) {
  const bool falls = shape_ && shape_->falls;
  Column inputs(KindOf(type_));
  for (const int64_t point : points) inputs.AppendNumber(falls ? ~point : point);
  auto values = Apply(inputs);
  return values && !values->may_have_nulls() ? std::move(values) : std::nullopt;
}

std::optional<std::vector<std::optional<int64_t>>> ColumnFunction::Crossings(const std::vector<Scalar>& targets,
                                                                             NumberRange domain) {
  const auto ends = RisingAt({domain.low, domain.high});
  if (!ends || ends->Get(0) > ends->Get(1)) return std::nullopt;
  // Each search keeps a point that is below its target, and one that reaches it.
  std::vector<std::optional<int64_t>> reaching(targets.size());
  std::map<size_t, NumberRange> searches;
  for (size_t i = 0; i < targets.size(); ++i) {
    if (ends->Get(0) >= targets[i]) {
      reaching[i] = domain.low;
    } else if (ends->Get(1) >= targets[i]) {
      searches[i] = domain;
    }
  }
  while (!searches.empty()) {
    const uint64_t probes = std::max<size_t>(1, kProbesPerRound / searches.size());
    std::vector<int64_t> points;
    for (const auto& [i, range] : searches) {
      const uint64_t width = static_cast<uint64_t>(range.high) - static_cast<uint64_t>(range.low);
      for (uint64_t probe = 1; probe <= probes; ++probe) {
        const uint64_t offset = std::min(width, std::max<uint64_t>(1, width / (probes + 1)) * probe);
        points.push_back(static_cast<int64_t>(static_cast<uint64_t>(range.low) + offset));
      }
    }
    const auto values = RisingAt(points);
    if (!values) return std::nullopt;
    size_t first = 0;
    for (auto& [i, range] : searches) {
      for (size_t at = first; at < first + probes && points[at] < range.high; ++at) {
        (values->Get(at) >= targets[i] ? range.high : range.low) = points[at];
      }
      reaching[i] = range.high;
      first += probes;
    }
    std::erase_if(searches, [](const auto& search) { return search.second.low + 1 == search.second.high; });
  }
  return reaching;
}

int64_t ColumnFunction::SlackAt(int64_t point) {
  if (!shape_ || !shape_->zoned) return 0;
  const int64_t ticks = TicksPerDay(type_);
  if (shape_->has_other_clocks) return kSlackDays * ticks;
  // Where the zone's offset stays the same all around, local time is as monotonic as UTC.
  const BoundReferenceExpression local(LogicalType::TIMESTAMP, 0);
  const auto to_utc = BoundCastExpression::AddCastToType(context_, local.Copy(), LogicalType::TIMESTAMP_TZ);
  const int64_t day = FloorDivide(shape_->falls ? ~point : point, ticks);
  Column times;
  for (int64_t quarter = -4 * kSlackDays; quarter <= 4 * (kSlackDays + 1); ++quarter) {
    times.AppendNumber((day * 4 + quarter) * (TicksPerDay(LogicalType::TIMESTAMP) / 4));
  }
  const auto instants = ColumnFunction(context_, *to_utc, LogicalType::TIMESTAMP, true).Apply(times);
  for (size_t i = 0; i < times.size(); ++i) {
    if (!instants || instants->Number(i) - times.Number(i) != instants->Number(0) - times.Number(0)) {
      return kSlackDays * ticks;
    }
  }
  return 0;
}

std::optional<Condition> ColumnFunction::PreimageWithin(ColumnId column, const ValueTest& test, NumberRange domain) {
  auto ranges = PassingRanges(test);
  if (!ranges || !shape_) return Condition::Unknown();
  const bool is_covered = ranges->size() > kMostSearchedRanges;
  if (is_covered) ranges = Covered(*ranges, kMostSearchedRanges);
  const auto flip = [&](NumberRange range) { return shape_->falls ? NumberRange{~range.high, ~range.low} : range; };
  std::vector<Scalar> targets;
  for (const ScalarRange& range : *ranges) {
    targets.push_back(range.low);
    if (range.end) targets.push_back(*range.end);
  }
  const NumberRange rising = flip(domain);
  const auto crossings = Crossings(targets, rising);
  if (!crossings) return std::nullopt;

  std::vector<NumberRange> certain;
  std::vector<NumberRange> doubtful;
  const Kind kind = KindOf(type_);
  if (kind == Kind::kFloat || domain != RangeOfType(type_)) doubtful = NumberSet({domain}).Complement().ranges();
  auto crossing = crossings->begin();
  for (const ScalarRange& range : *ranges) {
    const std::optional<int64_t> first = *crossing++;
    const std::optional<int64_t> end = range.end ? *crossing++ : std::nullopt;
    if (first && first != end) certain.push_back(flip({*first, end ? *end - 1 : rising.high}));
  }
  for (const std::optional<int64_t> point : *crossings) {
    if (const int64_t slack = point ? SlackAt(*point) : 0; point && slack > 0) {
      doubtful.push_back(flip({SaturatingAdd(*point, -slack), SaturatingAdd(*point, slack)}));
    }
  }
  const auto test_of = [&](NumberSet set) { return Condition::Test(column, {kind, std::move(set), test.on_null()}); };
  if (doubtful.empty() && !is_covered) return test_of(NumberSet(certain));
  Condition beyond_doubt = Condition::Test(column, {kind, NumberSet(doubtful).Complement(), Truth::kTrue});
  doubtful.insert(doubtful.end(), certain.begin(), certain.end());
  return Condition::And(
      {test_of(NumberSet(doubtful)),
       is_covered ? Condition::Unknown() : Condition::Or({std::move(beyond_doubt), Condition::Unknown()})});
}

Condition ColumnFunction::Preimage(ColumnId column, const ValueTest& test) {
  if (OnlyWidens(expression_)) return Condition::Test(column, test);
  if (!shape_) return Condition::Unknown();
  for (const NumberRange domain : shape_->total ? std::vector{RangeOfType(type_)} : OrdinaryRanges(type_)) {
    if (auto preimage = PreimageWithin(column, test, domain)) return std::move(*preimage);
  }
  return Condition::Unknown();
}

std::optional<ValueTest> ColumnFunction::ImageOfValues(const std::vector<Scalar>& values, bool with_null) {
  Column inputs(KindOf(type_));
  for (const Scalar& value : values) inputs.Append(value);
  if (with_null) inputs.Append(std::nullopt);
  const auto images = Apply(inputs);
  if (!images) return std::nullopt;
  SetBuilder set(images->kind());
  for (size_t row = 0; row < images->size(); ++row) {
    if (!images->IsNull(row)) set.Add(images->Get(row), images->Get(row));
  }
  return set.Finish(images->may_have_nulls());
}

std::optional<ValueTest> ColumnFunction::Image(const ValueTest& test) {
  // Floats that are equal may still differ to a function, and NaN follows no function's order.
  if (test.kind() == Kind::kFloat) return std::nullopt;
  const auto* numbers = test.As<NumberSet>();
  const bool is_list = numbers == nullptr || std::ranges::all_of(numbers->ranges(), [&](NumberRange range) {
                         return range.low == range.high;
                       });
  if (const auto values = is_list ? test.PassingValues(kMostCarriedRanges) : std::nullopt) {
    return ImageOfValues(*values, test.passes_null());
  }
  if (!shape_ || numbers == nullptr || test.negated() || numbers->ranges().size() > kProbesPerRound)
    return std::nullopt;

  const NumberRange domain = shape_->total ? RangeOfType(type_) : OrdinaryRanges(type_).front();
  const int64_t slack = shape_->zoned ? kSlackDays * TicksPerDay(type_) : 0;
  const auto value_at = [&](int64_t number) -> NullableScalar {
    if (number <= domain.low || number >= domain.high) return std::nullopt;
    const auto value = RisingAt({shape_->falls ? ~number : number});
    return value ? value->Get(0) : std::nullopt;
  };
  SetBuilder set(KindOf(expression_.GetReturnType()));
  bool with_null = test.passes_null();
  for (const NumberRange range : numbers->ranges()) {
    const NullableScalar low = value_at(SaturatingAdd(range.low, -slack));
    const NullableScalar high = value_at(SaturatingAdd(range.high, slack));
    with_null = with_null || (!shape_->total && (!low || !high));
    set.Add(shape_->falls ? high : low, shape_->falls ? low : high);
  }
  return set.Finish(with_null);
}

}  // namespace lamella::adapter
