// A pack is the files of small parts end to end, so that writing them takes one request or one sync.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "part/part_info.h"
#include "store/store.h"

namespace lamella {

/// A pack is fetched whole, and held in memory while it is written.
constexpr uint64_t kMostPackedBytes = uint64_t{2} << 20;

struct PartDraft {
  PartInfo info;
  /// Its files end to end, if they have yet to be written. Empty if the part is durable.
  std::string packed;
};

/// Writes the drafts, which are of one table and not yet durable, as one pack. It completes their `info`.
void WritePack(Store& store, std::span<PartDraft* const> drafts);

/// A view of `store` in which the part's packed files can be read under their own paths. Errors name the pack.
std::shared_ptr<Store> WithPackedFiles(std::shared_ptr<Store> store, const PartInfo& info);

}  // namespace lamella
