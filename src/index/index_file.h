// An index file is a sequence of records, each with its own checksum, so a lookup reads and checks only a few.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory_cache.h"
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

/// Thread-safe. Records that were read stay in the cache, from which all of one file leave together.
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

  /// What `Peek` needs, for this file and every other of the same database. Hold it only briefly.
  std::shared_ptr<const void> GuardPeeks() const { return cache().GuardPeeks(); }
  /// The record, if it is in memory; otherwise a null view. Eight more bytes are readable behind it.
  std::string_view Peek(uint64_t record) const;
  /// Starts loading into the processor's cache what `Peek` reads first.
  void PrefetchPeek(uint64_t record) const;

 private:
  friend class RecordReader;
  friend class RecordStream;

  /// A record of a large file, which is null until it is read and then never changes.
  class KeptRecord;

  MemoryCache& cache() const;

  // What a warm lookup needs comes first.
  /// The file's bytes.
  mutable CacheSlot whole_;
  /// An array with a KeptRecord for each record.
  mutable CacheSlot records_;
  IndexDescriptor descriptor_;
  std::shared_ptr<Store> store_;
  std::string path_;
};

/// Where a record and its checksum lie.
struct RecordPlace {
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// One lookup's way into a file. Throws DamagedData or IoError.
class RecordReader {
 public:
  RecordReader(const IndexFile& file, IoContext& io);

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
  bool Keep(uint32_t record, const Buffer& bytes);

  const IndexFile& file_;
  IoContext& io_;
  // These two keep what the file has cached from being evicted.
  std::shared_ptr<const char> whole_;
  std::shared_ptr<const IndexFile::KeptRecord> records_;
  Buffer latest_;
  /// What `Fetch` read and the file had no room to keep, by record.
  std::vector<std::pair<uint32_t, Buffer>> fetched_;
};

/// Reads a file's records one after another, and keeps none. Throws DamagedData or IoError.
class RecordStream {
 public:
  /// It reads about `read_bytes` at a time.
  RecordStream(const IndexFile& file, uint64_t first_record, uint64_t read_bytes, IoContext& io)
      : file_(file), record_(first_record), read_bytes_(read_bytes), io_(io) {}

  /// Valid until the next call. Eight more bytes are readable behind it.
  std::string_view Next();

 private:
  struct Window {
    uint64_t offset = 0;
    Buffer bytes;
  };

  /// These bytes of the file. If no window has them, `window` moves there and takes `ahead` bytes, or to the end.
  const char* BytesAt(RecordPlace place, Window& window, uint64_t ahead);

  const IndexFile& file_;
  uint64_t record_;
  uint64_t read_bytes_;
  IoContext& io_;
  Window records_;
  Window directory_;
};

}  // namespace lamella
