#pragma once

#include "adapter/host.h"

namespace lamella::adapter {

/// Where an aggregate above a Lamella scan has many groups whose keys are integers in a known range, as ids are, has
/// it index one shared array by them. DuckDB would fill a hash table for each thread, and then combine those.
void AggregateInArrays(ClientContext& context, unique_ptr<LogicalOperator>& plan);

}  // namespace lamella::adapter
