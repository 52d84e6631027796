// The few rows that are not NULL, and a block with one row for each of them.
#include <algorithm>

#include "encoding/encodings.h"
#include "encoding/filter_state.h"

namespace lamella {
namespace {

/// A row number takes about this many bits, so rows closer together than this are cheaper as a bitmap.
constexpr size_t kBitsOfListedRow = 13;

bool IsBitmap(size_t present, size_t rows) { return present * kBitsOfListedRow > rows; }

RowList ReadPresentRows(ByteReader& in, uint32_t rows) {
  const uint64_t count = in.Varint();
  if (count == 0 || count > rows) throw DamagedData("a count of present rows is invalid");
  if (!IsBitmap(count, rows)) return ReadAscendingRows(in, count, rows);
  const PackedBits bits(in, rows, 1);
  RowList present;
  for (uint64_t first = 0; first < rows; first += 64) {
    auto word = LoadUnaligned<uint64_t>(bits.data() + first / 8);
    if (rows - first < 64) word &= (uint64_t{1} << (rows - first)) - 1;
    for (uint32_t* out = present.Extend(std::popcount(word)); word != 0; word &= word - 1) {
      *out++ = static_cast<uint32_t>(first) + std::countr_zero(word);
    }
  }
  if (present.size() != count) throw DamagedData("a bitmap disagrees with its count of rows");
  return present;
}

class SparseBlock final : public Block {
 public:
  explicit SparseBlock(BlockSource& source)
      : present_(ReadPresentRows(source.in, source.rows)),
        values_(OpenInnerBlock(source, static_cast<uint32_t>(present_.size()))) {}

  void Decode(Rows rows, Column& out) const override {
    RowList inner;
    RowList positions;
    ForEachPresent(rows, [&](uint32_t position, uint32_t index) {
      positions.PushBack(position);
      inner.PushBack(index);
    });
    Column values(out.kind());
    if (!inner.empty()) values_->Decode(Rows::Ascending(inner.data(), inner.size()), values);
    out.AppendSpread(values, Rows::List(positions.data(), positions.size()), rows.count);
  }

  size_t Filter(BlockFilter& filter, Selection& selection) const override {
    Selection& inner = filter.state().present;
    RowList& null_rows = filter.state().absent_rows;
    null_rows.Clear();
    if (filter.state().test.passes_null()) {
      null_rows.Resize(selection.size());
      const Rows rows = selection.rows();
      const uint32_t* next = present_.begin();
      const uint32_t* end = CopyRowsIf(rows, null_rows.data(), [&](uint32_t i) {
        while (next != present_.end() && *next < rows[i]) ++next;
        return next == present_.end() || *next != rows[i];
      });
      null_rows.Resize(end - null_rows.data());
    }
    inner.SelectAll(static_cast<uint32_t>(present_.size()));
    uint32_t count = 0;
    ForEachPresent(selection.rows(), [&](uint32_t, uint32_t index) { inner.list()[count++] = index; });
    inner.Narrow(count);
    const size_t decoded = count == 0 ? 0 : values_->Filter(filter, inner);
    const Rows passing = inner.rows();
    for (uint32_t i = 0; i < passing.count; ++i) selection.list()[i] = present_[passing[i]];
    selection.Narrow(passing.count);
    Restore(selection, null_rows);
    return decoded;
  }

  std::string_view encoding() const override { return "sparse"; }
  size_t memory_bytes() const override {
    return sizeof *this + 8 * (present_.size() + RowList::kSlack) + values_->memory_bytes();
  }

 private:
  /// Calls `visit(position in rows, row of the inner block)` for each of `rows` that is present.
  template <class Visit>
  void ForEachPresent(Rows rows, const Visit& visit) const {
    if (rows.count == 0) return;
    const uint32_t* next = std::lower_bound(present_.begin(), present_.end(), rows[0]);
    const auto index = [&] { return static_cast<uint32_t>(next - present_.begin()); };
    if (rows.is_run()) {
      for (; next != present_.end() && *next - rows.first < rows.count; ++next) visit(*next - rows.first, index());
      return;
    }
    for (uint32_t position = 0; position < rows.count; ++position) {
      while (next != present_.end() && *next < rows.list[position]) ++next;
      if (next == present_.end()) return;
      if (*next == rows.list[position]) visit(position, index());
    }
  }

  RowList present_;
  BlockPointer values_;
};

}  // namespace

std::string WriteSparseHeader(Rows present, uint32_t rows) {
  std::string header = StartBlock(Encoding::kSparse);
  ByteWriter(header).Varint(present.count);
  if (IsBitmap(present.count, rows)) {
    std::vector<uint8_t> bitmap(PackedBits::BytesFor(rows, 1));
    for (uint32_t i = 0; i < present.count; ++i) bitmap[present[i] / 8] |= 1U << (present[i] % 8);
    header.append(bitmap.begin(), bitmap.end());
  } else {
    std::vector<int64_t> listed(present.count);
    for (uint32_t i = 0; i < present.count; ++i) listed[i] = present[i];
    PackedNumbers::Write(listed, header);
  }
  return header;
}

BlockPointer OpenSparse(BlockSource& source) { return std::make_shared<SparseBlock>(source); }

}  // namespace lamella
