// An index file is a sequence of records, each with its own checksum, so a lookup reads and checks only a few.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "index/index_descriptor.h"
#include "store/store.h"

namespace lamella {

constexpr uint32_t kIndexFormatVersion = 1;

class IndexFileWriter {
 public:
  /// `store` must outlive the writer.
  IndexFileWriter(const IndexSpec& spec, Store& store, std::string path);

  void AddRecord(std::string_view bytes);
  IndexDescriptor Finish(uint32_t granules, double false_positive_rate, std::string shape);

 private:
  void Flush();

  Store& store_;
  std::string path_;
  std::unique_ptr<FileWriter> file_;
  IndexDescriptor descriptor_;
  std::string pending_;
  std::vector<uint64_t> offsets_;
};

/// Thread-safe. Records that were read stay in memory while all index files together hold less than `SetIndexMemory`
/// allows; past that they are read again each time.
class IndexFile {
 public:
  IndexFile(IndexDescriptor descriptor, std::shared_ptr<Store> store, std::string path);
  IndexFile(const IndexFile&) = delete;
  IndexFile& operator=(const IndexFile&) = delete;
  ~IndexFile();

  const IndexDescriptor& descriptor() const { return descriptor_; }
  bool IsAtHand() const;
  /// Drops the store's cached copy. True if reading again could give other bytes.
  bool Forget() const { return store_->Forget(path_); }

  /// The record, if it is in memory; otherwise a null view. Eight more bytes are readable behind it.
  std::string_view Peek(uint64_t record) const;
  /// Starts loading into the processor's cache what `Peek` reads first.
  void PrefetchPeek(uint64_t record) const;

 private:
  friend class RecordReader;

  static bool Reserve(uint64_t bytes);

  // What a warm lookup needs comes first.
  mutable std::atomic<const char*> whole_ = nullptr;
  /// One for each record of a large file, once any is kept.
  mutable std::atomic<const std::atomic<const Buffer*>*> slots_ = nullptr;
  IndexDescriptor descriptor_;
  std::shared_ptr<Store> store_;
  std::string path_;

  mutable std::mutex mutex_;
  mutable std::vector<std::atomic<const Buffer*>> slot_memory_;
  mutable std::vector<std::unique_ptr<const Buffer>> kept_;
  mutable uint64_t kept_bytes_ = 0;
};

/// Where a record and its checksum lie.
struct RecordPlace {
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// One lookup's way into a file. Throws DamagedData or IoError.
class RecordReader {
 public:
  RecordReader(const IndexFile& file, IoContext& io) : file_(file), io_(io) {}

  const IndexDescriptor& descriptor() const { return file_.descriptor(); }

  /// Valid until the next call. Eight more bytes are readable behind it.
  std::string_view Record(uint64_t record);

  /// Whether each record would cost remote requests or a wait for the disk, so that `Fetch` pays.
  bool IsFar() const;
  /// Reads these records in parallel, or the whole file if they are many, for `Record` to find.
  void Fetch(std::vector<uint32_t> records);

 private:
  const Buffer* FindKept(uint32_t record) const;
  void LoadWhole();
  RecordPlace FindRecord(uint32_t record) const;
  Buffer ReadRecord(uint32_t record, RecordPlace place) const;
  /// False if there is no room.
  bool Keep(uint32_t record, const Buffer& bytes) const;

  const IndexFile& file_;
  IoContext& io_;
  /// The whole file, once the file or `latest_` holds it.
  const char* whole_ = nullptr;
  Buffer latest_;
  /// What `Fetch` read and the file had no room to keep, by record.
  std::vector<std::pair<uint32_t, Buffer>> fetched_;
};

/// The memory for records of all index files in the process; 512 MiB unless set. Returns the earlier limit.
uint64_t SetIndexMemory(uint64_t bytes);

}  // namespace lamella
