#include "adapter/meaning/plan_meaning.h"

#include "adapter/catalog/catalog.h"
#include "adapter/catalog/notes.h"
#include "adapter/functions/instant.h"
#include "adapter/meaning/column_facts.h"
#include "adapter/meaning/declared_meaning.h"
#include "adapter/meaning/file_times.h"
#include "adapter/optimizer/plan_walk.h"
#include "duckdb/common/multi_file/multi_file_states.hpp"
#include "duckdb/planner/operator/logical_aggregate.hpp"
#include "duckdb/planner/operator/logical_create_table.hpp"
#include "duckdb/planner/operator/logical_cteref.hpp"
#include "duckdb/planner/operator/logical_expression_get.hpp"
#include "duckdb/planner/operator/logical_insert.hpp"
#include "duckdb/planner/operator/logical_materialized_cte.hpp"
#include "duckdb/planner/operator/logical_merge_into.hpp"
#include "duckdb/planner/operator/logical_set_operation.hpp"
#include "duckdb/planner/operator/logical_update.hpp"
#include "duckdb/planner/operator/logical_window.hpp"
#include "duckdb/planner/planner_extension.hpp"

namespace lamella::adapter {
namespace {

/// Null unless `op` writes values into a Lamella table.
const LamellaTableEntry* WrittenTable(LogicalOperator& op) {
  TableCatalogEntry* table = nullptr;
  if (op.type == LogicalOperatorType::LOGICAL_INSERT) table = &op.Cast<LogicalInsert>().table;
  if (op.type == LogicalOperatorType::LOGICAL_UPDATE) table = &op.Cast<LogicalUpdate>().table;
  if (op.type == LogicalOperatorType::LOGICAL_MERGE_INTO) table = &op.Cast<LogicalMergeInto>().table;
  return table != nullptr && LamellaCatalog::Is(table->ParentCatalog()) ? &table->Cast<LamellaTableEntry>() : nullptr;
}

/// Empty for a column that needs no conversion.
std::string ZoneOfWritten(const LamellaTableEntry& table, PhysicalIndex index) {
  const ColumnDefinition& column = table.GetColumns().GetColumn(index);
  return IsTime(column.Type()) ? ZoneOf(table.definition(), table.ColumnAt(column.Logical().index)) : "";
}

Declared DeclaredByScan(LogicalOperator& op, ColumnBinding binding) {
  const std::optional<ScannedColumn> scanned = ScannedBy(op, binding);
  if (!scanned) return {};
  const LamellaTableEntry& table = scanned->scan->entry;
  const ColumnSchema& column = scanned->scan->columns.At(scanned->logical_index);
  return DeclaredBy(table.definition(), column, scanned->scan->columns.TypeOf(column.id));
}

/// `COPY t FROM 'moments.parquet'` has the file's reader cast to the table's types, which it does in the session's
/// zone.
Declared DeclaredByFile(ClientContext& context, LogicalGet& get, ColumnBinding binding) {
  const auto* files = dynamic_cast<const MultiFileBindData*>(get.bind_data.get());
  const idx_t column = get.GetColumnIndex(binding).GetPrimaryIndex();
  if (files == nullptr || !files->initial_reader || column >= files->initial_reader->GetColumns().size() ||
      column >= get.returned_types.size()) {
    return {};
  }
  const bool is_cast =
      HasZone(files->initial_reader->GetColumns()[column].type) && IsLocalTime(get.returned_types[column]);
  return {.zone = is_cast ? SessionTimeZone(context) : ""};
}

bool MayBeDeclared(const Expression& expression) {
  return IsTime(expression.GetReturnType()) || expression.GetReturnType().id() == LogicalTypeId::ENUM;
}

bool TouchesDeclaredColumn(LogicalOperator& op) {
  if (const LamellaTableEntry* table = WrittenTable(op)) {
    for (idx_t index = 0; index < table->GetColumns().PhysicalColumnCount(); ++index) {
      if (!ZoneOfWritten(*table, PhysicalIndex(index)).empty()) return true;
    }
  }
  if (ScanBindData::Of(op) == nullptr || op.Cast<LogicalGet>().GetColumnIds().empty()) return false;
  return std::ranges::any_of(op.GetColumnBindings(),
                             [&](ColumnBinding binding) { return DeclaredByScan(op, binding) != Declared(); });
}

/// Follows what columns declare up through one plan, and rewrites its expressions on the way.
class PlanMeaning {
 public:
  explicit PlanMeaning(ClientContext& context)
      : context_(context), meaning_(context, [this](const Expression& reference) {
          const BoundColumnRefExpression* column = AsColumnRef(reference);
          return column == nullptr ? Declared() : Of(column->Binding());
        }) {}

