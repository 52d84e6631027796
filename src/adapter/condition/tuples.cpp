// Within a tuple, DuckDB holds a NULL equal to a NULL and greater than any value. So a comparison of tuples is never
// NULL, and neither are the conditions made here.
#include "adapter/condition/tuples.h"

#include "adapter/condition/expressions.h"

namespace lamella::adapter {
namespace {

using Fields = vector<unique_ptr<Expression>>;

/// A longer list is tested field by field, and then as a whole.
constexpr size_t kMostSpelledTuples = 8;

/// Empty unless `tuple` is put together from its fields, each of a type that the engine compares.
Fields FieldsOfTuple(ClientContext& context, const Expression& tuple) {
  const LogicalType& type = tuple.GetReturnType();
  const bool is_cast = BoundCastExpression::IsCast(tuple) && !BoundCastExpression::IsTryCast(*AsCall(tuple));
  const BoundFunctionExpression* row = AsCallOf(is_cast ? BoundCastExpression::Child(*AsCall(tuple)) : tuple, "row");
  if (row == nullptr || type.id() != LogicalTypeId::TUPLE) return {};
  Fields fields;
  for (const auto& field : row->GetChildren()) {
    const LogicalType& field_type = StructType::GetChildType(type, fields.size());
    if (!IsComparable(field_type) || !IsComparable(field->GetReturnType()) || field->IsFoldable()) return {};
    fields.push_back(BoundCastExpression::AddCastToType(context, field->Copy(), field_type));
  }
  return fields;
}

unique_ptr<Expression> Joined(ExpressionType type, unique_ptr<Expression> left, unique_ptr<Expression> right) {
  return left ? make_uniq<BoundConjunctionExpression>(type, std::move(left), std::move(right)) : std::move(right);
}

unique_ptr<BoundOperatorExpression> Applied(ExpressionType type, unique_ptr<Expression> operand) {
  auto call = make_uniq<BoundOperatorExpression>(type, LogicalType::BOOLEAN);
  call->GetChildrenMutable().push_back(std::move(operand));
  return call;
}

unique_ptr<Expression> FieldIs(ExpressionType type, const Expression& field, const Value& value) {
  return BoundComparisonExpression::Create(type, field.Copy(), make_uniq<BoundConstantExpression>(value));
}

unique_ptr<Expression> AllEqual(const Fields& fields, const Value& tuple) {
  unique_ptr<Expression> all;
  for (size_t i = 0; i < fields.size(); ++i) {
    all = Joined(ExpressionType::CONJUNCTION_AND, std::move(all),
                 FieldIs(ExpressionType::COMPARE_NOT_DISTINCT_FROM, *fields[i], StructValue::GetChildren(tuple)[i]));
  }
  return all;
}

/// `fields > tuple`, from the field at `first` on. No field of `tuple` is NULL.
unique_ptr<Expression> Above(const Fields& fields, const Value& tuple, size_t first, bool or_equal) {
  const Expression& field = *fields[first];
  const Value& value = StructValue::GetChildren(tuple)[first];
  const auto or_null = [&](ExpressionType type) {
    return Joined(ExpressionType::CONJUNCTION_OR, FieldIs(type, field, value),
                  Applied(ExpressionType::OPERATOR_IS_NULL, field.Copy()));
  };
  const bool is_last = first + 1 == fields.size();
  if (is_last)
    return or_null(or_equal ? ExpressionType::COMPARE_GREATERTHANOREQUALTO : ExpressionType::COMPARE_GREATERTHAN);
  return Joined(
      ExpressionType::CONJUNCTION_OR, or_null(ExpressionType::COMPARE_GREATERTHAN),
      Joined(ExpressionType::CONJUNCTION_AND, FieldIs(ExpressionType::COMPARE_NOT_DISTINCT_FROM, field, value),
             Above(fields, tuple, first + 1, or_equal)));
}

FieldwiseCondition AmongTuples(const Fields& fields, const vector<Value>& tuples) {
  FieldwiseCondition among{.is_equivalent = tuples.size() <= kMostSpelledTuples};
  for (size_t i = 0; among.is_equivalent && i < tuples.size(); ++i) {
    among.condition = Joined(ExpressionType::CONJUNCTION_OR, std::move(among.condition), AllEqual(fields, tuples[i]));
  }
  for (size_t i = 0; !among.is_equivalent && i < fields.size(); ++i) {
    auto list = Applied(ExpressionType::COMPARE_IN, fields[i]->Copy());
    for (const Value& tuple : tuples) {
      list->GetChildrenMutable().push_back(make_uniq<BoundConstantExpression>(StructValue::GetChildren(tuple)[i]));
    }
    among.condition = Joined(ExpressionType::CONJUNCTION_AND, std::move(among.condition), std::move(list));
  }
  return among;
}

}  // namespace

FieldwiseCondition Fieldwise(ClientContext& context, const Expression& comparison) {
  ExpressionType type = comparison.GetExpressionType();
  const bool is_pair = type >= ExpressionType::COMPARE_EQUAL && type <= ExpressionType::COMPARE_GREATERTHANOREQUALTO;
  if (!is_pair && type != ExpressionType::COMPARE_IN && type != ExpressionType::COMPARE_NOT_IN) return {};
  std::vector<const Expression*> operands;
  ExpressionIterator::EnumerateChildren(comparison, [&](const Expression& operand) { operands.push_back(&operand); });
  if (is_pair && operands[0]->IsFoldable()) {
    std::swap(operands[0], operands[1]);
    type = FlipComparisonExpression(type);
  }
  const Fields fields = FieldsOfTuple(context, *operands[0]);
  if (fields.empty() || operands.size() < 2) return {};
  vector<Value> tuples;
  for (const Expression* operand : std::span(operands).subspan(1)) {
    const std::optional<Value> tuple = FoldedValue(context, *operand);
    if (!tuple || tuple->IsNull() || tuple->type() != operands[0]->GetReturnType() ||
        std::ranges::any_of(StructValue::GetChildren(*tuple), &Value::IsNull)) {
      return {};
    }
    tuples.push_back(*tuple);
  }
  const bool is_below = type == ExpressionType::COMPARE_LESSTHAN || type == ExpressionType::COMPARE_LESSTHANOREQUALTO;
  const bool is_unequal = type == ExpressionType::COMPARE_NOTEQUAL || type == ExpressionType::COMPARE_NOT_IN;
  const bool is_ordering = is_pair && !is_unequal && type != ExpressionType::COMPARE_EQUAL;
  const bool or_equal =
      type == ExpressionType::COMPARE_GREATERTHANOREQUALTO || type == ExpressionType::COMPARE_LESSTHAN;
  FieldwiseCondition result =
      is_ordering ? FieldwiseCondition{Above(fields, tuples[0], 0, or_equal)} : AmongTuples(fields, tuples);
  if (!is_below && !is_unequal) return result;
  return result.is_equivalent ? FieldwiseCondition{Applied(ExpressionType::OPERATOR_NOT, std::move(result.condition))}
                              : FieldwiseCondition();
}

}  // namespace lamella::adapter
