#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "part/part_info.h"
#include "store/forwarding_store.h"

namespace lamella {

/// A view of a store that measures the files created through it, and removes them in the end unless they are kept.
class NewFiles final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;
  NewFiles(const NewFiles&) = delete;
  NewFiles& operator=(const NewFiles&) = delete;
  ~NewFiles() override;

  std::unique_ptr<FileWriter> Create(const std::string& path, FileClass use) override;

  /// Keeps the files in memory for as long as they have at most `bytes` together. Call it before any is created.
  void Hold(uint64_t bytes) { room_ = static_cast<int64_t>(bytes); }
  bool is_holding() const { return room_ >= 0; }
  /// The bytes of a finished file, while `is_holding`.
  const std::string& HeldBytes(const std::string& path) const { return files_.at(path).held; }
  /// Once holding has ended, writes the files that were finished before.
  void WriteHeld();

  /// Sets the size and checksum of `file` from the finished file at `path`.
  void Describe(const std::string& path, PartFile& file) const;
  void Keep() { files_.clear(); }

 private:
  class Writer;
  struct File {
    FileClass use = FileClass::kData;
    uint64_t bytes = 0;
    uint64_t checksum = 0;
    bool is_in_store = false;
    std::string held;
  };

  std::atomic<int64_t> room_ = -1;
  std::mutex mutex_;
  std::map<std::string, File> files_;
};

/// Of the class `FileClass::kIndex`.
void WriteWholeFile(Store& store, const std::string& path, std::string_view bytes);

}  // namespace lamella
