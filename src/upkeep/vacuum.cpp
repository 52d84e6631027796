#include "upkeep/vacuum.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <unordered_set>
#include <utility>

#include "base/cancel.h"
#include "base/hash.h"
#include "log/commit_log.h"
#include "table/paths.h"
#include "write/registry.h"
#include "write/staging.h"
#include "write/tokens.h"

namespace lamella {
namespace {

/// However short the grace period, clean-up does not start by itself more often.
constexpr std::chrono::microseconds kShortestCleanUpPeriod = std::chrono::seconds(1);
constexpr std::chrono::microseconds kCleanUpPeriodWithHistory = std::chrono::hours(1);

/// A file that is dated this much after the store's present was dated by a wrong clock.
constexpr std::chrono::minutes kClockSlack(10);
constexpr std::string_view kClockProbe = "log/clock-";

class Cleaner {
 public:
  Cleaner(Database& database, std::chrono::microseconds grace_period, const CancelCheck& check_cancel)
      : database_(database), store_(*database.store()), log_(database.log()), grace_period_(grace_period) {
    io_.check_cancel = check_cancel;
  }

  /// Throws SnapshotExpired if another clean-up overtook this one.
  VacuumResult Run() {
    const CancelScope scope(io_.check_cancel);
    const auto horizon = FindHorizon();
    std::vector<FileEntry> garbage = OldFiles();
    std::unordered_set<std::string> needed;
    for (const auto& table : horizon->tables) {
      for (TableFile& file : FilesOf(*table)) needed.insert(std::move(file.path));
    }
    Snapshot seen = *horizon;
    const auto spare_needed = [&](const Snapshot& latest) {
      for (const LogEntry& entry : log_.Between(seen, latest, io_)) {
        for (std::string& path : FilesOf(entry.edit)) needed.insert(std::move(path));
      }
      seen = latest;
      std::erase_if(garbage, [&](const FileEntry& file) { return needed.contains(file.path); });
    };
    // Most of the reading happens here, where it holds up no commit.
    spare_needed(*log_.Refresh(io_));
    const CommitLog::Plan fence = [&](const Snapshot& latest) -> std::optional<Edit> {
      if (latest.history_retention > grace_period_.count()) throw SnapshotExpired("the retention has just grown");
      spare_needed(latest);
      if (garbage.empty() && !IsCleanUpDue(latest, database_.options().grace_period)) return std::nullopt;
      std::set<std::string> writes;
      for (const FileEntry& file : garbage) writes.emplace(WriteOfPath(file.path));
      return Edit{.tables = ForgetExpiredTokens(latest, NowMicros()),
                  .fence = Fence{latest.fenced_at, {writes.begin(), writes.end()}, horizon->version}};
    };
    try {
      log_.Commit(fence, io_);
    } catch (const DiskFull&) {
      RemoveOnceCommitted(garbage, horizon->version);
      log_.Commit(fence, io_);
    }
    Remove(garbage);
    TrimLog(*horizon);
    log_.reserve().Keep(io_);
    return result_;
  }

 private:
  /// A period of zero takes everything, whatever the store's clock says.
  bool IsOld(const FileEntry& file) const {
    return grace_period_.count() == 0 ||
           std::chrono::duration_cast<std::chrono::microseconds>(store_time_ - file.modified) >= grace_period_;
  }

  bool IsMisdated(const FileEntry& file) const { return file.modified > store_time_ + kClockSlack; }

  /// Files are dated by the store's clock, so their age must be too. An empty file is made to read it.
  void ListEntriesAndReadClock() {
    if (grace_period_.count() == 0) {
      entries_ = store_.List(kLogFolder, "", io_);
      return;
    }
    const std::string probe = std::string(kClockProbe) + UniqueName();
    log_.reserve().Lend(
        [&] {
          store_.Remove(probe);
          store_.Create(probe, FileClass::kLog)->Finish();
        },
        io_);
    entries_ = store_.List(kLogFolder, "", io_);
    store_.Remove(probe);
    const auto listed = std::ranges::find(entries_, probe, &FileEntry::path);
    if (listed == entries_.end()) throw SnapshotExpired("another clean-up overtook this one");
    store_time_ = listed->modified;
  }

  void Remove(const std::vector<FileEntry>& files) {
    std::vector<std::string> paths;
    for (const FileEntry& file : files) {
      paths.push_back(file.path);
      ++result_.files;
      result_.bytes += file.bytes;
    }
    RemoveFiles(store_, paths, io_.check_cancel);
  }

  /// Makes room for the fence. These files need none: their writes have committed already, and cannot do so again.
  void RemoveOnceCommitted(std::vector<FileEntry>& garbage, Version horizon) {
    std::unordered_set<std::string> committed;
    for (const FileEntry& checkpoint : checkpoints_) {
      const std::optional<Version> version = VersionOfPath(checkpoint.path);
      if (!version) continue;
      const Snapshot oldest = log_.reader().ReadCheckpoint(*version, io_);
      for (const auto& table : oldest.tables) {
        for (TableFile& file : FilesOf(*table)) committed.insert(std::move(file.path));
      }
      break;
    }
    for (const FileEntry& entry : entries_) {
      const std::optional<Version> version = VersionOfPath(entry.path);
      if (!version || *version > horizon) continue;
      for (std::string& path : FilesOf(log_.ReadEntry(*version, io_).edit)) committed.insert(std::move(path));
    }
    const auto unfenced =
        std::ranges::partition(garbage, [&](const FileEntry& file) { return !committed.contains(file.path); });
    Remove({unfenced.begin(), unfenced.end()});
    garbage.erase(unfenced.begin(), unfenced.end());
  }

