#include "base/memory_account.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "base/memory_cache.h"
#include "base/process.h"

namespace lamella {
namespace {

/// Buffers do not shrink with limits below this, where granules of the usual size would no longer fit.
constexpr uint64_t kLeastPlannedLimit = uint64_t{64} << 20;
/// Under a limit lower than this, jobs may overdraw by the difference.
constexpr uint64_t kLeastWorkingLimit = uint64_t{160} << 20;
constexpr std::chrono::milliseconds kTurnPollInterval(2);
/// If no job gives memory back for this long, those that hold it are taken to be idle.
constexpr std::chrono::seconds kPatienceForTurn(5);

// A quarter of the limit stays the host's. Its operators cannot be asked to shrink once they run, so a job that finds
// no room may overdraw a little rather than fail.
uint64_t MostTaken(uint64_t limit) { return limit - limit / 4; }
uint64_t MostOverdrawn(uint64_t limit) {
  return std::max(limit / 8, kLeastWorkingLimit - std::min(limit, kLeastWorkingLimit));
}

std::string InMebibytes(uint64_t bytes) { return std::to_string((bytes + (1 << 19)) >> 20) + " MiB"; }

/// Adds `bytes` to `counter`, unless that would take it above `most`.
bool AddWithin(std::atomic<uint64_t>& counter, uint64_t bytes, uint64_t most) {
  for (uint64_t before = counter; before + bytes <= most;) {
    if (counter.compare_exchange_weak(before, before + bytes)) return true;
  }
  return false;
}

class FixedHost final : public MemoryHost {
 public:
  explicit FixedHost(uint64_t limit) : limit_(limit) {}

  uint64_t limit() const override { return limit_; }
  bool Take(uint64_t bytes) override { return AddWithin(taken_, bytes, limit_); }
  void GiveBack(uint64_t bytes) override { taken_ -= bytes; }
  Loan Lend(uint64_t /*bytes*/, Recall /*recall*/, std::function<void()> on_end) override {
    return {this, [on_end = std::move(on_end)](const void* /*host*/) { on_end(); }};
  }

 private:
  const uint64_t limit_;
  std::atomic<uint64_t> taken_ = 0;
};

}  // namespace

std::string_view NameOf(MemoryUse use) {
  constexpr std::array<std::string_view, kMemoryUses> kNames = {
      "blocks", "part metadata", "index records", "scans", "final", "inserts", "merges", "index builds"};
  return kNames[static_cast<size_t>(use)];
}

std::shared_ptr<MemoryHost> HostWithLimit(uint64_t bytes) { return std::make_shared<FixedHost>(bytes); }

struct MemoryAccount::State {
  explicit State(std::shared_ptr<MemoryHost> given) : host(std::move(given)), cache(host) {}

  /// Takes from the host, unless jobs would then hold more than `most` of its memory.
  bool Take(uint64_t bytes, uint64_t most) {
    if (!AddWithin(taken, bytes, most)) return false;
    bool granted = false;
    try {
      granted = host->Take(bytes);
    } catch (...) {
      taken -= bytes;
      throw;
    }
    if (!granted) taken -= bytes;
    return granted;
  }

  void GiveBack(uint64_t bytes) {
    taken -= bytes;
    host->GiveBack(bytes);
  }

