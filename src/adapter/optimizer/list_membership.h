#pragma once

#include "adapter/host.h"

namespace lamella::adapter {

/// DuckDB plans `WHERE 'a' = ANY(tags)` as a join with each row's unnested list, which no scan can test. Above a
/// Lamella table, this makes it `list_contains(tags, 'a')`.
void RegisterListMembership(ExtensionLoader& loader);

}  // namespace lamella::adapter
