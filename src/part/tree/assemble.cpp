#include "part/tree/assemble.h"

#include <algorithm>

#include "column/nested.h"
#include "encoding/kernels/row_lists.h"
#include "nested/members.h"

namespace lamella {
namespace {

[[noreturn]] void ThrowMisfit() { throw DamagedData("a layout does not fit its subcolumns"); }

bool RepeatsRowBefore(const Column& values, size_t row) {
  if (values.IsNull(row) || values.IsNull(row - 1)) return values.IsNull(row) == values.IsNull(row - 1);
  if (values.kind() != Kind::kBytes) return values.Number(row) == values.Number(row - 1);
  return SameBytes(values.String(row), values.String(row - 1));
}

/// Puts together the opened values among some rows of one node. It goes over their layouts twice: first to learn which
/// rows of each child and bucket to decode, and then to write.
class OpenedValues {
 public:
  OpenedValues(const TreeStreams& streams, NodeId node)
      : streams_(streams),
        node_(node),
        pieces_(streams.PiecesOf(node)),
        buckets_(streams.nodes()[node].buckets),
        is_framed_(FramesMembers(streams.nodes()[node].type)),
        source_of_(buckets_ + streams.nodes().size(), kUnused) {}

  void Expect(uint32_t row, std::string_view layout) {
    ForEachPiece(layout, [&](const Piece* piece, uint32_t bucket) {
      if (piece != nullptr) room_ += piece->lead.size() + kMostElementOverhead;
      if (piece != nullptr && piece->child == kRootNode) return;
      uint32_t& place = source_of_[piece != nullptr ? buckets_ + piece->child : bucket];
      if (place == kUnused) {
        place = static_cast<uint32_t>(sources_.size());
        sources_.emplace_back(piece != nullptr ? piece->child : kRootNode, bucket);
      }
      RowList& rows = sources_[place].rows;
      if (rows.empty() || rows[rows.size() - 1] != row) return rows.PushBack(row);
      if (piece != nullptr) ThrowMisfit();
    });
  }

  /// Decodes what was expected, and returns the most bytes that all calls of `Put` write.
  size_t Load() {
    for (Source& source : sources_) {
      const Rows rows = Rows::Ascending(source.rows.data(), source.rows.size());
      if (source.child == kRootNode) {
        source.values = streams_.Decode(node_, kFirstBucketStream + source.bucket, rows);
      } else {
        source.values = Column(KindOfType(streams_.nodes()[source.child].type));
        Assemble(streams_, source.child, rows, source.values);
      }
      // A bucket's entry stores its key once, and no entry grows when it is written out.
      room_ += source.values.ValueBytes();
    }
    return room_;
  }

  /// Takes the rows that were expected, in turn. Returns the end of the value.
  char* Put(uint32_t row, std::string_view layout, char* out) {
    ForEachPiece(layout, [&](const Piece* piece, uint32_t bucket) {
      if (piece == nullptr) {
        out = PutEntry(sources_[source_of_[bucket]], row, out);
        return;
      }
      out = PutBytes(piece->lead, out);
      if (piece->child == kRootNode) return;
      Source& source = sources_[source_of_[buckets_ + piece->child]];
      const size_t next = source.taken++;
      if (!is_framed_ && (source.values.kind() != Kind::kBytes || source.values.IsNull(next))) ThrowMisfit();
      out = is_framed_ ? PutElement(source.values, next, out) : PutBytes(source.values.String(next), out);
    });
    return out;
  }

  /// In place of `Put`, passes over the next row if its value is that of the last, which had the same layout.
  bool SkipRepeat(std::string_view layout) {
    repeated_.clear();
    for (size_t at = kLayoutHeaderBytes; at + 1 < layout.size(); at += 2) {
      const auto number = LoadUnaligned<uint16_t>(layout.data() + at);
      if (number < buckets_) return false;
      const NodeId child = pieces_[number - buckets_].child;
      if (child == kRootNode) continue;
      Source& source = sources_[source_of_[buckets_ + child]];
      if (!RepeatsRowBefore(source.values, source.taken)) return false;
      repeated_.push_back(&source);
    }
    for (Source* source : repeated_) ++source->taken;
    return true;
  }

 private:
  static constexpr uint32_t kUnused = UINT32_MAX;

  /// A child, or with the root in its place, a bucket.
  struct Source {
    NodeId child;
    uint32_t bucket;
    RowList rows;
    Column values{Kind::kBytes};
    size_t taken = 0;
    /// The entries of a bucket's latest row that are yet to be written.
    std::string_view entries;
  };

