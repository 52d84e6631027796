#include <fcntl.h>
#include <linux/futex.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <memory>

#include <cerrno>

#include "base/system.h"

namespace lamella {

void SleepWhile(const std::atomic<uint32_t>& word, uint32_t expected, std::chrono::nanoseconds longest) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(longest);
  const timespec timeout{seconds.count(), (longest - seconds).count()};
  ::syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, &timeout, nullptr, 0);
}

void WakeSleepers(const std::atomic<uint32_t>& word, int most) {
  ::syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, most, nullptr, nullptr, 0);
}

void NameThisThread(const char* name) { ::pthread_setname_np(::pthread_self(), name); }

void ReturnFreedMemory() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

CachedRead ReadIfCached(int descriptor, char* out, size_t size, uint64_t offset) {
  const iovec target{out, size};
  const ssize_t count = ::preadv2(descriptor, &target, 1, static_cast<off_t>(offset), RWF_NOWAIT);
  if (count < 0) return {.is_cold = errno == EAGAIN};
  return {.bytes = static_cast<size_t>(count), .is_cold = static_cast<size_t>(count) < size};
}

void StartReading(int descriptor, uint64_t offset, uint64_t size) {
  ::posix_fadvise(descriptor, static_cast<off_t>(offset), static_cast<off_t>(size), POSIX_FADV_WILLNEED);
}

int NamelessFileFlags() { return O_WRONLY | O_TMPFILE; }

std::string PathOfDescriptor(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

void PreferLargePages(void* memory, size_t bytes) {
  constexpr size_t kLargePageBytes = size_t{2} << 20;
  if (std::align(kLargePageBytes, kLargePageBytes, memory, bytes) == nullptr) return;
  ::madvise(memory, bytes - bytes % kLargePageBytes, MADV_HUGEPAGE);
}

}  // namespace lamella
