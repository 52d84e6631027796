#include "adapter/condition/arithmetic.h"

#include <cmath>

#include "adapter/condition/domains.h"
#include "adapter/condition/expressions.h"
#include "adapter/values.h"

namespace lamella::adapter {
namespace {

using Op = Arithmetic::Step::Op;

/// Whether the engine holds its values as they are, in units of their last digit.
bool IsSignedNumber(const LogicalType& type) {
  return KindOf(type) == Kind::kInteger &&
         (type.id() == LogicalTypeId::DECIMAL || (type.IsIntegral() && !type.IsUnsigned()));
}

int ScaleOf(const LogicalType& type) { return type.id() == LogicalTypeId::DECIMAL ? DecimalType::GetScale(type) : 0; }

/// Each method adds steps, and gives the position of the one that has the result.
class StepWriter {
 public:
  explicit StepWriter(ClientContext& context) : context_(context) {}

  std::optional<size_t> Add(const Expression& expression) {
    const LogicalType& type = expression.GetReturnType();
    if (KindOf(type) != Kind::kInteger || !IsOrdered(type)) return std::nullopt;
    if (expression.GetExpressionClass() == ExpressionClass::BOUND_REF) {
      return Push({Op::kInput, static_cast<int64_t>(expression.Cast<BoundReferenceExpression>().Index())});
    }
    if (const std::optional<Value> constant = FoldedValue(context_, expression)) {
      const NullableScalar number = ToScalar(*constant);
      return number ? Push({Op::kConstant, std::get<int64_t>(*number)}) : std::nullopt;
    }
    const BoundFunctionExpression* call = AsCall(expression);
    if (call == nullptr) return std::nullopt;
    if (BoundCastExpression::IsCast(*call)) return AddCast(BoundCastExpression::Child(*call), type);
    if (call->GetChildren().size() != 2) return std::nullopt;
    return BoundComparisonExpression::IsComparison(*call) ? AddComparison(*call) : AddOperator(*call);
  }

  std::vector<Arithmetic::Step> steps;

 private:
  std::optional<size_t> Push(Arithmetic::Step step) {
    steps.push_back(step);
    return steps.size() - 1;
  }

  std::optional<size_t> Push(Op op, std::optional<size_t> left, std::optional<size_t> right, const LogicalType& type) {
    if (!left || !right) return std::nullopt;
    // A little less, for the rounding of the magnitudes.
    return Push({op, 0, *left, *right, 0.999 * static_cast<double>(RangeOfType(type).high)});
  }

  std::optional<size_t> AddCast(const Expression& operand, const LogicalType& to) {
    const LogicalType& from = operand.GetReturnType();
    if (!IsSignedNumber(to) || !(IsSignedNumber(from) || IsLosslessCast(from, LogicalType::BIGINT)) ||
        ScaleOf(to) < ScaleOf(from)) {
      return std::nullopt;
    }
    const std::optional<size_t> value = Add(operand);
    if (ScaleOf(to) == ScaleOf(from) && IsLosslessCast(from, to)) return value;
    return Push(Op::kMultiply, value, Push({Op::kConstant, std::llround(std::pow(10, ScaleOf(to) - ScaleOf(from)))}),
                to);
  }

  std::optional<size_t> AddOperator(const BoundFunctionExpression& call) {
    const std::string_view name = CalledName(call);
    const LogicalType& type = call.GetReturnType();
    const LogicalType& left = call.GetChildren()[0]->GetReturnType();
    const LogicalType& right = call.GetChildren()[1]->GetReturnType();
    if (name == "%" && type.IsIntegral() && IsSignedNumber(type)) {
      const std::optional<size_t> dividend = Add(*call.GetChildren()[0]);
      const std::optional<size_t> divisor = Add(*call.GetChildren()[1]);
      if (!divisor || steps[*divisor].op != Op::kConstant || steps[*divisor].number <= 0) return std::nullopt;
      return Push(Op::kRemainder, dividend, divisor, type);
    }
    if (!IsOneOf(name, {"+", "-", "*"}) || !IsSignedNumber(type) || !IsSignedNumber(left) || !IsSignedNumber(right))
      return std::nullopt;
    const bool keeps_scale = name == "*" ? ScaleOf(type) == ScaleOf(left) + ScaleOf(right)
                                         : ScaleOf(type) == ScaleOf(left) && ScaleOf(type) == ScaleOf(right);
    if (!keeps_scale) return std::nullopt;
    const std::optional<size_t> first = Add(*call.GetChildren()[0]);
    return Push(name == "+"   ? Op::kAdd
                : name == "-" ? Op::kSubtract
                              : Op::kMultiply,
                first, Add(*call.GetChildren()[1]), type);
  }

  std::optional<size_t> AddComparison(const BoundFunctionExpression& call) {
    const Expression& first = BoundComparisonExpression::Left(call);
    const Expression& second = BoundComparisonExpression::Right(call);
    if (first.GetReturnType() != second.GetReturnType()) return std::nullopt;
    const std::optional<size_t> left = Add(first);
    const std::optional<size_t> right = Add(second);
    const LogicalType type = LogicalType::TINYINT;
    switch (call.GetExpressionType()) {
      case ExpressionType::COMPARE_EQUAL:
        return Push(Op::kEqual, left, right, type);
      case ExpressionType::COMPARE_NOTEQUAL:
        return Push(Op::kNotEqual, left, right, type);
      case ExpressionType::COMPARE_LESSTHAN:
        return Push(Op::kLess, left, right, type);
      case ExpressionType::COMPARE_LESSTHANOREQUALTO:
        return Push(Op::kLessOrEqual, left, right, type);
      case ExpressionType::COMPARE_GREATERTHAN:
        return Push(Op::kLess, right, left, type);
      case ExpressionType::COMPARE_GREATERTHANOREQUALTO:
        return Push(Op::kLessOrEqual, right, left, type);
      default:
        return std::nullopt;
    }
  }

  ClientContext& context_;
};

}  // namespace

std::optional<std::vector<Arithmetic::Step>> AsArithmetic(ClientContext& context, const Expression& expression) {
  StepWriter writer(context);
  const std::optional<size_t> result = writer.Add(expression);
  if (!result || *result + 1 != writer.steps.size() || writer.steps.back().op <= Op::kConstant) return std::nullopt;
  return std::move(writer.steps);
}

}  // namespace lamella::adapter
