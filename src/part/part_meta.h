#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "column/scalar.h"

namespace lamella {

class PrimaryIndex;

/// Some bytes of a file, and their checksum.
struct Section {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t checksum = 0;
};

struct ColumnMeta {
  ColumnId id = 0;
  Kind kind = Kind::kInteger;
  /// Its blocks and codebook.
  uint64_t stored_bytes = 0;
  /// As `Column::ValueBytes` counts.
  uint64_t value_bytes = 0;
  /// In the meta file of a compact part, and in the column's marks file of a wide one.
  Section marks;
  Section codebook;
  /// In the meta file.
  Section bounds;
  Section statistics;
  /// Lists the subcolumns, if the column is stored as a tree of them. Its codebook is then in the meta file too.
  Section tree;

  bool is_tree() const { return tree.size > 0; }
};

/// The directory of a part.
struct PartMeta {
  /// One for each granule, and then the part's row count.
  std::vector<uint64_t> first_rows;
  /// By ascending id.
  std::vector<ColumnMeta> columns;
  /// Empty if the part has no primary index.
  Section primary_section;
  std::shared_ptr<const PrimaryIndex> primary;

  /// `granule` may be the count of granules.
  uint64_t FirstRow(uint32_t granule) const { return first_rows[granule]; }
  uint32_t GranuleRows(uint32_t granule) const {
    return static_cast<uint32_t>(first_rows[granule + 1] - first_rows[granule]);
  }
  uint32_t GranuleOfRow(uint64_t row) const {
    return static_cast<uint32_t>(std::upper_bound(first_rows.begin(), first_rows.end(), row) - first_rows.begin() - 1);
  }

  /// Null if the part has none or it is damaged.
  const PrimaryIndex* primary_index() const { return primary.get(); }

  /// Null if the part lacks it.
  const ColumnMeta* FindColumn(ColumnId id) const {
    if (id < columns.size() && columns[id].id == id) return &columns[id];
    const auto found = std::lower_bound(columns.begin(), columns.end(), id,
                                        [](const ColumnMeta& column, ColumnId wanted) { return column.id < wanted; });
    return found != columns.end() && found->id == id ? &*found : nullptr;
  }
};

}  // namespace lamella
