#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>

#include "base/process.h"
#include "log/commit_log.h"
#include "write/database.h"

namespace lamella {

/// One write: the files made for a commit that has yet to happen. Their names all start with the write's random id.
/// It removes those that no commit took. Thread-safe.
class Staging {
 public:
  Staging(Database& database, IoContext& io);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  std::string NewName();
  void Track(std::string path);
  /// Takes a part whose files are written.
  std::shared_ptr<const Part> Track(PartInfo info);
  Attachment Attach(TableId table, std::string bytes, FileClass use);
  /// Saves the part's bitmap, if it has one that is not saved.
  void SaveDeletes(TableId table, TablePart& part, IoContext& io);

  /// Long writes call this now and then, so that they see each fence before it is trimmed. Throws Conflict.
  void WatchFences(IoContext& io);
  /// `CommitLog::Commit`, which throws Conflict if clean-up fenced this write off.
  std::shared_ptr<const Snapshot> Commit(const CommitLog::Plan& plan, IoContext& io, bool may_share = false);

  /// Leaves the files for another process to commit. Returns a version up to which no fence names them.
  Version HandOver();
  /// The other side of `HandOver`. The files are never removed from here: the commit may be tried again.
  void TakeOver(std::span<const TablePart> parts, Version unfenced_at);

 private:
  void CheckFences(const Snapshot& latest, IoContext& io);

  Database& database_;
  const std::string id_;
  const std::shared_ptr<const void> registration_;
  const uint64_t generation_ = ProcessGeneration();
  std::atomic<uint64_t> names_ = 0;

  std::mutex mutex_;
  std::set<std::string, std::less<>> writes_;
  Version unfenced_at_;
  std::set<std::string> paths_;
};

/// In parallel on a remote store.
void RemoveFiles(Store& store, std::span<const std::string> paths, const CancelCheck& check_cancel);

}  // namespace lamella
