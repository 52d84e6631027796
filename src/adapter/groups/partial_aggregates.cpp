#include "adapter/groups/partial_aggregates.h"

#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/operator/logical_cteref.hpp>
#include <duckdb/planner/operator/logical_distinct.hpp>
#include <duckdb/planner/operator/logical_materialized_cte.hpp>

#include "adapter/groups/group_planner.h"
#include "adapter/optimizer/plan_walk.h"
#include "adapter/scan/request.h"

namespace lamella::adapter {
namespace {

using OpType = LogicalOperatorType;

/// Groups must be at most one of this many rows, unless they are very few.
constexpr double kLeastExpectedReduction = 4;
constexpr double kFewGroups = 64;

/// Whether each row of its first child comes out once for each of its partners, or not at all, whatever the other rows
/// are. A group can then stand for its rows. A RIGHT or FULL join adds rows that come from no group.
bool PassesGroups(LogicalOperator& op) {
  if (ComputesVolatile(op)) return false;
  if (op.type != OpType::LOGICAL_COMPARISON_JOIN) return op.type == OpType::LOGICAL_FILTER;
  const JoinType type = op.Cast<LogicalJoin>().join_type;
  return type == JoinType::INNER || type == JoinType::LEFT || type == JoinType::SEMI || type == JoinType::ANTI ||
         type == JoinType::MARK;
}

/// An operator that does not care how its rows are ordered or grouped, and the way down to where they come from.
struct Reader {
  /// Empty unless `op` is such an operator.
  static std::optional<Reader> Of(LogicalOperator& op) {
    LogicalOperator* top = &op;
    if (op.type == OpType::LOGICAL_DISTINCT) {
      const auto& distinct = op.Cast<LogicalDistinct>();
      top = op.children[0].get();
      const bool is_by_all = top->type == OpType::LOGICAL_PROJECTION &&
                             distinct.distinct_type == DistinctType::DISTINCT && !distinct.order_by;
      if (!is_by_all) return std::nullopt;
    } else if (op.type != OpType::LOGICAL_AGGREGATE_AND_GROUP_BY) {
      return std::nullopt;
    }
    return ComputesVolatile(*top) ? std::nullopt : std::optional(Below(*top, top->children[0]));
  }

  static Reader Below(LogicalOperator& top, unique_ptr<LogicalOperator>& first) {
    Reader reader{&top};
    unique_ptr<LogicalOperator>* next = &first;
    for (; (*next)->type == OpType::LOGICAL_PROJECTION && !ComputesVolatile(**next); next = (*next)->children.data()) {
      reader.projections.push_back(next->get());
    }
    reader.below_projections = next;
    for (; PassesGroups(**next); next = (*next)->children.data()) reader.passers.push_back(next->get());
    reader.source = next->get();
    return reader;
  }

  /// An aggregate, or the projection under a DISTINCT.
  LogicalOperator* top;
  // From the top down.
  std::vector<LogicalOperator*> projections;
  unique_ptr<LogicalOperator>* below_projections = nullptr;
  std::vector<LogicalOperator*> passers;
  LogicalOperator* source = nullptr;
};

template <class Replace>
void ReplaceColumns(unique_ptr<Expression>& expression, const Replace& replace) {
  ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
      expression, [&](BoundColumnRefExpression& column, unique_ptr<Expression>& owner) {
        if (unique_ptr<Expression> replacement = replace(column)) owner = std::move(replacement);
      });
}

/// A copy in terms of what is below the projections.
unique_ptr<Expression> Inlined(const Expression& expression, std::span<LogicalOperator* const> projections) {
  unique_ptr<Expression> inlined = expression.Copy();
  for (LogicalOperator* projection : projections) {
    ReplaceColumns(inlined, [&](const BoundColumnRefExpression& column) {
      const Expression* projected = ProjectedBy(*projection, column.Binding());
      return projected == nullptr ? nullptr : projected->Copy();
    });
  }
  return inlined;
}

/// Whether inlining is cheap, and the references within it can only be ours.
bool IsInlinable(const Reader& reader) {
  constexpr size_t kMostProjections = 6;
  bool has_lambda = false;
  const auto look = [&](LogicalOperator* op) {
    LogicalOperatorVisitor::EnumerateExpressions(*op, [&](unique_ptr<Expression>* expression) {
      ExpressionIterator::VisitExpression<BoundFunctionExpression>(
          **expression, [&](const BoundFunctionExpression& call) {
            has_lambda = has_lambda || call.Function().HasBindLambdaCallback();
          });
    });
  };
  look(reader.top);
  std::ranges::for_each(reader.projections, look);
  std::ranges::for_each(reader.passers, look);
  return !has_lambda && reader.projections.size() <= kMostProjections;
}

/// Rewrites the readers of one scan. Nothing changes until all of them have been found to work.
class ScanGrouper {
 public:
  /// `shared` is the way from a CTE down to the scan, if the readers read that CTE.
  ScanGrouper(ClientContext& context, LogicalGet& get, bool may_throw, const Reader* shared = nullptr)
      : context_(context),
        get_(get),
        scan_(*ScanBindData::Of(get)),
        shared_(shared),
        planner_(context, scan_, may_throw) {}

