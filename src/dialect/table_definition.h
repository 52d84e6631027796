// What a CREATE TABLE says beyond DuckDB's own grammar. Every expression and type here is in DuckDB's syntax, but an
// expression's functions and operators still mean what they do in the definition's `Origin`.
//
// The rewriter turns such a statement into a native `CREATE TABLE … WITH (lamella = '<text>') [AS …]`, which holds the
// names, types, NOT NULL, CHECK and constant defaults. `ParseTableDefinition(text)` gives the rest.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lamella::dialect {

inline constexpr std::string_view kDefinitionOption = "lamella";

/// Lower-case names, each one of those below, with values that have been checked and have no quotes:
/// index_granularity (above 0), index_granularity_bytes, min_bytes_for_wide_part, max_partitions_per_insert (above 0),
/// min_rows_for_full_part_storage, listing_cache_seconds, global_point_fpp (between 0 and 1), force_codecs and
/// ttl_only_drop_parts (0 or 1).
using Settings = std::map<std::string, std::string>;

/// The system that a definition was written for. `length('é')` is 1 in DuckDB, and 2 in the others.
///
/// SHOW CREATE TABLE prints DuckDB's type names and an ORDER BY, so its output is always read as DuckDB's.
enum class Origin : uint8_t {
  kDuckDb,
  kClickHouse,  ///< A column's type has ClickHouse's spelling, such as `UInt32` or `String`.
  kDoris,       ///< The table has one of Doris's clauses, and no ORDER BY.
};

/// What a column's type says as written, and the DuckDB type that stores it does not.
struct TypeFacts {
  /// Set if the values are moments, kept as the local time of one zone. Empty if the type does not name the zone.
  std::optional<std::string> zone;
  /// How many decimal places of a second it keeps, if that was said.
  std::optional<int> second_digits;
  /// An enum's numbers, ascending, if it compares by them as ClickHouse's does.
  std::vector<int64_t> enum_numbers;
  /// The address of all zeros if the type is IPv4 or IPv6, and otherwise empty.
  std::string zero_address;
  /// `Nullable` appears in it, at any depth.
  bool mentions_nullable = false;
  /// The column is NOT NULL, so without a DEFAULT it takes zero, the empty string or the like, as in ClickHouse.
  bool defaults_to_zero = false;
};

struct CodecHint {
  /// The chain as written, without `CODEC(` and `)`. Empty if there is none.
  std::string chain;
  /// The chain's last general-purpose method: "ZSTD", "LZ4", "NONE" or empty.
  std::string method;
  /// 0 if not given.
  int level = 0;
};

struct ColumnDefinition {
  enum class Kind : uint8_t {
    kOrdinary,         ///< `expression` is empty, or a default that reads no column, which the native statement has.
    kComputedDefault,  ///< `expression` is a default that reads other columns.
    kMaterialized,
    kAlias,
  };

  std::string name;
  /// Empty if it is left to `expression`. The native statement then has a generated column, so DuckDB infers the type.
  /// Any other column is an ordinary one there, whatever its `kind`.
  std::string type;
  Kind kind = Kind::kOrdinary;
  std::string expression;
  bool not_null = false;
  CodecHint codec;
  std::optional<std::string> comment;
  TypeFacts facts;
  Origin origin = Origin::kDuckDb;
};

struct IndexDefinition {
  enum class Type : uint8_t { kMinMax, kSet, kBloom, kNgram, kToken, kGlobalPoint, kInverted };

  std::string name;
  /// One, unless the index is on a tuple, which asks for an index on each.
  std::vector<std::string> expressions;
  /// kInverted is the best index for the expression's type: kNgram for text, kBloom for any other.
  Type type = Type::kMinMax;
  /// In ClickHouse's order, and in range. Without any, the index sizes itself.
  std::vector<double> arguments;
  uint32_t granularity = 1;
};

struct KeyExpression {
  std::string expression;
  bool descending = false;
};

struct ReplacingEngine {
  /// Column names; empty if not given.
  std::string version;
  std::string is_deleted;
};

/// `expiry DELETE WHERE condition`. A row goes as soon as any of the table's rules says so.
struct TtlRule {
  /// A date or a timestamp.
  std::string expiry;
  /// Empty if the rule covers every row.
  std::string condition;
};

/// A clause that is accepted and cannot change a result.
struct IdleClause {
  /// Tables store these numbers in their notes, so the order must not change.
  enum class Place : uint8_t {
    kEngine,   ///< What follows `ENGINE =`, such as `ReplicatedMergeTree('/path', 'replica')` or `OLAP`.
    kCluster,  ///< `ON CLUSTER x`, which follows the table's name.
    kElement,  ///< One of the list that holds the columns, such as `PROJECTION p (…)`.
    kTable,    ///< A whole clause after the engine, such as `SAMPLE BY x` or `PROPERTIES (…)`.
    kSetting,  ///< `name = value` in SETTINGS.
  };

  Place place = Place::kTable;
  /// Parses again at its place.
  std::string text;
};

struct TableDefinition {
  Origin origin = Origin::kDuckDb;
  /// In the native statement's order. Empty for CREATE TABLE AS, and for a lake whose columns are inferred.
  std::vector<ColumnDefinition> columns;
  std::optional<ReplacingEngine> replacing;
  /// The pattern of `ENGINE = Parquet('…')`.
  std::string lake;
  std::vector<KeyExpression> sort_key;
  /// How many of `sort_key` the primary index holds; 0 with `zorder`.
  size_t primary_key_size = 0;
  /// `sort_key` holds the arguments of `zorder(…)`.
  bool zorder = false;
  std::vector<std::string> partition_key;
  /// A CHECK that fails for a row outside Doris's listed partitions. Empty if every row has a partition.
  std::string partition_check;
  /// Column names.
  std::vector<std::string> bucket_key;
  uint32_t buckets = 1;
  std::vector<IndexDefinition> indexes;
  std::vector<TtlRule> ttl;
  Settings settings;
  std::optional<std::string> comment;
  /// SETTINGS time_zone. Empty if not given.
  std::string time_zone;
  /// The zone that the column types name, if they name exactly one.
  std::string zone_of_columns;
  /// For SHOW CREATE TABLE, as are the columns' codec chains.
  std::vector<IdleClause> idle_clauses;
  /// Sentences for the user: what has no effect, and what was mapped to something near.
  std::vector<std::string> notices;
};

/// Reads the value of the `kDefinitionOption` option. Throws BadInput.
TableDefinition ParseTableDefinition(std::string_view text);

}  // namespace lamella::dialect
