#include "adapter/optimizer/path_pushdown.h"

#include <duckdb/planner/operator/logical_cteref.hpp>
#include <duckdb/planner/operator/logical_materialized_cte.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>

#include "adapter/condition/safety.h"
#include "adapter/optimizer/plan_walk.h"
#include "adapter/paths/path_expression.h"
#include "adapter/scan/taken_filters.h"

namespace lamella::adapter {
namespace {

using Type = LogicalOperatorType;

/// Whether the operator gives what its children give, so that it gives a new column of theirs too.
bool PassesColumnsOn(const LogicalOperator& op) {
  constexpr std::array kTypes = {
      Type::LOGICAL_FILTER,   Type::LOGICAL_ORDER_BY,  Type::LOGICAL_LIMIT,         Type::LOGICAL_COMPARISON_JOIN,
      Type::LOGICAL_ANY_JOIN, Type::LOGICAL_ASOF_JOIN, Type::LOGICAL_CROSS_PRODUCT, Type::LOGICAL_WINDOW,
      Type::LOGICAL_UNNEST,   Type::LOGICAL_SAMPLE,    Type::LOGICAL_DELIM_JOIN,    Type::LOGICAL_MATERIALIZED_CTE};
  return std::ranges::count(kTypes, op.type) > 0 && !op.HasProjectionMap();
}

/// Whether a child of `op` may give more columns than it does. `may_widen` says so of `op` itself. Some operators, such
/// as a UNION or a DELETE, take columns by their position.
bool ChildMayWiden(const LogicalOperator& op, size_t child, bool may_widen) {
  if (op.type == Type::LOGICAL_PROJECTION || op.type == Type::LOGICAL_AGGREGATE_AND_GROUP_BY) return true;
  return may_widen && PassesColumnsOn(op) && !(op.type == Type::LOGICAL_MATERIALIZED_CTE && child == 0);
}

/// Null unless all the columns of `expression` are one.
const BoundColumnRefExpression* OnlyColumnOf(const Expression& expression) {
  const BoundColumnRefExpression* only = nullptr;
  bool has_others = false;
  ExpressionIterator::VisitExpression<BoundColumnRefExpression>(
      expression, [&](const BoundColumnRefExpression& column) {
        has_others = has_others || (only != nullptr && only->Binding() != column.Binding());
        only = &column;
      });
  return has_others ? nullptr : only;
}

/// A copy with `replace(column)` in place of each of its columns.
template <class Replace>
unique_ptr<Expression> WithColumns(const Expression& expression, const Replace& replace) {
  unique_ptr<Expression> copy = expression.Copy();
  ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
      copy, [&](BoundColumnRefExpression& column, unique_ptr<Expression>& owner) { owner = replace(column); });
  return copy;
}

class PathPusher {
 public:
  PathPusher(ClientContext& context, Binder& binder) : context_(context), binder_(binder) {}

  void FindCtes(LogicalOperator& op, bool may_widen) {
    if (op.type == Type::LOGICAL_MATERIALIZED_CTE) {
      auto& definition = op.Cast<LogicalMaterializedCTE>();
      if (definition.correlated_columns.empty()) ctes_[definition.table_index].definition = &definition;
    } else if (op.type == Type::LOGICAL_CTE_REF) {
      auto& reference = op.Cast<LogicalCTERef>();
      Cte& cte = ctes_[reference.cte_index];
      cte.references.push_back(&reference);
      cte.may_widen = cte.may_widen && may_widen && reference.correlated_columns == 0;
    }
    for (size_t i = 0; i < op.children.size(); ++i) FindCtes(*op.children[i], ChildMayWiden(op, i, may_widen));
  }

