#include "adapter/optimizer/list_membership.h"

#include <duckdb/function/function_binder.hpp>
#include <duckdb/planner/expression/bound_unnest_expression.hpp>
#include <duckdb/planner/operator/logical_dependent_join.hpp>
#include <duckdb/planner/planner_extension.hpp>

#include "adapter/condition/safety.h"
#include "adapter/optimizer/plan_walk.h"

namespace lamella::adapter {
namespace {

using OperatorType = LogicalOperatorType;

/// The list, if `subquery` is `SELECT unnest(list)` of the row that it is joined to.
unique_ptr<Expression> UnnestedList(LogicalOperator& subquery) {
  if (subquery.type != OperatorType::LOGICAL_PROJECTION || AsColumnRef(*subquery.expressions[0]) == nullptr)
    return nullptr;
  const LogicalOperator& unnest = *subquery.children[0];
  if (unnest.type != OperatorType::LOGICAL_UNNEST || unnest.expressions.size() != 1 ||
      unnest.children[0]->type != OperatorType::LOGICAL_DUMMY_SCAN ||
      AsColumnRef(*subquery.expressions[0])->Depth() > 0) {
    return nullptr;
  }
  unique_ptr<Expression> list = unnest.expressions[0]->Cast<BoundUnnestExpression>().Child()->Copy();
  ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
      list, [](BoundColumnRefExpression& column, unique_ptr<Expression>&) { --column.DepthMutable(); });
  return list->GetReturnType().id() == LogicalTypeId::LIST && IsRowExpression(*list) ? std::move(list) : nullptr;
}

/// A condition that is true where the join's mark is. It may be NULL where the mark is false, and the reverse.
unique_ptr<Expression> MembershipOf(ClientContext& context, LogicalDependentJoin& join) {
  if (join.join_type != JoinType::MARK || !join.any_join || !join.condition ||
      join.condition->GetExpressionType() != ExpressionType::COMPARE_EQUAL) {
    return nullptr;
  }
  const Expression& wanted = BoundComparisonExpression::Left(*AsCall(*join.condition));
  const Expression& item = BoundComparisonExpression::Right(*AsCall(*join.condition));
  unique_ptr<Expression> list = UnnestedList(*join.children[1]);
  if (!list || AsColumnRef(item) == nullptr || !IsComparable(item.GetReturnType()) || !wanted.IsFoldable() ||
      !IsSafe(context, *list)) {
    return nullptr;
  }
  vector<unique_ptr<Expression>> operands;
  operands.push_back(std::move(list));
  operands.push_back(wanted.Copy());
  return FunctionBinder(context).BindScalarFunction(Identifier::DefaultSchema(), Identifier("list_contains"),
                                                    std::move(operands), false);
}

/// Where `mark` stands below nothing but ANDs and ORs, so that only its being true matters. Null if nowhere.
unique_ptr<Expression>* FindMark(vector<unique_ptr<Expression>>& conditions, ColumnBinding mark) {
  for (unique_ptr<Expression>& condition : conditions) {
    if (const auto* column = AsColumnRef(*condition); column != nullptr && column->Binding() == mark) return &condition;
    if (condition->GetExpressionClass() != ExpressionClass::BOUND_CONJUNCTION) continue;
    if (auto* found = FindMark(condition->Cast<BoundConjunctionExpression>().GetChildrenMutable(), mark)) return found;
  }
  return nullptr;
}

void ReplaceListJoins(ClientContext& context, LogicalOperator& filter) {
  const auto is_scan = [](LogicalOperator& op) { return ScanBindData::Of(op) != nullptr; };
  for (auto* below = filter.children.data(); (*below)->type == OperatorType::LOGICAL_DEPENDENT_JOIN;) {
    auto& join = (*below)->Cast<LogicalDependentJoin>();
    const ColumnBinding mark(join.mark_index, ProjectionIndex(0));
    unique_ptr<Expression> membership = MembershipOf(context, join);
    unique_ptr<Expression>* place =
        membership && CountUses(filter, mark) == 1 ? FindMark(filter.expressions, mark) : nullptr;
    if (place == nullptr || !AnyOperator(*join.children[0], is_scan)) {
      below = join.children.data();
      continue;
    }
    *place = std::move(membership);
    *below = std::move(join.children[0]);
  }
}

}  // namespace

void RegisterListMembership(ExtensionLoader& loader) {
  PlannerExtension extension;
  extension.post_bind_function = [](PlannerExtensionInput& input, BoundStatement& statement) {
    if (!statement.plan) return;
    ForEachOperator(statement.plan, [&](unique_ptr<LogicalOperator>& op) {
      if (op->type == OperatorType::LOGICAL_FILTER) ReplaceListJoins(input.context, *op);
    });
  };
  PlannerExtension::Register(DBConfig::GetConfig(loader.GetDatabaseInstance()), std::move(extension));
}

}  // namespace lamella::adapter
