// A table's definition. SQL text in it is the adapter's: the engine keeps it, and reads only the shapes of types.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "column/scalar.h"
#include "encoding/encoder.h"
#include "index/index_spec.h"
#include "part/tree/column_path.h"

namespace lamella {

/// The ids of paths begin here.
constexpr ColumnId kFirstPathColumn = ColumnId{1} << 30;

enum class ColumnRole : uint8_t {
  kOrdinary,
  kMaterialized,  ///< Always computed from `expression` on writing, and stored.
  kAlias,         ///< Computed from `expression` on reading. Not stored.
  kExpression,    ///< Hidden: a stored key, partition, index or TTL expression. Older parts may lack it.
};

struct ColumnSchema {
  ColumnId id = 0;
  /// For kExpression, the expression as people read it.
  std::string name;
  Kind kind = Kind::kInteger;
  ColumnRole role = ColumnRole::kOrdinary;
  std::string sql_type;
  bool not_null = false;
  /// The default of an ordinary column, or what computes any other.
  std::string expression;
  /// The columns that `expression` reads.
  std::vector<ColumnId> sources;
  /// The value in parts that are older than the column.
  NullableScalar fill;
  Codec codec;
  /// More facts for the adapter: the comment, clauses without effect.
  std::map<std::string, std::string> notes;

  /// Set for a column that one scan has added to its own copy of the schema. It is never stored.
  std::shared_ptr<const ColumnPath> path;

  ColumnRef ref() const { return path ? ColumnRef(*path) : ColumnRef(id); }
  bool operator==(const ColumnSchema&) const = default;
};

/// ReplacingMergeTree: of rows with one sort key, the greatest version wins, and then the latest written.
struct Replacing {
  std::optional<ColumnId> version;
  std::optional<ColumnId> is_deleted;

  bool operator==(const Replacing&) const = default;
};

struct TableSettings {
  uint32_t index_granularity = 8192;
  uint64_t index_granularity_bytes = uint64_t{10} << 20;
  /// Unset: 10 MiB on a disk, and never on a remote store.
  std::optional<uint64_t> min_bytes_for_wide_part;
  /// A part with fewer rows may go into a pack.
  uint32_t min_rows_for_full_part_storage = 8192;
  double global_point_fpp = 0.0001;
  uint32_t max_partitions_per_insert = 10000;
  /// Expired rows go only when their whole part has expired.
  bool ttl_only_drop_parts = false;
  /// How long queries may reuse a listing of the table's lake.
  uint32_t listing_cache_seconds = 0;

  bool operator==(const TableSettings&) const = default;
};

struct TableSchema {
  /// The columns that users see, in their order, with the hidden ones anywhere among them.
  std::vector<ColumnSchema> columns;
  std::vector<KeyColumn> sort_key;
  /// How many of `sort_key`'s columns the primary index holds.
  size_t primary_key_size = 0;
  /// Rows follow the Z-order curve over `sort_key`'s columns, and there is no primary index.
  bool zorder = false;
  std::vector<ColumnId> partition_key;
  std::vector<ColumnId> bucket_key;
  uint32_t buckets = 1;
  std::vector<IndexSpec> indexes;
  std::optional<Replacing> replacing;
  /// A column that holds when each row expires, in microseconds since 1970 UTC. NULL never expires.
  std::optional<ColumnId> expires_at;
  TableSettings settings;
  /// The zone in which stored expressions are computed.
  std::string time_zone;
  /// More facts for the adapter: the comment, checks, clauses without effect.
  std::map<std::string, std::string> notes;
  ColumnId next_column_id = 0;
  IndexId next_index_id = 0;
  /// The pattern of the Parquet files that hold the rows. Empty if the table stores its own.
  std::string lake;

  bool is_lake() const { return !lake.empty(); }

  /// Null if there is none.
  const ColumnSchema* FindColumn(ColumnId id) const {
    for (const ColumnSchema& column : columns) {
      if (column.id == id) return &column;
    }
    return nullptr;
  }

  /// Also for an id that is not in the schema.
  ColumnRef RefOf(ColumnId id) const {
    const ColumnSchema* column = id >= kFirstPathColumn ? FindColumn(id) : nullptr;
    return column != nullptr ? column->ref() : ColumnRef(id);
  }

  bool operator==(const TableSchema&) const = default;
};

}  // namespace lamella
