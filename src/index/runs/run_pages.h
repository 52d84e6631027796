// The bytes of a run: pages of one size, each filled with entries and each with its own checksum.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/file_checksum.h"
#include "index/point_layout.h"
#include "index/runs/point_run.h"
#include "store/store.h"

namespace lamella {

constexpr uint64_t kRunPageBytes = 4096;

struct RunEntry {
  /// Of `kPointHashBits` bits. See `RunHashOf`.
  uint64_t hash = 0;
  uint64_t place = 0;
};

/// How many bits tell a segment's keys apart.
inline int HashBitsOf(const PointSegment& segment) { return static_cast<int>(std::bit_width(segment.keys() - 1)); }

/// A filter keeps only a value's key, which stands for a range of hashes. A run stores the start of that range, cut to
/// `HashBitsOf` bits. That is less than two ranges below the value's own hash, and differs for each key.
inline uint64_t RunHashOf(const PointSegment& segment, uint64_t key) {
  const int bits = HashBitsOf(segment);
  const auto start = static_cast<uint64_t>((static_cast<unsigned __int128>(key) << bits) / segment.keys());
  return start << (kPointHashBits - bits);
}

class RunWriter {
 public:
  /// `run` needs its path and its widths, and gets the rest of what describes the file. It must outlive the writer.
  RunWriter(PointRun& run, Store& store);

  /// By ascending hash.
  void Add(RunEntry entry);
  /// On return the file is durable.
  void Finish();

 private:
  void Put(uint64_t value, uint64_t bits);
  void EndPage();

  PointRun& run_;
  std::unique_ptr<FileWriter> file_;
  FileChecksum checksum_;
  /// With room for `PackedArray` to overshoot.
  std::array<char, kRunPageBytes + sizeof(uint64_t)> page_{};
  uint64_t bit_ = 0;
  uint16_t entries_ = 0;
  uint64_t previous_ = 0;
};

/// Reads a run's pages, a window of them at a time. One thread's. Throws DamagedData or IoError.
class RunReader {
 public:
  /// A page that is not in the window is read with so many pages before and after it. The arguments must outlive this.
  RunReader(const PointRun& run, Store& store, uint64_t pages_before, uint64_t pages_after, IoContext& io);

  uint64_t pages() const { return run_.bytes / kRunPageBytes; }
  uint64_t FirstHash(uint64_t page);
  /// Valid until the next call.
  const std::vector<RunEntry>& Entries(uint64_t page);

 private:
  const char* Verified(uint64_t page);

  const PointRun& run_;
  Store& store_;
  uint64_t pages_before_;
  uint64_t pages_after_;
  IoContext& io_;
  Buffer window_;
  uint64_t window_start_ = 0;
  std::vector<RunEntry> entries_;
  uint64_t decoded_page_ = UINT64_MAX;
};

}  // namespace lamella
