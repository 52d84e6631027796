// Work on committed parts. Each step commits by itself, outside any transaction, and changes no query's result
// (except that expired rows go), so all of it can be interrupted and run again.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "part/column_source.h"
#include "upkeep/tended_database.h"

namespace lamella {

/// Appends to `out` a hidden column's values for some rows. `sources` has a column for each of `hidden.sources`.
/// It may be called from any thread, but by one at a time.
using ComputeColumn =
    std::function<void(const ColumnSchema& hidden, std::span<const Column* const> sources, size_t rows, Column& out)>;

/// Work on small remote parts mostly waits for the store, so it takes at least this many threads.
constexpr size_t kRemoteWorkers = 8;

struct MaintenanceOptions {
  size_t threads = 2;
  /// Without it, a part that lacks a hidden column goes on lacking it, and so does any part that it is merged into.
  ComputeColumn compute;
  /// Both are needed for a lake.
  std::shared_ptr<ColumnSource> source;
  std::shared_ptr<const TableSchema> schema_of_source;
  /// Gets the share of the work that is done, from 0 to 1, on any thread.
  std::function<void(double)> progress;
  CancelCheck check_cancel = NeverCancel;
};

struct OptimizeScope {
  /// Leave each tablet one part, without deleted, replaced or expired rows. Otherwise do one merge in each.
  bool final = false;
  std::optional<std::vector<NullableScalar>> partition;
};

/// Losing a race to another merge is no error.
void Optimize(TendedDatabase& database, TableId table, const OptimizeScope& scope,
              const MaintenanceOptions& options = {});

/// Gives the index to every part that lacks it, and returns how many those were. No data is rewritten, except in a
/// part that lacks the hidden column that the index is on.
size_t BuildIndex(TendedDatabase& database, TableId table, IndexId index, const MaintenanceOptions& options = {});

/// Rewrites the parts that lack the TTL's column, and removes the expired rows: all of them, or with
/// `ttl_only_drop_parts` the parts that hold no other.
void MaterializeTtl(TendedDatabase& database, TableId table, const MaintenanceOptions& options = {});

struct PartProblem {
  std::string part;
  /// The whole path or URL.
  std::string path;
  std::string problem;
};

/// Reads every file of the table past all caches, and verifies every checksum.
std::vector<PartProblem> CheckTable(Database& database, const Table& table, const MaintenanceOptions& options = {});

}  // namespace lamella
