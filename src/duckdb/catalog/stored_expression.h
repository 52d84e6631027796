// The SQL expressions that a table's definition keeps as text: keys, indexes, TTL and computed columns.
#pragma once

#include "adapter/host.h"
#include "table/schema.h"

namespace lamella::adapter {

class LamellaTableEntry;

/// What computes `column`, bound in the table's time zone and of the column's type. It is not simplified. The index of
/// each BoundReferenceExpression in it is the logical index of a stored column.
unique_ptr<Expression> BindStoredExpression(ClientContext& context, const LamellaTableEntry& entry,
                                            const ColumnSchema& column);

}  // namespace lamella::adapter
