#include "plan/prune.h"

#include <gmock/gmock.h>

#include <map>

#include "index/bucket.h"
#include "index/random_cases.h"
#include "part/part_writer.h"
#include "support/faulty_store.h"
#include "table/table.h"

namespace lamella::cases {
namespace {

using testing::Contains;

/// A table of parts written straight from rows.
struct PrunedTable {
  explicit PrunedTable(const std::vector<Kind>& kinds, bool remote = false)
      : store(std::make_shared<FaultyStore>(remote)) {
    for (ColumnId id = 0; id < kinds.size(); ++id) {
      schema->columns.push_back({.id = id, .name = std::string(1, static_cast<char>('a' + id)), .kind = kinds[id]});
    }
    table.schema = schema;
  }

  void AddIndex(IndexType type, ColumnId column) {
    const auto id = static_cast<IndexId>(schema->indexes.size());
    schema->indexes.push_back({id, "i" + std::to_string(id), type, column, schema->columns[column].kind});
  }

  /// `rows` are in the key's order.
  void Insert(const Granule& rows, uint32_t granule_rows) {
    std::vector<Column> columns;
    PartSpec spec{
        .folder = "t", .primary_key = schema->sort_key, .indexes = schema->indexes, .granule_rows = granule_rows};
    for (const ColumnSchema& column : schema->columns) {
      columns.push_back(ColumnOf(rows, column.id, column.kind));
      spec.columns.push_back({column.id, column.kind});
    }
    std::vector<const Column*> bucket_key;
    for (const ColumnId id : schema->bucket_key) bucket_key.push_back(&columns[id]);
    std::map<Tablet, std::vector<uint32_t>> tablets;
    for (uint32_t row = 0; row < rows.size(); ++row) {
      Tablet tablet{.bucket = BucketOfRow(bucket_key, row, schema->buckets)};
      for (const ColumnId id : schema->partition_key) tablet.partition.push_back(rows[row][id]);
      tablets[tablet].push_back(row);
    }
    for (const auto& [tablet, list] : tablets) {
      spec.name = "p" + std::to_string(table.parts.size());
      spec.tablet = tablet;
      IoContext io;
      PartWriter writer(*store, spec, io);
      writer.Append(columns, Rows::List(list.data(), list.size()));
      table.parts.push_back({.part = std::make_shared<Part>(store, writer.Finish()), .live_rows = list.size()});
      std::vector<Granule>& granules = contents.emplace_back((list.size() + granule_rows - 1) / granule_rows);
      for (size_t i = 0; i < list.size(); ++i) granules[i / granule_rows].push_back(rows[list[i]]);
    }
  }

  PruneReport Report(const Condition& condition, PruneOptions options = {}) {
    options.explain = true;
    IoContext io;
    PruneResult result = Prune(table, condition, options, io);
    degraded = io.degraded;
    requests = io.remote_requests;
    for (size_t part = 0; part < contents.size(); ++part)
      EXPECT_TRUE(IsSound(result.ranges[part], contents[part], condition));
    if (!store->is_remote()) {
      options.explain = false;
      EXPECT_EQ(Prune(table, condition, options, io).ranges, result.ranges) << "with the short cuts";
    }
    return std::move(result.report);
  }

