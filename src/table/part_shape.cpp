#include "table/part_shape.h"

#include <algorithm>

#include "table/paths.h"

namespace lamella {

size_t ColumnSlots::Add(const ColumnSchema& column) {
  const size_t slot = SlotOf(column.id);
  if (slot == size()) columns_.push_back(column);
  return slot;
}

size_t ColumnSlots::SlotOf(ColumnId id) const {
  return std::ranges::find(columns_, id, &ColumnSchema::id) - columns_.begin();
}

std::vector<Column> ColumnSlots::EmptyBatch() const {
  std::vector<Column> batch;
  batch.reserve(size());
  for (const ColumnSchema& column : columns_) batch.emplace_back(column.kind);
  return batch;
}

std::vector<const Column*> ColumnSlots::Pick(std::span<const Column> batch, std::span<const ColumnId> ids) const {
  std::vector<const Column*> picked;
  picked.reserve(ids.size());
  for (const ColumnId id : ids) picked.push_back(&batch[SlotOf(id)]);
  return picked;
}

std::vector<ColumnId> IdsOf(std::span<const KeyColumn> key) {
  std::vector<ColumnId> ids(key.size());
  std::ranges::transform(key, ids.begin(), &KeyColumn::column);
  return ids;
}

Shape StoredShape(const TableSchema& schema, const ColumnSchema& column) {
  // Rows are sorted by the bytes of such a key, and a tree stores an old VARIANT in other bytes.
  const bool is_key = std::ranges::count(schema.sort_key, column.id, &KeyColumn::column) > 0;
  return column.kind != Kind::kBytes || is_key ? Shape() : Shape::OfSqlType(column.sql_type);
}

PartSpec SpecOfPart(const Table& table, const ColumnSlots& slots) {
  const TableSchema& schema = *table.schema;
  PartSpec spec{.folder = FolderOfTable(table.id),
                .indexes = schema.indexes,
                .granule_rows = schema.settings.index_granularity,
                .granule_bytes = schema.settings.index_granularity_bytes,
                .min_bytes_for_wide_part = schema.settings.min_bytes_for_wide_part,
                .min_rows_for_full_part_storage = schema.settings.min_rows_for_full_part_storage,
                .global_point_fpp = schema.settings.global_point_fpp};
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    spec.columns.push_back({slots[slot].id, slots[slot].kind, slots[slot].codec, StoredShape(schema, slots[slot])});
  }
  if (!schema.zorder) {
    spec.primary_key = schema.sort_key;
    spec.primary_key.resize(schema.primary_key_size);
  }

  // Conditions are usually on the columns that a key's expressions read, so those prune parts too.
  std::vector<ColumnId> keys = IdsOf(schema.sort_key);
  keys.insert(keys.end(), schema.partition_key.begin(), schema.partition_key.end());
  std::vector<ColumnId>& extents = spec.extent_columns;
  for (const ColumnId id : keys) {
    extents.push_back(id);
    const ColumnSchema& column = *schema.FindColumn(id);
    if (column.role != ColumnRole::kOrdinary)
      extents.insert(extents.end(), column.sources.begin(), column.sources.end());
  }
  if (schema.expires_at) extents.push_back(*schema.expires_at);
  std::ranges::sort(extents);
  extents.erase(std::unique(extents.begin(), extents.end()), extents.end());
  std::erase_if(extents, [&](ColumnId id) { return !slots.Contains(id); });
  return spec;
}

}  // namespace lamella