  bool Plan(const Reader& reader) {
    if (!IsInlinable(reader)) return false;
    LogicalOperatorVisitor::EnumerateExpressions(*reader.top, [&](unique_ptr<Expression>* slot) {
      auto expression = OverScan(reader, Inlined(**slot, reader.projections));
      const bool is_aggregate = expression && expression->GetExpressionClass() == ExpressionClass::BOUND_AGGREGATE;
      if (expression)
        expression = is_aggregate ? planner_.OverGroups(expression->Cast<BoundAggregateExpression>())
                                  : planner_.OverKeys(*expression);
      Change(reader, *slot, std::move(expression));
    });
    for (LogicalOperator* passer : reader.passers) {
      const std::optional<GroupColumn::Join> answerable = AnswerableJoin(*passer);
      LogicalOperatorVisitor::EnumerateExpressions(*passer, [&](unique_ptr<Expression>* slot) {
        auto expression = OverScan(reader, (*slot)->Copy());
        if (expression)
          expression = answerable ? planner_.KeyOfJoin(*expression, *answerable) : planner_.OverKeys(*expression);
        Change(reader, *slot, std::move(expression));
      });
    }
    readers_.push_back(reader);
    return is_possible_;
  }

  bool IsWorthwhile() const {
    const double groups = planner_.EstimateGroups();
    return groups <= kFewGroups || groups * kLeastExpectedReduction <= static_cast<double>(EstimateMatches(scan_));
  }

  /// Returns the types of the scan's new columns.
  vector<LogicalType> Apply() {
    if (planner_.outputs().empty()) planner_.RowCount();
    scan_.groups = planner_.outputs();
    RequestGroups(context_, scan_.columns, scan_.groups, *scan_.request);
    OfferGroups(scan_.groups, get_);
    for (auto& [slot, expression] : changes_) *slot = std::move(expression);
    for (const Reader& reader : readers_) {
      for (LogicalOperator* passer : reader.passers) {
        (passer->type == OpType::LOGICAL_FILTER ? passer->Cast<LogicalFilter>().projection_map
                                                : passer->Cast<LogicalJoin>().left_projection_map)
            .clear();
      }
      reader.top->children[0] = std::exchange(*reader.below_projections, nullptr);
    }
    get_.ResolveOperatorTypes();
    return get_.types;
  }

 private:
  /// With logical indexes in place of the scan's columns. Null if one of those is not stored, as `rowid` is not.
  unique_ptr<Expression> OverScan(const Reader& reader, unique_ptr<Expression> expression) {
    if (shared_ != nullptr) {
      const vector<ColumnBinding> defined = shared_->top->children[0]->GetColumnBindings();
      ReplaceColumns(expression, [&](const BoundColumnRefExpression& column) -> unique_ptr<Expression> {
        if (column.Binding().table_index != reader.source->GetTableIndex().front()) return nullptr;
        return Inlined(BoundColumnRefExpression(column.GetReturnType(), defined[column.Binding().column_index]),
                       shared_->projections);
      });
    }
    bool is_stored = true;
    ReplaceColumns(expression, [&](const BoundColumnRefExpression& column) -> unique_ptr<Expression> {
      used_.insert(column.Binding());
      const auto scanned = ScannedBy(get_, column.Binding());
      is_stored = is_stored && (scanned || column.Binding().table_index != get_.table_index);
      if (!scanned) return nullptr;
      return make_uniq<BoundReferenceExpression>(get_.names[scanned->logical_index], column.GetReturnType(),
                                                 scanned->logical_index);
    });
    return is_stored ? std::move(expression) : nullptr;
  }

  void Change(const Reader& reader, unique_ptr<Expression>& slot, unique_ptr<Expression> over_groups) {
    is_possible_ = is_possible_ && over_groups;
    if (!over_groups) return;
    ExpressionIterator::VisitExpressionMutable<BoundReferenceExpression>(
        over_groups, [&](BoundReferenceExpression& output, unique_ptr<Expression>& owner) {
          const ColumnBinding binding(reader.source->GetTableIndex().front(), ProjectionIndex(output.Index()));
          owner = make_uniq<BoundColumnRefExpression>(output.GetReturnType(), binding);
        });
    over_groups->SetAlias(slot->GetAlias());
    changes_.emplace_back(&slot, std::move(over_groups));
  }

