#pragma once

#include <optional>

#include "adapter/host.h"
#include "scan/groups/group_column.h"

namespace lamella::adapter {

/// An expression of one column that changes only at the multiples of a step, as `date_trunc('hour', ts)` and
/// `hour(ts)` do at whole hours.
struct SteppedColumn {
  /// Empty unless `expression` is known to be one.
  static std::optional<SteppedColumn> Of(ClientContext& context, const Expression& expression);

  const BoundReferenceExpression* column = nullptr;
  GroupColumn::Steps steps;
};

}  // namespace lamella::adapter