  void Visit(LogicalOperator& op) {
    if (op.type == LogicalOperatorType::LOGICAL_MATERIALIZED_CTE) {
      common_tables_[op.Cast<LogicalMaterializedCTE>().table_index.index] = op.children[0].get();
    }
    for (const auto& child : op.children) Visit(*child);
    CastFileTimes(context_, op);
    LogicalOperatorVisitor::EnumerateExpressions(op, [&](BoundExpr* expression) {
      meaning_.Apply(*expression);
      ExpressionIterator::VisitExpression<BoundColumnRefExpression>(**expression,
                                                                    [&](const BoundColumnRefExpression& column) {
                                                                      if (MayBeDeclared(column))
                                                                        ++uses_[KeyOf(column.Binding())];
                                                                    });
    });
    if (op.type == LogicalOperatorType::LOGICAL_COMPARISON_JOIN || op.type == LogicalOperatorType::LOGICAL_ASOF_JOIN) {
      for (JoinCondition& condition : op.Cast<LogicalComparisonJoin>().conditions) {
        if (condition.IsComparison()) meaning_.Meet({&condition.LeftReference(), &condition.RightReference()});
      }
    }
    NoteOutputs(op);
    if (const LamellaTableEntry* table = WrittenTable(op)) ConvertWrittenValues(op, *table);
  }

 private:
  using Key = std::pair<idx_t, idx_t>;

  static Key KeyOf(ColumnBinding binding) { return {binding.table_index.index, binding.column_index.GetIndex()}; }

  Declared Of(ColumnBinding binding) const {
    const auto found = declared_.find(KeyOf(binding));
    return found == declared_.end() ? Declared() : found->second;
  }

  /// A column that has several sources, as in a UNION, declares only what they all do.
  void Note(Key column, const Declared& source) {
    const auto [known, is_new] = declared_.try_emplace(column, source);
    if (!is_new && known->second != source) known->second = {};
  }

  void NoteExpressions(TableIndex table, vector<BoundExpr>& expressions, bool may_convert) {
    for (idx_t column = 0; column < expressions.size(); ++column) {
      if (!MayBeDeclared(*expressions[column])) continue;
      Note({table.index, column}, meaning_.Of(*expressions[column]));
      if (may_convert) sources_[{table.index, column}].push_back(&expressions[column]);
    }
  }

  void NoteCopies(TableIndex table, LogicalOperator& source, bool may_convert) {
    const vector<ColumnBinding> bindings = source.GetColumnBindings();
    for (idx_t column = 0; column < bindings.size(); ++column) {
      Note({table.index, column}, Of(bindings[column]));
      const Key from = KeyOf(bindings[column]);
      if (!may_convert || uses_[from] > 0) continue;
      std::ranges::copy(sources_[from], std::back_inserter(sources_[{table.index, column}]));
    }
  }

  void NoteScanned(LogicalGet& get) {
    const bool is_ours = ScanBindData::Of(get) != nullptr;
    if (get.GetColumnIds().empty() || (!is_ours && !get.children.empty())) return;
    for (const ColumnBinding binding : get.GetColumnBindings()) {
      const Declared declared = is_ours ? DeclaredByScan(get, binding) : DeclaredByFile(context_, get, binding);
      if (declared != Declared()) Note(KeyOf(binding), declared);
    }
  }

  /// `CREATE TABLE … AS` keeps zones and enum numbers. They travel as the columns' tags, which `DefineTable` reads.
  void PassToNewTable(LogicalCreateTable& create) const {
    if (!LamellaCatalog::Is(create.schema.ParentCatalog())) return;
    ColumnList& columns = create.info->Base().columns;
    const vector<ColumnBinding> bindings = create.children[0]->GetColumnBindings();
    for (idx_t index = 0; index < std::min<idx_t>(bindings.size(), columns.LogicalColumnCount()); ++index) {
      const Declared declared = Of(bindings[index]);
      InsertionOrderPreservingMap<string> tags;
      if (declared.zone_is_columns) tags[kZoneNote] = declared.zone;
      if (!declared.enum_numbers.empty()) tags[kEnumNumbersNote] = declared.enum_numbers;
      columns.GetColumnMutable(LogicalIndex(index)).SetTags(std::move(tags));
    }
  }

