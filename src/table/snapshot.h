#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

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

/// Every database has this schema from the start.
constexpr std::string_view kDefaultSchema = "main";

/// Names keep their case, and match whatever their ASCII case.
bool SameName(std::string_view left, std::string_view right);

/// The database after one commit, and in a transaction with its own changes. Immutable once shared. A table, table
/// schema or object that a commit leaves alone keeps its pointer, so pointers can key a cache.
struct Snapshot {
  Version version = 0;
  /// Both in the order of their creation.
  std::vector<std::shared_ptr<const Table>> tables;
  std::vector<std::shared_ptr<const CatalogObject>> objects;

  /// The ids of the latest commits, this one's last. An id is random: it tells a commit from any other attempt at
  /// its number.
  std::vector<uint64_t> commit_ids;
  /// The last commit that was a clean-up's fence.
  Version fenced_at = 0;
  /// When the last clean-up and the last other commit happened, in microseconds since 1970.
  int64_t cleaned_time = 0;
  int64_t changed_time = 0;

  uint64_t commit_id() const { return commit_ids.empty() ? 0 : commit_ids.back(); }

  // Each gives null if there is none.
  std::shared_ptr<const Table> FindTable(TableId id) const;
  std::shared_ptr<const Table> FindTable(std::string_view schema_name, std::string_view name) const;
  std::shared_ptr<const CatalogObject> FindObject(std::string_view kind, std::string_view schema_name,
                                                  std::string_view name) const;
  std::shared_ptr<const CatalogObject> FindSchema(std::string_view name) const {
    return FindObject(CatalogObject::kSchema, "", name);
  }

  /// Throws Conflict if the table is gone.
  std::shared_ptr<const Table> GetTable(TableId id) const;
};

/// What is wrong with the names: one used twice, or something outside any schema. Empty if nothing is.
std::string FindNameProblem(const Snapshot& snapshot);

}  // namespace lamella
