// Seeded data for every encoding, and tests to put to it.
#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "encoding/encoder.h"
#include "predicate/value_test.h"

namespace lamella {

class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(HashNumber(seed)) {}

  int64_t Any() { return static_cast<int64_t>(HashNumber(++state_)); }
  int64_t Below(uint64_t end) { return static_cast<int64_t>(HashNumber(++state_) % end); }
  bool OneIn(uint64_t count) { return Below(count) == 0; }
  std::string Text(size_t size, std::string_view alphabet);
  std::string Bytes(size_t size);
  /// Words that repeat, among numbers that do not.
  std::string LogLine();

 private:
  uint64_t state_;
};

struct Sample {
  std::string name;
  /// What the encoder must choose for a full granule.
  std::string encoding;
  Kind kind;
  std::function<Scalar(Dice&, int64_t row)> value;
  Codec codec;
  /// Its NULLs may be stored sparsely, and its text as the numbers that it spells.
  bool is_subcolumn = false;
  std::optional<Kind> item_kind;
};

inline void PrintTo(const Sample& sample, std::ostream* out) { *out << sample.name; }

std::vector<Sample> AllSamples();

/// A granule of each size, with about `null_percent` of the rows NULL.
std::vector<Column> MakeGranules(const Sample& sample, const std::vector<size_t>& sizes, int null_percent = 0);

/// A test of any sort, made from the granule's own values and near misses.
ValueTest RandomTest(const Column& granule, Dice& dice);

}  // namespace lamella
