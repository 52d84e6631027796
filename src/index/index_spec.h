#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "column/column.h"
#include "column/nested.h"

namespace lamella {

/// Never reused within a table.
using IndexId = uint32_t;

enum class IndexType : uint8_t { kMinMax, kSet, kBloom, kNgram, kToken, kGlobalPoint };

/// A skip index or a global point index, on one stored column.
struct IndexSpec {
  IndexId id = 0;
  std::string name;
  IndexType type = IndexType::kMinMax;
  ColumnId column = 0;
  Kind kind = Kind::kInteger;
  /// Set if the index holds a nested column's elements rather than its whole values.
  std::optional<Elements> elements;
  /// Granules to an entry.
  uint32_t granularity = 1;
  /// The type's arguments, as ClickHouse orders them. Without any, the index sizes itself.
  std::vector<double> arguments;

  bool operator==(const IndexSpec&) const = default;
};

struct KeyColumn {
  ColumnId column = 0;
  Kind kind = Kind::kInteger;
  bool descending = false;

  SortOrder order() const { return {.descending = descending}; }
  bool operator==(const KeyColumn&) const = default;
};

}  // namespace lamella
