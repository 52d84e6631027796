#include "adapter/paths/shortcuts.h"

#include <duckdb/planner/expression/bound_between_expression.hpp>

#include "adapter/condition/domains.h"
#include "adapter/condition/expressions.h"

namespace lamella::adapter {
namespace {

bool FitsBigint(const LogicalType& type) { return type.IsIntegral() && IsLosslessCast(type, LogicalType::BIGINT); }

std::optional<Shortcut> OfCast(const BoundFunctionExpression& cast) {
  const Expression& operand = BoundCastExpression::Child(cast);
  const LogicalTypeId from = operand.GetReturnType().id();
  if ((from != LogicalTypeId::VARCHAR && from != LogicalTypeId::VARIANT) || !FitsBigint(cast.GetReturnType())) {
    return std::nullopt;
  }
  return Shortcut{&operand, cast.GetReturnType(),
                  FormsOf(Form::kNull, Form::kOwnNull, Form::kPlain, Form::kText, Form::kInteger),
                  RangeOfType(cast.GetReturnType()), [](unique_ptr<Expression> column) { return column; }};
}

/// DuckDB compares VARIANTs by a key that it makes of each. Null unless `key` is such a call.
const Expression* ComparedVariant(const Expression& key) {
  const BoundFunctionExpression* call = AsCallOf(key, "variant_comparator");
  return call == nullptr ? nullptr : call->GetChildren()[0].get();
}

/// The text or integer that `key` stands for.
std::optional<Value> ComparedConstant(ClientContext& context, const Expression& key) {
  const Expression* variant = ComparedVariant(key);
  const BoundFunctionExpression* cast = variant == nullptr ? nullptr : AsCall(*variant);
  if (cast == nullptr || !BoundCastExpression::IsCast(*cast)) return std::nullopt;
  std::optional<Value> value = FoldedValue(context, BoundCastExpression::Child(*cast));
  if (!value || value->IsNull()) return std::nullopt;
  if (FitsBigint(value->type())) return Value::BIGINT(value->GetValue<int64_t>());
  return value->type() == LogicalType::VARCHAR && IsComparable(value->type()) ? value : std::nullopt;
}

unique_ptr<Expression> Compare(ExpressionType type, unique_ptr<Expression> column, const Value& constant) {
  return BoundComparisonExpression::Create(type, std::move(column), make_uniq<BoundConstantExpression>(constant));
}

std::optional<Shortcut> OfVariantComparison(ClientContext& context, const Expression& expression) {
  ExpressionType type = expression.GetExpressionType();
  const bool is_list = type == ExpressionType::COMPARE_IN || type == ExpressionType::COMPARE_NOT_IN;
  const bool is_between = type == ExpressionType::COMPARE_BETWEEN;
  const bool is_pair = type >= ExpressionType::COMPARE_EQUAL && type <= ExpressionType::COMPARE_GREATERTHANOREQUALTO;
  if (!is_list && !is_between && !is_pair) return std::nullopt;
  std::vector<const Expression*> keys;
  ExpressionIterator::EnumerateChildren(expression, [&](const Expression& key) { keys.push_back(&key); });
  if (is_pair && keys[0]->IsFoldable()) {
    std::swap(keys[0], keys[1]);
    type = FlipComparisonExpression(type);
  }
  if (keys.size() < 2 || ComparedVariant(*keys[0]) == nullptr) return std::nullopt;
  vector<Value> constants;
  for (const Expression* key : std::span(keys).subspan(1)) {
    const std::optional<Value> constant = ComparedConstant(context, *key);
    if (!constant || (!constants.empty() && constant->type() != constants[0].type())) return std::nullopt;
    constants.push_back(*constant);
  }
  const bool is_text = constants[0].type().id() == LogicalTypeId::VARCHAR;
  Shortcut shortcut{ComparedVariant(*keys[0]), constants[0].type(),
                    FormsOf(Form::kNull, Form::kOwnNull, is_text ? Form::kText : Form::kInteger)};
  if (!is_text) shortcut.integers = NumberRange{kMinNumber, kMaxNumber};
  shortcut.apply = [=, &expression](unique_ptr<Expression> column) -> unique_ptr<Expression> {
    if (is_pair) return Compare(type, std::move(column), constants[0]);
    if (is_between) {
      const BoundFunctionExpression& between = *AsCall(expression);
      auto lower = Compare(BoundBetweenExpression::LowerComparisonType(between), column->Copy(), constants[0]);
      auto upper = Compare(BoundBetweenExpression::UpperComparisonType(between), std::move(column), constants[1]);
      return make_uniq<BoundConjunctionExpression>(ExpressionType::CONJUNCTION_AND, std::move(lower), std::move(upper));
    }
    auto list = make_uniq<BoundOperatorExpression>(type, LogicalType::BOOLEAN);
    list->GetChildrenMutable().push_back(std::move(column));
    for (const Value& item : constants) list->GetChildrenMutable().push_back(make_uniq<BoundConstantExpression>(item));
    return list;
  };
  return shortcut;
}

void TakeShortcuts(unique_ptr<Expression>& expression, const std::function<bool(idx_t)>& is_rest,
                   std::set<idx_t>& rests) {
  ExpressionIterator::EnumerateChildren(*expression,
                                        [&](unique_ptr<Expression>& child) { TakeShortcuts(child, is_rest, rests); });
  if (expression->GetExpressionType() != ExpressionType::OPERATOR_COALESCE) return;
  auto& operands = expression->Cast<BoundOperatorExpression>().GetChildrenMutable();
  const std::set<idx_t> references = ReferencesOf(*operands.back());
  if (operands.size() != 2 || references.size() != 1 || !is_rest(*references.begin())) return;
  if (!operands.back()->PropagatesNullValues()) return;
  rests.insert(*references.begin());
  expression = std::move(operands.front());
}

}  // namespace

ShortcutsTaken::ShortcutsTaken(const Expression& original, const std::function<bool(idx_t)>& is_rest)
    : expression(original.Copy()) {
  TakeShortcuts(expression, is_rest, rests);
}

std::optional<Shortcut> Shortcut::Of(ClientContext& context, const Expression& expression) {
  const BoundFunctionExpression* call = AsCall(expression);
  return call != nullptr && BoundCastExpression::IsCast(*call) ? OfCast(*call)
                                                               : OfVariantComparison(context, expression);
}

}  // namespace lamella::adapter
