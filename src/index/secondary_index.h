// Skip indexes and the global point index. Each is one self-validating file for each part, and a descriptor in the log.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "column/column.h"
#include "index/granule_range.h"
#include "index/index_descriptor.h"
#include "index/index_file.h"
#include "index/index_spec.h"
#include "index/sectors.h"
#include "store/store.h"

namespace lamella {

class IndexProbe;

/// As DDL spells it: `minmax`, `set`, `bloom_filter`, `ngrambf_v1`, `tokenbf_v1` or `global_point`.
std::string_view IndexTypeName(IndexType type);
/// Ignores case. Throws BadInput, listing the types.
IndexType ParseIndexType(std::string_view name);
/// The type with its arguments: `set(100)`.
std::string DescribeIndexType(const IndexSpec& spec);
/// Throws BadInput, naming the index, unless its arguments and granularity suit its type, and its type its column.
void ValidateIndex(const IndexSpec& spec);

/// Writes one index of one part, in bounded memory. One thread's at a time.
class IndexBuilder {
 public:
  virtual ~IndexBuilder() = default;

  /// Takes the next granule of the indexed column.
  virtual void Add(const Column& granule) = 0;
  /// On return the file is durable.
  virtual IndexDescriptor Finish() = 0;
};

/// No builder can use more.
constexpr uint64_t kMostIndexBuilderBytes = uint64_t{512} << 20;

/// The file is created only when there is something to write, for most parts in `Finish`. `store` must outlive the
/// builder. `tablet_fpp` is the table's `global_point_fpp`. It writes a segment whenever it holds about `memory_bytes`.
std::unique_ptr<IndexBuilder> MakeIndexBuilder(const IndexSpec& spec, double tablet_fpp, Store& store, std::string path,
                                               uint64_t memory_bytes = kMostIndexBuilderBytes);
/// About how much of `memory_bytes` such a builder will use for so many rows, whose values have `value_bytes`.
uint64_t IndexBuilderBytes(const IndexSpec& spec, uint64_t rows, uint64_t value_bytes, uint64_t memory_bytes);

/// Where a global point index may hold a probe's values.
struct PointHits {
  Sectors SectorsOf(uint32_t granule) const;
  /// In a part of so many granules.
  GranuleRanges Ranges(uint32_t part_granules) const;

  /// Ascending.
  std::vector<PointHit> granules;
  /// Any granule from this one on may hold them anywhere.
  uint32_t all_from = UINT32_MAX;
};

/// One index of one part. It reads and checks only the records that a lookup needs, and caches them.
/// Thread-safe.
class SecondaryIndex {
 public:
  SecondaryIndex(const IndexDescriptor& descriptor, std::shared_ptr<Store> store, std::string path)
      : file_(descriptor, std::move(store), std::move(path)) {}

  const IndexFile& file() const { return file_; }
  const IndexDescriptor& descriptor() const { return file_.descriptor(); }
  /// Whether a lookup makes no remote request.
  bool IsAtHand() const { return file_.IsAtHand(); }
  /// The granules that may pass the probe's test, which must be `usable()`. Empty if the file is missing, damaged or of
  /// a newer format.
  std::optional<GranuleRanges> Lookup(const IndexProbe& probe, IoContext& io) const;
  /// The same in more detail, for a global point index.
  std::optional<PointHits> Locate(const IndexProbe& probe, IoContext& io) const;

 private:
  IndexFile file_;
};

/// Sets `misses[i]` if the global point index `indexes[i]` holds none of the probe's values, as far as that can be told
/// from memory. An index may be null; all are of one database. It is several times as fast as a `Lookup` in each,
/// because the waits overlap.
void FindPointMisses(std::span<const SecondaryIndex* const> indexes, const IndexProbe& probe,
                     std::span<uint8_t> misses);

/// Does no I/O and never fails: what is wrong shows in `Lookup`. Keep the result with the part.
std::unique_ptr<const SecondaryIndex> OpenIndex(const IndexDescriptor& descriptor, std::shared_ptr<Store> store,
                                                std::string path);

/// The false-positive rate allowed to a part of `rows` rows, so that any 64 parts stay within `tablet_fpp`. A tablet's
/// real rate is the sum of its parts' `IndexDescriptor::false_positive_rate`.
double PointIndexBudget(double tablet_fpp, uint64_t rows);

}  // namespace lamella
