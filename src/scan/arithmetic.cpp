#include "scan/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/hash.h"
#include "base/vectorized.h"

namespace lamella {
namespace {

using Op = Arithmetic::Step::Op;

/// Few enough for the batches of all steps to stay in the nearest cache.
constexpr size_t kArithmeticRows = 512;

[[gnu::always_inline]] inline uint64_t BitsOfMagnitudes(std::span<const int64_t> numbers) {
  uint64_t bits = 0;
  for (const int64_t number : numbers) bits |= static_cast<uint64_t>(number ^ (number >> 63));
  return bits;
}

template <class Operator>
[[gnu::always_inline]] inline void Combine(const int64_t* left, const int64_t* right, size_t rows,
                                           int64_t* __restrict out, Operator apply) {
  for (size_t row = 0; row < rows; ++row) out[row] = apply(left[row], right[row]);
}

/// Multiplying by the reciprocal gives the quotient or one less, several times faster than dividing.
[[gnu::always_inline]] inline void FindRemainders(const int64_t* numbers, uint64_t divisor, size_t rows,
                                                  int64_t* __restrict out) {
  const uint64_t reciprocal = UINT64_MAX / divisor;
  for (size_t row = 0; row < rows; ++row) {
    const auto magnitude = static_cast<uint64_t>(std::abs(numbers[row]));
    const uint64_t rest = magnitude - ScaleHash(magnitude, reciprocal) * divisor;
    const auto remainder = static_cast<int64_t>(std::min(rest, rest - divisor));
    out[row] = numbers[row] < 0 ? -remainder : remainder;
  }
}

[[gnu::always_inline]] inline void RunStep(Op op, const int64_t* left, const int64_t* right, size_t rows,
                                           int64_t* out) {
  // Magnitudes are below 2^62, so the sign of a difference tells the order, and that vectorizes on any processor.
  const auto is_less = [](int64_t one, int64_t other) {
    return static_cast<int64_t>(static_cast<uint64_t>(one - other) >> 63);
  };
  switch (op) {
    case Op::kAdd:
      return Combine(left, right, rows, out, std::plus());
    case Op::kSubtract:
      return Combine(left, right, rows, out, std::minus());
    case Op::kMultiply:
      return Combine(left, right, rows, out, std::multiplies());
    case Op::kRemainder:
      return FindRemainders(left, right[0], rows, out);
    case Op::kLess:
      return Combine(left, right, rows, out, is_less);
    case Op::kLessOrEqual:
      return Combine(left, right, rows, out, [&](int64_t one, int64_t other) { return is_less(one, other + 1); });
    case Op::kEqual:
      return Combine(left, right, rows, out, std::equal_to());
    default:
      return Combine(left, right, rows, out, std::not_equal_to());
  }
}

}  // namespace

double MagnitudeOf(std::span<const int64_t> numbers) {
  return static_cast<double>(Vectorized<BitsOfMagnitudes>(numbers)) + 1;
}

Arithmetic::Arithmetic(std::vector<Step> steps) : steps_(std::move(steps)), batches_(steps_.size() * kArithmeticRows) {
  for (size_t i = 0; i < steps_.size(); ++i)
    std::fill_n(&batches_[i * kArithmeticRows], kArithmeticRows, steps_[i].number);
}

bool Arithmetic::IsWithinLimits(std::span<const Column* const> inputs) const {
  constexpr double kGreatest = 0x1p61;
  std::vector<double> magnitudes;
  for (const Step& step : steps_) {
    double magnitude = 1;
    if (step.op == Op::kInput) {
      magnitude = MagnitudeOf(inputs[step.number]->numbers());
    } else if (step.op == Op::kConstant) {
      magnitude = std::abs(static_cast<double>(step.number));
    } else if (step.op == Op::kRemainder) {
      magnitude = magnitudes[step.right];
    } else if (step.op <= Op::kMultiply) {
      const double left = magnitudes[step.left];
      const double right = magnitudes[step.right];
      magnitude = step.op == Op::kMultiply ? left * right : left + right;
      if (magnitude >= step.limit) return false;
    }
    if (magnitude >= kGreatest) return false;
    magnitudes.push_back(magnitude);
  }
  return true;
}

bool Arithmetic::Run(std::span<const Column* const> inputs, Column& out) {
  if (!IsWithinLimits(inputs)) return false;
  const size_t rows = inputs.front()->size();
  const size_t before = out.size();
  int64_t* results = out.ExtendNumbers(rows);
  for (size_t first = 0; first < rows; first += kArithmeticRows) {
    const auto values_of = [&](size_t i) {
      return steps_[i].op == Op::kInput ? inputs[steps_[i].number]->numbers().data() + first
                                        : &batches_[i * kArithmeticRows];
    };
    for (size_t i = 0; i < steps_.size(); ++i) {
      const Step& step = steps_[i];
      if (step.op <= Op::kConstant) continue;
      Vectorized<RunStep>(step.op, values_of(step.left), values_of(step.right), std::min(kArithmeticRows, rows - first),
                          i + 1 == steps_.size() ? results + first : &batches_[i * kArithmeticRows]);
    }
  }
  for (const Step& step : steps_) {
    if (step.op != Op::kInput) continue;
    const Column* input = inputs[step.number];
    for (size_t row = input->null_flags().size(); row-- > 0;) {
      if (input->IsNull(row)) out.SetNull(before + row);
    }
  }
  return true;
}

}  // namespace lamella
