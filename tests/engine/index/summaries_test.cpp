// Bounds, statistics and Z-order codes.
#include "index/granule_bounds.h"
#include "index/random_cases.h"
#include "index/statistics.h"
#include "index/zorder.h"

namespace lamella::cases {
namespace {

TEST(GranuleBounds, NeverLoseARowAndNorDoesTheExtent) {
  for (uint64_t seed = 0; seed < 90; ++seed) {
    Random random(seed);
    const Kind kind = random.AnyKind();
    const auto granules = RandomGranules(random, {kind}, {}, 1 + random.Below(6), 2);
    GranuleBoundsBuilder builder(kind);
    for (const Granule& granule : granules) builder.Add(ColumnOf(granule, 0, kind));
    const GranuleBounds bounds = GranuleBounds::Parse(Buffer::Copy(builder.Finish()));
    for (int query = 0; query < 30; ++query) {
      const ValueTest test = random.Test(kind);
      const GranuleRanges kept = bounds.Passing(test, {{0, bounds.granules()}});
      ASSERT_TRUE(IsSound(kept, granules, Condition::Test(0, test))) << "seed " << seed << ", query " << query;
      ASSERT_EQ(builder.Extent(0).Judge(test), bounds.Judge(test)) << "seed " << seed << ", query " << query;
    }
  }
}

TEST(GranuleBounds, CutLongStringsOutwards) {
  GranuleBoundsBuilder builder(Kind::kBytes);
  builder.Add(ColumnOf({{"b"}, {std::nullopt}}, 0, Kind::kBytes));
  builder.Add(ColumnOf({{std::string(100, 'a')}}, 0, Kind::kBytes));
  builder.Add(ColumnOf({{std::string(70, '\xFF')}}, 0, Kind::kBytes));
  const GranuleBounds bounds = GranuleBounds::Parse(Buffer::Copy(builder.Finish()));
  EXPECT_TRUE(bounds.is_exact(0));
  EXPECT_FALSE(bounds.is_exact(1));
  EXPECT_EQ(bounds.Strings(1).max, std::string(63, 'a') + "b");
  EXPECT_EQ(bounds.Strings().min, std::string(64, 'a'));
  EXPECT_EQ(bounds.Strings().max, std::nullopt);
  EXPECT_EQ(bounds.null_count(), 1);
  EXPECT_EQ(bounds.longest_string(), 100);
}

template <class ValueOf>
ColumnStatistics StatisticsOf(Kind kind, int64_t first, int64_t end, const ValueOf& value_of) {
  ColumnStatisticsBuilder builder(kind);
  for (int64_t row = first; row < end;) {
    Column granule(kind);
    for (; row < end && granule.size() < 1000; ++row) granule.Append(value_of(row));
    builder.Add(granule);
  }
  const std::string bytes = builder.Finish();
  EXPECT_LT(bytes.size(), 5000);
  return ColumnStatistics::Parse(bytes);
}

TEST(Statistics, EstimateSkewedNumbersAlikeWholeAndMerged) {
  // A tenth is NULL, three tenths are 7, and the rest are distinct.
  const auto value_of = [](int64_t row) {
    return row % 10 == 0 ? NullableScalar() : Scalar(row % 10 < 4 ? 7 : row + 100);
  };
  ColumnStatistics merged;
  for (int64_t first = 0; first < 30000; first += 3000) {
    merged.Merge(StatisticsOf(Kind::kInteger, first, first + 3000, value_of));
  }
  for (const ColumnStatistics& statistics : {merged, StatisticsOf(Kind::kInteger, 0, 30000, value_of)}) {
    EXPECT_EQ(statistics.rows(), 30000);
    EXPECT_NEAR(statistics.DistinctCount(), 18000, 1500);
    EXPECT_NEAR(statistics.Selectivity(Among({7})), 0.3, 0.03);
    EXPECT_NEAR(statistics.Selectivity(Among({7}).Negate()), 0.6, 0.03);
    EXPECT_NEAR(statistics.Selectivity(Among({5004, 9004})), 2.0 / 30000, 1e-5);
    EXPECT_NEAR(statistics.Selectivity(Between(10100, 13100)), 0.06, 0.02);
    EXPECT_DOUBLE_EQ(statistics.Selectivity(ValueTest::IsNull(Kind::kInteger)), 0.1);
    EXPECT_DOUBLE_EQ(statistics.Selectivity(Between(0, 99999)), 0.9);
  }
}

TEST(Statistics, EstimateTextPatternsAndFloats) {
  const auto text = StatisticsOf(Kind::kBytes, 0, 20000, [](int64_t row) {
    return Scalar(std::to_string(HashNumber(row) % 1000000) + (row % 4 == 0 ? " timeout" : " fine"));
  });
  EXPECT_NEAR(text.Selectivity({Kind::kBytes, Pattern{.infixes = {"timeout"}}}), 0.25, 0.1);
  EXPECT_LT(text.Selectivity({Kind::kBytes, Pattern{.infixes = {"absent"}}}), 0.001);
  EXPECT_LT(text.Selectivity({Kind::kBytes, StringSet({StringRange::Of("1 fine")})}), 0.001);
  const auto floats = StatisticsOf(Kind::kFloat, 0, 4000,
                                   [](int64_t row) { return Scalar(FloatOrdinal(static_cast<double>(row) - 2000)); });
  EXPECT_NEAR(floats.Selectivity({Kind::kFloat, NumberSet({{FloatOrdinal(-5), FloatOrdinal(35)}})}), 0.01, 0.003);
}

/// Of 256 granules on a 128 × 128 grid, the most that one value of either column meets.
size_t GranulesForOneLine(Kind kind, const std::function<int64_t(int64_t)>& y_of) {
  Column x;
  Column y(kind);
  for (int64_t row = 0; row < int64_t{128} * 128; ++row) {
    x.AppendNumber(row / 128);
    y.AppendNumber(y_of(row % 128));
  }
  const std::array<const Column*, 2> key = {&x, &y};
  ZOrderScalingBuilder builder(std::array{KeyColumn{0}, KeyColumn{1, kind}});
  builder.Add(key);
  Column codes;
  ZOrderScaling::Parse(builder.Finish().Serialize()).Encode(key, codes);
  std::vector<uint32_t> order(x.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t row) { return codes.Number(row); });
  size_t most = 0;
  for (const Column* column : key) {
    GranuleBoundsBuilder bounds(column->kind());
    for (size_t first = 0; first < order.size(); first += 64) {
      Column granule(column->kind());
      granule.AppendRows(*column, Rows::List(&order[first], 64));
      bounds.Add(granule);
    }
    const int64_t line = column->Number(50 * 128 + 50);
    const ValueTest test(column->kind(), NumberSet({{line, line}}));
    most = std::max(most, CountGranules(GranuleBounds::Parse(Buffer::Copy(bounds.Finish())).Passing(test, {{0, 256}})));
  }
  return most;
}

TEST(ZOrder, BothColumnsCountWhateverTheirRanges) {
  EXPECT_EQ(GranulesForOneLine(Kind::kInteger, [](int64_t y) { return y * 1000000007 - 5; }), 16);
  EXPECT_EQ(GranulesForOneLine(Kind::kFloat, [](int64_t y) { return FloatOrdinal(static_cast<double>(y - 9) / 1e3); }),
            16);
  EXPECT_LE(GranulesForOneLine(Kind::kInteger, [](int64_t y) { return y == 127 ? kMaxNumber : y * y * y; }), 32);
  EXPECT_LE(GranulesForOneLine(Kind::kFloat, [](int64_t y) { return FloatOrdinal(y == 0 ? NAN : std::exp(y)); }), 32);
}

TEST(ZOrder, RefusesWhatItCannotScale) {
  EXPECT_THROW(ValidateZOrder(std::array{KeyColumn{0}}), BadInput);
  EXPECT_THROW(ValidateZOrder(std::array{KeyColumn{0}, KeyColumn{1, Kind::kBytes}}), BadInput);
}

}  // namespace
}  // namespace lamella::cases