  void NoteOutputs(LogicalOperator& op) {
    switch (op.type) {
      case LogicalOperatorType::LOGICAL_GET:
        NoteScanned(op.Cast<LogicalGet>());
        return;
      case LogicalOperatorType::LOGICAL_CREATE_TABLE:
        if (!op.children.empty()) PassToNewTable(op.Cast<LogicalCreateTable>());
        return;
      case LogicalOperatorType::LOGICAL_PROJECTION:
        NoteExpressions(op.Cast<LogicalProjection>().table_index, op.expressions, true);
        return;
      case LogicalOperatorType::LOGICAL_EXPRESSION_GET:
        for (vector<BoundExpr>& row : op.Cast<LogicalExpressionGet>().expressions) {
          NoteExpressions(op.Cast<LogicalExpressionGet>().table_index, row, true);
        }
        return;
      case LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY:
        NoteExpressions(op.Cast<LogicalAggregate>().group_index, op.Cast<LogicalAggregate>().groups, false);
        NoteExpressions(op.Cast<LogicalAggregate>().aggregate_index, op.expressions, false);
        return;
      case LogicalOperatorType::LOGICAL_WINDOW:
        NoteExpressions(op.Cast<LogicalWindow>().window_index, op.expressions, false);
        return;
      case LogicalOperatorType::LOGICAL_UNION:
      case LogicalOperatorType::LOGICAL_EXCEPT:
      case LogicalOperatorType::LOGICAL_INTERSECT:
        for (const auto& child : op.children) {
          NoteCopies(op.Cast<LogicalSetOperation>().table_index, *child, op.type == LogicalOperatorType::LOGICAL_UNION);
        }
        return;
      case LogicalOperatorType::LOGICAL_CTE_REF:
        if (const auto found = common_tables_.find(op.Cast<LogicalCTERef>().cte_index.index);
            found != common_tables_.end()) {
          NoteCopies(op.Cast<LogicalCTERef>().table_index, *found->second, false);
        }
        return;
      default:
        return;
    }
  }

  /// Converts a value where it is computed, if nothing else uses it. The rows of `VALUES (now()), ('2024-01-01')`
  /// differ in whether they need that.
  void Store(BoundExpr& value, const std::string& zone) {
    if (zone.empty()) return;
    const Expression* plain = value.get();
    while (BoundCastExpression::IsCast(*plain) && IsLocalTime(BoundCastExpression::SourceType(*AsCall(*plain)))) {
      plain = &BoundCastExpression::Child(*AsCall(*plain));
    }
    const BoundColumnRefExpression* column = AsColumnRef(*plain);
    if (column == nullptr || uses_[KeyOf(column->Binding())] > 1 || sources_[KeyOf(column->Binding())].empty()) {
      meaning_.Store(value, zone);
      return;
    }
    for (BoundExpr* source : sources_[KeyOf(column->Binding())]) Store(*source, zone);
  }

  /// Without `columns`, the values are for all of the table's, in order.
  void StoreRow(const LamellaTableEntry& table, vector<BoundExpr>& values, const vector<PhysicalIndex>& columns) {
    for (idx_t i = 0; i < (columns.empty() ? table.GetColumns().PhysicalColumnCount() : columns.size()); ++i) {
      Store(values[i], ZoneOfWritten(table, columns.empty() ? PhysicalIndex(i) : columns[i]));
    }
  }

  void ConvertWrittenValues(LogicalOperator& op, const LamellaTableEntry& table) {
    if (op.type == LogicalOperatorType::LOGICAL_UPDATE) {
      StoreRow(table, op.expressions, op.Cast<LogicalUpdate>().columns);
    } else if (op.type == LogicalOperatorType::LOGICAL_MERGE_INTO) {
      for (auto& [when, actions] : op.Cast<LogicalMergeInto>().actions) {
        for (const auto& action : actions) {
          const bool writes = action->action_type == MergeActionType::MERGE_INSERT ||
                              action->action_type == MergeActionType::MERGE_UPDATE;
          if (writes) StoreRow(table, action->expressions, action->columns);
        }
      }
    } else if (op.children[0]->type == LogicalOperatorType::LOGICAL_PROJECTION &&
               op.Cast<LogicalInsert>().column_index_map.empty()) {
      StoreRow(table, op.children[0]->expressions, {});
    }
  }

  ClientContext& context_;
  DeclaredMeaning meaning_;
  std::map<Key, Declared> declared_;
  /// The expressions that compute a column, where changing them changes nothing but that column.
  std::map<Key, std::vector<BoundExpr*>> sources_;
  std::map<Key, size_t> uses_;
  std::map<idx_t, LogicalOperator*> common_tables_;
};

void AfterBinding(PlannerExtensionInput& input, BoundStatement& statement) {
  if (statement.plan && AnyOperator(*statement.plan, TouchesDeclaredColumn)) {
    PlanMeaning(input.context).Visit(*statement.plan);
  }
}

}  // namespace

void RegisterDeclaredMeaning(ExtensionLoader& loader) {
  RegisterFileTimes(loader);
  PlannerExtension extension;
  extension.post_bind_function = AfterBinding;
  PlannerExtension::Register(DBConfig::GetConfig(loader.GetDatabaseInstance()), std::move(extension));
}

}  // namespace lamella::adapter
