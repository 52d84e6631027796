#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/shared_map.h"
#include "table/catalog_set.h"
#include "table/table.h"

namespace lamella {

/// Anything in the catalog but a table: a schema, a view, a type, a macro. The engine never reads its text.
struct CatalogObject {
  /// A schema has an empty `schema_name`.
  static constexpr std::string_view kSchema = "schema";
  /// Views and tables share their names. Every other kind has names of its own.
  static constexpr std::string_view kView = "view";

  std::string kind;
  std::string schema_name;
  std::string name;
  std::string sql;
  std::map<std::string, std::string> notes;

  bool operator==(const CatalogObject&) const = default;
};

inline TableId KeyOf(const Table& table) { return table.id; }
/// The object's kind and names, whatever their case.
std::string KeyOf(const CatalogObject& object);

/// Every database has this schema from the start.
constexpr std::string_view kDefaultSchema = "main";

/// Names keep their case, and match whatever their ASCII case.
bool SameName(std::string_view left, std::string_view right);

/// The names of the additions to the format that a release must know, or else refuse the database.
struct Features {
  std::vector<std::string> to_read;
  /// A release that lacks only these may still read.
  std::vector<std::string> to_write;
};

/// What a snapshot knows of the commits that led to it.
struct Lineage {
  /// Random. It tells the database from any other that was at the same place. Empty until a commit of format 2.
  std::string identity;
  Features features;
  /// The ids of the latest commits, the newest last. An id is random: it tells a commit from any other attempt at its
  /// number.
  std::vector<uint64_t> commit_ids;
  /// The last commit that was a clean-up's fence, and the last that was not.
  Version fenced_at = 0;
  Version changed_at = 0;
  /// Clean-up has removed what the commits up to this one had replaced. So no earlier version can be read.
  Version cleaned_through = 0;
  /// When it ran, by its writer's clock, in microseconds since 1970.
  int64_t cleaned_time = 0;
};

/// The database after one commit, and in a transaction with its own changes. Immutable once shared, and cheap to copy.
/// A table, table schema or object that a commit leaves alone keeps its pointer, so pointers can key a cache.
struct Snapshot : Lineage {
  Version version = 0;
  /// Change it only through `PutTable` and `EraseTable`.
  CatalogSet<TableId, Table> tables;
  CatalogSet<std::string, CatalogObject> objects;
  /// How many values of each sequence are spoken for.
  SharedMap<std::string, uint64_t> counters;
  /// For how many microseconds clean-up keeps every version, whatever its process's grace period.
  int64_t history_retention = 0;

  uint64_t commit_id() const { return commit_ids.empty() ? 0 : commit_ids.back(); }
  /// False if this snapshot is surely neither `earlier` nor a later one of the same database.
  bool MayDescendFrom(const Snapshot& earlier) const;

  // Each gives null if there is none.
  std::shared_ptr<const Table> FindTable(TableId id) const { return tables.Find(id); }
  std::shared_ptr<const Table> FindTable(std::string_view schema_name, std::string_view name) const;
  std::shared_ptr<const CatalogObject> FindObject(std::string_view kind, std::string_view schema_name,
                                                  std::string_view name) const;
  std::shared_ptr<const CatalogObject> FindSchema(std::string_view name) const {
    return FindObject(CatalogObject::kSchema, "", name);
  }

  /// Throws Conflict if the table is gone.
  std::shared_ptr<const Table> GetTable(TableId id) const;
  /// Replaces the table with its id, or adds it.
  void PutTable(std::shared_ptr<const Table> table);
  void EraseTable(TableId id);

  /// What the changes since `before` did wrong to the names: one is used twice, or something is outside any schema.
  /// Empty if nothing is wrong.
  std::string FindNameProblem(const Snapshot& before) const;

 private:
  std::vector<TableId> TablesNamed(std::string_view schema_name, std::string_view name) const;

  /// Keyed by name and then id, as two tables have one name for a moment when they swap names.
  SharedMap<std::string, TableId> table_names_;
};

}  // namespace lamella
