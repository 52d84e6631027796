// Decides which conjuncts run inside a scan, and in what order.
#pragma once

#include <span>
#include <vector>

#include "plan/conjunct.h"
#include "plan/table_profile.h"

namespace lamella {

struct PrewhereSettings {
  bool optimize_move_to_prewhere = true;
  bool enable_multiple_prewhere_read_steps = true;
  bool allow_reorder_prewhere_conditions = true;
  bool move_primary_key_columns_to_end_of_prewhere = true;
  bool move_all_conditions_to_prewhere = true;
  bool use_statistics = true;
  bool adaptive_prewhere = true;
  /// The scan may aggregate the rows that its steps leave. This is no setting of the user's.
  bool feeds_aggregate = false;
};

struct Step {
  /// Positions among the scan's conjuncts. Each sees only the rows that those before it kept.
  std::vector<size_t> conjuncts;
  /// The columns that no earlier step reads.
  std::vector<ColumnId> new_columns;
  /// Stored bytes a row of all the columns that it tests.
  double bytes_per_row = 0;
  /// The rows expected to be left after it.
  double survivors = 0;
  double score = 0;
  /// `StepOrder` may neither move it nor move another step past it.
  bool pinned = false;
};

struct PrewherePlan {
  std::vector<Step> steps;
  /// The conjuncts that DuckDB runs above the scan, in written order. The scan still prunes by them.
  std::vector<size_t> above;
};

/// `profile` covers every column of `conjuncts`, and the query's output columns.
PrewherePlan PlanPrewhere(std::span<const Conjunct> conjuncts, const TableProfile& profile,
                          const PrewhereSettings& settings);

/// Every conjunct as a step of its own, in written order: for a scan with nothing above it.
PrewherePlan PlanAsWritten(std::span<const Conjunct> conjuncts);

}  // namespace lamella
