// Puts the dialect's advice on ClickHouse's habits into DuckDB's errors. None of it runs for a statement that is valid.
#pragma once

#include "adapter/host.h"

namespace lamella::adapter {

void RegisterHabits(ExtensionLoader& loader);

}  // namespace lamella::adapter
