#include "scan/groups/key_coder.h"

#include <algorithm>
#include <bit>

#include "base/vectorized.h"

namespace lamella {
namespace {

constexpr uint64_t kWidestWindow = uint64_t{1} << 22;
constexpr uint64_t kFewestCodes = 4;

NumberRange Covering(NumberRange left, NumberRange right) {
  if (left.low > left.high) return right;
  return {std::min(left.low, right.low), std::max(left.high, right.high)};
}

[[gnu::always_inline]] inline void CodeDistances(int64_t start, std::span<const int64_t> numbers,
                                                 uint32_t* __restrict codes) {
  for (size_t row = 0; row < numbers.size(); ++row)
    codes[row] = static_cast<uint32_t>(Distance(start, numbers[row]) + 1);
}

/// False if some entry has no code yet.
[[gnu::always_inline]] inline bool CodeEntries(const uint32_t* known, std::span<const uint32_t> entries,
                                               uint32_t* __restrict codes) {
  uint32_t least = UINT32_MAX;
  for (size_t row = 0; row < entries.size(); ++row) least = std::min(least, codes[row] = known[entries[row]]);
  return least != 0;
}

bool Holds(NumberRange outer, NumberRange inner) { return outer.low <= inner.low && inner.high <= outer.high; }

}  // namespace

void KeyNumbering::Grow() {
  constexpr size_t kFewestSlots = 64;
  slots_.assign(std::max(kFewestSlots, 4 * slots_.size()), 0);
  shift_ = std::countl_zero(slots_.size()) + 1;
  for (uint32_t number = 0; number < size(); ++number) {
    size_t slot = SlotOf(keys_[number]);
    while (slots_[slot] != 0) slot = (slot + 1) & (slots_.size() - 1);
    slots_[slot] = number + 1;
  }
}

KeyCoder::KeyCoder(Kind kind, GroupColumn::Steps steps)
    : steps_(steps), has_window_(kind == Kind::kInteger), strings_(kind) {}

uint64_t KeyCoder::capacity() const {
  if (!has_window_) return std::max(kFewestCodes, std::bit_ceil(uint64_t{arrivals_.size()} + 1));
  return window_.low > window_.high ? 1 : Distance(window_.low, window_.high) / steps_.step + 2;
}

size_t KeyCoder::memory_bytes() const {
  constexpr size_t kBytesOfArrival = 64;
  return arrivals_.size() * kBytesOfArrival + string_bytes_;
}

bool KeyCoder::Takes(NumberRange range) const { return !has_window_ || Holds(window_, range); }

void KeyCoder::Widen(NumberRange range, NumberRange likely) {
  const NumberRange needed = Covering(window_, range);
  // Leaving as much room again on the side that grew keeps the widenings few.
  NumberRange roomy = Covering(needed, likely);
  if (const uint64_t width = Distance(roomy.low, roomy.high);
      window_.low <= window_.high && width / steps_.step < kWidestWindow) {
    const auto half = static_cast<int64_t>(width / 2);
    if (roomy.low < window_.low && roomy.low > kMinNumber + half) roomy.low -= half;
    if (roomy.high > window_.high && roomy.high < kMaxNumber - half) roomy.high += half;
  }
  for (const NumberRange candidate : {roomy, Covering(needed, likely)}) {
    if (!Holds(steps_.range, candidate) || Distance(candidate.low, candidate.high) / steps_.step >= kWidestWindow)
      continue;
    window_ = {steps_.Floor(candidate.low), candidate.high};
    return;
  }
  has_window_ = false;
}

void KeyCoder::Forget() {
  arrivals_ = {};
  strings_ = Column(strings_.kind());
  string_bytes_ = 0;
  dictionary_.reset();
}

void KeyCoder::CodeInWindow(std::span<const int64_t> numbers, uint32_t* __restrict codes) const {
  const int64_t start = window_.low;
  const auto step = static_cast<uint64_t>(steps_.step);
  if (step == 1) return Vectorized<CodeDistances>(start, numbers, codes);
  // Multiplying by the reciprocal gives the quotient or one less, several times faster than dividing.
  const uint64_t reciprocal = UINT64_MAX / step;
  const auto steps_to = [&](int64_t number) {
    const uint64_t distance = Distance(start, number);
    const uint64_t quotient = ScaleHash(distance, reciprocal);
    return quotient + (distance - quotient * step >= step ? 1 : 0);
  };
  // Sorted times stay within a step for many rows, so there it is enough to look out for the step's boundaries.
  constexpr size_t kShortestRun = 16;
  const bool has_runs = numbers.size() > kShortestRun && Distance(numbers[0], numbers[kShortestRun]) < step;
  if (!has_runs) {
    for (size_t row = 0; row < numbers.size(); ++row) codes[row] = static_cast<uint32_t>(steps_to(numbers[row]) + 1);
    return;
  }
  for (size_t row = 0; row < numbers.size();) {
    const uint64_t steps = steps_to(numbers[row]);
    const auto boundary = static_cast<int64_t>(static_cast<uint64_t>(start) + steps * step);
    const size_t first = row;
    while (++row < numbers.size() && Distance(boundary, numbers[row]) < step) {
    }
    std::fill(codes + first, codes + row, static_cast<uint32_t>(steps + 1));
  }
}

uint32_t KeyCoder::CodeOf(std::string_view text) {
  const uint32_t number =
      arrivals_.NumberOf(HashBytes(text), [&](uint32_t known) { return SameBytes(strings_.String(known), text); });
  if (number == strings_.size()) {
    strings_.AppendString(text);
    string_bytes_ += text.size();
  }
  return number + 1;
}

void KeyCoder::CodeStrings(const Column& values, uint32_t* __restrict codes) {
  const size_t rows = values.size();
  if (!values.dictionary()) {
    for (size_t row = 0; row < rows; ++row) codes[row] = values.IsNull(row) ? 0 : CodeOf(values.String(row));
    return;
  }
  if (values.dictionary() != dictionary_) {
    dictionary_ = values.dictionary();
    codes_of_entries_.assign(dictionary_->size(), 0);
  }
  const uint32_t* entries = values.codes().data();
  uint32_t* known = codes_of_entries_.data();
  if (Vectorized<CodeEntries>(known, values.codes(), codes)) return;
  for (size_t row = 0; row < rows; ++row) {
    uint32_t code = known[entries[row]];
    if (code == 0) [[unlikely]] {
      code = known[entries[row]] = CodeOf(values.String(row));
    }
    codes[row] = code;
  }
}

void KeyCoder::Code(const Column& values, uint32_t* codes) {
  if (values.kind() == Kind::kBytes) {
    CodeStrings(values, codes);
  } else if (has_window_) {
    CodeInWindow(values.numbers(), codes);
  } else {
    for (size_t row = 0; row < values.size(); ++row)
      codes[row] = arrivals_.NumberOf(steps_.Floor(values.Number(row))) + 1;
  }
  const std::span<const uint8_t> nulls = values.null_flags();
  for (size_t row = 0; row < nulls.size(); ++row) codes[row] &= nulls[row] - 1U;
}

void KeyCoder::AppendValues(std::span<const uint32_t> codes, Column& out) const {
  const size_t first = out.size();
  if (out.kind() == Kind::kBytes) {
    std::string_view* views = out.ExtendStrings(codes.size());
    for (const uint32_t code : codes) *views++ = code == 0 ? "" : strings_.String(code - 1);
    for (const Column::Owner& owner : strings_.owners()) out.Retain(owner);
  } else {
    int64_t* numbers = out.ExtendNumbers(codes.size());
    for (const uint32_t code : codes) {
      if (code == 0) {
        *numbers++ = 0;
      } else {
        *numbers++ = has_window_ ? window_.low + int64_t{code - 1} * steps_.step
                                 : static_cast<int64_t>(arrivals_.KeyOf(code - 1));
      }
    }
  }
  for (size_t row = codes.size(); row-- > 0;) {
    if (codes[row] == 0) out.SetNull(first + row);
  }
}

}  // namespace lamella
