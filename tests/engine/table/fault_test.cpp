// Strikes every I/O point of every kind of write with every kind of fault.
#include "log/commit_log.h"
#include "table/support.h"

namespace lamella::sample {
namespace {

struct Scenario {
  std::string name;
  std::function<void(Handle&)> prepare;
  std::function<void(Handle&)> act;
};

/// What a user can tell of the table.
struct Observed {
  RowList rows;
  size_t columns = 0;

  explicit Observed(Handle& handle) : rows(handle.rows()), columns(handle.table()->schema->columns.size()) {}
  bool operator==(const Observed&) const = default;
};

void Nothing(Handle& /*handle*/) {}

std::vector<Scenario> Scenarios() {
  const auto insert = [](Handle& handle) { handle.Insert({{50, 0, 0, "a"}, {51, 0, 1, "b"}}); };
  const auto fill_log = [](Handle& handle) {
    while (handle.database.LastSeen()->version < 31) handle.Alter([](TableSchema&) {});
  };
  const auto add_index = [](Handle& handle) {
    handle.Alter([](TableSchema& schema) { AddIndex(schema, IndexType::kGlobalPoint, kValue); });
  };
  const auto update_across_merge = [](Handle& handle) {
    const auto transaction = handle.Begin();
    Delete(*transaction, handle.id, KeyIs(3));
    Insert(*transaction, handle.id, {{3, -1, 0, "updated"}});
    handle.Merge();
    transaction->Commit(handle.io);
  };
  return {
      {"insert", add_index, insert},
      {"merge", Nothing, [](Handle& handle) { handle.Merge(); }},
      {"delete", Nothing, [](Handle& handle) { handle.Delete([](const Row& row) { return row.key % 4 == 0; }); }},
      {"update_across_merge", Nothing, update_across_merge},
      {"alter", Nothing, [](Handle& handle) { handle.Alter([](TableSchema& schema) { AddColumn(schema, {}); }); }},
      {"checkpoint", fill_log, [](Handle& handle) { handle.Run([&](Transaction& all) { all.Truncate(handle.id); }); }},
      {"build_index", add_index, [](Handle& handle) { BuildIndex(handle.database, handle.id, 0, {.threads = 1}); }},
      {"vacuum", [](Handle& handle) { handle.Merge(); }, [](Handle& handle) { handle.VacuumAll(); }},
  };
}

enum class Outcome : uint8_t { kAcknowledged, kFailed, kUnknown };

Outcome Attempt(const Scenario& scenario, Handle& handle) {
  try {
    scenario.act(handle);
    return Outcome::kAcknowledged;
  } catch (const CommitUnknown&) {
    return Outcome::kUnknown;
  } catch (const IoError&) {
    return Outcome::kFailed;
  } catch (const DamagedData&) {
    return Outcome::kFailed;
  }
}

/// The table can be checked, cleaned up and written to, and clean-up leaves exactly its files.
void ExpectUsable(Handle& handle, const Observed& state) {
  EXPECT_THAT(CheckTable(handle.database, *handle.table(), {.threads = 1}), testing::IsEmpty());
  handle.VacuumAll();
  std::set<std::string> needed;
  for (const TableFile& file : FilesOf(*handle.table())) needed.insert(file.path);
  EXPECT_EQ(handle.FilesIn("data"), needed.size());
  handle.Insert(Range(99, 100));
  EXPECT_EQ(Without(handle.rows(), KeyIs(99)), state.rows);
}

void Sweep(const Scenario& scenario, const FaultyStore& start, Fault fault) {
  Handle sound(start.Clone());
  const Observed before(sound);
  scenario.act(sound);
  const Observed after(sound);
  for (uint64_t point = 0;; ++point) {
    SCOPED_TRACE(scenario.name + ", fault " + std::to_string(static_cast<int>(fault)) + ", point " +
                 std::to_string(point));
    const auto store = start.Clone();
    Handle handle(store);
    store->Inject(fault, point);
    const Outcome outcome = Attempt(scenario, handle);
    if (!store->Heal()) {
      EXPECT_EQ(outcome, Outcome::kAcknowledged);
      EXPECT_GT(point, 2);
      return;
    }
    Handle reopened(store);
    const Observed state(reopened);
    ASSERT_TRUE((state == after && outcome != Outcome::kFailed) ||
                (state == before && outcome != Outcome::kAcknowledged));
    // Unless the power failed, the handle that saw the fault goes on working.
    ExpectUsable(fault == Fault::kCrash ? reopened : handle, state);
  }
}

class FaultTest : public testing::TestWithParam<Scenario> {
 protected:
  static std::shared_ptr<FaultyStore> Prepared(bool remote) {
    TableSchema schema = Schema();
    schema.partition_key = {kGroup};
    auto store = std::make_shared<FaultyStore>(remote);
    Handle handle(store, schema);
    handle.Insert(Range(0, 12, 6));
    handle.Insert(Range(3, 12, 6));
    GetParam().prepare(handle);
    return store;
  }
};

INSTANTIATE_TEST_SUITE_P(Every, FaultTest, testing::ValuesIn(Scenarios()),
                         [](const auto& test) { return test.param.name; });

TEST_P(FaultTest, LeavesTheTableWholeBeforeOrAfter) {
  const auto local = Prepared(false);
  for (const Fault fault : {Fault::kFail, Fault::kLostReply, Fault::kCutShort, Fault::kDiskFull, Fault::kCrash}) {
    Sweep(GetParam(), *local, fault);
  }
  Sweep(GetParam(), *Prepared(true), Fault::kLostReply);
}

}  // namespace
}  // namespace lamella::sample
