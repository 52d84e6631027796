#pragma once

#include "adapter/scan/bind_data.h"

namespace lamella::adapter {

/// The references in `expression` are logical indexes of the table.
TakenFilter MakeTakenFilter(ClientContext& context, const ScanBindData& scan,
                            std::shared_ptr<const Expression> expression, WrittenMark mark);

/// Moves the filters that depend on one row of the table alone into the scan. DuckDB calls it several times.
void TakeFilters(ClientContext& context, LogicalGet& get, FunctionData* bind_data,
                 vector<unique_ptr<Expression>>& filters);

/// Turns logical indexes of the scan into outputs of `get`, which gains those that it lacks.
unique_ptr<Expression> OverOutputs(LogicalGet& get, unique_ptr<Expression> expression);

}  // namespace lamella::adapter
