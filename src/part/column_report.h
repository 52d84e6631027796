#pragma once

#include <set>
#include <string>
#include <vector>

#include "part/part.h"

namespace lamella {

/// How one part stores a column, one of its subcolumns, or the tail of either.
struct ColumnReport {
  /// Empty for the column itself, whose bytes include all that is under it.
  std::vector<std::string> keys;
  bool is_tail = false;
  uint64_t bytes = 0;
  /// The rows in which a column is not NULL, or a subcolumn's key is there. Not counted for a tail.
  uint64_t present_rows = 0;
  /// Of a few granules, spread over the part.
  std::set<std::string> encodings;
};

/// Empty if the part lacks the column. Parents come first.
std::vector<ColumnReport> ReportColumn(const Part& part, ColumnId column, IoContext& io);

}  // namespace lamella
