// The SQL that a table's definition keeps as text: types, keys, indexes, TTL, checks and computed columns.
#pragma once

#include "adapter/host.h"
#include "table/schema.h"

namespace lamella::adapter {

class LamellaTableEntry;

using ColumnTypes = std::map<ColumnId, LogicalType>;

/// What the names in a stored expression refer to.
struct ExpressionScope {
  const TableSchema& table;
  const ColumnTypes& types;
  SchemaCatalogEntry& schema;
};

/// The index of each BoundReferenceExpression in `expression` is the logical index of a stored column.
struct BoundText {
  /// Only for a key expression: the session that it was bound in, which it refers to.
  shared_ptr<ClientContext> session;
  unique_ptr<Expression> expression;
  /// Every column that it names, and those that the aliases among them name.
  std::set<ColumnId> reads;
  /// Only for a key expression: it gives the same value for the same row, for ever.
  bool is_repeatable = false;
};

/// Binds a default, a check or a computed column in the table's time zone. Call it only while planning or in DDL.
/// `on_lookup` hears of each function, macro, type and sequence that it uses.
BoundText BindRowExpression(ClientContext& context, const ExpressionScope& scope, const std::string& text,
                            const catalog_entry_callback_t& on_lookup = nullptr);

/// Binds a key, index or TTL expression in a session of its own, with fixed settings. Queries prune by its stored
/// values, so it is refused unless it is repeatable.
BoundText BindKeyExpression(ClientContext& context, const ExpressionScope& scope, const std::string& text);
/// The same for a hidden column that the table has, of its type. One of format 1 may call `now()`, and is not refused.
BoundText BindHiddenColumn(ClientContext& context, const ExpressionScope& scope, const ColumnSchema& column);

/// What computes a visible column from `text`, cast to `type` unless that is ANY. The session's settings have no say in
/// a MATERIALIZED column. References are as in BoundText.
unique_ptr<Expression> BindColumnValue(ClientContext& context, const ExpressionScope& scope, ColumnRole role,
                                       const std::string& text, const LogicalType& type);
/// The same, for a column that the table has.
unique_ptr<Expression> BindStoredExpression(ClientContext& context, const LamellaTableEntry& entry,
                                            const ColumnSchema& column);

unique_ptr<ParsedExpression> ParseStoredExpression(ClientContext& context, const std::string& text);
/// The text to store for an expression of DuckDB's parser. `t.c` becomes `c`, so that the table can be renamed.
std::string TextOverRow(const ParsedExpression& expression, const Identifier& table_name, const TableSchema& table);
/// The same for a default that DuckDB takes as a constant, where `user` is the function even if a column has that name.
std::string TextOfConstant(ClientContext& context, const ParsedExpression& expression, const ColumnList& columns);
std::string RenameInExpression(ClientContext& context, const std::string& text, const std::string& from,
                               const std::string& to);

/// The text names no user-defined type, and has the collation.
std::string TypeToText(const LogicalType& type);
LogicalType TypeOfText(ClientContext& context, SchemaCatalogEntry& schema, const std::string& text);

/// SQL cannot spell the type of an aggregate's state, so a column that holds one also keeps its type serialized.
void NoteExactType(ColumnSchema& column, const LogicalType& type);
std::optional<LogicalType> ExactTypeOf(const ColumnSchema& column);

/// Throws if there is no such zone.
void CheckTimeZone(ClientContext& context, const std::string& zone);

/// The columns that users see, by logical index.
std::vector<const ColumnSchema*> VisibleColumns(const TableSchema& table);

}  // namespace lamella::adapter
