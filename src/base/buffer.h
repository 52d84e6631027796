#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace lamella {

/// Shared bytes, immutable once filled. `kPadding` bytes past the end are always readable, so kernels need no tail
/// loop.
class Buffer {
 public:
  static constexpr size_t kPadding = 64;

  Buffer() = default;

  /// Calls `fill(char*)`, which must write all `size` bytes.
  template <class Fill>
  static Buffer Filled(size_t size, Fill&& fill) {
    Buffer buffer;
    auto memory = std::make_shared_for_overwrite<char[]>(size + kPadding);
    std::memset(memory.get() + size, 0, kPadding);
    std::forward<Fill>(fill)(memory.get());
    buffer.bytes_ = {memory.get(), size};
    buffer.memory_ = std::move(memory);
    return buffer;
  }

  static Buffer Copy(std::string_view bytes) {
    return Filled(bytes.size(), [&](char* out) { bytes.copy(out, bytes.size()); });
  }

  /// Shares the memory. Throws DamagedData if the slice does not fit.
  Buffer Slice(size_t offset, size_t size) const {
    if (offset > bytes_.size() || size > bytes_.size() - offset) throw DamagedData("a section lies past the end");
    Buffer slice = *this;
    slice.bytes_ = bytes_.substr(offset, size);
    return slice;
  }

  const char* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }
  std::string_view view() const { return bytes_; }
  const std::shared_ptr<const char[]>& memory() const { return memory_; }

 private:
  static constexpr char kNothing[kPadding] = {};

  std::shared_ptr<const char[]> memory_;
  std::string_view bytes_{kNothing, 0};
};

}  // namespace lamella
