#include "part/tree/path_block.h"

#include <map>

#include "column/nested.h"
#include "encoding/kernels/row_lists.h"
#include "nested/members.h"
#include "part/stored_block.h"
#include "part/tree/assemble.h"

namespace lamella {
namespace {

using View = ColumnPath::View;

/// The stream that is NULL in just the rows that lack a node with these facts.
uint32_t StreamOfPresence(Forms facts) {
  return (facts & FormsOf(Form::kNull, Form::kOwnNull, Form::kOpened)) != 0 ? kLayoutStream : kContentStream;
}

uint32_t StreamOfTail(const TreeNode& node, std::string_view key) {
  return kFirstBucketStream + BucketOfKey(HashBytes(key), node.buckets);
}

/// Reads each stream when it is first asked for.
class StoredStreams final : public TreeStreams {
 public:
  StoredStreams(const PathGranule& place, const OpenedTree& tree) : place_(place), tree_(tree) {}

  const TreeNodes& nodes() const override { return tree_.nodes(); }
  const std::vector<Piece>& PiecesOf(NodeId node) const override { return tree_.CodesOf(node, place_.io).pieces; }

  const Block* Find(NodeId node, uint32_t stream) const override {
    const auto known = blocks_.find({node, stream});
    if (known != blocks_.end()) return known->second.get();
    return (blocks_[{node, stream}] = Read(node, stream, wanted_)).get();
  }

  std::shared_ptr<const Block> Read(NodeId node, uint32_t stream, std::optional<Rows> wanted) const {
    ColumnData& data = tree_.DataOf(place_.info, node, stream, place_.io);
    if (data.Mark(place_.granule).size == 0) return nullptr;
    return ReadStoredBlock(place_.opened, data, place_.granule, place_.io, wanted);
  }

  /// The rows that the next calls are about.
  void Want(Rows rows) const { wanted_ = rows; }

  size_t memory_bytes() const {
    size_t bytes = 0;
    for (const auto& [place, block] : blocks_) bytes += block ? block->memory_bytes() : 0;
    return bytes;
  }

 private:
  PathGranule place_;
  const OpenedTree& tree_;
  mutable std::optional<Rows> wanted_;
  mutable std::map<std::pair<NodeId, uint32_t>, std::shared_ptr<const Block>> blocks_;
};

/// A constant in the rows where another block is not NULL.
class PresenceBlock final : public Block {
 public:
  PresenceBlock(std::shared_ptr<const Block> inner, Kind inner_kind, const PathGranule& place)
      : inner_(std::move(inner)),
        is_present_(ValueTest::IsNull(inner_kind).Negate()),
        constant_(place.path.constant),
        rows_(place.opened->meta().GranuleRows(place.granule)) {}

  void Decode(Rows rows, Column& out) const override {
    Selection present;
    present.SelectAll(rows_);
    for (uint32_t i = 0; i < rows.count; ++i) present.list()[i] = rows[i];
    present.Narrow(rows.count);
    inner_->Filter(is_present_, present);
    const size_t first = out.size();
    out.AppendRepeated(constant_, rows.count);
    const Rows found = present.rows();
    for (uint32_t i = 0, next = 0; i < rows.count; ++i) {
      if (next < found.count && found[next] == rows[i]) {
        ++next;
      } else {
        out.SetNull(first + i);
      }
    }
  }

  size_t Filter(BlockFilter& filter, Selection& selection) const override {
    const bool is_presence = filter.test().PassesScalar(constant_) && !filter.test().passes_null();
    return is_presence ? inner_->Filter(is_present_, selection) : FilterByDecoding(*this, filter, selection);
  }

  std::string_view encoding() const override { return inner_->encoding(); }
  size_t memory_bytes() const override { return inner_->memory_bytes(); }

 private:
  std::shared_ptr<const Block> inner_;
  mutable BlockFilter is_present_;
  NullableScalar constant_;
  uint32_t rows_;
};

/// Gathers, for some rows, the values from which a path's column is computed.
class PathInputs {
 public:
  PathInputs(const ColumnPath& path, size_t rows) : path_(path), depth_(path.input_depth()), values_(rows) {}

  /// Takes what a row has after `depth` of the keys.
  void Add(uint32_t position, size_t depth, std::optional<std::string_view> value) {
    for (; depth < depth_; ++depth) {
      const auto member = value ? FindMember(path_.types[depth], *value, path_.keys[depth]) : std::nullopt;
      if (!member) return;
      value = member->value;
    }
    for (; depth > depth_ && value; --depth) {
      value = memory_.Copy(ObjectOf(path_.types[depth - 1], path_.keys[depth - 1], *value));
    }
    // Only a test for the key of a map tells a NULL under the key from no key.
    const bool counts_null = path_.view == View::kConstant && (path_.suitable_forms & FormsOf(Form::kNull)) != 0;
    if (value || (counts_null && !path_.make_callback)) values_[position] = value.value_or("");
  }

