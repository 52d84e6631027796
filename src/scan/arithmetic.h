#pragma once

#include <vector>

#include "column/column.h"

namespace lamella {

/// At least the greatest magnitude among `numbers`, and less than twice that plus two.
double MagnitudeOf(std::span<const int64_t> numbers);

/// Sums, products, remainders and comparisons of integers, computed without a test for overflow in each row. It first
/// works out from the magnitudes of its inputs that none can happen, and otherwise leaves the rows to a slower way. One
/// thread's.
class Arithmetic {
 public:
  struct Step {
    enum class Op : uint8_t {
      kInput,
      kConstant,
      kAdd,
      kSubtract,
      kMultiply,
      kRemainder,
      kLess,
      kLessOrEqual,
      kEqual,
      kNotEqual
    };

    Op op = Op::kConstant;
    /// The constant, or the position of the input.
    int64_t number = 0;
    /// Earlier steps. The right one of a remainder is a positive constant.
    size_t left = 0;
    size_t right = 0;
    /// The greatest magnitude that the result's type holds.
    double limit = 0;
  };

  /// The last step gives the result, which is NULL where any input that a step reads is.
  explicit Arithmetic(std::vector<Step> steps);

  /// As a Callback. False, with nothing done, if a step might pass its limit.
  bool Run(std::span<const Column* const> inputs, Column& out);

 private:
  bool IsWithinLimits(std::span<const Column* const> inputs) const;

  std::vector<Step> steps_;
  /// A batch of rows for each step.
  std::vector<int64_t> batches_;
};

}  // namespace lamella
