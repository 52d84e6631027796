#pragma once

#include <memory>
#include <vector>

#include "column/column.h"
#include "scan/groups/group_column.h"

namespace lamella {

/// Gives distinct 64-bit keys the numbers 0, 1, 2 … in order of arrival.
class KeyNumbering {
 public:
  uint32_t size() const { return static_cast<uint32_t>(keys_.size()); }
  uint64_t KeyOf(uint32_t number) const { return keys_[number]; }

  /// Keys that are hashes may collide, so `is_same(number)` has the last word.
  template <class IsSame>
  uint32_t NumberOf(uint64_t key, const IsSame& is_same) {
    if (2 * keys_.size() >= slots_.size()) Grow();
    for (size_t slot = SlotOf(key);; slot = (slot + 1) & (slots_.size() - 1)) {
      const uint32_t known = slots_[slot];
      if (known == 0) {
        keys_.push_back(key);
        return (slots_[slot] = size()) - 1;
      }
      if (keys_[known - 1] == key && is_same(known - 1)) return known - 1;
    }
  }

  uint32_t NumberOf(uint64_t key) {
    return NumberOf(key, [](uint32_t /*number*/) { return true; });
  }

 private:
  size_t SlotOf(uint64_t key) const { return (key ^ key >> 32) * 0x9E3779B97F4A7C15ULL >> shift_; }
  void Grow();

  std::vector<uint64_t> keys_;
  /// Numbers plus one; zero is vacant.
  std::vector<uint32_t> slots_;
  int shift_ = 0;
};

/// Gives the values of one key small codes, of which 0 is NULL. Integers that lie close together are coded by their
/// distance from the start of a *window*, and all other values in order of arrival.
class KeyCoder {
 public:
  KeyCoder(Kind kind, GroupColumn::Steps steps);

  /// Above every code given so far. It changes seldom.
  uint64_t capacity() const;
  /// How many values have codes by arrival, and their memory.
  size_t arrivals() const { return arrivals_.size(); }
  size_t memory_bytes() const;

  /// Whether `Code` takes integers in this range.
  bool Takes(NumberRange range) const;
  /// Makes it so, and if it can for all of `likely` too. The codes given so far lose their meaning.
  void Widen(NumberRange range, NumberRange likely);
  /// Frees the values that have codes by arrival, which lose their meaning.
  void Forget();

  void Code(const Column& values, uint32_t* codes);
  void AppendValues(std::span<const uint32_t> codes, Column& out) const;

 private:
  void CodeInWindow(std::span<const int64_t> numbers, uint32_t* codes) const;
  void CodeStrings(const Column& values, uint32_t* codes);
  uint32_t CodeOf(std::string_view text);

  GroupColumn::Steps steps_;
  bool has_window_;
  /// Its start is a multiple of the step. Empty at first.
  NumberRange window_{0, -1};

  KeyNumbering arrivals_;
  /// By code less one, in a column of bytes.
  Column strings_;
  size_t string_bytes_ = 0;
  /// The codes of the latest dictionary's entries; zero where there is none yet.
  std::shared_ptr<const Column> dictionary_;
  std::vector<uint32_t> codes_of_entries_;
};

}  // namespace lamella
