#include "write/insert_batches.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/cancel.h"
#include "base/executor.h"
#include "log/commit_log.h"
#include "table/schema_rules.h"
#include "write/database.h"
#include "write/inserter.h"

namespace lamella {
namespace {

/// Under load, a batch waits for more inserts until none has come for a moment, and at most for `kLongestGathering`.
/// Fewer and larger parts save far more merging than the wait costs.
constexpr std::chrono::milliseconds kQuietMoment(15);
constexpr std::chrono::milliseconds kLongestGathering(200);
constexpr size_t kLargestBatchBytes = size_t{32} << 20;
/// Senders bring a new token with each request, so a table cannot keep them all.
constexpr std::chrono::microseconds kLifeOfToken = std::chrono::hours(24);

UsedToken TokenFor(const BatchedRows& rows) {
  const TableSchema& schema = *rows.table->schema;
  const std::vector<const ColumnSchema*> stored = StoredColumns(schema);
  std::vector<const Column*> key;
  key.reserve(schema.partition_key.size());
  for (const ColumnId id : schema.partition_key) {
    key.push_back(&rows.columns[std::ranges::find(stored, id, &ColumnSchema::id) - stored.begin()]);
  }
  UsedToken token{.expires = NowMicros() + kLifeOfToken.count()};
  for (size_t row = 0; row < rows.columns.front().size(); ++row) {
    Partition partition;
    for (const Column* column : key) partition.push_back(column->Get(row));
    token.AddPartition(CanonicalPartition(schema, std::move(partition)));
  }
  return token;
}

}  // namespace

void InsertBatches::Commit(const BatchedRows& rows) {
  const CancelScope scope(NeverCancel);
  Member member{.rows = &rows};
  std::unique_lock lock(mutex_);
  Lane& lane = lanes_[rows.table->id];
  lane.waiting.push_back(&member);
  lane.last_arrival = std::chrono::steady_clock::now();
  while (true) {
    changed_.Wait(lock, [&] { return member.is_done || !lane.is_writing; });
    if (member.is_done) break;
    lane.is_writing = true;
    const std::vector<Member*> batch = Gather(lane, lock);
    lock.unlock();
    Write(batch);
    lock.lock();
    for (Member* written : batch) written->is_done = true;
    lane.is_writing = false;
    changed_.NotifyAll();
  }
  if (member.error) std::rethrow_exception(member.error);
}

std::vector<InsertBatches::Member*> InsertBatches::Gather(Lane& lane, std::unique_lock<Mutex>& lock) {
  const auto latest = std::chrono::steady_clock::now() + kLongestGathering;
  // A lone sender never waits.
  while (lane.was_shared || lane.waiting.size() > 1) {
    const auto left = std::min(lane.last_arrival + kQuietMoment, latest) - std::chrono::steady_clock::now();
    if (left.count() <= 0) break;
    changed_.WaitFor(lock, left, [] { return false; });
  }
  std::vector<Member*> batch;
  for (size_t bytes = 0; !lane.waiting.empty() && bytes < kLargestBatchBytes; lane.waiting.pop_front()) {
    bytes += batch.emplace_back(lane.waiting.front())->rows->bytes;
  }
  lane.was_shared = batch.size() > 1;
  return batch;
}

void InsertBatches::Write(std::span<Member* const> batch) noexcept {
  const auto fail = [&] {
    for (Member* member : batch) member->error = std::current_exception();
  };
  try {
    WriteTogether(batch);
  } catch (const IoError&) {
    // The store would fail each of them too, and after CommitUnknown none may be written again.
    fail();
  } catch (...) {
    if (batch.size() == 1) return fail();
    for (size_t position = 0; position < batch.size(); ++position) Write(batch.subspan(position, 1));
  }
}

void InsertBatches::WriteTogether(std::span<Member* const> batch) {
  IoContext io;
  const auto transaction = database_.Begin(io);
  const auto table = transaction->View()->GetTable(batch.front()->rows->table->id);
  Inserter inserter(*transaction, table->id, {.threads = ThreadsOf(Executor::kWork) + 1});
  std::set<std::string_view> tokens;
  for (const Member* member : batch) {
    const BatchedRows& rows = *member->rows;
    if (rows.table->defined_at != table->defined_at) throw Conflict("table " + table->name + " was altered meanwhile");
    if (!rows.token.empty()) {
      if (table->tokens.Find(rows.token) != nullptr || !tokens.insert(rows.token).second) continue;
      transaction->PutToken(table->id, rows.token, TokenFor(rows));
    }
    inserter.Append(rows.columns);
  }
  inserter.Finish();
  transaction->NoteStatement("INSERT");
  transaction->Commit(io);
}

}  // namespace lamella
