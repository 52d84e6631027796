// Everything that one scan is asked to do.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "column/column.h"
#include "part/column_source.h"
#include "plan/conjunct.h"
#include "plan/prewhere.h"
#include "plan/prune.h"
#include "scan/groups/group_column.h"
#include "table/internal_columns.h"
#include "table/table.h"

namespace lamella {

// Ids from here up name columns that are not stored.
constexpr ColumnId kFirstComputedColumn = ColumnId{1} << 31;
constexpr ColumnId kRowIdColumn = ~ColumnId{0};

/// An expression that the engine has no kernel for. It is computed at most once a row, and only for the rows that are
/// left when a step first needs it. Its id is `kFirstComputedColumn` plus its place in `ScanRequest::computed`.
struct ComputedColumn {
  Kind kind = Kind::kInteger;
  /// Stored or computed columns; at least one.
  std::vector<ColumnId> inputs;
  std::function<Callback()> make_callback;
  /// Computing a row costs less than looking up the result for an equal one.
  bool is_cheap = false;
};

/// Only the first `limit` rows in this order are wanted. The scan may give more, and gives them in any order.
struct TopN {
  struct Key {
    ColumnId column = 0;
    SortOrder order;
  };

  /// None for a LIMIT without an order, whose reader stops when it has enough.
  std::vector<Key> keys;
  /// False if the query orders by more than `keys`, so that a tie may still win.
  bool complete = true;
  uint64_t limit = 0;
};

struct ScanRequest {
  std::shared_ptr<const Table> table;
  /// Set for a lake.
  std::shared_ptr<ColumnSource> source;
  bool final = false;
  std::vector<ColumnId> outputs;
  std::vector<Conjunct> conjuncts;
  std::vector<ComputedColumn> computed;
  PrewherePlan plan;
  PruneOptions prune;

  /// Only if no conjunct stays above the scan.
  std::optional<TopN> top_n;
  /// If any, the scan gives these groups of its rows, and `outputs` are the stored columns that they are made of.
  std::vector<GroupColumn> groups;

  /// Scans with one output, which fill a filter of `conjuncts` before this scan starts.
  struct Prerun {
    std::shared_ptr<RuntimeFilter> filter;
    std::shared_ptr<const ScanRequest> dimension;
  };
  std::vector<Prerun> preruns;

  /// Whether the rows must beat a bound that tightens.
  bool ranks_rows() const { return top_n && !top_n->keys.empty(); }
  bool may_stop_early() const { return top_n && top_n->keys.empty(); }

  /// Of the columns that the scan gives.
  std::vector<Kind> OutputKinds() const {
    std::vector<Kind> kinds;
    for (const GroupColumn& group : groups) kinds.push_back(group.result_kind());
    for (size_t i = 0; groups.empty() && i < outputs.size(); ++i) kinds.push_back(KindOf(outputs[i]));
    return kinds;
  }

  Kind KindOf(ColumnId column) const {
    if (column >= kFirstInternalColumn) return Kind::kInteger;
    if (column >= kFirstComputedColumn) return computed[column - kFirstComputedColumn].kind;
    return table->schema->FindColumn(column)->kind;
  }
};

}  // namespace lamella
