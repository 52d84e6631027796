// What people who come from ClickHouse write in any statement. Its names are accepted. For its syntax and functions in
// queries there is only advice, because a query is DuckDB's SQL.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lamella::dialect {

/// Quotes the `default` of `default.t`, and `$name` in a table's definition, where it cannot be a parameter. Nothing if
/// there is neither.
std::optional<std::string> WithForeignNamesQuoted(std::string_view sql);

/// For a statement that DuckDB cannot parse: how to write the ClickHouse syntax that it has. Nothing if it has none.
std::optional<std::string> AdviceOnSyntax(std::string_view sql);

/// For a function that DuckDB lacks: what to write instead. Nothing if it is not known as one of ClickHouse's.
std::optional<std::string> AdviceOnFunction(std::string_view name);

}  // namespace lamella::dialect
