#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "column/column.h"
#include "part/part_writer.h"
#include "table/table.h"

namespace lamella {

/// Some of a table's columns and the engine's own, in the order in which a batch of rows holds them.
class ColumnSlots {
 public:
  /// Returns the column's slot. Adding it again changes nothing.
  size_t Add(const ColumnSchema& column);
  size_t AddInternal(ColumnId id) { return Add({.id = id}); }

  /// `size()` if it is not among them.
  size_t SlotOf(ColumnId id) const;
  bool Contains(ColumnId id) const { return SlotOf(id) < size(); }
  size_t size() const { return columns_.size(); }
  const ColumnSchema& operator[](size_t slot) const { return columns_[slot]; }

  std::vector<Column> EmptyBatch() const;
  std::vector<const Column*> Pick(std::span<const Column> batch, std::span<const ColumnId> ids) const;

 private:
  std::vector<ColumnSchema> columns_;
};

std::vector<ColumnId> IdsOf(std::span<const KeyColumn> key);

/// How to write a part of `table` with these columns. The caller adds the name, tablet and size.
PartSpec SpecOfPart(const Table& table, const ColumnSlots& slots);

/// How new parts take the column's values apart.
Shape StoredShape(const TableSchema& schema, const ColumnSchema& column);

}  // namespace lamella
