#pragma once

#include <cstddef>
#include <functional>

namespace lamella {

/// Calls `work(0)` … `work(count - 1)` on up to `threads` threads, the caller's among them. After an exception no
/// further call starts, and the first one is rethrown.
void ParallelFor(size_t count, size_t threads, const std::function<void(size_t)>& work);

}  // namespace lamella
