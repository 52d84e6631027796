// The suite that every encoding passes, on every SIMD target of the machine.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <functional>
#include <set>

#include "encoding/encoded_column.h"
#include "encoding/samples.h"

namespace lamella {
namespace {

/// Runs `check` once with each target whose kernels are built as the best that is allowed.
void OnEveryTarget(const std::function<void(int64_t target)>& check) {
  const int64_t unbuilt = HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if ((target & unbuilt) != 0) continue;
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

/// All rows, most, some or hardly any.
Selection RandomSelection(size_t rows, Dice& dice) {
  Selection selection;
  selection.SelectAll(static_cast<uint32_t>(rows));
  const int64_t percent = std::array{100, 100, 100, 80, 10, 1}[dice.Below(6)];
  if (percent < 100) selection.KeepIf([&](uint32_t, uint32_t) { return dice.Below(100) < percent; });
  return selection;
}

std::vector<uint32_t> Listed(Rows rows) {
  std::vector<uint32_t> list(rows.count);
  for (uint32_t i = 0; i < rows.count; ++i) list[i] = rows[i];
  return list;
}

void ExpectDecodes(const Block& block, const Column& granule, Rows rows, Column& out) {
  const size_t first = out.size();
  block.Decode(rows, out);
  ASSERT_EQ(out.size(), first + rows.count);
  for (uint32_t i = 0; i < rows.count; ++i) {
    const size_t row = rows[i];
    bool same = out.IsNull(first + i) == granule.IsNull(row);
    if (same && !granule.IsNull(row)) {
      same = out.kind() == Kind::kBytes ? out.String(first + i) == granule.String(row)
                                        : out.Number(first + i) == granule.Number(row);
    }
    if (!same) FAIL() << block.encoding() << " decodes row " << row << " of " << granule.size() << " wrongly";
  }
}

void ExpectRoundTrip(const std::vector<Column>& granules, const EncodedColumn& encoded, Dice& dice) {
  Column shared(encoded.kind);
  for (size_t i = 0; i < granules.size(); ++i) {
    const Column& granule = granules[i];
    Column fresh(encoded.kind);
    ExpectDecodes(*encoded.blocks[i], granule, Rows::Run(0, granule.size()), fresh);
    const size_t first = dice.Below(granule.size());
    ExpectDecodes(*encoded.blocks[i], granule, Rows::Run(first, dice.Below(granule.size() - first + 1)), shared);
    Selection some = RandomSelection(granule.size(), dice);
    some.KeepIf([&](uint32_t, uint32_t) { return dice.OneIn(3); });
    ExpectDecodes(*encoded.blocks[i], granule, some.rows(), shared);
  }
}

void ExpectFilters(const std::vector<Column>& granules, const EncodedColumn& encoded, int tests, Dice& dice) {
  for (int round = 0; round < tests; ++round) {
    const ValueTest test = RandomTest(granules[0], dice);
    BlockFilter filter(test);
    for (size_t i = 0; i < granules.size(); ++i) {
      Selection selection = RandomSelection(granules[i].size(), dice);
      Selection expected = selection;
      expected.KeepIf([&](uint32_t, uint32_t row) { return test.PassesRow(granules[i], row); });
      encoded.blocks[i]->Filter(filter, selection);
      ASSERT_EQ(Listed(selection.rows()), Listed(expected.rows()))
          << encoded.blocks[i]->encoding() << ", test " << round << ", granule " << i;
    }
  }
}

class Conformance : public testing::TestWithParam<Sample> {};

TEST_P(Conformance, DecodesAndFiltersAsThePlainValuesDo) {
  const Sample& sample = GetParam();
  for (const int null_percent : {0, 15, 80, 97}) {
    SCOPED_TRACE(std::to_string(null_percent) + "% NULL");
    const auto granules = MakeGranules(sample, {1301, 1, 2, 129}, null_percent);
    const EncodedColumn encoded(granules, sample);
    if (null_percent == 0) {
      EXPECT_EQ(encoded.blocks[0]->encoding(), sample.encoding);
    }
    OnEveryTarget([&](int64_t target) {
      Dice dice(target + null_percent);
      ExpectRoundTrip(granules, encoded, dice);
      ExpectFilters(granules, encoded, null_percent == 0 ? 14 : 4, dice);
    });
  }
}

/// A buffer of rubbish, in which a block's bytes appear only when they are asked for.
struct LazyBytes {
  explicit LazyBytes(const Buffer& stored)
      : bytes(Buffer::Filled(stored.size(),
                             [&](char* out) {
                               memory = out;
                               std::ranges::transform(stored.view(), out, std::bit_not());
                             })),
        load([=, this](std::string_view wanted) {
          const auto offset = static_cast<size_t>(wanted.data() - memory);
          ASSERT_TRUE(offset <= stored.size() && wanted.size() <= stored.size() - offset);
          stored.view().copy(memory + offset, wanted.size(), offset);
          loaded += wanted.size();
        }) {}

  char* memory = nullptr;
  size_t loaded = 0;
  Buffer bytes;
  LoadBytes load;
};

TEST_P(Conformance, AsksForEveryByteThatARowNeeds) {
  const Sample& sample = GetParam();
  constexpr uint32_t kRows = 5003;
  Dice dice(5);
  for (const int null_percent : {0, 15}) {
    const auto granules = MakeGranules(sample, {kRows}, null_percent);
    const EncodedColumn encoded(granules, sample);
    for (uint32_t round = 0; round < 20; ++round) {
      LazyBytes lazy(encoded.stored[0]);
      const auto block = OpenBlock(sample.kind, lazy.bytes, kRows, encoded.codebook, lazy.load);
      Column out(sample.kind);
      for (const Rows rows : {Rows::Run(round, 1), Rows::Run(dice.Below(4000), 70), Rows::Run(kRows - 1 - round, 1)}) {
        block->LoadRows(rows.first, rows.first + rows.count, lazy.load);
        ExpectDecodes(*block, granules[0], rows, out);
      }
      if (std::set<std::string_view>{"bit_packed", "plain", "nibbles", "symbols"}.contains(block->encoding())) {
        EXPECT_LT(lazy.loaded, 4000 + lazy.bytes.size() / 20) << block->encoding();
      }
      const auto first = static_cast<uint32_t>(dice.Below(2000));
      block->LoadRows(first, first + 3000, lazy.load);
      Selection selection;
      selection.SelectAll(kRows);
      selection.KeepIf([&](uint32_t, uint32_t row) { return row - first < 3000; });
      const ValueTest test = RandomTest(granules[0], dice);
      Selection expected = selection;
      expected.KeepIf([&](uint32_t, uint32_t row) { return test.PassesRow(granules[0], row); });
      BlockFilter filter(test);
      block->Filter(filter, selection);
      ASSERT_EQ(Listed(selection.rows()), Listed(expected.rows())) << block->encoding();
    }
  }
}

TEST_P(Conformance, WrongBytesAreRefusedOrHarmless) {
  const Sample& sample = GetParam();
  constexpr uint32_t kRows = 1301;
  Dice dice(1);
  const auto damage = [&](const Buffer& buffer) {
    std::string bytes(buffer.view());
    if (bytes.empty() || dice.OneIn(8)) return Buffer::Copy(bytes.substr(0, dice.Below(bytes.size() + 1)));
    const size_t reach = std::min<size_t>(bytes.size(), std::array{4, 24, 200, 1 << 20}[dice.Below(4)]);
    bytes[dice.Below(reach)] = static_cast<char>(dice.OneIn(2) ? dice.Below(14) : dice.Any());
    return Buffer::Copy(bytes);
  };
  for (const int null_percent : {0, 10}) {
    const auto granules = MakeGranules(sample, {kRows, 200}, null_percent);
    const EncodedColumn encoded(granules, sample);
    const Buffer& stored = encoded.stored[0];
    EXPECT_THROW(OpenBlock(sample.kind, stored.Slice(0, stored.size() - 1), kRows, encoded.codebook), DamagedData);
    for (int round = 0; round < 50; ++round) {
      try {
        const auto codebook =
            dice.OneIn(4) ? LoadCodebook(sample.kind, damage(encoded.stored_codebook)) : encoded.codebook;
        const Buffer damaged = damage(stored);
        const auto block = OpenBlock(sample.kind, damaged, kRows, codebook);
        LazyBytes lazy(damaged);
        const auto row = static_cast<uint32_t>(dice.Below(kRows));
        OpenBlock(sample.kind, lazy.bytes, kRows, codebook, lazy.load)->LoadRows(row, row + 1, lazy.load);
        Selection selection;
        selection.SelectAll(kRows);
        BlockFilter filter(RandomTest(granules[0], dice));
        block->Filter(filter, selection);
        const auto rows = Listed(selection.rows());
        ASSERT_TRUE(rows.empty() || rows.back() < kRows);
        Column out(sample.kind);
        block->Decode(selection.rows(), out);
        block->Decode(Rows::Run(0, kRows), out);
        ASSERT_EQ(out.size(), rows.size() + kRows);
        for (size_t row = 0; row < out.size(); row += 7) out.Get(row);
      } catch (const DamagedData& error) {
        EXPECT_STRNE(error.what(), "");
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Conformance, testing::ValuesIn(AllSamples()), testing::PrintToStringParamName());

TEST(BitPacking, WorksAtEveryWidth) {
  for (int width = 1; width <= 64; ++width) {
    SCOPED_TRACE(width);
    const Sample sample{.kind = Kind::kInteger,
                        .value = [=](Dice& dice, int64_t) { return dice.Any() >> (64 - width); }};
    const auto granules = MakeGranules(sample, {83});
    const EncodedColumn encoded(granules);
    ASSERT_EQ(encoded.blocks[0]->encoding(), "bit_packed");
    OnEveryTarget([&](int64_t target) {
      Dice dice(target + width);
      ExpectRoundTrip(granules, encoded, dice);
      ExpectFilters(granules, encoded, 10, dice);
    });
  }
}

TEST(SymbolStrings, SearchAgreesWithThePlainValues) {
  for (const Sample& sample : AllSamples()) {
    if (sample.encoding != "symbols") continue;
    const auto granules = MakeGranules(sample, {1500, 700});
    const EncodedColumn encoded(granules);
    Dice dice(2);
    ExpectFilters(granules, encoded, 200, dice);
  }
}

TEST(Drift, EachStretchOfAPartGetsItsOwnEncoding) {
  const Sample sample{.kind = Kind::kBytes, .value = [](Dice& dice, int64_t row) -> Scalar {
                        if (row < 2000) return dice.Text(2, "xyz");
                        if (row < 6000) return dice.LogLine();
                        if (row < 8000) return dice.Text(20, "0123456789");
                        return "GET /quite/other/text?page=" + std::to_string(dice.Below(1000000)) +
                               "&language=EN-GB&view=full";
                      }};
  const auto granules = MakeGranules(sample, std::vector<size_t>(8, 2000));
  const EncodedColumn encoded(granules, {}, 1);
  EXPECT_EQ(encoded.blocks[0]->encoding(), "dictionary");
  EXPECT_EQ(encoded.blocks[2]->encoding(), "symbols");
  EXPECT_EQ(encoded.blocks[3]->encoding(), "nibbles");
  EXPECT_EQ(encoded.blocks[7]->encoding(), "symbols");
  EXPECT_LT(encoded.stored[7].size(), granules[7].ValueBytes() / 4);
  Dice dice(3);
  ExpectRoundTrip(granules, encoded, dice);
  ExpectFilters(granules, encoded, 10, dice);
}

TEST(Extremes, HugeStringsAndHugeGranulesRoundTrip) {
  const Sample huge_strings{.kind = Kind::kBytes, .value = [](Dice& dice, int64_t) -> Scalar {
                              std::string text;
                              while (text.size() < 150'000) text += dice.LogLine();
                              return text;
                            }};
  const Sample rising{.kind = Kind::kInteger, .value = [](Dice&, int64_t row) -> Scalar { return row * 3; }};
  Dice dice(4);
  for (const auto& granules : std::array{MakeGranules(huge_strings, {3, 1}), MakeGranules(rising, {70'000}, 1)}) {
    const EncodedColumn encoded(granules);
    EXPECT_LT(encoded.stored[0].size(), granules[0].ValueBytes() / 3);
    ExpectRoundTrip(granules, encoded, dice);
    ExpectFilters(granules, encoded, 4, dice);
  }
}

}  // namespace
}  // namespace lamella
