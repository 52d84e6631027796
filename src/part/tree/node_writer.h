#pragma once

#include <optional>
#include <string>
#include <vector>

#include "encoding/encoder.h"
#include "encoding/kernels/row_lists.h"
#include "index/granule_bounds.h"
#include "index/statistics.h"
#include "part/tree/tree_format.h"

namespace lamella {

/// The values of one stream in one granule.
struct StreamValues {
  explicit StreamValues(Kind kind = Kind::kBytes) : values(kind) {}

  Rows present() const { return Rows::List(rows.data(), rows.size()); }

  RowList rows;
  /// One for each of `rows`, and none NULL.
  Column values;
};

/// The granule being written.
struct TreeGranule {
  struct StreamBlock {
    NodeId node;
    uint32_t stream;
    std::string bytes;
  };

  /// Of each granule so far, with this one last.
  const std::vector<uint32_t>& row_counts;
  uint64_t part_rows;
  std::vector<StreamBlock> blocks;

  uint32_t number() const { return static_cast<uint32_t>(row_counts.size() - 1); }
  uint32_t rows() const { return row_counts.back(); }
};

/// Encodes the streams of one node, and keeps what the meta file will say of them.
class NodeWriter {
 public:
  NodeWriter(NodeId id, TreeNode node, const Shape& shape, Codec codec, size_t memory_bytes);

  const TreeNode& node() const { return node_; }

  /// Begins a granule in which `present` rows have the node. It need not be told of one in which none has.
  void AddContent(const StreamValues& content, Forms forms, size_t present, TreeGranule& granule);
  void AddLayouts(const StreamValues& layouts, TreeGranule& granule);
  /// For a granule in which every row with content has this layout, and no other row has the node.
  void AddOneLayout(std::string_view layout, TreeGranule& granule);
  void AddTail(std::span<const StreamValues> buckets, std::vector<uint64_t> key_hashes, TreeGranule& granule);

  /// Notes where one of its blocks went.
  void AddMark(uint32_t stream, uint32_t granule, const Section& mark);

  void FinishCodes(const std::vector<Piece>& pieces, std::string& meta_file);
  /// After `FinishCodes`.
  TreeNode Finish(const std::vector<uint32_t>& row_counts, std::string& meta_file);

 private:
  struct Stream {
    std::optional<ColumnEncoder> encoder;
    std::string marks;
  };

  ColumnEncoder& EncoderOf(uint32_t stream);
  void AddBlock(uint32_t stream, const Column& values, Rows present, TreeGranule& granule);
  /// Records that the node is absent from the granules that have passed since it was last seen.
  void SkipTo(std::span<const uint32_t> row_counts);

  NodeId id_;
  TreeNode node_;
  std::optional<Kind> item_kind_;
  Codec codec_;
  size_t memory_bytes_;
  std::vector<Stream> streams_;
  std::vector<Forms> facts_;
  std::string tail_keys_;
  GranuleBoundsBuilder bounds_;
  GranuleBoundsBuilder number_bounds_;
  ColumnStatisticsBuilder statistics_;
};

}  // namespace lamella
