#include "adapter/groups/scan_groups.h"

#include "adapter/condition/expressions.h"
#include "adapter/condition/residuals.h"
#include "adapter/condition/translate.h"
#include "adapter/values.h"

namespace lamella::adapter {
namespace {

using Role = GroupColumn::Role;

/// The virtual columns that stand for groups begin here.
constexpr column_t kFirstGroupColumnId = (uint64_t{1} << 63) + 16;
constexpr uint8_t kDigitsOfSum = 18;

Translation TranslateOpposite(ClientContext& context, const ScanColumns& columns, const Expression& condition) {
  BoundOperatorExpression opposite(ExpressionType::OPERATOR_NOT, LogicalType::BOOLEAN);
  opposite.GetChildrenMutable().push_back(condition.Copy());
  return Translate(context, columns, opposite);
}

}  // namespace

LogicalType GroupOutput::type() const {
  if (role == Role::kRows || role == Role::kCount) return LogicalType::BIGINT;
  const LogicalType& values = expression->GetReturnType();
  if (role != Role::kSum) return values;
  if (values.id() == LogicalTypeId::DECIMAL) return LogicalType::DECIMAL(kDigitsOfSum, DecimalType::GetScale(values));
  return values.IsFloating() ? LogicalType::DOUBLE : LogicalType::BIGINT;
}

std::string GroupOutput::Describe() const {
  if (role == Role::kRows) return "count(*)";
  const std::string text = expression->ToString();
  if (role <= Role::kTest) return steps.step > 1 ? text + " in steps of " + std::to_string(steps.step) : text;
  const char* name = role == Role::kCount ? "count" : role == Role::kSum ? "sum" : role == Role::kMin ? "min" : "max";
  return std::string(name) + "(" + text + ")";
}

bool IsTestable(ClientContext& context, const ScanColumns& columns, const Expression& condition) {
  return Translate(context, columns, condition).exact && TranslateOpposite(context, columns, condition).exact;
}

void RequestGroups(ClientContext& context, const ScanColumns& columns, const std::vector<GroupOutput>& outputs,
                   ScanRequest& request) {
  std::vector<const Expression*> values;
  for (const GroupOutput& output : outputs) {
    if (output.role != Role::kRows && output.role != Role::kTest) values.push_back(output.expression.get());
  }
  const std::vector<ColumnId> ids = AddComputedColumns(context, columns, values, request);
  request.outputs.clear();
  for (auto id = ids.begin(); const GroupOutput& output : outputs) {
    GroupColumn& column =
        request.groups.emplace_back(GroupColumn{.role = output.role, .steps = output.steps, .join = output.join});
    column.describe = [output] { return output.Describe(); };
    if (output.role == Role::kRows) continue;
    column.kind = KindOf(output.expression->GetReturnType());
    for (const idx_t index : ReferencesOf(*output.expression)) {
      const ColumnId read = columns.At(index).id;
      column.tested.push_back(read);
      if (std::ranges::count(request.outputs, read) == 0) request.outputs.push_back(read);
    }
    std::ranges::sort(column.tested);
    if (output.role == Role::kTest) {
      column.when_true = Translate(context, columns, *output.expression).condition;
      column.when_false = TranslateOpposite(context, columns, *output.expression).condition;
    } else {
      column.column = *id++;
    }
  }
}

void OfferGroups(const std::vector<GroupOutput>& outputs, LogicalGet& get) {
  get.ClearColumnIds();
  get.projection_ids.clear();
  for (column_t id = kFirstGroupColumnId; const GroupOutput& output : outputs) {
    get.virtual_columns[id] =
        TableColumn(Identifier("group_" + std::to_string(id - kFirstGroupColumnId)), output.type());
    get.AddColumnId(id++);
  }
}

}  // namespace lamella::adapter
