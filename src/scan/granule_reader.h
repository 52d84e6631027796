#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>

#include "encoding/block.h"
#include "index/granule_bounds.h"
#include "index/sectors.h"
#include "part/held_part.h"
#include "scan/distinct_inputs.h"
#include "scan/scan_request.h"

namespace lamella {

/// One granule that a scan will visit.
struct GranuleTask {
  /// A position in `Table::parts`.
  uint32_t part = 0;
  uint32_t granule = 0;
  /// Every conjunct is known to be true of every row.
  bool whole = false;
  /// No row outside these can pass.
  Sectors sectors = kAllSectors;
};

/// One thread's view of one granule at a time. Each block is fetched once and each value decoded once, provided that
/// each call asks for a subset of the rows of the call before.
class GranuleReader {
 public:
  GranuleReader(const ScanRequest& request, const Table& table, IoContext& io)
      : request_(request), table_(table), io_(io) {}

  void Open(GranuleTask task);
  GranuleTask task() const { return task_; }
  const HeldPart& held() const { return held_.value(); }
  uint32_t rows() const { return rows_; }
  /// The rows of the task's sectors that are not deleted.
  void SelectLive(Selection& selection);

  /// Null if the part has none. Valid until another part is opened.
  const GranuleBounds* BoundsOf(ColumnId column);
  /// From the granule's bounds.
  Verdict Judge(const Condition& condition);
  /// Narrows `selection` by a test of a stored column's encoded data.
  void Filter(ColumnId column, BlockFilter& filter, Selection& selection);
  /// A stored or computed column at the selected rows. Valid until the next call for that column.
  const Column& Values(ColumnId column, const Selection& selection);
  /// Appends an output column's values at `rows`.
  void Append(ColumnId column, Rows rows, Column& out);

  /// The size of the column's block in this granule, or zero if it was not read.
  size_t BlockBytes(ColumnId column);

  /// Whether any block of this granule was needed.
  bool has_read() const { return read_visit_ == visit_; }
  /// Since the reader was made.
  uint64_t values_decoded() const { return values_decoded_; }

 private:
  struct Slot {
    const ColumnSchema* schema = nullptr;
    /// Of the part that is open, once asked for.
    std::optional<const GranuleBounds*> bounds;
    /// In a lake: for the part that is open, once asked for. Null if the part lacks the column.
    std::optional<std::unique_ptr<ColumnCursor>> cursor;
    // Each of these is current if its visit is.
    uint64_t block_visit = 0;
    std::shared_ptr<const Block> block;
    uint64_t values_visit = 0;
    Column values;
    Selection values_rows;
    Column spare;
    Callback callback;
    DistinctInputs distinct;
  };

  Slot& SlotOf(ColumnId column);
  /// Also for the columns that will be asked for the same rows as this one.
  void OpenCursor(Slot& slot);
  std::shared_ptr<const Block> ReadFromSource(Slot& slot);
  /// Calls `use(block)` for these rows, and adds the file's name to any damage that it finds.
  template <class Use>
  void UseBlock(Slot& slot, Rows rows, const Use& use);
  void Decode(Slot& slot, Rows rows, Column& out);
  void Compute(ColumnId column, Slot& slot, const Selection& selection);
  void AppendDecoded(const Slot& slot, Rows rows, Column& out);

  const ScanRequest& request_;
  const Table& table_;
  IoContext& io_;
  GranuleTask task_;
  std::optional<HeldPart> held_;
  uint64_t first_row_ = 0;
  uint32_t rows_ = 0;
  uint64_t visit_ = 0;
  uint64_t read_visit_ = 0;
  uint64_t values_decoded_ = 0;
  std::unordered_map<ColumnId, Slot> slots_;
  RawVector<uint32_t> positions_;
};

}  // namespace lamella
