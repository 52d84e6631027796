// Plans for INSERT, CREATE TABLE AS, UPDATE and DELETE. DuckDB builds MERGE INTO from them.
#include "adapter/catalog/catalog.h"
#include "adapter/catalog/create_table.h"
#include "adapter/catalog/notes.h"
#include "adapter/catalog/table_entry.h"
#include "adapter/copies/exact_text.h"
#include "adapter/lake/lake.h"
#include "adapter/scan/bind_data.h"
#include "adapter/write/computed_default.h"
#include "adapter/write/merge_key.h"
#include "adapter/write/physical_write.h"
#include "adapter/write/row_writer.h"
#include "duckdb/execution/operator/persistent/physical_merge_into.hpp"
#include "duckdb/execution/operator/projection/physical_projection.hpp"
#include "duckdb/execution/operator/scan/physical_empty_result.hpp"
#include "duckdb/planner/operator/logical_create_table.hpp"
#include "duckdb/planner/operator/logical_delete.hpp"
#include "duckdb/planner/operator/logical_insert.hpp"
#include "duckdb/planner/operator/logical_update.hpp"

namespace lamella::adapter {
namespace {

/// Whether column `index` of the plan's output is a default that reads other columns. If so it now gives NULL.
bool TakeComputedDefault(PhysicalOperator& plan, idx_t index) {
  if (plan.type != PhysicalOperatorType::PROJECTION) return false;
  unique_ptr<Expression>& value = plan.Cast<PhysicalProjection>().select_list[index];
  if (value->GetExpressionClass() == ExpressionClass::BOUND_REF) {
    return TakeComputedDefault(plan.children[0], value->Cast<BoundReferenceExpression>().Index());
  }
  if (!IsComputedDefaultMarker(*value)) return false;
  value = make_uniq<BoundConstantExpression>(Value(value->GetReturnType()));
  return true;
}

/// The logical index of each column that RETURNING can name.
vector<column_t> PhysicalColumnsOf(const TableCatalogEntry& table) {
  vector<column_t> indexes;
  for (const ColumnDefinition& column : table.GetColumns().Physical()) indexes.push_back(column.Logical().index);
  return indexes;
}

/// The way to keep the order of the input's rows, if they have one.
WritePlan::Order OrderThatKeeps(ClientContext& context, PhysicalOperator& input) {
  using enum WritePlan::Order;
  if (!PhysicalPlanGenerator::PreserveInsertionOrder(context, input)) return kAny;
  return PhysicalPlanGenerator::UseBatchIndex(context, input) ? kByBatch : kOneThread;
}

PhysicalOperator& MakeWrite(ClientContext& context, PhysicalPlanGenerator& planner, Catalog& catalog,
                            const vector<LogicalType>& types, WritePlan write, PhysicalOperator& input) {
  auto& result = planner.Make<PhysicalWrite>(types, context, catalog, std::move(write));
  result.children.push_back(input);
  return result;
}

/// Where DELETE's input has the columns that RETURNING can name. DuckDB gives their places in the scan, which a join
/// may have moved.
vector<column_t> ReturnedInputs(LogicalDelete& op) {
  const auto bindings = op.children[0]->GetColumnBindings();
  const idx_t row_id = op.expressions[0]->Cast<BoundReferenceExpression>().Index();
  vector<column_t> inputs;
  for (const idx_t scanned : op.return_columns) {
    const auto found =
        std::ranges::find(bindings, ColumnBinding(bindings[row_id].table_index, ProjectionIndex(scanned)));
    const auto input = static_cast<idx_t>(found - bindings.begin());
    if (found == bindings.end() || op.children[0]->types[input] != op.types[inputs.size()]) {
      throw NotImplementedException("Lamella does not support RETURNING in this form of DELETE");
    }
    inputs.push_back(input);
  }
  inputs.push_back(row_id);
  return inputs;
}

bool ScansWithoutCondition(LogicalOperator& op) {
  if (op.type == LogicalOperatorType::LOGICAL_PROJECTION) return ScansWithoutCondition(*op.children[0]);
  const ScanBindData* scan = ScanBindData::Of(op);
  return scan != nullptr && scan->filters.empty();
}

WritePlan PlanDeletion(ClientContext& context, LogicalDelete& op) {
  RequireOwnRows(op.table, "DELETE or TRUNCATE");
  WritePlan write;
  write.name = "LAMELLA_DELETE";
  write.statement = "DELETE";
  write.scanned = op.table.Cast<LamellaTableEntry>().CurrentTable(context);
  write.row_id_column = op.expressions[0]->Cast<BoundReferenceExpression>().Index();
  return write;
}

/// DuckDB plans RETURNING only for its own tables. This makes the operator again, from the actions of one without it.
PhysicalOperator& WithReturning(PhysicalPlanGenerator& planner, const LogicalMergeInto& op, PhysicalMergeInto& merge) {
  map<MergeActionCondition, vector<unique_ptr<MergeIntoOperator>>> actions;
  for (const MergeActionRange& range : merge.action_ranges) {
    for (idx_t index = range.start; index < range.end; ++index) {
      const MergeIntoOperator& action = *actions[range.condition].emplace_back(std::move(merge.actions[index]));
      if (!action.op) continue;
      auto& write = action.op.get_mutable()->Cast<PhysicalWrite>();
      // The last column is `merge_action`.
      write.types.assign(op.types.begin(), op.types.end() - 1);
      const bool deletes = action.action_type == MergeActionType::MERGE_DELETE;
      write.plan().returning = deletes ? op.delete_return_columns : PhysicalColumnsOf(op.table);
    }
  }
  return planner.Make<PhysicalMergeInto>(op.types, merge.children[0].get(), std::move(actions), op.row_id_start,
                                         op.source_marker, false, true, merge.serialize_actions);
}

/// An insert into the stand-in of a `CopyTarget`.
WritePlan PlanWholeCopy(ClientContext& context, const LamellaTableEntry& stand_in, const PhysicalOperator& input) {
  const LamellaTableEntry& table = *stand_in.stands_in_for();
  std::vector<unique_ptr<Expression>> values(table.GetColumns().LogicalColumnCount());
  for (const ColumnDefinition& column : stand_in.GetColumns().Physical()) {
    const LogicalType& type = table.TypeOf(table.ColumnAt(column.Logical().index).id);
    const idx_t index = column.Physical().index;
    unique_ptr<Expression> value = make_uniq<BoundReferenceExpression>(input.types[index], index);
    values[column.Logical().index] = column.Type() == type ? std::move(value) : FromExactText(std::move(value), type);
  }
  WritePlan write;
  write.name = "LAMELLA_INSERT";
  write.recipe = std::make_unique<RowRecipe>(context, table, std::move(values));
  write.statement = "INSERT";
  if (InsertOrderMatters(table.definition())) write.order = WritePlan::Order::kOneThread;
  write.limit_partitions = false;
  return write;
}

}  // namespace

PhysicalOperator& LamellaCatalog::PlanCreateTableAs(ClientContext& context, PhysicalPlanGenerator& planner,
                                                    LogicalCreateTable& op, PhysicalOperator& plan) {
  WritePlan write;
  write.name = "LAMELLA_CREATE_TABLE_AS";
  if (InsertOrderWillMatter(context, op.schema, op.info->Base())) write.order = OrderThatKeeps(context, plan);
  write.create = std::move(op.info);
  return MakeWrite(context, planner, *this, op.types, std::move(write), plan);
}

PhysicalOperator& LamellaCatalog::PlanInsert(ClientContext& context, PhysicalPlanGenerator& planner, LogicalInsert& op,
                                             optional_ptr<PhysicalOperator> plan) {
  const auto& table = op.table.Cast<LamellaTableEntry>();
  RequireOwnRows(table, "INSERT");
  const bool draws =
      std::ranges::any_of(op.bound_defaults, [](const auto& value) { return value && value->IsVolatile(); });
  PhysicalOperator& input = op.column_index_map.empty() ? *plan : planner.ResolveDefaultsProjection(op, *plan);
  if (table.stands_in_for() != nullptr) {
    return MakeWrite(context, planner, *this, op.types, PlanWholeCopy(context, table, input), input);
  }
  std::vector<unique_ptr<Expression>> values(table.GetColumns().LogicalColumnCount());
  for (const ColumnDefinition& column : table.GetColumns().Physical()) {
    const idx_t index = column.Physical().index;
    const ColumnSchema& stored = table.ColumnAt(column.Logical().index);
    if (stored.role == ColumnRole::kMaterialized ||
        (stored.notes.contains(kComputedDefaultNote) && TakeComputedDefault(input, index))) {
      continue;
    }
    values[column.Logical().index] = make_uniq<BoundReferenceExpression>(input.types[index], index);
  }

  WritePlan write;
  write.name = "LAMELLA_INSERT";
  write.recipe = std::make_unique<RowRecipe>(context, table, std::move(values));
  if (op.return_chunk) write.returning = PhysicalColumnsOf(table);
  write.statement = "INSERT";
  if (op.return_chunk || InsertOrderMatters(table.definition())) write.order = OrderThatKeeps(context, input);
  // Returned rows, and the values of a sequence, keep the order of the input too.
  if (BatchesInserts(context) || (write.order == WritePlan::Order::kByBatch && (op.return_chunk || draws))) {
    write.order = WritePlan::Order::kOneThread;
  }
  return MakeWrite(context, planner, *this, op.types, std::move(write), input);
}

PhysicalOperator& LamellaCatalog::PlanDelete(ClientContext& context, PhysicalPlanGenerator& planner,
                                             LogicalDelete& op) {
  WritePlan write = PlanDeletion(context, op);
  write.truncates = ScansWithoutCondition(*op.children[0]);
  if (op.return_chunk) write.returning = ReturnedInputs(op);
  return MakeWrite(context, planner, *this, op.types, std::move(write), planner.CreatePlan(*op.children[0]));
}

PhysicalOperator& LamellaCatalog::PlanDelete(ClientContext& context, PhysicalPlanGenerator& planner, LogicalDelete& op,
                                             PhysicalOperator& plan) {
  return MakeWrite(context, planner, *this, op.types, PlanDeletion(context, op), plan);
}

PhysicalOperator& LamellaCatalog::PlanUpdate(ClientContext& context, PhysicalPlanGenerator& planner, LogicalUpdate& op,
                                             PhysicalOperator& plan) {
  const auto& table = op.table.Cast<LamellaTableEntry>();
  RequireOwnRows(table, "UPDATE");
  std::vector<unique_ptr<Expression>> values(table.GetColumns().LogicalColumnCount());
  for (idx_t position = 0; position < op.columns.size(); ++position) {
    const idx_t index = table.GetColumns().PhysicalToLogical(op.columns[position]).index;
    unique_ptr<Expression>& value = op.expressions[position];
    if (table.ColumnAt(index).notes.contains(kComputedDefaultNote) &&
        value->GetExpressionClass() == ExpressionClass::BOUND_REF &&
        TakeComputedDefault(plan, value->Cast<BoundReferenceExpression>().Index())) {
      continue;
    }
    values[index] = std::move(value);
  }

  WritePlan write;
  write.name = "LAMELLA_UPDATE";
  write.statement = "UPDATE";
  write.recipe = std::make_unique<RowRecipe>(context, table, std::move(values));
  write.scanned = table.CurrentTable(context);
  write.row_id_column = plan.types.size() - 1;
  if (op.return_chunk) write.returning = PhysicalColumnsOf(table);
  // The rows of a replacing table keep their places in the order of writing, whichever thread rewrites them.
  if (!table.definition().replacing && InsertOrderMatters(table.definition())) {
    write.order = WritePlan::Order::kOneThread;
  }
  return MakeWrite(context, planner, *this, op.types, std::move(write), plan);
}

PhysicalOperator& LamellaCatalog::PlanMergeInto(ClientContext& context, PhysicalPlanGenerator& planner,
                                                LogicalMergeInto& op, PhysicalOperator& plan) {
  RequireOwnRows(op.table, "MERGE INTO");
  const bool inserts = std::ranges::any_of(op.actions, [](const auto& clauses) {
    return std::ranges::any_of(clauses.second,
                               [](const auto& clause) { return clause->action_type == MergeActionType::MERGE_INSERT; });
  });
  // DuckDB counts a MERGE's rows, and raises its errors, before any write sees them. So a skipped one must get none.
  const bool skipped = inserts && EarlierUseOfToken(context, op.table.Cast<LamellaTableEntry>());
  PhysicalOperator& input = skipped ? planner.Make<PhysicalEmptyResult>(plan.types, 0) : plan;
  const bool returns = std::exchange(op.return_chunk, false);
  auto& merge = Catalog::PlanMergeInto(context, planner, op, input).Cast<PhysicalMergeInto>();
  for (const auto& action : merge.actions) {
    if (!action->op) continue;
    WritePlan& write = action->op->Cast<PhysicalWrite>().plan();
    write.statement = "MERGE";
    if (write.order == WritePlan::Order::kByBatch) write.order = WritePlan::Order::kOneThread;
    if (action->action_type == MergeActionType::MERGE_INSERT) write.unmatched_key = MergeKeyOf(op);
  }
  return returns ? WithReturning(planner, op, merge) : merge;
}

}  // namespace lamella::adapter
