#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "index/index_probe.h"
#include "part/lazy.h"
#include "table/run_coverage.h"

namespace lamella {

/// Looks up some probes of one point index in a table's runs, each run when it is first asked and only once.
/// Thread-safe. The arguments must outlive it.
class RunLookups {
 public:
  RunLookups(const RunCoverage& coverage, std::span<const IndexProbe> probes, Store& store);

  const RunCoverage& coverage() const { return coverage_; }
  /// Whether asking the run makes no remote request.
  bool IsAtHand(size_t run);
  /// Asks the run now.
  void Fetch(size_t run, IoContext& io) { AnswerOf(run, io); }
  /// Where the part in that seat may hold a probe's values. Null if the run does not tell, so that the part's own
  /// filter must.
  const PointHits* Locate(RunCoverage::Seat seat, size_t probe, IoContext& io);
  /// How many runs were missing or damaged. Each counts in `IoContext::degraded` too.
  uint64_t failures() const { return failures_; }

 private:
  /// One for each probe.
  using Answer = std::vector<std::optional<OpenedRun::Hits>>;

  struct RunState {
    Lazy<bool> is_at_hand;
    Lazy<Answer> answer;
  };

  const Answer& AnswerOf(size_t run, IoContext& io);
  Answer Search(const OpenedRun& run, IoContext& io);

  const RunCoverage& coverage_;
  std::span<const IndexProbe> probes_;
  Store& store_;
  std::vector<RunState> runs_;
  std::atomic<uint64_t> failures_ = 0;
  const PointHits no_hits_;
};

}  // namespace lamella
