#include "part/tree/tree_writer.h"

#include <algorithm>
#include <unordered_map>

#include "column/nested.h"
#include "nested/members.h"
#include "nested/variant.h"
#include "part/paged_block.h"
#include "part/part_format.h"

namespace lamella {
namespace {

/// A key is frequent if it is in one of this many rows, and in at least `kFewestRowsOfNode`.
constexpr uint64_t kRowsForFrequentKey = 256;
constexpr uint64_t kFewestRowsOfNode = 8;
/// The bar rises to this multiple as nodes run out, which leaves room for a common key that comes late.
constexpr uint64_t kHighestBar = 8;
/// Keys are counted over at least this many rows, however small granules are.
constexpr uint64_t kCountedRows = 4096;
constexpr size_t kLongestNodeKey = 512;
/// A value whose spacing has more variety than this, or is longer, is stored whole.
constexpr size_t kMostLeads = 16;
constexpr size_t kLongestLead = 4 * kLongestNodeKey;
/// What a node's builders take before they hold anything.
constexpr size_t kEmptyNodeBytes = size_t{16} << 10;
constexpr size_t kFewestAllowedNodes = 32;
/// A smaller part has one bucket for each tail.
constexpr uint64_t kRowsForBuckets = 16384;

using Value = std::optional<std::string_view>;

/// Rows of text, built end to end in one string.
class TextRows {
 public:
  /// Where to append the text of `row`, which is the latest row or a later one.
  std::string& Of(uint32_t row) {
    if (rows_.empty() || rows_[rows_.size() - 1] != row) {
      rows_.PushBack(row);
      starts_.push_back(text_.size());
    }
    return text_;
  }

  /// The result views this.
  StreamValues Values() const {
    StreamValues stream;
    stream.rows = rows_;
    std::string_view* views = stream.values.ExtendStrings(rows_.size());
    for (size_t i = 0; i < rows_.size(); ++i) {
      views[i] = {text_.data() + starts_[i], (i + 1 < rows_.size() ? starts_[i + 1] : text_.size()) - starts_[i]};
    }
    return stream;
  }

  /// Encoders read a little past the end of a string.
  void Pad() { text_.reserve(text_.size() + Buffer::kPadding); }

 private:
  std::string text_;
  RowList rows_;
  std::vector<size_t> starts_;
};

}  // namespace

/// Deals the values of one node out to its streams and its children.
class TreeWriter::Splitter {
 public:
  Splitter(TreeWriter& tree, NodeId id, TreeNode node, const Shape& shape, size_t depth, size_t memory_bytes)
      : tree_(tree),
        id_(id),
        shape_(shape),
        depth_(depth),
        writer_(id, std::move(node), shape, tree.codec_, memory_bytes) {}

  NodeWriter& writer() { return writer_; }
  const std::vector<Piece>& pieces() const { return pieces_; }

  /// Rows ascend. The value must last until `Write` returns.
  void Give(uint32_t row, Value value) {
    if (given_.empty()) given_.reserve(given_before_ + given_before_ / 8);
    given_.emplace_back(row, value);
  }

  /// Encodes what it was given for this granule, and then has its children do so.
  void Write(TreeGranule& granule) {
    if (given_.empty()) return;
    Work work(KindOfType(shape_.type), writer_.node().buckets);
    if (HasMembers(shape_.type)) {
      WriteWithMembers(work, granule);
    } else {
      WritePlain(work, granule);
    }
    given_before_ = std::exchange(given_, {}).size();
    for (Splitter* child : children_) child->Write(granule);
  }

 private:
  /// Where a value's members lie in `Work::members`, and the bytes after them. No ending means that it has no members.
  struct Split {
    size_t first = 0;
    size_t end = 0;
    Value ending;
    /// Whether it shares them with the value before, which is equal.
    bool is_repeat = false;
  };

  /// All that one granule's values are turned into.
  struct Work {
    Work(Kind kind, uint32_t buckets) : content(kind), tail(buckets) {}

    void AddContent(uint32_t row, std::string_view bytes) {
      content.rows.PushBack(row);
      AppendFromElement(bytes, content.values);
    }

    std::string& AddLayout(uint32_t row, Form form, uint8_t detail = 0) {
      forms |= FormsOf(form);
      std::string& text = layouts.Of(row);
      text += static_cast<char>(form);
      text += static_cast<char>(detail);
      return text;
    }

