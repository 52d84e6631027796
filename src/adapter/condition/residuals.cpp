#include "adapter/condition/residuals.h"

#include "adapter/condition/arithmetic.h"
#include "adapter/condition/atoms.h"
#include "adapter/condition/row_function.h"
#include "adapter/condition/safety.h"
#include "adapter/paths/shortcuts.h"
#include "duckdb/parser/expression_map.hpp"

namespace lamella::adapter {
namespace {

/// Whether some rows never reach some of its operands. Computing those for every row might throw.
bool ShortCircuits(const Expression& expression) {
  return expression.GetExpressionClass() == ExpressionClass::BOUND_CASE ||
         expression.GetExpressionClass() == ExpressionClass::BOUND_CONJUNCTION ||
         expression.GetExpressionType() == ExpressionType::OPERATOR_COALESCE ||
         expression.GetExpressionType() == ExpressionType::OPERATOR_TRY;
}

using CallbackMaker = std::function<Callback()>;

/// The references of `body` are positions among inputs of these types.
CallbackMaker MakerOf(ClientContext& context, const std::shared_ptr<const Expression>& body,
                      const vector<LogicalType>& types, bool may_throw) {
  if (body->GetExpressionClass() == ExpressionClass::BOUND_REF) {
    return [input = body->Cast<BoundReferenceExpression>().Index()]() -> Callback {
      return [input](auto inputs, Column& out) { out.AppendRows(*inputs[input], Rows::Run(0, inputs[input]->size())); };
    };
  }
  return [=, &context, steps = AsArithmetic(context, *body)]() -> Callback {
    if (!steps) return RowFunction::AsCallback(context, *body, types, may_throw);
    return [=, &context, quick = Arithmetic(*steps), careful = Callback()](auto inputs, Column& out) mutable {
      if (quick.Run(inputs, out)) return;
      if (!careful) careful = RowFunction::AsCallback(context, *body, types, may_throw);
      careful(inputs, out);
    };
  };
}

/// Runs `quick` where the inputs at `rests` are all NULL.
Callback WithShortcut(const CallbackMaker& quick, const CallbackMaker& careful, const std::set<idx_t>& rests) {
  return [=, callbacks = std::array<Callback, 2>()](auto inputs, Column& out) mutable {
    const bool is_served = std::ranges::all_of(rests, [&](idx_t rest) { return inputs[rest]->IsAllNull(); });
    Callback& callback = callbacks[is_served ? 0 : 1];
    if (!callback) callback = is_served ? quick() : careful();
    callback(inputs, out);
  };
}

class ColumnComputer {
 public:
  ColumnComputer(ClientContext& context, const ScanColumns& table, ScanRequest& request)
      : context_(context), table_(table), request_(request) {}

  /// Notes the subexpressions that `conjunct` computes for every row.
  void Count(const Expression& expression, size_t conjunct) {
    if (expression.GetExpressionClass() == ExpressionClass::BOUND_REF || expression.IsFoldable()) return;
    users_[expression].insert(conjunct);
    if (ShortCircuits(expression)) return;
    ExpressionIterator::EnumerateChildren(expression, [&](const Expression& child) { Count(child, conjunct); });
  }

  ColumnId ColumnOf(const Expression& expression) {
    if (expression.GetExpressionClass() == ExpressionClass::BOUND_REF) {
      return table_.At(expression.Cast<BoundReferenceExpression>().Index()).id;
    }
    if (const auto known = columns_.find(expression); known != columns_.end()) return known->second;
    ComputedColumn computed{.kind = KindOf(expression.GetReturnType())};
    vector<LogicalType> types;
    const std::shared_ptr<Expression> body = expression.Copy();
    NumberInputs(*body, expression, Users(expression), computed.inputs, types);
    computed.make_callback = MakerOf(context_, body, types, !IsSafe(context_, expression));
    computed.is_cheap = AsArithmetic(context_, *body).has_value();
    ShortcutsTaken taken(*body, [&](idx_t input) {
      const ColumnPath* path = table_.table()->schema->RefOf(computed.inputs[input]).path;
      return path != nullptr && path->except_for;
    });
    if (!taken.rests.empty()) {
      const CallbackMaker quick = MakerOf(context_, std::move(taken.expression), types, true);
      computed.make_callback = [quick, careful = computed.make_callback, rests = taken.rests] {
        return WithShortcut(quick, careful, rests);
      };
    }
    request_.computed.push_back(std::move(computed));
    return columns_[expression] = kFirstComputedColumn + request_.computed.size() - 1;
  }

 private:
  size_t Users(const Expression& expression) const {
    const auto found = users_.find(expression);
    return found == users_.end() ? 0 : found->second.size();
  }

  /// In `copy`, replaces columns, and subexpressions that more than `users` conjuncts need, with references to inputs.
  void NumberInputs(Expression& copy, const Expression& original, size_t users, std::vector<ColumnId>& inputs,
                    vector<LogicalType>& types) {
    std::vector<const Expression*> operands;
    ExpressionIterator::EnumerateChildren(original, [&](const Expression& child) { operands.push_back(&child); });
    if (ShortCircuits(original)) users = SIZE_MAX;
    auto next = operands.begin();
    ExpressionIterator::EnumerateChildren(copy, [&](unique_ptr<Expression>& child) {
      const Expression& operand = **next++;
      if (operand.GetExpressionClass() != ExpressionClass::BOUND_REF && Users(operand) <= users) {
        return NumberInputs(*child, operand, users, inputs, types);
      }
      const ColumnId column = ColumnOf(operand);
      const size_t position = std::ranges::find(inputs, column) - inputs.begin();
      if (position == inputs.size()) {
        inputs.push_back(column);
        types.push_back(operand.GetReturnType());
      }
      child = make_uniq<BoundReferenceExpression>(operand.GetReturnType(), position);
    });
  }

  ClientContext& context_;
  const ScanColumns& table_;
  ScanRequest& request_;
  expression_map_t<std::set<size_t>> users_;
  expression_map_t<ColumnId> columns_;
};

}  // namespace

void AddResiduals(ClientContext& context, const ScanColumns& table,
                  const std::map<size_t, const Expression*>& expressions, ScanRequest& request) {
  ColumnComputer computer(context, table, request);
  for (const auto& [conjunct, expression] : expressions) computer.Count(*expression, conjunct);
  for (const auto& [conjunct, expression] : expressions) {
    // The engine tests a long IN list much faster than DuckDB's executor does.
    const Atom atom = AtomOf(context, *expression);
    // But a test of text is left in the expression, which for a dictionary is computed just once for each entry.
    const bool is_one_test = atom.tests.op() == Condition::Op::kTest && !atom.subject->IsFoldable() &&
                             (atom.tests.test().kind() != Kind::kBytes ||
                              expression->GetExpressionClass() == ExpressionClass::BOUND_OPERATOR);
    request.conjuncts[conjunct].residual =
        is_one_test ? Condition::Test(computer.ColumnOf(*atom.subject), atom.tests.test())
                    : Condition::Test(computer.ColumnOf(*expression), {Kind::kInteger, NumberSet({{1, 1}})});
  }
}

std::vector<ColumnId> AddComputedColumns(ClientContext& context, const ScanColumns& table,
                                         std::span<const Expression* const> expressions, ScanRequest& request) {
  ColumnComputer computer(context, table, request);
  for (size_t user = 0; user < expressions.size(); ++user) computer.Count(*expressions[user], user);
  std::vector<ColumnId> columns;
  columns.reserve(expressions.size());
  for (const Expression* expression : expressions) columns.push_back(computer.ColumnOf(*expression));
  return columns;
}

}  // namespace lamella::adapter
