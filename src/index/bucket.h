// Which hash bucket a row belongs to. Stored tables depend on these exact functions.
#pragma once

#include <cstdint>
#include <span>

#include "column/column.h"

namespace lamella {

/// What a NULL contributes in place of a `HashValue`.
constexpr uint64_t kNullBucketHash = 0x6C616D656C6C61;

/// Folds in the next column of the distribution key. Start from zero.
constexpr uint64_t ExtendBucketHash(uint64_t so_far, uint64_t value_hash) { return HashNumber(so_far + value_hash); }

constexpr uint32_t BucketOfHash(uint64_t hash, uint32_t buckets) {
  return static_cast<uint32_t>(ScaleHash(hash, buckets));
}

inline uint32_t BucketOfRow(std::span<const Column* const> bucket_key, size_t row, uint32_t buckets) {
  uint64_t hash = 0;
  for (const Column* column : bucket_key) {
    hash = ExtendBucketHash(hash, column->IsNull(row) ? kNullBucketHash : column->Hash(row));
  }
  return BucketOfHash(hash, buckets);
}

}  // namespace lamella
