#include "scan/groups/aggregator.h"

#include <algorithm>

#include "base/vectorized.h"

namespace lamella {
namespace {

using Role = GroupColumn::Role;

/// An array of this many groups is cheaper than a hash table, however few rows come.
constexpr uint64_t kAlwaysDirect = 4096;
constexpr uint64_t kMostDirect = uint64_t{1} << 22;
/// A larger hash table is no faster than DuckDB's own.
constexpr uint64_t kMostHashedGroups = uint64_t{1} << 18;
/// Grouping must leave at most one of this many rows to be worth its while. If not, it rests for so many granules.
constexpr uint64_t kLeastReduction = 2;
constexpr uint64_t kRestingGranules = 1024;
constexpr uint64_t kFewestBytes = uint64_t{1} << 20;

/// Adding to one group row after row makes each addition wait for the last. So where slots are few, neighbouring rows
/// go to different copies of them.
constexpr uint32_t kCopies = 4;
constexpr uint64_t kMostCopiedSlots = uint64_t{1} << 17;
constexpr uint64_t kRowsForCopiedSlot = 64;
constexpr uint64_t kFewestRowsForCopies = 65536;

/// Adds one key's digits to the slots. The first also sets them, to `start` in the copy that is `copy_stride` on.
template <class Slot>
[[gnu::always_inline]] inline void AddDigits(const uint32_t* __restrict codes, Slot stride, std::optional<Slot> start,
                                             Slot copy_stride, uint32_t rows, Slot* __restrict slots) {
  if (!start) {
    for (size_t row = 0; row < rows; ++row) slots[row] += codes[row] * stride;
    return;
  }
  for (uint32_t row = 0; row < rows; ++row) slots[row] = *start + row % kCopies * copy_stride + codes[row] * stride;
}

[[gnu::always_inline]] inline void AddNarrowDigits(const uint32_t* codes, uint32_t stride,
                                                   std::optional<uint32_t> start, uint32_t copy_stride, uint32_t rows,
                                                   uint32_t* slots) {
  AddDigits(codes, stride, start, copy_stride, rows, slots);
}

}  // namespace

Aggregator::Aggregator(const std::vector<GroupColumn>& outputs, const std::vector<NullableScalar>& settled,
                       uint64_t granules, MemoryAccount& memory)
    : outputs_(outputs),
      granules_(granules),
      most_bytes_(std::max(kFewestBytes, memory.Share(16))),
      reserved_(memory, MemoryUse::kScans) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].is_key()) {
      keys_.emplace_back(i, GroupKey(outputs[i], settled[i]));
    } else if (outputs[i].role != Role::kRows) {
      measures_.emplace_back(i, Accumulator(outputs[i]));
    }
  }
}

void Aggregator::Add(GranuleReader& reader, const Selection& selection) {
  const size_t rows = selection.size();
  if (rows_since_flush_ + rows > UINT32_MAX) Flush();
  for (Key& key : keys_) key.reader.Read(reader, selection);
  const bool is_resting = granules_to_pass_on_ > 0;
  granules_to_pass_on_ -= is_resting ? 1 : 0;
  if (is_resting || !MakeRoomForSums(reader, selection) || !CodeKeys(rows)) return PassOn(reader, selection);

  const RowGroups groups = FindGroups(rows);
  if (groups.each == nullptr) {
    rows_[groups.only] += static_cast<uint32_t>(rows);
  } else {
    UpdateEach(std::span(rows_), {groups.each, rows}, [](uint32_t& count, size_t /*row*/) { ++count; });
  }
  rows_since_flush_ += rows;
  for (Measure& measure : measures_) {
    const ColumnId column = outputs_[measure.output].column;
    const uint32_t granule = reader.task().granule;
    const GranuleBounds* bounds = reader.BoundsOf(column);
    const bool needs_no_group =
        bounds != nullptr && outputs_[measure.output].role == Role::kCount && bounds->null_count(granule) == 0;
    if (needs_no_group || (bounds != nullptr && groups.each == nullptr &&
                           measure.results.AddFromBounds(*bounds, granule, rows == reader.rows(), groups.only))) {
      continue;
    }
    measure.results.Add(reader.Values(column, selection), groups);
    measure.range_used += measure.range_wanted;
  }
  KeepWithinLimits();
}

