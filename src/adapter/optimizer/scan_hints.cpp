#include "adapter/optimizer/scan_hints.h"

#include "adapter/optimizer/plan_walk.h"
#include "duckdb/planner/operator/logical_limit.hpp"
#include "duckdb/planner/operator/logical_top_n.hpp"

namespace lamella::adapter {
namespace {

/// Past this, keeping the best rows in the scan costs more than it saves.
constexpr uint64_t kMostTopRows = 100'000;

void OfferTopN(LogicalTopN& top, ScanBindData& scan) {
  if (top.limit == 0 || top.limit > kMostTopRows || top.offset > kMostTopRows) return;
  lamella::TopN wanted{.limit = top.limit + top.offset};
  for (const BoundOrderByNode& order : top.orders) {
    const BoundColumnRefExpression* column = AsColumnRef(*order.expression);
    const auto origin = column == nullptr ? std::nullopt : OriginOf(top, column->Binding());
    wanted.complete = origin && IsComparable(order.expression->GetReturnType());
    if (!origin || !wanted.complete) break;
    wanted.keys.push_back(
        {origin->id(), {order.type == OrderType::DESCENDING, order.null_order == OrderByNullType::NULLS_FIRST}});
  }
  if (!wanted.keys.empty()) scan.request->top_n = std::move(wanted);
}

void OfferLimit(const LogicalLimit& limit, ScanBindData& scan) {
  const LimitNodeType offset = limit.offset_val.Type();
  if (limit.limit_val.Type() != LimitNodeType::CONSTANT_VALUE) return;
  if (offset != LimitNodeType::UNSET && offset != LimitNodeType::CONSTANT_VALUE) return;
  const uint64_t skipped = offset == LimitNodeType::UNSET ? 0 : limit.offset_val.GetConstantValue();
  scan.request->top_n = lamella::TopN{.limit = limit.limit_val.GetConstantValue() + skipped};
}

}  // namespace

void AddScanHints(unique_ptr<LogicalOperator>& plan) {
  ForEachOperator(plan, [](unique_ptr<LogicalOperator>& op) {
    ScanBindData* below = op->children.size() == 1 ? ScanBelow(*op) : nullptr;
    if (below == nullptr) return;
    if (op->type == LogicalOperatorType::LOGICAL_TOP_N) OfferTopN(op->Cast<LogicalTopN>(), *below);
    if (op->type == LogicalOperatorType::LOGICAL_LIMIT) OfferLimit(op->Cast<LogicalLimit>(), *below);
  });
}

}  // namespace lamella::adapter