    Column memory{Kind::kBytes};
    StreamValues content;
    TextRows layouts;
    Forms forms = 0;
    std::vector<TextRows> tail;
    std::vector<uint64_t> tail_hashes;

    /// The members of all rows, and for each its node, or null in the tail.
    std::vector<Member> members;
    std::vector<Splitter*> homes;
    /// For each given value.
    std::vector<Split> splits;
    std::vector<uint16_t> piece_numbers;
  };

  void WritePlain(Work& work, TreeGranule& granule) {
    for (const auto& [row, value] : given_) {
      if (value) work.AddContent(row, *value);
    }
    const bool has_nulls = work.content.rows.size() < given_.size();
    for (size_t i = 0; has_nulls && i < given_.size(); ++i) {
      work.AddLayout(given_[i].first, given_[i].second ? Form::kPlain : Form::kNull);
    }
    writer_.AddContent(work.content, has_nulls ? work.forms : FormsOf(Form::kPlain), given_.size(), granule);
    work.layouts.Pad();
    writer_.AddLayouts(work.layouts.Values(), granule);
  }

  void WriteWithMembers(Work& work, TreeGranule& granule) {
    SplitAll(work, granule);
    bool opens = false;
    for (size_t i = 0; i < given_.size(); ++i) {
      const auto& [row, value] = given_[i];
      const Split& split = work.splits[i];
      if (!split.is_repeat) opens = split.ending && NumberPieces(split, work);
      if (!value) {
        work.AddLayout(row, Form::kNull);
      } else if (opens) {
        Open(row, split, work);
      } else {
        const Unpacked unpacked = Unpack(shape_.type, *value, work.memory);
        work.AddLayout(row, unpacked.form, unpacked.detail);
        if (HasContent(unpacked.form)) work.AddContent(row, unpacked.content);
      }
    }
    writer_.AddContent(work.content, work.forms, given_.size(), granule);
    work.layouts.Pad();
    const StreamValues layouts = work.layouts.Values();
    const auto texts = layouts.values.strings();
    if (work.content.rows.size() == given_.size() && std::ranges::count(texts, texts[0]) == std::ssize(texts)) {
      writer_.AddOneLayout(texts[0], granule);
    } else {
      writer_.AddLayouts(layouts, granule);
    }
    std::vector<StreamValues> buckets;
    for (TextRows& bucket : work.tail) {
      bucket.Pad();
      buckets.push_back(bucket.Values());
    }
    writer_.AddTail(buckets, std::move(work.tail_hashes), granule);
  }

  /// Finds the members of every value, and gives a node to each key that proves frequent.
  void SplitAll(Work& work, const TreeGranule& granule) {
    counted_rows_ += granule.rows();
    work.members.reserve(members_before_ + members_before_ / 8);
    work.homes.reserve(work.members.capacity());
    work.splits.reserve(given_.size());
    const size_t children_before = children_.size();
    variant::Arrays arrays;
    // The last value, if each of its keys has a node. Other keys must be counted again.
    Value settled;
    for (auto& [row, value] : given_) {
      if (value && shape_.type == Shape::Type::kVariant && !variant::IsTree(*value)) {
        arrays.Load(*value);
        if (std::string tree; arrays.AppendTree(tree)) value = work.memory.Copy(tree);
      }
      if (value && settled && SameBytes(*value, *settled)) {
        work.splits.emplace_back(work.splits.back()).is_repeat = true;
        continue;
      }
      const size_t first = work.members.size();
      const bool may_open = value && depth_ < kDeepestNode;
      const Value ending = may_open ? SplitMembers(shape_.type, *value, work.members, work.memory) : std::nullopt;
      work.splits.push_back({first, work.members.size(), ending});
      settled = FindHomes(work, granule) ? value : std::nullopt;
    }
    members_before_ = work.members.size();
    for (size_t i = 0; children_.size() > children_before && i < work.homes.size(); ++i) {
      if (work.homes[i] == nullptr) work.homes[i] = FindChild(work.members[i].key);
    }
    if (counted_rows_ < kCountedRows) return;
    key_counts_ = {};
    counted_rows_ = 0;
  }