bool Aggregator::MakeRoomForSums(GranuleReader& reader, const Selection& selection) {
  for (Measure& measure : measures_) {
    const GroupColumn& output = outputs_[measure.output];
    if (output.role != Role::kSum) continue;
    measure.range_wanted = measure.results.ShareOfRange(reader.Values(output.column, selection),
                                                        reader.BoundsOf(output.column), reader.task().granule);
    if (measure.range_wanted > 1) return false;
    if (measure.range_used + measure.range_wanted > 1) Flush();
  }
  return true;
}

bool Aggregator::CodeKeys(size_t rows) {
  if (std::ranges::any_of(keys_, [](const Key& key) { return key.reader.NeedsNewCodes(); })) Flush();
  for (Key& key : keys_) key.codes = key.reader.Code();
  const bool fits =
      slots_ > 0 && std::ranges::all_of(keys_, [](Key& key) { return key.reader.coder().capacity() <= key.radix; });
  if (fits) return true;
  Flush();
  if (LayOut(rows)) return true;
  for (Key& key : keys_) key.reader.coder().Forget();
  granules_to_pass_on_ = kRestingGranules;
  return false;
}

uint64_t Aggregator::BytesOfGroups(uint64_t groups) const {
  // Each is held twice while it is handed over.
  constexpr uint64_t kBytesOfResult = 32;
  return groups * kBytesOfResult * (1 + measures_.size());
}

bool Aggregator::LayOut(size_t rows) {
  slots_ = 1;
  for (Key& key : keys_) {
    key.radix = key.reader.coder().capacity();
    key.stride = slots_;
    if (!__builtin_mul_overflow(slots_, key.radix, &slots_)) continue;
    slots_ = 0;
    return false;
  }
  is_direct_ =
      slots_ <= kAlwaysDirect || (slots_ <= std::min(kMostDirect, rows * granules_) &&
                                  BytesOfGroups(slots_) <= most_bytes_ && reserved_.TryResize(BytesOfGroups(slots_)));
  has_copies_ = is_direct_ && !keys_.empty() && slots_ <= kMostCopiedSlots &&
                BytesOfGroups(slots_ * kCopies) <= most_bytes_ &&
                rows * granules_ >= std::max(kFewestRowsForCopies, slots_ * kRowsForCopiedSlot);
  return true;
}

void Aggregator::ResizeGroups(size_t groups) {
  if (groups == rows_.size()) return;
  rows_.resize(groups);
  for (Measure& measure : measures_) measure.results.Resize(groups);
}

RowGroups Aggregator::FindGroups(size_t rows) {
  uint64_t start = 0;
  for (const Key& key : keys_) start += key.reader.is_constant() ? key.codes[0] * key.stride : 0;
  groups_.Resize(rows);
  if (!is_direct_) wide_slots_.Resize(rows);
  bool is_first = true;
  for (const Key& key : keys_) {
    if (key.reader.is_constant()) continue;
    const auto first = std::exchange(is_first, false) ? std::optional(start) : std::nullopt;
    if (is_direct_) {
      Vectorized<AddNarrowDigits>(key.codes, key.stride, first, has_copies_ ? slots_ : 0, rows, groups_.data());
    } else {
      AddDigits<uint64_t>(key.codes, key.stride, first, 0, rows, wide_slots_.data());
    }
  }
  RowGroups groups{is_first ? nullptr : groups_.data(), static_cast<uint32_t>(start)};
  if (!is_direct_) {
    if (is_first) groups.only = group_of_slot_.NumberOf(start);
    for (size_t row = 0; !is_first && row < rows; ++row) groups_[row] = group_of_slot_.NumberOf(wide_slots_[row]);
  }
  ResizeGroups(is_direct_ ? slots_ * (has_copies_ ? kCopies : 1) : group_of_slot_.size());
  return groups;
}

