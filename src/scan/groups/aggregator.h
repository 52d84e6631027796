#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "base/memory_account.h"
#include "scan/groups/accumulator.h"
#include "scan/groups/group_key.h"

namespace lamella {

/// One thread's groups. A row's keys have codes, which as digits make up its *slot*. While there are few slots, they
/// index the groups directly, and otherwise through a hash table. The groups are handed over, and begun anew, whenever
/// codes change, memory is short or a sum might overflow. Where that leaves nearly a group for each row, rows are
/// passed on as they are.
class Aggregator {
 public:
  /// `settled` has for each output the key of all rows, if that is known. This thread will see about `granules`.
  Aggregator(const std::vector<GroupColumn>& outputs, const std::vector<NullableScalar>& settled, uint64_t granules,
             MemoryAccount& memory);

  void Add(GranuleReader& reader, const Selection& selection);
  /// Makes all groups ready.
  void Flush();
  /// Appends up to `most` ready groups to `out`, and returns how many.
  size_t Take(size_t most, std::vector<Column>& out);

 private:
  struct Key {
    size_t output;
    GroupKey reader;
    // Its digit in a slot.
    uint64_t radix = 1;
    uint64_t stride = 1;
    const uint32_t* codes = nullptr;
  };

  struct Measure {
    size_t output;
    Accumulator results;
    /// See `Accumulator::ShareOfRange`: of the groups so far, and of the present granule.
    double range_used = 0;
    double range_wanted = 0;
  };

  /// False if a sum could overflow within this granule alone.
  bool MakeRoomForSums(GranuleReader& reader, const Selection& selection);
  /// False if the slots would be too many to number.
  bool CodeKeys(size_t rows);
  bool LayOut(size_t rows);
  RowGroups FindGroups(size_t rows);
  void ResizeGroups(size_t groups);
  void KeepWithinLimits();
  void PassOn(GranuleReader& reader, const Selection& selection);
  std::vector<Column>& AddReady();
  uint64_t BytesOfGroups(uint64_t groups) const;

  const std::vector<GroupColumn>& outputs_;
  uint64_t granules_;
  uint64_t most_bytes_;
  Reservation reserved_;
  std::deque<Key> keys_;
  std::vector<Measure> measures_;

  /// Zero until there is a layout.
  uint64_t slots_ = 0;
  bool is_direct_ = true;
  bool has_copies_ = false;
  KeyNumbering group_of_slot_;
  /// The rows of each group.
  std::vector<uint32_t> rows_;
  uint64_t rows_since_flush_ = 0;
  uint64_t granules_to_pass_on_ = 0;

  RawVector<uint32_t> groups_;
  RawVector<uint64_t> wide_slots_;
  std::deque<std::vector<Column>> ready_;
  size_t taken_ = 0;
};

}  // namespace lamella
