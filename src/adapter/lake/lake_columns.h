// The columns of a lake: those of its files, united by name, and the keys of its Hive folders.
#pragma once

#include "adapter/catalog/schema_editor.h"
#include "adapter/lake/parquet.h"

namespace lamella::adapter {

/// A file's own columns, in a form that a table's notes can keep.
std::string SignatureOf(const ParquetFooter& footer);
std::vector<std::string> NamesIn(std::string_view signature);

using NamedTypes = std::vector<std::pair<std::string, LogicalType>>;

/// The keys that every file has in its path, or none, with the types that `read_parquet` would give them.
NamedTypes HiveKeysOf(ClientContext& context, std::span<const LakeFile> files);

/// The columns that `read_parquet` would give with `union_by_name`. The signatures are in the order of the files.
NamedTypes UniteColumns(ClientContext& context, SchemaCatalogEntry& schema, std::span<const std::string> signatures,
                        const NamedTypes& hive_keys);

/// Gives the table just these columns. One whose type has changed is a new column. An index that no longer fits is set
/// aside, and comes back once it fits again.
void FollowColumns(ClientContext& context, SchemaCatalogEntry& schema, TableSchema& table, ColumnTypes& types,
                   const NamedTypes& columns);

/// The time zone in which a file's values are cast to the column's type. It is never the session's, because indexes
/// must agree with every later read.
std::string ZoneOfCasts(const TableSchema& table, const ColumnSchema& column);

}  // namespace lamella::adapter
