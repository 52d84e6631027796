// All that the engine keeps in memory is charged to one account, which draws on the host's limit. Caches give way to
// everything else. A job sizes its buffers from `MemoryAccount::Share`, and reserves them before it fills them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/memory_host.h"

namespace lamella {

class MemoryCache;

/// The work cannot be done within the memory limit. Nothing was changed.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// Thread-safe. A store knows the account of its database: see `Store::memory`.
class MemoryAccount {
 public:
  explicit MemoryAccount(std::shared_ptr<MemoryHost> host);
  MemoryAccount(const MemoryAccount&) = delete;
  MemoryAccount& operator=(const MemoryAccount&) = delete;
  ~MemoryAccount();

  uint64_t limit() const;
  /// The limit divided by `parts`, to size a buffer by. Very low limits count as 64 MiB.
  uint64_t Share(uint64_t parts) const;
  MemoryCache& cache() const;

  uint64_t bytes(MemoryUse use) const;
  uint64_t peak_bytes(MemoryUse use) const;

  /// Throws OutOfMemory, saying that `what` needs `bytes` and what the user can do.
  [[noreturn]] void Refuse(std::string_view what, uint64_t bytes) const;

 private:
  friend class Reservation;
  friend class UpkeepReservation;
  struct State;
  std::unique_ptr<State> state_;
};

/// Memory that one job holds, until this is destroyed. One thread's at a time. The account must outlive it.
class Reservation {
 public:
  Reservation(MemoryAccount& account, MemoryUse use) : account_(account), use_(use) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { Shrink(0); }

  uint64_t bytes() const { return bytes_; }

  /// For memory that the job could do without. False, with nothing changed, if the host has no room or all jobs
  /// together would hold more than half of the limit.
  bool TryResize(uint64_t bytes);
  /// For memory that the job must have. False, with nothing changed, if there is no room even so.
  bool Demand(uint64_t bytes);
  /// The same, but it throws OutOfMemory, naming `what`, as in "a merge of table t".
  void Resize(uint64_t bytes, std::string_view what);
  /// The same for a job that uses none of its memory now. It gives that up, and waits while other jobs make way.
  void ResizeInTurn(uint64_t bytes, std::string_view what, const CancelCheck& check_cancel);

 private:
  friend class UpkeepReservation;

  void Shrink(uint64_t bytes);
  void Count(uint64_t bytes);

  MemoryAccount& account_;
  MemoryUse use_;
  uint64_t bytes_ = 0;
  /// The part of `bytes_` that the host had no room for.
  uint64_t overdrawn_ = 0;
};

/// The memory of a merge or an index build. Such jobs end by themselves, so they take turns instead of failing.
class UpkeepReservation {
 public:
  /// Waits until the other such jobs leave room. One that `yields` is background work, whose memory the host takes back
  /// rather than fail a query. Throws OutOfMemory, naming `what`.
  UpkeepReservation(MemoryAccount& account, MemoryUse use, uint64_t bytes, bool yields, std::string what,
                    const CancelCheck& check_cancel);
  UpkeepReservation(const UpkeepReservation&) = delete;
  UpkeepReservation& operator=(const UpkeepReservation&) = delete;
  ~UpkeepReservation();

  /// Call it often. Throws OutOfMemory if the host has taken the memory back.
  void RequireHeld() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A host with no memory of its own, for an engine outside DuckDB. It never recalls a loan.
std::shared_ptr<MemoryHost> HostWithLimit(uint64_t bytes);

}  // namespace lamella
