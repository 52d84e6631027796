#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "table/snapshot.h"
#include "upkeep/merge_policy.h"

namespace lamella {

/// One tablet's parts, in the table's order.
using TabletParts = std::vector<TablePart>;

/// Whether rows of the tablet must now be dropped or deleted for the table's TTL, merges aside.
bool IsExpiryDue(const TableSchema& schema, const TabletParts& tablet, int64_t now);

/// The tablets that the background has yet to look at, because they changed or their rows expired. It follows the
/// tables that this process has written to, and those with a TTL. An insert costs it no more for the tables and parts
/// that the insert leaves alone. No I/O, and not thread-safe.
class Agenda {
 public:
  struct Item {
    /// Null if nothing is pending.
    std::shared_ptr<const Table> table;
    bool written = false;
    MergePace pace = MergePace::kUsual;
    std::vector<TabletParts> tablets;
  };

  /// Every tablet that changed since the last call becomes pending. An older snapshot is ignored.
  void Follow(const std::shared_ptr<const Snapshot>& latest);
  /// From now on the table is this process's to merge.
  void MarkWritten(TableId table);
  /// A table that has had several such commits since the last `Tick`, or before it, is merged patiently.
  void CountCommit(TableId table);
  void ForgetCommits();
  bool IsWritten(TableId table) const;
  /// Makes all of the table's tablets pending.
  void Review(TableId table);
  void ReviewAll();
  /// Makes the table pending, for work that is no tablet's.
  void Revisit(TableId table);
  /// Makes pending the tablets that were postponed, and those in which rows have expired meanwhile. That takes a pass
  /// over the parts of every table with a TTL.
  void Tick(int64_t now);

  const std::set<TableId>& pending_tables() const { return pending_tables_; }
  /// The table's pending tablets.
  Item Pending(TableId table) const;
  /// The same, and they then no longer are.
  Item Take(TableId table);
  /// The same without looking at them.
  void Skip(TableId table);
  void PutBack(TableId table, const TabletParts& tablet);
  /// Puts it back at the next `Tick`, unless it changes before.
  void Postpone(TableId table, const TabletParts& tablet);

  /// The tablets that have more than `kCrowdedTablet` parts, pending or not.
  Item Crowded(TableId table) const;

 private:
  struct Followed {
    std::shared_ptr<const Table> table;
    bool written = false;
    /// Since the last `Tick`, and between that and the one before.
    uint64_t commits = 0;
    uint64_t earlier_commits = 0;
    std::map<Tablet, TabletParts> tablets;
    std::set<Tablet> pending;
    std::set<Tablet> postponed;
    std::set<Tablet> crowded;

    Item ItemOf(const std::set<Tablet>& wanted) const;
  };

  void Update(Followed& followed, std::shared_ptr<const Table> table);

  std::shared_ptr<const Snapshot> seen_ = std::make_shared<const Snapshot>();
  std::map<TableId, Followed> followed_;
  std::set<TableId> pending_tables_;
};

}  // namespace lamella
