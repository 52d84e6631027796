// The SIMD loops, chosen for the processor at run time. Every output needs RawVector's slack behind it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "column/selection.h"
#include "encoding/kernels/packed_bits.h"

namespace lamella::kernels {

/// The values must fit 32 bits.
void Unpack(const PackedBits& values, Rows rows, uint32_t* out);
/// Writes `base + step * value`, which may wrap.
void UnpackScaled(const PackedBits& values, Rows rows, uint64_t base, uint64_t step, int64_t* out);

// Each Select writes the rows that pass to `out`, which may be `rows.list`, and returns their count.

/// Passes values from `low` to `high`, both within the width, or with `outside` all others.
uint32_t SelectRange(const PackedBits& values, Rows rows, uint64_t low, uint64_t high, bool outside, uint32_t* out);
/// Passes `rows[i]` where `numbers[i]` is from `low` to `high`.
uint32_t SelectDecoded(const int64_t* numbers, Rows rows, int64_t low, int64_t high, uint32_t* out);
/// Passes where bit `value + shift` exists and is set. The values, the shift and the count of bits are below 2^30.
uint32_t SelectInBitmap(const PackedBits& values, Rows rows, std::span<const uint64_t> bitmap, int32_t shift,
                        uint32_t* out);

/// Writes two characters of the 16 in `alphabet` for each byte, the low half first. Both sides need 32 spare bytes.
void ExpandNibbles(const char* packed, size_t bytes, const char* alphabet, char* out);

/// Like `text.find(needle)` for a needle that is not empty. The text needs a Buffer's padding.
size_t Find(std::string_view text, std::string_view needle);

constexpr unsigned kSymbolCodeBits = 12;
constexpr size_t kLongestSymbol = 64;

inline uint32_t SymbolCodeAt(const char* codes, size_t index) {
  return (LoadUnaligned<uint32_t>(codes + index * 3 / 2) >> (index % 2 * 4)) % (1U << kSymbolCodeBits);
}

/// Where a value lies in a sequence of bytes or codes.
struct Extent {
  uint64_t begin;
  uint64_t end;
};

/// Writes the text of each extent of `codes` from `out` on, and a view of it to `views`. Returns the text's end.
/// `symbols[code]` is a symbol's offset in `bytes` times 256, plus its length. Each copy moves `kLongestSymbol` bytes.
char* ExpandSymbols(const char* codes, std::span<const Extent> extents, const uint32_t* symbols, const char* bytes,
                    char* out, std::string_view* views);

}  // namespace lamella::kernels
