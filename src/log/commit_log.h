#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/mutex.h"
#include "log/commit_queue.h"
#include "log/edit.h"
#include "log/log_reader.h"
#include "log/space_reserve.h"
#include "store/store.h"

namespace lamella {

/// The store failed, or the commit was interrupted, at a moment when it may have taken effect.
class CommitUnknown : public IoError {
 public:
  using IoError::IoError;
};

/// The database that a handle opened is no longer at its place. Another may be.
class DatabaseReplaced : public IoError {
 public:
  using IoError::IoError;
};

class ExpiringStore;

/// Commits to one database, and keeps its newest snapshot. Thread-safe. docs/format/log.md gives the rules that make
/// this safe while others commit and trim.
class CommitLog {
 public:
  using Plan = CommitPlan;
  using OnAdvance = std::function<void(const Snapshot& before, const Snapshot& after)>;

  /// Does no I/O. `on_advance` is called, under a lock, whenever `Current` changes.
  CommitLog(std::shared_ptr<Store> store, OnAdvance on_advance);
  CommitLog(const CommitLog&) = delete;
  CommitLog& operator=(const CommitLog&) = delete;
  ~CommitLog();

  /// Version 0, and empty, until there is a first entry.
  SnapshotPtr Current() const;
  /// Calls `use` under the lock that `on_advance` is called under.
  void WithCurrent(const std::function<void(const Snapshot&)>& use) const;
  /// Throws DatabaseReplaced.
  SnapshotPtr Refresh(IoContext& io);
  /// Refreshes only if the last refresh is older than `age`.
  SnapshotPtr Recent(std::chrono::microseconds age, IoContext& io);
  /// `version` must not be newer than `Current`. Throws SnapshotExpired.
  SnapshotPtr At(Version version, IoContext& io);
  /// The entries after `after`, up to `last`. Throws SnapshotExpired if some were trimmed.
  std::vector<LogEntry> Between(const Snapshot& after, const Snapshot& last, IoContext& io);
  LogEntry ReadEntry(Version version, IoContext& io) { return reader_.ReadEntry(version, io); }
  std::vector<LogEntry> ReadEntries(Version after, Version last, IoContext& io) {
    return reader_.ReadEntries(after, last, io);
  }

  /// Returns the new snapshot, or null if `plan` gave up. `may_stand` is true from just before an entry is written
  /// until it is surely lost. So however this ends, the edit's files may be removed only if that is false.
  /// With `may_share`, commits that wait together can get one entry, and `plan` can run on another of their threads.
  SnapshotPtr Commit(const Plan& plan, IoContext& io, bool& may_stand, bool may_share = false);
  /// For an edit that brings in no file.
  SnapshotPtr Commit(const Plan& plan, IoContext& io);
  /// On return the snapshot has a sound checkpoint.
  void EnsureCheckpoint(const Snapshot& snapshot, IoContext& io);

  const LogReader& reader() const { return reader_; }
  SpaceReserve& reserve() { return reserve_; }
  /// The store for parts to read from: it tells an expired snapshot from a lost file.
  std::shared_ptr<Store> part_store() const;

 private:
  /// Needs `mutex_`.
  void Advance(SnapshotPtr snapshot);
  [[noreturn]] void ThrowReplaced() const;
  /// Takes the `turn`, unless another commit takes this one along meanwhile. It then returns the new snapshot.
  SnapshotPtr AwaitTurn(const Plan& plan, std::unique_lock<IoMutex>& turn, IoContext& io, bool& may_stand);
  /// Whether an entry stands whose writer gave up on it. Throws CommitUnknown.
  bool Resolve(const CommitAttempt& attempt, IoContext& io);
  /// Completes the attempt's entry, and writes it.
  void Try(CommitAttempt& attempt, IoContext& io, bool& may_stand);
  /// Leaves `may_stand` false if another commit took the number.
  void Publish(const LogEntry& entry, const Snapshot& parent, IoContext& io, bool& may_stand);
  /// Makes an entry again after a failure, so that the number is durably taken, by it or another. False if that fails
  /// too and the entry is surely not there.
  bool Occupy(const std::string& path, const std::string& bytes, const Snapshot& parent, IoContext& io);
  /// Whether an entry whose parent is gone was written into a log that is not the parent's.
  bool IsStray(const LogEntry& entry, const Snapshot& parent, IoContext& io);
  /// What follows a commit. It ends the `turn`, and never throws: the commit stands.
  void Settle(const SnapshotPtr& committed, std::unique_lock<IoMutex>& turn, IoContext& io) noexcept;

  const std::shared_ptr<Store> store_;
  const std::shared_ptr<ExpiringStore> part_store_;
  const OnAdvance on_advance_;
  LogReader reader_;
  SpaceReserve reserve_;
  /// Makes this process's writers queue rather than race.
  IoMutex commit_mutex_;
  CommitQueue queue_;
  mutable Mutex mutex_;
  SnapshotPtr current_ = std::make_shared<const Snapshot>();
  SnapshotPtr last_past_;
  std::optional<std::chrono::steady_clock::time_point> refreshed_;
};

}  // namespace lamella
