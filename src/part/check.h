#pragma once

#include <optional>
#include <string>
#include <vector>

#include "part/part_info.h"
#include "store/store.h"

namespace lamella {

struct FileProblem {
  /// As `Store::Locate` gives it.
  std::string path;
  FileKind kind = FileKind::kData;
  std::string message;
};

/// Reads every byte of every file of the part, past all caches, and returns the files that are missing or not what was
/// written. Any other IoError passes through.
std::vector<FileProblem> CheckPart(Store& store, const PartInfo& info, IoContext& io);

/// The same for one file. Empty if nothing is wrong with it.
std::optional<std::string> CheckFile(Store& store, const std::string& path, uint64_t bytes, uint64_t checksum,
                                     IoContext& io);

}  // namespace lamella