  std::shared_ptr<FaultyStore> store;
  std::shared_ptr<TableSchema> schema = std::make_shared<TableSchema>();
  Table table;
  std::vector<std::vector<Granule>> contents;
  uint64_t degraded = 0;
  uint64_t requests = 0;
};

/// a counts up, b is scattered and unique, and c is text that names a.
Granule NumberedRows(int64_t first, int64_t count) {
  Granule rows;
  for (int64_t a = first; a < first + count; ++a)
    rows.push_back({a, a * 7919 % 10007, "row " + std::to_string(a) + " ends"});
  return rows;
}

const std::vector<Kind> kNumberedKinds = {Kind::kInteger, Kind::kInteger, Kind::kBytes};

Condition OnA(const std::vector<int64_t>& values) { return Condition::Test(0, Among(values)); }
Condition OnB(int64_t a) { return Condition::Test(1, Among({a * 7919 % 10007})); }
Condition OnC(const std::string& infix) { return Condition::Test(2, {Kind::kBytes, Pattern{.infixes = {infix}}}); }

TEST(Prune, NeverLosesARow) {
  uint64_t dropped = 0;
  for (uint64_t seed = 0; seed < 24; ++seed) {
    Random random(seed);
    const std::vector<Kind> kinds = {random.AnyKind(), random.AnyKind(), Kind::kBytes, Kind::kInteger};
    PrunedTable t(kinds, seed % 4 == 0);
    for (ColumnId id = 0; id < seed % 3; ++id) t.schema->sort_key.push_back({id, kinds[id], random.OneIn(3)});
    t.schema->primary_key_size = t.schema->sort_key.size();
    if (random.OneIn(4)) t.schema->partition_key = {3};
    if (random.OneIn(2)) {
      t.schema->bucket_key = random.OneIn(2) ? std::vector<ColumnId>{1} : std::vector<ColumnId>{0, 3};
      t.schema->buckets = 3;
    }
    for (int insert = 0; insert < 2; ++insert) {
      t.AddIndex(random.OneIn(2) ? IndexType::kNgram : IndexType::kToken, 2);
      for (const IndexType type : {IndexType::kSet, IndexType::kBloom, IndexType::kGlobalPoint, IndexType::kMinMax}) {
        if (random.OneIn(2)) t.AddIndex(type, static_cast<ColumnId>(random.Below(4)));
      }
      t.Insert(RandomGranules(random, kinds, t.schema->sort_key, 30, 30).front(), 2);
    }
    for (int query = 0; query < 50; ++query) {
      SCOPED_TRACE("seed " + std::to_string(seed) + ", query " + std::to_string(query));
      const PruneOptions options{!random.OneIn(5), !random.OneIn(5), !random.OneIn(5), !random.OneIn(5)};
      const PruneReport report = t.Report(random.AnyCondition(kinds, 2), options);
      dropped += report.total.granules - report.kept.granules;
    }
  }
  EXPECT_GT(dropped, 8000);
}

TEST(Prune, AnOrPrunesThroughThreeIndexesAndEachCanBeSwitchedOff) {
  PrunedTable t(kNumberedKinds);
  t.schema->sort_key = {{0}};
  t.schema->primary_key_size = 1;
  t.AddIndex(IndexType::kGlobalPoint, 1);
  t.AddIndex(IndexType::kToken, 2);
  t.Insert(NumberedRows(0, 1000), 10);
  const Condition any = Condition::Or({OnA({15}), OnB(555), OnC(" 777 ")});
  EXPECT_EQ(t.Report(any).kept.granules, 3);
  EXPECT_EQ(t.Report(any, {.use_primary_key = false}).kept.granules, 100);
  EXPECT_EQ(t.Report(any, {.use_skip_indexes = false}).kept.granules, 100);
  EXPECT_GT(t.Report(any, {.use_point_index = false}).kept.granules, 50);

  const PruneReport report = t.Report(Condition::And({Condition::Test(0, Between(105, 804)), OnC(" 777 ")}));
  EXPECT_THAT(ExplainIndexes(report, *t.schema),
              testing::ElementsAre(
                  "Indexes:", "  PrimaryKey", "    Keys: a", "    Condition: a BETWEEN 105 AND 804", "    Parts: 1/1",
                  "    Granules: 71/100", "    Search Algorithm: binary search", "  MinMax", "    Keys: a, c",
                  "    Condition: a BETWEEN 105 AND 804 AND c LIKE '% 777 %'", "    Parts: 1/1", "    Granules: 71/71",
                  "  Skip", "    Name: i1", "    Description: tokenbf_v1 GRANULARITY 1", "    Keys: c",
                  "    Condition: c LIKE '% 777 %'", "    Parts: 1/1", "    Granules: 1/71"));
}

TEST(Prune, BucketsNeedEveryColumnOfTheirKeyAndNoIo) {
  PrunedTable t(kNumberedKinds, true);
  t.schema->bucket_key = {0, 1};
  t.schema->buckets = 8;
  t.Insert(NumberedRows(0, 100), 100);
  const PruneOptions planning{.at_scan_time = false};
  EXPECT_EQ(t.Report(Condition::And({OnA({5}), OnB(5)}), planning).kept.tablets, 1);
  const Condition two = Condition::Or({Condition::And({OnA({5}), OnB(5)}), Condition::And({OnA({6}), OnB(6)})});
  EXPECT_LE(t.Report(two, planning).kept.tablets, 2);
  EXPECT_EQ(t.Report(OnA({5}), planning).kept.tablets, 8);
  EXPECT_EQ(t.requests, 0);
}

TEST(Prune, PlanningKeepsWhatIsNotAtHandAndTheScanFetchesIt) {
  PrunedTable t(kNumberedKinds, true);
  t.schema->bucket_key = {0};
  t.schema->buckets = 8;
  t.AddIndex(IndexType::kGlobalPoint, 1);
  t.Insert(NumberedRows(0, 200), 10);
  EXPECT_THAT(ExplainTablets(t.Report(OnB(42), {.at_scan_time = false}), *t.schema),
              Contains("globalFilter: b[bloom] -> 8/8 tablets (probes=1, degraded=8)"));
  EXPECT_EQ(t.requests, 0);
  EXPECT_EQ(t.Report(OnB(42)).kept, (PruneCounts{1, 1, 1}));
  EXPECT_EQ(t.degraded, 0) << "the scan has fetched every filter, so none says maybe";
  const uint32_t bucket = BucketOfHash(ExtendBucketHash(0, HashValue(Kind::kInteger, 42)), 8);
  EXPECT_THAT(ExplainTablets(t.Report(OnB(42), {.at_scan_time = false}), *t.schema),
              testing::ElementsAre("tablets=1/8, tabletList=" + std::to_string(bucket),
                                   "globalFilter: b[bloom] -> 1/8 tablets (probes=1, degraded=0)"));
  EXPECT_EQ(t.Report(OnB(999)).kept.tablets, 0);
  EXPECT_EQ(t.requests, 0);
}

TEST(Prune, APartOlderThanAColumnHoldsItsFillUnlessTheColumnIsHidden) {
  PrunedTable t(kNumberedKinds);
  t.Insert(NumberedRows(0, 20), 10);
  t.schema->columns.push_back({.id = 3, .fill = 7});
  t.schema->columns.push_back({.id = 4, .role = ColumnRole::kExpression});
  IoContext io;
  EXPECT_EQ(Prune(t.table, Condition::Test(3, Among({7})), {}, io).ranges[0], (GranuleRanges{{0, 2, true}}));
  EXPECT_EQ(Prune(t.table, Condition::Test(3, Among({8})), {}, io).ranges[0], GranuleRanges());
  EXPECT_EQ(Prune(t.table, Condition::Test(4, Among({8})), {}, io).ranges[0], (GranuleRanges{{0, 2}}));
}

TEST(Prune, ASkipIndexThatDecidesNothingIsMostlyLeftAlone) {
  PrunedTable t(kNumberedKinds);
  t.AddIndex(IndexType::kNgram, 2);
  for (int64_t part = 0; part < 48; ++part) t.Insert(NumberedRows(100 + 2 * part, 2), 2);
  EXPECT_EQ(t.Report(OnC("ends")).layers.back().passed_over, 28);
  const PruneReport rare = t.Report(OnC("w 195 "));
  EXPECT_EQ(rare.layers.back().passed_over, 0);
  EXPECT_EQ(rare.kept.parts, 1);
}

}  // namespace
}  // namespace lamella::cases
