#include "adapter/condition/atoms.h"

#include "adapter/condition/expressions.h"
#include "adapter/values.h"
#include "duckdb/planner/expression/bound_between_expression.hpp"
#include "predicate/text_conditions.h"

namespace lamella::adapter {
namespace {

constexpr ColumnId kSubject = 0;

Condition TestOfSubject(ValueTest test) { return Condition::Test(kSubject, std::move(test)); }

/// `subject = value`, or with `or_more`, `subject >= value`, or with that and `strict`, `subject > value`.
ValueTest AtLeast(Kind kind, const Scalar& value, bool or_more, bool strict = false, Truth on_null = Truth::kNull) {
  if (kind == Kind::kBytes) {
    const auto& text = std::get<std::string>(value);
    return {kind, StringSet({or_more ? StringRange{strict ? Successor(text) : text} : StringRange::Of(text)}), on_null};
  }
  const int64_t first = Canonical(kind, std::get<int64_t>(value));
  const int64_t last = LastEqual(kind, first);
  if (strict && last == kMaxNumber) return {kind, NumberSet(), on_null};
  return {kind, NumberSet({{strict ? last + 1 : first, or_more ? kMaxNumber : last}}), on_null};
}

ValueTest Below(Kind kind, const Scalar& value, bool or_equal) { return AtLeast(kind, value, true, or_equal).Negate(); }

Condition Compared(ExpressionType comparison, Kind kind, const NullableScalar& value) {
  if (comparison == ExpressionType::COMPARE_DISTINCT_FROM) {
    return Condition::Not(Compared(ExpressionType::COMPARE_NOT_DISTINCT_FROM, kind, value));
  }
  if (comparison == ExpressionType::COMPARE_NOT_DISTINCT_FROM) {
    return TestOfSubject(value ? AtLeast(kind, *value, false, false, Truth::kFalse) : ValueTest::IsNull(kind));
  }
  if (!value) return Condition::Constant(Truth::kNull);
  switch (comparison) {
    case ExpressionType::COMPARE_EQUAL:
      return TestOfSubject(AtLeast(kind, *value, false));
    case ExpressionType::COMPARE_NOTEQUAL:
      return TestOfSubject(AtLeast(kind, *value, false).Negate());
    case ExpressionType::COMPARE_GREATERTHANOREQUALTO:
      return TestOfSubject(AtLeast(kind, *value, true));
    case ExpressionType::COMPARE_GREATERTHAN:
      return TestOfSubject(AtLeast(kind, *value, true, true));
    case ExpressionType::COMPARE_LESSTHAN:
      return TestOfSubject(Below(kind, *value, false));
    case ExpressionType::COMPARE_LESSTHANOREQUALTO:
      return TestOfSubject(Below(kind, *value, true));
    default:
      return Condition::Unknown();
  }
}

/// Whether it is a tuple whose equal values have equal bytes.
bool IsPlainTuple(const LogicalType& type) {
  const auto is_plain = [](const auto& field) { return IsComparableElement(field.second, field.second); };
  return type.id() == LogicalTypeId::TUPLE && std::ranges::all_of(StructType::GetChildTypes(type), is_plain);
}

class AtomReader {
 public:
  explicit AtomReader(ClientContext& context) : context_(context) {}

  std::optional<Atom> Read(const Expression& condition) const {
    if (condition.GetExpressionClass() == ExpressionClass::BOUND_OPERATOR) {
      return ReadOperator(condition.Cast<BoundOperatorExpression>());
    }
    const BoundFunctionExpression* call = AsCall(condition);
    if (call == nullptr) return std::nullopt;
    if (BoundComparisonExpression::IsComparison(*call)) {
      const Expression& left = BoundComparisonExpression::Left(*call);
      const Expression& right = BoundComparisonExpression::Right(*call);
      if (left.IsFoldable()) return ReadComparison(right, FlipComparisonExpression(call->GetExpressionType()), left);
      return ReadComparison(left, call->GetExpressionType(), right);
    }
    if (call->GetExpressionType() == ExpressionType::COMPARE_BETWEEN) return ReadBetween(*call);
    if (call->GetChildren().size() < 2) return std::nullopt;
    const Expression& subject = *call->GetChildren()[0];
    return subject.GetReturnType().IsNested() ? ReadMembership(*call) : ReadTextMatch(*call);
  }