  /// Takes the rows of `values` that are not NULL and that `is_wanted(position)`.
  template <class IsWanted>
  void AddColumn(const Column& values, size_t depth, const IsWanted& is_wanted) {
    Retain(values);
    for (uint32_t i = 0; i < values.size(); ++i) {
      if (values.IsNull(i) || !is_wanted(i)) continue;
      Add(i, depth, values.kind() == Kind::kBytes ? values.String(i) : memory_.Copy(ElementOfNumber(values.Number(i))));
    }
  }

  void Retain(const Column& values) {
    for (const Column::Owner& owner : values.owners()) memory_.Retain(owner);
  }

  void Compute(Callback& callback, Column& out) {
    const bool is_constant = path_.view == View::kConstant && !path_.make_callback;
    RowList positions;
    Column inputs(is_constant ? path_.kind : KindOfType(path_.types[depth_]));
    for (const Column::Owner& owner : memory_.owners()) inputs.Retain(owner);
    for (uint32_t i = 0; i < values_.size(); ++i) {
      if (!values_[i]) continue;
      positions.PushBack(i);
      if (!is_constant) AppendFromElement(values_[i], inputs);
    }
    if (is_constant) inputs.AppendRepeated(path_.constant, positions.size());
    Column results(path_.kind);
    if (path_.make_callback && !positions.empty()) {
      if (!callback) callback = path_.make_callback();
      callback(std::array{&std::as_const(inputs)}, results);
    }
    out.AppendSpread(path_.make_callback ? results : inputs, Rows::List(positions.data(), positions.size()),
                     values_.size());
  }

 private:
  const ColumnPath& path_;
  size_t depth_;
  std::vector<std::optional<std::string_view>> values_;
  Column memory_{Kind::kBytes};
};

/// A path whose values must be put together or computed.
class ComputedPathBlock final : public Block {
 public:
  ComputedPathBlock(const PathGranule& place, std::optional<Rows> wanted)
      : place_(place), places_(place.plan.PlacesIn(place.granule)) {
    if (const OpenedTree* tree = place.opened->TreeOf(place.path.root, place.io)) {
      streams_.emplace(place, *tree);
    } else if (ColumnData* data = place.opened->Data(place.info, place.path.root, place.io)) {
      whole_ = ReadStoredBlock(place.opened, *data, place.granule, place.io, wanted);
    } else {
      whole_ = ConstantBlock(place.path.root_fill);
    }
  }

  ComputedPathBlock(const PathGranule& place, OuterValues outer)
      : place_(place), whole_(std::move(outer.block)), depth_of_whole_(outer.depth) {}

  void Decode(Rows rows, Column& out) const override {
    if (streams_) streams_->Want(rows);
    if (streams_ && places_.is_direct) return Assemble(*streams_, place_.plan.nodes().back(), rows, out);
    PathInputs inputs(place_.path, rows.count);
    if (streams_) {
      Gather(*streams_, rows, inputs);
    } else {
      Column values(KindOfType(place_.path.types[depth_of_whole_]));
      whole_->Decode(rows, values);
      inputs.AddColumn(values, depth_of_whole_, [](uint32_t) { return true; });
    }
    inputs.Compute(callback_, out);
  }

  size_t Filter(BlockFilter& filter, Selection& selection) const override {
    return FilterByDecoding(*this, filter, selection);
  }

  std::string_view encoding() const override { return "path"; }
  size_t memory_bytes() const override { return streams_ ? streams_->memory_bytes() : whole_->memory_bytes(); }

 private:
  void Gather(const TreeStreams& streams, Rows rows, PathInputs& inputs) const {
    const std::vector<NodeId>& nodes = place_.plan.nodes();
    for (size_t depth = 0; depth < nodes.size(); ++depth) {
      if ((places_.whole >> depth & 1) == 0) continue;
      const Column layouts = streams.Decode(nodes[depth], kLayoutStream, rows);
      inputs.AddColumn(streams.Decode(nodes[depth], kContentStream, rows), depth,
                       [&](uint32_t i) { return FormOfLayout(layouts.String(i)) == Form::kWhole; });
    }
    if (places_.tail) GatherTail(streams, *places_.tail, rows, inputs);
    if (places_.own == 0) return;
    Column values(KindOfType(place_.path.types.back()));
    Assemble(streams, nodes.back(), rows, values);
    inputs.AddColumn(values, nodes.size() - 1, [](uint32_t) { return true; });
    if ((places_.own & FormsOf(Form::kNull)) == 0) return;
    const Column layouts = streams.Decode(nodes.back(), kLayoutStream, rows);
    for (uint32_t i = 0; i < rows.count; ++i) {
      if (values.IsNull(i) && !layouts.IsNull(i)) inputs.Add(i, nodes.size() - 1, std::nullopt);
    }
  }

