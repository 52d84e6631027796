// A granule of a tree read whole. The blocks of its streams lie together, so that this takes one read.
#pragma once

#include <memory>
#include <vector>

#include "part/tree/tree_format.h"

namespace lamella {

/// What the bundles of one column of one part share.
struct TreeCodes {
  /// `codebook` is the column's, read from `offset` of the meta file. Throws DamagedData.
  TreeCodes(TreeNodes tree, const Buffer& codebook, uint64_t offset);

  TreeNodes nodes;
  std::vector<NodeCodes> codes;
};

/// As `OpenBlock`, for what `TreeWriter::Encode` gave.
std::shared_ptr<const Block> OpenBundle(const Buffer& bytes, uint32_t rows, std::shared_ptr<const TreeCodes> tree,
                                        const LoadBytes& load);

}  // namespace lamella
