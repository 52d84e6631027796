#pragma once

#include <array>
#include <optional>
#include <vector>

#include "part/part_contents.h"
#include "part/tree/tree_format.h"

namespace lamella {

/// What has been read of one tree in order to read its nodes singly. It belongs to an OpenedPart, and is as lazy and as
/// thread-safe. What only helps to skip data is null if it is absent or cannot be read.
class OpenedTree {
 public:
  OpenedTree(const OpenedPart& part, const ColumnMeta& column, IoContext& io);

  const TreeNodes& nodes() const { return nodes_; }
  std::optional<NodeId> FindChild(NodeId parent, std::string_view key) const;

  /// One for each granule.
  const std::vector<Forms>& FactsOf(NodeId node, IoContext& io) const;
  const NodeCodes& CodesOf(NodeId node, IoContext& io) const;
  /// A granule without a block has a mark of no size.
  ColumnData& DataOf(const PartInfo& info, NodeId node, uint32_t stream, IoContext& io) const;

  /// For each granule, whether the node's tail may have this key.
  std::vector<bool> TailsWith(NodeId node, std::string_view key, IoContext& io) const;
  const GranuleBounds* BoundsOf(NodeId node, IoContext& io) const;
  /// Of the granules whose content is spelled numbers. The others count as NULL.
  const GranuleBounds* NumberBoundsOf(NodeId node, IoContext& io) const;
  const ColumnStatistics* StatisticsOf(NodeId node, IoContext& io) const;

 private:
  struct NodeState {
    Lazy<std::vector<Forms>> facts;
    Lazy<NodeCodes> codes;
    Lazy<std::vector<Lazy<ColumnData>>> streams;
    Aid<std::vector<std::optional<KeyBloom>>> tail_keys;
    Aid<GranuleBounds> bounds;
    Aid<GranuleBounds> number_bounds;
    Aid<ColumnStatistics> statistics;
  };

  Buffer ReadMarks(NodeId node, uint32_t stream, IoContext& io) const;

  const OpenedPart& part_;
  ColumnId column_;
  TreeNodes nodes_;
  mutable std::vector<NodeState> states_;
};

}  // namespace lamella
