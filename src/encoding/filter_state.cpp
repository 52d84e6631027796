#include "encoding/filter_state.h"

namespace lamella {
namespace {

constexpr size_t kDecodedBatchRows = 1024;
constexpr size_t kMostComplementedRanges = 64;
constexpr size_t kMostSievedKeys = size_t{1} << 16;

/// Counts `rows` as tested against a list of numbers, and builds the sieve once more rows have been tested than the
/// list has entries. For fewer rows, building it would cost more than it saves.
void ConsiderSieve(BlockFilter::State& state, const NumberSet& set, size_t rows) {
  const size_t before = std::exchange(state.numbers_tested, state.numbers_tested + rows);
  const size_t worthwhile = std::max(set.ranges().size(), kDecodedBatchRows);
  if (before >= worthwhile || state.numbers_tested < worthwhile) return;
  // As integers, so that both zeros of a set of floats are listed.
  const auto keys = set.Values(Kind::kInteger, kMostSievedKeys);
  if (!keys) return;
  KeySieve& sieve = state.sieve.emplace(keys->size());
  for (const int64_t key : *keys) sieve.Add(key);
}

uint32_t* CopyPassingNumbers(BlockFilter::State& state, Rows rows, bool wanted, uint32_t* out) {
  const ValueTest& test = state.test;
  const int64_t* numbers = state.decoded.numbers().data();
  const bool member = wanted != test.negated();
  if (const auto* set = test.As<NumberSet>()) {
    if (const std::span<const uint64_t> bitmap = set->bitmap(); !bitmap.empty()) {
      return CopyRowsIf(rows, out, [=, least = set->ranges().front().low](uint32_t i) {
        const uint64_t bit = Distance(least, numbers[i]);
        const bool is_within = bit / 64 < bitmap.size();
        return ((bitmap[is_within ? bit / 64 : 0] >> (bit % 64) & (is_within ? 1 : 0)) != 0) == member;
      });
    }
    ConsiderSieve(state, *set, rows.count);
    if (!state.sieve || !member)
      return CopyRowsIf(rows, out, [&](uint32_t i) { return set->Contains(numbers[i]) == member; });
    state.sieve->ForEachCandidate(
        rows.count, [=](uint32_t i) { return numbers[i]; },
        [&](uint32_t i) {
          if (set->Contains(numbers[i])) *out++ = rows[i];
        });
    return out;
  }
  if (const auto* bloom = test.As<KeyBloom>()) {
    const Kind kind = test.kind();
    return CopyRowsIf(rows, out, [&](uint32_t i) { return bloom->MayContain(HashValue(kind, numbers[i])) == member; });
  }
  return CopyRowsIf(rows, out, [&](uint32_t i) { return test.Passes(numbers[i]) == wanted; });
}

}  // namespace

BlockFilter::State::State(ValueTest value_test)
    : test(std::move(value_test)), needle(Needle::Of(test)), decoded(test.kind()) {
  const auto* set = test.As<NumberSet>();
  if (set != nullptr && test.negated() && set->ranges().size() <= kMostComplementedRanges)
    complement = set->Complement();
}

BlockFilter::BlockFilter(ValueTest test) : state_(std::make_unique<State>(std::move(test))) {}
BlockFilter::BlockFilter(BlockFilter&&) noexcept = default;
BlockFilter& BlockFilter::operator=(BlockFilter&&) noexcept = default;
BlockFilter::~BlockFilter() = default;

const ValueTest& BlockFilter::test() const { return state_->test; }

size_t FilterByDecoding(const Block& block, BlockFilter& filter, Selection& selection) {
  Column& decoded = filter.state().decoded;
  decoded.Clear();
  block.Decode(selection.rows(), decoded);
  selection.KeepIf([&](uint32_t position, uint32_t) { return filter.test().PassesRow(decoded, position); });
  return decoded.size();
}

size_t FilterByDecoding(const Block& block, BlockFilter::State& state, Selection& selection, bool wanted) {
  const Rows rows = selection.rows();
  Column& decoded = state.decoded;
  uint32_t* out = selection.list();
  ForEachBatch(rows, kDecodedBatchRows, [&](Rows batch, size_t) {
    decoded.Clear();
    block.Decode(batch, decoded);
    out = decoded.kind() == Kind::kBytes
              ? CopyRowsIf(batch, out, [&](uint32_t i) { return state.test.Passes(decoded.String(i)) == wanted; })
              : CopyPassingNumbers(state, batch, wanted, out);
  });
  selection.Narrow(static_cast<uint32_t>(out - selection.list()));
  return rows.count;
}

}  // namespace lamella
