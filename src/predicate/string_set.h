#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "predicate/verdict.h"

namespace lamella {

/// The least string that is greater than `text`.
inline std::string Successor(std::string_view text) { return std::string(text) + '\0'; }

/// The least string that is greater than all that start with `prefix`; empty if there is none.
std::optional<std::string> PrefixEnd(std::string_view prefix);

/// From `low`, included, to `end`, excluded. Without an end it is unbounded.
struct StringRange {
  std::string low;
  std::optional<std::string> end;

  static StringRange Of(std::string_view value) { return {std::string(value), Successor(value)}; }
  bool is_single() const { return end && end->size() == low.size() + 1 && end->back() == 0 && end->starts_with(low); }
  bool operator==(const StringRange&) const = default;
};

/// A set of byte strings: a comparison, a range, an IN list or a join's keys.
class StringSet {
 public:
  StringSet() = default;
  /// The ranges may overlap, be empty, and come in any order.
  explicit StringSet(std::vector<StringRange> ranges);

  /// Ascending and not overlapping.
  const std::vector<StringRange>& ranges() const { return ranges_; }
  /// Whether each range is one value, its `low`. `Contains` then uses a hash table.
  bool is_list() const { return is_list_; }

  bool Contains(std::string_view text) const;
  /// On values from `low` to `high`, both included. Without `high` they are unbounded.
  Verdict Judge(std::string_view low, std::optional<std::string_view> high) const;

  StringSet Complement() const;
  StringSet Intersect(const StringSet& other) const;

 private:
  std::vector<StringRange> ranges_;
  /// Positions in `ranges_` plus one; zero is empty.
  std::vector<uint32_t> slots_;
  bool is_list_ = true;
};

}  // namespace lamella
