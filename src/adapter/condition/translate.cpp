#include "adapter/condition/translate.h"

#include "adapter/catalog/expression_settings.h"
#include "adapter/condition/atoms.h"
#include "adapter/condition/column_function.h"
#include "adapter/condition/expressions.h"
#include "adapter/condition/text_functions.h"
#include "adapter/condition/tuples.h"
#include "adapter/functions/instant.h"
#include "adapter/paths/shortcuts.h"

namespace lamella::adapter {
namespace {

/// Each level tests its first operand up to three times.
constexpr size_t kDeepestCoalesce = 3;

/// The operands, if `expression` is a `coalesce`.
std::span<const unique_ptr<Expression>> CoalescedBy(const Expression& expression) {
  if (expression.GetExpressionType() != ExpressionType::OPERATOR_COALESCE) return {};
  return expression.Cast<BoundOperatorExpression>().GetChildren();
}

class ConditionTranslator {
 public:
  ConditionTranslator(ClientContext& context, const ScanColumns& table) : context_(context), table_(table) {}

  Translation Run(const Expression& expression) {
    Condition condition = Walk(expression, false);
    const bool exact = exact_ && !condition.HasUnknown();
    return {std::move(condition), exact};
  }

 private:
  /// NOT is pushed down to the tests before anything is derived from them. `ts = x` implies a test of a stored
  /// `toYYYYMM(ts)`, but `NOT (ts = x)` does not imply the opposite of that test.
  Condition Walk(const Expression& expression, bool negated) {
    const ExpressionType type = expression.GetExpressionType();
    if (type == ExpressionType::OPERATOR_NOT) {
      return Walk(*expression.Cast<BoundOperatorExpression>().GetChildren()[0], !negated);
    }
    if (expression.GetExpressionClass() == ExpressionClass::BOUND_CONJUNCTION) {
      std::vector<Condition> children;
      for (const auto& child : expression.Cast<BoundConjunctionExpression>().GetChildren()) {
        children.push_back(Walk(*child, negated));
      }
      const bool is_and = (type == ExpressionType::CONJUNCTION_AND) != negated;
      return is_and ? Condition::And(std::move(children)) : Condition::Or(std::move(children));
    }
    if (std::ranges::any_of(ReferencesOf(expression), [&](idx_t index) { return IsRest(index); })) {
      return WalkShortcuts(expression, negated);
    }
    if (const FieldwiseCondition fields = Fieldwise(context_, expression); fields.condition) {
      if (fields.is_equivalent) return Walk(*fields.condition, negated);
      return negated ? Condition::Unknown() : Condition::And({Walk(*fields.condition, false), Condition::Unknown()});
    }
    const Atom atom = AtomOf(context_, expression);
    Condition condition = (negated ? Condition::Not(atom.tests) : atom.tests).MapTests([&](const Condition& leaf) {
      return TestOf(*atom.subject, leaf.test());
    });
    if (atom.subject == &expression) return condition;
    // An index may be on the whole condition, as in `INDEX slow (ms > 1000) TYPE set(2)`.
    const ValueTest is_true(Kind::kInteger, NumberSet({{negated ? 0 : 1, negated ? 0 : 1}}));
    return Condition::And({std::move(condition), TestOfStored(expression, is_true).value_or(Condition())});
  }

  const ColumnSchema* AsColumn(const Expression& expression) const {
    if (expression.GetExpressionClass() != ExpressionClass::BOUND_REF) return nullptr;
    return &table_.At(expression.Cast<BoundReferenceExpression>().Index());
  }

  Condition TestOf(const Expression& subject, const ValueTest& test) {
    const ColumnSchema* column = AsColumn(subject);
    if (column != nullptr && !column->path) return TestOfColumn(column->id, test);
    Condition own;
    if (column != nullptr) {
      own = TestOfPath(*column, test);
    } else if (const auto operands = CoalescedBy(subject); !operands.empty() && coalesce_depth_ < kDeepestCoalesce) {
      ++coalesce_depth_;
      own = TestOfCoalesce(operands, test);
      --coalesce_depth_;
    } else {
      own = TestThrough(subject, test).MapTests([&](const Condition& leaf) {
        return TestOfColumn(leaf.column(), leaf.test());
      });
    }
    std::optional<Condition> stored = TestOfStored(subject, test);
    if (!stored) return own;
    if (own.op() != Condition::Op::kUnknown) return Condition::And({own, std::move(*stored)});
    exact_ = false;
    return std::move(*stored);
  }

  static Condition TestOfPath(const ColumnSchema& column, const ValueTest& test) {
    const ColumnPath& path = *column.path;
    const bool is_constant = path.view == ColumnPath::View::kConstant && !path.make_callback;
    if (is_constant && !test.passes_null() && !test.PassesScalar(path.constant))
      return Condition::Constant(Truth::kFalse);
    return Condition::Test(column.id, test);
  }

  bool IsRest(idx_t index) const { return table_.At(index).path && table_.At(index).path->except_for; }

