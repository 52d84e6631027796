#include "adapter/write/ordered_rows.h"

#include "adapter/memory.h"
#include "column/copy.h"

namespace lamella::adapter {
namespace {

constexpr size_t kMostWaitingBytes = size_t{128} << 20;
constexpr uint64_t kWaitingShare = 32;

}  // namespace

OrderedRows::OrderedRows(ClientContext& context, RowWriter& writer)
    : writer_(writer), account_(MemoryAccountOf(context)), reserved_(*account_, MemoryUse::kInserts) {}

bool OrderedRows::IsFullFor(idx_t batch) {
  const std::scoped_lock lock(mutex_);
  const size_t most = std::min<size_t>(kMostWaitingBytes, account_->Share(kWaitingShare));
  return batch > earliest_ && (bytes_ > most || (bytes_ > reserved_.bytes() && !reserved_.TryResize(most)));
}

void OrderedRows::Append(idx_t batch, std::span<const Column> columns) {
  if (std::unique_lock lock(mutex_); batch <= earliest_) {
    lock.unlock();
    const std::scoped_lock writing(writing_);
    WriteDue();
    writer_.Append(0, columns, {});
    return;
  }
  Piece piece;
  for (const Column& column : columns) {
    piece.bytes += AppendCopies(column, Rows::Run(0, column.size()), piece.columns.emplace_back(column.kind()));
  }
  const std::scoped_lock lock(mutex_);
  bytes_ += piece.bytes;
  waiting_.emplace(batch, std::move(piece));
}

void OrderedRows::Advance(idx_t earliest) {
  if (const std::scoped_lock lock(mutex_); std::exchange(earliest_, std::max(earliest_, earliest)) >= earliest) return;
  const std::scoped_lock writing(writing_);
  WriteDue();
}

void OrderedRows::WriteDue() {
  for (std::unique_lock lock(mutex_); !waiting_.empty() && waiting_.begin()->first <= earliest_; lock.lock()) {
    const Piece piece = std::move(waiting_.extract(waiting_.begin()).mapped());
    bytes_ -= piece.bytes;
    lock.unlock();
    writer_.Append(0, piece.columns, {});
  }
}

}  // namespace lamella::adapter
