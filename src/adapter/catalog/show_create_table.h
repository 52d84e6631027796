// From a table's definition back to SQL.
#pragma once

#include <string>

#include "table/schema.h"

namespace lamella::adapter {

class LamellaTableEntry;

/// Makes the same table again. It is plain DuckDB SQL if that can say it all.
std::string CreateTableStatement(const LamellaTableEntry& entry);

/// The index as one of the list that holds the columns.
std::string IndexElement(const TableSchema& table, const IndexSpec& index);

/// A column's name, or the expression that a hidden one holds.
std::string ColumnSql(const TableSchema& table, ColumnId id);

/// What an index is on, as SQL.
std::string IndexExpression(const TableSchema& table, const IndexSpec& index);

}  // namespace lamella::adapter
