#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace lamella {

/// One bit for each key of a list. It rejects all but 1% of other keys with no branch, which a hash table cannot.
class KeySieve {
 public:
  explicit KeySieve(size_t keys)
      : words_(std::bit_ceil(std::max<size_t>(2 * keys, 512))), shift_(64 - std::countr_zero(words_.size() * 64)) {}

  void Add(uint64_t key) { words_[BitOf(key) / 64] |= uint64_t{1} << (BitOf(key) % 64); }
  bool MayContain(uint64_t key) const { return ((words_[BitOf(key) / 64] >> (BitOf(key) % 64)) & 1) != 0; }

 private:
  uint64_t BitOf(uint64_t key) const { return (key * 0x9E3779B97F4A7C15ULL) >> shift_; }

  std::vector<uint64_t> words_;
  uint64_t shift_;
};

}  // namespace lamella
