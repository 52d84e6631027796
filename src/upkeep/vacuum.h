#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "write/database.h"

namespace lamella {

struct VacuumResult {
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t log_files = 0;
};

/// Removes the files that no snapshot of the last `grace_period` needs (the handle's if unset), and trims the log.
/// The database's retention of history lengthens that period.
VacuumResult Vacuum(Database& database, std::optional<std::chrono::microseconds> grace_period = std::nullopt,
                    const CancelCheck& check_cancel = NeverCancel);

/// Whether the last clean-up may have left something, and is more than `period` away by the writers' clocks. They only
/// say when to look: what is removed goes by the store's clock alone.
bool IsCleanUpDue(const Snapshot& snapshot, std::chrono::microseconds period);

/// `Vacuum`, unless this or another process has just done it.
void CleanUpIfDue(Database& database, const CancelCheck& check_cancel);

}  // namespace lamella
