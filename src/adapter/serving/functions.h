// The internal SQL functions that `lamella serve` is made of.
#pragma once

#include "adapter/host.h"

namespace lamella::adapter {

/// `lamella_otlp(telemetry, bodies, is_json)` gives the rows of some requests for 'logs' or 'traces'. Afterwards
/// `lamella_otlp_outcomes()` has a row for each: how many records it gave and left out, and why the first was left out.
void RegisterOtlp(ExtensionLoader& loader);

/// After `CALL lamella_confine()`, the instance's queries can call only those table functions that compute, or that
/// describe its tables. That cannot be undone.
void RegisterConfinement(ExtensionLoader& loader);

}  // namespace lamella::adapter
