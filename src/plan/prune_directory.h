#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "plan/prune_report.h"
#include "table/run_coverage.h"
#include "table/table.h"

namespace lamella {

/// What every query needs of each part of a table, in flat arrays. Reaching into a part costs several cache misses,
/// which over thousands of parts is more than probing them does. Immutable.
class PruneDirectory {
 public:
  explicit PruneDirectory(const Table& table);
  /// Made once for each version of a table.
  static const PruneDirectory& Of(const Table& table) { return table.prune_directory.Get(table); }

  const PruneCounts& total() const { return total_; }
  /// One for each part, and null where it has none.
  std::span<const SecondaryIndex* const> PointIndexes(IndexId id) const { return point_indexes_.at(id); }
  /// Null if the index has no run.
  const RunCoverage* RunsOf(IndexId id) const {
    const auto found = runs_.find(id);
    return found == runs_.end() ? nullptr : &found->second;
  }

  /// Counts a choice of granules: `granules_of(part)` tells how many. Adds the tablets that have some to `list`, if
  /// given.
  template <class GranulesOf>
  PruneCounts Count(const GranulesOf& granules_of, std::vector<uint64_t>* list = nullptr) const {
    PruneCounts counts;
    std::vector<bool> seen(tablets_.size());
    for (size_t part = 0; part < tablet_of_part_.size(); ++part) {
      const uint64_t granules = granules_of(part);
      if (granules == 0) continue;
      ++counts.parts;
      counts.granules += granules;
      const size_t tablet = tablet_of_part_[part];
      if (seen[tablet]) continue;
      seen[tablet] = true;
      ++counts.tablets;
      if (list != nullptr) list->push_back(tablets_[tablet]);
    }
    return counts;
  }

 private:
  /// The number that EXPLAIN shows for each tablet that has parts.
  std::vector<uint64_t> tablets_;
  /// Positions in `tablets_`.
  std::vector<size_t> tablet_of_part_;
  PruneCounts total_;
  std::map<IndexId, std::vector<const SecondaryIndex*>> point_indexes_;
  std::map<IndexId, RunCoverage> runs_;
};

/// `table` with a schema that differs only by added paths.
std::shared_ptr<const Table> WithMoreColumns(const Table& table, std::shared_ptr<const TableSchema> schema);

}  // namespace lamella