  const std::shared_ptr<MemoryHost> host;
  MemoryCache cache;
  std::array<std::atomic<uint64_t>, kMemoryUses> bytes{};
  std::array<std::atomic<uint64_t>, kMemoryUses> peaks{};
  /// What jobs hold with the host's consent, and without it.
  std::atomic<uint64_t> taken = 0;
  std::atomic<uint64_t> overdrawn = 0;
  /// How often a job has given memory back.
  std::atomic<uint64_t> returns = 0;
  /// What the merges and index builds of the process `upkeep_generation` hold.
  std::atomic<uint64_t> upkeep = 0;
  std::atomic<uint64_t> upkeep_generation = ProcessGeneration();
};

MemoryAccount::MemoryAccount(std::shared_ptr<MemoryHost> host) : state_(std::make_unique<State>(std::move(host))) {}
MemoryAccount::~MemoryAccount() = default;

uint64_t MemoryAccount::limit() const { return state_->host->limit(); }
uint64_t MemoryAccount::Share(uint64_t parts) const { return std::max(limit(), kLeastPlannedLimit) / parts; }
MemoryCache& MemoryAccount::cache() const { return state_->cache; }

uint64_t MemoryAccount::bytes(MemoryUse use) const {
  return state_->bytes[static_cast<size_t>(use)] + cache().bytes(use);
}

uint64_t MemoryAccount::peak_bytes(MemoryUse use) const {
  return state_->peaks[static_cast<size_t>(use)] + cache().peak_bytes(use);
}

void MemoryAccount::Refuse(std::string_view what, uint64_t bytes) const {
  throw OutOfMemory(std::string(what) + " needs " + InMebibytes(bytes) + " of memory, which a memory_limit of " +
                    InMebibytes(limit()) + " cannot spare: raise memory_limit");
}

void Reservation::Count(uint64_t bytes) {
  const auto use = static_cast<size_t>(use_);
  const uint64_t all = account_.state_->bytes[use] += bytes - std::exchange(bytes_, bytes);
  std::atomic<uint64_t>& peak = account_.state_->peaks[use];
  for (uint64_t before = peak; before < all && !peak.compare_exchange_weak(before, all);) continue;
}

void Reservation::Shrink(uint64_t bytes) {
  if (bytes >= bytes_) return;
  MemoryAccount::State& state = *account_.state_;
  const uint64_t freed = bytes_ - bytes;
  // First, or the job that takes these bytes next would count them a second time.
  Count(bytes);
  const uint64_t repaid = std::min(freed, overdrawn_);
  overdrawn_ -= repaid;
  state.overdrawn -= repaid;
  state.GiveBack(freed - repaid);
  state.host->NoteFreed(freed);
  ++state.returns;
}

bool Reservation::TryResize(uint64_t bytes) {
  Shrink(bytes);
  if (bytes == bytes_) return true;
  if (!account_.state_->Take(bytes - bytes_, account_.limit() / 2)) return false;
  Count(bytes);
  return true;
}

bool Reservation::Demand(uint64_t bytes) {
  Shrink(bytes);
  if (bytes == bytes_) return true;
  MemoryAccount::State& state = *account_.state_;
  const uint64_t limit = account_.limit();
  const uint64_t more = bytes - bytes_;
  if (!state.Take(more, MostTaken(limit))) {
    const uint64_t most_overdrawn = MostOverdrawn(limit);
    const uint64_t overdraft = std::min(more, most_overdrawn - std::min(most_overdrawn, state.overdrawn.load()));
    const uint64_t rest = more - overdraft;
    if (rest > 0 && !state.Take(rest, MostTaken(limit))) return false;
    if (!AddWithin(state.overdrawn, overdraft, most_overdrawn)) {
      state.GiveBack(rest);
      return false;
    }
    overdrawn_ += overdraft;
  }
  Count(bytes);
  return true;
}

void Reservation::Resize(uint64_t bytes, std::string_view what) {
  if (!Demand(bytes)) account_.Refuse(what, bytes);
}

void Reservation::ResizeInTurn(uint64_t bytes, std::string_view what, const CancelCheck& check_cancel) {
  using Clock = std::chrono::steady_clock;
  Shrink(0);
  const MemoryAccount::State& state = *account_.state_;
  const bool could_fit = bytes <= MostTaken(account_.limit()) + MostOverdrawn(account_.limit());
  uint64_t returns = state.returns;
  for (auto deadline = Clock::now() + kPatienceForTurn;; std::this_thread::sleep_for(kTurnPollInterval)) {
    const bool others_hold = state.taken + state.overdrawn > 0;
    if (Demand(bytes)) return;
    if (const uint64_t before = std::exchange(returns, state.returns); could_fit && before != returns) {
      deadline = Clock::now() + kPatienceForTurn;
    } else if (!could_fit || !others_hold || Clock::now() > deadline) {
      account_.Refuse(what, bytes);
    }
    check_cancel();
  }
}

struct UpkeepReservation::State {
  State(MemoryAccount& account, MemoryUse use, std::string what) : what(std::move(what)), reservation(account, use) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    MemoryAccount::State& account = *reservation.account_.state_;
    if (loan) {
      account.host->NoteFreed(reservation.bytes());
      reservation.Count(0);
    }
    loan.reset();
    reservation.Shrink(0);
    if (generation == account.upkeep_generation) account.upkeep -= turn_bytes;
  }

  const std::string what;
  const uint64_t generation = ProcessGeneration();
  uint64_t turn_bytes = 0;
  /// With a loan, it only counts the bytes.
  Reservation reservation;
  MemoryHost::Loan loan;
  const std::shared_ptr<std::atomic<bool>> recalled = std::make_shared<std::atomic<bool>>();
};

UpkeepReservation::UpkeepReservation(MemoryAccount& account, MemoryUse use, uint64_t bytes, bool yields,
                                     std::string what, const CancelCheck& check_cancel)
    : state_(std::make_unique<State>(account, use, std::move(what))) {
  MemoryAccount::State& shared = *account.state_;
  // The jobs that ran at a fork do not end in the child.
  if (shared.upkeep_generation.exchange(state_->generation) != state_->generation) shared.upkeep = 0;
  while (!AddWithin(shared.upkeep, bytes, std::max(bytes, account.Share(2)))) {
    check_cancel();
    std::this_thread::sleep_for(kTurnPollInterval);
  }
  state_->turn_bytes = bytes;
  if (yields && bytes <= account.limit() / 2) {
    const auto on_end = [recalled = state_->recalled] { *recalled = true; };
    state_->loan = shared.host->Lend(bytes, MemoryHost::Recall::kLast, on_end);
  }
  if (state_->loan) {
    state_->reservation.Count(bytes);
  } else {
    state_->reservation.Resize(bytes, state_->what);
  }
}

UpkeepReservation::~UpkeepReservation() = default;

void UpkeepReservation::RequireHeld() const {
  if (*state_->recalled) throw OutOfMemory(state_->what + " gave its memory to a query, and will be tried again");
}

}  // namespace lamella
