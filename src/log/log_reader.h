#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "log/edit.h"
#include "store/store.h"

namespace lamella {

using SnapshotPtr = std::shared_ptr<const Snapshot>;

/// Turns the entries and checkpoints of one database into snapshots, while others add and trim them. Thread-safe.
/// docs/format/log.md gives the rules that it relies on.
class LogReader {
 public:
  /// The parts in its snapshots read from `part_store`.
  LogReader(std::shared_ptr<Store> store, std::shared_ptr<Store> part_store)
      : store_(std::move(store)), part_store_(std::move(part_store)) {}

  LogEntry ReadEntry(Version version, IoContext& io) const;
  /// The entries after `after`, up to `last`.
  std::vector<LogEntry> ReadEntries(Version after, Version last, IoContext& io);
  /// On a remote store, an entry whose number is a multiple of 2, 4, 8 … carries the entry 1, 2, 4 … before it, which
  /// may carry others. A tail of n entries so takes about log n requests. This gives those that are at hand.
  std::vector<std::string> EntriesToCarry(const Snapshot& parent);
  /// Keeps an entry's file for a later one to carry.
  void Remember(Version version, std::string bytes);
  Snapshot ReadCheckpoint(Version version, IoContext& io) const;
  /// The numbers of the files in `kLogFolder` or `kCheckpointFolder`, in order.
  std::vector<Version> ListVersions(const std::string& folder, IoContext& io) const;

  /// The entries after `known`. Unset if that is not the way on: it is version 0, the log was trimmed past it or is
  /// another database's, or they are too many.
  std::optional<std::vector<LogEntry>> ReadTail(const Snapshot& known, IoContext& io);
  /// Whether the log has the very entry that made `parent`. `child` is the next one, if it was just created.
  bool HoldsParent(const Snapshot& parent, const LogEntry* child, IoContext& io);
  /// Entries that `start` already includes are passed over.
  SnapshotPtr Applied(const Snapshot& start, const std::vector<LogEntry>& entries) const;

  /// Version 0 if there is no log. It shares with `known` the parts that are the same, with all that those have read.
  SnapshotPtr ReadLatest(const Snapshot& known, IoContext& io);
  /// Throws FileNotFound if the log does not reach back that far.
  SnapshotPtr ReadVersion(Version version, const Snapshot& known, IoContext& io);
  /// As far as a damaged log can be followed. Version 0 if nowhere.
  SnapshotPtr ReadLastSound(IoContext& io) const;

 private:
  struct Listing {
    Version last = 0;
    std::map<Version, std::string> tags;
  };

  LogEntry Decode(Version version, std::string_view bytes) const;
  /// Puts the entry, and those that it carries, in their places: `entries[0]` is the one after `after`.
  void Unpack(Version version, std::string_view bytes, Version after, std::span<LogEntry> entries);
  /// The entries from `first` on.
  Listing ListEntries(Version first, IoContext& io) const;
  bool HasEntryOf(const Snapshot& snapshot, IoContext& io) const;
  /// `HasEntryOf`, without a request if the listing shows the file that was seen before.
  bool IsListed(const Listing& listing, const Snapshot& snapshot, IoContext& io);
  void RememberTag(const Listing& listing, Version version, uint64_t id);
  /// The newest sound one up to `limit`, or version 0. `damage` gets the first failure.
  Snapshot SoundCheckpoint(const std::vector<Version>& checkpoints, Version limit, std::exception_ptr& damage,
                           IoContext& io) const;
  /// Up to `version`, or to the end of the log.
  SnapshotPtr Replay(const std::vector<Version>& checkpoints, std::optional<Version> version, IoContext& io);

  const std::shared_ptr<Store> store_;
  const std::shared_ptr<Store> part_store_;
  Mutex mutex_;
  /// The commit id and the store's tag of a few recent entries.
  std::map<Version, std::pair<uint64_t, std::string>> seen_;
  std::map<Version, std::string> to_carry_;
};

/// Whether each entry names the one before it as its parent, and the first names `start`.
bool Follows(const std::vector<LogEntry>& entries, const Snapshot& start);

}  // namespace lamella
