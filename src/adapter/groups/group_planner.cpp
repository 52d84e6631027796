#include "adapter/groups/group_planner.h"

#include <duckdb/function/function_binder.hpp>
#include <duckdb/planner/expression/bound_case_expression.hpp>
#include <numeric>

#include "adapter/condition/expressions.h"
#include "adapter/condition/safety.h"
#include "adapter/groups/final_aggregates.h"
#include "adapter/groups/steps.h"
#include "adapter/values.h"
#include "plan/table_profile.h"

namespace lamella::adapter {
namespace {

using Role = GroupColumn::Role;

/// An expression over keys with more values than this is computed in the scan, for each row, and is itself the key.
constexpr double kMostValuesUnderExpression = 4096;
constexpr double kValuesOfUnknownKey = 16;
constexpr double kValuesOfTest = 2;

bool IsReference(const Expression& expression) { return expression.GetExpressionClass() == ExpressionClass::BOUND_REF; }

bool ReadsOtherColumns(const Expression& expression) {
  bool found = false;
  ExpressionIterator::VisitExpression<BoundColumnRefExpression>(expression,
                                                                [&](const auto& /*column*/) { found = true; });
  return found;
}

/// Whether the engine holds a value of the type as the number that it is, or as a double.
bool IsSummable(const LogicalType& type) {
  if (type.id() == LogicalTypeId::DECIMAL) return KindOf(type) == Kind::kInteger;
  return type.IsFloating() || (type.IsIntegral() && IsLosslessCast(type, LogicalType::BIGINT));
}

/// Looks through the casts that leave the engine's numbers as they are.
const Expression& WithoutWidening(const Expression& expression) {
  if (!BoundCastExpression::IsCast(expression)) return expression;
  const Expression& operand = BoundCastExpression::Child(*AsCall(expression));
  const LogicalType& from = operand.GetReturnType();
  const LogicalType& to = expression.GetReturnType();
  const bool is_alike = (from.IsIntegral() && to.IsIntegral()) || (from.IsFloating() && to.IsFloating());
  return is_alike && IsSummable(from) && IsLosslessCast(from, to) ? WithoutWidening(operand) : expression;
}

/// Whether it only gives its operand in another form, as DuckDB's optimizer has keys do to make them small.
bool IsRepackaging(const Expression& expression) {
  const BoundFunctionExpression* call = AsCall(expression);
  if (call == nullptr) return false;
  if (!BoundCastExpression::IsCast(*call)) return CalledName(*call).starts_with("__internal_");
  return call->GetReturnType().IsIntegral() && BoundCastExpression::Child(*call).GetReturnType().IsIntegral();
}

bool IgnoresRepeats(const BoundAggregateExpression& aggregate, std::string_view name) {
  if (aggregate.IsDistinct()) return IsOneOf(name, {"count", "sum", "sum_no_overflow", "avg", "min", "max"});
  return IsOneOf(name, {"min", "max", "bool_and", "bool_or", "bit_and", "bit_or", "approx_count_distinct"});
}

}  // namespace

double GroupPlanner::EstimateGroups() const {
  return std::reduce(values_.begin(), values_.end(), 1.0, std::multiplies());
}

double GroupPlanner::ValuesOfColumn(idx_t index, int64_t step) const {
  const Table& table = *scan_.columns.table();
  const ColumnId column = scan_.columns.At(index).id;
  IoContext uncounted;
  const auto [known, is_new] = distinct_.try_emplace(index);
  if (is_new && scan_.settings.prewhere.use_statistics) known->second = EstimateDistinct(table, column, uncounted);
  const double values = std::max(1.0, known->second.value_or(kValuesOfUnknownKey));
  return step == 1
             ? values
             : std::min(values, EstimateSpan(table, column, uncounted).value_or(0) / static_cast<double>(step) + 1);
}

bool GroupPlanner::IsComputable(const Expression& expression) const {
  return !ReadsOtherColumns(expression) && !ReferencesOf(expression).empty() && IsRowExpression(expression) &&
         (may_throw_ || IsSafe(context_, expression));
}

std::optional<GroupPlanner::Atom> GroupPlanner::AtomOf(const Expression& expression) const {
  if (IsReference(expression)) {
    return Atom{{Role::kKey, expression.Copy()},
                ValuesOfColumn(expression.Cast<BoundReferenceExpression>().Index(), 1)};
  }
  if (ReadsOtherColumns(expression) || ReferencesOf(expression).empty() || !IsRowExpression(expression))
    return std::nullopt;
  if (const auto stepped = SteppedColumn::Of(context_, expression)) {
    return Atom{{Role::kKey, stepped->column->Copy(), stepped->steps},
                ValuesOfColumn(stepped->column->Index(), stepped->steps.step)};
  }
  const bool is_test =
      expression.GetReturnType().id() == LogicalTypeId::BOOLEAN && IsTestable(context_, scan_.columns, expression);
  return is_test ? std::optional(Atom{{Role::kTest, expression.Copy()}, kValuesOfTest}) : std::nullopt;
}

double GroupPlanner::ValuesOf(const Expression& expression) const {
  if (const auto atom = AtomOf(expression)) return atom->values;
  double values = 1;
  ExpressionIterator::EnumerateChildren(expression, [&](const Expression& child) { values *= ValuesOf(child); });
  return values;
}

unique_ptr<Expression> GroupPlanner::Output(GroupOutput output, double values) {
  const auto is_same = [&](const GroupOutput& known) {
    return known.role == output.role && known.steps.step == output.steps.step &&
           known.steps.range == output.steps.range && !known.join && !output.join &&
           (!output.expression || known.expression->Equals(*output.expression));
  };
  const size_t position = std::ranges::find_if(outputs_, is_same) - outputs_.begin();
  if (position == outputs_.size()) {
    outputs_.push_back(std::move(output));
    values_.push_back(values);
  }
  return make_uniq<BoundReferenceExpression>(outputs_[position].type(), position);
}

unique_ptr<Expression> GroupPlanner::OverKeys(const Expression& expression) {
  unique_ptr<Expression> result = expression.Copy();
  if (std::optional<Atom> atom = AtomOf(expression)) {
    const bool is_within = atom->output.role == Role::kKey && !IsReference(expression);
    auto key = Output(std::move(atom->output), atom->values);
    if (!is_within) return key;
    ExpressionIterator::VisitExpressionMutable<BoundReferenceExpression>(
        result, [&](BoundReferenceExpression& /*column*/, unique_ptr<Expression>& owner) { owner = key->Copy(); });
    return result;
  }
  if (!IsRepackaging(expression) && IsComputable(expression) && ValuesOf(expression) > kMostValuesUnderExpression) {
    return Output({Role::kKey, std::move(result)}, kValuesOfUnknownKey);
  }
  ExpressionIterator::EnumerateChildren(*result, [&](unique_ptr<Expression>& child) {
    if (child->GetExpressionClass() != ExpressionClass::BOUND_LAMBDA) child = OverKeys(*child);
  });
  return result;
}

unique_ptr<Expression> GroupPlanner::KeyOfJoin(const Expression& key, GroupColumn::Join join) {
  unique_ptr<Expression> result = key.Copy();
  ExpressionIterator::VisitExpressionMutable<BoundReferenceExpression>(
      result, [&](BoundReferenceExpression& column, unique_ptr<Expression>& owner) {
        owner = Output({.role = Role::kKey, .expression = column.Copy(), .join = join});
      });
  return result;
}

unique_ptr<BoundAggregateExpression> GroupPlanner::OverMeasures(std::string_view name, const Expression& argument) {
  const LogicalType& type = argument.GetReturnType();
  if (name == "count") return SumOfCounts(Output({Role::kCount, argument.Copy()}));
  if (name == "min" || name == "max") {
    return IsComparable(type)
               ? BindAggregate(context_, name, Output({name == "min" ? Role::kMin : Role::kMax, argument.Copy()}))
               : nullptr;
  }
  if (!IsOneOf(name, {"sum", "sum_no_overflow", "avg"}) || !IsSummable(type)) return nullptr;
  const Expression& values = WithoutWidening(argument);
  auto sums = Output({Role::kSum, values.Copy()});
  if (name != "avg") return BindAggregate(context_, "sum", std::move(sums));
  return AverageOfSums(type, std::move(sums), Output({Role::kCount, values.Copy()}));
}

/// For an argument that has one value in each group, which so counts once for each of its rows.
unique_ptr<BoundAggregateExpression> GroupPlanner::OverWeightedKeys(std::string_view name, const Expression& argument) {
  const LogicalType& type = argument.GetReturnType();
  if (name == "count") {
    auto is_null = make_uniq<BoundOperatorExpression>(ExpressionType::OPERATOR_IS_NULL, LogicalType::BOOLEAN);
    is_null->GetChildrenMutable().push_back(OverKeys(argument));
    return SumOfCounts(make_uniq<BoundCaseExpression>(
        std::move(is_null), make_uniq<BoundConstantExpression>(Value::BIGINT(0)), RowCount()));
  }
  const bool sums_integers = IsOneOf(name, {"sum", "sum_no_overflow"}) && type.IsIntegral() && IsSummable(type);
  if (!sums_integers && name != "count_if") return nullptr;
  vector<unique_ptr<Expression>> factors;
  factors.push_back(BoundCastExpression::AddCastToType(context_, OverKeys(argument), LogicalType::HUGEINT));
  factors.push_back(BoundCastExpression::AddCastToType(context_, RowCount(), LogicalType::HUGEINT));
  return BindAggregate(context_, "sum",
                       FunctionBinder(context_).BindScalarFunction(Identifier::DefaultSchema(), Identifier("*"),
                                                                   std::move(factors), true));
}

unique_ptr<Expression> GroupPlanner::OverGroups(const BoundAggregateExpression& aggregate) {
  const std::string_view name = aggregate.Function().GetName().GetIdentifierName();
  const auto& arguments = aggregate.GetChildren();
  if (aggregate.GetOrderBys() || aggregate.StateExportMode() != AggregateStateExportMode::NONE || arguments.size() > 1)
    return nullptr;
  unique_ptr<BoundAggregateExpression> result;
  if (arguments.empty()) {
    if (name == "count_star") result = SumOfCounts(RowCount());
  } else {
    const Expression& argument = *arguments[0];
    const bool has_few_values = !IsReference(WithoutWidening(argument)) && ValuesOf(argument) <= kValuesOfUnknownKey;
    if (!aggregate.IsDistinct() && (has_few_values || !IsComputable(argument) || name == "count_if"))
      result = OverWeightedKeys(name, argument);
    if (!result && !aggregate.IsDistinct() && IsComputable(argument)) result = OverMeasures(name, argument);
    if (!result && IgnoresRepeats(aggregate, name)) {
      result = unique_ptr_cast<Expression, BoundAggregateExpression>(aggregate.Copy());
      result->GetChildrenMutable()[0] = OverKeys(argument);
    }
  }
  if (!result || result->GetReturnType() != aggregate.GetReturnType()) return nullptr;
  if (aggregate.GetFilter()) result->GetFilterMutable() = OverKeys(*aggregate.GetFilter());
  return result;
}

}  // namespace lamella::adapter