 private:
  /// Empty unless `operand` is a constant that the engine can compare with `subject`.
  std::optional<NullableScalar> OperandOf(const Expression& subject, const Expression& operand,
                                          bool for_equality = false) const {
    const LogicalType& type = subject.GetReturnType();
    const std::optional<Value> value = FoldedValue(context_, operand);
    if (!value || !(IsComparable(type) || (for_equality && IsPlainTuple(type))) ||
        (!value->IsNull() && !HasSameScalars(type, value->type())))
      return std::nullopt;
    return std::make_optional(ToScalar(*value));
  }

  std::optional<Atom> ReadComparison(const Expression& subject, ExpressionType type, const Expression& operand) const {
    const auto value = OperandOf(subject, operand);
    if (!value) return std::nullopt;
    return Atom{&subject, Compared(type, KindOf(subject.GetReturnType()), *value)};
  }

  std::optional<Atom> ReadBetween(const BoundFunctionExpression& call) const {
    using Between = BoundBetweenExpression;
    const Expression& subject = Between::Input(call);
    const auto lower = ReadComparison(subject, Between::LowerComparisonType(call), Between::LowerBound(call));
    const auto upper = ReadComparison(subject, Between::UpperComparisonType(call), Between::UpperBound(call));
    if (!lower || !upper) return std::nullopt;
    return Atom{&subject, Condition::And({lower->tests, upper->tests})};
  }

  std::optional<Atom> ReadOperator(const BoundOperatorExpression& call) const {
    const ExpressionType type = call.GetExpressionType();
    if (call.GetChildren().empty()) return std::nullopt;
    const Expression& subject = *call.GetChildren()[0];
    const Kind kind = KindOf(subject.GetReturnType());
    if (type == ExpressionType::OPERATOR_IS_NULL) return Atom{&subject, TestOfSubject(ValueTest::IsNull(kind))};
    if (type == ExpressionType::OPERATOR_IS_NOT_NULL) {
      return Atom{&subject, TestOfSubject(ValueTest::IsNull(kind).Negate())};
    }
    if (type != ExpressionType::COMPARE_IN && type != ExpressionType::COMPARE_NOT_IN) return std::nullopt;
    std::vector<int64_t> numbers;
    std::vector<StringRange> strings;
    Truth otherwise = Truth::kFalse;
    for (const auto& item : std::span(call.GetChildren()).subspan(1)) {
      const auto operand = OperandOf(subject, *item, true);
      if (!operand) return std::nullopt;
      if (const NullableScalar& value = *operand; !value) {
        otherwise = Truth::kNull;
      } else if (kind == Kind::kBytes) {
        strings.push_back(StringRange::Of(std::get<std::string>(*value)));
      } else {
        numbers.push_back(std::get<int64_t>(*value));
      }
    }
    Matcher set = kind == Kind::kBytes ? Matcher(StringSet(std::move(strings))) : NumberSet::OfValues(kind, numbers);
    const Condition in = Condition::Or({TestOfSubject({kind, std::move(set)}), Condition::Constant(otherwise)});
    return Atom{&subject, type == ExpressionType::COMPARE_IN ? in : Condition::Not(in)};
  }

