#pragma once

#include "adapter/catalog/table_entry.h"
#include "adapter/groups/scan_groups.h"
#include "adapter/paths/scan_columns.h"
#include "adapter/scan/markers.h"
#include "adapter/scan/settings.h"
#include "scan/scan_request.h"

namespace lamella::adapter {

struct JoinBuild;

inline constexpr std::string_view kScanFunction = "lamella_scan";
/// The virtual columns behind `kCommitColumn` and `kSequenceColumn`: BIGINTs that sort the rows of a replacing table in
/// their order of writing.
inline constexpr column_t kCommitColumnId = (uint64_t{1} << 63) + 2;
inline constexpr column_t kSequenceColumnId = kCommitColumnId + 1;

/// A condition that DuckDB has left to the scan.
struct TakenFilter {
  bool is_hint() const { return mark.role == WrittenMark::Role::kHint; }

  /// Its references are logical indexes of the scan's columns.
  std::shared_ptr<const Expression> expression;
  WrittenMark mark;
  Conjunct conjunct;
  bool needs_residual = false;
};

/// What is known of one scan, from binding to running.
struct ScanBindData : TableFunctionData {
  ScanBindData(LamellaTableEntry& scanned, std::shared_ptr<const Table> snapshot, bool is_final)
      : entry(scanned), table(std::move(snapshot)), columns(scanned, table), final(is_final) {}

  /// Null unless `op` scans a Lamella table.
  static ScanBindData* Of(LogicalOperator& op) {
    if (op.type != LogicalOperatorType::LOGICAL_GET) return nullptr;
    auto& get = op.Cast<LogicalGet>();
    const bool is_ours = get.function.GetName().GetIdentifierName() == kScanFunction && get.bind_data;
    return is_ours ? &get.bind_data->Cast<ScanBindData>() : nullptr;
  }

  ColumnId ColumnIdOf(column_t column) const {
    if (IsRowIdColumnId(column)) return kRowIdColumn;
    if (column == kCommitColumnId) return kCommitColumn;
    if (column == kSequenceColumnId) return kSequenceColumn;
    // A query that names no column, such as `SELECT 1 FROM t`, gets a virtual one whose values do not matter.
    return IsVirtualColumn(column) ? kRowIdColumn : columns.At(column).id;
  }

  /// A prepared statement is bound anew for each run, because this holds a snapshot and folded values of `now()`.
  bool SupportStatementCache() const override { return false; }
  bool Equals(const FunctionData& /*other*/) const override { return false; }

  LamellaTableEntry& entry;
  std::shared_ptr<const Table> table;
  ScanColumns columns;
  bool final;

  // Set by the passes before DuckDB optimizes.
  /// False if those passes did not run, as with `PRAGMA disable_optimizer`. The scan then takes no filters.
  bool optimizing = false;
  bool takes_filters = true;
  QuerySettings settings;
  /// The scan's place among those of its query, counting from 1.
  size_t number = 0;
  /// The written position of each condition that carries no `WrittenMark`. DuckDB may rewrite such a condition, so it
  /// is recognised by the columns that it reads, as logical indexes.
  std::map<std::set<idx_t>, uint32_t> written_positions;
  /// Whether an estimate of its rows can change the plan.
  bool wants_estimates = false;
  /// The logical indexes for which DuckDB may have bounds, and distinct counts.
  std::set<idx_t> bounded_columns;
  std::set<idx_t> counted_columns;

  std::vector<TakenFilter> filters;
  /// Worked out when first wanted.
  mutable std::optional<uint64_t> estimated_rows;
  mutable std::map<idx_t, unique_ptr<BaseStatistics>> statistics;

  // Set once DuckDB has optimized.
  std::shared_ptr<ScanRequest> request;
  /// What the scan gives in place of rows, if anything.
  std::vector<GroupOutput> groups;
  /// For each join whose very keys make a filter of this scan before it starts, that conjunct's position.
  std::map<const LogicalOperator*, size_t> filters_of_joins;
  /// The joins whose keys must be complete before the scan starts, and which DuckDB would not otherwise run first.
  std::vector<std::shared_ptr<JoinBuild>> waits;
};

}  // namespace lamella::adapter
