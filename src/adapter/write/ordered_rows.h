#pragma once

#include "adapter/host.h"
#include "adapter/write/row_writer.h"
#include "base/memory_account.h"

namespace lamella::adapter {

/// Lets several threads make an insert's rows, and hands them to one writer in the order of DuckDB's batches. Rows wait
/// in memory until every earlier batch has ended. Thread-safe.
class OrderedRows {
 public:
  /// `writer` must outlive this.
  OrderedRows(ClientContext& context, RowWriter& writer);

  /// Whether a thread that is at `batch` has to wait until `Advance` has made room.
  bool IsFullFor(idx_t batch);
  void Append(idx_t batch, std::span<const Column> columns);
  /// Says that all batches before `earliest` have ended, and writes the rows whose turn has come.
  void Advance(idx_t earliest);

 private:
  struct Piece {
    std::vector<Column> columns;
    size_t bytes = 0;
  };

  /// Needs `writing_`.
  void WriteDue();

  RowWriter& writer_;
  const std::shared_ptr<MemoryAccount> account_;
  /// Taken before `mutex_`.
  std::mutex writing_;
  std::mutex mutex_;
  std::multimap<idx_t, Piece> waiting_;
  size_t bytes_ = 0;
  Reservation reserved_;
  idx_t earliest_ = 0;
};

}  // namespace lamella::adapter
