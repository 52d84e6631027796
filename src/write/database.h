#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "part/warm_up.h"
#include "store/store.h"
#include "table/snapshot.h"
#include "write/insert_batches.h"
#include "write/transaction.h"

namespace lamella {

/// What is fetched of each remote part as it appears.
enum class WarmUpScope : uint8_t { kNothing, kMetadata, kAll };

struct DatabaseOptions {
  bool read_only = false;
  /// Whether a `TendedDatabase` merges, expires and cleans up by itself.
  bool background = true;
  /// How long replaced files and old log entries are kept for other processes.
  std::chrono::microseconds grace_period = std::chrono::hours(1);
  WarmUpScope warm_up = WarmUpScope::kAll;
  /// Otherwise the warm-up waits until the handle has proved to be long-lived. See `Database::NoteQuery`.
  bool warm_up_at_once = false;
};

class CommitLog;
struct Registry;

/// One process's handle on a database. Any number of them, in any processes, may share a store. Thread-safe.
/// It must outlive its transactions. Snapshots, tables and parts may outlive it.
class Database {
 public:
  /// Creates the database if the store has none, unless read-only.
  explicit Database(std::shared_ptr<Store> store, DatabaseOptions options = {});
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database();

  /// Holds every commit that finished before the call. Microseconds on a disk, one request on a remote store.
  std::shared_ptr<const Snapshot> Latest(IoContext& io);
  /// The newest snapshot that this handle has seen. No I/O.
  std::shared_ptr<const Snapshot> LastSeen() const;
  /// Throws SnapshotExpired if the log no longer reaches back to `version`, and BadInput if it is yet to come.
  std::shared_ptr<const Snapshot> At(Version version, IoContext& io);

  /// Starts at `Latest`, or at `version`. This handle's clean-up spares what its open transactions can see.
  std::unique_ptr<Transaction> Begin(IoContext& io, std::optional<Version> version = std::nullopt);

  const std::shared_ptr<Store>& store() const { return store_; }
  WarmUp& warm_up() { return warm_up_; }
  /// Does nothing if it has started.
  void StartWarmUp();
  /// Call it when the query with this number reads a table. A process that asks many starts the warm-up.
  void NoteQuery(uint64_t query);
  const DatabaseOptions& options() const { return options_; }
  /// Throws BadInput if the database is read-only.
  void RequireWritable() const;

  // For this layer and upkeep.
  CommitLog& log() { return *log_; }
  InsertBatches& batches() { return batches_; }
  Registry& registry() { return *registry_; }
  /// Called after each commit of a transaction that began at `before`. It must not throw: the commit stands.
  virtual void AfterCommit(const Snapshot& /*before*/, std::span<const TableId> /*written*/, const CancelCheck&) {}

 private:
  std::shared_ptr<Store> store_;
  DatabaseOptions options_;
  WarmUp warm_up_;
  const std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
  std::atomic<uint64_t> last_query_ = 0;
  std::atomic<uint64_t> queries_ = 0;
  /// Set under the log's lock, so that each part is warmed up just once.
  std::atomic<bool> is_warming_up_;
  std::unique_ptr<CommitLog> log_;
  std::unique_ptr<Registry> registry_;
  InsertBatches batches_{*this};
};

}  // namespace lamella
