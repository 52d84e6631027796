#include <gmock/gmock.h>

#include <deque>

#include "index/index_types.h"
#include "index/random_cases.h"
#include "index/runs/run_builder.h"
#include "index/runs/run_pages.h"
#include "support/faulty_store.h"

namespace lamella::cases {
namespace {

const IndexSpec kPointSpec{.type = IndexType::kGlobalPoint};

class PointRunTest : public testing::Test {
 protected:
  /// Adds a part whose values are drawn from so many.
  void AddPart(Random& random, size_t granules, size_t rows, size_t values, double rate = 0.0001,
               size_t segment_pairs = SIZE_MAX) {
    const std::string name = "part" + std::to_string(filters_.size());
    const auto builder = MakePointBuilder(kPointSpec, rate, IndexFileWriter(kPointSpec, *store_, name), segment_pairs);
    for (size_t granule = 0; granule < granules; ++granule) {
      Column column;
      for (size_t row = 0; row < rows; ++row) {
        column.Append(values == 0 ? NullableScalar() : static_cast<int64_t>(random.Below(values)));
      }
      builder->Add(column);
    }
    filters_.push_back({name, granules * rows, &indexes_.emplace_back(builder->Finish(), store_, name)});
  }

  /// The run answers for the members that are not `gone`.
  const OpenedRun& Build(const RunSources& sources, std::string_view gone = "") {
    const auto run = std::make_shared<const PointRun>(
        BuildRun(0, sources, *store_, "run" + std::to_string(runs_.size()), uint64_t{1} << 20, io_));
    std::vector<const SecondaryIndex*> filters;
    for (const PointRun::Member& member : run->members) {
      filters.push_back(
          member.part == gone ? nullptr : std::ranges::find(filters_, member.part, &RunSources::Filter::part)->index);
    }
    return runs_.emplace_back(run, filters);
  }

  static IndexProbe ProbeOf(const std::vector<int64_t>& values) {
    return {kPointSpec, ValueTest(Kind::kInteger, NumberSet::OfValues(Kind::kInteger, values))};
  }

  /// Returns the number of granules that were hit.
  size_t ExpectAnswersAsFilters(const OpenedRun& run, const std::vector<int64_t>& values) {
    const IndexProbe probe = ProbeOf(values);
    OpenedRun::Hits hits = run.Search(probe.terms(), *store_, io_).value_or(OpenedRun::Hits());
    const auto pairs_of = [](const PointHits& found) {
      std::vector<std::pair<uint32_t, Sectors>> pairs;
      for (const PointHit hit : found.granules) pairs.emplace_back(hit.granule, hit.sectors);
      return pairs;
    };
    size_t count = 0;
    for (size_t member = 0; member < run.run()->members.size(); ++member) {
      const SecondaryIndex* filter = run.filter(member);
      const PointHits own = filter == nullptr ? PointHits() : filter->Locate(probe, io_).value_or(PointHits());
      EXPECT_EQ(pairs_of(hits[member]), pairs_of(own));
      count += own.granules.size();
    }
    return count;
  }

  std::shared_ptr<FaultyStore> store_ = std::make_shared<FaultyStore>(true);
  std::deque<SecondaryIndex> indexes_;
  std::vector<RunSources::Filter> filters_;
  std::deque<OpenedRun> runs_;
  IoContext io_;
};

TEST_F(PointRunTest, AnswersExactlyAsItsFiltersDoThroughMerges) {
  size_t hits = 0;
  for (uint64_t seed = 0; seed < 25; ++seed) {
    Random random(seed);
    const size_t first = filters_.size();
    for (size_t parts = 3 + random.Below(8); parts > 0; --parts) {
      // High rates give false positives, which must be the same too.
      AddPart(random, 1 + random.Below(6), std::array{1, 30, 2100}.at(random.Below(3)),
              std::array{0, 3, 500, 100000}.at(random.Below(4)), random.OneIn(2) ? 0.9 : 0.0001,
              random.OneIn(3) ? 1000 : SIZE_MAX);
    }
    const auto parts = std::span(filters_).subspan(first);
    const OpenedRun& older = Build({.filters = {parts.begin(), parts.end() - 1}}, parts[random.Below(2)].part);
    const OpenedRun& merged = Build({.filters = {parts.back()}, .runs = {&older}});
    EXPECT_EQ(merged.run()->members.size(), parts.size() - 1);
    for (int query = 0; query < 30; ++query) {
      std::vector<int64_t> values(random.OneIn(2) ? 1 : 100);
      for (int64_t& value : values) value = static_cast<int64_t>(random.Below(random.OneIn(2) ? 600 : 200000));
      hits += ExpectAnswersAsFilters(older, values) + ExpectAnswersAsFilters(merged, values);
    }
  }
  EXPECT_GT(hits, 1000);
}

TEST_F(PointRunTest, TakesOneRequestForAValueAndUnderFiveBytes) {
  Random random(1);
  for (int part = 0; part < 12; ++part) AddPart(random, 4, 8192, 40000000);
  const OpenedRun& run = Build({.filters = filters_});
  EXPECT_GT(run.run()->knots.size(), 3);
  EXPECT_LT(run.run()->bytes, 5 * 12 * 4 * 8192);
  io_.remote_requests = 0;
  for (int64_t value = 0; value < 300; ++value) run.Search(ProbeOf({value}).terms(), *store_, io_);
  EXPECT_EQ(io_.remote_requests, 300);
}

TEST_F(PointRunTest, KeepsFewKnotsOfManyPages) {
  constexpr uint64_t kEntries = 20000;
  // Each gap is so wide that every entry starts a page.
  PointRun run{.path = "run", .hash_bits = kPointHashBits};
  RunWriter writer(run, *store_);
  for (uint64_t i = 0; i < kEntries; ++i) writer.Add({i << 20});
  writer.Finish();
  ASSERT_EQ(run.knot_pages, 128);
  for (uint64_t knot = 0; knot < run.knots.size(); ++knot) EXPECT_EQ(run.knots[knot], knot * run.knot_pages << 20);
  EXPECT_EQ(RunReader(run, *store_, 0, 0, io_).FirstHash(kEntries - 1), (kEntries - 1) << 20);
}

TEST_F(PointRunTest, LeavesOutADamagedFilterAndNamesADamagedRun) {
  Random random(2);
  for (int part = 0; part < 3; ++part) AddPart(random, 2, 100, 50);
  store_->Overwrite("part1", std::string(indexes_[1].descriptor().bytes, 'x'));
  const OpenedRun& run = Build({.filters = filters_});
  EXPECT_EQ(run.filter(1), nullptr);
  EXPECT_GT(ExpectAnswersAsFilters(run, {1, 2, 3}), 0);
  store_->Overwrite(run.run()->path, std::string(run.run()->bytes, 'x'));
  EXPECT_THROW(run.Search(ProbeOf({1}).terms(), *store_, io_), DamagedData);
  EXPECT_THROW(Build({.runs = {&run}}), UnreadableRun);
}

TEST_F(PointRunTest, RefusesANewerFormat) {
  Random random(3);
  AddPart(random, 1, 10, 50);
  PointRun newer = *Build({.filters = filters_}).run();
  ++newer.format_version;
  const OpenedRun run(std::make_shared<const PointRun>(newer), {filters_[0].index});
  EXPECT_THROW(run.Search(ProbeOf({1}).terms(), *store_, io_), DamagedData);
}

}  // namespace
}  // namespace lamella::cases
