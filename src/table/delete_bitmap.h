#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "table/attachment.h"
#include "table/table.h"

namespace lamella {

/// All the deleted rows of one part at one version. Thread-safe.
class DeleteBitmap {
 public:
  /// `stored` is unset until a commit saves the mask.
  explicit DeleteBitmap(RowMask mask, std::optional<Attachment> stored = std::nullopt)
      : stored_(std::move(stored)), mask_(std::move(mask)), loaded_(true) {}
  explicit DeleteBitmap(Attachment stored) : stored_(std::move(stored)) {}

  const std::optional<Attachment>& stored() const { return stored_; }
  /// `owner` is the part that has this bitmap.
  const RowMask& Mask(const TablePart& owner, IoContext& io) const;

 private:
  const std::optional<Attachment> stored_;
  mutable std::mutex mutex_;
  mutable std::optional<RowMask> mask_;
  mutable std::atomic<bool> loaded_ = false;
};

/// The part with `rows` deleted too. The new bitmap is not saved yet.
TablePart WithDeleted(TablePart part, RowMask rows, IoContext& io);

/// The rows that are live in `before` and deleted in `after`, a later version of the part.
RowMask DeletedSince(const TablePart& before, const TablePart& after, IoContext& io);

}  // namespace lamella
