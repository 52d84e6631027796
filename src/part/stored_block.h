// How a block gets from its file into the cache, and to its reader.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "index/sectors.h"
#include "part/part_contents.h"

namespace lamella {

/// `data` belongs to `opened`. See `Part::ReadBlock`.
std::shared_ptr<const Block> ReadStoredBlock(const std::shared_ptr<const OpenedPart>& opened, ColumnData& data,
                                             uint32_t granule, IoContext& io, std::optional<Rows> wanted);

/// See `Part::ReadAhead`.
void ReadAheadStoredBlock(Store& store, ColumnData& data, uint32_t granule, Sectors sectors);

struct BlockPlace {
  ColumnData* data;
  uint32_t granule;
};

/// Puts those of the blocks that are not cached into the cache, in a few parallel requests.
void FetchStoredBlocks(const OpenedPart& opened, const std::vector<BlockPlace>& blocks, IoContext& io);

}  // namespace lamella
