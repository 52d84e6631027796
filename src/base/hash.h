// Stored indexes and checksums depend on these exact functions.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lamella {

/// XXH3, 64 bits. It is also the checksum of every stored block.
uint64_t HashBytes(std::string_view bytes);

/// The SplitMix64 finaliser: a bijection in which every input bit affects every output bit.
constexpr uint64_t HashNumber(uint64_t x) {
  x += 0x9E3779B97F4A7C15ULL;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31);
}

/// Maps a hash evenly onto [0, size) by its high bits.
constexpr uint64_t ScaleHash(uint64_t hash, uint64_t size) {
  return static_cast<uint64_t>((static_cast<unsigned __int128>(hash) * size) >> 64);
}

/// 24 random hexadecimal digits: a name that no other process will choose.
std::string UniqueName();

}  // namespace lamella
