// What planning knows of a table. All of it is estimates: no result depends on it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "plan/conjunct.h"
#include "store/store.h"

namespace lamella {

struct Table;

struct ColumnProfile {
  /// Stored bytes a row, if any part has measured them.
  std::optional<double> measured_bytes;
  /// Otherwise the type stands in: its width, 64 for a string, 128 for a nested value.
  double type_bytes = 8;

  double bytes() const { return measured_bytes.value_or(type_bytes); }
};

struct TableProfile {
  uint64_t rows = 0;
  /// Every column that the query reads.
  std::map<ColumnId, ColumnProfile> columns;
  /// The primary index's columns.
  std::vector<ColumnId> key;
  /// The share of rows that pass a test. Unset without statistics, and empty for a column that has none.
  std::function<std::optional<double>(ColumnId, const ValueTest&)> selectivity;

  bool HasSizes() const;
  /// The share of rows that meet all of `conjuncts`. Tests of one column are estimated together.
  double Selectivity(std::span<const Conjunct* const> conjuncts) const;
};

/// Looks at a few of the largest parts, and only at those that need no remote request. `type_bytes` names the columns.
/// The result refers to `table` and `io`.
TableProfile ProfileTable(const Table& table, const std::map<ColumnId, double>& type_bytes, bool use_statistics,
                          IoContext& io);

/// Empty without statistics.
std::optional<double> EstimateDistinct(const Table& table, ColumnId column, IoContext& io);

/// The distance from the least to the greatest value of a column of integers. Empty without bounds.
std::optional<double> EstimateSpan(const Table& table, ColumnId column, IoContext& io);

}  // namespace lamella
