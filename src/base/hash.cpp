#include "base/hash.h"

#include <random>

#define XXH_INLINE_ALL
#include <xxhash.h>

// In libxxhash on x86-64: the same hash with the widest vectors that the processor has.
extern "C" [[gnu::weak]] uint64_t XXH3_64bits_dispatch(const void* input, size_t length);

namespace lamella {

uint64_t HashBytes(std::string_view bytes) {
  constexpr size_t kLongInput = 1024;
  if (bytes.size() >= kLongInput && XXH3_64bits_dispatch != nullptr)
    return XXH3_64bits_dispatch(bytes.data(), bytes.size());
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::string UniqueName() {
  // No seeded generator: a forked process would repeat its parent's names.
  thread_local std::random_device entropy;
  std::string name;
  while (name.size() < 24) {
    uint32_t bits = entropy();
    for (int digit = 0; digit < 8; ++digit, bits >>= 4) name.push_back("0123456789abcdef"[bits & 15]);
  }
  return name;
}

}  // namespace lamella
