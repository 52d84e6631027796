#include "index/secondary_index.h"

#include <gmock/gmock.h>

#include "base/memory_account.h"
#include "base/memory_cache.h"
#include "index/index_types.h"
#include "index/random_cases.h"
#include "support/faulty_store.h"

namespace lamella::cases {
namespace {

constexpr double kTabletRate = 0.0001;

struct BuiltIndex {
  /// `make(granule)` gives a Column.
  template <class Make>
  BuiltIndex(IndexSpec of, size_t granules, const Make& make, bool remote = false)
      : spec(std::move(of)), store(std::make_shared<FaultyStore>(remote)) {
    const auto builder = MakeIndexBuilder(spec, kTabletRate, *store, "index");
    for (size_t granule = 0; granule < granules; ++granule) builder->Add(make(static_cast<int64_t>(granule)));
    descriptor = builder->Finish();
    Reopen();
  }

  void Reopen() { index = OpenIndex(descriptor, store, "index"); }
  std::optional<GranuleRanges> Try(const ValueTest& test) { return index->Lookup(IndexProbe(spec, test), io); }
  GranuleRanges Find(const ValueTest& test) {
    const std::optional<GranuleRanges> found = Try(test);
    EXPECT_TRUE(IndexProbe(spec, test).usable() && found);
    return found.value_or(GranuleRanges());
  }
  std::string Bytes() { return std::string(store->ReadAll("index", FileClass::kIndex, io).view()); }

  IndexSpec spec;
  std::shared_ptr<FaultyStore> store;
  IndexDescriptor descriptor;
  std::unique_ptr<const SecondaryIndex> index;
  IoContext io;
};

Column ColumnOfText(const std::string& text) {
  Column column(Kind::kBytes);
  column.AppendString(text);
  return column;
}

IndexSpec RandomSpec(Random& random, IndexType type) {
  const bool text = type == IndexType::kNgram || type == IndexType::kToken;
  IndexSpec spec{.type = type,
                 .kind = text ? Kind::kBytes : random.AnyKind(),
                 .granularity = static_cast<uint32_t>(1 + random.Below(3))};
  if (random.OneIn(3)) return spec;
  const auto small = static_cast<double>(random.Below(9));
  if (type == IndexType::kSet) spec.arguments = {small};
  if (type == IndexType::kBloom) spec.arguments = {1 / (2 + 10 * small)};
  if (type == IndexType::kNgram) spec.arguments = {1 + small, 1 + 30 * small, 2, 0};
  if (type == IndexType::kToken) spec.arguments = {1 + 30 * small, 2, 0};
  return spec;
}

class EveryIndex : public testing::TestWithParam<IndexType> {};

TEST_P(EveryIndex, NeverLosesARow) {
  uint64_t dropped = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const IndexSpec spec = RandomSpec(random, GetParam());
    const auto granules = RandomGranules(random, {spec.kind}, {}, 1 + random.Below(seed % 4 == 0 ? 300 : 20), 2);
    BuiltIndex built(spec, granules.size(), [&](int64_t granule) { return ColumnOf(granules[granule], 0, spec.kind); });
    for (int query = 0; query < 40; ++query) {
      const ValueTest test = random.Test(spec.kind);
      if (!IndexProbe(spec, test).usable()) continue;
      const GranuleRanges kept = built.Find(test);
      ASSERT_TRUE(IsSound(kept, granules, Condition::Test(0, test))) << "seed " << seed << ", query " << query;
      dropped += granules.size() - CountGranules(kept);
    }
  }
  EXPECT_GT(dropped, 2000);
}

TEST_P(EveryIndex, AnyDamageMeansUnknown) {
  const auto make = [](int64_t granule) { return ColumnOfText("value" + std::to_string(granule)); };
  BuiltIndex built({.type = GetParam(), .kind = Kind::kBytes}, 2, make);
  const ValueTest test(Kind::kBytes, StringSet({StringRange::Of("value1")}));
  EXPECT_EQ(CountGranules(built.Find(test)), 1);
  const std::string sound = built.Bytes();
  const auto answers_with = [&](const std::string& bytes) {
    built.store->Overwrite("index", bytes);
    built.Reopen();
    return built.Try(test).has_value();
  };
  for (size_t at = 0; at < sound.size(); ++at) {
    std::string damaged = sound;
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << (at % 8)));
    EXPECT_FALSE(answers_with(damaged)) << at;
  }
  EXPECT_FALSE(answers_with(sound.substr(1)));
  EXPECT_FALSE(answers_with(BuiltIndex(built.spec, 2, make).Bytes())) << "another part's file";
  EXPECT_TRUE(answers_with(sound));
  ++built.descriptor.format_version;
  EXPECT_FALSE(answers_with(sound));
  --built.descriptor.format_version;
  built.Reopen();
  built.store->Remove("index");
  EXPECT_FALSE(built.Try(test));
}