  /// Set if the join's runtime filter may turn out to say all that the join does. The operators above it must have been
  /// planned.
  std::optional<GroupColumn::Join> AnswerableJoin(LogicalOperator& op) const {
    const auto filter = scan_.filters_of_joins.find(&op);
    if (filter == scan_.filters_of_joins.end()) return std::nullopt;
    const auto& join = op.Cast<LogicalComparisonJoin>();
    const auto is_used = [&](ColumnBinding binding) { return used_.contains(binding); };
    if (join.conditions.size() != 1 || (join.join_type != JoinType::INNER && join.join_type != JoinType::SEMI) ||
        std::ranges::any_of(join.children[1]->GetColumnBindings(), is_used)) {
      return std::nullopt;
    }
    return GroupColumn::Join{filter->second, join.join_type == JoinType::INNER};
  }

  ClientContext& context_;
  LogicalGet& get_;
  ScanBindData& scan_;
  const Reader* shared_;
  GroupPlanner planner_;
  std::vector<Reader> readers_;
  std::vector<std::pair<unique_ptr<Expression>*, unique_ptr<Expression>>> changes_;
  column_binding_set_t used_;
  bool is_possible_ = true;
};

bool GivesRows(LogicalOperator& op) {
  const ScanBindData* scan = ScanBindData::Of(op);
  return scan != nullptr && scan->groups.empty();
}

/// DuckDB computes `count(DISTINCT a)` beside other aggregates by storing the rows in a CTE, which each kind of
/// aggregate then reads. Groups that serve them all can be stored instead.
std::optional<Reader> SharedRowsOf(LogicalOperator& op) {
  if (op.type != OpType::LOGICAL_MATERIALIZED_CTE) return std::nullopt;
  const Reader shared = Reader::Below(op, op.children[0]);
  return shared.passers.empty() && GivesRows(*shared.source) && IsInlinable(shared) ? std::optional(shared)
                                                                                    : std::nullopt;
}

/// Empty unless all that read the CTE are `Reader`s.
std::vector<Reader> ReadersOf(LogicalMaterializedCTE& cte) {
  const auto is_reference = [&](LogicalOperator& op) {
    return op.type == OpType::LOGICAL_CTE_REF && op.Cast<LogicalCTERef>().cte_index == cte.table_index;
  };
  std::vector<Reader> readers;
  size_t references = 0;
  ForEachOperator(cte.children[1], [&](unique_ptr<LogicalOperator>& op) {
    references += is_reference(*op) ? 1 : 0;
    const std::optional<Reader> reader = Reader::Of(*op);
    if (reader && reader->passers.empty() && is_reference(*reader->source)) readers.push_back(*reader);
  });
  return readers.size() == references ? readers : std::vector<Reader>();
}

void AggregateSharedRows(ClientContext& context, LogicalMaterializedCTE& cte, const Reader& shared) {
  const std::vector<Reader> readers = ReadersOf(cte);
  ScanGrouper grouper(context, shared.source->Cast<LogicalGet>(), true, &shared);
  const auto can_plan = [&](const Reader& reader) { return grouper.Plan(reader); };
  if (readers.empty() || !std::ranges::all_of(readers, can_plan) || !grouper.IsWorthwhile()) return;
  const vector<LogicalType> types = grouper.Apply();
  cte.children[0] = std::exchange(*shared.below_projections, nullptr);
  cte.column_count = types.size();
  for (const Reader& reader : readers) {
    auto& reference = reader.source->Cast<LogicalCTERef>();
    reference.chunk_types = types;
    reference.bound_columns.resize(types.size());
  }
}

}  // namespace

void FindAggregatedScans(unique_ptr<LogicalOperator>& plan) {
  ForEachOperator(plan, [](unique_ptr<LogicalOperator>& op) {
    const std::optional<Reader> reader = Reader::Of(*op);
    if (reader && GivesRows(*reader->source))
      ScanBindData::Of(*reader->source)->settings.prewhere.feeds_aggregate = true;
  });
}

void AggregateInScans(ClientContext& context, unique_ptr<LogicalOperator>& plan) {
  ForEachOperator(plan, [&](unique_ptr<LogicalOperator>& op) {
    if (const std::optional<Reader> shared = SharedRowsOf(*op))
      return AggregateSharedRows(context, op->Cast<LogicalMaterializedCTE>(), *shared);
    const std::optional<Reader> reader = Reader::Of(*op);
    if (!reader || !GivesRows(*reader->source)) return;
    ScanGrouper grouper(context, reader->source->Cast<LogicalGet>(), reader->passers.empty());
    if (grouper.Plan(*reader) && grouper.IsWorthwhile()) grouper.Apply();
  });
}

}  // namespace lamella::adapter
