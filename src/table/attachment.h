#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "store/store.h"

namespace lamella {

/// Bytes that belong to a commit: a delete bitmap or a row map. Few are kept in the log, and more in a file.
struct Attachment {
  static constexpr size_t kMostInlineBytes = 1024;
  static constexpr std::string_view kMagic = "LMAT";

  /// Empty if the bytes are inline.
  std::string path;
  uint64_t file_bytes = 0;
  std::string inline_bytes;

  bool is_file() const { return !path.empty(); }
  std::string Load(Store& store, FileClass use, IoContext& io) const;
};

}  // namespace lamella
