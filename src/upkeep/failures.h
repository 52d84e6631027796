#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <exception>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "table/snapshot.h"

namespace lamella {

/// One kind of upkeep of one table, or of the database.
struct UpkeepJob {
  /// Planning is the choosing of the other jobs. It fails only for lack of memory or of a thread.
  enum class Kind : uint8_t { kMerge, kPointRuns, kLakeFiles, kExpiry, kCleanUp, kPlanning };

  Kind kind = Kind::kCleanUp;
  /// Zero for clean-up and planning.
  TableId table = 0;
  /// Set only for a damaged part, which merges leave out.
  std::string damaged_part;

  std::strong_ordering operator<=>(const UpkeepJob&) const = default;
};

std::string_view NameOf(UpkeepJob::Kind kind);

struct UpkeepFailure {
  std::string error;
  /// The file that is damaged or absent, if one is.
  std::string file;
  /// In microseconds since 1970.
  int64_t time = 0;
  /// How often in a row it has failed. Zero once it has succeeded again.
  uint32_t repeats = 0;
  /// No other run of failures in this process has the same number.
  uint64_t episode = 0;
  std::chrono::steady_clock::time_point retry_at;
};

/// The last failure of each job, and how long the job rests after it: a second, and twice as long after each repeat, up
/// to about a minute. Not thread-safe.
class UpkeepFailures {
 public:
  void Record(const UpkeepJob& job, const std::exception& error);
  void RecordSuccess(const UpkeepJob& job);
  /// Ends every rest, and gives damaged parts another chance.
  void RetryNow();
  /// Forgets the failures of tables and parts that are gone.
  void KeepOnlyThoseIn(const Snapshot& snapshot);

  bool IsResting(const UpkeepJob& job) const;
  uint32_t RepeatsOf(const UpkeepJob& job) const;
  std::set<std::string> DamagedParts() const;
  const std::map<UpkeepJob, UpkeepFailure>& all() const { return failures_; }

  /// Whether users must be told: it has happened twice in a row, or it will not be tried again.
  static bool IsLasting(const UpkeepJob& job, const UpkeepFailure& failure);
  bool AnyIsLasting() const;

 private:
  std::map<UpkeepJob, UpkeepFailure> failures_;
};

}  // namespace lamella
