// Seeded values, tests and conditions over small domains full of edges, and the plain answer to compare with.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "index/granule_range.h"
#include "index/index_spec.h"
#include "predicate/condition.h"

namespace lamella::cases {

/// A column's id is its position.
using Row = std::vector<NullableScalar>;
using Granule = std::vector<Row>;

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed << 32) {}

  size_t Below(size_t limit) { return ScaleHash(HashNumber(state_++), limit); }
  bool OneIn(size_t chances) { return Below(chances) == 0; }
  Kind AnyKind() { return static_cast<Kind>(Below(3)); }

  std::string Text() {
    static const std::array<std::string, 12> kPieces = {"a",
                                                        "b",
                                                        "Kit",
                                                        "kit",
                                                        " ",
                                                        "-",
                                                        "\xFF",
                                                        std::string(1, '\0'),
                                                        "\xE2\x84\xAAit",
                                                        "k\xC4\xB0t",
                                                        "abab",
                                                        std::string(40, '\xFF')};
    std::string text;
    for (size_t pieces = Below(OneIn(2) ? 2 : 6); pieces > 0; --pieces) text += kPieces.at(Below(kPieces.size()));
    return text;
  }

  int64_t Number(Kind kind) {
    static const std::array<double, 10> kFloats = {-INFINITY, -1.5, -0.0, 0.0, 5e-324, 1, 2.5, INFINITY, NAN, -NAN};
    static const std::array<int64_t, 10> kIntegers = {kMinNumber, -1, 0, 1, 2, 3, 5, 8, kMaxNumber - 1, kMaxNumber};
    return kind == Kind::kFloat ? FloatOrdinal(kFloats.at(Below(10))) : kIntegers.at(Below(10));
  }

  NullableScalar Value(Kind kind) {
    if (OneIn(8)) return std::nullopt;
    return kind == Kind::kBytes ? Scalar(Text()) : Scalar(Number(kind));
  }

  ValueTest Test(Kind kind) {
    if (OneIn(12)) return OneIn(2) ? ValueTest::IsNull(kind) : ValueTest::IsNull(kind).Negate();
    const ValueTest test(kind, AnyMatcher(kind), OneIn(6) ? static_cast<Truth>(Below(2)) : Truth::kNull);
    return OneIn(5) ? test.Negate() : test;
  }

  Condition AnyCondition(const std::vector<Kind>& kinds, size_t depth) {
    if (OneIn(20)) return Condition::Unknown();
    if (depth == 0 || OneIn(4)) {
      const auto column = static_cast<ColumnId>(Below(kinds.size()));
      return Condition::Test(column, Test(kinds[column]));
    }
    std::vector<Condition> children(2 + Below(2));
    for (Condition& child : children) child = AnyCondition(kinds, depth - 1);
    const Condition joined = OneIn(3) ? Condition::Or(children) : Condition::And(children);
    return OneIn(8) ? Condition::Not(joined) : joined;
  }

 private:
  Matcher AnyMatcher(Kind kind) {
    if (OneIn(15)) {
      KeyBloom bloom(2);
      bloom.Add(kind == Kind::kBytes ? HashValue(Text()) : HashValue(kind, Number(kind)));
      return bloom;
    }
    if (kind == Kind::kBytes) return TextMatcher();
    std::vector<NumberRange> ranges(1 + Below(3));
    const bool list = OneIn(2);
    for (NumberRange& range : ranges) {
      const int64_t low = Number(kind);
      range = {Canonical(kind, low), LastEqual(kind, list ? low : Number(kind))};
    }
    return NumberSet(ranges);
  }

  Matcher TextMatcher() {
    switch (Below(7)) {
      case 0:
        return Pattern{OneIn(2) ? Text() : "", {}, OneIn(2) ? Text() : ""};
      case 1:
        return Pattern{"", {Text() + (OneIn(2) ? "a" : " ")}, ""};
      case 2:
        return TokenMatch{OneIn(2) ? "kit" : "abab"};
      case 3:
        return CaselessMatch{std::array{"kit", " kit-", "itab", "a kit"}.at(Below(4))};
      case 4:
        return StringSet({{Text(), OneIn(3) ? std::nullopt : std::optional(Text())}});
      default:
        return StringSet({StringRange::Of(Text()), StringRange::Of(Text())});
    }
  }

  uint64_t state_;
};

inline Column ColumnOf(const Granule& rows, size_t column, Kind kind) {
  Column values(kind);
  for (const Row& row : rows) values.Append(row[column]);
  return values;
}

inline Column ColumnOfNumbers(int64_t first, int64_t count, int64_t step = 1) {
  Column values;
  for (int64_t i = 0; i < count; ++i) values.AppendNumber(first + i * step);
  return values;
}

inline ValueTest Between(int64_t low, int64_t high) { return {Kind::kInteger, NumberSet({{low, high}})}; }
inline ValueTest Among(const std::vector<int64_t>& values) {
  return {Kind::kInteger, NumberSet::OfValues(Kind::kInteger, values)};
}

/// Random rows, sorted by `key`, in granules of `granule_rows`.
inline std::vector<Granule> RandomGranules(Random& random, const std::vector<Kind>& kinds,
                                           const std::vector<KeyColumn>& key, size_t rows, size_t granule_rows) {
  Granule all(rows);
  for (Row& row : all) {
    for (const Kind kind : kinds) row.push_back(random.Value(kind));
  }
  std::vector<Column> keys;
  keys.reserve(key.size());
  for (const KeyColumn& column : key) keys.push_back(ColumnOf(all, column.column, column.kind));
  std::vector<size_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t left, size_t right) {
    for (size_t i = 0; i < key.size(); ++i) {
      if (const int sign = CompareRows(keys[i], left, keys[i], right, key[i].order())) return sign < 0;
    }
    return false;
  });
  std::vector<Granule> granules((rows + granule_rows - 1) / granule_rows);
  for (size_t i = 0; i < rows; ++i) granules[i / granule_rows].push_back(all[order[i]]);
  return granules;
}

/// Whether `kept` is well formed, drops no row that can pass, and calls whole no granule with a row that can fail.
inline testing::AssertionResult IsSound(const GranuleRanges& kept, const std::vector<Granule>& granules,
                                        const Condition& condition) {
  std::vector<Verdict> claims(granules.size(), Verdict::Never());
  uint32_t end = 0;
  for (const GranuleRange& range : kept) {
    if (range.begin < end || range.begin >= range.end || range.end > granules.size()) {
      return testing::AssertionFailure() << "bad range " << range.begin << " to " << range.end;
    }
    end = range.end;
    std::fill(claims.begin() + range.begin, claims.begin() + range.end, Verdict{true, !range.whole});
  }
  for (size_t granule = 0; granule < granules.size(); ++granule) {
    for (const Row& row : granules[granule]) {
      const Verdict truth = condition.Judge(
          [&](const Condition& leaf) { return Verdict::Of(leaf.test().PassesScalar(row[leaf.column()])); });
      const Verdict claim = claims[granule];
      if (claim.Merge(truth) != claim) return testing::AssertionFailure() << "wrong on granule " << granule;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace lamella::cases
