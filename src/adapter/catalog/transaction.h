#pragma once

#include "adapter/catalog/dependencies.h"
#include "adapter/errors.h"
#include "adapter/host.h"
#include "base/cancel.h"
#include "base/process.h"
#include "write/database.h"
#include "write/transaction.h"

namespace lamella::adapter {

class LamellaTransaction : public duckdb::Transaction {
 public:
  LamellaTransaction(TransactionManager& owner, ClientContext& client, Database& database,
                     std::optional<Version> version)
      : duckdb::Transaction(owner, client), database_(database), version_(version) {}

  /// Begins the transaction if this is its first use.
  static LamellaTransaction& Of(ClientContext& client, Catalog& catalog) {
    return Get(client, catalog).Cast<LamellaTransaction>();
  }

  /// The snapshot is taken at the first call, so a statement such as USE, which needs none, makes no request.
  lamella::Transaction& engine() {
    if (has_begun_) return *engine_;
    const std::scoped_lock lock(mutex_);
    if (!has_begun_) {
      IoContext io;
      engine_ = Guarded(*context.lock(), [&] { return database_.Begin(io, version_); });
      snapshot_requests_ = io.remote_requests.load();
      has_begun_ = true;
    }
    return *engine_;
  }

  std::shared_ptr<const Snapshot> View() { return engine().View(); }
  bool HasChanges() const { return has_begun_ && engine_->HasChanges(); }
  uint64_t TakeSnapshotRequests() { return snapshot_requests_.exchange(0); }

  /// The thread's `CancelScope` can end it.
  void Commit() {
    if (!has_begun_) return;
    if (generation_ != ProcessGeneration() && engine_->HasChanges()) {
      throw BadInput("the transaction began before this process was forked, so only the parent can commit it");
    }
    IoContext io{.check_cancel = CancelScope::Current()};
    engine_->Commit(io, CheckConcurrentDrops);
  }

  /// Runs `work` once the transaction has committed.
  void AfterCommit(std::function<void()> work) { after_commit_.push_back(std::move(work)); }
  const std::vector<std::function<void()>>& after_commit() const { return after_commit_; }

  /// DuckDB holds plain references to catalog entries until the transaction ends.
  CatalogEntry& Keep(const std::shared_ptr<CatalogEntry>& entry) {
    const std::scoped_lock lock(mutex_);
    entries_.insert(entry);
    return *entry;
  }

 private:
  const uint64_t generation_ = ProcessGeneration();
  Database& database_;
  const std::optional<Version> version_;
  std::atomic<bool> has_begun_ = false;
  std::unique_ptr<lamella::Transaction> engine_;
  std::atomic<uint64_t> snapshot_requests_ = 0;
  std::vector<std::function<void()>> after_commit_;
  std::mutex mutex_;
  std::set<std::shared_ptr<CatalogEntry>> entries_;
};

}  // namespace lamella::adapter
