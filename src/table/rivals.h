// In a replacing table, two parts are rivals if they may hold rows with the same key.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "index/granule_range.h"
#include "index/primary_index.h"
#include "table/table.h"

namespace lamella {

/// Finds rivals by what the log knows of the parts, with no I/O. Immutable.
class Rivals {
 public:
  explicit Rivals(const Table& table);

  /// Positions in the table. A part that no merge wrote can repeat a key, and so is its own rival.
  std::vector<uint32_t> Of(uint32_t part) const;
  bool HasAny(uint32_t part) const;

 private:
  /// Of the first key column. An end that is unset is open.
  struct Span {
    uint32_t bucket = 0;
    NullableScalar low;
    NullableScalar high;
    uint32_t part = 0;
    bool is_merged = false;
    /// The greatest `high` of this span and of the bucket's earlier ones.
    NullableScalar highest;
  };

  /// By bucket, and then by `low`.
  std::vector<Span> spans_;
  std::vector<uint32_t> span_of_part_;
};

/// Null if the part has no primary index that can be used to find keys.
std::shared_ptr<const PrimaryIndex> KeyIndexOf(const Part& part, IoContext& io);

/// The granules of a part that may hold the keys in these `rows` of `keys`, which are in the table's order.
GranuleRanges GranulesWithKeys(const Part& part, std::span<const Column> keys, Rows rows, IoContext& io);

/// The same for one granule, and all rows of `keys`.
bool MayHoldKeys(const Part& part, uint32_t granule, std::span<const Column> keys, IoContext& io);

/// The granules before `begin` have only keys below that in `row` of `keys`, and those from `end` on only keys above.
GranuleRange GranulesAround(const Part& part, std::span<const Column> keys, uint32_t row, IoContext& io);

}  // namespace lamella
