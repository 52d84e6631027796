// Which rows of a replacing table count.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "index/granule_range.h"
#include "table/table.h"

namespace lamella {

/// The same table, with the rows of `by_part` (one for each part) that lose to another or are marked `is_deleted`
/// masked too. The answer is right for every key all of whose rows lie in the ranges, so prune them by the sort key
/// alone. It merges them on up to `threads`. Throws BadInput if the table is not a replacing one.
Table ResolveFinal(const Table& table, const std::vector<GranuleRanges>& by_part, size_t threads, IoContext& io);

/// Adds to `rows`, which are by position in `Table::parts`, every live row that loses to one of them in the same
/// partition. A merge may or may not have dropped those yet, so deleting the winner alone would have no fixed result.
void AddOlderVersions(const Table& table, std::map<size_t, RowMask>& rows, IoContext& io);

}  // namespace lamella