void Aggregator::KeepWithinLimits() {
  uint64_t bytes = BytesOfGroups(rows_.size());
  uint64_t groups = group_of_slot_.size();
  for (Key& key : keys_) {
    bytes += key.reader.coder().memory_bytes();
    groups = std::max<uint64_t>(groups, key.reader.coder().arrivals());
  }
  for (const Measure& measure : measures_) bytes += measure.results.string_bytes();
  const bool has_room =
      bytes <= std::max(kFewestBytes, reserved_.bytes()) || (bytes <= most_bytes_ && reserved_.TryResize(2 * bytes));
  if (has_room && groups <= kMostHashedGroups) return;
  if (rows_since_flush_ < kLeastReduction * groups) granules_to_pass_on_ = kRestingGranules;
  Flush();
  for (Key& key : keys_) key.reader.coder().Forget();
  slots_ = 0;
}

std::vector<Column>& Aggregator::AddReady() {
  std::vector<Column>& columns = ready_.emplace_back();
  for (const GroupColumn& output : outputs_) columns.emplace_back(output.result_kind());
  return columns;
}

void Aggregator::Flush() {
  if (std::exchange(rows_since_flush_, 0) == 0) return;
  for (size_t copy = slots_; has_copies_ && copy < rows_.size(); ++copy) {
    if (rows_[copy] == 0) continue;
    rows_[copy % slots_] += std::exchange(rows_[copy], 0);
    for (Measure& measure : measures_) measure.results.Merge(copy, copy % slots_);
  }
  std::vector<uint32_t> groups;
  for (uint32_t group = 0; group < rows_.size(); ++group) {
    if (rows_[group] > 0) groups.push_back(group);
  }
  std::vector<Column>& columns = AddReady();
  std::vector<uint32_t> codes(groups.size());
  for (Key& key : keys_) {
    for (size_t i = 0; i < groups.size(); ++i) {
      const uint64_t slot = is_direct_ ? groups[i] : group_of_slot_.KeyOf(groups[i]);
      codes[i] = static_cast<uint32_t>(keys_.size() == 1 ? slot : slot / key.stride % key.radix);
    }
    key.reader.coder().AppendValues(codes, columns[key.output]);
  }
  for (Measure& measure : measures_) {
    measure.results.AppendResults(groups, rows_, columns[measure.output]);
    measure.results.Clear();
    measure.range_used = 0;
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (outputs_[i].role != Role::kRows) continue;
    for (const uint32_t group : groups) columns[i].AppendNumber(rows_[group]);
  }
  rows_.clear();
  group_of_slot_ = {};
}

void Aggregator::PassOn(GranuleReader& reader, const Selection& selection) {
  std::vector<Column>& columns = AddReady();
  for (const Key& key : keys_) key.reader.AppendSingly(selection.size(), columns[key.output]);
  for (const Measure& measure : measures_) {
    measure.results.AppendSingly(reader.Values(outputs_[measure.output].column, selection), columns[measure.output]);
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (outputs_[i].role == Role::kRows) columns[i].AppendRepeated(int64_t{1}, selection.size());
  }
}

size_t Aggregator::Take(size_t most, std::vector<Column>& out) {
  if (ready_.empty()) return 0;
  const std::vector<Column>& columns = ready_.front();
  const size_t count = std::min(most, columns.front().size() - taken_);
  for (size_t i = 0; i < columns.size(); ++i) out[i].AppendRows(columns[i], Rows::Run(taken_, count));
  taken_ += count;
  if (taken_ == columns.front().size()) {
    ready_.pop_front();
    taken_ = 0;
  }
  return count;
}

}  // namespace lamella