INSTANTIATE_TEST_SUITE_P(Types, EveryIndex,
                         testing::Values(IndexType::kMinMax, IndexType::kSet, IndexType::kBloom, IndexType::kNgram,
                                         IndexType::kToken, IndexType::kGlobalPoint),
                         [](const auto& info) { return std::string(IndexTypeName(info.param)); });

TEST(TextIndex, FindsSubstringsTokensAndEitherCaseAcrossSegments) {
  const auto make = [](int64_t granule) { return ColumnOfText(granule % 1050 == 9 ? "an ERROR: Disk full" : "fine"); };
  const GranuleRanges expected = {{9, 10}, {1059, 1060}, {2109, 2110}};
  BuiltIndex grams({.type = IndexType::kNgram, .kind = Kind::kBytes}, 2200, make);
  BuiltIndex tokens({.type = IndexType::kToken, .kind = Kind::kBytes}, 2200, make);
  for (BuiltIndex* built : {&grams, &tokens}) {
    EXPECT_EQ(built->Find({Kind::kBytes, Pattern{.infixes = {"R: Disk f"}}}), expected);
    EXPECT_EQ(built->Find({Kind::kBytes, TokenMatch{"ERROR"}}), expected);
    EXPECT_EQ(built->Find({Kind::kBytes, CaselessMatch{" error:"}}), expected);
    EXPECT_EQ(built->Find({Kind::kBytes, StringSet({{"an ERR", PrefixEnd("an ERR")}})}), expected);
  }
  EXPECT_FALSE(IndexProbe(grams.spec, {Kind::kBytes, Pattern{.infixes = {"ERR"}}}).usable());
  EXPECT_FALSE(IndexProbe(tokens.spec, {Kind::kBytes, Pattern{.infixes = {"ERROR"}}}).usable());
}

TEST(ElementIndex, ServesMapKeysAndValues) {
  const auto make = [](int64_t granule) {
    std::string map;
    AppendElement(map, "key" + std::to_string(granule));
    AppendElement(map, "value" + std::to_string(granule % 2));
    return ColumnOfText(map);
  };
  const ValueTest entry(Kind::kBytes, HasElement(Elements::kMapValues, {"value1"}));
  for (const IndexType type : {IndexType::kBloom, IndexType::kSet, IndexType::kToken, IndexType::kGlobalPoint}) {
    BuiltIndex keys({.type = type, .kind = Kind::kBytes, .elements = Elements::kMapKeys}, 4, make);
    BuiltIndex values({.type = type, .kind = Kind::kBytes, .elements = Elements::kMapValues}, 4, make);
    EXPECT_EQ(keys.Find({Kind::kBytes, HasElement(Elements::kMapKeys, {"key2"})}), (GranuleRanges{{2, 3}}));
    EXPECT_EQ(values.Find(entry), (GranuleRanges{{1, 2}, {3, 4}}));
    EXPECT_FALSE(IndexProbe(values.spec, entry.Negate()).usable());
    EXPECT_FALSE(IndexProbe(values.spec, {Kind::kBytes, HasElement(Elements::kMapKeys, {"key2"})}).usable());
  }
}

TEST(SetIndex, KnowsWholeGranulesAndReadsOnlySomePages) {
  BuiltIndex built({.type = IndexType::kSet, .arguments = {0}}, 40,
                   [](int64_t g) { return ColumnOfNumbers(g, 400, 40); });
  const uint64_t before = built.store->points();
  EXPECT_EQ(built.Find(Among({8007})), (GranuleRanges{{7, 8}}));
  EXPECT_EQ(built.store->points() - before, 4);
  EXPECT_EQ(built.Find(Between(1, 20000)), (GranuleRanges{{0, 1}, {1, 40, true}}));
}

