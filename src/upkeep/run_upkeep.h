// Keeps the runs of a table's point indexes few, and nearly all its parts in them.
#pragma once

#include "write/database.h"

namespace lamella {

enum class RunEffort : uint8_t {
  kRelief,      ///< For a writer that the background has fallen behind. It writes only small runs.
  kBackground,  ///< Waits until there is enough to gain.
  kEager,       ///< Leaves at most one part outside the runs.
  kThorough,    ///< Also leaves one run, as far as sizes allow, and replaces any that is damaged.
};

/// Whether `TendRuns` would do anything. It looks at every part, but does no I/O.
bool AreRunsDue(const Table& table, RunEffort effort);

/// Each run commits by itself. Losing a race to another process is no error. Returns whether it committed any.
bool TendRuns(Database& database, TableId table, RunEffort effort, const CancelCheck& check_cancel);

}  // namespace lamella
