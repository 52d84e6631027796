// All of the engine's I/O goes through a Store.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/error.h"

namespace lamella {

class MemoryAccount;

/// On whose behalf I/O happens: one table scan, one merge. Threads may share it.
struct IoContext {
  /// Bytes of the column blocks that were needed, whether or not a cache had them.
  std::atomic<uint64_t> bytes_read = 0;
  std::atomic<uint64_t> remote_requests = 0;
  /// Bytes of results that came from other machines.
  /// Index answers that became "maybe" because the index was missing, damaged or not at hand.
  std::atomic<uint64_t> degraded = 0;
  /// False for work that reads each block once, so that it does not push out what queries use.
  bool fill_cache = true;
  CancelCheck check_cancel = NeverCancel;
};

/// How a cache should treat a file.
enum class FileClass : uint8_t {
  kLog,    ///< Never cached.
  kIndex,  ///< Part metadata and indexes: scans cannot evict them.
  kData,
};

struct FileEntry {
  std::string path;
  uint64_t bytes = 0;
  std::chrono::system_clock::time_point modified;
  /// Changes when the file is replaced by another. Empty where the store has none.
  std::string tag;
};

class FileWriter {
 public:
  /// Without a successful `Finish`, the file is absent or partial, and nothing may refer to it.
  virtual ~FileWriter() = default;
  /// Call it first for a file that may reach tens of gigabytes.
  virtual void ExpectAbout(uint64_t /*bytes*/) {}
  virtual void Append(std::string_view bytes) = 0;
  /// On return the whole file and its name are durable.
  virtual void Finish() = 0;
};

/// Files are written once and never change. Paths are relative and use '/'; folders come and go by themselves.
/// Every method is thread-safe and throws IoError (FileNotFound for an absent file) naming the file.
/// A read that waits for a remote store ends when `io.check_cancel` throws, and a write when the thread's `CancelScope`
/// does.
class Store {
 public:
  virtual ~Store() = default;

  /// Exactly `size` bytes. A file that is too short is DamagedData.
  virtual Buffer Read(const std::string& path, uint64_t offset, uint64_t size, FileClass use, IoContext& io) = 0;
  virtual Buffer ReadAll(const std::string& path, FileClass use, IoContext& io) = 0;
  /// Never answered from a cache.
  virtual bool Exists(const std::string& path, IoContext& io) = 0;

  /// `path` must be a name that nobody else uses. The writer must not outlive the store.
  virtual std::unique_ptr<FileWriter> Create(const std::string& path, FileClass use) = 0;
  /// Atomic and durable. False if the file existed. After an exception the file may or may not exist.
  virtual bool CreateIfAbsent(const std::string& path, std::string_view bytes) = 0;
  /// An absent file is no error. The removal need not be durable.
  virtual void Remove(const std::string& path) = 0;

  /// The files at any depth under `folder` whose path sorts after `after`, in path order.
  virtual std::vector<FileEntry> List(const std::string& folder, const std::string& after, IoContext& io) = 0;

  /// Whether the file's index bytes can be read without a remote request.
  virtual bool IsAtHand(const std::string& path) = 0;
  /// Drops any cached copy, which failed its checksum. True if reading again could give other bytes.
  virtual bool Forget(const std::string& path) = 0;

  /// Whether a recent read had to wait for a local disk, so that `ReadAhead` is likely to pay.
  virtual bool IsCold() const { return false; }
  /// Starts reading these bytes into the system's cache, without waiting and without failing.
  virtual void ReadAhead(const std::string& /*path*/, uint64_t /*offset*/, uint64_t /*size*/) {}

  virtual bool is_remote() const = 0;
  /// The whole path or URL, for people.
  virtual std::string Locate(const std::string& path) const = 0;

  /// The account for what is read from this store or written to it. Unless one is set, it is one for the whole process.
  virtual MemoryAccount& memory() const;
  /// Call it before the store is used.
  void set_memory(std::shared_ptr<MemoryAccount> account) { memory_ = std::move(account); }

 protected:
  std::shared_ptr<MemoryAccount> memory_;
};

// What every store does alike.

/// What the paths under `folder` start with.
std::string PrefixOf(const std::string& folder);
[[noreturn]] void ThrowTooShort(const std::string& location, uint64_t needed_bytes);
[[noreturn]] void ThrowReadOnly(const std::string& location);

}  // namespace lamella
