// The internal SQL functions that `lamella serve` is made of.
#pragma once

#include "adapter/host.h"

namespace lamella::adapter {

/// `lamella_otlp(telemetry, body, is_json)` gives the rows of a request for 'logs' or 'traces'. Afterwards
/// `lamella_otlp_rejects()` gives how many records it left out, and why the first was.
void RegisterOtlp(ExtensionLoader& loader);

/// After `CALL lamella_confine()`, the instance's queries can call only those table functions that compute, or that
/// describe its tables. That cannot be undone.
void RegisterConfinement(ExtensionLoader& loader);

}  // namespace lamella::adapter
