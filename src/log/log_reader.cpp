#include "log/log_reader.h"

#include <algorithm>
#include <exception>
#include <limits>
#include <ranges>
#include <unordered_map>

#include "base/parallel.h"
#include "log/log_codec.h"
#include "log/snapshot_builder.h"
#include "table/paths.h"

namespace lamella {
namespace {

constexpr size_t kRemoteEntryReaders = 16;
/// With more new entries than this, a checkpoint is the shorter way.
constexpr Version kLongestTail = 512;
constexpr size_t kRememberedTags = 8;
constexpr Version kAnyVersion = std::numeric_limits<Version>::max();
constexpr Version kLongestCarry = 256;
constexpr size_t kMostCarriedBytes = size_t{4} << 20;

/// How many entries one may hold: itself, and those just before it.
Version ReachOf(Version version) { return std::min(version & (~version + 1), kLongestCarry); }

SnapshotPtr SharingParts(Snapshot snapshot, const Snapshot& known) {
  for (const auto& known_table : known.tables) {
    const auto table = snapshot.FindTable(known_table->id);
    if (!table) continue;
    std::unordered_map<std::string_view, std::shared_ptr<const Part>> parts;
    for (const TablePart& part : known_table->parts) parts[part.name()] = part.part;
    auto shared = std::make_shared<Table>(*table);
    if (table->defined_at == known_table->defined_at && *table->schema == *known_table->schema) {
      shared->schema = known_table->schema;
    }
    shared->parts = {};
    for (TablePart part : table->parts) {
      const auto found = parts.find(part.name());
      if (found != parts.end() && found->second->info() == part.part->info()) part.part = found->second;
      shared->parts.push_back(std::move(part));
    }
    snapshot.PutTable(std::move(shared));
  }
  return std::make_shared<const Snapshot>(std::move(snapshot));
}

}  // namespace

bool Follows(const std::vector<LogEntry>& entries, const Snapshot& start) {
  uint64_t id = start.commit_id();
  return std::ranges::all_of(entries,
                             [&](const LogEntry& entry) { return entry.parent_id == std::exchange(id, entry.id); });
}

LogEntry LogReader::Decode(Version version, std::string_view bytes) const {
  const std::string location = store_->Locate(EntryPath(version));
  LogEntry entry = DecodeEntry(bytes, location, part_store_);
  if (entry.version != version) throw DamagedData::In(location, "it has another entry's number");
  return entry;
}

LogEntry LogReader::ReadEntry(Version version, IoContext& io) const {
  return Decode(version, store_->ReadAll(EntryPath(version), FileClass::kLog, io).view());
}

void LogReader::Unpack(Version version, std::string_view bytes, Version after, std::span<LogEntry> entries) {
  LogEntry entry = Decode(version, bytes);
  const std::vector<std::string> carried = std::exchange(entry.carried, {});
  entries[version - after - 1] = std::move(entry);
  for (Version i = 0, back = 1; i < carried.size() && back < ReachOf(version) && back < version - after;
       ++i, back *= 2) {
    if (entries[version - back - after - 1].version == 0) Unpack(version - back, carried[i], after, entries);
  }
}

std::vector<LogEntry> LogReader::ReadEntries(Version after, Version last, IoContext& io) {
  const bool is_remote = store_->is_remote();
  std::vector<LogEntry> entries;
  // In batches, so that a stray file with a huge number fails at the first gap and not for lack of memory.
  while (after + entries.size() < last) {
    const Version done = after + entries.size();
    const Version end = std::min(last, (done / kLongestTail + 2) * kLongestTail);
    entries.resize(end - after);
    // The first round trusts entries to carry all that they may, and the second reads what they did not.
    for (const bool leaps : {is_remote, false}) {
      std::vector<Version> wanted;
      for (Version version = end; version > done; version -= leaps ? ReachOf(version) : 1) {
        if (entries[version - after - 1].version == 0) wanted.push_back(version);
      }
      std::ranges::reverse(wanted);
      ParallelFor(Executor::kIo, wanted.size(), is_remote ? kRemoteEntryReaders : 1, [&](size_t i) {
        const Buffer bytes = store_->ReadAll(EntryPath(wanted[i]), FileClass::kLog, io);
        const Version floor = leaps ? done : wanted[i] - 1;
        Unpack(wanted[i], bytes.view(), floor, std::span(entries).subspan(floor - after));
        if (is_remote && wanted[i] + ReachOf(wanted[i]) > last) Remember(wanted[i], std::string(bytes.view()));
      });
    }
  }
  return entries;
}

void LogReader::Remember(Version version, std::string bytes) {
  if (!store_->is_remote() || bytes.size() > kMostCarriedBytes) return;
  const std::scoped_lock lock(mutex_);
  to_carry_[version] = std::move(bytes);
  const Version newest = to_carry_.rbegin()->first;
  std::erase_if(to_carry_, [&](const auto& kept) { return kept.first + ReachOf(kept.first) <= newest; });
}

std::vector<std::string> LogReader::EntriesToCarry(const Snapshot& parent) {
  const Version version = parent.version + 1;
  std::vector<std::string> carried;
  size_t bytes = 0;
  const std::scoped_lock lock(mutex_);
  for (Version back = 1; back < ReachOf(version) && back <= parent.commit_ids.size(); back *= 2) {
    const auto kept = to_carry_.find(version - back);
    if (kept == to_carry_.end() || IdOfEntry(kept->second) != parent.commit_ids[parent.commit_ids.size() - back] ||
        (bytes += kept->second.size()) > kMostCarriedBytes) {
      break;
    }
    carried.push_back(kept->second);
  }
  return carried;
}

Snapshot LogReader::ReadCheckpoint(Version version, IoContext& io) const {
  const std::string path = CheckpointPath(version);
  Snapshot snapshot =
      DecodeCheckpoint(store_->ReadAll(path, FileClass::kLog, io).view(), store_->Locate(path), part_store_);
  if (snapshot.version != version) throw DamagedData::In(store_->Locate(path), "it has another checkpoint's number");
  return snapshot;
}

std::vector<Version> LogReader::ListVersions(const std::string& folder, IoContext& io) const {
  std::vector<Version> versions;
  for (const FileEntry& file : store_->List(folder, "", io)) {
    if (const auto version = VersionOfPath(file.path)) versions.push_back(*version);
  }
  return versions;
}

LogReader::Listing LogReader::ListEntries(Version first, IoContext& io) const {
  Listing listing;
  for (FileEntry& file : store_->List(kLogFolder, first == 0 ? "" : EntryPath(first - 1), io)) {
    const std::optional<Version> version = VersionOfPath(file.path);
    if (!version) continue;
    listing.last = *version;
    listing.tags[*version] = std::move(file.tag);
  }
  return listing;
}

bool LogReader::HasEntryOf(const Snapshot& snapshot, IoContext& io) const {
  try {
    return IdOfEntry(store_->Read(EntryPath(snapshot.version), 0, kEntryHeadBytes, FileClass::kLog, io).view()) ==
           snapshot.commit_id();
  } catch (const FileNotFound&) {
    return false;
  } catch (const DamagedData&) {
    return false;
  }
}

void LogReader::RememberTag(const Listing& listing, Version version, uint64_t id) {
  const auto listed = listing.tags.find(version);
  if (listed == listing.tags.end() || listed->second.empty()) return;
  const std::scoped_lock lock(mutex_);
  seen_[version] = {id, listed->second};
  if (seen_.size() > kRememberedTags) seen_.erase(seen_.begin());
}

bool LogReader::IsListed(const Listing& listing, const Snapshot& snapshot, IoContext& io) {
  const auto listed = listing.tags.find(snapshot.version);
  if (listed == listing.tags.end()) return false;
  {
    const std::scoped_lock lock(mutex_);
    const auto seen = seen_.find(snapshot.version);
    if (seen != seen_.end() && seen->second == std::pair(snapshot.commit_id(), listed->second)) return true;
  }
  if (!HasEntryOf(snapshot, io)) return false;
  RememberTag(listing, snapshot.version, snapshot.commit_id());
  return true;
}

bool LogReader::HoldsParent(const Snapshot& parent, const LogEntry* child, IoContext& io) {
  if (!store_->is_remote() || child == nullptr) return HasEntryOf(parent, io);
  // A listing costs one request too, and gives the new entry's tag for the next check of freshness.
  const Listing listing = ListEntries(parent.version, io);
  if (!IsListed(listing, parent, io)) return false;
  RememberTag(listing, child->version, child->id);
  return true;
}

std::optional<std::vector<LogEntry>> LogReader::ReadTail(const Snapshot& known, IoContext& io) {
  if (known.version == 0) return std::nullopt;
  const bool remote = store_->is_remote();
  const Listing listing = remote ? ListEntries(known.version, io) : Listing();
  Version last = std::max(listing.last, known.version);
  while (!remote && last - known.version <= kLongestTail && store_->Exists(EntryPath(last + 1), io)) ++last;
  if (last - known.version > kLongestTail) return std::nullopt;
  try {
    std::vector<LogEntry> entries = ReadEntries(known.version, last, io);
    // Trimming goes upwards, so while the known entry is there, no later one has gone.
    if (!Follows(entries, known) || !(remote ? IsListed(listing, known, io) : HasEntryOf(known, io))) {
      return std::nullopt;
    }
    if (!entries.empty()) RememberTag(listing, last, entries.back().id);
    return entries;
  } catch (const FileNotFound&) {
    return std::nullopt;
  } catch (const DamagedData&) {
    return std::nullopt;  // A checkpoint may lead past it.
  }
}

SnapshotPtr LogReader::Applied(const Snapshot& start, const std::vector<LogEntry>& entries) const {
  SnapshotBuilder builder(start);
  for (const LogEntry& entry : entries) {
    try {
      if (entry.version > start.version) builder.Apply(entry);
    } catch (const DamagedData& error) {
      throw DamagedData::In(store_->Locate(EntryPath(entry.version)), error.what());
    }
  }
  return builder.Finish();
}

Snapshot LogReader::SoundCheckpoint(const std::vector<Version>& checkpoints, Version limit, std::exception_ptr& damage,
                                    IoContext& io) const {
  for (size_t left = checkpoints.size(); left > 0; --left) {
    try {
      if (checkpoints[left - 1] <= limit) return ReadCheckpoint(checkpoints[left - 1], io);
    } catch (const DamagedData&) {
      if (!damage) damage = std::current_exception();
    }
  }
  return {};
}

SnapshotPtr LogReader::Replay(const std::vector<Version>& checkpoints, std::optional<Version> version, IoContext& io) {
  std::exception_ptr damage;
  Snapshot start;
  Listing listing;
  // The listing starts at the newest checkpoint, in the hope that it is sound.
  const Version likely = checkpoints.empty() ? 0 : checkpoints.back();
  ParallelFor(Executor::kIo, version ? 1 : 2, store_->is_remote() && likely > 0 ? 2 : 1, [&](size_t task) {
    if (task == 0) start = SoundCheckpoint(checkpoints, version.value_or(kAnyVersion), damage, io);
    if (task == 1) listing = ListEntries(likely, io);
  });
  if (!version && start.version != likely) listing = ListEntries(start.version, io);
  // The newest entry is never trimmed. A copy whose log/ was taken before its checkpoints/ may end early, but not
  // empty.
  if (!version && !checkpoints.empty() && listing.last == 0 && ListEntries(0, io).last == 0) {
    throw DamagedData(
        store_->Locate(kLogFolder) + " is missing or empty, so the commits after the last checkpoint are lost",
        store_->Locate(kLogFolder));
  }
  const Version last = version.value_or(std::max(listing.last, checkpoints.empty() ? 0 : checkpoints.back()));
  try {
    SnapshotPtr snapshot = Applied(start, ReadEntries(start.version, last, io));
    RememberTag(listing, last, snapshot->commit_id());
    return snapshot;
  } catch (const FileNotFound&) {
    if (damage) std::rethrow_exception(damage);
    throw;
  }
}

SnapshotPtr LogReader::ReadVersion(Version version, const Snapshot& known, IoContext& io) {
  return SharingParts(*Replay(ListVersions(kCheckpointFolder, io), version, io), known);
}

SnapshotPtr LogReader::ReadLatest(const Snapshot& known, IoContext& io) {
  for (std::vector<Version> checkpoints = ListVersions(kCheckpointFolder, io);;) {
    std::string problem;
    std::string file;
    try {
      return SharingParts(*Replay(checkpoints, std::nullopt, io), known);
    } catch (const FileNotFound& error) {
      problem = std::string("the commit log has a gap: ") + error.what();
      file = error.file();
    } catch (const DamagedData& error) {
      problem = error.what();
      file = error.file();
    }
    // A trim takes only what a checkpoint has made needless. So a failure is real if they are the same after it.
    const std::vector<Version> before = std::exchange(checkpoints, ListVersions(kCheckpointFolder, io));
    if (before != checkpoints) continue;
    if (const Version sound = ReadLastSound(io)->version; sound > 0) {
      problem += ". Restore it from a backup, or give up the commits after " + std::to_string(sound) +
                 " by attaching once with the option ROLL_BACK_TO " + std::to_string(sound);
    }
    throw DamagedData(problem, file);
  }
}

SnapshotPtr LogReader::ReadLastSound(IoContext& io) const {
  std::exception_ptr damage;
  auto sound =
      std::make_shared<const Snapshot>(SoundCheckpoint(ListVersions(kCheckpointFolder, io), kAnyVersion, damage, io));
  try {
    while (true) sound = Applied(*sound, {ReadEntry(sound->version + 1, io)});
  } catch (const FileNotFound&) {
    return sound;
  } catch (const DamagedData&) {
    return sound;
  }
}

}  // namespace lamella
