// The internal SQL functions that `lamella load` is made of.
#pragma once

#include "adapter/host.h"

namespace lamella::adapter {

/// Those that read values.
void RegisterValueFunctions(ExtensionLoader& loader);
/// Those that tell of a table, remember its files, and fetch remote ones.
void RegisterLoadSupport(ExtensionLoader& loader);

}  // namespace lamella::adapter
