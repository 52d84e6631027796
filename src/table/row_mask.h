#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lamella {

/// A set of one part's rows. Every row given to it must be below `rows()`.
class RowMask {
 public:
  explicit RowMask(uint64_t rows) : rows_(rows), words_((rows + 63) / 64) {}

  uint64_t rows() const { return rows_; }
  uint64_t count() const { return count_; }
  bool Contains(uint64_t row) const { return ((words_[row / 64] >> (row % 64)) & 1) != 0; }
  /// Of the rows from `first` to before `end`.
  uint64_t CountIn(uint64_t first, uint64_t end) const;
  bool AnyIn(uint64_t first, uint64_t end) const { return CountIn(first, end) > 0; }
  bool Intersects(const RowMask& other) const;

  /// False if the row was there already.
  bool Add(uint64_t row) {
    if (Contains(row)) return false;
    words_[row / 64] |= uint64_t{1} << (row % 64);
    ++count_;
    return true;
  }
  void Add(const RowMask& other);
  void Remove(const RowMask& other);
  void Invert();

  /// Calls `visit(row)` in ascending order.
  template <class Visit>
  void ForEach(const Visit& visit) const {
    for (size_t index = 0; index < words_.size(); ++index) {
      for (uint64_t word = words_[index]; word != 0; word &= word - 1) visit(index * 64 + std::countr_zero(word));
    }
  }

  std::string Serialize() const;
  /// Throws DamagedData.
  static RowMask Parse(std::string_view bytes, uint64_t rows);

 private:
  void Recount() { count_ = CountIn(0, rows_); }

  uint64_t rows_;
  uint64_t count_ = 0;
  std::vector<uint64_t> words_;
};

}  // namespace lamella