  /// For the members that were added since the last call. False if one of them has no node.
  bool FindHomes(Work& work, const TreeGranule& granule) {
    bool found_all = true;
    // Rows tend to repeat an order of keys, so the key that came next the last time is tried first.
    Splitter* previous = nullptr;
    for (const Member& member : std::span(work.members).subspan(work.homes.size())) {
      Splitter*& guess = previous != nullptr ? previous->next_sibling_ : found_all ? first_child_ : after_tail_;
      previous = guess != nullptr && SameBytes(guess->key(), member.key) ? guess : FindOrCount(member.key, granule);
      if (previous != nullptr) guess = previous;
      found_all = found_all && previous != nullptr;
      work.homes.push_back(previous);
    }
    return found_all;
  }

  std::string_view key() const { return writer_.node().key; }

  Splitter* FindChild(std::string_view key) const {
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? nullptr : found->second;
  }

  Splitter* FindOrCount(std::string_view key, const TreeGranule& granule) {
    if (Splitter* child = FindChild(key)) return child;
    const size_t nodes = tree_.nodes_.size();
    if (nodes == tree_.most_nodes_ || key.size() > kLongestNodeKey) return nullptr;
    const uint64_t bar = 1 + kHighestBar * nodes / tree_.most_nodes_;
    if (++key_counts_[HashBytes(key)] < std::max(kFewestRowsOfNode, bar * counted_rows_ / kRowsForFrequentKey)) {
      return nullptr;
    }
    Splitter& child = tree_.AddNode({.parent = id_, .key = std::string(key), .first_granule = granule.number()},
                                    shape_.MemberAt(key), depth_ + 1, granule.part_rows);
    children_.push_back(&child);
    return by_key_[child.key()] = &child;
  }

  /// The number of the piece with this lead among `known`, which is added if need be. Empty if there is no room.
  std::optional<uint16_t> PieceNumber(std::vector<uint16_t>& known, std::string_view lead, NodeId child) {
    const uint32_t buckets = writer_.node().buckets;
    for (const uint16_t number : known) {
      if (SameBytes(pieces_[number - buckets].lead, lead)) return number;
    }
    if (known.size() == kMostLeads || lead.size() > kLongestLead) return std::nullopt;
    known.push_back(static_cast<uint16_t>(buckets + pieces_.size()));
    pieces_.push_back({std::string(lead), child});
    return known.back();
  }

  /// Sets `work.piece_numbers`, but for members in the tail. False if a layout cannot hold the members.
  bool NumberPieces(const Split& split, Work& work) {
    const size_t first = split.first;
    const size_t end = split.end;
    const std::string_view ending = split.ending.value_or("");
    std::vector<uint16_t>& numbers = work.piece_numbers;
    numbers.assign(end - first, 0);
    ++values_opened_;
    for (size_t i = first; i < end; ++i) {
      Splitter* child = work.homes[i];
      if (child == nullptr) continue;
      const auto number = PieceNumber(child->leads_, work.members[i].lead, child->id_);
      // A node has one value a row, so it cannot hold a key that is there twice.
      if (!number || std::exchange(child->latest_parent_, values_opened_) == values_opened_) return false;
      numbers[i - first] = *number;
    }
    if (!ending.empty()) {
      const auto number = PieceNumber(endings_, ending, kRootNode);
      if (!number) return false;
      numbers.push_back(*number);
    }
    return true;
  }

  /// Stores apart the members that `NumberPieces` has accepted last.
  void Open(uint32_t row, const Split& split, Work& work) {
    std::vector<uint16_t>& numbers = work.piece_numbers;
    const size_t first = split.first;
    for (size_t i = first; i < split.end; ++i) {
      const Member& member = work.members[i];
      if (work.homes[i] == nullptr) {
        const uint64_t hash = work.tail_hashes.emplace_back(HashBytes(member.key));
        numbers[i - first] = static_cast<uint16_t>(BucketOfKey(hash, writer_.node().buckets));
        TailEntry::Append(member.key, member.lead, member.value, work.tail[numbers[i - first]].Of(row));
      } else if (member.value || shape_.type != Shape::Type::kStruct) {
        // A struct has all its fields, so a NULL one needs no more record than its absence.
        work.homes[i]->Give(row, member.value);
      }
    }
    work.AddLayout(row, Form::kOpened).append(reinterpret_cast<const char*>(numbers.data()), 2 * numbers.size());
  }

