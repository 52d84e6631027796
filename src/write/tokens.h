// When a table forgets its deduplication tokens: once the rows that a token wrote are dropped, they may be loaded
// again.
#pragma once

#include "log/edit.h"
#include "table/table.h"

namespace lamella {

/// `after` is `before` with some parts dropped. Each token stops covering the partitions that are gone, or that lost
/// the parts with its rows, and is forgotten when it covers none.
void ReleaseTokens(const Table& before, Table& after);

/// For a new partition key, under which the old partitions mean nothing. The tokens then last until a TRUNCATE.
void ForgetPartitionsOfTokens(Table& table);

std::vector<TableEdit> ForgetExpiredTokens(const Snapshot& snapshot, int64_t now);

/// The changes from `before` to `after`. Throws Conflict if another commit, which led to `now`, changed one of the same
/// tokens: two uses of a token are never the same change.
std::vector<TokenEdit> RebaseTokens(const Table& before, const Table& after, const Table& now);

}  // namespace lamella
