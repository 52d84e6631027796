#pragma once

#include "adapter/catalog/table_entry.h"
#include "adapter/maintenance/job_function.h"

namespace lamella::adapter {

/// The result of `lamella_columns`: each stored column, followed by its subcolumns.
ResultColumns ColumnsOfColumnListing();
ResultRows ListColumns(ClientContext& context, const LamellaTableEntry& entry, const Table& table);

}  // namespace lamella::adapter
