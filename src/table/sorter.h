#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "column/column.h"

namespace lamella {

struct SortColumn {
  const Column* values = nullptr;
  bool descending = false;
};

/// 0, 1, … `count` - 1.
std::vector<uint32_t> AllRows(size_t count);

/// Orders `rows`, which must ascend, as `CompareRows` does with NULL last. Equal rows keep their order.
void SortRows(std::span<const SortColumn> key, std::span<uint32_t> rows);

}  // namespace lamella
