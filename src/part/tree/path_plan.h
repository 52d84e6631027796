#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "part/tree/column_path.h"
#include "part/tree/opened_tree.h"

namespace lamella {

/// Where one path finds its values in each granule of one part. It holds nothing of the OpenedPart that it is given,
/// which may be another object in each call. Thread-safe.
class PathPlan {
 public:
  /// The places in a granule that may have the member.
  struct Places {
    /// Bit `d` is set if the node at depth `d` has values that are stored whole. Without a tree, bit 0 is the column.
    uint16_t whole = 0;
    /// The depth of the node in whose tail it may be.
    std::optional<uint8_t> tail;
    /// The facts of the member's own node.
    Forms own = 0;
    /// All is in its own node, and can be read as it stands.
    bool is_direct = false;
    /// It is a shortcut that does not serve this granule.
    bool is_declined = false;

    /// The column is NULL throughout.
    bool empty() const { return whole == 0 && !tail && own == 0; }
  };

  /// Made once for each path and `part`.
  static const PathPlan& Of(const ColumnPath& path, const PartContents& part, const OpenedPart& opened, IoContext& io);

  /// `shortcut` is the plan of `path.except_for`.
  PathPlan(const ColumnPath& path, const PathPlan* shortcut, const OpenedPart& part, IoContext& io);

  /// The nodes on the path, as far as the part has them. Empty if it has no tree.
  const std::vector<NodeId>& nodes() const { return nodes_; }
  /// The member's, if it has one.
  std::optional<NodeId> own_node() const {
    return nodes_.size() > path_.keys.size() ? std::optional(nodes_.back()) : std::nullopt;
  }
  const Places& PlacesIn(uint32_t granule) const { return places_[granule]; }

  const GranuleBounds& Bounds(const OpenedPart& part, IoContext& io) const;
  const ColumnStatistics* Statistics(const OpenedPart& part, IoContext& io) const;
  /// About how many stored bytes it takes to read the column.
  uint64_t StoredBytes(const OpenedPart& part, IoContext& io) const;

 private:
  void FollowKeys(const OpenedTree& tree, IoContext& io);
  void ChooseDirect(const OpenedTree& tree, IoContext& io);

  const ColumnPath& path_;
  std::vector<NodeId> nodes_;
  std::vector<Places> places_;
  mutable Lazy<GranuleBounds> bounds_;
};

}  // namespace lamella
