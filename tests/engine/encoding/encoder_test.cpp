// What the encodings promise beyond right answers: sizes, and work that they avoid.
#include <gtest/gtest.h>

#include <algorithm>

#include "encoding/encoded_column.h"
#include "encoding/samples.h"

namespace lamella {
namespace {

Sample SampleNamed(std::string_view name) {
  const auto samples = AllSamples();
  return *std::ranges::find(samples, name, &Sample::name);
}

TEST(Encoder, StoresLittleMoreThanTheInformation) {
  constexpr size_t kRows = 4096;
  const std::vector<std::pair<const char*, double>> most_bits = {
      {"OneNumber", 0.1}, {"SmallNumbers", 10.1}, {"Multiples", 13.1},   {"Falling", 0.6},  {"NumberRuns", 1.2},
      {"FewNumbers", 7},  {"Cents", 16.1},        {"SingleCents", 16.1}, {"FewTexts", 3.1}, {"FixedNoise", 128.1},
      {"HexIds", 128.2},  {"DashedIds", 32.1},    {"LogLines", 130}};
  for (const auto& [name, bits] : most_bits) {
    const EncodedColumn encoded(MakeGranules(SampleNamed(name), {kRows}));
    EXPECT_LE(static_cast<double>(encoded.bytes()) * 8 / kRows, bits) << name;
  }
}

TEST(Encoder, NoneIsBinding) {
  const EncodedColumn encoded(MakeGranules(SampleNamed("OneNumber"), {1000}), {.codec = {Codec::Method::kNone}});
  EXPECT_GE(encoded.bytes(), 8000);
}

TEST(Encoder, ASmallPartTrainsNothing) {
  const EncodedColumn encoded(MakeGranules(SampleNamed("LogLines"), {100}));
  EXPECT_EQ(encoded.blocks[0]->encoding(), "plain");
  EXPECT_EQ(encoded.stored_codebook.size(), 0);
}

TEST(Encoder, SmallGranulesAddUpToASymbolTableWithoutAPreview) {
  const EncodedColumn encoded(MakeGranules(SampleNamed("LogLines"), std::vector<size_t>(200, 10)), {}, 0);
  EXPECT_EQ(encoded.blocks.front()->encoding(), "plain");
  EXPECT_EQ(encoded.blocks.back()->encoding(), "symbols");
}

TEST(Encoder, APreviewFindsADictionaryThatNoGranuleShows) {
  const Sample sample{.kind = Kind::kBytes,
                      .value = [](Dice& dice, int64_t) { return Dice(dice.Below(500)).Bytes(12); }};
  const auto granules = MakeGranules(sample, std::vector<size_t>(40, 200));
  EXPECT_EQ(EncodedColumn(granules, {}, 8).blocks[0]->encoding(), "dictionary");
  EXPECT_EQ(EncodedColumn(granules, {}, 0).blocks[0]->encoding(), "plain");
}

TEST(Encoder, AFullDictionaryKeepsServingItsEntries) {
  const Sample sample{.kind = Kind::kBytes, .value = [](Dice&, int64_t row) {
                        std::string text(100'000, 'x');
                        return text.append(std::to_string(row / 8 % 12));
                      }};
  const auto granules = MakeGranules(sample, std::vector<size_t>(13, 8));
  const EncodedColumn encoded(granules, {}, 0);
  EXPECT_EQ(encoded.blocks[11]->encoding(), "constant");
  EXPECT_EQ(encoded.blocks[12]->encoding(), "dictionary");
  for (size_t i = 0; i < granules.size(); ++i) {
    Column out(Kind::kBytes);
    encoded.blocks[i]->Decode(Rows::Run(7, 1), out);
    EXPECT_EQ(out.Get(0), granules[i].Get(7));
  }
}

TEST(Encoder, DictionaryBlocksDeliverCodesAndTakeThemBack) {
  const auto granules = MakeGranules(SampleNamed("FewTexts"), {300, 300}, 10);
  std::vector<Column> decoded;
  Column& out = decoded.emplace_back(Kind::kBytes);
  for (const auto& block : EncodedColumn(granules).blocks) block->Decode(Rows::Run(0, 300), out);
  ASSERT_NE(out.dictionary(), nullptr);
  EXPECT_EQ(out.dictionary()->size(), 7);

  Column flat(Kind::kBytes);
  flat.AppendString("first");
  EncodedColumn(decoded).blocks[0]->Decode(Rows::Run(0, 600), flat);
  for (size_t row = 0; row < 600; ++row) ASSERT_EQ(flat.Get(row + 1), granules[row / 300].Get(row % 300));
}

TEST(Filter, CommonTestsDecodeNothing) {
  const auto numbers = [](Kind kind, int64_t low, int64_t high) { return ValueTest(kind, NumberSet({{low, high}})); };
  const auto text = [](Matcher matcher) { return ValueTest(Kind::kBytes, std::move(matcher)); };
  const std::string id(MakeGranules(SampleNamed("HexIds"), {4096})[0].String(77));
  const std::string line(MakeGranules(SampleNamed("TwoLetters"), {4096})[0].String(77));
  const std::vector<std::pair<const char*, ValueTest>> cases = {
      {"SmallNumbers", numbers(Kind::kInteger, 5, 50)},
      {"SmallNumbers",
       ValueTest(Kind::kInteger,
                 NumberSet::OfValues(Kind::kInteger, std::vector<int64_t>{1, 5, 9, 40, 77, 90, 200, 300, 400, 500}))},
      {"Falling", numbers(Kind::kInteger, kMaxNumber - 255, kMaxNumber - 128)},
      {"CentsWithOddOnes", numbers(Kind::kFloat, FloatOrdinal(10), FloatOrdinal(15))},
      {"ManyTexts", text(TokenMatch{"retry"})},
      {"HexIds", text(StringSet({StringRange::Of(id), StringRange::Of("other")}))},
      {"Noise", text(Pattern{.infixes = {"a"}})},
      {"LogLines", text(Pattern{.infixes = {"FULL on 12"}})},
      {"LogLines", text(Pattern{.prefix = "retry"}).Negate()},
      {"TwoLetters", text(StringSet({StringRange::Of(line)}))},
  };
  for (const auto& [name, test] : cases) {
    const EncodedColumn encoded(MakeGranules(SampleNamed(name), {4096}));
    BlockFilter filter(test);
    Selection selection;
    selection.SelectAll(4096);
    EXPECT_EQ(encoded.blocks[0]->Filter(filter, selection), 0) << name;
    EXPECT_GT(selection.size(), 0) << name;
    EXPECT_LT(selection.size(), 4096) << name;
  }
}

TEST(Filter, NestedValuesAreSearchedForTheirElements) {
  const Sample sample{.kind = Kind::kBytes, .value = [](Dice& dice, int64_t) {
                        std::string list;
                        for (int i = 0; i < 4; ++i) AppendElement(list, "a label " + std::to_string(dice.Below(200)));
                        return list;
                      }};
  const auto granules = MakeGranules(sample, {3000}, 5);
  const EncodedColumn encoded(granules);
  ASSERT_EQ(encoded.blocks[0]->encoding(), "symbols");
  const ValueTest has(Kind::kBytes, HasElement(Elements::kListItems, {"a label 12"}));
  const ValueTest maps(Kind::kBytes, HasElement(Elements::kMapValues, {"a label 1"}));
  for (const ValueTest& test : {has, has.Negate(), maps.Negate()}) {
    BlockFilter filter(test);
    Selection selection;
    selection.SelectAll(3000);
    Selection expected = selection;
    expected.KeepIf([&](uint32_t, uint32_t row) { return test.PassesRow(granules[0], row); });
    encoded.blocks[0]->Filter(filter, selection);
    ASSERT_GT(expected.size(), 0);
    ASSERT_EQ(selection.size(), expected.size());
    for (uint32_t i = 0; i < expected.size(); ++i) ASSERT_EQ(selection.rows()[i], expected.rows()[i]);
  }
}

}  // namespace
}  // namespace lamella
