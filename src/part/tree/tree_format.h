// A column whose values have members is stored as a tree of subcolumns. docs/format/subcolumns.md gives the bytes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "encoding/block.h"
#include "nested/forms.h"
#include "part/part_meta.h"

namespace lamella {

using NodeId = uint32_t;

constexpr NodeId kRootNode = 0;
constexpr size_t kMostTreeNodes = 1024;
constexpr size_t kDeepestNode = 8;
constexpr uint32_t kMostBuckets = 16;

// A node's streams. Each is stored as a column is, except that a granule with no value in it has no block.
/// The content of each row, if its form has any.
constexpr uint32_t kContentStream = 0;
/// Each row's form, its detail, and for an opened value the two-byte numbers of its pieces, in order.
constexpr uint32_t kLayoutStream = 1;
/// The *tail*: members that have no node, in the bucket that their key hashes to.
constexpr uint32_t kFirstBucketStream = 2;

constexpr size_t kLayoutHeaderBytes = 2;

// Facts about a node in one granule, in the bits above its `Forms`.
constexpr Forms kHasTail = 1U << 14;
constexpr Forms kIsSpelled = 1U << 15;

/// The column, or the member under one key of another node.
struct TreeNode {
  NodeId parent = kRootNode;
  std::string key;
  Shape::Type type = Shape::Type::kBytes;
  /// In earlier granules, the key is in its parent's tail.
  uint32_t first_granule = 0;
  /// Zero for a type without members.
  uint32_t buckets = 0;
  uint64_t present_rows = 0;
  /// Of its content, layouts and codes, and of its tail.
  uint64_t stored_bytes = 0;
  uint64_t tail_bytes = 0;

  /// Its pieces and codebooks. All the nodes' together make the column's codebook.
  Section codes;
  Section marks;
  /// Two bytes of facts for each granule.
  Section facts;
  /// For each granule that has a tail, a Bloom filter of its keys, or nothing if they are very many.
  Section tail_keys;
  // These three describe the content, and are empty if there is none.
  Section bounds;
  Section number_bounds;
  Section statistics;

  uint32_t streams() const { return kFirstBucketStream + buckets; }
  Kind KindOfStream(uint32_t stream) const { return stream == kContentStream ? KindOfType(type) : Kind::kBytes; }
};

/// A parent comes before its children.
using TreeNodes = std::vector<TreeNode>;

std::string WriteTreeNodes(const TreeNodes& nodes);
/// Throws DamagedData.
TreeNodes ReadTreeNodes(std::string_view bytes);

/// A stretch of an opened value: fixed bytes, and then the value of a child. A node's first piece numbers stand for
/// its buckets, and these follow.
struct Piece {
  std::string lead;
  /// The root, which is no node's child, marks the bytes that end a value.
  NodeId child = kRootNode;
};

/// What it takes to decode a node's blocks.
struct NodeCodes {
  /// Throws DamagedData.
  NodeCodes(const Buffer& bytes, const TreeNodes& nodes, NodeId node);

  static std::string Write(const std::vector<Piece>& pieces, const std::vector<std::string>& codebooks);

  std::vector<Piece> pieces;
  /// One for each stream.
  std::vector<std::shared_ptr<const Codebook>> codebooks;
};

/// A member in a bucket. Its lead is stored without the key, which nearly always stands in it.
struct TailEntry {
  static void Append(std::string_view key, std::string_view lead, std::optional<std::string_view> value,
                     std::string& out);
  /// Consumes the first entry of `bucket`. Throws DamagedData.
  static TailEntry Take(std::string_view& bucket);

  std::string_view key;
  /// The lead is `before`, then the key if `has_key`, then `after`.
  std::string_view before;
  std::string_view after;
  bool has_key = false;
  std::optional<std::string_view> value;
};

inline uint32_t BucketOfKey(uint64_t key_hash, uint32_t buckets) { return static_cast<uint32_t>(key_hash % buckets); }

}  // namespace lamella
