#include "upkeep/backup.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/cancel.h"
#include "base/file_checksum.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "log/commit_log.h"
#include "log/log_codec.h"
#include "table/paths.h"
#include "write/staging.h"

namespace lamella {
namespace {

constexpr uint64_t kBackupPieceBytes = uint64_t{4} << 20;
constexpr size_t kBackupCopiers = 4;
/// Each try keeps the files of the one before, so the next is shorter.
constexpr int kBackupAttempts = 4;

struct NeededFile {
  std::string path;
  uint64_t bytes = 0;
  /// Unset for an attachment, which ends in a checksum of its own, and for a pack.
  std::optional<uint64_t> checksum;
  /// Of a pack: the files in it that are needed.
  std::vector<const PartFile*> packed;
};

std::vector<NeededFile> FilesNeededBy(const Snapshot& snapshot) {
  std::vector<NeededFile> files;
  std::map<std::string, NeededFile> packs;
  for (const auto& table : snapshot.tables) {
    for (const TablePart& part : table->parts) {
      const PartInfo& info = part.part->info();
      std::map<std::string, std::optional<uint64_t>> checksums;
      const std::string pack = info.PathOfPack();
      for (const PartFile& file : info.files) {
        checksums[info.PathOf(file)] = file.checksum;
        if (!file.pack_offset) continue;
        packs.try_emplace(pack, NeededFile{pack, info.pack_bytes}).first->second.packed.push_back(&file);
      }
      for (const TableFile& file : FilesOf(part)) {
        if (file.path != pack) files.push_back({file.path, file.bytes, checksums[file.path]});
      }
    }
    for (const auto& run : table->runs) files.push_back({run->path, run->bytes, run->checksum});
  }
  for (auto& [path, pack] : packs) files.push_back(std::move(pack));
  return files;
}

/// Hands the file to `take` in pieces. Throws DamagedData if they are not what the log describes.
void ReadVerified(Store& store, const NeededFile& file, const std::function<void(std::string_view)>& take,
                  IoContext& io) {
  if (!file.packed.empty()) {
    const Buffer pack = store.Read(file.path, 0, file.bytes, FileClass::kLog, io);
    for (const PartFile* member : file.packed) {
      FileChecksum checksum;
      checksum.Add(pack.Slice(member->pack_offset.value_or(0), member->bytes).view());
      if (checksum.value() != member->checksum) throw DamagedData::In(store.Locate(file.path), "it fails its checksum");
    }
    take(pack.view());
    return;
  }
  if (!file.checksum) {
    const Buffer sealed = store.ReadAll(file.path, FileClass::kLog, io);
    Unseal(Attachment::kMagic, sealed.view(), store.Locate(file.path));
    take(sealed.view());
    return;
  }
  FileChecksum checksum;
  for (uint64_t offset = 0; offset < file.bytes; offset += kBackupPieceBytes) {
    io.check_cancel();
    const Buffer piece =
        store.Read(file.path, offset, std::min(kBackupPieceBytes, file.bytes - offset), FileClass::kLog, io);
    checksum.Add(piece.view());
    take(piece.view());
  }
  if (checksum.value() != *file.checksum) throw DamagedData::In(store.Locate(file.path), "it fails its checksum");
}

class BackupRun {
 public:
  BackupRun(Database& source, const std::shared_ptr<Store>& target, const MaintenanceOptions& options)
      : source_(source), target_(*target), reader_(target, target), options_(options) {
    io_.check_cancel = options.check_cancel;
  }

  /// Throws SnapshotExpired if another process cleaned up a file before it was copied.
  BackupResult Run() {
    // The open transaction keeps this process's own clean-up off the files.
    const auto transaction = source_.Begin(io_);
    const SnapshotPtr snapshot = transaction->View();
    RequireFeaturesToWrite(*snapshot, *source_.store());
    for (const FileEntry& file : target_.List(kDataFolder, "", io_)) held_files_[file.path] = file.bytes;
    const Version held_version = InspectTarget(*snapshot);

    const std::vector<NeededFile> files = FilesNeededBy(*snapshot);
    const BackupResult result = CopyAll(files);
    const Version version = std::max(snapshot->version, held_version + 1);
    Publish(*snapshot, version);
    RemoveEarlierBackup(files, version);
    return result;
  }

 private:
  [[noreturn]] void Refuse(const std::string& reason) const {
    throw BadInput("cannot back up to " + target_.Locate("") + ": " + reason + ". Choose an empty place");
  }

