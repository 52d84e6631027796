#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "encoding/encoder.h"
#include "part/tree/node_writer.h"

namespace lamella {

/// Writes one column of one part as a tree of subcolumns. A key gets a node once it proves frequent, and keeps it.
class TreeWriter {
 public:
  /// A tree has many dictionaries to keep, so it gets as much memory as this many columns of text.
  static constexpr uint64_t kMemoryWeight = 8;

  /// `shape` has members.
  TreeWriter(Shape shape, Codec codec, size_t memory_bytes);
  TreeWriter(const TreeWriter&) = delete;
  TreeWriter& operator=(const TreeWriter&) = delete;
  ~TreeWriter();

  /// The granule's *bundle*: the blocks of all its streams, stored as one block of the column.
  std::string Encode(const Column& granule, uint64_t part_rows);
  /// Says where in its file the earliest bundle that was not yet placed begins.
  void Place(uint64_t offset);
  /// Appends its sections to `meta_file`, and sets the column's `codebook` and `tree`.
  void Finish(std::string& meta_file, ColumnMeta& column);

 private:
  class Splitter;

  struct UnplacedBlock {
    NodeId node;
    uint32_t stream;
    /// Within the bundle.
    Section mark;
  };

  Splitter& AddNode(TreeNode node, const Shape& shape, size_t depth, uint64_t part_rows);

  const Shape shape_;
  Codec codec_;
  size_t memory_bytes_;
  size_t most_nodes_;
  std::vector<std::unique_ptr<Splitter>> nodes_;
  std::vector<uint32_t> row_counts_;
  std::deque<std::vector<UnplacedBlock>> unplaced_;
};

}  // namespace lamella
