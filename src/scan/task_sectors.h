#pragma once

#include <span>

#include "scan/granule_reader.h"

namespace lamella {

/// Narrows each task to the sectors in which point indexes find the values that `condition` requires. `tasks` are in
/// the order of their parts. Pruning has read those records already, so this is cheap.
void NarrowToSectors(const Table& table, const Condition& condition, std::span<GranuleTask> tasks, IoContext& io);

}  // namespace lamella
