// A large block has a checksum for each of its pages too, so that a few rows can be read without the rest.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "index/sectors.h"
#include "part/part_contents.h"

namespace lamella {

/// What precedes a block in its file; nothing for a small one. `checksum` is that of the whole block.
std::string PageChecksums(std::string_view block, uint64_t checksum);

uint64_t PageChecksumBytes(uint64_t block_bytes);

/// Whether such a block has pages, and reading those of the `wanted` rows beats reading it whole.
bool PagesPayOff(uint64_t block_bytes, uint32_t block_rows, Rows wanted, bool is_cold);

/// A guess at the bytes that opening a block and reading these sectors will take. It includes the offsets of strings.
std::vector<Section> LikelyPages(const Section& mark, Kind kind, Sectors sectors);

/// A block that reads its pages as calls need them. Unlike others it is one thread's, and must not be used once
/// its part or `io` is gone. The block must have pages.
std::shared_ptr<const Block> OpenPagedBlock(std::shared_ptr<const ColumnData> column, uint32_t granule, uint32_t rows,
                                            IoContext& io);

}  // namespace lamella
