#include "adapter/scan/taken_filters.h"

#include "adapter/condition/expressions.h"
#include "adapter/condition/safety.h"
#include "adapter/condition/translate.h"
#include "adapter/errors.h"
#include "adapter/scan/markers.h"
#include "dialect/lexer.h"

namespace lamella::adapter {
namespace {

bool ReadsStoredColumnsOnly(const LogicalGet& get, const Expression& filter) {
  bool any = false;
  bool all = true;
  ExpressionIterator::VisitExpression<BoundColumnRefExpression>(filter, [&](const BoundColumnRefExpression& column) {
    any = true;
    all = all && column.Binding().table_index == get.table_index &&
          !get.GetColumnIndex(column.Binding()).IsVirtualColumn();
  });
  return any && all;
}

bool EqualsLargeNumber(const Expression& filter) {
  if (filter.GetExpressionType() != ExpressionType::COMPARE_EQUAL) return false;
  return std::ranges::any_of(AsCall(filter)->GetChildren(), [](const auto& operand) {
    if (operand->GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return false;
    const Value& value = operand->template Cast<BoundConstantExpression>().GetValue();
    return value.type().IsNumeric() && !value.IsNull() && std::abs(value.GetValue<double>()) > 2;
  });
}

/// Reports print a condition with its references' names, and it must read as SQL.
Identifier NameInSql(const Identifier& name) {
  const std::string& text = name.GetIdentifierName();
  const dialect::Token word = dialect::Lexer(text).Next();
  const bool is_plain = word.kind == dialect::Token::Kind::kWord && word.text == text && !word.IsReserved();
  return is_plain ? name : Identifier(dialect::QuoteName(text));
}

TakenFilter Take(ClientContext& context, LogicalGet& get, ScanBindData& scan, unique_ptr<Expression> filter) {
  const std::optional<WrittenMark> mark = MarkOf(*filter);
  if (mark) filter = Unmarked(std::move(filter));
  ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
      filter, [&](BoundColumnRefExpression& column, unique_ptr<Expression>& owner) {
        const idx_t index = get.GetColumnIndex(column.Binding()).GetPrimaryIndex();
        owner = make_uniq<BoundReferenceExpression>(
            index < scan.entry.GetColumns().LogicalColumnCount() ? NameInSql(get.names[index]) : get.names[index],
            column.GetReturnType(), index);
      });
  // An unmarked condition is either a safe one that was written, whose position is known by its columns, or one that
  // DuckDB has derived. A derived one goes first if it is safe. If it can throw it goes last, where every written
  // condition guards it.
  const auto written = scan.written_positions.find(ReferencesOf(*filter));
  WrittenMark place{.position = written == scan.written_positions.end() ? 0 : written->second};
  // The plan of a DELETE, for one, has no room for more columns, so its paths have not been found yet.
  if (scan.columns.MayHavePaths() && scan.columns.UsePaths(context, filter)) scan.columns.Offer(get);
  if (!mark && !IsSafe(context, *filter)) place.position = UINT32_MAX;
  return MakeTakenFilter(context, scan, std::move(filter), mark.value_or(place));
}

}  // namespace

TakenFilter MakeTakenFilter(ClientContext& context, const ScanBindData& scan,
                            std::shared_ptr<const Expression> expression, WrittenMark mark) {
  TakenFilter taken{.expression = std::move(expression), .mark = mark};
  Translation translation = Translate(context, scan.columns, *taken.expression);
  Conjunct& conjunct = taken.conjunct;
  for (const idx_t index : ReferencesOf(*taken.expression)) conjunct.columns.push_back(scan.columns.At(index).id);
  std::ranges::sort(conjunct.columns);
  conjunct.describe = [described = taken.expression] { return described->ToString(); };
  if (taken.is_hint()) {
    // The unknown keeps a granule from counting as a whole match: the original of the hint has yet to test its rows.
    conjunct.condition = Condition::And({std::move(translation.condition), Condition::Unknown()});
    return taken;
  }
  conjunct.condition = std::move(translation.condition);
  conjunct.position = mark.position;
  if (mark.role == WrittenMark::Role::kPrewhere) conjunct.origin = Conjunct::Origin::kPrewhere;
  taken.needs_residual = !translation.exact;
  // Tests on encoded data never throw.
  conjunct.can_throw = taken.needs_residual && !IsSafe(context, *taken.expression);
  conjunct.equals_large_number = EqualsLargeNumber(*taken.expression);
  return taken;
}

void TakeFilters(ClientContext& context, LogicalGet& get, FunctionData* bind_data,
                 vector<unique_ptr<Expression>>& filters) {
  auto& scan = bind_data->Cast<ScanBindData>();
  if (!scan.optimizing || !scan.takes_filters) return;
  for (unique_ptr<Expression>& filter : filters) {
    if (!IsRowExpression(*filter) || !ReadsStoredColumnsOnly(get, *filter)) continue;
    TakenFilter taken = Guarded(context, [&] { return Take(context, get, scan, std::move(filter)); });
    if (taken.is_hint() && taken.conjunct.condition.op() == Condition::Op::kUnknown) continue;
    scan.filters.push_back(std::move(taken));
    scan.estimated_rows.reset();
  }
  std::erase(filters, nullptr);
}

unique_ptr<Expression> OverOutputs(LogicalGet& get, unique_ptr<Expression> expression) {
  ExpressionIterator::VisitExpressionMutable<BoundReferenceExpression>(
      expression, [&](BoundReferenceExpression& reference, unique_ptr<Expression>& owner) {
        ProjectionIndex position = get.TryGetProjectionIndex(reference.Index());
        if (!position.IsValid()) position = get.AddColumnId(reference.Index());
        owner = make_uniq<BoundColumnRefExpression>(reference.GetAlias(), reference.GetReturnType(),
                                                    ColumnBinding(get.table_index, position));
      });
  return expression;
}

}  // namespace lamella::adapter
