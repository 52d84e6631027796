// The commits of one process that wait for their turn. Whoever has the turn takes some of them into its own entry.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "base/mutex.h"
#include "base/process.h"
#include "log/edit.h"

namespace lamella {

/// Gives the edit to commit on top of a snapshot, or nothing to give up. It is called again after each lost race.
using CommitPlan = std::function<std::optional<Edit>(const Snapshot& latest)>;

/// One try at writing an entry.
struct CommitAttempt {
  enum class Outcome : uint8_t { kUnknown, kStands, kLost };

  std::shared_ptr<const Snapshot> parent;
  LogEntry entry;
  std::shared_ptr<const Snapshot> planned;
  std::atomic<Outcome> outcome = Outcome::kUnknown;
};

/// Thread-safe.
class CommitQueue {
  struct Waiter;

 public:
  /// A place in the queue. While it lasts, another thread may call `plan`, in this thread's `CancelScope`.
  class Place {
   public:
    Place(CommitQueue& queue, const CommitPlan& plan);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() { Withdraw(); }

    /// Ends the waiting. Returns the latest attempt that took the edit in, or null. Throws what the plan threw.
    std::shared_ptr<CommitAttempt> Leave();

   private:
    void Withdraw();

    CommitQueue& queue_;
    std::shared_ptr<Waiter> waiter_;
  };

  /// Adds to the attempt's edit those of the waiting commits that `Combine` with it.
  void TakeAlong(const std::shared_ptr<CommitAttempt>& attempt);

 private:
  struct Waiter {
    /// Held while the plan runs.
    std::mutex mutex;
    /// Null once the commit has left, has failed, or is known to need an entry of its own.
    const CommitPlan* plan = nullptr;
    CancelCheck check_cancel;
    uint64_t generation = ProcessGeneration();
    std::shared_ptr<CommitAttempt> attempt;
    std::exception_ptr error;
  };

  Mutex mutex_;
  std::list<std::shared_ptr<Waiter>> waiters_;
};

}  // namespace lamella
