#pragma once

#include <bitset>
#include <duckdb/execution/operator/aggregate/aggregate_object.hpp>
#include <mutex>
#include <span>

#include "adapter/host.h"

namespace lamella::adapter {

/// The states of DuckDB's aggregates for numbered groups, in one array that all threads share. They are initialized a
/// page at a time, on first use. The states must have a fixed size and own nothing.
class GroupArray {
 public:
  static constexpr uint32_t kPageSlots = STANDARD_VECTOR_SIZE;

  /// One thread's scratch space.
  struct Scratch {
    explicit Scratch(ClientContext& context) : arena(Allocator::Get(context)) {}

    ArenaAllocator arena;
    Vector states{LogicalType::POINTER};
    std::vector<std::vector<sel_t>> rows_of_lock;
  };

  static uint64_t BytesOfSlot(const vector<AggregateObject>& aggregates);

  GroupArray(ClientContext& context, vector<AggregateObject> aggregates, uint64_t slots);

  size_t pages() const { return pages_.size(); }
  /// Adds each row to the group in `slots`. `arguments` are those of one aggregate after another. Thread-safe.
  void Add(std::span<const uint32_t> slots, std::span<Vector> arguments, Scratch& scratch);
  /// Gives the slots in a page that have rows, and their results. Only after every `Add`.
  void Read(size_t page, std::vector<uint32_t>& slots, std::span<Vector> results, Scratch& scratch);

 private:
  struct Page {
    bool is_initialized = false;
    std::bitset<kPageSlots> has_rows;
  };

  void Initialize(size_t page);
  data_ptr_t StatesOf(uint64_t slot) { return states_.get() + slot * slot_bytes_; }
  /// The caller holds the lock of these rows' pages.
  void AddRows(std::vector<sel_t>& rows, std::span<const uint32_t> slots, std::span<Vector> arguments,
               Scratch& scratch);
  /// Calls `visit(aggregate)` for each, with `states` moved on from the slots' starts to that aggregate's states.
  template <class Visit>
  void ForEachAggregate(std::span<data_ptr_t> states, const Visit& visit);

  vector<AggregateObject> aggregates_;
  uint64_t slot_bytes_;
  std::vector<Page> pages_;
  AllocatedData states_;
  /// A power of two of them. The pages take them in turn.
  std::vector<std::mutex> locks_;
};

}  // namespace lamella::adapter