TEST(BloomIndex, KeepsItsFalsePositiveRate) {
  BuiltIndex built({.type = IndexType::kBloom, .arguments = {0.02}}, 100,
                   [](int64_t granule) { return ColumnOfNumbers(granule * 245, 245); });
  uint64_t kept = 0;
  for (int64_t absent = 1; absent <= 500; ++absent) kept += CountGranules(built.Find(Among({-absent})));
  EXPECT_LT(kept, 0.022 * 100 * 500);
  EXPECT_NEAR(built.descriptor.false_positive_rate, static_cast<double>(kept) / (100 * 500), 0.003);
}

TEST(PointIndex, FindsTheGranuleInTwoReadsAndSixBytesARow) {
  BuiltIndex built({.type = IndexType::kGlobalPoint}, 500, [](int64_t g) { return ColumnOfNumbers(g, 100, 500); });
  EXPECT_LE(built.descriptor.bytes, 6 * 50000);
  const uint64_t before = built.store->points();
  EXPECT_EQ(built.Find(Among({1234})), (GranuleRanges{{234, 235}}));
  EXPECT_EQ(built.Find(Among({1234})), (GranuleRanges{{234, 235}}));
  EXPECT_EQ(built.store->points() - before, 2);

  built.store->memory().cache().Clear();
  built.store->set_memory(std::make_shared<MemoryAccount>(HostWithLimit(0)));
  for (uint32_t value = 0; value < 50000; value += 97) {
    ASSERT_EQ(built.Find(Among({value, -1})), (GranuleRanges{{value % 500, value % 500 + 1}}));
  }
  EXPECT_EQ(built.store->memory().peak_bytes(MemoryUse::kIndexRecords), 0);
  built.store->set_memory(nullptr);

  std::vector<int64_t> many(4000);
  for (size_t i = 0; i < many.size(); ++i) many[i] = 2 * static_cast<int64_t>(i);
  EXPECT_EQ(built.Find(Among(many)), (GranuleRanges{{0, 500}})) << "gives up, for all it knows of odd granules";
  EXPECT_FALSE(IndexProbe(built.spec, Among(many)).IsWorthwhile(built.descriptor, 50000));
}

TEST(PointIndex, ListsEveryGranuleOfARepeatedValue) {
  BuiltIndex built({.type = IndexType::kGlobalPoint}, 90, [](int64_t g) { return ColumnOfNumbers(g % 3, 50, 3); });
  GranuleRanges expected;
  for (uint32_t granule = 1; granule < 90; granule += 3) expected.push_back({granule, granule + 1});
  EXPECT_EQ(built.Find(Among({31})), expected);
  EXPECT_LT(built.descriptor.bytes, 2 * 90 * 50);
}

TEST(PointIndex, NamesTheSectorsOfEachValue) {
  // Granule 1 has 2,051 rows, so its sectors differ in size, and the last has fewer rows than sectors.
  const std::array<int64_t, 3> rows = {4096, 2051, 3};
  BuiltIndex built({.type = IndexType::kGlobalPoint}, 3, [&](int64_t g) { return ColumnOfNumbers(0, rows[g]); });
  for (uint32_t row = 0; row < 4096; ++row) {
    const auto hits = built.index->Locate(IndexProbe(built.spec, Among({row})), built.io);
    ASSERT_TRUE(hits);
    for (uint32_t granule = 0; granule < rows.size(); ++granule) {
      Sectors expected = 0;
      for (uint32_t sector = 0; sector < kSectors; ++sector) {
        const Rows within = RowsOfSector(rows[granule], sector);
        if (row - within.first < within.count) expected |= 1U << sector;
      }
      ASSERT_EQ(std::popcount(expected), row < rows[granule] ? 1 : 0);
      ASSERT_EQ(hits->SectorsOf(granule), expected) << row;
    }
  }
  EXPECT_EQ(built.index->Locate(IndexProbe(built.spec, Among({0, 4095})), built.io).value_or(PointHits()).SectorsOf(0),
            0x81);
  EXPECT_EQ(built.Find(Among({3000})), (GranuleRanges{{0, 1}}));
}

TEST(PointIndex, SegmentsShareTheBudget) {
  const IndexSpec spec{.type = IndexType::kGlobalPoint};
  const auto store = std::make_shared<FaultyStore>();
  const auto builder = MakePointBuilder(spec, kTabletRate, IndexFileWriter(spec, *store, "index"), 250);
  for (int64_t granule = 0; granule < 20; ++granule) builder->Add(ColumnOfNumbers(granule * 50, 100));
  const IndexDescriptor descriptor = builder->Finish();
  EXPECT_GE(descriptor.records, 7);
  EXPECT_LE(descriptor.false_positive_rate, PointIndexBudget(kTabletRate, 2000));
  IoContext io;
  for (uint32_t granule = 1; granule < 20; ++granule) {
    EXPECT_EQ(OpenIndex(descriptor, store, "index")->Lookup(IndexProbe(spec, Among({int64_t{granule} * 50})), io),
              (GranuleRanges{{granule - 1, granule + 1}}));
  }
}

