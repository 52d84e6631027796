// The layers of pruning, each prepared once for a condition and then applied to every part.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "part/part.h"
#include "plan/prune.h"
#include "plan/prune_directory.h"
#include "plan/prune_state.h"
#include "table/schema.h"

namespace lamella {

using SharedRead = std::function<void(IoContext&)>;

/// Threads may apply it to different parts at once.
class Pruner {
 public:
  /// `description` has the layer's type and name. The layer judges the leaves in `used`.
  Pruner(const PruneLeaves& leaves, PruneLayer description, std::vector<size_t> used)
      : leaves_(leaves), used_(std::move(used)), description_(std::move(description)) {}
  virtual ~Pruner() = default;

  /// Adds what the layer knows to `state`. False if it stopped short of a remote request because `may_fetch` is not
  /// set; it may then be applied again.
  virtual bool Apply(const Part& part, PruneState& state, bool may_fetch, IoContext& io) = 0;
  /// A short cut before any `Apply`: marks parts that the layer is sure to drop, if it can tell that without visiting
  /// them.
  virtual void ExcludeParts(const PruneDirectory& /*directory*/, std::span<uint8_t> /*excluded*/, IoContext& /*io*/) {}
  /// Where `Apply` stopped short for a file that serves many parts: the read of that file.
  virtual const SharedRead* SharedReadOf(size_t /*part*/) const { return nullptr; }
  /// All but `before` and `after`.
  virtual PruneLayer Describe() const;

 protected:
  void CountDegraded(IoContext& io) {
    ++degraded_;
    ++io.degraded;
  }

  const PruneLeaves& leaves_;
  std::vector<size_t> used_;
  std::atomic<uint64_t> passed_over_ = 0;

 private:
  PruneLayer description_;
  std::atomic<uint64_t> degraded_ = 0;
};

using Pruners = std::vector<std::unique_ptr<Pruner>>;

// Each appends the layers of its kind that have some test to judge. `schema` and `leaves` must outlive them.
void AddTabletPruners(const TableSchema& schema, const PruneLeaves& leaves, Pruners& pruners);
void AddPointPruners(const Table& table, const PruneLeaves& leaves, const PruneOptions& options, Pruners& pruners);
void AddKeyPruner(const TableSchema& schema, const PruneLeaves& leaves, Pruners& pruners);
void AddMinMaxPruner(const TableSchema& schema, const PruneLeaves& leaves, const PruneOptions& options,
                     Pruners& pruners);
void AddSkipPruners(const TableSchema& schema, const PruneLeaves& leaves, Pruners& pruners);

/// The numbers of the leaves whose column `wanted(ColumnId)` accepts.
template <class Wanted>
std::vector<size_t> LeavesOn(const PruneLeaves& leaves, const Wanted& wanted) {
  std::vector<size_t> found;
  for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    if (wanted(leaves[leaf].column())) found.push_back(leaf);
  }
  return found;
}

/// Whether `column` is `computed`, or one of the columns that it is computed from.
bool IsOrFeeds(const TableSchema& schema, ColumnId column, ColumnId computed);

}  // namespace lamella
