// Everything that one scan is asked to do.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "column/column.h"
#include "plan/conjunct.h"
#include "plan/prewhere.h"
#include "plan/prune.h"
#include "scan/running_extreme.h"
#include "table/internal_columns.h"
#include "table/table.h"

namespace lamella {

// Ids from here up name columns that are not stored.
constexpr ColumnId kFirstComputedColumn = ColumnId{1} << 31;
/// How many of the table's rows an output row stands for. See `ScanRequest::summarise`.
constexpr ColumnId kWeightColumn = ~ColumnId{0} - 1;
constexpr ColumnId kRowIdColumn = ~ColumnId{0};

/// An expression that the engine has no kernel for. It is computed at most once a row, and only for the rows that are
/// left when a step first needs it. Its id is `kFirstComputedColumn` plus its place in `ScanRequest::computed`.
struct ComputedColumn {
  Kind kind = Kind::kInteger;
  /// Stored or computed columns; at least one.
  std::vector<ColumnId> inputs;
  std::function<Callback()> make_callback;
};

/// Only the first `limit` rows in this order are wanted. The scan may give more, and gives them in any order.
struct TopN {
  struct Key {
    ColumnId column = 0;
    SortOrder order;
  };

  std::vector<Key> keys;
  /// False if the query orders by more than `keys`, so that a tie may still win.
  bool complete = true;
  uint64_t limit = 0;
};

struct ScanRequest {
  std::shared_ptr<const Table> table;
  bool final = false;
  std::vector<ColumnId> outputs;
  std::vector<Conjunct> conjuncts;
  std::vector<ComputedColumn> computed;
  PrewherePlan plan;
  PruneOptions prune;

  // The next three let the scan give fewer rows than match. They may be set only if no conjunct stays above the scan.
  std::optional<TopN> top_n;
  /// The reader will stop after this many rows.
  std::optional<uint64_t> limit;
  /// Only counts, minima and maxima are taken of the outputs. So a granule that matches whole may give two rows from
  /// its metadata, whose weights add up to its rows.
  bool summarise = false;
  /// With `summarise`, the outputs that are keys of joins between the scan and the aggregate. A granule is summarised
  /// only if each of them is constant in it, so that the joins treat all its rows alike.
  std::set<ColumnId> join_keys;

  /// By position, the outputs that only these aggregates read. In a granule that can change none of them, such an
  /// output is NULL.
  std::map<size_t, std::vector<std::shared_ptr<RunningExtreme>>> extremes;

  /// Scans with one output, which fill a filter of `conjuncts` before this scan starts.
  struct Prerun {
    std::shared_ptr<RuntimeFilter> filter;
    std::shared_ptr<const ScanRequest> dimension;
  };
  std::vector<Prerun> preruns;

  Kind KindOf(ColumnId column) const {
    if (column >= kFirstInternalColumn) return Kind::kInteger;
    if (column >= kFirstComputedColumn) return computed[column - kFirstComputedColumn].kind;
    return table->schema->FindColumn(column)->kind;
  }
};

}  // namespace lamella