TEST(PointIndex, ItsStatedRateIsItsRealOneAndAnySixtyFourPartsFit) {
  const IndexSpec spec{.type = IndexType::kGlobalPoint};
  const auto store = std::make_shared<FaultyStore>();
  const auto builder = MakeIndexBuilder(spec, 200, *store, "index");
  builder->Add(ColumnOfNumbers(0, 3000));
  const IndexDescriptor descriptor = builder->Finish();
  const auto index = OpenIndex(descriptor, store, "index");
  IoContext io;
  double hits = 0;
  for (int64_t absent = 1; absent <= 10000; ++absent) {
    hits += index->Lookup(IndexProbe(spec, Among({-absent})), io) == GranuleRanges() ? 0 : 1;
  }
  EXPECT_LE(descriptor.false_positive_rate, PointIndexBudget(200, 3000));
  EXPECT_NEAR(hits / 10000, descriptor.false_positive_rate, 0.003);
  EXPECT_LE(64 * PointIndexBudget(kTabletRate, uint64_t{1} << 40), kTabletRate);
  EXPECT_GT(PointIndexBudget(kTabletRate, 1000000), 63 * PointIndexBudget(kTabletRate, 10000));
}

TEST(IndexFile, ARemoteFileIsReadWholeIfSmallAndElseByRecord) {
  const auto make = [](int64_t granule) { return ColumnOfNumbers(granule * 1000, 1000); };
  BuiltIndex small({.type = IndexType::kGlobalPoint}, 50, make, true);
  EXPECT_FALSE(small.index->IsAtHand());
  EXPECT_EQ(small.Find(Among({5, 49000})), (GranuleRanges{{0, 1}, {49, 50}}));
  EXPECT_EQ(small.io.remote_requests, 1);
  EXPECT_TRUE(small.index->IsAtHand());

  const auto store = std::make_shared<FaultyStore>(true);
  IndexFileWriter writer({}, *store, "large");
  for (char record = 0; record < 100; ++record) writer.AddRecord(std::string(50000, record));
  const IndexFile file(writer.Finish(1, 0, {}), store, "large");
  IoContext io;
  RecordReader reader(file, io);
  ASSERT_TRUE(reader.IsFar());
  reader.Fetch({90, 7, 7});
  EXPECT_EQ(reader.Record(7), std::string(50000, 7));
  EXPECT_EQ(reader.Record(90), std::string(50000, 90));
  EXPECT_EQ(io.remote_requests, 4);
}

TEST(IndexRules, NameTheIndexAndTheFault) {
  const auto refusal = [](IndexType type, Kind kind, std::vector<double> arguments) -> std::string {
    try {
      ValidateIndex({.name = "i", .type = type, .kind = kind, .arguments = std::move(arguments)});
      return "accepted";
    } catch (const BadInput& error) {
      return error.what();
    }
  };
  using testing::HasSubstr;
  EXPECT_EQ(refusal(IndexType::kNgram, Kind::kBytes, {4, 32768, 2, 0}), "accepted");
  EXPECT_THAT(refusal(IndexType::kNgram, Kind::kBytes, {0, 256, 2, 0}), HasSubstr("\"i\" of type ngrambf_v1(0, 256"));
  EXPECT_THAT(refusal(IndexType::kToken, Kind::kBytes, {256}), HasSubstr("(bytes, hashes, seed)"));
  EXPECT_THAT(refusal(IndexType::kToken, Kind::kInteger, {}), HasSubstr("must be text"));
  EXPECT_THAT(refusal(IndexType::kBloom, Kind::kInteger, {1}), HasSubstr("below 1"));
  EXPECT_THAT(refusal(IndexType::kSet, Kind::kInteger, {1.5}), HasSubstr("whole number"));
  EXPECT_THAT(refusal(IndexType::kMinMax, Kind::kInteger, {1}), HasSubstr("no arguments"));
  EXPECT_EQ(ParseIndexType("GLOBAL_POINT"), IndexType::kGlobalPoint);
  EXPECT_THROW(ParseIndexType("btree"), BadInput);
}

}  // namespace
}  // namespace lamella::cases
