#pragma once

#include "adapter/host.h"
#include "part/column_source.h"

namespace lamella::adapter {

class LamellaTableEntry;

/// Reads the parts of a lake as `entry` describes them. It is for the present statement of the connection.
std::shared_ptr<ColumnSource> MakeLakeSource(ClientContext& context, const LamellaTableEntry& entry);

}  // namespace lamella::adapter
