#include "encoding/filter_state.h"

#include "encoding/kernels/kernels.h"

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

uint32_t* CopyPassingNumbers(BlockFilter::State& state, const int64_t* numbers, Rows rows, bool wanted, uint32_t* out) {
  const ValueTest& test = state.test;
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

void FilterValues(const Column& values, BlockFilter& filter, Selection& passing) {
  BlockFilter::State& state = filter.state();
  const ValueTest& test = state.test;
  passing.SelectAll(static_cast<uint32_t>(values.size()));
  const auto* set = test.As<NumberSet>();
  if (const auto& dictionary = values.dictionary()) {
    if (std::exchange(state.decoded_dictionary, dictionary) != dictionary) {
      state.passing_entries.resize(dictionary->size());
      for (size_t i = 0; i < dictionary->size(); ++i) state.passing_entries[i] = test.PassesRow(*dictionary, i) ? 1 : 0;
    }
    passing.KeepIf([&, codes = values.codes().data(), passes = state.passing_entries.data()](uint32_t i, uint32_t) {
      return values.IsNull(i) ? test.passes_null() : passes[codes[i]] != 0;
    });
  } else if (const auto& needle = state.needle;
             needle && !needle->caseless && !needle->negated && !needle->text.empty()) {
    passing.KeepIf([&](uint32_t i, uint32_t) {
      return (values.IsNull(i) || kernels::Find(values.String(i), needle->text) != std::string_view::npos) &&
             test.PassesRow(values, i);
    });
  } else if (values.kind() == Kind::kBytes || values.may_have_nulls()) {
    passing.KeepIf([&](uint32_t i, uint32_t) { return test.PassesRow(values, i); });
  } else if (set != nullptr && set->ranges().size() == 1 && !test.negated()) {
    const auto [low, high] = set->ranges().front();
    passing.Narrow(kernels::SelectDecoded(values.numbers().data(), passing.rows(), low, high, passing.list()));
  } else {
    const uint32_t* end = CopyPassingNumbers(state, values.numbers().data(), passing.rows(), true, passing.list());
    passing.Narrow(static_cast<uint32_t>(end - passing.list()));
  }
}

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
              : CopyPassingNumbers(state, decoded.numbers().data(), batch, wanted, out);
  });
  selection.Narrow(static_cast<uint32_t>(out - selection.list()));
  return rows.count;
}

}  // namespace lamella
