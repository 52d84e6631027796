#pragma once

#include <optional>
#include <vector>

#include "index/runs/run_builder.h"
#include "table/table.h"

namespace lamella {

/// Which runs of one point index answer for which parts of a table. The table's parts must outlive it. No I/O.
class RunCoverage {
 public:
  struct Seat {
    /// Positions in `runs()`, and among that run's members.
    size_t run = 0;
    size_t member = 0;
  };

  RunCoverage(const Table& table, IndexId index);

  const std::vector<OpenedRun>& runs() const { return runs_; }
  /// Empty if no run answers for the part at this position.
  const std::optional<Seat>& SeatOf(size_t part) const { return seats_[part]; }
  /// The positions of the parts that a run could cover, and that none names.
  const std::vector<size_t>& uncovered() const { return uncovered_; }

 private:
  std::vector<OpenedRun> runs_;
  std::vector<std::optional<Seat>> seats_;
  std::vector<size_t> uncovered_;
};

/// The part must have a filter of that index.
RunSources::Filter FilterOf(const TablePart& part, IndexId index);

/// Takes out the runs whose index or whose every part is gone.
void ForgetDeadRuns(Table& table);

}  // namespace lamella
