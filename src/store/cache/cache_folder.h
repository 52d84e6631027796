#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/buffer.h"

namespace lamella {

/// Checksummed entries in a folder of bounded size, which any number of threads and processes share. The least
/// recently used go first. No method throws for I/O: an entry that cannot be read or written is a miss.
class CacheFolder {
 public:
  struct Entry {
    Buffer bytes;
    /// When the bytes were asked for, in nanoseconds since 1970.
    int64_t fetched_at = 0;
  };

  CacheFolder(std::string folder, uint64_t limit) : folder_(std::move(folder)), limit_(limit) {}

  /// A `name` is a file name of at least two characters.
  std::optional<Entry> Find(const std::string& name) const;
  /// Without reading or checking the entry.
  std::optional<uint64_t> SizeOf(const std::string& name) const;
  void Insert(const std::string& name, const Entry& entry) const;

 private:
  std::string PathOf(const std::string& name) const { return folder_ + "/" + name.substr(0, 2) + "/" + name; }
  /// Gives the written file its name, within the limit.
  void Admit(const std::string& written, const std::string& path, uint64_t charge) const;
  /// Removes the oldest entries until the rest, whose size it returns, fit in `bytes`.
  uint64_t EvictTo(uint64_t bytes, const std::string& spared) const;

  std::string folder_;
  uint64_t limit_;
};

}  // namespace lamella
