#pragma once

#include <filesystem>
#include <string>

#include "base/hash.h"

namespace lamella {

/// The path of a folder that does not exist yet, and is removed afterwards.
class ScratchFolder {
 public:
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / ("lamella-" + UniqueName());
};

}  // namespace lamella
