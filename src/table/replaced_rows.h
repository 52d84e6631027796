// FINAL, for a few rows at a time: it looks for just their keys in the rivals of their part.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "table/rivals.h"
#include "table/row_merger.h"

namespace lamella {

/// Whether `ReplacedRows` on the granules of `by_part` costs less than `ResolveFinal`, which would merge
/// `count_merged()` granules.
/// A reader that `stops_early` is taken to want few of them. If so, gives the memory that each thread needs.
std::optional<uint64_t> PlanReplacedRows(const Table& table, const std::vector<GranuleRanges>& by_part,
                                         const std::function<uint64_t()>& count_merged, bool stops_early,
                                         size_t threads, IoContext& io);

/// One thread's. The table and `io` must outlive it.
class ReplacedRows {
 public:
  ReplacedRows(const Table& table, IoContext& io);

  /// Takes from `selection` the rows that lose to another, or are marked `is_deleted`.
  void Remove(uint32_t part, uint32_t granule, Selection& selection);

 private:
  /// Some rows of one granule, with their keys. What ranks them is decoded only if a key has a match.
  struct KeyedRows {
    uint32_t part = 0;
    uint32_t granule = UINT32_MAX;
    uint64_t first_row = 0;
    Rows rows;
    std::vector<Column> keys;
    std::vector<Column> ranks;
  };

  Column Decode(const KeyedRows& source, const ColumnSchema& column) const;
  std::vector<Column> Decode(const KeyedRows& source, std::span<const KeySlot> slots) const;
  KeyedRows Open(uint32_t part, uint32_t granule, std::optional<Rows> rows) const;
  void FetchRivals(const KeyedRows& own) const;
  void MarkLosers(KeyedRows& own, KeyedRows& rival);
  /// Whether the row at `position` of `left` replaces the one at `other` of `right`.
  bool Replaces(KeyedRows& left, uint32_t position, KeyedRows& right, uint32_t other) const;

  const Table& table_;
  const MergePlan plan_;
  IoContext& io_;
  std::optional<uint32_t> part_;
  /// The rivals of `part_`, each with its granule that was read last. The next granule often needs the same.
  std::map<uint32_t, KeyedRows> rivals_;
  /// By position in the selection.
  std::vector<uint8_t> is_lost_;
};

}  // namespace lamella
