#include "upkeep/failures.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "log/edit.h"

namespace lamella {
namespace {

constexpr std::chrono::seconds kFirstRest(1);
constexpr uint32_t kMostDoublings = 6;

constinit std::atomic<uint64_t> failure_episodes = 0;

}  // namespace

std::string_view NameOf(UpkeepJob::Kind kind) {
  constexpr std::array<std::string_view, 6> kNames = {"merge",  "point runs", "index files",
                                                      "expiry", "clean-up",   "planning"};
  return kNames[static_cast<size_t>(kind)];
}

void UpkeepFailures::Record(const UpkeepJob& job, const std::exception& error) {
  UpkeepFailure& failure = failures_[job];
  const auto* typed = dynamic_cast<const Error*>(&error);
  failure.error = error.what();
  failure.file = typed != nullptr ? typed->file() : "";
  failure.time = NowMicros();
  failure.retry_at = std::chrono::steady_clock::now() + kFirstRest * (1 << std::min(failure.repeats, kMostDoublings));
  if (failure.repeats++ == 0) failure.episode = ++failure_episodes;
}

void UpkeepFailures::RecordSuccess(const UpkeepJob& job) {
  if (const auto found = failures_.find(job); found != failures_.end()) found->second.repeats = 0;
}

void UpkeepFailures::RetryNow() {
  std::erase_if(failures_, [](const auto& entry) { return !entry.first.damaged_part.empty(); });
  for (auto& [job, failure] : failures_) failure.retry_at = {};
}

void UpkeepFailures::KeepOnlyThoseIn(const Snapshot& snapshot) {
  std::erase_if(failures_, [&](const auto& entry) {
    const UpkeepJob& job = entry.first;
    if (job.table == 0) return false;
    const auto table = snapshot.FindTable(job.table);
    return !table ||
           (!job.damaged_part.empty() && std::ranges::count(table->parts, job.damaged_part, &TablePart::name) == 0);
  });
}

bool UpkeepFailures::IsResting(const UpkeepJob& job) const {
  const auto found = failures_.find(job);
  return found != failures_.end() && found->second.repeats > 0 &&
         std::chrono::steady_clock::now() < found->second.retry_at;
}

uint32_t UpkeepFailures::RepeatsOf(const UpkeepJob& job) const {
  const auto found = failures_.find(job);
  return found == failures_.end() ? 0 : found->second.repeats;
}

std::set<std::string> UpkeepFailures::DamagedParts() const {
  std::set<std::string> parts;
  for (const auto& [job, failure] : failures_) {
    if (!job.damaged_part.empty()) parts.insert(job.damaged_part);
  }
  return parts;
}

bool UpkeepFailures::IsLasting(const UpkeepJob& job, const UpkeepFailure& failure) {
  return failure.repeats > 1 || !job.damaged_part.empty();
}

bool UpkeepFailures::AnyIsLasting() const {
  return std::ranges::any_of(failures_, [](const auto& entry) { return IsLasting(entry.first, entry.second); });
}

}  // namespace lamella
