#pragma once

#include "adapter/catalog/stored_expression.h"
#include "adapter/lake/parquet.h"
#include "table/table.h"

namespace lamella::adapter {

/// The `LakeOrigin::supplied_columns` of a file with this signature. A part is good only while that stays the same.
uint64_t SuppliedColumns(const TableSchema& table, std::string_view signature);

/// An unsaved part for a file that has rows, with the bounds that its footer gives.
TablePart PartOfFile(const Parquet& parquet, const ParquetFooter& footer, const TableSchema& table,
                     const ColumnTypes& types, std::shared_ptr<Store> store);

}  // namespace lamella::adapter
