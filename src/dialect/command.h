// Lamella's own statements. The rewriter turns each into `CALL lamella_execute('<text>')`, and that table function
// reads its argument with `ParseCommand`. An ALTER of several actions becomes one call for each.
//
// Whatever DuckDB can say itself becomes a native statement instead: CREATE and DROP DATABASE (a schema), RENAME TABLE,
// ALTER … DELETE, UPDATE, DROP COLUMN, RENAME COLUMN and COMMENT, and an ADD or MODIFY COLUMN that has only a DuckDB
// type, NOT NULL and a default that reads no column.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "dialect/table_definition.h"

namespace lamella::dialect {

inline constexpr std::string_view kCommandFunction = "lamella_execute";

/// OPTIMIZE TABLE t [PARTITION p] [FINAL]
struct Optimize {
  bool final = false;
  /// As in DropPartition; empty for all.
  std::vector<std::string> partition;
};

/// CHECK TABLE t
struct CheckTable {};

/// VACUUM [t]. This is valid DuckDB SQL, so on a table or database of another kind it succeeds and does nothing.
struct Vacuum {};

/// BACKUP DATABASE [name] TO 'folder or s3://bucket/prefix'
struct Backup {
  /// Empty for the default one.
  std::string database;
  std::string target;
};

/// SYSTEM START | STOP MERGES [t]
struct SwitchMerges {
  bool on = false;
};

/// SYSTEM INDEX FILES t [SHARE number OF count]: what OPTIMIZE does for a lake, and nothing for another table.
struct IndexFiles {
  uint32_t share = 0;
  uint32_t shares = 1;
};

/// SHOW CREATE TABLE t
struct ShowCreateTable {};

/// ALTER TABLE t ADD INDEX, and CREATE INDEX with one of our index types.
struct AddIndex {
  IndexDefinition index;
  bool if_not_exists = false;
  /// CREATE INDEX covers the old parts too.
  bool build = false;
};

/// ALTER TABLE t DROP INDEX i, and DROP INDEX i ON t
struct DropIndex {
  std::string name;
  bool if_exists = false;
};

/// ALTER TABLE t MATERIALIZE INDEX i, and BUILD INDEX i ON t
struct BuildIndex {
  std::string name;
  bool if_exists = false;
};

/// ALTER TABLE t DROP PARTITION p
struct DropPartition {
  /// A constant expression for each expression of the partition key. A bare word or `ID 'x'` arrives as a string.
  std::vector<std::string> values;
  bool if_exists = false;
};

/// ALTER TABLE t DROP PART 'name'
struct DropPart {
  std::string name;
};

/// ALTER TABLE t MODIFY TTL e, and REMOVE TTL, which leaves `ttl` empty.
struct ModifyTtl {
  std::vector<TtlRule> ttl;
  /// Apply it to the existing rows now. `SETTINGS materialize_ttl_after_modify = 0` says not to.
  bool materialize = true;
};

/// ALTER TABLE t MATERIALIZE TTL: drop the expired rows now.
struct MaterializeTtl {};

/// ALTER TABLE t MODIFY SETTING a = 1, …
struct ModifySettings {
  Settings settings;
};

/// ALTER TABLE t ADD COLUMN c … [FIRST | AFTER d]
struct AddColumn {
  ColumnDefinition column;
  bool if_not_exists = false;
  bool first = false;
  /// Empty if not given.
  std::string after;
};

/// ALTER TABLE t MODIFY COLUMN c …. What `column` leaves empty stays as it is.
struct ModifyColumn {
  ColumnDefinition column;
  bool if_exists = false;
};

/// ALTER TABLE t MODIFY ORDER BY k [PRIMARY KEY p]
struct ModifySortKey {
  std::vector<KeyExpression> key;
  /// Unset unless a PRIMARY KEY is given.
  std::optional<size_t> primary_key_size;
  bool zorder = false;
};

/// ALTER TABLE t MODIFY PARTITION BY k
struct ModifyPartitionKey {
  std::vector<std::string> key;
};

/// CREATE [OR REPLACE] TABLE [IF NOT EXISTS] t AS source, or LIKE source
struct CopyDefinition {
  std::vector<std::string> source;
  bool or_replace = false;
  bool if_not_exists = false;
};

/// EXCHANGE TABLES t AND other
struct Exchange {
  std::vector<std::string> other;
};

/// RESTORE TABLE t AT (unit => point)
struct Restore {
  /// VERSION or TIMESTAMP.
  std::string unit;
  /// A constant expression.
  std::string point;
};

/// UNDROP TABLE t
struct Undrop {};

/// ALTER DATABASE [name] MODIFY SETTING history_retention = '7 days'
struct SetRetention {
  /// Empty for the default one.
  std::string database;
  std::string interval;
};

struct Command {
  /// [[catalog,] schema,] table, without quotes. Empty for a whole database: the default one.
  std::vector<std::string> table;
  /// ALTER TABLE IF EXISTS.
  bool if_table_exists = false;
  std::variant<Optimize, CheckTable, Vacuum, SwitchMerges, ShowCreateTable, AddIndex, DropIndex, BuildIndex,
               DropPartition, DropPart, ModifyTtl, MaterializeTtl, ModifySettings, AddColumn, ModifyColumn, Backup,
               IndexFiles, ModifySortKey, ModifyPartitionKey, CopyDefinition, Exchange, Restore, Undrop, SetRetention>
      action;
  /// As in TableDefinition.
  std::vector<std::string> notices;
};

/// Throws BadInput.
Command ParseCommand(std::string_view text);

}  // namespace lamella::dialect
