#include "adapter/condition/safety.h"

#include "adapter/condition/expressions.h"
#include "adapter/functions/traits.h"

namespace lamella::adapter {
namespace {

template <class Holds>
bool AllChildren(const Expression& expression, const Holds& holds) {
  bool all = true;
  ExpressionIterator::EnumerateChildren(expression, [&](const Expression& child) { all = all && holds(child); });
  return all;
}

bool HasOnlyRowParts(const Expression& expression) {
  switch (expression.GetExpressionClass()) {
    case ExpressionClass::BOUND_COLUMN_REF:
      return expression.Cast<BoundColumnRefExpression>().Depth() == 0;
    case ExpressionClass::BOUND_FUNCTION:
      if (AsCall(expression)->Function().HasBindLambdaCallback()) return false;
      [[fallthrough]];
    case ExpressionClass::BOUND_REF:
    case ExpressionClass::BOUND_CONSTANT:
    case ExpressionClass::BOUND_OPERATOR:
    case ExpressionClass::BOUND_CONJUNCTION:
    case ExpressionClass::BOUND_CASE:
      return AllChildren(expression, HasOnlyRowParts);
    default:
      return false;
  }
}

bool IsSafeCast(const BoundFunctionExpression& cast) {
  const LogicalType& from = BoundCastExpression::Child(cast).GetReturnType();
  const LogicalType& to = cast.GetReturnType();
  if (BoundCastExpression::IsTryCast(cast) || IsLosslessCast(from, to)) return true;
  if (from.IsNumeric() && (to.id() == LogicalTypeId::DOUBLE || to.id() == LogicalTypeId::BOOLEAN)) return true;
  const bool is_plain = from.IsNumeric() || from.id() == LogicalTypeId::ENUM || from.id() == LogicalTypeId::UUID ||
                        from.id() == LogicalTypeId::VARCHAR;
  return is_plain && to.id() == LogicalTypeId::VARCHAR && !to.HasAlias();
}

/// Whether every argument but the first is a constant number that `accept` takes.
template <class Accept>
bool HasConstantOperands(ClientContext& context, const BoundFunctionExpression& call, const Accept& accept) {
  return std::all_of(call.GetChildren().begin() + 1, call.GetChildren().end(), [&](const auto& operand) {
    const std::optional<Value> value = FoldedValue(context, *operand);
    return value && !value->IsNull() && value->type().IsNumeric() && accept(value->GetValue<double>());
  });
}

bool IsSafeCall(ClientContext& context, const BoundFunctionExpression& call) {
  if (BoundCastExpression::IsCast(call)) return IsSafeCast(call);
  if (BoundComparisonExpression::IsComparison(call) || call.GetExpressionType() == ExpressionType::COMPARE_BETWEEN ||
      IsInfallibleDialectFunction(call)) {
    return true;
  }
  if (call.GetChildren().empty()) return false;
  const std::string_view name = CalledName(call);
  const LogicalTypeId first = call.GetChildren()[0]->GetReturnType().id();
  if (IsOneOf(name, {"~~", "!~~", "~~*", "!~~*", "prefix", "suffix", "contains", "starts_with", "ends_with", "^@"}) ||
      IsOneOf(name, {"lower", "upper", "length", "len", "strlen", "trim", "ltrim", "rtrim", "concat", "||"}) ||
      IsOneOf(name, {"instr", "strpos", "position", "replace", "reverse", "md5", "hash", "least", "greatest"}) ||
      IsOneOf(name, {"list_contains", "array_contains", "list_has", "map_contains", "map_extract_value"}) ||
      IsOneOf(name, {"map_keys", "map_values", "cardinality", "struct_extract", "struct_extract_at"}) ||
      IsOneOf(name, {"isnan", "isinf", "isfinite", "constant_or_null", "row"})) {
    return true;
  }
  if (IsOneOf(name, {"list_has_any", "array_has_any", "list_has_all", "array_has_all", "&&", "@>", "<@"})) {
    return first == LogicalTypeId::LIST;
  }
  if (IsOneOf(name, {"year", "quarter", "month", "day", "dayofweek", "isodow", "hour", "minute", "second"})) {
    return first == LogicalTypeId::DATE || first == LogicalTypeId::TIMESTAMP;
  }
  if (IsOneOf(name, {"+", "-", "*", "abs"})) return first == LogicalTypeId::DOUBLE || first == LogicalTypeId::FLOAT;
  if (IsOneOf(name, {"&", "|", "xor"})) return call.GetReturnType().IsIntegral();
  if (IsOneOf(name, {"%", "//", "/"})) {
    const bool is_plain = call.GetReturnType().IsIntegral() || call.GetReturnType().IsFloating();
    return is_plain && HasConstantOperands(context, call, [](double divisor) { return divisor >= 1; });
  }
  if (IsOneOf(name, {"substring", "substr", "left", "right", "array_extract", "list_extract"})) {
    return HasConstantOperands(context, call, [](double offset) { return std::abs(offset) < 1e9; });
  }
  return IsOneOf(name, {"regexp_matches", "regexp_full_match"}) && call.GetChildren()[1]->IsFoldable();
}

}  // namespace

bool IsRowExpression(const Expression& expression) { return HasOnlyRowParts(expression) && !expression.IsVolatile(); }

bool IsSafe(ClientContext& context, const Expression& expression) {
  if (expression.GetExpressionType() == ExpressionType::OPERATOR_TRY) return true;
  const BoundFunctionExpression* call = AsCall(expression);
  // A constant that throws does so for any row, so no guard could help.
  if (call != nullptr && call->IsFoldable()) return true;
  if (call != nullptr && !IsSafeCall(context, *call)) return false;
  return AllChildren(expression, [&](const Expression& child) { return IsSafe(context, child); });
}

}  // namespace lamella::adapter
