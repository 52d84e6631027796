// From CREATE TABLE to a table's definition, and back.
#pragma once

#include "adapter/host.h"
#include "dialect/table_definition.h"
#include "table/schema.h"

namespace lamella::adapter {

class LamellaTableEntry;

/// Refuses, by name, whatever the statement asks for that would not be enforced.
TableSchema DefineTable(ClientContext& context, SchemaCatalogEntry& schema, const CreateTableInfo& info);

/// `InsertOrderMatters` of the table that the statement will make.
bool InsertOrderWillMatter(ClientContext& context, SchemaCatalogEntry& schema, const CreateTableInfo& info);

ColumnRole RoleOf(dialect::ColumnDefinition::Kind kind);

// In show_create_table.cpp.

/// Makes the same table again. It is plain DuckDB SQL if that can say it all.
std::string CreateTableStatement(const LamellaTableEntry& entry);

/// What an index is on, as SQL.
std::string IndexExpression(const TableSchema& table, const IndexSpec& index);

}  // namespace lamella::adapter
