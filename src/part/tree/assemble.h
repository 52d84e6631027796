#pragma once

#include <vector>

#include "part/tree/tree_format.h"

namespace lamella {

/// The streams of one granule of a tree.
class TreeStreams {
 public:
  virtual ~TreeStreams() = default;

  virtual const TreeNodes& nodes() const = 0;
  virtual const std::vector<Piece>& PiecesOf(NodeId node) const = 0;
  /// Null if the granule has no value in it. Valid while this is.
  virtual const Block* Find(NodeId node, uint32_t stream) const = 0;

  /// All NULL where there is no block.
  Column Decode(NodeId node, uint32_t stream, Rows rows) const;
};

/// Appends the node's values at `rows` to `out`, each exactly as it was written, and NULL where the row lacks it.
/// Throws DamagedData.
void Assemble(const TreeStreams& streams, NodeId node, Rows rows, Column& out);

/// Of a row that is not NULL in a layout stream. Throws DamagedData.
Form FormOfLayout(std::string_view layout);

}  // namespace lamella
