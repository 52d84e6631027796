#pragma once

#include <chrono>

#include "table/maintenance.h"

namespace lamella {

/// Whether the last clean-up is more than `period` ago, and may have left something.
bool IsCleanUpDue(const Snapshot& snapshot, std::chrono::microseconds period);

/// `Vacuum`, unless another process has just done it.
void CleanUpIfDue(Database& database, const CancelCheck& check_cancel);

}  // namespace lamella
