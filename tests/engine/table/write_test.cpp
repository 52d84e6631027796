#include <limits>
#include <random>
#include <thread>

#include "index/bucket.h"
#include "table/sorter.h"
#include "table/support.h"
#include "upkeep/background.h"
#include "upkeep/merge.h"
#include "upkeep/merge_policy.h"
#include "write/row_map.h"

namespace lamella::sample {
namespace {

using InsertTest = InMemory;
using MergeTest = InMemory;
using TtlTest = InMemory;

constexpr int64_t kHour = int64_t{3600} * 1000000;

RowList Shuffled(RowList rows) {
  std::shuffle(rows.begin(), rows.end(), std::mt19937(rows.size()));
  return rows;
}

void CopyFirstSource(const ColumnSchema& /*hidden*/, std::span<const Column* const> sources, size_t rows, Column& out) {
  out.AppendRows(*sources.front(), Rows::Run(0, rows));
}

void AddHiddenValue(TableSchema& schema) {
  AddColumn(schema, {.name = "f(value)", .role = ColumnRole::kExpression, .sources = {kValue}});
}

TEST(SorterTest, AgreesWithCompareRowsAndIsStable) {
  const std::vector<double> floats = {0.0, -0.0, 1.5, -1e300, std::numeric_limits<double>::quiet_NaN()};
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937_64 random(seed);
    const size_t count = seed < 6 ? 40 : 2500;
    std::vector<Column> columns;
    for (const Kind kind : {Kind::kInteger, Kind::kFloat, Kind::kBytes}) columns.emplace_back(kind);
    for (size_t row = 0; row < count; ++row) {
      std::string text(random() % 3 * 7, 'x');
      for (size_t extra = random() % 3; extra > 0; --extra) text.push_back(random() % 2 == 0 ? '\0' : '\xFF');
      const std::vector<Scalar> values = {static_cast<int64_t>(seed % 2 == 0 ? random() : random() % 5 - 2),
                                          FloatOrdinal(floats[random() % floats.size()]), text};
      for (size_t slot = 0; slot < 3; ++slot) columns[slot].Append(random() % 9 == 0 ? NullableScalar() : values[slot]);
    }
    std::vector<SortColumn> key(3);
    for (size_t slot = 0; slot < 3; ++slot) key[slot] = {&columns[(slot + seed) % 3], random() % 2 == 0};
    std::vector<uint32_t> rows = AllRows(count);
    std::vector<uint32_t> expected = rows;
    SortRows(key, rows);
    std::ranges::sort(expected, [&](uint32_t left, uint32_t right) {
      for (const auto& [values, descending] : key) {
        if (const int order = CompareRows(*values, left, *values, right, {descending}); order != 0) return order < 0;
      }
      return left < right;
    });
    ASSERT_EQ(rows, expected) << "seed " << seed;
  }
}

TEST(RowMaskTest, CountsRangesAndRoundTrips) {
  RowMask mask(130);
  for (const uint64_t row : {0, 63, 64, 129}) mask.Add(row);
  EXPECT_EQ(mask.CountIn(1, 129), 2);
  EXPECT_FALSE(mask.AnyIn(65, 129));
  mask.Invert();
  EXPECT_EQ(RowMask::Parse(mask.Serialize(), 130).count(), 126);
  EXPECT_THROW(RowMask::Parse(mask.Serialize(), 64), DamagedData);
}

TEST(RowMapTest, FollowsRowsInAnyOrder) {
  RowMapWriter writer(2);
  for (const auto& [source, row] : {std::pair(1, 0), {0, 5}, {0, 6}, {1, 1}, {0, 2}}) writer.Add(source, row);
  const std::string map = writer.Finish();
  RowMask rows(8);
  for (const uint64_t row : {2, 3, 6}) rows.Add(row);
  const std::vector<const RowMask*> by_source = {&rows, nullptr};
  std::vector<uint64_t> followed;
  FollowRows(map, by_source, 5).ForEach([&](uint64_t row) { followed.push_back(row); });
  EXPECT_THAT(followed, testing::ElementsAre(2, 4));
  EXPECT_THROW(FollowRows(map, by_source, 4), DamagedData);
}

TEST_F(InsertTest, WritesOneSortedPartForEachTablet) {
  TableSchema schema = Schema();
  schema.partition_key = {kGroup};
  schema.bucket_key = {kValue};
  schema.buckets = 4;
  Handle handle(store_, schema);
  handle.Run(
      [&](Transaction& transaction) { Insert(transaction, handle.id, Shuffled(Range(0, 200)), {.threads = 2}); });
  const auto table = handle.table();
  ASSERT_EQ(table->parts.size(), 12);
  EXPECT_EQ(table->tablets().count, 12);
  for (const TablePart& part : table->parts) {
    const RowList rows = Read({.schema = table->schema, .parts = {part}});
    EXPECT_EQ(rows, Sorted(rows));
    for (const Row& row : rows) {
      const uint32_t bucket = BucketOfHash(ExtendBucketHash(0, HashValue(Kind::kInteger, row.value)), 4);
      EXPECT_TRUE(part.part->info().tablet == (Tablet{{Scalar(row.group)}, bucket}));
    }
  }
  handle.Run([&](Transaction& transaction) { EXPECT_EQ(transaction.DropPartition(handle.id, {Scalar(1)}), 4); });
  EXPECT_EQ(handle.rows(), Without(Range(0, 200), [](const Row& row) { return row.group == 1; }));
}

TEST_F(InsertTest, FlushesAtItsBudgetAndLeavesNothingAfterAFailure) {
  TableSchema schema = Schema();
  schema.columns[kValue].not_null = true;
  Handle handle(store_, schema);
  handle.Run([&](Transaction& transaction) {
    Inserter inserter(transaction, handle.id, {.buffer_bytes = 100});
    inserter.Append(ColumnsOf(Range(0, 10), schema));
    EXPECT_GT(handle.FilesIn("data"), 0);
    std::vector<Column> bad = ColumnsOf(Range(10, 20), schema);
    bad[kValue].SetNull(4);
    EXPECT_THAT([&] { inserter.Append(bad); }, Refuses<BadInput>("NOT NULL constraint failed: t.value"));
    EXPECT_THROW(inserter.Finish(), BadInput);
  });
  EXPECT_EQ(handle.parts(), 0);
  EXPECT_EQ(handle.FilesIn("data"), 0);
}

TEST_F(InsertTest, RefusesTooManyPartitionsBeforeItWrites) {
  TableSchema schema = Schema();
  schema.partition_key = {kKey};
  schema.settings.max_partitions_per_insert = 5;
  Handle handle(store_, schema);
  Before(*store_, "Create", "data/", [] { ADD_FAILURE() << "it wrote a file"; });
  EXPECT_THAT([&] { handle.Insert(Range(0, 6)); }, Refuses<BadInput>("max_partitions_per_insert"));
}

TEST_F(MergeTest, MergesMorePartsThanItOpensAtOnceAndFoldsInDeletes) {
  TableSchema schema = Schema();
  AddIndex(schema, IndexType::kGlobalPoint, kText);
  Handle handle(store_, schema);
  for (int64_t first = 0; first < 70; ++first) handle.Insert(Range(first, 210, 70));
  handle.Delete(KeyIs(100));
  double progress = 0;
  handle.Merge({.threads = 1, .progress = [&](double share) { progress = share; }});
  const auto table = handle.table();
  ASSERT_EQ(table->parts.size(), 1);
  EXPECT_EQ(Read(*table), Without(Range(0, 210), KeyIs(100)));
  EXPECT_FALSE(table->parts.front().has_deletes());
  EXPECT_TRUE(table->parts.front().part->info().FindIndex(0));
  EXPECT_EQ(progress, 1);
  handle.Merge();
  EXPECT_EQ(handle.table(), table);
}

TEST_F(MergeTest, StreamsWideRowsInSeveralBatches) {
  TableSchema schema = Schema();
  schema.columns[kText].codec.method = Codec::Method::kNone;
  Handle handle(store_, schema);
  RowList rows = Range(0, 20);
  for (Row& row : rows) row.text.resize(size_t{1} << 20, '.');
  handle.Insert(Without(rows, [](const Row& row) { return row.key % 2 == 0; }));
  handle.Insert(Without(rows, [](const Row& row) { return row.key % 2 == 1; }));
  int steps = 0;
  handle.Merge({.threads = 2, .progress = [&](double) { ++steps; }});
  EXPECT_GT(steps, 2);
  EXPECT_TRUE(Read(*handle.table()) == rows);
}

TEST_F(MergeTest, AnUnsortedTableKeepsItsOrder) {
  TableSchema schema = Schema();
  schema.sort_key.clear();
  schema.primary_key_size = 0;
  Handle handle(store_, schema);
  RowList all;
  for (const int64_t count : {900, 3, 4, 800, 5}) {
    const RowList rows = Shuffled(Range(0, count));
    handle.Insert(rows);
    all.insert(all.end(), rows.begin(), rows.end());
  }
  const auto table = handle.table();
  MergeParts(handle.database, *table, std::vector{table->parts[1], table->parts[2]}, {}, NeverCancel);
  EXPECT_EQ(Read(*Handle(store_).table()), all);
  handle.Merge();
  EXPECT_EQ(Read(*handle.table()), all);
}

TEST_F(MergeTest, SortsZOrderPartsAgainInMemoryOrThroughRuns) {
  TableSchema schema = Schema();
  schema.sort_key = {{kKey}, {kValue}};
  schema.primary_key_size = 0;
  schema.zorder = true;
  schema.settings.index_granularity = 16;
  for (const size_t sort_bytes : {size_t{1}, size_t{1} << 20}) {
    Handle handle(std::make_shared<FaultyStore>(), schema);
    RowList grid;
    for (int64_t cell = 0; cell < 1024; ++cell) grid.push_back({cell / 32, cell % 32 * 1000, 0, ""});
    handle.Insert(Without(grid, [](const Row& row) { return row.key < 10; }));
    handle.Insert(Without(grid, [](const Row& row) { return row.key >= 10; }));
    const auto racing = handle.Begin();
    Delete(*racing, handle.id, KeyIs(31));
    const auto before = handle.table();
    ASSERT_TRUE(MergeParts(handle.database, *before, before->parts.ToVector(), {.sort_bytes = sort_bytes}, NeverCancel)
                    .committed);

    // Each granule should be a small square, so few of them touch one line of the grid.
    const RowList rows = Read(*handle.table());
    std::set<size_t> with_key;
    std::set<size_t> with_value;
    for (size_t row = 0; row < rows.size(); ++row) {
      if (rows[row].key == 5) with_key.insert(row / 16);
      if (rows[row].value == 5000) with_value.insert(row / 16);
    }
    EXPECT_LE(std::max(with_key.size(), with_value.size()), 16);
    racing->Commit(handle.io);
    EXPECT_EQ(handle.rows(), Without(grid, KeyIs(31)));
    EXPECT_EQ(handle.FilesIn("data"), FilesOf(*before).size() + FilesOf(*handle.table()).size());
  }
}

TEST_F(MergeTest, LosingARaceOrBeingCancelledLeavesNoTrace) {
  Handle handle(store_);
  Handle rival(store_);
  handle.Insert(Range(0, 5));
  handle.Insert(Range(5, 9));
  const size_t files = handle.FilesIn("data");
  EXPECT_THROW(handle.Merge({.progress = [](double) { throw std::out_of_range("cancelled"); }}), std::out_of_range);
  EXPECT_EQ(handle.FilesIn("data"), files);
  Before(*store_, "CreateIfAbsent", "log/", [&] { rival.Merge(); });
  handle.Merge();
  EXPECT_EQ(Read(*handle.table()), Range(0, 9));
  EXPECT_EQ(handle.FilesIn("data"), files + FilesOf(*handle.table()).size());
}

TEST_F(MergeTest, TheBackgroundMergesUnlessStopped) {
  Handle handle(store_, Schema(), {});
  handle.database.background().Stop();
  for (int64_t key = 0; key < 40; ++key) handle.Insert(Range(key, key + 1));
  handle.database.background().Wait();
  EXPECT_EQ(handle.parts(), 40);
  handle.database.background().Start(handle.id);
  handle.database.background().Wait();
  EXPECT_LT(handle.parts(), 8);
  EXPECT_EQ(handle.rows(), Range(0, 40));
}

TEST_F(MergeTest, APatientPaceWaitsForMoreParts) {
  Handle handle(store_);
  const auto chosen = [&](MergePace pace) {
    return ChooseMerge(*handle.table()->schema, handle.table()->parts.ToVector(), {}, pace).size();
  };
  for (int64_t key = 0; key < 9; ++key) handle.Insert(Range(key, key + 1));
  EXPECT_EQ(chosen(MergePace::kUsual), 9);
  EXPECT_EQ(chosen(MergePace::kPatient), 0);
  for (int64_t key = 9; key < 12; ++key) handle.Insert(Range(key, key + 1));
  EXPECT_EQ(chosen(MergePace::kPatient), 12);
}

TEST_F(MergeTest, PartsThatAreBeingMergedDoNotHurryTheOthers) {
  Handle handle(store_);
  for (int64_t key = 0; std::cmp_less(key, kCrowdedTablet + 3); ++key) handle.Insert(Range(key, key + 1));
  const std::vector<TablePart> parts = handle.table()->parts.ToVector();
  std::set<std::string> busy;
  for (const TablePart& part : std::span(parts).first(kCrowdedTablet)) busy.insert(part.name());
  EXPECT_TRUE(ChooseMerge(*handle.table()->schema, parts, busy, MergePace::kUsual).empty());
  EXPECT_EQ(ChooseMerge(*handle.table()->schema, parts, busy, MergePace::kEager).size(), 3);
}

TEST_F(MergeTest, WhatAFedTablePutsOffIsMergedOnceTheFeedingStops) {
  Handle handle(store_, Schema(), {});
  for (int64_t key = 0; key < 10; ++key) handle.Insert(Range(key, key + 1));
  // No call of `Wait`, which would end the patience itself.
  for (int tries = 0; handle.parts() >= 8 && tries < 6000; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_LT(handle.parts(), 8);
}

TEST_F(MergeTest, TheBackgroundMergesAroundADamagedPart) {
  Handle handle(store_, Schema(), {});
  handle.database.background().Stop();
  for (int64_t key = 0; key < 12; ++key) handle.Insert(Range(key, key + 1));
  const TablePart damaged = handle.table()->parts.front();
  for (const TableFile& file : FilesOf(damaged)) store_->Overwrite(file.path, std::string(file.bytes, 'x'));
  handle.database.background().Start();
  handle.database.background().Wait();
  EXPECT_EQ(handle.parts(), 2);
  EXPECT_EQ(CheckTable(handle.database, *handle.table()).size(), FilesOf(damaged).size());
  handle.Run([&](Transaction& transaction) { transaction.DropPart(handle.id, damaged.name()); });
  EXPECT_EQ(handle.rows(), Range(1, 12));
}

TEST_F(MergeTest, ShortLivedWritersKeepThePartCountBounded) {
  for (int64_t key = 0; key < 80; ++key) {
    Handle handle(store_, Schema(), {});
    const auto thread_never_gets_to_it = handle.database.background().Pause(handle.id);
    handle.Insert(Range(key, key + 1));
    ASSERT_LE(handle.parts(), kCrowdedTablet + 1);
  }
  EXPECT_EQ(Handle(store_).rows(), Range(0, 80));
}

TEST_F(MergeTest, BackfillsAnIndexWithoutRewritingData) {
  Handle handle(store_);
  Handle rival(store_);
  for (int64_t first = 0; first < 3; ++first) handle.Insert(Range(first, 30, 3));
  handle.Alter([](TableSchema& schema) { AddIndex(schema, IndexType::kGlobalPoint, kValue); });
  const auto before = rival.table();
  Before(*store_, "CreateIfAbsent", "log/", [&] {
    MergeParts(rival.database, *before, std::vector(before->parts.end() - 2, before->parts.end()), {}, NeverCancel);
  });
  EXPECT_EQ(BuildIndex(handle.database, handle.id, 0), 3);
  EXPECT_EQ(BuildIndex(handle.database, handle.id, 0), 0);
  handle.VacuumAll();
  const auto after = Handle(store_).table();
  EXPECT_EQ(after->parts.front().name(), before->parts.front().name());
  // The rival's merge has put its index into a pack.
  EXPECT_EQ(std::ranges::count(FilesOf(*after), "global_point", &TableFile::kind), 1);
  for (const TablePart& part : after->parts) EXPECT_NE(part.part->index(0), nullptr);
  EXPECT_THAT(CheckTable(handle.database, *after), testing::IsEmpty());

  handle.Alter([](TableSchema& schema) { schema.indexes.clear(); });
  EXPECT_EQ(std::ranges::count(FilesOf(*after), "point_run", &TableFile::kind), 1);
  EXPECT_EQ(handle.VacuumAll().files, 2);
}

TEST_F(MergeTest, AHiddenColumnIsComputedOrLeftOutButNeverNull) {
  Handle handle(store_);
  handle.Insert(Range(0, 10));
  handle.Alter([](TableSchema& schema) {
    AddHiddenValue(schema);
    AddIndex(schema, IndexType::kMinMax, 4);
  });
  handle.Insert(Range(10, 20));
  EXPECT_TRUE(ChooseMerge(*handle.table()->schema, handle.table()->parts.ToVector(), {}, MergePace::kEager).empty());
  handle.Merge();
  EXPECT_FALSE(handle.table()->parts.front().part->meta(handle.io)->FindColumn(4));
  EXPECT_THAT([&] { BuildIndex(handle.database, handle.id, 0); }, Refuses<BadInput>("cannot compute f(value)"));
  EXPECT_EQ(BuildIndex(handle.database, handle.id, 0, {.compute = CopyFirstSource}), 1);
  EXPECT_EQ(ValuesOf(*handle.table(), 4), ValuesOf(*handle.table(), kValue));
  EXPECT_TRUE(handle.table()->parts.front().part->info().FindIndex(0));
}

TEST_F(TtlTest, TheBackgroundDropsExpiredPartsUnreadAndMergesDropExpiredRows) {
  TableSchema schema = Schema();
  schema.expires_at = kValue;
  const int64_t now = NowMicros();
  Handle writer(store_, schema);
  writer.Insert({{1, now - kHour}, {2, now - 2 * kHour}});
  for (const TableFile& file : FilesOf(*writer.table())) store_->Overwrite(file.path, "unreadable");
  writer.Insert({{3, now - kHour}, {4, now + kHour}});
  writer.Insert({{5, now - 9 * kHour}, {6, now + kHour}});
  Handle(store_, schema, {}).database.background().Wait();
  EXPECT_EQ(writer.rows(), (RowList{{3, now - kHour}, {4, now + kHour}, {6, now + kHour}}));
  writer.Merge();
  EXPECT_EQ(writer.rows(), (RowList{{4, now + kHour}, {6, now + kHour}}));
}

TEST_F(TtlTest, ANewTtlReachesOldParts) {
  const int64_t now = NowMicros();
  Handle handle(store_);
  handle.Insert({{1, now - kHour}, {2, now + kHour}});
  handle.Alter([](TableSchema& schema) {
    AddHiddenValue(schema);
    schema.expires_at = 4;
  });
  handle.Insert({{3, now - kHour}, {4, now + kHour}});
  handle.Merge();
  EXPECT_EQ(handle.table()->LiveRows(), 3);
  MaterializeTtl(handle.database, handle.id, {.compute = CopyFirstSource});
  EXPECT_EQ(handle.rows(), (RowList{{2, now + kHour}, {4, now + kHour}}));
}

TEST_F(TtlTest, ExpiryTakesOlderVersionsOfItsOwnPartitionOnly) {
  TableSchema schema = Schema();
  schema.expires_at = kValue;
  schema.partition_key = {kGroup};
  schema.replacing.emplace();
  const int64_t now = NowMicros();
  Handle handle(store_, schema, {});
  handle.Insert({{1, now + kHour, 0, "old"}, {2, now + kHour, 0, "kept"}});
  handle.Insert({{1, now - kHour, 0, "new"}, {2, now - kHour, 1, "elsewhere"}});
  handle.database.background().Wait();
  EXPECT_EQ(handle.rows(), (RowList{{2, now + kHour, 0, "kept"}}));
}

}  // namespace
}  // namespace lamella::sample