  /// Children first, so that `s.a` in a subquery is a column by the time that a query above takes `.b` from it.
  void Visit(LogicalOperator& op, bool may_widen) {
    for (size_t i = 0; i < op.children.size(); ++i) Visit(*op.children[i], ChildMayWiden(op, i, may_widen));
    if (op.children.empty() || !ChildMayWiden(op, op.children.size() - 1, may_widen)) return;
    LogicalOperatorVisitor::EnumerateExpressions(op,
                                                 [&](unique_ptr<Expression>* expression) { Rewrite(op, *expression); });
  }

 private:
  struct Cte {
    LogicalMaterializedCTE* definition = nullptr;
    std::vector<LogicalCTERef*> references;
    bool may_widen = true;
  };

  void Rewrite(LogicalOperator& op, unique_ptr<Expression>& expression) {
    if (AsColumnRef(*expression) != nullptr) return;
    const BoundColumnRefExpression* column = IsRowExpression(*expression) ? OnlyColumnOf(*expression) : nullptr;
    unique_ptr<Expression> pushed = column == nullptr ? nullptr : PushIntoChildren(op, *expression, column->Binding());
    if (column == nullptr || !pushed) {
      return ExpressionIterator::EnumerateChildren(*expression,
                                                   [&](unique_ptr<Expression>& child) { Rewrite(op, child); });
    }
    // The order in which conditions were written is told from where their columns stand in the text.
    ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
        pushed, [&](BoundColumnRefExpression& used, unique_ptr<Expression>&) {
          used.SetQueryLocation(column->GetQueryLocation());
        });
    expression = std::move(pushed);
  }

  unique_ptr<Expression> PushIntoChildren(LogicalOperator& op, const Expression& expression, ColumnBinding binding) {
    for (size_t i = op.type == Type::LOGICAL_MATERIALIZED_CTE ? 1 : 0; i < op.children.size(); ++i) {
      if (auto pushed = Push(*op.children[i], expression, binding)) return pushed;
    }
    return nullptr;
  }

  /// `expression`, whose only column is `binding`, in terms of paths that `op` now gives. Null if it has none, or if
  /// `binding` does not come from a scan below `op`; nothing has changed then.
  unique_ptr<Expression> Push(LogicalOperator& op, const Expression& expression, ColumnBinding binding) {
    if (const auto scanned = ScannedBy(op, binding)) return PushIntoScan(*scanned, expression);
    if (const Expression* projected = ProjectedBy(op, binding)) {
      const BoundColumnRefExpression* source = AsColumnRef(*projected);
      return source == nullptr ? nullptr : PushThrough(op.Cast<LogicalProjection>(), expression, *source);
    }
    if (op.type == Type::LOGICAL_UNION) return PushIntoUnion(op.Cast<LogicalSetOperation>(), expression, binding);
    if (op.type == Type::LOGICAL_CTE_REF) return PushIntoCte(op.Cast<LogicalCTERef>(), expression, binding);
    return PassesColumnsOn(op) ? PushIntoChildren(op, expression, binding) : nullptr;
  }

  static unique_ptr<Expression> WithReference(const Expression& expression, const Identifier& name, idx_t index) {
    return WithColumns(expression, [&](const BoundColumnRefExpression& column) {
      return make_uniq<BoundReferenceExpression>(name, column.GetReturnType(), index);
    });
  }

  unique_ptr<Expression> PushIntoScan(const ScannedColumn& column, const Expression& expression) {
    auto used = WithReference(expression, column.get->names[column.logical_index], column.logical_index);
    if (!column.scan->columns.UsePaths(context_, used)) return nullptr;
    column.scan->columns.Offer(*column.get);
    return OverOutputs(*column.get, std::move(used));
  }

  unique_ptr<Expression> PushThrough(LogicalProjection& projection, const Expression& expression,
                                     const BoundColumnRefExpression& source) {
    const auto below = WithColumns(expression, [&](const auto&) { return source.Copy(); });
    const auto pushed = Push(*projection.children[0], *below, source.Binding());
    if (!pushed) return nullptr;
    return WithColumns(*pushed, [&](const BoundColumnRefExpression& column) {
      auto& outputs = projection.expressions;
      const size_t position =
          std::ranges::find_if(outputs, [&](const auto& known) { return known->Equals(column); }) - outputs.begin();
      if (position == outputs.size()) outputs.push_back(column.Copy());
      return ColumnLike(column, projection.table_index, position);
    });
  }

