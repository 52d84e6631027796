#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/executor.h"
#include "base/mutex.h"
#include "upkeep/agenda.h"
#include "upkeep/failures.h"
#include "upkeep/run_upkeep.h"
#include "write/database.h"

namespace lamella {

/// Where one job stands.
struct UpkeepStatus {
  enum class State : uint8_t {
    kRunning,
    // The job is due, and waits because:
    kQueued,
    kResting,     ///< it has just failed;
    kStopped,     ///< of `Background::Stop`;
    kPaused,      ///< of `Background::Pause`;
    kNotWritten,  ///< this process has not written to the table;
    kDisabled,    ///< the handle is read-only, or has no background.
    /// Merges have not kept up of late, so writers were slowed.
    kBehind,
    /// Merges leave a damaged part out.
    kDamaged,
    /// Nothing is due. It is listed for its last failure.
    kIdle,
  };

  UpkeepJob job;
  /// Null if the job is the whole database's.
  std::shared_ptr<const Table> table;
  State state = State::kIdle;
  /// Of a running job, in microseconds since 1970.
  std::optional<int64_t> started;
  std::optional<UpkeepFailure> failure;
};

/// The work that a database handle does by itself: it merges the tables that it has written to, expires rows, and
/// cleans up. That takes one thread, which does no I/O while there is no work. A forked child starts its own at its
/// first commit. A job that fails is recorded, and tried again later.
class Background {
 public:
  explicit Background(Database& database);
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background();

  /// Abandons the running job and ends the thread.
  void Close();

  /// Wakes the thread. A short-lived process would close before that gets far, so whatever was already overdue in
  /// `before` is done here and now. Never throws: the commit stands.
  void AfterCommit(const Snapshot& before, std::span<const TableId> written, const CancelCheck& check_cancel);

  using OfferedJob = std::function<void(const CancelCheck&)>;
  /// Has the thread run `index_files` in a second or so, in place of any earlier offer for that lake.
  void Offer(TableId table, OfferedJob index_files);
  void Withdraw(TableId table);

  /// Stops merges and expiry, of one table or of all, and waits until none runs.
  void Stop(std::optional<TableId> table = std::nullopt);
  /// Also tries again at once whatever has failed.
  void Start(std::optional<TableId> table = std::nullopt);
  /// Keeps the thread off the table while the result lives.
  std::shared_ptr<const void> Pause(TableId table);
  /// Returns when nothing is left to do but what rests after a failure.
  void Wait(const CancelCheck& check_cancel = NeverCancel);

  /// The jobs that run, that are due, or that have failed. It looks at every part, but does no I/O.
  std::vector<UpkeepStatus> Report();
  /// The failures that users must be told of; see `UpkeepFailures::IsLasting`. Quick if there is none.
  std::vector<UpkeepStatus> LastingFailures();

 private:
  enum class Outcome : uint8_t { kDone, kPutOff };

  void Run();
  /// These four return whether they did anything.
  bool Step();
  bool Tend(TableId table);
  bool TendPointRuns(TableId table, RunEffort effort, const CancelCheck& check_abandoned);
  bool TryMerge(const Table& table, std::span<const TablePart> sources, const CancelCheck& check_cancel);
  void TakeOffers();
  /// Runs `work` unless the job rests, and records how it ended. Never throws.
  Outcome Attempt(const UpkeepJob& job, const CancelCheck& check_cancel,
                  const std::function<void(const CancelCheck&)>& work);
  /// Reports the job as running while the result lives.
  std::shared_ptr<const void> Announce(const UpkeepJob& job);
  void Expire(TableId table, const CancelCheck& check_cancel);
  void CleanUp(const CancelCheck& check_cancel);
  // In crowding.cpp.
  /// Needs the mutex. While a job takes long, it has a second thread do the small merges that are due.
  void AssistIfBehind();
  void Assist();
  void NoteSlowed(TableId table);
  /// Has a writer merge the tablets that were crowded `before` its commit, and wait if they stay far too full.
  void RelieveCrowding(TableId table, Version before, const CancelCheck& check_cancel);

  /// The parts that are being merged, or are damaged.
  std::set<std::string> BusyParts();
  std::set<UpkeepJob> DueJobs(const Snapshot& snapshot);
  /// Takes the mutex. In a forked child, it first forgets what the parent's threads were doing.
  std::unique_lock<Mutex> Lock();

  // These need the mutex.
  bool IsStopped(TableId table) const;
  void SetStopped(std::optional<TableId> table, bool stopped);
  UpkeepStatus::State WhyItWaits(const UpkeepJob& job) const;
  void StartThread();
  void Wake();
  void AwaitOff(std::optional<TableId> table, std::unique_lock<Mutex>& lock);

  Database& database_;
  const bool enabled_;
  std::atomic<bool> closing_ = false;
  std::atomic<bool> abandon_job_ = false;
  std::atomic<bool> abandon_assisting_ = false;
  std::atomic<bool> has_lasting_failure_ = false;

  Mutex mutex_;
  Signal changed_;
  uint64_t generation_;
  std::optional<Task> thread_;
  bool pending_ = false;
  bool busy_ = false;
  std::chrono::steady_clock::time_point next_tick_;
  /// Whether the thread has met a tick since it woke. It then postpones nothing.
  bool has_ticked_ = false;
  std::optional<TableId> working_on_;
  std::optional<Task> assistant_;
  bool is_assisting_ = false;
  std::optional<TableId> assisting_on_;
  std::map<TableId, std::chrono::steady_clock::time_point> slowed_at_;
  /// With when each started. Writers run jobs too.
  std::multiset<std::pair<UpkeepJob, int64_t>> running_;
  bool all_stopped_ = false;
  /// The tables that are the other way than `all_stopped_`.
  std::set<TableId> exceptions_;
  std::multiset<TableId> paused_;
  struct Offered {
    std::chrono::steady_clock::time_point due;
    OfferedJob job;
  };
  std::map<TableId, Offered> offers_;
  Agenda agenda_;
  UpkeepFailures failures_;
};

}  // namespace lamella