  /// Known in the granules that the expression's shortcuts serve, and unknown in the others.
  Condition WalkShortcuts(const Expression& expression, bool negated) {
    const ShortcutsTaken taken(expression, [&](idx_t index) { return IsRest(index); });
    if (std::ranges::any_of(ReferencesOf(*taken.expression), [&](idx_t index) { return IsRest(index); })) {
      return Condition::Unknown();
    }
    std::vector<Condition> served = {Walk(*taken.expression, negated)};
    std::vector<Condition> ways;
    for (const idx_t rest : taken.rests) {
      served.push_back(Condition::Test(table_.At(rest).id, ValueTest::IsNull(table_.At(rest).kind)));
      ways.push_back(Condition::And({Condition::Not(served.back()), Condition::Unknown()}));
    }
    ways.push_back(Condition::And(std::move(served)));
    const Atom atom = AtomOf(context_, expression);
    Condition of_hidden = (negated ? Condition::Not(atom.tests) : atom.tests).MapTests([&](const Condition& leaf) {
      return TestOfStored(*atom.subject, leaf.test()).value_or(Condition());
    });
    return Condition::And({Condition::Or(std::move(ways)), std::move(of_hidden)});
  }

  Condition TestOfCoalesce(std::span<const unique_ptr<Expression>> operands, const ValueTest& test) {
    const Expression& first = *operands.front();
    if (const std::optional<Value> value = FoldedValue(context_, first)) {
      if (value->IsNull() && operands.size() > 1) return TestOfCoalesce(operands.subspan(1), test);
      return Condition::Constant(test.PassesScalar(ToScalar(*value)) ? Truth::kTrue : Truth::kFalse);
    }
    if (operands.size() == 1) return TestOf(first, test);
    const ValueTest is_null = ValueTest::IsNull(test.kind());
    Condition of_first = TestOf(first, test);
    if (test.passes_null()) of_first = Condition::And({std::move(of_first), TestOf(first, is_null.Negate())});
    return Condition::Or(
        {std::move(of_first), Condition::And({TestOf(first, is_null), TestOfCoalesce(operands.subspan(1), test)})});
  }

  /// The test, and what it implies about the hidden columns that are computed from this one.
  Condition TestOfColumn(ColumnId column, const ValueTest& test) {
    const TableSchema& schema = table_.entry().definition();
    std::vector<Condition> tests = {Condition::Test(column, test)};
    const auto* pattern = test.As<Pattern>();
    if (pattern != nullptr && !pattern->prefix.empty() && !test.negated() &&
        std::ranges::find(schema.sort_key, column, &KeyColumn::column) != schema.sort_key.end()) {
      const StringSet range({{pattern->prefix, PrefixEnd(pattern->prefix)}});
      tests.insert(tests.begin(), Condition::Test(column, {Kind::kBytes, range, test.on_null()}));
    }
    for (const ColumnSchema& hidden : schema.columns) {
      if (hidden.role != ColumnRole::kExpression || hidden.id == schema.expires_at) continue;
      if (hidden.sources != std::vector{column} || !IsComparable(table_.TypeOf(hidden.id))) continue;
      const BoundText& stored = table_.entry().HiddenExpression(context_, hidden);
      if (!stored.is_repeatable) continue;
      ColumnFunction function(*stored.session, *stored.expression, table_.TypeOf(column), IsUtcZone(schema.time_zone));
      if (auto image = function.Image(test)) tests.push_back(Condition::Test(hidden.id, std::move(*image)));
    }
    return Condition::And(std::move(tests));
  }

  /// A test of the hidden column that holds what this session would compute for `subject`, if there is one.
  std::optional<Condition> TestOfStored(const Expression& subject, const ValueTest& test) const {
    const auto is_hidden = [](const ColumnSchema& column) { return column.role == ColumnRole::kExpression; };
    if (std::ranges::none_of(table_.entry().definition().columns, is_hidden)) return std::nullopt;
    const ColumnSchema* hidden = table_.FindHidden(context_, *table_.AsWritten(subject));
    return hidden == nullptr ? std::nullopt : std::optional(Condition::Test(hidden->id, test));
  }

  /// A condition on the one column that `subject` reads.
  Condition TestThrough(const Expression& subject, const ValueTest& test) const {
    if (auto of_text = TestOfSourceText(table_, subject, test)) return std::move(*of_text);
    const std::set<idx_t> references = ReferencesOf(subject);
    if (references.size() != 1) return Condition::Unknown();
    const bool zoned = DependsOnClock(subject);
    if (zoned && !IsGregorianSession(context_)) return Condition::Unknown();
    const ColumnId column = table_.At(*references.begin()).id;
    ColumnFunction function(context_, subject, table_.TypeOf(column), !zoned || IsUtcSession(context_));
    return function.Preimage(column, test);
  }

  ClientContext& context_;
  const ScanColumns& table_;
  bool exact_ = true;
  size_t coalesce_depth_ = 0;
};

}  // namespace

Translation Translate(ClientContext& context, const ScanColumns& table, const Expression& expression) {
  return ConditionTranslator(context, table).Run(expression);
}

}  // namespace lamella::adapter
