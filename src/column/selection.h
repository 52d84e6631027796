#pragma once

#include <algorithm>
#include <cstdint>

#include "base/raw_vector.h"

namespace lamella {

/// A view of row numbers: `list[0…count)`, or without a list the run that starts at `first`.
struct Rows {
  const uint32_t* list = nullptr;
  uint32_t first = 0;
  uint32_t count = 0;

  static Rows Run(size_t first, size_t count) {
    return {nullptr, static_cast<uint32_t>(first), static_cast<uint32_t>(count)};
  }
  static Rows List(const uint32_t* list, size_t count) { return {list, 0, static_cast<uint32_t>(count)}; }

  /// A run if the list, which ascends and is not empty, has no gap.
  static Rows Ascending(const uint32_t* list, size_t count) {
    return list[count - 1] - list[0] + 1 == count ? Run(list[0], count) : List(list, count);
  }

  bool is_run() const { return list == nullptr; }
  uint32_t operator[](size_t index) const { return is_run() ? first + static_cast<uint32_t>(index) : list[index]; }

  Rows Slice(size_t offset, size_t size) const {
    return is_run() ? Run(first + offset, size) : List(list + offset, size);
  }
};

/// The rows of one granule that are still wanted, ascending. Filters only narrow it.
class Selection {
 public:
  void SelectAll(uint32_t granule_rows) {
    count_ = granule_rows;
    all_ = true;
    list_.Resize(granule_rows);
  }

  void CopyFrom(const Selection& other) {
    list_.Resize(other.list_.size());
    count_ = other.count_;
    all_ = other.all_;
    if (!all_) std::copy_n(other.list_.data(), count_, list_.data());
  }

  /// True only while no list was written: the rows are 0 … size() - 1.
  bool all() const { return all_; }
  uint32_t size() const { return count_; }
  bool empty() const { return count_ == 0; }
  Rows rows() const { return all_ ? Rows::Run(0, count_) : Rows::List(list_.data(), count_); }

  /// Where a filter writes the survivors before it calls `Narrow`. It is the memory that `rows()` views, and has room
  /// for the whole granule and RawVector's slack.
  uint32_t* list() { return list_.data(); }

  void Narrow(uint32_t survivors) {
    all_ = all_ && survivors == count_;
    count_ = survivors;
  }

  /// Keeps the rows for which `keep(position in this selection, row)` holds.
  template <class Keep>
  void KeepIf(const Keep& keep) {
    const Rows before = rows();
    uint32_t* out = list();
    uint32_t kept = 0;
    for (uint32_t position = 0; position < before.count; ++position) {
      const uint32_t row = before[position];
      out[kept] = row;
      kept += keep(position, row) ? 1 : 0;
    }
    Narrow(kept);
  }

 private:
  RawVector<uint32_t> list_;
  uint32_t count_ = 0;
  bool all_ = true;
};

}  // namespace lamella
