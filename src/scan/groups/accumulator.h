#pragma once

#include <optional>
#include <string>
#include <vector>

#include "column/column.h"
#include "index/granule_bounds.h"
#include "scan/groups/group_column.h"

namespace lamella {

/// The group of each of some rows.
struct RowGroups {
  /// Null if all are in the group `only`.
  const uint32_t* each = nullptr;
  uint32_t only = 0;
};

/// Calls `update(results[groups[row]], row)` for each row.
template <class Result, class Update>
[[gnu::always_inline]] inline void UpdateEach(std::span<Result> results, std::span<const uint32_t> groups,
                                              const Update& update) {
  // Results that do not fit the processor's cache are fetched some rows ahead.
  constexpr size_t kCachedBytes = size_t{512} << 10;
  constexpr size_t kRowsAhead = 48;
  size_t row = 0;
  for (; results.size_bytes() > kCachedBytes && row + kRowsAhead < groups.size(); ++row) {
    __builtin_prefetch(&results[groups[row + kRowsAhead]], 1);
    update(results[groups[row]], row);
  }
  for (; row < groups.size(); ++row) update(results[groups[row]], row);
}

/// One count, sum, min or max for each group. The caller counts the groups' rows.
class Accumulator {
 public:
  explicit Accumulator(const GroupColumn& output) : role_(output.role), kind_(output.kind) {}

  /// Adds empty groups.
  void Resize(size_t groups);
  void Clear();
  size_t string_bytes() const { return string_bytes_; }

  /// How much of the range of a sum these values could use up, where 1 is all of it. `bounds` may be null.
  double ShareOfRange(const Column& values, const GranuleBounds* bounds, uint32_t granule) const;

  /// Takes rows of a granule that are all in one group, from its bounds. False, with nothing done, if they do not tell.
  /// `is_whole`: they are all its rows.
  bool AddFromBounds(const GranuleBounds& bounds, uint32_t granule, bool is_whole, uint32_t group);
  void Add(const Column& values, RowGroups groups);

  /// Adds what one group has to another.
  void Merge(uint32_t from, uint32_t into);

  /// `rows` has the count of rows for every group.
  void AppendResults(std::span<const uint32_t> groups, std::span<const uint32_t> rows, Column& out) const;
  /// The results if each of `values` is a group of its own.
  void AppendSingly(const Column& values, Column& out) const;

 private:
  using Role = GroupColumn::Role;

  void AddNulls(uint32_t group, uint64_t count);
  void AddNumbers(std::span<const int64_t> numbers, RowGroups groups);
  void AddString(std::string_view text, uint32_t group);
  /// Whether no value within the bounds could change the group's min or max.
  bool IsUnbeaten(const GranuleBounds& bounds, uint32_t granule, uint32_t group) const;

  Role role_;
  Kind kind_;
  size_t groups_ = 0;
  // The results are in the one of these that suits the role and kind.
  std::vector<int64_t> numbers_;
  std::vector<double> float_sums_;
  std::vector<std::optional<std::string>> strings_;
  size_t string_bytes_ = 0;
  /// Empty until there is a NULL.
  std::vector<int64_t> nulls_;
  // The rows of one call that are not NULL.
  RawVector<int64_t> present_numbers_;
  RawVector<uint32_t> present_groups_;
};

}  // namespace lamella
