#include "base/bytes.h"
#include "base/hash.h"
#include "log/commit_log.h"
#include "log/log_codec.h"
#include "log/roll_back.h"
#include "table/paths.h"
#include "table/support.h"
#include "write/counters.h"

namespace lamella::sample {
namespace {

class LogTest : public OnBothStores {
 protected:
  std::string Bytes(const std::string& path) { return std::string(store_->ReadAll(path, FileClass::kLog, io_).view()); }

  void FlipBit(const std::string& path) {
    std::string bytes = Bytes(path);
    bytes[bytes.size() / 2] ^= 1;
    store_->Overwrite(path, bytes);
  }

  static void CommitMany(Handle& handle, int count) {
    for (int number = 0; number < count; ++number) {
      handle.Run(
          [&](Transaction& transaction) { transaction.PutObject({"macro", "main", "m", std::to_string(number)}); });
    }
  }

  IoContext io_;
};

INSTANTIATE_TEST_SUITE_P(Remote, LogTest, testing::Bool());

TEST_P(LogTest, KeepsEveryFieldOfADefinitionThroughEntriesAndCheckpoints) {
  TableSchema schema = Schema();
  AddColumn(schema, {0,
                     "e",
                     Kind::kInteger,
                     ColumnRole::kExpression,
                     "BIGINT",
                     true,
                     "value",
                     {kValue},
                     Scalar(7),
                     {Codec::Method::kZstd, -3},
                     {{"comment", "é"}}});
  schema.sort_key.push_back({kText, Kind::kBytes, true});
  schema.partition_key = {kGroup};
  schema.bucket_key = {kKey};
  schema.buckets = 4;
  schema.indexes = {{0, "i", IndexType::kBloom, kText, Kind::kBytes, Elements::kMapKeys, 3, {0.01}}};
  schema.next_index_id = 1;
  schema.replacing = Replacing{kValue, kGroup};
  schema.expires_at = 4;
  schema.settings = {16, 99, 5, 3, 0.5, 77};
  schema.time_zone = "Asia/Kolkata";
  schema.notes = {{"a", "b"}};
  Handle first(store_, schema);
  EXPECT_TRUE(*Handle(store_).table()->schema == schema);
  first.VacuumAll();
  ASSERT_EQ(first.FilesIn("log"), 1);
  EXPECT_TRUE(*Handle(store_).table()->schema == schema);
}

TEST_P(LogTest, SeesOthersCommitsAndChecksFreshnessCheaply) {
  Handle reader(store_);
  Handle(store_).Insert(Range(0, 5));
  EXPECT_EQ(reader.rows(), Range(0, 5));
  const auto before = reader.database.LastSeen();
  IoContext io;
  EXPECT_EQ(reader.database.Latest(io), before);
  EXPECT_EQ(io.remote_requests, GetParam() ? 1 : 0);
}

TEST_P(LogTest, OpensFromACheckpointAndAShortTail) {
  Handle writer(store_);
  CommitMany(writer, 100);
  const uint64_t points = store_->points();
  const Database opened(store_, {.read_only = true});
  EXPECT_EQ(opened.LastSeen()->FindObject("macro", "MAIN", "M")->sql, "99");
  EXPECT_LE(store_->points() - points, 3 + 102 % 32);
}

TEST_P(LogTest, AnIdleReaderCatchesUpAcrossATrim) {
  Handle idle(store_);
  Handle writer(store_);
  writer.Insert(Range(0, 3));
  writer.Insert(Range(3, 6));
  EXPECT_GT(writer.VacuumAll().log_files, 0);
  EXPECT_EQ(idle.rows(), Range(0, 6));
}

TEST_P(LogTest, ASlowWriterCannotReuseATrimmedNumber) {
  Handle slow(store_);
  Handle idle(store_);
  Handle other(store_);
  Before(*store_, "CreateIfAbsent", "log/", [&] {
    CommitMany(other, 3);
    Vacuum(other.database, std::chrono::hours(1));
    store_->Age(std::chrono::hours(2));
    other.VacuumAll();
  });
  slow.Run([](Transaction& transaction) { transaction.PutObject({"type", "main", "slow", ""}); });
  for (Handle* handle : {&slow, &idle, &other}) {
    const auto latest = handle->database.Latest(io_);
    EXPECT_TRUE(latest->FindObject("type", "main", "slow"));
    EXPECT_TRUE(latest->FindObject("macro", "main", "m"));
  }
  EXPECT_TRUE(Handle(store_).database.LastSeen()->FindObject("type", "main", "slow"));
}

TEST_P(LogTest, AWriterPausedAfterItsEntryLearnsThatItCommitted) {
  Handle slow(store_);
  Handle other(store_);
  const auto transaction = slow.Begin();
  Insert(*transaction, slow.id, Range(0, 3));
  bool created = false;
  bool trimmed = false;
  store_->OnPoint([&](std::string_view operation, const std::string& path) {
    if (!path.starts_with("log")) return;
    if (created && !std::exchange(trimmed, true)) {
      CommitMany(other, 2);
      other.VacuumAll();
    }
    if (operation == "CreateIfAbsent") created = true;
  });
  transaction->Commit(io_);
  EXPECT_TRUE(trimmed);
  EXPECT_EQ(other.rows(), Range(0, 3));
}

TEST_P(LogTest, ALostReplyIsResolvedByReadingBack) {
  Handle handle(store_);
  Before(*store_, "CreateIfAbsent", "log/", [&] { store_->Inject(Fault::kLostReply, 0); });
  handle.Insert(Range(0, 3));
  EXPECT_TRUE(store_->Heal());
  EXPECT_EQ(Handle(store_).rows(), Range(0, 3));
}

TEST_P(LogTest, OpensAnExactVersion) {
  Handle writer(store_);
  writer.Insert(Range(0, 3));
  const Version version = writer.database.LastSeen()->version;
  CommitMany(writer, 40);
  writer.Insert(Range(3, 6));
  Handle reader(store_);
  EXPECT_EQ(Read(*reader.database.Begin(io_, version)->View()->GetTable(reader.id)), Range(0, 3));
  EXPECT_THAT([&] { reader.database.At(999, io_); }, Refuses<BadInput>("no version 999"));
  writer.VacuumAll();
  EXPECT_THAT([&] { reader.database.At(version + 1, io_); }, Refuses<SnapshotExpired>("snapshot expired"));
}

TEST_P(LogTest, ADamagedCheckpointIsPassedOverWhileTheLogAllows) {
  Handle writer(store_);
  writer.Insert(Range(0, 3));
  CommitMany(writer, 29);
  FlipBit(CheckpointPath(32));
  EXPECT_EQ(Handle(store_).rows(), Range(0, 3));
  writer.VacuumAll();
  EXPECT_EQ(Handle(store_).rows(), Range(0, 3));
  FlipBit(CheckpointPath(32));
  EXPECT_THAT([&] { Handle reopened(store_); }, Refuses<DamagedData>(CheckpointPath(32)));
}

TEST_P(LogTest, ADamagedOrMissingEntryIsAnErrorThatNamesIt) {
  Handle writer(store_);
  CommitMany(writer, 3);
  FlipBit(EntryPath(4));
  EXPECT_THAT([&] { Handle reopened(store_); }, Refuses<DamagedData>(EntryPath(4)));
  store_->Remove(EntryPath(4));
  EXPECT_THAT([&] { Handle reopened(store_); }, Refuses<DamagedData>(EntryPath(4)));
}

TEST_P(LogTest, ARemoteEntryStandsInForThoseThatItCarries) {
  Handle writer(store_);
  CommitMany(writer, 3);
  FlipBit(EntryPath(3));
  if (store_->is_remote()) {
    EXPECT_EQ(Handle(store_).database.LastSeen()->version, 5);
  } else {
    EXPECT_THAT([&] { Handle reopened(store_); }, Refuses<DamagedData>(EntryPath(3)));
  }
}

TEST_P(LogTest, DataWithoutALogIsNotTakenForAnEmptyDatabase) {
  Handle(store_).Insert(Range(0, 3));
  for (const FileEntry& file : store_->List("log", "", io_)) store_->Remove(file.path);
  EXPECT_THAT([&] { Handle reopened(store_); }, Refuses<DamagedData>("has data files"));
}

TEST_P(LogTest, ALostLogIsNotTakenForItsLastCheckpoint) {
  Handle writer(store_);
  CommitMany(writer, 40);
  for (const FileEntry& file : store_->List("log", "", io_)) store_->Remove(file.path);
  EXPECT_THAT([&] { Handle reopened(store_); }, Refuses<DamagedData>("ROLL_BACK_TO 32"));
  RollBackDamagedLog(store_, 32, io_);
  EXPECT_EQ(Handle(store_).database.LastSeen()->FindObject("macro", "main", "m")->sql, "29");
}

TEST_P(LogTest, RollsBackOnlyWhatCannotBeRead) {
  Handle writer(store_);
  writer.Insert(Range(0, 3));
  writer.Insert(Range(3, 6));
  RollBackDamagedLog(store_, 2, io_);
  EXPECT_EQ(Handle(store_).rows(), Range(0, 6));
  FlipBit(EntryPath(4));
  EXPECT_THAT([&] { RollBackDamagedLog(store_, 2, io_); }, Refuses<BadInput>("can be read is 3"));
  RollBackDamagedLog(store_, 3, io_);
  EXPECT_EQ(writer.FilesIn("damaged"), 1);
  EXPECT_THAT([&] { writer.rows(); }, Refuses<DatabaseReplaced>("open it again"));
  Handle reopened(store_);
  reopened.Insert(Range(7, 8));
  EXPECT_EQ(Without(reopened.rows(), KeyIs(7)), Range(0, 3));
}

TEST_P(LogTest, ADatabaseMadeAnewIsNeitherReadNorWrittenThroughAnOldHandle) {
  // The new log is shorter than the old, as long, or longer, and the old handle finds out before or while it commits.
  for (const int commits : {0, 4, 5, 6, 40, 300}) {
    for (const bool mid_commit : {false, true}) {
      SCOPED_TRACE(std::to_string(commits) + (mid_commit ? " mid-commit" : ""));
      const auto store = std::make_shared<FaultyStore>(GetParam());
      Handle old(store);
      CommitMany(old, 6);
      const auto replace = [&] {
        for (const FileEntry& file : store->List("", "", io_)) store->Remove(file.path);
        Handle anew(store);
        anew.Insert(Range(0, 3));
        CommitMany(anew, commits);
      };
      if (mid_commit) {
        Before(*store, "CreateIfAbsent", "log/", replace);
      } else {
        replace();
      }
      EXPECT_THAT([&] { old.Insert(Range(5, 9)); }, Refuses<DatabaseReplaced>("open it again"));
      EXPECT_THAT([&] { old.rows(); }, Refuses<DatabaseReplaced>("open it again"));
      EXPECT_EQ(Handle(store).rows(), Range(0, 3));
    }
  }
}

TEST_P(LogTest, WhateverIsThrownAfterTheEntryIsMadeLeavesItsFiles) {
  struct Interrupt : std::exception {};
  Handle handle(store_);
  bool created = false;
  store_->OnPoint([&](std::string_view operation, const std::string& path) {
    if (created) throw Interrupt();
    created = operation == "CreateIfAbsent" && path.starts_with("log/");
  });
  EXPECT_THAT([&] { handle.Insert(Range(0, 3)); }, Refuses<CommitUnknown>("unknown"));
  store_->OnPoint([](std::string_view, const std::string&) {});
  EXPECT_EQ(Handle(store_).rows(), Range(0, 3));
}

TEST_P(LogTest, SkipsAFieldOfALaterRelease) {
  Handle(store_).Insert(Range(0, 3));
  const std::string sealed = Bytes(EntryPath(3));
  std::string payload(Unseal(kEntryMagic, sealed, "entry"));
  payload.pop_back();
  ByteWriter out(payload);
  out.Varint(99);
  out.String("something new");
  out.Varint(0);
  store_->Overwrite(EntryPath(3), Seal(kEntryMagic, payload));
  EXPECT_EQ(Handle(store_).rows(), Range(0, 3));
}

TEST_P(LogTest, RefusesWhatAnUnknownFeatureIsNeededFor) {
  Handle(store_).Insert(Range(0, 3));
  LogEntry entry = DecodeEntry(Bytes(EntryPath(3)), "entry", store_);
  entry.features.to_write = {"tiers"};
  store_->Overwrite(EntryPath(3), EncodeEntry(entry));
  Handle reader(store_);
  EXPECT_EQ(reader.rows(), Range(0, 3));
  EXPECT_THAT([&] { reader.Insert(Range(3, 4)); }, Refuses<BadInput>("'tiers'"));
  EXPECT_THAT([&] { reader.VacuumAll(); }, Refuses<BadInput>("'tiers'"));
  const Snapshot checkpointed = DecodeCheckpoint(EncodeCheckpoint(*reader.database.LastSeen()), "checkpoint", store_);
  EXPECT_EQ(checkpointed.features.to_write, entry.features.to_write);
  entry.features.to_read = {"ciphers"};
  store_->Overwrite(EntryPath(3), EncodeEntry(entry));
  EXPECT_THAT([&] { Handle reopened(store_); }, Refuses<BadInput>("'ciphers'"));
}

TEST_P(LogTest, KeepsEveryFieldOfAPart) {
  TableSchema schema = Schema();
  schema.partition_key = {kGroup};
  AddIndex(schema, IndexType::kGlobalPoint, kValue);
  Handle writer(store_, schema);
  writer.Insert(Range(1, 30, 3));
  EXPECT_EQ(Handle(store_).table()->parts.front().part->info(), writer.table()->parts.front().part->info());
}

TEST_P(LogTest, TwoReservationsOfACounterNeverOverlap) {
  Handle first(store_);
  Handle second(store_);
  Counters mine(first.database);
  Counters theirs(second.database);
  uint64_t raced = 0;
  Before(*store_, "CreateIfAbsent", "log/", [&] { raced = theirs.Draw("c"); });
  EXPECT_EQ(mine.Draw("c"), 1);
  EXPECT_EQ(raced, 0);
}

TEST_P(LogTest, RefusesANewerFormat) {
  const Handle writer(store_);
  std::string bytes = Bytes(EntryPath(2));
  bytes.resize(bytes.size() - sizeof(uint64_t));
  bytes[kEntryMagic.size()] = kLogFormatVersion + 1;
  ByteWriter(bytes).Fixed(HashBytes(bytes));
  store_->Overwrite(EntryPath(2), bytes);
  EXPECT_THAT([&] { Handle reopened(store_); }, Refuses<BadInput>("needs a newer Lamella"));
}

TEST_P(LogTest, ReadOnlyWritesNothing) {
  EXPECT_THAT([&] { Database none(store_, {.read_only = true}); }, Refuses<BadInput>("no Lamella database"));
  Handle(store_).Insert(Range(0, 3));
  Handle reader(store_, Schema(), {.read_only = true});
  EXPECT_EQ(reader.rows(), Range(0, 3));
  reader.Run([](Transaction&) {});
  EXPECT_THAT([&] { reader.Insert(Range(3, 4)); }, Refuses<BadInput>("read-only"));
  EXPECT_THAT([&] { reader.Delete(KeyIs(1)); }, Refuses<BadInput>("read-only"));
  EXPECT_THAT([&] { reader.Merge(); }, Refuses<BadInput>("read-only"));
  EXPECT_THAT([&] { reader.VacuumAll(); }, Refuses<BadInput>("read-only"));
}

}  // namespace
}  // namespace lamella::sample
