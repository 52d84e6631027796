#include "index/distinct_sketch.h"

#include <cmath>

namespace lamella {

void DistinctSketch::Merge(const DistinctSketch& other) {
  for (size_t i = 0; i < kRegisters; ++i) registers_[i] = std::max(registers_[i], other.registers_[i]);
}

double DistinctSketch::Estimate() const {
  constexpr auto kSize = static_cast<double>(kRegisters);
  double sum = 0;
  for (const uint8_t rank : registers_) sum += 1 / static_cast<double>(uint64_t{1} << (rank % 64));
  const double harmonic = 0.7213 / (1 + 1.079 / kSize) * kSize * kSize / sum;
  // While many registers are empty, their number is the better witness.
  const auto empty = static_cast<double>(std::ranges::count(registers_, 0));
  return harmonic <= 2.5 * kSize && empty > 0 ? kSize * std::log(kSize / empty) : harmonic;
}

// A byte with the high bit set stands for a run of empty registers, so a sketch of few values is small.
void DistinctSketch::Write(ByteWriter& out) const {
  for (size_t i = 0; i < kRegisters;) {
    uint8_t run = 0;
    for (; i < kRegisters && registers_[i] == 0 && run < 0x7F; ++i) ++run;
    out.Fixed<uint8_t>(run > 0 ? 0x80 | run : registers_[i++]);
  }
}

DistinctSketch DistinctSketch::Read(ByteReader& in) {
  DistinctSketch sketch;
  for (size_t i = 0; i < kRegisters;) {
    const auto byte = in.Fixed<uint8_t>();
    if (byte >= 0x80) {
      i += byte & 0x7F;
    } else {
      sketch.registers_[i++] = byte;
    }
  }
  return sketch;
}

}  // namespace lamella
