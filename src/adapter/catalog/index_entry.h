// An index is part of its table's definition. This is how DuckDB's own statements and listings get to see it.
#pragma once

#include "adapter/catalog/table_entry.h"
#include "adapter/host.h"
#include "duckdb/catalog/catalog_entry/index_catalog_entry.hpp"

namespace lamella::adapter {

class IndexEntry : public IndexCatalogEntry {
 public:
  static std::shared_ptr<IndexEntry> Of(ClientContext& context, LamellaTableEntry& table, const IndexSpec& index);
  IndexEntry(LamellaTableEntry& table, CreateIndexInfo& info)
      : IndexCatalogEntry(table.catalog, table.schema, info), table_(table) {}

  LamellaTableEntry& table() const { return table_; }
  Identifier GetSchemaName() const override { return schema.name; }
  Identifier GetTableName() const override { return table_.name; }
  string ToSQL() const override { return sql; }

 private:
  LamellaTableEntry& table_;
};

/// DuckDB's CREATE INDEX. Its ART index serves lookups, as our point index does, and ranges have min and max anyway.
unique_ptr<LogicalOperator> BindPlainIndex(Binder& binder, const CreateIndexInfo& info, const LamellaTableEntry& table);

}  // namespace lamella::adapter
