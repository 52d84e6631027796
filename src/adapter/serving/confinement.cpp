#include "adapter/maintenance/job_function.h"
#include "adapter/serving/functions.h"
#include "dialect/lexer.h"
#include "duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp"

namespace lamella::adapter {
namespace {

/// A list of what is allowed, so that the functions of a later DuckDB are refused until someone has looked at them.
constexpr std::string_view kHarmlessFunctions =
    "generate_series range repeat repeat_row unnest summary query query_table json_each json_tree icu_calendar_names "
    "pg_timezone_names pragma_collations pragma_database_size pragma_show pragma_table_info pragma_version "
    "duckdb_columns duckdb_constraints duckdb_databases duckdb_dependencies duckdb_functions duckdb_indexes "
    "duckdb_keywords duckdb_schemas duckdb_sequences duckdb_tables duckdb_types duckdb_views "
    "lamella_columns lamella_final lamella_history lamella_indexes lamella_keys lamella_memory "
    "lamella_parts lamella_prewhere_column lamella_storage lamella_upkeep";

unique_ptr<TableRef> RefuseCall(ClientContext& /*context*/, TableFunctionBindInput& input) {
  throw PermissionException("This server's queries can only read its tables, so they cannot call %s",
                            input.table_function.GetName());
}

/// DuckDB's binder tries `bind_operator` and `bind_replace` before `bind`. A lake calls `bind` itself, and so still
/// reads.
ResultRows Confine(ClientContext& context) {
  SchemaCatalogEntry& schema = Catalog::GetSystemCatalog(context).GetSchema(context, Identifier(DEFAULT_SCHEMA));
  schema.Scan(context, CatalogType::TABLE_FUNCTION_ENTRY, [](CatalogEntry& entry) {
    if (entry.type != CatalogType::TABLE_FUNCTION_ENTRY) return;
    if (dialect::IsListed(entry.name.GetIdentifierName(), kHarmlessFunctions)) return;
    entry.Cast<TableFunctionCatalogEntry>().functions.ApplyToFunctions([](TableFunction& function) {
      function.bind_operator = nullptr;
      function.bind_replace = RefuseCall;
    });
  });
  return {};
}

}  // namespace

void RegisterConfinement(ExtensionLoader& loader) {
  RegisterJobFunction(loader, "lamella_confine", {},
                      [](Binder& /*binder*/, const vector<Value>& /*arguments*/) { return JobPlan{{}, Confine}; });
}

}  // namespace lamella::adapter
