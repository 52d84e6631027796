#include "index/key_search.h"

#include "index/random_cases.h"

namespace lamella::cases {
namespace {

PrimaryIndex IndexOf(const std::vector<KeyColumn>& key, const std::vector<Granule>& granules) {
  PrimaryIndexBuilder builder(key);
  for (const Granule& granule : granules) {
    std::vector<Column> columns;
    std::vector<const Column*> pointers;
    columns.reserve(key.size());
    pointers.reserve(key.size());
    for (const KeyColumn& part : key)
      pointers.push_back(&columns.emplace_back(ColumnOf(granule, part.column, part.kind)));
    builder.Add(pointers);
  }
  return PrimaryIndex::Parse(builder.Finish());
}

/// Key (a, b): a is 0 … 9, and b is 0 … 99 for each, ten rows to a granule.
class GridKey : public testing::Test {
 protected:
  GridKey() {
    std::vector<Granule> granules(100);
    for (int64_t row = 0; row < 1000; ++row) granules[row / 10].push_back({row / 100, row % 100});
    index_ = IndexOf(key_, granules);
  }

  std::vector<KeyColumn> key_ = {{0}, {1}};
  PrimaryIndex index_;
};

TEST_F(GridKey, PrefixTakesBinarySearchAndFindsWholeRanges) {
  const KeySearch search(key_,
                         Condition::And({Condition::Test(0, Among({3, 7})), Condition::Test(1, Between(15, 44))}));
  EXPECT_TRUE(search.is_binary());
  const GranuleRanges expected = {{31, 32}, {32, 34, true}, {34, 35}, {71, 72}, {72, 74, true}, {74, 75}};
  EXPECT_EQ(search.Run(index_), expected);
}

TEST_F(GridKey, SuffixTakesExclusionSearch) {
  const KeySearch search(key_, Condition::Test(1, Between(42, 43)));
  EXPECT_FALSE(search.is_binary());
  GranuleRanges expected;
  for (uint32_t a = 0; a < 10; ++a) expected.push_back({10 * a + 4, 10 * a + 5});
  EXPECT_EQ(search.Run(index_), expected);
}

TEST_F(GridKey, OtherConjunctsKeepBinarySearchButNothingIsWhole) {
  const KeySearch search(key_, Condition::And({Condition::Test(0, Among({3})), Condition::Test(9, Among({1}))}));
  EXPECT_TRUE(search.is_binary());
  EXPECT_EQ(search.Run(index_), (GranuleRanges{{29, 40}}));
}

TEST_F(GridKey, AnOrWithAnotherColumnImpliesNothing) {
  const Condition either = Condition::Or({Condition::Test(0, Among({3})), Condition::Test(9, Among({1}))});
  EXPECT_TRUE(KeySearch(key_, either).condition().is_true());
}

TEST(KeySearch, APrefixPatternTakesBinarySearch) {
  const std::vector<KeyColumn> key = {{0, Kind::kBytes}};
  const PrimaryIndex index = IndexOf(key, {{{"a"}}, {{"ba"}}, {{"bb"}}, {{"c"}}, {{"d"}}});
  const KeySearch search(key, Condition::Test(0, {Kind::kBytes, Pattern{.prefix = "b"}}));
  EXPECT_TRUE(search.is_binary());
  EXPECT_EQ(search.Run(index), (GranuleRanges{{0, 1}, {1, 2, true}, {2, 3}}));
}

TEST(KeySearch, NeverLosesARowAndBinarySearchIsNoLooser) {
  uint64_t dropped = 0;
  uint64_t binary = 0;
  for (uint64_t seed = 0; seed < 150; ++seed) {
    Random random(seed);
    const std::vector<Kind> kinds = {random.AnyKind(), random.AnyKind(), random.AnyKind(), Kind::kInteger};
    std::vector<KeyColumn> key;
    for (ColumnId column = 0; column <= seed % 3; ++column) key.push_back({column, kinds[column], random.OneIn(3)});
    const auto granules = RandomGranules(random, kinds, key, 1 + random.Below(90), 1 + random.Below(4));
    const PrimaryIndex index = IndexOf(key, granules);
    for (int query = 0; query < 24; ++query) {
      std::vector<Condition> prefix(1 + random.Below(key.size()));
      for (ColumnId column = 0; column < prefix.size(); ++column) {
        prefix[column] = Condition::Test(column, random.Test(kinds[column]));
      }
      const Condition condition = query % 2 == 0 ? Condition::And(prefix) : random.AnyCondition(kinds, 2);
      const KeySearch search(key, condition);
      const GranuleRanges kept = search.Run(index);
      ASSERT_TRUE(IsSound(kept, granules, condition)) << "seed " << seed << ", query " << query;
      dropped += granules.size() - CountGranules(kept);
      if (!search.is_binary()) continue;
      ++binary;
      const GranuleRanges generic = ExclusionSearch(index, search.condition());
      ASSERT_TRUE(IsSound(generic, granules, search.condition())) << "seed " << seed << ", query " << query;
      ASSERT_LE(CountGranules(kept), CountGranules(generic)) << "seed " << seed << ", query " << query;
    }
  }
  EXPECT_GT(dropped, 10000);
  EXPECT_GT(binary, 500);
}

TEST(PrimaryIndex, RefusesCutBytes) {
  const std::vector<KeyColumn> key = {{0}};
  const Column values = ColumnOfNumbers(0, 1000);
  PrimaryIndexBuilder builder(key);
  builder.Add(std::array{&values});
  const std::string bytes = builder.Finish();
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(PrimaryIndex::Parse(bytes.substr(0, size)), DamagedData);
}

}  // namespace
}  // namespace lamella::cases
