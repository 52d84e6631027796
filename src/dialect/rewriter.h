// The dialect's entry point: SQL with ClickHouse's and Doris's clauses in, DuckDB's SQL out.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dialect/cursor.h"

namespace lamella::dialect {

/// The native statements that one written statement stands for. Several run as one.
using NativeStatements = std::vector<std::string>;

/// Rewrites FINAL, PREWHERE and SETTINGS in one statement that is otherwise DuckDB's, or gives nothing if it has none.
/// Telling them from aliases takes DuckDB's whole grammar, so the caller supplies this.
using QueryClauseRewriter = std::function<std::optional<std::string>(const std::string& statement)>;

/// An element for each statement that is `written`. Nothing if none of them has any of our syntax, which for a plain
/// query is found in one pass without allocating. Throws SyntaxError, but only for a statement that is not DuckDB's.
std::optional<std::vector<NativeStatements>> Rewrite(std::string_view written,
                                                     const QueryClauseRewriter& rewrite_clauses = nullptr);

}  // namespace lamella::dialect
