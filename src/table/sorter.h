#pragma once

#include <cstdint>
#include <span>

#include "column/column.h"

namespace lamella {

struct SortColumn {
  const Column* values = nullptr;
  bool descending = false;
};

/// Orders `rows`, which must ascend, as `CompareRows` does with NULL last. Equal rows keep their order.
void SortRows(std::span<const SortColumn> key, std::span<uint32_t> rows);

}  // namespace lamella
