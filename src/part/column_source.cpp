#include "part/column_source.h"

#include <algorithm>

namespace lamella {
namespace {

constexpr uint32_t kBatchRows = 2048;

class CursorBlock final : public Block {
 public:
  CursorBlock(ColumnCursor& cursor, uint64_t first_row) : cursor_(cursor), first_row_(first_row) {}

  void Decode(Rows rows, Column& out) const override {
    if (rows.count == 0) return;
    if (!FindKept(rows)) return cursor_.Read(first_row_, rows, out);
    out.AppendRows(kept_, Rows::Ascending(positions_.data(), rows.count));
  }

  size_t Filter(BlockFilter& filter, Selection& selection) const override {
    const Rows rows = selection.rows();
    Column batch(filter.test().kind());
    Column kept(batch.kind());
    RawVector<uint32_t> kept_rows;
    Selection passing;
    for (uint32_t first = 0; first < rows.count; first += kBatchRows) {
      const Rows slice = rows.Slice(first, std::min(kBatchRows, rows.count - first));
      batch.Clear();
      Decode(slice, batch);
      FilterValues(batch, filter, passing);
      if (passing.empty()) continue;
      const Rows passed = passing.rows();
      kept.AppendRows(batch, passed);
      uint32_t* out = kept_rows.Extend(passed.count);
      for (uint32_t i = 0; i < passed.count; ++i) out[i] = slice[passed[i]];
    }
    std::copy_n(kept_rows.data(), kept_rows.size(), selection.list());
    selection.Narrow(static_cast<uint32_t>(kept_rows.size()));
    kept_ = std::move(kept);
    kept_rows_ = std::move(kept_rows);
    return rows.count;
  }

  std::string_view encoding() const override { return "parquet"; }
  size_t memory_bytes() const override { return kept_rows_.size() * sizeof(std::string_view); }

 private:
  /// Whether all of `rows` passed the last test. If so, `positions_` has their places in `kept_`.
  bool FindKept(Rows rows) const {
    const uint32_t* begin = kept_rows_.data();
    const uint32_t* end = begin + kept_rows_.size();
    const uint32_t* at = std::lower_bound(begin, end, rows[0]);
    if (end - at < rows.count) return false;
    positions_.Resize(rows.count);
    for (uint32_t i = 0; i < rows.count; ++i, ++at) {
      while (at != end && *at < rows[i]) ++at;
      if (at == end || *at != rows[i]) return false;
      positions_[i] = static_cast<uint32_t>(at - begin);
    }
    return true;
  }

  ColumnCursor& cursor_;
  uint64_t first_row_;
  mutable Column kept_;
  mutable RawVector<uint32_t> kept_rows_;
  mutable RawVector<uint32_t> positions_;
};

}  // namespace

std::shared_ptr<const Block> BlockOfCursor(ColumnCursor& cursor, uint64_t first_row) {
  return std::make_shared<CursorBlock>(cursor, first_row);
}

}  // namespace lamella
