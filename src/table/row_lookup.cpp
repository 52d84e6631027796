#include "table/row_lookup.h"

#include <algorithm>
#include <array>

#include "table/internal_columns.h"
#include "table/sorter.h"

namespace lamella {

NullableScalar FillOf(const TablePart& part, const ColumnSchema& column) {
  return column.id == kCommitColumn ? Scalar(static_cast<int64_t>(part.commit)) : column.fill;
}

RowLookup::RowLookup(const Table& table, std::span<const int64_t> row_ids, IoContext& io)
    : io_(io), ranks_(row_ids.size()) {
  std::vector<uint32_t> order = AllRows(row_ids.size());
  if (!std::ranges::is_sorted(row_ids)) std::ranges::sort(order, {}, [&](uint32_t index) { return row_ids[index]; });
  std::shared_ptr<const PartMeta> meta;
  uint64_t granule_first = 0;
  uint64_t granule_end = 0;
  for (uint32_t rank = 0; rank < order.size(); ++rank) {
    ranks_[order[rank]] = rank;
    const int64_t id = row_ids[order[rank]];
    if (rank == 0 || PartOfRowId(id) != PartOfRowId(row_ids[order[rank - 1]])) {
      parts_.push_back({&table.parts[PartOfRowId(id)]});
      meta = parts_.back().part->part->meta(io);
      granule_end = 0;
    }
    PartRows& chosen = parts_.back();
    if (RowOfRowId(id) >= granule_end) {
      const uint32_t granule = chosen.granules.emplace_back(meta->GranuleOfRow(RowOfRowId(id)));
      granule_first = meta->FirstRow(granule);
      granule_end = granule_first + meta->GranuleRows(granule);
      chosen.rows.emplace_back();
    }
    chosen.rows.back().push_back(static_cast<uint32_t>(RowOfRowId(id) - granule_first));
  }
}

Column RowLookup::Read(const ColumnSchema& column) const {
  Column sorted(column.kind);
  for (const auto& [part, granules, rows] : parts_) {
    part->part->Prefetch(std::array{column.ref()}, granules, io_);
    for (size_t index = 0; index < granules.size(); ++index) {
      io_.check_cancel();
      if (const auto block = part->part->ReadBlock(column.id, granules[index], io_)) {
        block->Decode(Rows::List(rows[index].data(), rows[index].size()), sorted);
      } else {
        sorted.AppendRepeated(FillOf(*part, column), rows[index].size());
      }
    }
  }
  Column values(column.kind);
  values.AppendRows(sorted, Rows::List(ranks_.data(), ranks_.size()));
  return values;
}

}  // namespace lamella