  void GatherTail(const TreeStreams& streams, size_t depth, Rows rows, PathInputs& inputs) const {
    const NodeId node = place_.plan.nodes()[depth];
    const std::string& key = place_.path.keys[depth];
    const Column bucket = streams.Decode(node, StreamOfTail(streams.nodes()[node], key), rows);
    inputs.Retain(bucket);
    for (uint32_t i = 0; i < rows.count; ++i) {
      for (std::string_view entries = bucket.IsNull(i) ? "" : bucket.String(i); !entries.empty();) {
        const TailEntry entry = TailEntry::Take(entries);
        if (entry.key != key) continue;
        inputs.Add(i, depth + 1, entry.value);
        break;
      }
    }
  }

  PathGranule place_;
  PathPlan::Places places_;
  /// One of these two is set.
  std::optional<StoredStreams> streams_;
  std::shared_ptr<const Block> whole_;
  size_t depth_of_whole_ = 0;
  mutable Callback callback_;
};

}  // namespace

std::vector<ColumnData*> SourcesOfPath(const PathGranule& place) {
  const PathPlan::Places& places = place.plan.PlacesIn(place.granule);
  std::vector<ColumnData*> sources;
  if (places.empty()) return sources;
  const OpenedTree* tree = place.opened->TreeOf(place.path.root, place.io);
  if (tree == nullptr) {
    if (ColumnData* data = place.opened->Data(place.info, place.path.root, place.io)) sources.push_back(data);
    return sources;
  }
  const auto add = [&](NodeId node, uint32_t stream) {
    ColumnData& data = tree->DataOf(place.info, node, stream, place.io);
    if (data.Mark(place.granule).size > 0) sources.push_back(&data);
  };
  const std::vector<NodeId>& nodes = place.plan.nodes();
  if (places.is_direct && place.path.view != View::kValue) {
    add(nodes.back(), place.path.view == View::kConstant ? StreamOfPresence(places.own) : kContentStream);
    return sources;
  }
  for (size_t depth = 0; depth < nodes.size(); ++depth) {
    if (places.tail == depth) add(nodes[depth], StreamOfTail(tree->nodes()[nodes[depth]], place.path.keys[depth]));
    if ((places.whole >> depth & 1) == 0) continue;
    add(nodes[depth], kContentStream);
    add(nodes[depth], kLayoutStream);
  }
  std::vector<bool> is_within(tree->nodes().size());
  for (NodeId node = nodes.back(); places.own != 0 && node < is_within.size(); ++node) {
    is_within[node] = node == nodes.back() || is_within[tree->nodes()[node].parent];
    for (uint32_t stream = 0; is_within[node] && stream < tree->nodes()[node].streams(); ++stream) add(node, stream);
  }
  return sources;
}

std::shared_ptr<const Block> PathBlockFrom(const PathGranule& place, const std::function<OuterValues()>& read) {
  if (place.plan.PlacesIn(place.granule).empty()) return ConstantBlock(std::nullopt);
  OuterValues outer = read();
  const ColumnPath& path = place.path;
  if (outer.depth == path.keys.size() && !path.make_callback && path.view != View::kConstant) return outer.block;
  return std::make_shared<ComputedPathBlock>(place, std::move(outer));
}

std::shared_ptr<const Block> ReadPathBlock(const PathGranule& place, std::optional<Rows> wanted) {
  const PathPlan::Places& places = place.plan.PlacesIn(place.granule);
  const View view = place.path.view;
  if (places.empty()) return ConstantBlock(std::nullopt);
  if (!places.is_direct || view == View::kValue) return std::make_shared<ComputedPathBlock>(place, wanted);
  const StoredStreams streams(place, *place.opened->TreeOf(place.path.root, place.io));
  const NodeId node = place.plan.nodes().back();
  const uint32_t stream = view == View::kConstant ? StreamOfPresence(places.own) : kContentStream;
  auto block = streams.Read(node, stream, view == View::kIntegers ? std::nullopt : wanted);
  if (!block || (view == View::kIntegers && block->spelled_numbers() == nullptr)) {
    throw DamagedData("a subcolumn lacks a block that its facts promise");
  }
  if (view == View::kConstant)
    return std::make_shared<PresenceBlock>(block, streams.nodes()[node].KindOfStream(stream), place);
  return view == View::kIntegers ? std::shared_ptr<const Block>(block, block->spelled_numbers()) : block;
}

}  // namespace lamella
