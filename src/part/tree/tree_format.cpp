#include "part/tree/tree_format.h"

#include <array>

#include "column/nested.h"
#include "part/part_format.h"

namespace lamella {
namespace {

template <class Node>
auto SectionsOf(Node& node) {
  return std::array{&node.codes,  &node.marks,         &node.facts,     &node.tail_keys,
                    &node.bounds, &node.number_bounds, &node.statistics};
}

}  // namespace

std::string WriteTreeNodes(const TreeNodes& nodes) {
  std::string bytes;
  ByteWriter out(bytes);
  out.Varint(nodes.size());
  for (const TreeNode& node : nodes) {
    out.Varint(node.parent);
    out.String(node.key);
    out.Fixed(node.type);
    out.Varint(node.first_granule);
    out.Varint(node.buckets);
    for (const uint64_t count : {node.present_rows, node.stored_bytes, node.tail_bytes}) out.Varint(count);
    for (const Section* section : SectionsOf(node)) WriteSection(out, *section);
  }
  return bytes;
}

TreeNodes ReadTreeNodes(std::string_view bytes) {
  ByteReader in(bytes);
  const size_t count = in.Count();
  if (count == 0 || count > kMostTreeNodes) throw DamagedData("a column has an impossible count of subcolumns");
  TreeNodes nodes(count);
  std::vector<size_t> depths(count);
  for (NodeId id = 0; id < count; ++id) {
    TreeNode& node = nodes[id];
    node.parent = static_cast<NodeId>(in.Varint());
    node.key = in.String();
    node.type = in.Fixed<Shape::Type>();
    node.first_granule = static_cast<uint32_t>(in.Varint());
    node.buckets = static_cast<uint32_t>(in.Varint());
    for (uint64_t* number : {&node.present_rows, &node.stored_bytes, &node.tail_bytes}) *number = in.Varint();
    for (Section* section : SectionsOf(node)) *section = ReadSection(in);
    const bool is_placed = id == kRootNode ? HasMembers(node.type) : node.parent < id;
    if (is_placed && id != kRootNode) depths[id] = depths[node.parent] + 1;
    if (!is_placed || depths[id] > kDeepestNode || node.type > Shape::Type::kVariant || node.buckets > kMostBuckets ||
        HasMembers(node.type) != (node.buckets > 0)) {
      throw DamagedData("a subcolumn does not fit its column");
    }
  }
  return nodes;
}

std::string NodeCodes::Write(const std::vector<Piece>& pieces, const std::vector<std::string>& codebooks) {
  std::string bytes;
  ByteWriter out(bytes);
  out.Varint(pieces.size());
  for (const Piece& piece : pieces) {
    out.String(piece.lead);
    out.Varint(piece.child);
  }
  for (const std::string& codebook : codebooks) out.String(codebook);
  return bytes;
}

NodeCodes::NodeCodes(const Buffer& bytes, const TreeNodes& nodes, NodeId node) {
  ByteReader in(bytes.view());
  pieces.resize(in.Count());
  for (Piece& piece : pieces) {
    piece = {std::string(in.String()), static_cast<NodeId>(in.Varint())};
    if (piece.child != kRootNode && (piece.child >= nodes.size() || nodes[piece.child].parent != node)) {
      throw DamagedData("a layout names another column's subcolumn");
    }
  }
  for (uint32_t stream = 0; stream < nodes[node].streams(); ++stream) {
    const std::string_view stored = in.String();
    codebooks.push_back(
        LoadCodebook(nodes[node].KindOfStream(stream), bytes.Slice(stored.data() - bytes.data(), stored.size())));
  }
}

void TailEntry::Append(std::string_view key, std::string_view lead, std::optional<std::string_view> value,
                       std::string& out) {
  const size_t at = lead.rfind(key);
  const bool has_key = at != std::string_view::npos;
  ByteWriter writer(out);
  writer.String(key);
  writer.String(lead.substr(0, at));
  AppendElement(out, has_key ? std::optional(lead.substr(at + key.size())) : std::nullopt);
  AppendElement(out, value);
}

TailEntry TailEntry::Take(std::string_view& bucket) {
  ByteReader in(bucket);
  TailEntry entry{.key = in.String(), .before = in.String()};
  ElementReader elements(in.rest());
  const auto after = elements.Next();
  entry.has_key = after.has_value();
  entry.after = after.value_or("");
  entry.value = elements.Next();
  bucket.remove_prefix(elements.position() - bucket.data());
  return entry;
}

}  // namespace lamella
