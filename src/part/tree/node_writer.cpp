#include "part/tree/node_writer.h"

#include <algorithm>

#include "part/part_format.h"
#include "predicate/key_bloom.h"

namespace lamella {
namespace {

/// A granule's tail with more keys than this gets no filter, so that metadata stays small whatever the keys.
constexpr size_t kMostFilteredKeys = 4096;

}  // namespace

NodeWriter::NodeWriter(NodeId id, TreeNode node, const Shape& shape, Codec codec, size_t memory_bytes)
    : id_(id),
      node_(std::move(node)),
      item_kind_(shape.item_kind()),
      codec_(codec),
      memory_bytes_(memory_bytes),
      streams_(node_.streams()),
      bounds_(KindOfType(node_.type)),
      number_bounds_(Kind::kInteger),
      statistics_(KindOfType(node_.type), memory_bytes / 4) {}

ColumnEncoder& NodeWriter::EncoderOf(uint32_t stream) {
  std::optional<ColumnEncoder>& encoder = streams_[stream].encoder;
  if (encoder) return *encoder;
  const size_t bytes = memory_bytes_ / 4 * 3 / (stream >= kFirstBucketStream ? node_.buckets : 1);
  return encoder.emplace(node_.KindOfStream(stream), codec_, bytes,
                         stream == kContentStream ? item_kind_ : std::nullopt);
}

void NodeWriter::AddBlock(uint32_t stream, const Column& values, Rows present, TreeGranule& granule) {
  if (present.count == 0) return;
  ColumnEncoder& encoder = EncoderOf(stream);
  if (values.kind() == Kind::kBytes)
    encoder.Preview(std::array{&values}, granule.part_rows * present.count / granule.rows());
  granule.blocks.push_back({id_, stream, encoder.Encode(values, present, granule.rows())});
}

void NodeWriter::SkipTo(std::span<const uint32_t> row_counts) {
  for (const uint32_t rows : row_counts.subspan(facts_.size())) {
    bounds_.AddNulls(rows);
    number_bounds_.AddNulls(rows);
    statistics_.AddNulls(rows);
  }
  facts_.resize(row_counts.size());
}

void NodeWriter::AddContent(const StreamValues& content, Forms forms, size_t present, TreeGranule& granule) {
  SkipTo(std::span(granule.row_counts).first(granule.number()));
  node_.present_rows += present;
  const uint64_t nulls = granule.rows() - content.rows.size();
  bounds_.Add(content.values, nulls);
  statistics_.Add(content.values);
  statistics_.AddNulls(nulls);
  const auto numbers = content.rows.empty() ? std::nullopt : EncoderOf(kContentStream).AsSpelledNumbers(content.values);
  if (numbers) {
    number_bounds_.Add(*numbers, nulls);
  } else {
    number_bounds_.AddNulls(granule.rows());
  }
  facts_.push_back(numbers ? forms | kIsSpelled : forms);
  AddBlock(kContentStream, numbers ? *numbers : content.values, content.present(), granule);
}

void NodeWriter::AddLayouts(const StreamValues& layouts, TreeGranule& granule) {
  AddBlock(kLayoutStream, layouts.values, layouts.present(), granule);
}

void NodeWriter::AddOneLayout(std::string_view layout, TreeGranule& granule) {
  granule.blocks.push_back({id_, kLayoutStream, ColumnEncoder::EncodeConstant(std::string(layout))});
}

void NodeWriter::AddTail(std::span<const StreamValues> buckets, std::vector<uint64_t> key_hashes,
                         TreeGranule& granule) {
  if (key_hashes.empty()) return;
  for (uint32_t bucket = 0; bucket < buckets.size(); ++bucket) {
    AddBlock(kFirstBucketStream + bucket, buckets[bucket].values, buckets[bucket].present(), granule);
  }
  facts_.back() |= kHasTail;
  std::ranges::sort(key_hashes);
  key_hashes.erase(std::unique(key_hashes.begin(), key_hashes.end()), key_hashes.end());
  if (key_hashes.size() > kMostFilteredKeys) return ByteWriter(tail_keys_).String({});
  KeyBloom filter(key_hashes.size());
  for (const uint64_t hash : key_hashes) filter.Add(hash);
  ByteWriter(tail_keys_).String(filter.Serialize());
}

void NodeWriter::AddMark(uint32_t stream, uint32_t granule, const Section& mark) {
  ByteWriter out(streams_[stream].marks);
  out.Varint(granule);
  WriteSection(out, mark);
  (stream >= kFirstBucketStream ? node_.tail_bytes : node_.stored_bytes) += mark.size;
}

void NodeWriter::FinishCodes(const std::vector<Piece>& pieces, std::string& meta_file) {
  std::vector<std::string> codebooks;
  codebooks.reserve(streams_.size());
  for (Stream& stream : streams_) codebooks.push_back(stream.encoder ? stream.encoder->Finish() : "");
  node_.codes = AppendSection(meta_file, NodeCodes::Write(pieces, codebooks));
  node_.stored_bytes += node_.codes.size;
}

TreeNode NodeWriter::Finish(const std::vector<uint32_t>& row_counts, std::string& meta_file) {
  SkipTo(row_counts);
  std::string marks;
  for (const Stream& stream : streams_) ByteWriter(marks).String(stream.marks);
  node_.marks = AppendSection(meta_file, marks);
  node_.facts = AppendSection(meta_file, {reinterpret_cast<const char*>(facts_.data()), facts_.size() * sizeof(Forms)});
  node_.tail_keys = AppendSection(meta_file, tail_keys_);
  if (streams_[kContentStream].marks.empty()) return node_;
  node_.bounds = AppendSection(meta_file, bounds_.Finish());
  node_.statistics = AppendSection(meta_file, statistics_.Finish());
  if (std::ranges::any_of(facts_, [](Forms facts) { return (facts & kIsSpelled) != 0; })) {
    node_.number_bounds = AppendSection(meta_file, number_bounds_.Finish());
  }
  return node_;
}

}  // namespace lamella
