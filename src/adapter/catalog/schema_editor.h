#pragma once

#include "adapter/catalog/stored_expression.h"
#include "adapter/host.h"
#include "adapter/meaning/translator.h"
#include "dialect/table_definition.h"

namespace lamella::adapter {

/// An index on a tuple is one index for each expression, and they all answer to its name.
std::vector<IndexId> IndexesNamed(const TableSchema& table, const std::string& name);
/// The table's indexes, with only the first of each tuple.
std::vector<const IndexSpec*> DeclaredIndexes(const TableSchema& table);

/// Builds or changes a table's definition, binding each expression as it is added. Nothing is stored here, so after an
/// exception the editor is simply dropped.
class SchemaEditor {
 public:
  SchemaEditor(ClientContext& context, SchemaCatalogEntry& schema, TableSchema table, ColumnTypes types)
      : context_(context), schema_(schema), table_(std::move(table)), types_(std::move(types)) {}

  TableSchema& table() { return table_; }
  ExpressionScope scope() const { return {table_, types_, schema_}; }
  const LogicalType& TypeOf(ColumnId column) const { return types_.at(column); }

  // A reference to a column lasts until a column, hidden or not, is added or dropped.
  ColumnSchema* FindColumn(const std::string& name);
  ColumnSchema& GetColumn(const std::string& name);
  /// At the end, unless `position` in `table().columns` is given.
  ColumnSchema& AddColumn(const std::string& name, const LogicalType& type, std::optional<size_t> position = {});
  /// Sets the default or the computation. `text` is empty for an ordinary column without default.
  void SetExpression(ColumnSchema& column, ColumnRole role, const std::string& text);
  /// Sets what `definition` has of codec, comment, zone and enum numbers. A time without a named zone gets the table's.
  void Annotate(ColumnSchema& column, const dialect::ColumnDefinition& definition) const;
  /// The column's default or computation with DuckDB's meaning, for `SetExpression`. `type` is the column's, or ANY.
  std::string ExpressionOf(const dialect::ColumnDefinition& definition, const LogicalType& type,
                           std::span<const dialect::ColumnDefinition> declared = {}) const;
  /// Only for a column that holds no rows yet.
  void SetType(ColumnSchema& column, const LogicalType& type);
  void RenameColumn(const std::string& from, const std::string& to);
  /// With `cascade`, the columns that are computed from it go too.
  void DropColumn(const std::string& name, bool cascade);
  /// The column, and the hidden columns and indexes that depend on it, get new ids: old parts hold none of them.
  void ChangeType(const std::string& name, const LogicalType& type);

  /// The stored column that holds an expression's values: the one that it names, or a hidden one.
  const ColumnSchema& ColumnFor(const std::string& expression);
  /// The primary index is on the first `primary_size` expressions.
  void SetSortKey(std::span<const dialect::KeyExpression> key, size_t primary_size, bool zorder);
  void AddIndex(const dialect::IndexDefinition& index);
  void DropIndex(const std::string& name);
  /// The rules have the meaning of `translator`'s origin. Without any, no row expires.
  void SetTtl(std::vector<dialect::TtlRule> rules, const Translator& translator);
  void AddCheck(const std::string& condition);
  void ApplySettings(const dialect::Settings& settings);

  /// Checks the whole definition.
  TableSchema Finish();

 private:
  void SetSources(ColumnSchema& column, const std::set<ColumnId>& reads) const;
  /// Binds a column that is computed from others.
  std::optional<BoundText> BindColumn(const ColumnSchema& column) const;
  void AddSortKey(const dialect::KeyExpression& member);
  void AimIndex(IndexSpec& index, const std::string& expression);
  /// What needs the column's stored values, for a message. Empty if nothing does.
  std::string UseOf(ColumnId column) const;
  void Renumber(ColumnSchema& column);
  void CheckKeyTypes() const;
  void CheckForCycles() const;

  ClientContext& context_;
  SchemaCatalogEntry& schema_;
  TableSchema table_;
  ColumnTypes types_;
};

}  // namespace lamella::adapter
