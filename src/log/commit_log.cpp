#include "log/commit_log.h"

#include <algorithm>
#include <bit>
#include <exception>
#include <thread>
#include <utility>

#include "base/cancel.h"
#include "base/hash.h"
#include "log/expiring_store.h"
#include "log/log_codec.h"
#include "log/snapshot_builder.h"
#include "table/paths.h"

namespace lamella {
namespace {

constexpr Version kShortestCheckpointGap = 32;
constexpr Version kLongestCheckpointGap = 1024;
/// An interrupt would hide a commit's outcome, so it first gives the store this long to tell.
constexpr std::chrono::seconds kPatienceForOutcome(1);

/// A checkpoint's cost grows with the database, so a larger one takes fewer, and a commit's share stays small.
bool IsCheckpointDue(const Snapshot& snapshot) {
  if (snapshot.version % kShortestCheckpointGap != 0) return false;
  // A token takes a fraction of the bytes of a part or a table.
  size_t records = snapshot.objects.size();
  for (const auto& table : snapshot.tables) records += 1 + table->parts.size() + table->tokens.size() / 4;
  return snapshot.version % std::clamp(std::bit_floor(records / 16), kShortestCheckpointGap, kLongestCheckpointGap) ==
         0;
}

/// Whether the edit may borrow the reserve on a full disk.
bool OnlyRemoves(const Edit& edit) {
  return edit.put_objects.empty() && edit.counters.empty() &&
         std::ranges::all_of(edit.tables, [](const TableEdit& table) { return table.added.empty(); });
}

/// Unset if the snapshot is too much later to tell.
std::optional<bool> Includes(const Snapshot& latest, Version version, uint64_t id) {
  if (latest.version < version) return false;
  const uint64_t age = latest.version - version;
  if (age >= latest.commit_ids.size()) return std::nullopt;
  return latest.commit_ids[latest.commit_ids.size() - 1 - age] == id;
}

CancelCheck PatientCheck(const CancelCheck& check_cancel) {
  return
      [check_cancel, scoped = CancelScope::Current(), until = std::chrono::steady_clock::now() + kPatienceForOutcome] {
        if (std::chrono::steady_clock::now() < until) return;
        check_cancel();
        scoped();
      };
}

[[noreturn]] void ThrowUnknown(const std::exception& cause) {
  throw CommitUnknown(std::string("it is unknown whether the commit took effect: ") + cause.what());
}

[[noreturn]] void ThrowTrimmed(Version version) {
  throw SnapshotExpired("snapshot expired: the log no longer reaches back to version " + std::to_string(version));
}

}  // namespace

CommitLog::CommitLog(std::shared_ptr<Store> store, OnAdvance on_advance)
    : store_(std::move(store)),
      part_store_(std::make_shared<ExpiringStore>(store_, [this](IoContext& io) { return Refresh(io); })),
      on_advance_(std::move(on_advance)),
      reader_(store_, part_store_),
      reserve_(*store_) {}

CommitLog::~CommitLog() { part_store_->Detach(); }

std::shared_ptr<Store> CommitLog::part_store() const { return part_store_; }

SnapshotPtr CommitLog::Current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

void CommitLog::WithCurrent(const std::function<void(const Snapshot&)>& use) const {
  const std::scoped_lock lock(mutex_);
  use(*current_);
}

void CommitLog::Advance(SnapshotPtr snapshot) {
  if (snapshot->version <= current_->version) return;
  on_advance_(*current_, *snapshot);
  current_ = std::move(snapshot);
}

void CommitLog::ThrowReplaced() const {
  throw DatabaseReplaced("the database at " + store_->Locate("") +
                         " was removed or replaced while open: open it again");
}

SnapshotPtr CommitLog::Refresh(IoContext& io) {
  const auto now = std::chrono::steady_clock::now();
  const SnapshotPtr known = Current();
  const auto tail = reader_.ReadTail(*known, io);
  SnapshotPtr reloaded = tail ? nullptr : reader_.ReadLatest(*known, io);
  if (reloaded && !reloaded->MayDescendFrom(*known)) ThrowReplaced();
  const std::scoped_lock lock(mutex_);
  if (reloaded) {
    Advance(std::move(reloaded));
  } else if (!tail->empty() && tail->back().version > current_->version) {
    Advance(reader_.Applied(*current_, *tail));
  }
  refreshed_ = now;
  return current_;
}

SnapshotPtr CommitLog::Recent(std::chrono::microseconds age, IoContext& io) {
  {
    const std::scoped_lock lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (refreshed_ && std::chrono::duration_cast<std::chrono::microseconds>(now - *refreshed_) < age) return current_;
  }
  return Refresh(io);
}

SnapshotPtr CommitLog::At(Version version, IoContext& io) {
  {
    const std::scoped_lock lock(mutex_);
    if (current_->version == version) return current_;
    if (last_past_ && last_past_->version == version) return last_past_;
  }
  SnapshotPtr past;
  try {
    past = reader_.ReadVersion(version, *Current(), io);
    // Its last entry could be that of a slow writer, in the place of a trimmed one. The next entry then does not
    // follow.
    if (ReadEntry(version + 1, io).parent_id != past->commit_id()) ThrowTrimmed(version);
  } catch (const FileNotFound&) {
    ThrowTrimmed(version);
  }
  if (!Current()->MayDescendFrom(*past)) ThrowReplaced();
  const std::scoped_lock lock(mutex_);
  return last_past_ = past;
}

std::vector<LogEntry> CommitLog::Between(const Snapshot& after, const Snapshot& last, IoContext& io) {
  try {
    std::vector<LogEntry> entries = reader_.ReadEntries(after.version, last.version, io);
    if (entries.empty() || (Follows(entries, after) && entries.back().id == last.commit_id())) return entries;
  } catch (const FileNotFound&) {
    ThrowTrimmed(after.version);
  }
  ThrowTrimmed(after.version);
}

bool CommitLog::Occupy(const std::string& path, const std::string& bytes, const Snapshot& parent, IoContext& io) {
  try {
    store_->CreateIfAbsent(path, bytes);
    return true;
  } catch (const IoError&) {
    // A remote request that failed can still take effect later.
    if (store_->is_remote() || store_->Exists(path, io)) throw;
    if (parent.version > 0 && !reader_.HoldsParent(parent, nullptr, io)) throw;
    return false;
  }
}

bool CommitLog::IsStray(const LogEntry& entry, const Snapshot& parent, IoContext& io) {
  if (parent.version == 0) return false;
  // In its own log, the parent's entry goes only once a checkpoint includes it.
  while (true) {
    const std::vector<Version> checkpoints = reader_.ListVersions(kCheckpointFolder, io);
    try {
      if (!checkpoints.empty() && reader_.ReadCheckpoint(checkpoints.back(), io).MayDescendFrom(parent)) return false;
    } catch (const FileNotFound&) {
      continue;  // A newer one has replaced it.
    }
    // The number may be the other database's by now.
    return store_->Exists(EntryPath(entry.version), io) && ReadEntry(entry.version, io).id == entry.id;
  }
}

void CommitLog::Publish(const LogEntry& entry, const Snapshot& parent, IoContext& io, bool& may_stand) {
  const std::string path = EntryPath(entry.version);
  const std::string bytes = EncodeEntry(entry);
  io.check_cancel();
  IoContext patient{.check_cancel = PatientCheck(io.check_cancel)};
  const CancelScope scope(patient.check_cancel);
  std::exception_ptr failure;
  // Whether the entry stands. Unset if only the log can tell.
  const auto create = [&] {
    try {
      if (!store_->CreateIfAbsent(path, bytes)) return std::optional(false);
      if (reader_.HoldsParent(parent, &entry, patient)) return std::optional(true);
      return std::optional<bool>();
    } catch (const BadInput&) {
      failure = std::current_exception();
      return std::optional(false);
    } catch (const IoError&) {
      if (Occupy(path, bytes, parent, patient)) return std::optional<bool>();
      failure = std::current_exception();
      return std::optional(false);
    }
  };
  // If the parent is gone, the number may have been free only because its first entry was trimmed.
  const auto find_outcome = [&] {
    if (parent.version > 0 && !reader_.HoldsParent(parent, nullptr, patient) && IsStray(entry, parent, patient)) {
      store_->Remove(path);
      return false;
    }
    const std::optional<bool> included = Includes(*Refresh(patient), entry.version, entry.id);
    if (!included) throw IoError("the log has moved too far on to tell");
    return *included;
  };

  may_stand = true;
  try {
    const std::optional<bool> created = create();
    may_stand = created ? *created : find_outcome();
  } catch (const std::exception& error) {
    ThrowUnknown(error);
  }
  io.remote_requests += patient.remote_requests;
  if (may_stand) reader_.Remember(entry.version, bytes);
  if (failure) std::rethrow_exception(failure);
}

SnapshotPtr CommitLog::Commit(const Plan& plan, IoContext& io) {
  bool may_stand = false;
  return Commit(plan, io, may_stand);
}

bool CommitLog::Resolve(const CommitAttempt& attempt, IoContext& io) {
  try {
    bool stands = false;
    Publish(attempt.entry, *attempt.parent, io, stands);
    const std::optional<bool> included = Includes(*Refresh(io), attempt.entry.version, attempt.entry.id);
    if (!included) throw IoError("the log has moved too far on to tell");
    return *included;
  } catch (const CommitUnknown&) {
    throw;
  } catch (const std::exception& error) {
    ThrowUnknown(error);
  }
}

SnapshotPtr CommitLog::AwaitTurn(const Plan& plan, std::unique_lock<IoMutex>& turn, IoContext& io, bool& may_stand) {
  using enum CommitAttempt::Outcome;
  CommitQueue::Place place(queue_, plan);
  try {
    commit_mutex_.lock(io.check_cancel);
  } catch (const std::exception& interrupt) {
    const auto attempt = place.Leave();
    may_stand = attempt && attempt->outcome != kLost;
    if (!may_stand) throw;
    if (attempt->outcome != kStands) ThrowUnknown(interrupt);
    return attempt->planned;
  }
  turn = std::unique_lock(commit_mutex_, std::adopt_lock);
  const auto attempt = place.Leave();
  if (!attempt) return nullptr;
  may_stand = true;
  if (attempt->outcome == kUnknown) attempt->outcome = Resolve(*attempt, io) ? kStands : kLost;
  may_stand = attempt->outcome == kStands;
  return may_stand ? attempt->planned : nullptr;
}

void CommitLog::Try(CommitAttempt& attempt, IoContext& io, bool& may_stand) {
  const Snapshot& parent = *attempt.parent;
  LogEntry& entry = attempt.entry;
  entry.version = parent.version + 1;
  entry.id = HashBytes(UniqueName());
  entry.parent_id = parent.commit_id();
  entry.time = NowMicros();
  entry.identity = parent.identity.empty() ? UniqueName() : parent.identity;
  SnapshotBuilder builder(parent);
  builder.Apply(entry);
  attempt.planned = builder.Finish();
  if (const std::string problem = attempt.planned->FindNameProblem(parent); !problem.empty()) {
    throw Conflict("another transaction changed the catalog: " + problem);
  }
  if (!IsCheckpointDue(*attempt.planned)) entry.carried = reader_.EntriesToCarry(parent);
  const std::function<void()> publish = [&] { Publish(entry, parent, io, may_stand); };
  if (OnlyRemoves(entry.edit)) {
    reserve_.Lend(publish, io);
  } else {
    publish();
  }
}

SnapshotPtr CommitLog::Commit(const Plan& plan, IoContext& io, bool& may_stand, bool may_share) {
  using enum CommitAttempt::Outcome;
  may_stand = false;
  std::unique_lock<IoMutex> turn;
  if (!may_share) {
    commit_mutex_.lock(io.check_cancel);
    turn = std::unique_lock(commit_mutex_, std::adopt_lock);
  } else if (SnapshotPtr shared = AwaitTurn(plan, turn, io, may_stand)) {
    return shared;
  }
  for (uint64_t losses = 0;; ++losses) {
    io.check_cancel();
    const auto attempt = std::make_shared<CommitAttempt>();
    attempt->parent = Refresh(io);
    RequireFeaturesToWrite(*attempt->parent, *store_);
    std::optional<Edit> edit = plan(*attempt->parent);
    if (!edit) return nullptr;
    attempt->entry.edit = std::move(*edit);
    try {
      if (may_share) queue_.TakeAlong(attempt);
      Try(*attempt, io, may_stand);
    } catch (...) {
      if (!may_stand) attempt->outcome = kLost;
      throw;
    }
    attempt->outcome = may_stand ? kStands : kLost;
    if (may_stand) {
      Settle(attempt->planned, turn, io);
      return attempt->planned;
    }
    const uint64_t longest_pause = uint64_t{100} << std::min<uint64_t>(losses, 6);
    std::this_thread::sleep_for(std::chrono::microseconds(attempt->entry.id % longest_pause));
  }
}

void CommitLog::Settle(const SnapshotPtr& committed, std::unique_lock<IoMutex>& turn, IoContext& io) noexcept {
  try {
    {
      const std::scoped_lock lock(mutex_);
      Advance(committed);
    }
    turn.unlock();
    reserve_.Keep(io);
    if (IsCheckpointDue(*committed)) {
      const CancelScope scope(io.check_cancel);
      store_->CreateIfAbsent(CheckpointPath(committed->version), EncodeCheckpoint(*committed));
    }
  } catch (const std::exception&) {
    return;  // The next refresh reads the entry, and opening reads a longer tail until the next checkpoint.
  }
}

void CommitLog::EnsureCheckpoint(const Snapshot& snapshot, IoContext& io) {
  const std::string path = CheckpointPath(snapshot.version);
  const std::string bytes = EncodeCheckpoint(snapshot);
  while (!store_->CreateIfAbsent(path, bytes)) {
    try {
      Unseal(kCheckpointMagic, store_->ReadAll(path, FileClass::kLog, io).view(), path);
      return;
    } catch (const DamagedData&) {
      store_->Remove(path);
    } catch (const FileNotFound&) {
      ThrowTrimmed(snapshot.version);
    }
  }
}

}  // namespace lamella
