#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/hash.h"

namespace lamella {

/// An in-memory Bloom filter over a join's keys: 10 bits a key, and about 1% false positives. A key's bits share one
/// cache line.
class KeyBloom {
 public:
  explicit KeyBloom(size_t keys) : lines_(BytesFor(keys) / sizeof(Line)) {}

  static size_t BytesFor(size_t keys) { return (keys * kBitsPerKey / 512 + 1) * sizeof(Line); }
  size_t bytes() const { return lines_.size() * sizeof(Line); }

  std::string_view Serialize() const { return {reinterpret_cast<const char*>(lines_.data()), bytes()}; }
  static KeyBloom Parse(std::string_view serialized) {
    if (serialized.empty() || serialized.size() % sizeof(Line) != 0) throw DamagedData("a Bloom filter is cut short");
    KeyBloom bloom(0);
    bloom.lines_.resize(serialized.size() / sizeof(Line));
    std::memcpy(bloom.lines_.data(), serialized.data(), serialized.size());
    return bloom;
  }

  /// Takes a `HashValue`.
  void Add(uint64_t hash) {
    Line& line = lines_[ScaleHash(hash, lines_.size())];
    ForEachBit(hash, [&](uint64_t bit) { line.words[bit / 64] |= uint64_t{1} << (bit % 64); });
  }

  bool MayContain(uint64_t hash) const {
    const Line& line = lines_[ScaleHash(hash, lines_.size())];
    uint64_t all = 1;
    ForEachBit(hash, [&](uint64_t bit) { all &= line.words[bit / 64] >> (bit % 64); });
    return all != 0;
  }

 private:
  static constexpr size_t kBitsPerKey = 10;
  static constexpr int kProbes = 6;

  struct alignas(64) Line {
    uint64_t words[8] = {};
  };

  template <class Visit>
  static void ForEachBit(uint64_t hash, const Visit& visit) {
    const uint64_t bits = hash * 0x9E3779B97F4A7C15ULL;
    for (int probe = 1; probe <= kProbes; ++probe) visit((bits >> (64 - 9 * probe)) & 511);
  }

  std::vector<Line> lines_;
};

}  // namespace lamella
