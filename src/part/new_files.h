#pragma once

#include <map>
#include <memory>
#include <mutex>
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

  /// Sets the size and checksum of `file` from the finished file at `path`.
  void Describe(const std::string& path, PartFile& file) const;
  void Keep() { files_.clear(); }

 private:
  class Writer;
  struct Measures {
    uint64_t bytes = 0;
    uint64_t checksum = 0;
  };

  std::mutex mutex_;
  std::map<std::string, Measures> files_;
};

}  // namespace lamella
