#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/memory_account.h"
#include "index/granule_range.h"
#include "index/zorder.h"
#include "table/part_shape.h"

namespace lamella {

/// One granule of one source, on its way through a merge. If memory is short, it is only a run of the granule's rows.
struct OpenGranule {
  /// The block of a column, for reading `wanted` of the granule's rows.
  std::shared_ptr<const Block> ReadBlock(const ColumnSchema& column, Rows wanted, IoContext& io) const;

  const TablePart* part = nullptr;
  uint32_t source = 0;
  uint32_t granule = 0;
  /// Where the rows start, in the granule and in the part.
  uint32_t offset = 0;
  uint64_t first_row = 0;
  uint32_t rows = 0;
  /// About how large a row is once decoded.
  size_t row_bytes = 0;
  /// What this holds.
  size_t memory_bytes = 0;
  /// The first slots, with every row. Z-order codes follow them.
  std::vector<Column> decoded;
  /// One for each of the other slots. None if memory is short: then `ReadBlock` reads them when they are needed.
  std::vector<std::shared_ptr<const Block>> blocks;
};

struct MergeRow {
  std::shared_ptr<const OpenGranule> granule;
  uint32_t row = 0;

  uint32_t source() const { return granule->source; }
  uint64_t row_in_part() const { return granule->first_row + row; }
  const Column& values(size_t slot) const { return granule->decoded[slot]; }
};

struct KeySlot {
  size_t slot = 0;
  SortOrder order;
};

inline int CompareMergeRows(std::span<const KeySlot> key, const MergeRow& left, const MergeRow& right) {
  for (const KeySlot& column : key) {
    const int order =
        CompareRows(left.values(column.slot), left.row, right.values(column.slot), right.row, column.order);
    if (order != 0) return order;
  }
  return 0;
}

/// What to read of a table's parts, and how to order it.
struct MergePlan {
  /// Starts with the sort key and, in a replacing table, what ranks a key's rows.
  explicit MergePlan(const TableSchema& schema);

  /// Adds a column that each granule holds decoded, and returns its slot. Call it before adding other slots.
  size_t Decode(const ColumnSchema& column);

  bool SameKey(const MergeRow& left, const MergeRow& right) const { return CompareMergeRows(key, left, right) == 0; }
  /// Whether `left` replaces `right`, which has the same key.
  bool Replaces(const MergeRow& left, const MergeRow& right) const { return CompareMergeRows(rank, left, right) > 0; }

  ColumnSlots slots;
  size_t decoded_slots = 0;
  /// Without one, the sources follow each other.
  std::vector<KeySlot> key;
  /// The version, the commit and the sequence number: the greatest wins.
  std::vector<KeySlot> rank;
  /// If set, rows are in the order of their key's codes under this scaling.
  std::optional<ZOrderScaling> scaling;
  /// Read past the caches.
  bool sequential = false;
  /// The memory for all sources, which the caller has reserved. Zero to have the merger reserve its own, for FINAL.
  uint64_t source_bytes = 0;
};

struct MergeSource {
  const TablePart* part = nullptr;
  GranuleRanges ranges;

  static MergeSource Whole(const TablePart& part) { return {&part, {{0, part.part->info().granules}}}; }
};

/// About how much memory a merger needs to hold one of this part's granules whole.
uint64_t BytesToHoldGranule(const MergePlan& plan, const Part& part, IoContext& io);
/// The same for the plan's decoded columns alone.
uint64_t BytesToHoldKeys(const MergePlan& plan, const Part& part, IoContext& io);

/// Walks the live rows of sorted parts in key order. Equal keys come in the order of the sources. It holds one granule
/// of each if those fit in its memory. Otherwise it holds as many keys of each as fit, and reads a block again for the
/// next ones. Its arguments must outlive it.
class RowMerger {
 public:
  RowMerger(const MergePlan& plan, std::span<const MergeSource> sources, IoContext& io);
  RowMerger(const RowMerger&) = delete;
  RowMerger& operator=(const RowMerger&) = delete;
  ~RowMerger();

  bool done() const { return heap_.empty(); }
  const MergeRow& top() const;
  void Pop();

  /// Pops every row that has the top row's key, and returns the one that replaces the others, each of which it shows
  /// to `on_loser`. The result lasts until the next call.
  template <class OnLoser>
  const MergeRow& PopKey(const OnLoser& on_loser) {
    winner_ = top();
    for (Pop(); !done() && plan_.SameKey(top(), winner_); Pop()) {
      if (plan_.Replaces(winner_, top())) {
        on_loser(top());
      } else {
        on_loser(winner_);
        winner_ = top();
      }
    }
    return winner_;
  }

 private:
  class Cursor;

  bool Before(const Cursor& left, const Cursor& right) const;

  /// Returns the memory for all sources, of which `wanted` would be ideal.
  uint64_t ReserveForSources(MemoryAccount& account, uint64_t wanted);

  const MergePlan& plan_;
  std::optional<Reservation> reserved_;
  /// What all the cursors hold.
  uint64_t held_bytes_ = 0;
  std::vector<KeySlot> order_;
  std::vector<std::unique_ptr<Cursor>> heap_;
  MergeRow winner_;
};

}  // namespace lamella