  /// Calls `visit(piece, 0)`, or `visit(nullptr, bucket)`.
  template <class Visit>
  void ForEachPiece(std::string_view layout, const Visit& visit) const {
    for (size_t at = kLayoutHeaderBytes; at + 1 < layout.size(); at += 2) {
      const auto number = LoadUnaligned<uint16_t>(layout.data() + at);
      if (number >= buckets_ + pieces_.size()) ThrowMisfit();
      visit(number < buckets_ ? nullptr : &pieces_[number - buckets_], number < buckets_ ? number : 0);
    }
  }

  char* PutEntry(Source& bucket, uint32_t row, char* out) const {
    if (bucket.taken == 0 || bucket.rows[bucket.taken - 1] != row)
      bucket.entries = bucket.values.String(bucket.taken++);
    const TailEntry entry = TailEntry::Take(bucket.entries);
    out = PutBytes(entry.after, PutBytes(entry.has_key ? entry.key : "", PutBytes(entry.before, out)));
    return is_framed_ ? PutElement(entry.value, out) : PutBytes(entry.value.value_or(""), out);
  }

  const TreeStreams& streams_;
  NodeId node_;
  const std::vector<Piece>& pieces_;
  uint32_t buckets_;
  bool is_framed_;
  /// Positions in `sources_`, for the buckets and then for each node.
  std::vector<uint32_t> source_of_;
  std::vector<Source> sources_;
  std::vector<Source*> repeated_;
  size_t room_ = 0;
};

bool IsOpened(const Column& layouts, size_t position) {
  return !layouts.IsNull(position) && FormOfLayout(layouts.String(position)) == Form::kOpened;
}

}  // namespace

Form FormOfLayout(std::string_view layout) {
  if (layout.size() < kLayoutHeaderBytes || static_cast<Form>(layout[0]) > Form::kDecimal) ThrowMisfit();
  return static_cast<Form>(layout[0]);
}

Column TreeStreams::Decode(NodeId node, uint32_t stream, Rows rows) const {
  Column values(nodes()[node].KindOfStream(stream));
  if (const Block* block = Find(node, stream)) {
    block->Decode(rows, values);
  } else {
    values.AppendRepeated(std::nullopt, rows.count);
  }
  return values;
}

void Assemble(const TreeStreams& streams, NodeId node, Rows rows, Column& out) {
  const Shape::Type type = streams.nodes()[node].type;
  if (!HasMembers(type)) {
    const Block* content = streams.Find(node, kContentStream);
    return content != nullptr ? content->Decode(rows, out) : out.AppendRepeated(std::nullopt, rows.count);
  }
  const Column layouts = streams.Decode(node, kLayoutStream, rows);
  OpenedValues opened(streams, node);
  size_t opened_rows = 0;
  for (uint32_t i = 0; i < rows.count; ++i) {
    if (!IsOpened(layouts, i)) continue;
    opened.Expect(rows[i], layouts.String(i));
    ++opened_rows;
  }
  const size_t room = opened.Load();
  const size_t first = out.size();
  std::string_view* values = out.ExtendStrings(rows.count);
  char* next = out.Allocate(room);
  const char* end = next + room;
  for (uint32_t i = 0; i < rows.count; ++i) {
    if (i > 0 && IsOpened(layouts, i) && RepeatsRowBefore(layouts, i) && opened.SkipRepeat(layouts.String(i))) {
      values[i] = values[i - 1];
      continue;
    }
    const char* begin = next;
    if (IsOpened(layouts, i)) next = opened.Put(rows[i], layouts.String(i), next);
    values[i] = {begin, next};
  }
  out.Unallocate(end - next);
  if (opened_rows == rows.count) return;

  const Column content = streams.Decode(node, kContentStream, rows);
  std::string packed;
  for (uint32_t i = 0; i < rows.count; ++i) {
    const Form form = layouts.IsNull(i) ? Form::kNull : FormOfLayout(layouts.String(i));
    if (form == Form::kNull || (HasContent(form) && content.IsNull(i))) {
      out.SetNull(first + i);
    } else if (form != Form::kOpened) {
      packed.clear();
      AppendPacked(type, {form, static_cast<uint8_t>(layouts.String(i)[1]), HasContent(form) ? content.String(i) : ""},
                   packed);
      values[i] = out.Copy(packed);
    }
  }
}

}  // namespace lamella