  static unique_ptr<Expression> ColumnLike(const Expression& expression, TableIndex table, size_t position) {
    return make_uniq<BoundColumnRefExpression>(expression.GetName(), expression.GetReturnType(),
                                               ColumnBinding(table, ProjectionIndex(position)));
  }

  /// Has each of `inputs` give `expression` of its column at `position`, after its other columns. It runs there for
  /// rows that may never reach the place where it was written, so it must be a path alone, which cannot throw.
  bool AppendToInputs(std::span<unique_ptr<LogicalOperator>> inputs, const Expression& expression, size_t position) {
    const auto alone = WithReference(expression, Identifier(), 0);
    if (!PathExpression::Of(context_, *alone)) return false;
    std::vector<vector<unique_ptr<Expression>>> outputs;
    bool any_pushed = false;
    for (const unique_ptr<LogicalOperator>& input : inputs) {
      input->ResolveOperatorTypes();
      auto& columns = outputs.emplace_back();
      for (const ColumnBinding binding : input->GetColumnBindings()) {
        columns.push_back(make_uniq<BoundColumnRefExpression>(input->types[columns.size()], binding));
      }
      auto own = WithColumns(expression, [&](const auto&) { return columns[position]->Copy(); });
      auto pushed = Push(*input, *own, AsColumnRef(*columns[position])->Binding());
      any_pushed = any_pushed || pushed;
      columns.push_back(pushed ? std::move(pushed) : std::move(own));
    }
    for (size_t i = 0; any_pushed && i < inputs.size(); ++i) {
      auto projection = make_uniq<LogicalProjection>(binder_.GenerateTableIndex(), std::move(outputs[i]));
      projection->AddChild(std::move(inputs[i]));
      inputs[i] = std::move(projection);
    }
    return any_pushed;
  }

  unique_ptr<Expression> PushIntoUnion(LogicalSetOperation& op, const Expression& expression, ColumnBinding binding) {
    if (op.table_index != binding.table_index || !op.setop_all) return nullptr;
    if (!AppendToInputs(op.children, expression, binding.column_index)) return nullptr;
    return ColumnLike(expression, op.table_index, op.column_count++);
  }

  unique_ptr<Expression> PushIntoCte(LogicalCTERef& reference, const Expression& expression, ColumnBinding binding) {
    const Cte& cte = ctes_[reference.cte_index];
    if (reference.table_index != binding.table_index || cte.definition == nullptr || !cte.may_widen) return nullptr;
    const auto definition = std::span(cte.definition->children).first(1);
    if (definition[0]->GetColumnBindings().size() != reference.chunk_types.size() ||
        !AppendToInputs(definition, expression, binding.column_index)) {
      return nullptr;
    }
    ++cte.definition->column_count;
    for (LogicalCTERef* each : cte.references) {
      each->chunk_types.push_back(expression.GetReturnType());
      each->bound_columns.push_back(expression.GetName());
    }
    return ColumnLike(expression, reference.table_index, reference.chunk_types.size() - 1);
  }

  ClientContext& context_;
  Binder& binder_;
  std::map<TableIndex, Cte> ctes_;
};

}  // namespace

void PushDownPaths(ClientContext& context, Binder& binder, unique_ptr<LogicalOperator>& plan) {
  const auto has_nested_columns = [](LogicalOperator& op) {
    const ScanBindData* scan = ScanBindData::Of(op);
    return scan != nullptr && scan->columns.MayHavePaths();
  };
  if (!AnyOperator(*plan, has_nested_columns)) return;
  PathPusher pusher(context, binder);
  pusher.FindCtes(*plan, false);
  pusher.Visit(*plan, false);
}

}  // namespace lamella::adapter
