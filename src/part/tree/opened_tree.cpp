#include "part/tree/opened_tree.h"

#include <cstring>

#include "base/memory_account.h"
#include "part/part_format.h"

namespace lamella {

OpenedTree::OpenedTree(const OpenedPart& part, const ColumnMeta& column, IoContext& io)
    : part_(part),
      column_(column.id),
      nodes_(part.Parse(column.tree, io, [](const Buffer& bytes) { return ReadTreeNodes(bytes.view()); })),
      states_(nodes_.size()) {
  part.Charge(column.tree.size + nodes_.size() * (sizeof(TreeNode) + sizeof(NodeState)));
}

std::optional<NodeId> OpenedTree::FindChild(NodeId parent, std::string_view key) const {
  for (NodeId node = parent + 1; node < nodes_.size(); ++node) {
    if (nodes_[node].parent == parent && nodes_[node].key == key) return node;
  }
  return std::nullopt;
}

const std::vector<Forms>& OpenedTree::FactsOf(NodeId node, IoContext& io) const {
  return states_[node].facts.Get([&] {
    return part_.Parse(nodes_[node].facts, io, [&](const Buffer& bytes) {
      auto facts = std::make_unique<std::vector<Forms>>(part_.granules());
      if (bytes.size() != facts->size() * sizeof(Forms)) throw DamagedData("a subcolumn lacks granules");
      std::memcpy(facts->data(), bytes.data(), bytes.size());
      part_.Charge(bytes.size());
      return facts;
    });
  });
}

const NodeCodes& OpenedTree::CodesOf(NodeId node, IoContext& io) const {
  return states_[node].codes.Get([&] {
    return part_.Parse(nodes_[node].codes, io, [&](const Buffer& bytes) {
      part_.Charge(CodebookBytes(bytes.size()));
      return std::make_unique<NodeCodes>(bytes, nodes_, node);
    });
  });
}

Buffer OpenedTree::ReadMarks(NodeId node, uint32_t stream, IoContext& io) const {
  return part_.Parse(nodes_[node].marks, io, [&](const Buffer& bytes) {
    ByteReader streams(bytes.view());
    for (uint32_t skipped = 0; skipped < stream; ++skipped) streams.String();
    std::vector<Section> marks(part_.granules());
    for (ByteReader in(streams.String()); !in.done();) {
      const uint64_t granule = in.Varint();
      if (granule >= marks.size()) throw DamagedData("a subcolumn has a block past the last granule");
      marks[granule] = ReadSection(in);
    }
    return Buffer::Copy({reinterpret_cast<const char*>(marks.data()), marks.size() * sizeof(Section)});
  });
}

ColumnData& OpenedTree::DataOf(const PartInfo& info, NodeId node, uint32_t stream, IoContext& io) const {
  auto& streams = states_[node].streams.Get(
      [&] { return std::make_unique<std::vector<Lazy<ColumnData>>>(nodes_[node].streams()); });
  return streams[stream].Get([&] {
    Buffer marks = ReadMarks(node, stream, io);
    part_.Charge(ColumnDataBytes({.marks = {.size = marks.size()}}, info.granules));
    return std::make_unique<ColumnData>(
        nodes_[node].KindOfStream(stream), CheckedFile(part_.store(), info, FileKind::kData, column_), std::move(marks),
        CodesOf(node, io).codebooks[stream], part_.store().memory().cache(), info.granules);
  });
}

std::vector<bool> OpenedTree::TailsWith(NodeId node, std::string_view key, IoContext& io) const {
  const std::vector<Forms>& facts = FactsOf(node, io);
  const auto* filters = part_.LoadAid(states_[node].tail_keys, nodes_[node].tail_keys, io, [&](const Buffer& bytes) {
    std::vector<std::optional<KeyBloom>> parsed(facts.size());
    ByteReader in(bytes.view());
    for (size_t granule = 0; granule < facts.size(); ++granule) {
      const std::string_view stored = (facts[granule] & kHasTail) != 0 ? in.String() : "";
      if (!stored.empty()) parsed[granule] = KeyBloom::Parse(stored);
    }
    part_.Charge(2 * bytes.size() + parsed.size() * sizeof parsed[0]);
    return parsed;
  });
  const uint64_t hash = HashBytes(key);
  const auto rules_out = [&](const std::optional<KeyBloom>& filter) { return filter && !filter->MayContain(hash); };
  std::vector<bool> may_have(facts.size());
  for (size_t granule = 0; granule < facts.size(); ++granule) {
    may_have[granule] = (facts[granule] & kHasTail) != 0 && (filters == nullptr || !rules_out((*filters)[granule]));
  }
  return may_have;
}

const GranuleBounds* OpenedTree::BoundsOf(NodeId node, IoContext& io) const {
  return part_.LoadBounds(states_[node].bounds, nodes_[node].bounds, KindOfType(nodes_[node].type), io);
}

const GranuleBounds* OpenedTree::NumberBoundsOf(NodeId node, IoContext& io) const {
  return part_.LoadBounds(states_[node].number_bounds, nodes_[node].number_bounds, Kind::kInteger, io);
}

const ColumnStatistics* OpenedTree::StatisticsOf(NodeId node, IoContext& io) const {
  return part_.LoadStatistics(states_[node].statistics, nodes_[node].statistics, KindOfType(nodes_[node].type), io);
}

}  // namespace lamella
