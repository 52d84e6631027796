// The aggregates that make a query's results out of those of groups.
#pragma once

#include "adapter/host.h"

namespace lamella::adapter {

/// One of DuckDB's aggregates of one argument.
unique_ptr<BoundAggregateExpression> BindAggregate(ClientContext& context, std::string_view name,
                                                   unique_ptr<Expression> argument);

/// The sum of BIGINT counts, as a BIGINT that is zero for no rows.
unique_ptr<BoundAggregateExpression> SumOfCounts(unique_ptr<Expression> counts);

/// What DuckDB's `avg` gives for values of type `averaged` that have these sums and counts. A sum is a BIGINT, a
/// DECIMAL(18) or a DOUBLE, and NULL if its count is zero.
unique_ptr<BoundAggregateExpression> AverageOfSums(const LogicalType& averaged, unique_ptr<Expression> sums,
                                                   unique_ptr<Expression> counts);

}  // namespace lamella::adapter
