#include "write/staging.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"
#include "base/parallel.h"
#include "table/delete_bitmap.h"
#include "table/envelope.h"
#include "table/paths.h"
#include "write/registry.h"

namespace lamella {
namespace {

constexpr size_t kRemoteRemovers = 16;

std::shared_ptr<const Snapshot> RecentSnapshot(Database& database, IoContext& io) {
  return database.log().Recent(database.options().grace_period / 16, io);
}

[[noreturn]] void ThrowFenced() {
  throw Conflict("this write stalled for longer than the grace period, and clean-up took its files; run it again");
}

}  // namespace

Staging::Staging(Database& database, IoContext& io)
    : database_(database),
      id_(UniqueName()),
      registration_(database.registry().writes.Hold({id_})),
      writes_{id_},
      unfenced_at_(RecentSnapshot(database, io)->version) {}

Staging::~Staging() {
  // In a forked child, the files are still the parent's to commit.
  if (generation_ != ProcessGeneration()) return;
  try {
    RemoveFiles(*database_.store(), std::vector(paths_.begin(), paths_.end()), NeverCancel);
  } catch (const std::exception&) {
    return;  // Clean-up finds what is left.
  }
}

std::string Staging::NewName() { return id_ + "-" + std::to_string(++names_); }

void Staging::Track(std::string path) {
  const std::scoped_lock lock(mutex_);
  paths_.insert(std::move(path));
}

std::shared_ptr<const Part> Staging::Track(PartInfo info) {
  for (const PartFile& file : info.files) Track(file.pack_offset ? info.PathOfPack() : info.PathOf(file));
  return std::make_shared<const Part>(database_.log().part_store(), std::move(info));
}

Attachment Staging::Attach(TableId table, std::string bytes, FileClass use) {
  if (bytes.size() <= Attachment::kMostInlineBytes) return {.inline_bytes = std::move(bytes)};
  const std::string sealed = Seal(Attachment::kMagic, bytes);
  const std::string path = FolderOfTable(table) + "/" + NewName() + ".rows";
  Track(path);
  const auto file = database_.store()->Create(path, use);
  file->Append(sealed);
  file->Finish();
  return {.path = path, .file_bytes = sealed.size()};
}

void Staging::SaveDeletes(TableId table, TablePart& part, IoContext& io) {
  SaveDeleteLayer(part, [&](std::string bytes) { return Attach(table, std::move(bytes), FileClass::kIndex); }, io);
}

void Staging::CheckFences(const Snapshot& latest, IoContext& io) {
  const std::scoped_lock lock(mutex_);
  const bool has_files = names_ > 0 || writes_.size() > 1;
  for (Version version = latest.fenced_at; has_files && version > unfenced_at_;) {
    std::optional<Fence> fence;
    try {
      fence = database_.log().ReadEntry(version, io).edit.fence;
    } catch (const FileNotFound&) {
      ThrowFenced();
    }
    if (!fence || fence->previous >= version ||
        std::ranges::any_of(fence->writes, [&](const std::string& write) { return writes_.contains(write); })) {
      ThrowFenced();
    }
    version = fence->previous;
  }
  unfenced_at_ = std::max(unfenced_at_, latest.version);
}

void Staging::WatchFences(IoContext& io) { CheckFences(*RecentSnapshot(database_, io), io); }

std::shared_ptr<const Snapshot> Staging::Commit(const CommitLog::Plan& plan, IoContext& io, bool may_share) {
  std::vector<std::string> taken;
  bool may_stand = false;
  // However the commit ends, its files stay unless it is surely lost.
  const auto keep_taken = [&] {
    const std::scoped_lock lock(mutex_);
    for (const std::string& path : taken) paths_.erase(path);
  };
  try {
    auto committed = database_.log().Commit(
        [&](const Snapshot& latest) {
          CheckFences(latest, io);
          std::optional<Edit> edit = plan(latest);
          if (edit) taken = FilesOf(*edit);
          return edit;
        },
        io, may_stand, may_share);
    if (may_stand) keep_taken();
    return committed;
  } catch (...) {
    if (may_stand) keep_taken();
    throw;
  }
}

Version Staging::HandOver() {
  const std::scoped_lock lock(mutex_);
  paths_.clear();
  return unfenced_at_;
}

void Staging::TakeOver(std::span<const TablePart> parts, Version unfenced_at) {
  const std::scoped_lock lock(mutex_);
  unfenced_at_ = std::min(unfenced_at_, unfenced_at);
  for (const TablePart& part : parts) {
    for (const TableFile& file : FilesOf(part)) writes_.emplace(WriteOfPath(file.path));
  }
}

void RemoveFiles(Store& store, std::span<const std::string> paths, const CancelCheck& check_cancel) {
  ParallelFor(Executor::kIo, paths.size(), store.is_remote() ? kRemoteRemovers : 1, [&](size_t index) {
    check_cancel();
    store.Remove(paths[index]);
  });
}

}  // namespace lamella
