#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/raw_vector.h"
#include "column/scalar.h"
#include "column/selection.h"

namespace lamella {

/// Decoded values of one kind. A column of bytes holds views and keeps their memory alive; it may instead hold codes
/// into a dictionary. What a NULL row holds is unspecified, but a flat one is safe to read. Not thread-safe to change.
class Column {
 public:
  using Owner = std::shared_ptr<const void>;

  explicit Column(Kind kind = Kind::kInteger) : kind_(kind) {}
  Column(const Column&) = delete;
  Column(Column&&) = default;
  Column& operator=(const Column&) = delete;
  Column& operator=(Column&&) = default;
  ~Column() = default;

  Kind kind() const { return kind_; }
  size_t size() const { return numbers_.size() + strings_.size() + codes_.size(); }
  /// Empties the column and keeps its memory, unless someone still holds `owners()`.
  void Clear();

  bool may_have_nulls() const { return !nulls_.empty(); }
  /// False for no rows.
  bool IsAllNull() const;
  /// 1 for each NULL and 0 for the other rows, up to the last NULL.
  std::span<const uint8_t> null_flags() const { return nulls_; }
  bool IsNull(size_t row) const { return row < nulls_.size() && nulls_[row] != 0; }
  int64_t Number(size_t row) const { return numbers_[row]; }
  std::string_view String(size_t row) const { return dictionary_ ? dictionary_->strings_[codes_[row]] : strings_[row]; }
  NullableScalar Get(size_t row) const;
  /// `HashValue` of a row that is not NULL.
  uint64_t Hash(size_t row) const {
    return kind_ == Kind::kBytes ? HashValue(String(row)) : HashValue(kind_, numbers_[row]);
  }

  std::span<const int64_t> numbers() const { return {numbers_.data(), numbers_.size()}; }
  /// Empty in dictionary form.
  std::span<const std::string_view> strings() const { return {strings_.data(), strings_.size()}; }
  /// Set in dictionary form only. It is flat, not empty, and has no NULL; every code is valid, a NULL row's too.
  const std::shared_ptr<const Column>& dictionary() const { return dictionary_; }
  std::span<const uint32_t> codes() const { return {codes_.data(), codes_.size()}; }
  /// What keeps the strings alive.
  const std::vector<Owner>& owners() const { return owners_; }
  /// The memory that it has allocated, if its strings keep nothing else alive.
  std::optional<size_t> OwnBytes() const { return is_borrowing_ ? std::nullopt : std::optional(allocated_bytes_); }
  /// The values' size: 8 bytes a number, and a string's length.
  size_t ValueBytes() const;

  // Each Extend adds `count` rows for the caller to fill, with RawVector's slack behind them.
  int64_t* ExtendNumbers(size_t count) { return numbers_.Extend(count); }
  /// Leaves dictionary form. The views must point into `Allocate`d or `Retain`ed memory.
  std::string_view* ExtendStrings(size_t count) {
    if (dictionary_) Flatten();
    return strings_.Extend(count);
  }
  /// Null, with nothing added, if the column already has rows that are not codes into `dictionary`.
  uint32_t* ExtendCodes(const std::shared_ptr<const Column>& dictionary, size_t count);
  void SetNull(size_t row);

  /// Memory that lives as long as the rows do. 64 more bytes may be read or scribbled on behind it.
  char* Allocate(size_t bytes);
  /// Gives back the last `bytes` of the latest allocation.
  void Unallocate(size_t bytes) { arena_used_ -= bytes; }
  /// A copy in such memory. No row is added.
  std::string_view Copy(std::string_view bytes) {
    char* copy = Allocate(bytes.size());
    return {copy, bytes.copy(copy, bytes.size())};
  }
  void Retain(Owner owner);

  void AppendNumber(int64_t number) { numbers_.PushBack(number); }
  /// Copies the bytes.
  void AppendString(std::string_view bytes);
  void AppendRepeated(const NullableScalar& value, size_t count);
  void Append(const NullableScalar& value) { AppendRepeated(value, 1); }
  /// Appends `rows` of `source`, in any order, sharing its strings rather than copying them.
  void AppendRows(const Column& source, Rows rows);
  /// Appends `count` rows: those at `positions`, which ascend, take the rows of `source` in turn, and the rest are
  /// NULL.
  void AppendSpread(const Column& source, Rows positions, size_t count);

 private:
  void Flatten();

  Kind kind_;
  RawVector<int64_t> numbers_;
  RawVector<std::string_view> strings_;
  RawVector<uint32_t> codes_;
  std::shared_ptr<const Column> dictionary_;
  /// Ends at the last NULL.
  std::vector<uint8_t> nulls_;
  std::vector<Owner> owners_;
  std::shared_ptr<char[]> arena_;
  size_t arena_size_ = 0;
  size_t arena_used_ = 0;
  size_t allocated_bytes_ = 0;
  bool is_borrowing_ = false;
};

/// Appends a value to `out` for each row of `inputs`. One thread's.
using Callback = std::function<void(std::span<const Column* const> inputs, Column& out)>;

/// How one key column sorts. Stored keys always put NULL last, descending or not.
struct SortOrder {
  bool descending = false;
  bool nulls_first = false;
};

/// Negative, zero or positive, comparing canonical values.
inline int CompareRows(const Column& left, size_t left_row, const Column& right, size_t right_row, SortOrder order) {
  const bool left_null = left.IsNull(left_row);
  const bool right_null = right.IsNull(right_row);
  if (left_null || right_null) return left_null == right_null ? 0 : (left_null == order.nulls_first ? -1 : 1);
  const Kind kind = left.kind();
  const auto comparison = kind == Kind::kBytes
                              ? left.String(left_row) <=> right.String(right_row)
                              : Canonical(kind, left.Number(left_row)) <=> Canonical(kind, right.Number(right_row));
  if (comparison == 0) return 0;
  return (comparison < 0) != order.descending ? -1 : 1;
}

}  // namespace lamella
