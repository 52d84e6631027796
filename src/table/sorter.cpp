// Sorts by one 64-bit word at a time, and goes on to the next word only within the runs that tie.
#include "table/sorter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <tuple>
#include <vector>

namespace lamella {
namespace {

constexpr int kRadixBits = 11;
/// A radix pass costs about as much as comparing this many items.
constexpr size_t kItemsPerPass = 256;
/// A string's word holds this many bytes, and then how many were left, counting at most one more.
constexpr size_t kBytesPerWord = 7;

struct SortItem {
  uint64_t word;
  uint32_t row;
};

/// Rows that are equal before byte `depth` of key column `column`.
struct TiedRows {
  std::span<uint32_t> rows;
  size_t column = 0;
  size_t depth = 0;
};

uint64_t WordOfString(std::string_view bytes, size_t depth) {
  const size_t left = bytes.size() - depth;
  uint64_t word = 0;
  bytes.copy(reinterpret_cast<char*>(&word), std::min(left, kBytesPerWord), depth);
  return __builtin_bswap64(word) | std::min(left, kBytesPerWord + 1);
}

/// Keeps the order on both sides, and returns how many rows are not NULL.
size_t MoveNullsLast(const Column& values, std::span<uint32_t> rows) {
  std::vector<uint32_t> nulls;
  size_t present = 0;
  for (const uint32_t row : rows) {
    if (values.IsNull(row)) {
      nulls.push_back(row);
    } else {
      rows[present++] = row;
    }
  }
  std::ranges::copy(nulls, rows.subspan(present).begin());
  return present;
}

class RowSorter {
 public:
  explicit RowSorter(std::span<const SortColumn> key) : key_(key) {}

  void Sort(std::span<uint32_t> rows) {
    Defer({rows});
    while (!pending_.empty()) {
      const TiedRows tied = pending_.back();
      pending_.pop_back();
      Refine(tied);
    }
  }

 private:
  void Defer(TiedRows tied) {
    if (tied.rows.size() > 1 && tied.column < key_.size()) pending_.push_back(tied);
  }

  void Refine(TiedRows tied) {
    const Column& values = *key_[tied.column].values;
    const Kind kind = values.kind();
    const uint64_t flip = key_[tied.column].descending ? ~uint64_t{0} : 0;
    std::span<uint32_t> rows = tied.rows;
    if (tied.depth == 0 && values.may_have_nulls()) {
      const size_t present = MoveNullsLast(values, rows);
      Defer({rows.subspan(present), tied.column + 1});
      rows = rows.first(present);
    }

    items_.Resize(rows.size());
    for (size_t index = 0; index < rows.size(); ++index) {
      const uint32_t row = rows[index];
      const uint64_t word = kind == Kind::kBytes
                                ? WordOfString(values.String(row), tied.depth)
                                : static_cast<uint64_t>(Canonical(kind, values.Number(row)) ^ kMinNumber);
      items_[index] = {word ^ flip, row};
    }
    SortItems();

    for (size_t first = 0, end = 0; first < rows.size(); first = end) {
      const uint64_t word = items_[first].word;
      for (; end < rows.size() && items_[end].word == word; ++end) rows[end] = items_[end].row;
      const std::span<uint32_t> run = rows.subspan(first, end - first);
      const bool goes_on = kind == Kind::kBytes && ((word ^ flip) & 0xFF) > kBytesPerWord;
      Defer(goes_on ? TiedRows{run, tied.column, tied.depth + kBytesPerWord} : TiedRows{run, tied.column + 1});
    }
  }

  void SortItems() {
    if (std::ranges::is_sorted(items_, {}, &SortItem::word)) return;
    const auto [least, greatest] = std::ranges::minmax(items_, {}, &SortItem::word);
    const int bits = static_cast<int>(std::bit_width(greatest.word - least.word));
    if (items_.size() < kItemsPerPass * (1 + bits / kRadixBits)) {
      std::sort(items_.begin(), items_.end(), [](const SortItem& left, const SortItem& right) {
        return std::tie(left.word, left.row) < std::tie(right.word, right.row);
      });
      return;
    }
    spare_.Resize(items_.size());
    for (int shift = 0; shift < bits; shift += kRadixBits) RadixPass(least.word, shift);
  }

  void RadixPass(uint64_t least, int shift) {
    std::array<uint32_t, size_t{1} << kRadixBits> starts{};
    const auto digit = [&](const SortItem& item) { return ((item.word - least) >> shift) % starts.size(); };
    for (const SortItem& item : items_) ++starts[digit(item)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), uint32_t{0});
    for (const SortItem& item : items_) spare_[starts[digit(item)]++] = item;
    std::swap(items_, spare_);
  }

  std::span<const SortColumn> key_;
  std::vector<TiedRows> pending_;
  RawVector<SortItem> items_;
  RawVector<SortItem> spare_;
};

}  // namespace

std::vector<uint32_t> AllRows(size_t count) {
  std::vector<uint32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

void SortRows(std::span<const SortColumn> key, std::span<uint32_t> rows) { RowSorter(key).Sort(rows); }

}  // namespace lamella
