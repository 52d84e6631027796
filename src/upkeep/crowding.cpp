// What keeps a table's parts few while the background's thread is behind: a second thread, and then the writers.
#include <algorithm>
#include <thread>

#include "base/cancel.h"
#include "log/edit.h"
#include "upkeep/background.h"
#include "upkeep/merge_policy.h"

namespace lamella {
namespace {

/// A job that has run for so many microseconds is holding up the merges of new parts.
constexpr int64_t kLongJobMicros = 300'000;
constexpr uint64_t kMostAssistedRows = uint64_t{1} << 20;
/// Past so many parts in a tablet, a writer that could not merge them waits, and the longer the more there are.
constexpr size_t kOverfullTablet = 4 * kCrowdedTablet;
constexpr std::chrono::milliseconds kWaitForEachPart(5);
constexpr size_t kMostPartsWaitedFor = 200;

}  // namespace

void Background::AssistIfBehind() {
  const auto is_long = [now = NowMicros()](const auto& job) { return now - job.second > kLongJobMicros; };
  if (is_assisting_ || closing_ || std::ranges::none_of(running_, is_long)) return;
  const CancelScope scope(NeverCancel);
  assistant_.emplace(Executor::kDedicated, [this] { Assist(); });
  is_assisting_ = true;
}

void Background::Assist() {
  auto lock = Lock();
  const CancelCheck check_abandoned = [this] {
    if (abandon_assisting_) throw Abandoned();
  };
  for (const TableId table : std::set(agenda_.pending_tables())) {
    if (closing_ || IsStopped(table) || paused_.contains(table) || !agenda_.IsWritten(table)) continue;
    assisting_on_ = table;
    abandon_assisting_ = false;
    lock.unlock();
    Attempt({UpkeepJob::Kind::kMerge, table}, check_abandoned, [&](const CancelCheck& check_cancel) {
      const Agenda::Item item = [&, snapshot = database_.LastSeen()] {
        const auto relock = Lock();
        agenda_.Follow(snapshot);
        return agenda_.Pending(table);
      }();
      for (const TabletParts& tablet : item.tablets) {
        check_cancel();
        const std::span<const TablePart> sources = ChooseMerge(*item.table->schema, tablet, BusyParts(), item.pace);
        uint64_t rows = 0;
        for (const TablePart& part : sources) rows += part.live_rows;
        if (rows <= kMostAssistedRows) TryMerge(*item.table, sources, check_cancel);
      }
    });
    lock.lock();
    assisting_on_.reset();
    changed_.NotifyAll();
  }
  is_assisting_ = false;
  Wake();
}

void Background::NoteSlowed(TableId table) {
  const auto lock = Lock();
  slowed_at_[table] = std::chrono::steady_clock::now();
}

void Background::RelieveCrowding(TableId table, Version before, const CancelCheck& check_cancel) {
  // The tablets that were crowded before the commit, and in which the last round merged something.
  std::optional<std::set<Tablet>> overdue;
  size_t excess = 0;
  while (!overdue || !overdue->empty()) {
    const auto snapshot = database_.LastSeen();
    auto lock = Lock();
    agenda_.Follow(snapshot);
    const Agenda::Item crowded = agenda_.Crowded(table);
    lock.unlock();
    std::set<Tablet> merged;
    excess = 0;
    for (const TabletParts& tablet : crowded.tablets) {
      const Tablet& id = tablet.front().part->info().tablet;
      const size_t newer = std::ranges::count_if(tablet, [&](const TablePart& part) { return part.commit > before; });
      excess = std::max(excess, std::max(MergeableParts(tablet), kOverfullTablet + newer) - kOverfullTablet - newer);
      if (overdue ? !overdue->contains(id) : MergeableParts(tablet) <= kCrowdedTablet + newer) continue;
      const std::set<std::string> busy = BusyParts();
      if (MergeableParts(tablet, busy) <= kCrowdedTablet) continue;
      NoteSlowed(table);
      Attempt({UpkeepJob::Kind::kMerge, table}, check_cancel, [&](const CancelCheck& check) {
        if (TryMerge(*crowded.table, ChooseMerge(*crowded.table->schema, tablet, busy, MergePace::kEager), check))
          merged.insert(id);
      });
    }
    overdue = std::move(merged);
  }
  for (size_t part = 0; part < std::min(excess, kMostPartsWaitedFor); ++part) {
    NoteSlowed(table);
    check_cancel();
    std::this_thread::sleep_for(kWaitForEachPart);
  }
}

}  // namespace lamella
