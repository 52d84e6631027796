#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "base/bytes.h"

namespace lamella {

/// HyperLogLog with 1,024 registers: a count of distinct hashes with a standard error of about 3%.
class DistinctSketch {
 public:
  void Add(uint64_t hash) {
    const auto rank = static_cast<uint8_t>(std::countr_zero(hash | kLastRankBit) + 1);
    uint8_t& held = registers_[hash >> (64 - kRegisterBits)];
    if (rank > held) held = rank;
  }

  void Merge(const DistinctSketch& other);
  double Estimate() const;

  void Write(ByteWriter& out) const;
  static DistinctSketch Read(ByteReader& in);

 private:
  static constexpr int kRegisterBits = 10;
  static constexpr size_t kRegisters = size_t{1} << kRegisterBits;
  static constexpr uint64_t kLastRankBit = uint64_t{1} << (63 - kRegisterBits);

  std::array<uint8_t, kRegisters> registers_{};
};

}  // namespace lamella
