#include "part/tree/bundle.h"

#include <algorithm>

#include "part/paged_block.h"
#include "part/tree/assemble.h"

namespace lamella {
namespace {

class BundleBlock final : public Block, private TreeStreams {
 public:
  BundleBlock(const Buffer& bytes, uint32_t rows, std::shared_ptr<const TreeCodes> tree, const LoadBytes& load)
      : tree_(std::move(tree)) {
    constexpr size_t kLongestSize = 10;
    if (load) load(bytes.view().substr(0, kLongestSize));
    ByteReader in(bytes.view());
    ByteReader list(in.String());
    if (load) load(list.rest());
    while (!list.done()) {
      const uint64_t node = list.Varint();
      const uint64_t stream = list.Varint();
      const uint64_t size = list.Varint();
      if (node >= nodes().size() || stream >= nodes()[node].streams()) throw DamagedData("a block is of no subcolumn");
      in.Raw(PageChecksumBytes(size));
      const Buffer block = bytes.Slice(in.Raw(size).data() - bytes.data(), size);
      blocks_.emplace_back(Place(node, stream), OpenBlock(nodes()[node].KindOfStream(stream), block, rows,
                                                          tree_->codes[node].codebooks[stream], load));
    }
    std::ranges::sort(blocks_, {}, &Entry::first);
  }

  void Decode(Rows rows, Column& out) const override { Assemble(*this, kRootNode, rows, out); }

  size_t Filter(BlockFilter& filter, Selection& selection) const override {
    return FilterByDecoding(*this, filter, selection);
  }

  void LoadRows(uint32_t begin, uint32_t end, const LoadBytes& load) const override {
    for (const auto& [place, block] : blocks_) block->LoadRows(begin, end, load);
  }

  std::string_view encoding() const override { return "subcolumns"; }

  size_t memory_bytes() const override {
    size_t bytes = sizeof *this;
    for (const auto& [place, block] : blocks_) bytes += sizeof(Entry) + block->memory_bytes();
    return bytes;
  }

 private:
  using Place = std::pair<NodeId, uint32_t>;
  using Entry = std::pair<Place, std::shared_ptr<const Block>>;

  const TreeNodes& nodes() const override { return tree_->nodes; }
  const std::vector<Piece>& PiecesOf(NodeId node) const override { return tree_->codes[node].pieces; }

  const Block* Find(NodeId node, uint32_t stream) const override {
    const auto found = std::ranges::lower_bound(blocks_, Place(node, stream), {}, &Entry::first);
    return found != blocks_.end() && found->first == Place(node, stream) ? found->second.get() : nullptr;
  }

  std::shared_ptr<const TreeCodes> tree_;
  std::vector<Entry> blocks_;
};

}  // namespace

TreeCodes::TreeCodes(TreeNodes tree, const Buffer& codebook, uint64_t offset) : nodes(std::move(tree)) {
  codes.reserve(nodes.size());
  for (NodeId node = 0; node < nodes.size(); ++node) {
    codes.emplace_back(codebook.Slice(nodes[node].codes.offset - offset, nodes[node].codes.size), nodes, node);
  }
}

std::shared_ptr<const Block> OpenBundle(const Buffer& bytes, uint32_t rows, std::shared_ptr<const TreeCodes> tree,
                                        const LoadBytes& load) {
  return std::make_shared<BundleBlock>(bytes, rows, std::move(tree), load);
}

}  // namespace lamella