  TreeWriter& tree_;
  NodeId id_;
  const Shape& shape_;
  size_t depth_;
  NodeWriter writer_;
  std::vector<std::pair<uint32_t, Value>> given_;
  size_t given_before_ = 0;

  // As a parent.
  std::vector<Splitter*> children_;
  std::unordered_map<std::string_view, Splitter*> by_key_;
  Splitter* first_child_ = nullptr;
  Splitter* after_tail_ = nullptr;
  std::unordered_map<uint64_t, uint32_t> key_counts_;
  uint64_t counted_rows_ = 0;
  std::vector<Piece> pieces_;
  std::vector<uint16_t> endings_;
  uint64_t values_opened_ = 0;
  /// In the previous granule.
  size_t members_before_ = 0;

  // As a child.
  Splitter* next_sibling_ = nullptr;
  std::vector<uint16_t> leads_;
  uint64_t latest_parent_ = 0;
};

TreeWriter::TreeWriter(Shape shape, Codec codec, size_t memory_bytes)
    : shape_(std::move(shape)),
      codec_(codec),
      memory_bytes_(memory_bytes),
      most_nodes_(std::clamp(memory_bytes / kEmptyNodeBytes, kFewestAllowedNodes, kMostTreeNodes)) {}

TreeWriter::~TreeWriter() = default;

TreeWriter::Splitter& TreeWriter::AddNode(TreeNode node, const Shape& shape, size_t depth, uint64_t part_rows) {
  node.type = shape.type;
  if (HasMembers(shape.type)) node.buckets = part_rows < kRowsForBuckets ? 1 : kMostBuckets;
  // The keys that prove frequent first get the most. The shares of all nodes add up to less than the whole.
  const auto id = static_cast<NodeId>(nodes_.size());
  const size_t share = memory_bytes_ / (kMemoryWeight * (id + 2));
  return *nodes_.emplace_back(std::make_unique<Splitter>(*this, id, std::move(node), shape, depth, share));
}

std::string TreeWriter::Encode(const Column& granule, uint64_t part_rows) {
  Splitter& root = nodes_.empty() ? AddNode({}, shape_, 0, part_rows) : *nodes_.front();
  row_counts_.push_back(static_cast<uint32_t>(granule.size()));
  for (uint32_t row = 0; row < granule.size(); ++row) {
    if (!granule.IsNull(row)) root.Give(row, granule.String(row));
  }
  TreeGranule written{row_counts_, part_rows};
  root.Write(written);

  std::string list;
  for (const auto& [node, stream, bytes] : written.blocks) {
    for (const uint64_t number : {uint64_t{node}, uint64_t{stream}, uint64_t{bytes.size()}})
      ByteWriter(list).Varint(number);
  }
  std::string bundle;
  ByteWriter(bundle).String(list);
  auto& unplaced = unplaced_.emplace_back();
  for (const auto& [node, stream, bytes] : written.blocks) {
    const uint64_t checksum = HashBytes(bytes);
    bundle += PageChecksums(bytes, checksum);
    unplaced.push_back({node, stream, {bundle.size(), bytes.size(), checksum}});
    bundle += bytes;
  }
  return bundle;
}

void TreeWriter::Place(uint64_t offset) {
  const auto granule = static_cast<uint32_t>(row_counts_.size() - unplaced_.size());
  for (auto& [node, stream, mark] : unplaced_.front()) {
    mark.offset += offset;
    nodes_[node]->writer().AddMark(stream, granule, mark);
  }
  unplaced_.pop_front();
}

void TreeWriter::Finish(std::string& meta_file, ColumnMeta& column) {
  const size_t codes = meta_file.size();
  for (const auto& node : nodes_) node->writer().FinishCodes(node->pieces(), meta_file);
  column.codebook = {codes, meta_file.size() - codes, HashBytes(std::string_view(meta_file).substr(codes))};
  TreeNodes nodes;
  for (const auto& node : nodes_) nodes.push_back(node->writer().Finish(row_counts_, meta_file));
  column.tree = AppendSection(meta_file, WriteTreeNodes(nodes));
}

}  // namespace lamella
