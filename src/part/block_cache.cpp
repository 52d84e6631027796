#include "part/block_cache.h"

#include <unistd.h>

#include <algorithm>

namespace lamella {

class BlockClock {
 public:
  using Slot = CachedBlocks::Slot;

  /// Never destroyed, because background threads may read blocks while the process exits.
  static BlockClock& Get() {
    static auto* const clock = new BlockClock();
    return *clock;
  }

  void Insert(Slot& slot, const std::shared_ptr<const Block>& block, uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    if (slot.block || bytes > limit_) return;
    ShrinkTo(limit_ - bytes);
    slot.charge = charges_.insert(charges_.end(), {&slot, bytes});
    bytes_ += bytes;
    const std::lock_guard slot_lock(slot);
    slot.block = block;
    slot.used = false;
  }

  /// The slots keep their blocks, so that the caller frees them outside the lock.
  void Release(std::vector<Slot>& slots) {
    const std::lock_guard lock(mutex_);
    for (Slot& slot : slots) {
      if (slot.block) Uncharge(slot);
    }
  }

  void SetLimit(uint64_t bytes) {
    if (bytes == limit_) return;
    const std::lock_guard lock(mutex_);
    limit_ = bytes;
    ShrinkTo(bytes);
  }

  uint64_t bytes() const { return bytes_; }

 private:
  void Uncharge(Slot& slot) {
    bytes_ -= slot.charge->bytes;
    charges_.erase(slot.charge);
  }

  void ShrinkTo(uint64_t bytes) {
    // One round of second chances at most, however quickly readers mark the blocks again.
    for (size_t chances = charges_.size(); bytes_ > bytes;) {
      Slot& slot = *charges_.front().slot;
      std::shared_ptr<const Block> evicted;
      const std::lock_guard slot_lock(slot);
      if (slot.used && chances > 0) {
        --chances;
        slot.used = false;
        charges_.splice(charges_.end(), charges_, charges_.begin());
      } else {
        evicted.swap(slot.block);
        Uncharge(slot);
      }
    }
  }

  std::mutex mutex_;
  /// The hand is at the front.
  std::list<CachedBlocks::Charge> charges_;
  std::atomic<uint64_t> bytes_ = 0;
  std::atomic<uint64_t> limit_ = DefaultBlockCacheLimit();
};

uint64_t DefaultBlockCacheLimit() {
  const auto memory = static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE);
  return std::min(memory / 4, uint64_t{2} << 30);
}

void SetBlockCacheLimit(uint64_t bytes) { BlockClock::Get().SetLimit(bytes); }
uint64_t BlockCacheBytes() { return BlockClock::Get().bytes(); }

CachedBlocks::~CachedBlocks() { BlockClock::Get().Release(slots_); }

void CachedBlocks::Insert(uint32_t granule, const std::shared_ptr<const Block>& block, uint64_t bytes) {
  BlockClock::Get().Insert(slots_[granule], block, bytes);
}

}  // namespace lamella