  /// The version of the backup that is there, or 0.
  Version InspectTarget(const Snapshot& snapshot) {
    const std::vector<Version> checkpoints = reader_.ListVersions(kCheckpointFolder, io_);
    Snapshot held;
    if (!reader_.ListVersions(kLogFolder, io_).empty()) {
      held = *reader_.ReadLatest({}, io_);
    } else if (!checkpoints.empty()) {
      held = reader_.ReadCheckpoint(checkpoints.back(), io_);
    } else {
      // Data without a log is what a first backup leaves when it is cut short.
      std::set<std::string> folders;
      for (const auto& table : snapshot.tables) folders.insert(FolderOfTable(table->id));
      for (const auto& [path, bytes] : held_files_) {
        if (!WriteOfPath(path).empty() && !folders.contains(path.substr(0, path.rfind('/')))) {
          Refuse("it holds data files of other tables");
        }
      }
      return 0;
    }
    // A database of format 1 has no identity yet, but its tables' ids are random too.
    bool is_ours = held.identity.empty() ? held.tables.empty() : held.identity == snapshot.identity;
    for (const auto& table : held.tables) is_ours = is_ours || (held.identity.empty() && snapshot.FindTable(table->id));
    if (!is_ours) Refuse("it holds another database");
    if (held.changed_at != 0) Refuse("it holds a database that has been written to, whose changes would be lost");
    return held.version;
  }

  bool IsHeldWhole(const NeededFile& file) {
    const auto held = held_files_.find(file.path);
    if (held == held_files_.end()) return false;
    try {
      ReadVerified(target_, file, [](std::string_view) {}, io_);
      if (held->second == file.bytes) return true;
    } catch (const DamagedData&) {
      target_.Forget(file.path);
    }
    target_.Remove(file.path);
    return false;
  }

  void Copy(const NeededFile& file) {
    const auto copy = target_.Create(file.path, FileClass::kLog);
    ReadVerified(*source_.log().part_store(), file, [&](std::string_view piece) { copy->Append(piece); }, io_);
    copy->Finish();
    ReadVerified(target_, file, [](std::string_view) {}, io_);
  }

  BackupResult CopyAll(const std::vector<NeededFile>& files) {
    uint64_t bytes = 0;
    for (const NeededFile& file : files) bytes += file.bytes;
    std::atomic<uint64_t> files_copied = 0;
    std::atomic<uint64_t> bytes_copied = 0;
    std::atomic<uint64_t> bytes_done = 0;
    ParallelFor(Executor::kIo, files.size(), kBackupCopiers, [&](size_t index) {
      const NeededFile& file = files[index];
      io_.check_cancel();
      if (!IsHeldWhole(file)) {
        Copy(file);
        ++files_copied;
        bytes_copied += file.bytes;
      }
      if (options_.progress)
        options_.progress(static_cast<double>(bytes_done += file.bytes) / static_cast<double>(bytes));
    });
    return {files_copied, bytes_copied, files.size(), bytes};
  }

  /// The checkpoint is the backup. Its `changed_at` of 0, which any write to it raises, is what marks it as one.
  void Publish(Snapshot snapshot, Version version) {
    const uint64_t id = HashBytes(UniqueName());
    snapshot.version = version;
    static_cast<Lineage&>(snapshot) = {
        .identity = snapshot.identity, .features = snapshot.features, .commit_ids = {id}};
    // A log needs a newest entry. This one follows no other, so it cannot stand in for a damaged checkpoint.
    const LogEntry entry{
        .version = version, .id = id, .parent_id = id, .time = NowMicros(), .identity = snapshot.identity};
    if (!target_.CreateIfAbsent(CheckpointPath(version), EncodeCheckpoint(snapshot)) ||
        !target_.CreateIfAbsent(EntryPath(version), EncodeEntry(entry))) {
      throw Conflict("another process wrote to " + target_.Locate("") + " during the backup");
    }
    reader_.ReadLatest({}, io_);
  }

  void RemoveEarlierBackup(const std::vector<NeededFile>& needed, Version version) {
    for (const NeededFile& file : needed) held_files_.erase(file.path);
    std::vector<std::string> paths;
    for (const auto& [path, bytes] : held_files_) {
      if (!WriteOfPath(path).empty()) paths.push_back(path);
    }
    for (const std::string folder : {kCheckpointFolder, kLogFolder}) {
      for (const FileEntry& file : target_.List(folder, "", io_)) {
        if (VersionOfPath(file.path).value_or(version) < version) target_.Remove(file.path);
      }
    }
    RemoveFiles(target_, paths, io_.check_cancel);
  }

  Database& source_;
  Store& target_;
  LogReader reader_;
  const MaintenanceOptions& options_;
  IoContext io_;
  /// The target's data files and their sizes, from before this run.
  std::map<std::string, uint64_t> held_files_;
};

}  // namespace

BackupResult Backup(Database& source, const std::shared_ptr<Store>& target, const MaintenanceOptions& options) {
  const CancelScope scope(options.check_cancel);
  for (int attempt = 1;; ++attempt) {
    try {
      return BackupRun(source, target, options).Run();
    } catch (const SnapshotExpired&) {
      if (attempt == kBackupAttempts) throw;
    }
  }
}

}  // namespace lamella
