// The process-wide cache of verified, opened blocks. It evicts by the clock algorithm, so a hit takes no shared lock.
#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "encoding/block.h"

namespace lamella {

/// A quarter of the machine's memory, and at most 2 GiB.
uint64_t DefaultBlockCacheLimit();
/// Evicts at once to fit. Blocks in use live on until their readers let go.
void SetBlockCacheLimit(uint64_t bytes);
uint64_t BlockCacheBytes();

/// The cached blocks of one column of one part, which leave the cache with it. Thread-safe.
class CachedBlocks {
 public:
  explicit CachedBlocks(uint32_t granules) : slots_(granules) {}
  CachedBlocks(const CachedBlocks&) = delete;
  CachedBlocks& operator=(const CachedBlocks&) = delete;
  ~CachedBlocks();

  /// Null if it is not cached.
  std::shared_ptr<const Block> Find(uint32_t granule) {
    Slot& slot = slots_[granule];
    const std::lock_guard lock(slot);
    slot.used = true;
    return slot.block;
  }

  /// Counts a miss, and says whether the block has now been missed often enough to keep. Memory that the process has
  /// never touched costs several times as much to fill as a file in the system's cache costs to read again.
  bool HasEarnedItsPlace(uint32_t granule, bool read_in_part) {
    constexpr uint8_t kWholeReadCost = 8;
    Slot& slot = slots_[granule];
    const std::lock_guard lock(slot);
    if (slot.cost_of_misses >= 2 * kWholeReadCost) return true;
    slot.cost_of_misses += read_in_part ? 1 : kWholeReadCost;
    return false;
  }
  /// Charges `bytes` to the cache.
  void Insert(uint32_t granule, const std::shared_ptr<const Block>& block, uint64_t bytes);

 private:
  friend class BlockClock;

  struct Slot;
  struct Charge {
    Slot* slot;
    uint64_t bytes;
  };

  struct Slot {
    /// Changes only under both this slot's lock and the clock's.
    std::shared_ptr<const Block> block;
    std::list<Charge>::iterator charge;
    std::atomic_flag locked;
    bool used = false;
    uint8_t cost_of_misses = 0;

    void lock() {
      while (locked.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
    }
    void unlock() { locked.clear(std::memory_order_release); }
  };

  std::vector<Slot> slots_;
};

}  // namespace lamella