  /// `list_contains(tags, 'a')`, `map_contains(m, 'a')`, `tags && ['a', 'b']` or `tags @> ['a', 'b']`.
  std::optional<Atom> ReadMembership(const BoundFunctionExpression& call) const {
    const std::string_view name = CalledName(call);
    const bool wants_any = IsOneOf(name, {"list_has_any", "array_has_any", "&&"});
    const bool wants_all = IsOneOf(name, {"list_has_all", "array_has_all", "@>", "<@"});
    if (!wants_any && !wants_all &&
        !IsOneOf(name, {"list_contains", "array_contains", "list_has", "contains", "map_contains"})) {
      return std::nullopt;
    }
    const bool is_flipped = name == "<@" || (wants_any && call.GetChildren()[0]->IsFoldable());
    const Expression* subject = call.GetChildren()[is_flipped ? 1 : 0].get();
    const std::optional<Value> operand = FoldedValue(context_, *call.GetChildren()[is_flipped ? 0 : 1]);
    const LogicalType& type = subject->GetReturnType();
    const bool is_map = type.id() == LogicalTypeId::MAP;
    if ((!is_map && type.id() != LogicalTypeId::LIST) || !operand || operand->IsNull()) return std::nullopt;

    const LogicalType& element = is_map ? MapType::KeyType(type) : ListType::GetChildType(type);
    std::vector<std::string> wanted;
    for (const Value& item : wants_any || wants_all ? ListValue::GetChildren(*operand) : vector<Value>{*operand}) {
      if (!IsComparableElement(element, item.type())) return std::nullopt;
      // DuckDB's functions of two lists pass over the NULLs in both.
      if (!item.IsNull()) wanted.push_back(ToElement(item));
    }
    if (wanted.empty()) return std::nullopt;

    Elements among = is_map ? Elements::kMapKeys : Elements::kListItems;
    if (const BoundFunctionExpression* inner = AsCall(*subject);
        inner != nullptr && IsOneOf(CalledName(*inner), {"map_keys", "map_values"})) {
      among = CalledName(*inner) == "map_keys" ? Elements::kMapKeys : Elements::kMapValues;
      subject = inner->GetChildren()[0].get();
    }
    if (!wants_all) return Atom{subject, TestOfSubject({Kind::kBytes, HasElement(among, wanted)})};
    std::vector<Condition> each;
    each.reserve(wanted.size());
    for (const std::string& one : wanted) each.push_back(TestOfSubject({Kind::kBytes, HasElement(among, {one})}));
    return Atom{subject, Condition::And(std::move(each))};
  }

  std::optional<Atom> ReadTextMatch(const BoundFunctionExpression& call) const {
    const Expression& subject = *call.GetChildren()[0];
    if (subject.GetReturnType().id() != LogicalTypeId::VARCHAR) return std::nullopt;
    std::vector<std::string> operands;
    for (const auto& child : std::span(call.GetChildren()).subspan(1)) {
      const NullableScalar operand = OperandOf(subject, *child).value_or(std::nullopt);
      if (!operand) return std::nullopt;
      operands.push_back(std::get<std::string>(*operand));
    }
    const auto tests = TextTests(CalledName(call), operands[0], operands.size() > 1 ? operands[1] : "");
    return tests ? std::optional(Atom{&subject, *tests}) : std::nullopt;
  }

  static std::optional<Condition> TextTests(std::string_view name, const std::string& text, const std::string& option) {
    const auto test = [](Matcher matcher) { return TestOfSubject({Kind::kBytes, std::move(matcher)}); };
    if (IsOneOf(name, {"prefix", "starts_with", "^@"})) return test(Pattern{.prefix = text});
    if (IsOneOf(name, {"suffix", "ends_with"})) return test(Pattern{.suffix = text});
    if (name == "contains") return test(text.empty() ? Pattern() : Pattern{.infixes = {text}});
    if (name == "hasToken") return test(TokenMatch{text});
    if (name == "~~") return LikeCondition(kSubject, text);
    if (name == "!~~") return Condition::Not(LikeCondition(kSubject, text));
    if (name == "like_escape" && option.size() == 1) return LikeCondition(kSubject, text, option[0]);
    if (name == "~~*") return CaselessLikeCondition(kSubject, text);
    if (name == "!~~*") return Condition::Not(CaselessLikeCondition(kSubject, text));
    if (IsOneOf(name, {"regexp_matches", "regexp_full_match"}) &&
        option.find_first_not_of("csi") == std::string::npos) {
      return RegexCondition(kSubject, text, option.find('i') != std::string::npos);
    }
    return std::nullopt;
  }

  ClientContext& context_;
};

}  // namespace

Atom AtomOf(ClientContext& context, const Expression& condition) {
  if (auto atom = AtomReader(context).Read(condition)) return std::move(*atom);
  return {&condition, Compared(ExpressionType::COMPARE_EQUAL, Kind::kInteger, int64_t{1})};
}

bool IsComparableElement(const LogicalType& element, const LogicalType& constant) {
  return IsComparable(element) && KindOf(element) != Kind::kFloat && HasSameScalars(element, constant);
}

}  // namespace lamella::adapter
