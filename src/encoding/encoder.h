#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "column/column.h"

namespace lamella {

/// Anything but kAuto is binding. kZstd and kLz4 compress whole blocks, which gives up random access.
struct Codec {
  enum class Method : uint8_t { kAuto, kNone, kLz4, kZstd };

  Method method = Method::kAuto;
  int level = 0;

  bool operator==(const Codec&) const = default;
};

/// Encodes one column of one part, a granule at a time, choosing each block's encoding from its data.
class ColumnEncoder {
 public:
  /// No column can use more for its dictionary and symbol tables.
  static constexpr size_t kMostCodebookBytes = size_t{8} << 20;

  /// What it keeps from one granule to the next stays within about `memory_bytes`. With little, strings compress less.
  /// With `item_kind`, the values are lists of such items.
  ColumnEncoder(Kind kind, Codec codec, size_t memory_bytes = kMostCodebookBytes,
                std::optional<Kind> item_kind = std::nullopt);
  ColumnEncoder(ColumnEncoder&&) noexcept;
  ColumnEncoder& operator=(ColumnEncoder&&) noexcept;
  ~ColumnEncoder();

  /// Shows the granules that `Encode` gets next, and about how many rows the part will have, so that what the blocks
  /// share is chosen from more than one of them. Optional, and cheap when there is nothing to learn.
  void Preview(std::span<const Column* const> granules, uint64_t part_rows);
  std::string Encode(const Column& granule);
  /// A granule of `rows` rows, of which those `present` hold `values` in turn, and the rest are NULL. In a column of
  /// bytes, `values` may be the integers that `AsSpelledNumbers` gave.
  std::string Encode(const Column& values, Rows present, uint32_t rows);
  /// The integers that `strings`, which have no NULL, spell exactly. Empty unless all do, and the codec allows it.
  std::optional<Column> AsSpelledNumbers(const Column& strings) const;
  /// A block of any count of rows that all hold `value`.
  static std::string EncodeConstant(const Scalar& value);

  /// The codebook, which may be empty.
  std::string Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lamella
