#pragma once

#include "adapter/catalog/stored_expression.h"
#include "adapter/host.h"
#include "table/schema.h"

namespace lamella {
struct Table;
}  // namespace lamella

namespace lamella::adapter {

/// A table as `GetInfo` describes it. DuckDB sees the columns that it could store, and a Lamella database that is to
/// make a copy finds the whole definition.
class LamellaTableInfo : public CreateTableInfo {
 public:
  LamellaTableInfo(std::shared_ptr<const TableSchema> definition, std::string statement)
      : definition_(std::move(definition)), statement_(std::move(statement)) {}

  const TableSchema& definition() const { return *definition_; }
  string ToString() const override { return statement_; }

 private:
  std::shared_ptr<const TableSchema> definition_;
  std::string statement_;
};

/// One version of a table's definition, as DuckDB sees it. Transactions that see that version share the entry.
///
/// To DuckDB a column is either supplied by every INSERT or never stored, and a MATERIALIZED one is neither. So a table
/// that has any gets two entries: lookups find one where they are generated, and scans use one where they are stored.
class LamellaTableEntry : public TableCatalogEntry {
 public:
  /// `info` has the name and the columns. `stored` is null in the entry that scans use.
  LamellaTableEntry(SchemaCatalogEntry& parent, CreateTableInfo& info, const Table& table, ColumnTypes types,
                    unique_ptr<LamellaTableEntry> stored);
  /// A stand-in for `table`, which must outlive it, that takes the columns of `info`. See `CopyTarget`.
  LamellaTableEntry(const LamellaTableEntry& table, CreateTableInfo& info);

  static unique_ptr<LamellaTableEntry> Load(ClientContext& context, SchemaCatalogEntry& parent, const Table& table);

  /// The table as the current transaction sees it, its own writes included. A lake is as the statement finds it.
  std::shared_ptr<const Table> CurrentTable(ClientContext& context) const;
  /// Makes this the entry of an earlier version, which `CurrentTable` gives from now on.
  void FreezeAt(std::shared_ptr<const Table> past);
  bool is_past() const { return past_ != nullptr; }
  /// Call it as a scan starts. The first of a transaction gets the remote requests that it took to begin that.
  uint64_t NoteScan(ClientContext& context) const;

  /// Null unless this is the stand-in of a `CopyTarget`.
  const LamellaTableEntry* stands_in_for() const { return stands_in_for_; }
  uint64_t table_id() const { return table_id_; }
  const TableSchema& definition() const { return *definition_; }
  const std::shared_ptr<const TableSchema>& shared_definition() const { return definition_; }
  /// The column at one of DuckDB's logical indexes. An ALIAS is a generated column there, which no scan is asked for.
  const ColumnSchema& ColumnAt(idx_t logical_index) const { return *visible_[logical_index]; }
  /// Empty for a hidden column.
  std::optional<idx_t> LogicalIndexOf(ColumnId column) const;
  /// The type of any column of `definition()`, a hidden one too.
  const LogicalType& TypeOf(ColumnId column) const { return types_.at(column); }
  const ColumnTypes& column_types() const { return types_; }
  ExpressionScope scope() const { return {*definition_, types_, schema}; }

  /// What computes a hidden column, bound once and then kept. Thread-safe.
  const BoundText& HiddenExpression(ClientContext& context, const ColumnSchema& column) const;

  const ColumnList& GetColumns() const override { return columns_; }
  unique_ptr<BaseStatistics> GetStatistics(ClientContext& context, column_t column) override;
  TableFunction GetScanFunction(ClientContext& context, unique_ptr<FunctionData>& bind_data) override;
  TableFunction GetScanFunction(ClientContext& context, unique_ptr<FunctionData>& bind_data,
                                const EntryLookupInfo& lookup) override;
  TableStorageInfo GetStorageInfo(ClientContext& context) override;
  void BindUpdateConstraints(Binder& binder, LogicalGet& get, LogicalProjection& projection, LogicalUpdate& update,
                             ClientContext& context) override;
  unique_ptr<CreateInfo> GetInfo() const override;
  string ToSQL() const override;

 private:
  uint64_t table_id_;
  std::shared_ptr<const TableSchema> definition_;
  ColumnList columns_;
  std::vector<const ColumnSchema*> visible_;
  ColumnTypes types_;
  unique_ptr<LamellaTableEntry> stored_;
  std::shared_ptr<const Table> past_;
  const LamellaTableEntry* stands_in_for_ = nullptr;
  mutable std::mutex hidden_mutex_;
  mutable std::map<ColumnId, BoundText> hidden_expressions_;
};

}  // namespace lamella::adapter
