// Little-endian writing and bounds-checked reading of stored bytes.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.h"

namespace lamella {

static_assert(std::endian::native == std::endian::little, "the stored format is read in place");

template <class T>
T LoadUnaligned(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// `left == right`, without a call for the short strings that most keys and labels are.
inline bool SameBytes(std::string_view left, std::string_view right) {
  const size_t size = left.size();
  if (size != right.size()) return false;
  const auto same_at = [&]<class Word>(Word, size_t at) {
    return LoadUnaligned<Word>(left.data() + at) == LoadUnaligned<Word>(right.data() + at);
  };
  if (size >= 8) {
    if (!same_at(uint64_t{}, 0) || !same_at(uint64_t{}, size - 8)) return false;
    return size <= 16 || left.data() == right.data() || left == right;
  }
  if (size >= 4) return same_at(uint32_t{}, 0) && same_at(uint32_t{}, size - 4);
  return size == 0 || (left[0] == right[0] && left[size / 2] == right[size / 2] && left[size - 1] == right[size - 1]);
}

/// Whether two views are of the same memory. Rows that repeat a value often are, and that is cheap to see.
inline bool SameView(std::string_view left, std::string_view right) {
  return left.data() == right.data() && left.size() == right.size();
}

/// Copies without a call for short strings, and returns the copy's end.
inline char* PutBytes(std::string_view bytes, char* out) {
  const size_t size = bytes.size();
  const auto copy_ends = [&](size_t width) {
    std::memcpy(out, bytes.data(), width);
    std::memcpy(out + size - width, bytes.data() + size - width, width);
  };
  if (size > 32) {
    std::memcpy(out, bytes.data(), size);
  } else if (size >= 16) {
    copy_ends(16);
  } else if (size >= 8) {
    copy_ends(8);
  } else if (size >= 4) {
    copy_ends(4);
  } else if (size > 0) {
    copy_ends(1);
    out[size / 2] = bytes[size / 2];
  }
  return out + size;
}

/// Maps numbers near zero, of either sign, onto small ones.
constexpr uint64_t ZigZag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}

/// Writes up to 10 bytes, and returns their end.
inline char* PutVarint(uint64_t value, char* out) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out = static_cast<char>(value);
  return out + 1;
}

class ByteWriter {
 public:
  /// Appends to `out`, which must outlive the writer.
  explicit ByteWriter(std::string& out) : out_(out) {}

  template <class T>
    requires std::is_trivially_copyable_v<T>
  void Fixed(const T& value) {
    out_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  void Varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) out_.push_back(static_cast<char>(value | 0x80));
    out_.push_back(static_cast<char>(value));
  }

  void SignedVarint(int64_t value) { Varint(ZigZag(value)); }
  void Raw(std::string_view bytes) { out_.append(bytes); }

  void String(std::string_view bytes) {
    Varint(bytes.size());
    Raw(bytes);
  }

 private:
  std::string& out_;
};

/// Throws DamagedData rather than read past the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  T Fixed() {
    return LoadUnaligned<T>(Raw(sizeof(T)).data());
  }

  uint64_t Varint() {
    if (rest_.empty() || static_cast<uint8_t>(rest_.front()) >= 0x80) return LongVarint();
    const auto value = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return value;
  }

  int64_t SignedVarint() {
    const uint64_t zigzag = Varint();
    return static_cast<int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }

  /// The number of items that follow, each at least a byte long. It is safe to reserve that many.
  size_t Count() {
    const uint64_t count = Varint();
    if (count > rest_.size()) throw DamagedData("a count exceeds the bytes that follow it");
    return count;
  }

  std::string_view Raw(size_t size) {
    if (size > rest_.size()) ThrowEnded();
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view String() { return Raw(Varint()); }
  std::string_view rest() const { return rest_; }
  bool done() const { return rest_.empty(); }

 private:
  // These two are out of line, so that the common cases are small enough to be inlined.
  [[noreturn, gnu::noinline]] static void ThrowEnded() { throw DamagedData("the bytes end too early"); }

  [[gnu::noinline]] uint64_t LongVarint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Fixed<uint8_t>();
      value |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    throw DamagedData("a number is too long");
  }

  std::string_view rest_;
};

}  // namespace lamella
