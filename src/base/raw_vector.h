#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

namespace lamella {

/// A vector of plain values that does not initialise them when it grows. `kSlack` more may be read or written past
/// the end of whatever `Extend` or `Resize` last gave, so kernels can store whole SIMD registers.
template <class T>
  requires std::is_trivially_copyable_v<T>
class RawVector {
 public:
  static constexpr size_t kSlack = 64;

  RawVector() = default;
  RawVector(const RawVector& other) { std::copy_n(other.data(), other.size_, Extend(other.size_)); }
  RawVector(RawVector&& other) noexcept { Swap(other); }
  ~RawVector() = default;

  RawVector& operator=(RawVector other) noexcept {
    Swap(other);
    return *this;
  }

  /// Adds `count` elements and returns the first.
  T* Extend(size_t count) {
    Resize(size_ + count);
    return data() + size_ - count;
  }

  void Resize(size_t size) {
    if (size + kSlack > capacity_) [[unlikely]] {
      Reallocate(std::max(size + kSlack, 2 * capacity_));
    }
    size_ = size;
  }

  void PushBack(T value) { *Extend(1) = value; }
  void Clear() { size_ = 0; }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return reinterpret_cast<T*>(memory_.get()); }
  const T* data() const { return reinterpret_cast<const T*>(memory_.get()); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }

 private:
  void Reallocate(size_t capacity) {
    auto memory = std::make_unique_for_overwrite<std::byte[]>(capacity * sizeof(T));
    if (size_ > 0) std::memcpy(memory.get(), memory_.get(), size_ * sizeof(T));
    memory_ = std::move(memory);
    capacity_ = capacity;
  }

  void Swap(RawVector& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  std::unique_ptr<std::byte[]> memory_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace lamella
