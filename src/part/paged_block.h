// A large block has a checksum for each of its pages too, so that a few rows can be read without the rest.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "part/part_contents.h"

namespace lamella {

/// What precedes a block in its file; nothing for a small one. `checksum` is that of the whole block.
std::string PageChecksums(std::string_view block, uint64_t checksum);

/// Whether a block of this size has pages, and reading those of so many rows beats reading it whole.
bool PagesPayOff(uint64_t block_bytes, uint32_t rows_wanted);

/// The checksums of a block that has pages, and the pages that are likely to hold its header and offsets.
Section FirstPages(const Section& mark);

/// A block that reads its pages as calls need them. Unlike others it is one thread's, and must not be used once
/// `column` or `io` is gone. The block must have pages.
std::shared_ptr<const Block> OpenPagedBlock(const ColumnData& column, uint32_t granule, uint32_t rows, IoContext& io);

}  // namespace lamella
