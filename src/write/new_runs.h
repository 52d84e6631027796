// Writes the runs of point indexes, for a commit to take.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "table/run_coverage.h"
#include "write/staging.h"

namespace lamella {

/// So many files, which a lookup would read one by one, are worth a run.
size_t FilesWorthARun(const Store& store);

/// Moves from `parts`, which are positions in the table, to `sources` as many as memory allows for one run.
void TakeFilters(const Table& table, IndexId index, std::span<const size_t>& parts, RunSources& sources);

/// A background job `yields` its memory to queries. Throws UnreadableRun.
std::shared_ptr<const PointRun> WriteRun(const Table& table, IndexId index, const RunSources& sources, bool yields,
                                         Staging& staging, IoContext& io);

/// Runs over the parts that a transaction has added to the table, if those are many.
std::vector<std::shared_ptr<const PointRun>> WriteRunsOfNewParts(const Table& table, Staging& staging, IoContext& io);

}  // namespace lamella
