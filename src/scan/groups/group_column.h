#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "predicate/condition.h"

namespace lamella {

/// An output of a scan that gives groups of rows in place of rows. The same keys may come any number of times, so the
/// reader must aggregate again; at worst each row is a group of its own.
struct GroupColumn {
  enum class Role : uint8_t {
    // Rows are grouped by these two.
    kKey,
    kTest,  ///< A boolean, from `when_true` and `when_false`.
    // These are about a group's rows, of which there is at least one.
    kRows,
    kCount,  ///< Of the values that are not NULL.
    kSum,    ///< Of integers it is below 10^18 in magnitude, unless the group is one row.
    kMin,
    kMax,
  };

  /// Integers within `range` that have the same multiple of `step` at or below them are alike to the reader, and so one
  /// key, as the times of one hour are for `date_trunc('hour', ts)`.
  struct Steps {
    /// The integer that stands for the key of `number`.
    int64_t Floor(int64_t number) const {
      if (step == 1 || number < range.low || number > range.high) return number;
      const int64_t rest = number % step;
      return number - (rest < 0 ? rest + step : rest);
    }

    int64_t step = 1;
    /// It starts at a multiple.
    NumberRange range;
  };

  /// The key serves only one join, whose runtime filter is the conjunct at this position. If that filter turns out to
  /// be exact, the join treats all rows that pass it alike, and they all get one key.
  struct Join {
    size_t conjunct = 0;
    /// The join repeats a row for each of its partners, so each key must have just one.
    bool needs_unique_keys = true;
  };

  bool is_key() const { return role <= Role::kTest; }

  Kind result_kind() const { return role == Role::kCount ? Kind::kInteger : kind; }

  /// Gives it as people read it.
  std::function<std::string()> describe;
  Role role = Role::kRows;
  /// Stored or computed. Not for kTest and kRows.
  ColumnId column = 0;
  Kind kind = Kind::kInteger;
  Steps steps;
  std::optional<Join> join;
  /// Both decide every row, by the stored columns `tested`.
  Condition when_true;
  Condition when_false;
  std::vector<ColumnId> tested;
};

}  // namespace lamella
