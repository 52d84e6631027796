#include <latch>
#include <thread>

#include "base/parallel.h"
#include "table/support.h"
#include "write/insert_batches.h"

namespace lamella::sample {
namespace {

constexpr size_t kWriters = 6;

TableSchema IndexedByGroup() {
  TableSchema schema = Schema();
  schema.partition_key = {kGroup};
  AddIndex(schema, IndexType::kGlobalPoint, kValue);
  AddIndex(schema, IndexType::kMinMax, kText);
  return schema;
}

RowList RowsOf(size_t writer) {
  return Range(static_cast<int64_t>(writer) * 10, static_cast<int64_t>(writer + 1) * 10);
}

class SmallWritesTest : public OnBothStores {
 protected:
  /// Runs each writer on a thread of its own, on a store so slow that they meet. Returns how many commits they made.
  Version Together(const std::function<void(size_t)>& write) {
    const Version before = handle_.database.Latest(handle_.io)->version;
    store_->OnPoint([](std::string_view operation, const std::string& /*path*/) {
      if (operation == "CreateIfAbsent") std::this_thread::sleep_for(std::chrono::milliseconds(100));
    });
    {
      std::vector<std::jthread> threads;
      threads.reserve(kWriters);
      for (size_t writer = 0; writer < kWriters; ++writer) threads.emplace_back(write, writer);
    }
    store_->OnPoint(nullptr);
    return handle_.database.Latest(handle_.io)->version - before;
  }

  BatchedRows Batched(const RowList& rows, std::string token = "") {
    const auto table = handle_.table();
    return {.table = table, .columns = ColumnsOf(rows, *table->schema), .token = std::move(token)};
  }

  Handle handle_{store_, IndexedByGroup()};
};
INSTANTIATE_TEST_SUITE_P(Remote, SmallWritesTest, testing::Bool());

TEST_P(SmallWritesTest, ASmallPartIsOneFileAndARemoteCommitsPartsShareIt) {
  handle_.Insert(Range(0, 30));
  EXPECT_EQ(handle_.parts(), 3);
  EXPECT_EQ(handle_.FilesIn("data"), GetParam() ? 1 : 3);
  EXPECT_EQ(Handle(store_).rows(), Range(0, 30));
  EXPECT_THAT(CheckTable(handle_.database, *handle_.table()), testing::IsEmpty());
}

TEST_P(SmallWritesTest, APackStaysUntilItsLastPartGoes) {
  handle_.Insert(Range(0, 30));
  for (int64_t group = 0; group < 3; ++group) {
    EXPECT_EQ(Handle(store_).rows(), Without(Range(0, 30), [&](const Row& row) { return row.group < group; }));
    handle_.Run([&](Transaction& transaction) { transaction.DropPartition(handle_.id, {Scalar(group)}); });
    handle_.VacuumAll();
  }
  EXPECT_EQ(handle_.FilesIn("data"), 0);
}

TEST_P(SmallWritesTest, DamageAnywhereInAPackIsFoundAndChangesNoRow) {
  handle_.Insert(Range(0, 12));
  const std::string path = FilesOf(*handle_.table()).front().path;
  const std::string sound(store_->ReadAll(path, FileClass::kLog, handle_.io).view());
  for (size_t at = 0; at < sound.size(); at += 7) {
    std::string damaged = sound;
    damaged[at] ^= 4;
    store_->Overwrite(path, damaged);
    Handle reader(store_);
    EXPECT_THAT(CheckTable(reader.database, *reader.table()), testing::SizeIs(1)) << at;
    try {
      EXPECT_EQ(reader.rows(), Range(0, 12));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(path));
    }
  }
}

TEST_P(SmallWritesTest, CommitsThatArriveTogetherShareAnEntryAndFailAlone) {
  std::latch written(kWriters);
  std::atomic<size_t> conflicts = 0;
  const Version commits = Together([&](size_t writer) {
    IoContext io;
    const auto transaction = handle_.database.Begin(io);
    Insert(*transaction, handle_.id, RowsOf(std::max<size_t>(writer, 1) - 1));
    transaction->PutToken(handle_.id, std::to_string(std::max<size_t>(writer, 1)), {});
    written.arrive_and_wait();
    try {
      transaction->Commit(io);
    } catch (const Conflict&) {
      ++conflicts;
    }
  });
  EXPECT_EQ(conflicts, 1);
  EXPECT_LT(commits, kWriters - 1);
  EXPECT_EQ(Handle(store_).rows(), Range(0, (kWriters - 1) * 10));
}

TEST_P(SmallWritesTest, AfterAnyFaultEachSharedCommitIsWhatItsWriterWasTold) {
  for (const Fault fault : {Fault::kFail, Fault::kLostReply, Fault::kCrash}) {
    for (uint64_t point = 0; point < 12; ++point) {
      const auto store = store_->Clone();
      Handle handle(store);
      std::vector<std::unique_ptr<Transaction>> transactions;
      for (size_t writer = 0; writer < kWriters; ++writer) {
        Insert(*transactions.emplace_back(handle.Begin()), handle.id, RowsOf(writer));
      }
      store->OnPoint([](std::string_view /*operation*/, const std::string& /*path*/) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      });
      store->Inject(fault, point);
      std::vector<testing::Matcher<RowList>> told(kWriters, testing::IsEmpty());
      ParallelFor(Executor::kIo, kWriters, kWriters, [&](size_t writer) {
        try {
          IoContext io;
          transactions[writer]->Commit(io);
          told[writer] = RowsOf(writer);
        } catch (const CommitUnknown&) {
          told[writer] = testing::AnyOf(testing::IsEmpty(), RowsOf(writer));
        } catch (const IoError&) {
          told[writer] = testing::IsEmpty();
        }
      });
      store->Heal();
      const RowList rows = Handle(store).rows();
      for (size_t writer = 0; writer < kWriters; ++writer) {
        EXPECT_THAT(Without(rows, [&](const Row& row) { return std::cmp_not_equal(row.key / 10, writer); }),
                    told[writer]);
      }
    }
  }
}

TEST_P(SmallWritesTest, BatchedInsertsSharePartsAndATokenCountsOnce) {
  std::vector<BatchedRows> inserts;
  for (size_t writer = 0; writer < kWriters; ++writer)
    inserts.push_back(Batched(RowsOf(writer), std::to_string(writer)));
  inserts.back() = Batched(RowsOf(0), "0");
  const Version commits = Together([&](size_t writer) { handle_.database.batches().Commit(inserts[writer]); });
  EXPECT_LT(commits, kWriters - 1);
  EXPECT_EQ(handle_.parts(), 3 * commits);
  EXPECT_EQ(Handle(store_).rows(), Range(0, (kWriters - 1) * 10));
}

TEST_P(SmallWritesTest, ABatchedInsertForAnOldDefinitionFailsAlone) {
  std::vector<BatchedRows> inserts;
  inserts.push_back(Batched(RowsOf(kWriters)));
  handle_.Alter([](TableSchema& schema) { AddColumn(schema, {.name = "more"}); });
  for (size_t writer = 1; writer < kWriters; ++writer) inserts.push_back(Batched(RowsOf(writer)));
  std::swap(inserts.front(), inserts.back());
  Together([&](size_t writer) {
    const auto commit = [&] { handle_.database.batches().Commit(inserts[writer]); };
    if (writer + 1 < kWriters) return commit();
    EXPECT_THAT(commit, Refuses<Conflict>("altered"));
  });
  EXPECT_EQ(Handle(store_).rows(), Range(10, kWriters * 10));
}

}  // namespace
}  // namespace lamella::sample
