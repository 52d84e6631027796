#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "table/schema.h"

namespace lamella {

constexpr size_t kMaxColumns = 10000;
constexpr size_t kMaxKeyColumns = 64;
constexpr size_t kMaxIndexes = 1000;
constexpr uint32_t kMaxBuckets = 65536;
constexpr uint32_t kMaxGranuleRows = uint32_t{1} << 20;
constexpr size_t kMaxValueBytes = size_t{256} << 20;

/// Throws BadInput, naming the cause, if the definition contradicts itself or passes a limit.
void ValidateSchema(const TableSchema& schema);

/// The values as a tablet holds them. Throws BadInput unless there is one for each column of the partition key.
std::vector<NullableScalar> CanonicalPartition(const TableSchema& schema, std::vector<NullableScalar> values);

/// Whether the two agree on where a row lies, and on which rows are versions of each other.
bool HaveSameRowLayout(const TableSchema& one, const TableSchema& other);

}  // namespace lamella
