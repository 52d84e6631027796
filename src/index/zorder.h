// Sort codes that interleave the bits of several columns, so that rows near in the order are near in each column.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "column/column.h"
#include "index/index_spec.h"

namespace lamella {

/// Throws BadInput unless `key` has 2 to 8 ascending columns of numbers.
void ValidateZOrder(std::span<const KeyColumn> key);

/// Spreads each column's values evenly over its bits. Codes compare only under equal scalings, so a part records its
/// scaling. Immutable and thread-safe.
class ZOrderScaling {
 public:
  /// Takes what `Serialize` gave. Throws DamagedData.
  static ZOrderScaling Parse(std::string_view bytes);
  /// Equal scalings have equal bytes.
  std::string Serialize() const;

  /// Appends each row's sort code to `codes`, a column of kInteger. Any value has one, also outside what the scaling
  /// was built from.
  void Encode(std::span<const Column* const> key, Column& codes) const;

  bool operator==(const ZOrderScaling&) const = default;

 private:
  friend class ZOrderScalingBuilder;

  struct Axis {
    Kind kind = Kind::kInteger;
    /// At least two, never descending. Each gap between them gets an equal share of the axis.
    std::vector<int64_t> knots;

    /// From 0 to 1.
    double Position(int64_t number) const;
    bool operator==(const Axis&) const = default;
  };

  std::vector<Axis> axes_;
};

/// Learns a scaling from the rows to sort, or from a fair sample of them, in bounded memory.
class ZOrderScalingBuilder {
 public:
  explicit ZOrderScalingBuilder(std::span<const KeyColumn> key);

  /// Takes any number of rows of the key's columns.
  void Add(std::span<const Column* const> key);
  ZOrderScaling Finish();

 private:
  struct Seen {
    Kind kind = Kind::kInteger;
    uint64_t count = 0;
    int64_t min = kMaxNumber;
    int64_t max = kMinNumber;
    std::vector<int64_t> sample;
  };

  std::vector<Seen> columns_;
};

}  // namespace lamella
