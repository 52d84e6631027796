#pragma once

#include <cstdint>
#include <memory>

#include "part/part.h"

namespace lamella {

/// Fetches the metadata and point filters of remote parts in the background. A database has one. Thread-safe.
class WarmUp {
 public:
  struct Totals {
    uint64_t parts = 0;
    uint64_t bytes = 0;
    uint64_t remote_requests = 0;
    /// Live parts of which some file could not be fetched.
    uint64_t failed_parts = 0;
  };

  WarmUp();
  WarmUp(const WarmUp&) = delete;
  WarmUp& operator=(const WarmUp&) = delete;
  /// Abandons what is under way.
  ~WarmUp();

  /// Call it for every Part that joins a snapshot. It returns at once, ignores a part on a local disk, and does not
  /// keep the part alive.
  void Add(const std::shared_ptr<const Part>& part, bool with_filters = true);
  /// Tries failed parts again, waits until nothing is left to do, and returns the totals since the start.
  Totals Wait(const CancelCheck& check_cancel);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace lamella
