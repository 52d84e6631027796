#include "adapter/groups/group_array.h"

#include <array>
#include <bit>
#include <duckdb/parallel/task_scheduler.hpp>

#include "base/system.h"

namespace lamella::adapter {
namespace {

/// With more, each lock would get too few of a chunk's rows to repay a call of the aggregates.
constexpr size_t kMostLocks = 64;

size_t CountLocks(ClientContext& context) {
  const auto threads = static_cast<size_t>(TaskScheduler::GetScheduler(context).NumberOfThreads());
  return std::min(std::bit_ceil(4 * threads), kMostLocks);
}

}  // namespace

uint64_t GroupArray::BytesOfSlot(const vector<AggregateObject>& aggregates) {
  uint64_t bytes = 0;
  for (const AggregateObject& aggregate : aggregates) bytes += aggregate.payload_size;
  return bytes;
}

GroupArray::GroupArray(ClientContext& context, vector<AggregateObject> aggregates, uint64_t slots)
    : aggregates_(std::move(aggregates)),
      slot_bytes_(BytesOfSlot(aggregates_)),
      pages_((slots + kPageSlots - 1) / kPageSlots),
      locks_(CountLocks(context)) {
  if (slot_bytes_ == 0) return;
  states_ = BufferAllocator::Get(context).Allocate(pages_.size() * kPageSlots * slot_bytes_);
  PreferLargePages(states_.get(), states_.GetSize());
}

template <class Visit>
void GroupArray::ForEachAggregate(std::span<data_ptr_t> states, const Visit& visit) {
  for (const AggregateObject& aggregate : aggregates_) {
    visit(aggregate);
    for (data_ptr_t& state : states) state += aggregate.payload_size;
  }
}

void GroupArray::Initialize(size_t page) {
  pages_[page].is_initialized = true;
  std::array<data_ptr_t, kPageSlots> states;
  for (size_t slot = 0; slot < kPageSlots; ++slot) states[slot] = StatesOf(page * kPageSlots + slot);
  ForEachAggregate(states, [&](const AggregateObject& aggregate) {
    AggregateStateInput input(aggregate.function, aggregate.GetFunctionData());
    aggregate.function.GetStateInitCallback()(input, states.data(), kPageSlots);
  });
}

void GroupArray::Add(std::span<const uint32_t> slots, std::span<Vector> arguments, Scratch& scratch) {
  scratch.rows_of_lock.resize(locks_.size());
  for (sel_t row = 0; row < slots.size(); ++row) {
    scratch.rows_of_lock[slots[row] / kPageSlots & (locks_.size() - 1)].push_back(row);
  }
  for (const bool waits : {false, true}) {
    for (size_t i = 0; i < locks_.size(); ++i) {
      std::vector<sel_t>& rows = scratch.rows_of_lock[i];
      if (rows.empty()) continue;
      const auto lock = waits ? std::unique_lock(locks_[i]) : std::unique_lock(locks_[i], std::try_to_lock);
      if (!lock) continue;
      AddRows(rows, slots, arguments, scratch);
      rows.clear();
    }
  }
}

void GroupArray::AddRows(std::vector<sel_t>& rows, std::span<const uint32_t> slots, std::span<Vector> arguments,
                         Scratch& scratch) {
  FlatVector::SetSize(scratch.states, count_t(rows.size()));
  const std::span states(FlatVector::GetDataMutable<data_ptr_t>(scratch.states), rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const uint32_t slot = slots[rows[i]];
    states[i] = StatesOf(slot);
    __builtin_prefetch(states[i], 1);
    Page& page = pages_[slot / kPageSlots];
    // A needless write would take the cache line from the other threads.
    if (page.has_rows[slot % kPageSlots]) continue;
    page.has_rows[slot % kPageSlots] = true;
    if (!page.is_initialized) Initialize(slot / kPageSlots);
  }
  const SelectionVector selection(rows.data(), rows.size());
  std::vector<Vector> selected;
  selected.reserve(arguments.size());
  for (const Vector& argument : arguments) selected.emplace_back(argument, selection, rows.size());
  Vector* next = selected.data();
  ForEachAggregate(states, [&](const AggregateObject& aggregate) {
    AggregateInputData input(aggregate, scratch.arena);
    aggregate.function.GetStateUpdateCallback()(next, input, aggregate.child_count, scratch.states, rows.size());
    next += aggregate.child_count;
  });
}

void GroupArray::Read(size_t page, std::vector<uint32_t>& slots, std::span<Vector> results, Scratch& scratch) {
  const Page& source = pages_[page];
  slots.clear();
  if (source.has_rows.none()) return;
  auto* states = FlatVector::GetDataMutable<data_ptr_t>(scratch.states);
  slots.resize(kPageSlots);
  size_t count = 0;
  for (uint32_t slot = 0; slot < kPageSlots; ++slot) {
    states[count] = StatesOf(page * kPageSlots + slot);
    slots[count] = static_cast<uint32_t>(page * kPageSlots + slot);
    count += source.has_rows[slot] ? 1 : 0;
  }
  slots.resize(count);
  FlatVector::SetSize(scratch.states, count_t(count));
  auto result = results.begin();
  ForEachAggregate({states, count}, [&](const AggregateObject& aggregate) {
    AggregateFinalizeInputData input(aggregate, scratch.arena);
    aggregate.function.GetStateFinalizeCallback()(scratch.states, input, *result, count, 0);
    FlatVector::SetSize(*result++, count_t(count));
  });
}

}  // namespace lamella::adapter
