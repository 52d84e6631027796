#include "table/schema_rules.h"

#include <algorithm>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>

#include "index/zorder.h"
#include "table/internal_columns.h"

namespace lamella {
namespace {

void RequireAtMost(size_t count, size_t limit, const std::string& what) {
  if (count > limit) {
    throw BadInput("a table can have at most " + std::to_string(limit) + " " + what + ", not " + std::to_string(count));
  }
}

class StoredColumnFinder {
 public:
  explicit StoredColumnFinder(const TableSchema& schema) {
    for (const ColumnSchema& column : schema.columns) {
      if (column.id >= std::min(schema.next_column_id, kFirstInternalColumn) ||
          !columns_.emplace(column.id, &column).second) {
        throw BadInput("column " + column.name + " has an id that is not its own");
      }
      if (column.fill && std::holds_alternative<std::string>(*column.fill) != (column.kind == Kind::kBytes)) {
        throw BadInput("the default of column " + column.name + " is of another type");
      }
    }
  }

  const ColumnSchema& Get(ColumnId id, const std::string& user) const {
    const auto found = columns_.find(id);
    if (found == columns_.end()) throw BadInput(user + " needs a column that the table would not have");
    if (found->second->role == ColumnRole::kAlias) {
      throw BadInput(user + " needs column " + found->second->name + ", which is not stored");
    }
    return *found->second;
  }

  void Require(ColumnId id, Kind kind, const std::string& user) const {
    const ColumnSchema& column = Get(id, user);
    if (column.kind != kind) throw BadInput(user + " cannot use the type of column " + column.name);
  }

 private:
  std::unordered_map<ColumnId, const ColumnSchema*> columns_;
};

void ValidateKeys(const TableSchema& schema, const StoredColumnFinder& columns) {
  RequireAtMost(schema.sort_key.size(), kMaxKeyColumns, "sort key columns");
  RequireAtMost(schema.partition_key.size(), kMaxKeyColumns, "partition key columns");
  RequireAtMost(schema.bucket_key.size(), kMaxKeyColumns, "bucket columns");
  RequireAtMost(schema.buckets, kMaxBuckets, "buckets");
  if (schema.buckets == 0) throw BadInput("BUCKETS must be at least 1");
  if (schema.primary_key_size > schema.sort_key.size()) throw BadInput("PRIMARY KEY must be a prefix of ORDER BY");
  if (schema.zorder) ValidateZOrder(schema.sort_key);
  for (const KeyColumn& key : schema.sort_key) columns.Require(key.column, key.kind, "the sort key");
  for (const ColumnId column : schema.partition_key) columns.Get(column, "the partition key");
  for (const ColumnId column : schema.bucket_key) columns.Get(column, "DISTRIBUTED BY");
}

void ValidateReplacing(const TableSchema& schema, const Replacing& replacing, const StoredColumnFinder& columns) {
  if (schema.zorder) throw BadInput("a ReplacingMergeTree cannot be ordered by zorder");
  if (schema.sort_key.empty()) throw BadInput("a ReplacingMergeTree needs ORDER BY, which says what rows are the same");
  for (const ColumnId column : schema.bucket_key) {
    if (std::ranges::find(schema.sort_key, column, &KeyColumn::column) == schema.sort_key.end()) {
      throw BadInput("bucket column " + columns.Get(column, "DISTRIBUTED BY").name +
                     " of a ReplacingMergeTree must be in the sort key");
    }
  }
  if (replacing.version) columns.Get(*replacing.version, "ReplacingMergeTree's version");
  if (replacing.is_deleted) columns.Require(*replacing.is_deleted, Kind::kInteger, "ReplacingMergeTree's is_deleted");
}

/// Whoever writes a lake's files obeys no rule of the table's.
void ValidateLake(const TableSchema& schema) {
  const auto refuse = [](const std::string& what) {
    throw BadInput("a table of ENGINE = Parquet cannot have " + what);
  };
  if (!schema.sort_key.empty()) refuse("ORDER BY or PRIMARY KEY");
  if (!schema.bucket_key.empty()) refuse("DISTRIBUTED BY");
  if (schema.expires_at) refuse("a TTL");
  for (const ColumnSchema& column : schema.columns) {
    if (column.not_null) refuse("NOT NULL, as column " + column.name + " has");
    if (column.role <= ColumnRole::kMaterialized && !column.expression.empty()) {
      refuse("DEFAULT or MATERIALIZED, as column " + column.name + " has");
    }
  }
}

void ValidateSettings(const TableSettings& settings) {
  if (settings.index_granularity == 0 || settings.index_granularity > kMaxGranuleRows) {
    throw BadInput("index_granularity must be from 1 to " + std::to_string(kMaxGranuleRows));
  }
  const bool is_rate = settings.global_point_fpp > 0 && settings.global_point_fpp < 1;
  if (!is_rate) throw BadInput("global_point_fpp must be between 0 and 1");
}

}  // namespace

void ValidateSchema(const TableSchema& schema) {
  RequireAtMost(schema.columns.size(), kMaxColumns, "columns");
  RequireAtMost(schema.indexes.size(), kMaxIndexes, "indexes");
  if (std::ranges::all_of(schema.columns, [](const auto& column) { return column.role == ColumnRole::kAlias; })) {
    throw BadInput("a table needs a stored column");
  }
  const StoredColumnFinder columns(schema);
  ValidateKeys(schema, columns);
  ValidateSettings(schema.settings);
  if (schema.is_lake()) ValidateLake(schema);
  if (!schema.is_lake() && schema.settings.listing_cache_seconds > 0) {
    throw BadInput("listing_cache_seconds is a setting of ENGINE = Parquet");
  }
  if (schema.replacing) ValidateReplacing(schema, *schema.replacing, columns);
  if (schema.expires_at) columns.Require(*schema.expires_at, Kind::kInteger, "TTL");
  std::set<IndexId> index_ids;
  for (const IndexSpec& index : schema.indexes) {
    columns.Get(index.column, "index " + index.name);
    if (index.id >= schema.next_index_id || !index_ids.insert(index.id).second) {
      throw BadInput("index " + index.name + " has an id that is not its own");
    }
    if (index.granularity == 0) throw BadInput("the GRANULARITY of index " + index.name + " must be at least 1");
  }
}

std::vector<NullableScalar> CanonicalPartition(const TableSchema& schema, std::vector<NullableScalar> values) {
  if (values.size() != schema.partition_key.size()) {
    throw BadInput("the partition key has " + std::to_string(schema.partition_key.size()) + " values, not " +
                   std::to_string(values.size()));
  }
  for (size_t index = 0; index < values.size(); ++index) {
    NullableScalar& value = values[index];
    if (int64_t* number = value ? std::get_if<int64_t>(&*value) : nullptr) {
      *number = Canonical(schema.FindColumn(schema.partition_key[index])->kind, *number);
    }
  }
  return values;
}

bool HaveSameRowLayout(const TableSchema& one, const TableSchema& other) {
  const auto layout_of = [](const TableSchema& schema) {
    return std::tie(schema.sort_key, schema.primary_key_size, schema.zorder, schema.partition_key, schema.bucket_key,
                    schema.buckets, schema.replacing);
  };
  return layout_of(one) == layout_of(other);
}

}  // namespace lamella