  /// The oldest snapshot that anyone may still use.
  std::shared_ptr<const Snapshot> FindHorizon() {
    const auto latest = log_.Refresh(io_);
    grace_period_ = std::max(grace_period_, std::chrono::microseconds(latest->history_retention));
    ListEntriesAndReadClock();
    checkpoints_ = store_.List(kCheckpointFolder, "", io_);
    Version horizon = 1;
    // Commits happen in order, so none that follows a young one is old, whatever its date says.
    for (const FileEntry& entry : entries_) {
      const std::optional<Version> version = VersionOfPath(entry.path);
      if (!version) continue;
      if (IsOld(entry)) {
        horizon = std::max(horizon, *version);
      } else if (!IsMisdated(entry)) {
        break;
      }
    }
    const std::set<Version> pinned = database_.registry().snapshots.All();
    horizon = std::min({horizon, latest->version, pinned.empty() ? horizon : std::max<Version>(1, *pinned.begin())});

    // An earlier clean-up may have gone further.
    std::set<Version> candidates{horizon};
    for (const FileEntry& checkpoint : checkpoints_) {
      const Version version = VersionOfPath(checkpoint.path).value_or(0);
      if (version > horizon && version <= latest->version) candidates.insert(version);
    }
    for (auto next = candidates.begin();;) {
      try {
        return log_.At(*next, io_);
      } catch (const SnapshotExpired&) {
        if (++next == candidates.end()) throw;
      }
    }
  }

  /// A write that is still adding files keeps all of them.
  std::vector<FileEntry> OldFiles() {
    std::vector<FileEntry> files = store_.List(kDataFolder, "", io_);
    std::set<std::string> active = database_.registry().writes.All();
    active.insert("");
    for (const FileEntry& file : files) {
      if (!IsOld(file)) active.emplace(WriteOfPath(file.path));
    }
    std::erase_if(files, [&](const FileEntry& file) { return active.contains(std::string(WriteOfPath(file.path))); });
    return files;
  }

  /// The checkpoint from which the log is kept, or 0. It is itself older than the grace period, so whoever copied
  /// checkpoints/ within that time has it, and finds the entries after it in log/.
  Version FirstKeptCheckpoint(const Snapshot& horizon) {
    if (grace_period_.count() == 0) {
      if (VersionOfPath(entries_.front().path).value_or(0) >= horizon.version) return 0;
      log_.EnsureCheckpoint(horizon, io_);
      return horizon.version;
    }
    for (auto next = checkpoints_.rbegin(); next != checkpoints_.rend(); ++next) {
      const Version version = VersionOfPath(next->path).value_or(0);
      if (version == 0 || version > horizon.version || !IsOld(*next)) continue;
      try {
        return log_.reader().ReadCheckpoint(version, io_).version;
      } catch (const DamagedData&) {
        continue;
      } catch (const FileNotFound&) {
        return 0;  // Another clean-up has gone further.
      }
    }
    return 0;
  }

  void TrimLog(const Snapshot& horizon) {
    const Version first_kept = entries_.empty() ? 0 : FirstKeptCheckpoint(horizon);
    // One at a time and upwards: readers and writers rely on it.
    for (const auto* files : {&checkpoints_, &entries_}) {
      for (const FileEntry& file : *files) {
        const bool is_left_probe = file.path.starts_with(kClockProbe) && IsOld(file);
        if (VersionOfPath(file.path).value_or(first_kept) >= first_kept && !is_left_probe) continue;
        io_.check_cancel();
        store_.Remove(file.path);
        ++result_.log_files;
      }
    }
  }

  Database& database_;
  Store& store_;
  CommitLog& log_;
  /// Or the retention of history, if that is longer.
  std::chrono::microseconds grace_period_;
  std::chrono::system_clock::time_point store_time_;
  VacuumResult result_;
  IoContext io_;
  std::vector<FileEntry> entries_;
  std::vector<FileEntry> checkpoints_;
};

}  // namespace

bool IsCleanUpDue(const Snapshot& snapshot, std::chrono::microseconds period) {
  const auto for_history = std::min(std::chrono::microseconds(snapshot.history_retention), kCleanUpPeriodWithHistory);
  const int64_t micros = std::max({period, for_history, kShortestCleanUpPeriod}).count();
  return snapshot.cleaned_through < snapshot.changed_at && std::abs(NowMicros() - snapshot.cleaned_time) > micros;
}

void CleanUpIfDue(Database& database, const CancelCheck& check_cancel) {
  // Writers whose clocks disagree would each find the other's clean-up long ago, after every commit.
  const auto now = std::chrono::steady_clock::now();
  const auto last = database.registry().cleaned.load();
  const auto since = std::chrono::duration_cast<std::chrono::microseconds>(now - last);
  if (last != decltype(last)() && since < std::max(database.options().grace_period, kShortestCleanUpPeriod)) return;
  IoContext io{.check_cancel = check_cancel};
  if (!IsCleanUpDue(*database.Latest(io), database.options().grace_period)) return;
  Vacuum(database, std::nullopt, check_cancel);
  database.registry().cleaned = now;
}

VacuumResult Vacuum(Database& database, std::optional<std::chrono::microseconds> grace_period,
                    const CancelCheck& check_cancel) {
  database.RequireWritable();
  if (grace_period && grace_period->count() < 0) throw BadInput("the grace period cannot be negative");
  constexpr int kAttempts = 8;
  for (int attempt = 1;; ++attempt) {
    try {
      return Cleaner(database, grace_period.value_or(database.options().grace_period), check_cancel).Run();
    } catch (const SnapshotExpired&) {
      if (attempt == kAttempts) throw;
    }
  }
}

}  // namespace lamella
