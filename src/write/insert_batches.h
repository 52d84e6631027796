#pragma once

#include <chrono>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "column/column.h"
#include "table/table.h"

namespace lamella {

class Database;

/// One insert's rows, made and checked for one definition of their table.
struct BatchedRows {
  std::shared_ptr<const Table> table;
  /// As for `Inserter::Append`.
  std::vector<Column> columns;
  size_t bytes = 0;
  /// Empty if the insert has none.
  std::string token;
};

/// Writes the rows of inserts that arrive together as one part in each tablet, with one commit. Thread-safe.
class InsertBatches {
 public:
  explicit InsertBatches(Database& database) : database_(database) {}

  /// Returns when the rows are durable, or at once if the table has had their token. It cannot be cancelled. It throws
  /// as `Transaction::Commit` does, but never for the fault of another insert.
  void Commit(const BatchedRows& rows);

 private:
  struct Member {
    const BatchedRows* rows = nullptr;
    bool is_done = false;
    std::exception_ptr error;
  };

  struct Lane {
    std::deque<Member*> waiting;
    std::chrono::steady_clock::time_point last_arrival;
    bool is_writing = false;
    bool was_shared = false;
  };

  std::vector<Member*> Gather(Lane& lane, std::unique_lock<Mutex>& lock);
  /// Sets the error of each member that fails.
  void Write(std::span<Member* const> batch) noexcept;
  void WriteTogether(std::span<Member* const> batch);

  Database& database_;
  Mutex mutex_;
  Signal changed_;
  std::map<TableId, Lane> lanes_;
};

}  // namespace lamella
