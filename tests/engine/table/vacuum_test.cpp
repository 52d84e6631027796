#include "table/support.h"

namespace lamella::sample {
namespace {

using VacuumTest = InMemory;

TEST_F(VacuumTest, KeepsReplacedFilesForTheGracePeriod) {
  Handle handle(store_);
  handle.Insert(Range(0, 5));
  handle.Insert(Range(5, 9));
  store_->Age(std::chrono::hours(5));
  const auto old = Handle(store_).table();
  handle.Merge();
  EXPECT_EQ(Vacuum(handle.database).files, 0);
  store_->Age(std::chrono::minutes(61));
  EXPECT_EQ(Vacuum(handle.database).files, FilesOf(*old).size());
  EXPECT_EQ(handle.FilesIn("data"), FilesOf(*handle.table()).size());
  EXPECT_EQ(Handle(store_).rows(), Range(0, 9));
}

TEST_F(VacuumTest, AWritersClockDoesNotPutCleanUpOff) {
  Handle handle(store_);
  handle.Insert(Range(0, 5));
  Snapshot snapshot = *handle.database.LastSeen();
  const std::chrono::microseconds hour = std::chrono::hours(1);
  EXPECT_FALSE(IsCleanUpDue(snapshot, hour));
  snapshot.cleaned_time += 1000 * hour.count();
  EXPECT_TRUE(IsCleanUpDue(snapshot, hour));
}

TEST_F(VacuumTest, MeasuresAgesByTheStoresClock) {
  for (const std::chrono::hours skew : {std::chrono::hours(-48), std::chrono::hours(48)}) {
    const auto store = std::make_shared<FaultyStore>();
    store->SkewClock(skew);
    Handle handle(store);
    handle.Insert(Range(0, 5));
    handle.Insert(Range(5, 9));
    handle.Merge();
    EXPECT_EQ(Vacuum(handle.database).files, 0);
    store->Age(std::chrono::minutes(61));
    EXPECT_GT(Vacuum(handle.database).files, 0);
  }
}

TEST_F(VacuumTest, OneMisdatedCommitNeitherStopsNorHastensIt) {
  for (const std::chrono::hours skew : {std::chrono::hours(-48), std::chrono::hours(48)}) {
    const auto store = std::make_shared<FaultyStore>();
    Handle handle(store);
    handle.Insert(Range(0, 5));
    const auto misdate_a_commit = [&] {
      store->SkewClock(skew);
      handle.Alter([](TableSchema& schema) { schema.notes["n"] += "x"; });
      store->SkewClock({});
    };
    misdate_a_commit();
    store->Age(std::chrono::hours(2));
    handle.Run([&](Transaction& transaction) { transaction.Truncate(handle.id); });
    misdate_a_commit();
    EXPECT_EQ(Vacuum(handle.database).files, 0);
    store->Age(std::chrono::hours(2));
    EXPECT_GT(Vacuum(handle.database).files, 0);
  }
}

TEST_F(VacuumTest, LeavesFilesThatAreNotOurs) {
  Handle handle(store_);
  for (const char* path : {"data/notes.txt", "log/readme", "data/0123456789abcdef/mine.csv"})
    store_->CreateIfAbsent(path, "x");
  handle.VacuumAll();
  EXPECT_EQ(handle.FilesIn("data"), 2);
  EXPECT_TRUE(store_->Exists("log/readme", handle.io));
}

TEST_F(VacuumTest, APausedReaderElsewhereGetsSnapshotExpired) {
  Handle writer(store_);
  writer.Insert(Range(0, 5));
  writer.Insert(Range(5, 9));
  Handle reader(store_);
  const auto paused = reader.Begin();
  writer.Merge();
  writer.VacuumAll();
  EXPECT_THAT([&] { Read(*paused->View()->GetTable(reader.id)); }, Refuses<SnapshotExpired>("snapshot expired"));
  EXPECT_EQ(reader.rows(), Range(0, 9));
}

TEST_F(VacuumTest, SparesItsOwnHandlesReadersAndWriters) {
  Handle handle(store_);
  handle.Insert(Range(0, 5));
  handle.Insert(Range(5, 9));
  const auto open = handle.Begin();
  Insert(*open, handle.id, Range(9, 12));
  handle.Merge();
  EXPECT_EQ(handle.VacuumAll().files, 0);
  EXPECT_EQ(Read(*open->View()->GetTable(handle.id)), Range(0, 12));
  open->Commit(handle.io);
  EXPECT_GT(handle.VacuumAll().files, 0);
  EXPECT_EQ(Handle(store_).rows(), Range(0, 12));
}

TEST_F(VacuumTest, AStalledWriteWhoseFilesItTookCannotCommit) {
  Handle cleaner(store_);
  for (const bool trim_the_fence : {false, true}) {
    Handle writer(store_);
    Before(*store_, "CreateIfAbsent", "log/", [&] {
      EXPECT_GT(cleaner.VacuumAll().files, 0);
      if (!trim_the_fence) return;
      cleaner.Alter([](TableSchema& schema) { schema.notes["moved"] = "on"; });
      cleaner.VacuumAll();
    });
    EXPECT_THAT([&] { writer.Insert(Range(0, 5)); }, Refuses<Conflict>("clean-up took its files"));
    EXPECT_EQ(Handle(store_).rows(), RowList());
  }
}

TEST_F(VacuumTest, AWriteThatCommitsJustBeforeTheFenceKeepsItsFiles) {
  Handle cleaner(store_);
  Handle writer(store_);
  const auto transaction = writer.Begin();
  Insert(*transaction, writer.id, Range(0, 5));
  Before(*store_, "CreateIfAbsent", "log/", [&] { transaction->Commit(writer.io); });
  EXPECT_EQ(cleaner.VacuumAll().files, 0);
  EXPECT_EQ(Handle(store_).rows(), Range(0, 5));
}

TEST_F(VacuumTest, ALongWriteThatStillAddsFilesIsSpared) {
  Handle cleaner(store_);
  Handle writer(store_);
  cleaner.Insert(Range(0, 3));
  cleaner.Run([&](Transaction& transaction) { transaction.Truncate(cleaner.id); });
  const auto load = writer.Begin();
  Insert(*load, writer.id, Range(3, 6));
  store_->Age(std::chrono::hours(2));
  Insert(*load, writer.id, Range(6, 9));
  EXPECT_GT(Vacuum(cleaner.database).files, 0);
  load->Commit(writer.io);
  EXPECT_EQ(cleaner.rows(), Range(3, 9));
}

TEST_F(VacuumTest, ALostLiveFileIsNotCalledExpired) {
  Handle handle(store_);
  handle.Insert(Range(0, 5));
  const std::vector<TableFile> files = FilesOf(*handle.table());
  const std::string path = std::ranges::find(files, "pack", &TableFile::kind)->path;
  store_->Remove(path);
  EXPECT_THAT([&] { handle.rows(); }, testing::ThrowsMessage<Error>(testing::AllOf(
                                          testing::HasSubstr(path), testing::Not(testing::HasSubstr("expired")))));
}

}  // namespace
}  // namespace lamella::sample
