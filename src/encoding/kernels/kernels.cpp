#include "encoding/kernels/kernels.h"

#include <algorithm>
#include <array>

// The kernels work on eight 32-bit lanes at most, so wider and scalable targets would only add compile time.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "encoding/kernels/kernel_loops.h"
#include <hwy/foreach_target.h>

#include "encoding/kernels/kernel_loops.h"

namespace lamella::kernels {

HWY_EXPORT(UnpackLoop);
HWY_EXPORT(UnpackScaledLoop);
HWY_EXPORT(SelectRangeLoop);
HWY_EXPORT(SelectDecodedLoop);
HWY_EXPORT(SelectInBitmapLoop);
HWY_EXPORT(ExpandNibblesLoop);
HWY_EXPORT(FindLoop);
HWY_EXPORT(ExpandSymbolsLoop);

void Unpack(const PackedBits& values, Rows rows, uint32_t* out) { HWY_DYNAMIC_DISPATCH(UnpackLoop)(values, rows, out); }

void UnpackScaled(const PackedBits& values, Rows rows, uint64_t base, uint64_t step, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(UnpackScaledLoop)(values, rows, base, step, reinterpret_cast<uint64_t*>(out));
}

uint32_t SelectRange(const PackedBits& values, Rows rows, uint64_t low, uint64_t high, bool outside, uint32_t* out) {
  return HWY_DYNAMIC_DISPATCH(SelectRangeLoop)(values, rows, low, high, outside, out);
}

uint32_t SelectDecoded(const int64_t* numbers, Rows rows, int64_t low, int64_t high, uint32_t* out) {
  const auto first = static_cast<uint64_t>(low);
  return HWY_DYNAMIC_DISPATCH(SelectDecodedLoop)(reinterpret_cast<const uint64_t*>(numbers), rows, first,
                                                 static_cast<uint64_t>(high) - first, out);
}

uint32_t SelectInBitmap(const PackedBits& values, Rows rows, std::span<const uint64_t> bitmap, int32_t shift,
                        uint32_t* out) {
  return HWY_DYNAMIC_DISPATCH(SelectInBitmapLoop)(values, rows, bitmap, static_cast<uint32_t>(shift), out);
}

void ExpandNibbles(const char* packed, size_t bytes, const char* alphabet, char* out) {
  HWY_DYNAMIC_DISPATCH(ExpandNibblesLoop)(reinterpret_cast<const uint8_t*>(packed), bytes,
                                          reinterpret_cast<const uint8_t*>(alphabet), reinterpret_cast<uint8_t*>(out));
}

size_t Find(std::string_view text, std::string_view needle) { return HWY_DYNAMIC_DISPATCH(FindLoop)(text, needle); }

char* ExpandSymbols(const char* codes, std::span<const Extent> extents, const uint32_t* symbols, const char* bytes,
                    char* out, std::string_view* views) {
  return HWY_DYNAMIC_DISPATCH(ExpandSymbolsLoop)(codes, extents, symbols, bytes, out, views);
}

}  // namespace lamella::kernels
