// The calls that Linux has and POSIX lacks. A port to another system replaces system_linux.cpp and nothing else.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

namespace lamella {

/// Sleeps if `word` holds `expected`, until `WakeSleepers` or for `longest`. It may return early.
void SleepWhile(const std::atomic<uint32_t>& word, uint32_t expected, std::chrono::nanoseconds longest);
void WakeSleepers(const std::atomic<uint32_t>& word, int most);

/// For `top` and debuggers. At most 15 characters.
void NameThisThread(const char* name);

/// Gives the system the pages that `free` has kept for later.
void ReturnFreedMemory();

struct CachedRead {
  size_t bytes = 0;
  /// The rest is known to need the disk.
  bool is_cold = false;
};

/// Reads as much as the system's cache holds, without waiting. A failure reads nothing, and is left for an ordinary
/// read to report.
CachedRead ReadIfCached(int descriptor, char* out, size_t size, uint64_t offset);
/// Has the system start reading these bytes into its cache. It does not wait for them.
void StartReading(int descriptor, uint64_t offset, uint64_t size);

/// The flags of open(2) that write a file without a name in the folder opened. Some file systems refuse them.
int NamelessFileFlags();
/// A path that linkat(2) can follow to the open file.
std::string PathOfDescriptor(int descriptor);

/// A hint for memory that will be used all over and in no order, which then takes fewer faults and address look-ups.
void PreferLargePages(void* memory, size_t bytes);

}  // namespace lamella
