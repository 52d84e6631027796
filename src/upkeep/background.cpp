#include "upkeep/background.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>
#include <utility>

#include "base/cancel.h"
#include "base/hash.h"
#include "base/process.h"
#include "upkeep/expiry.h"
#include "upkeep/merge.h"
#include "upkeep/merge_policy.h"
#include "upkeep/vacuum.h"
#include "write/registry.h"

namespace lamella {
namespace {

using JobKind = UpkeepJob::Kind;

constexpr std::chrono::seconds kTick(1);
constexpr std::chrono::seconds kSlowingIsReportedFor(5);
/// Committing a merge takes a pass over all parts of its table. With more than this, that outweighs the merge of a few
/// small inserts. So a tablet waits for the next tick, and gathers more of them, unless it is nearly crowded.
constexpr size_t kPartsOfLargeTable = 1000;
constexpr size_t kNearlyCrowdedTablet = kCrowdedTablet * 3 / 4;

thread_local bool is_background_thread = false;

/// Ends every thread before `exit` destroys what they use: a database need not be closed first.
class ExitWatch {
 public:
  static ExitWatch& Instance() {
    const ForkGuard guard;
    static ExitWatch& watch = *std::make_unique<ExitWatch>().release();
    return watch;
  }

  ExitWatch() {
    std::ignore = std::atexit([] { Instance().CloseAll(); });
  }

  void Add(Background* background) {
    const std::scoped_lock lock(mutex_);
    open_.insert(background);
  }

  void Remove(Background* background) {
    const std::scoped_lock lock(mutex_);
    open_.erase(background);
  }

 private:
  void CloseAll() {
    const std::scoped_lock lock(mutex_);
    for (Background* background : open_) background->Close();
  }

  Mutex mutex_;
  std::set<Background*> open_;
};

/// What to merge next in the tablet, or else a part to rewrite alone. A table that this process has not `written` to is
/// left to its writers, but for such parts.
std::span<const TablePart> NextMerge(const TableSchema& schema, const TabletParts& tablet, bool written, MergePace pace,
                                     const std::set<std::string>& busy) {
  std::span<const TablePart> sources;
  if (written) sources = ChooseMerge(schema, tablet, busy, pace);
  const int64_t now = NowMicros();
  for (const TablePart& part : tablet) {
    if (sources.empty() && !busy.contains(part.name()) && IsWorthRewriting(schema, part, now)) sources = {&part, 1};
  }
  return sources;
}

/// The source that has the file which `error` blames, or null.
const TablePart* PartToBlame(const Error& error, std::span<const TablePart> sources, const Store& store) {
  for (const TablePart& part : sources) {
    for (const TableFile& file : FilesOf(part)) {
      if (store.Locate(file.path) == error.file()) return &part;
    }
  }
  return nullptr;
}

}  // namespace

Background::Background(Database& database)
    : database_(database),
      enabled_(database.options().background && !database.options().read_only),
      generation_(ProcessGeneration()) {
  if (!enabled_) return;
  {
    const auto lock = Lock();
    StartThread();
  }
  ExitWatch::Instance().Add(this);
}

Background::~Background() {
  Close();
  if (enabled_) ExitWatch::Instance().Remove(this);
}

std::unique_lock<Mutex> Background::Lock() {
  std::unique_lock lock(mutex_);
  if (std::exchange(generation_, ProcessGeneration()) != ProcessGeneration()) {
    thread_.reset();
    assistant_.reset();
    is_assisting_ = false;
    assisting_on_.reset();
    busy_ = false;
    working_on_.reset();
    running_.clear();
    paused_.clear();
    offers_.clear();
    agenda_.ReviewAll();
  }
  return lock;
}

void Background::StartThread() {
  if (!enabled_ || closing_ || thread_) return;
  // The thread outlives the statement that starts it.
  const CancelScope scope(NeverCancel);
  thread_.emplace(Executor::kDedicated, [this] { Run(); });
}

void Background::Close() {
  std::optional<Task> ending;
  std::optional<Task> assistant;
  const auto lock = Lock();
  closing_ = true;
  Wake();
  ending.swap(thread_);
  assistant.swap(assistant_);
}

bool Background::IsStopped(TableId table) const { return all_stopped_ != exceptions_.contains(table); }

void Background::Wake() {
  pending_ = true;
  changed_.NotifyAll();
}

void Background::AwaitOff(std::optional<TableId> table, std::unique_lock<Mutex>& lock) {
  const auto is_off = [&](std::optional<TableId> current) { return !current || (table && table != current); };
  if (!is_off(working_on_)) abandon_job_ = true;
  if (!is_off(assisting_on_)) abandon_assisting_ = true;
  changed_.Wait(lock, [&] { return is_off(working_on_) && is_off(assisting_on_); });
}

void Background::Stop(std::optional<TableId> table) {
  auto lock = Lock();
  SetStopped(table, true);
  AwaitOff(table, lock);
}

void Background::Start(std::optional<TableId> table) {
  const auto snapshot = database_.LastSeen();
  const auto lock = Lock();
  SetStopped(table, false);
  if (!enabled_) return;
  agenda_.Follow(snapshot);
  for (const auto& known : snapshot->tables) {
    if (!table || table == known->id) agenda_.MarkWritten(known->id);
  }
  agenda_.ReviewAll();
  failures_.RetryNow();
  StartThread();
  Wake();
}

void Background::SetStopped(std::optional<TableId> table, bool stopped) {
  if (!table) {
    all_stopped_ = stopped;
    exceptions_.clear();
  } else if (stopped == all_stopped_) {
    exceptions_.erase(*table);
  } else {
    exceptions_.insert(*table);
  }
}

std::shared_ptr<const void> Background::Pause(TableId table) {
  auto lock = Lock();
  paused_.insert(table);
  AwaitOff(table, lock);
  lock.unlock();
  return {nullptr, [this, table](const void*) {
            const auto relock = Lock();
            std::ignore = paused_.extract(table);
            agenda_.Review(table);
            Wake();
          }};
}

void Background::Wait(const CancelCheck& check_cancel) {
  if (!enabled_) return;
  auto lock = Lock();
  next_tick_ = {};
  agenda_.ForgetCommits();
  StartThread();
  Wake();
  changed_.Wait(lock, check_cancel, [&] { return closing_ || (!pending_ && !busy_ && !is_assisting_); });
}

void Background::Run() {
  is_background_thread = true;
  auto lock = Lock();
  while (!closing_) {
    changed_.WaitFor(lock, kTick, [&] { return pending_; });
    pending_ = false;
    busy_ = true;
    has_ticked_ = false;
    lock.unlock();
    Attempt({JobKind::kPlanning}, NeverCancel, [&](const CancelCheck&) {
      while (!closing_ && Step()) continue;
    });
    lock.lock();
    working_on_.reset();
    busy_ = false;
    changed_.NotifyAll();
  }
  is_background_thread = false;
}

Background::Outcome Background::Attempt(const UpkeepJob& job, const CancelCheck& check_cancel,
                                        const std::function<void(const CancelCheck&)>& work) {
  if (const auto lock = Lock(); failures_.IsResting(job)) return Outcome::kPutOff;
  // A cancel can surface as another error, such as a commit whose outcome is unknown. It is no failure of the job.
  std::atomic<bool> cancelled = false;
  const CancelCheck noting_cancel = [&, check_scope = CancelScope::Current()] {
    try {
      check_cancel();
      check_scope();
    } catch (...) {
      cancelled = true;
      throw;
    }
  };
  try {
    const CancelScope scope(noting_cancel);
    work(noting_cancel);
  } catch (const std::exception& error) {
    const auto lock = Lock();
    if (!cancelled) failures_.Record(job, error);
    has_lasting_failure_ = failures_.AnyIsLasting();
    return Outcome::kPutOff;
  }
  const auto lock = Lock();
  failures_.RecordSuccess(job);
  return Outcome::kDone;
}

std::shared_ptr<const void> Background::Announce(const UpkeepJob& job) {
  const std::pair entry(job, NowMicros());
  {
    const auto lock = Lock();
    running_.insert(entry);
  }
  return {nullptr, [this, entry](const void*) {
            const auto lock = Lock();
            std::ignore = running_.extract(entry);
          }};
}

bool Background::Step() {
  const auto snapshot = database_.LastSeen();
  auto lock = Lock();
  agenda_.Follow(snapshot);
  if (const auto now = std::chrono::steady_clock::now(); now >= next_tick_) {
    next_tick_ = now + kTick;
    has_ticked_ = true;
    agenda_.Tick(NowMicros());
    failures_.KeepOnlyThoseIn(*snapshot);
  }
  const std::set<TableId> tables = agenda_.pending_tables();
  lock.unlock();

  bool worked = false;
  for (const TableId table : tables) worked |= !closing_ && Tend(table);
  TakeOffers();
  if (IsCleanUpDue(*database_.LastSeen(), database_.options().grace_period)) {
    Attempt({JobKind::kCleanUp}, NeverCancel, [&](const CancelCheck& check_cancel) { CleanUp(check_cancel); });
  }
  return worked;
}

void Background::Offer(TableId table, OfferedJob index_files) {
  const auto lock = Lock();
  offers_.try_emplace(table, Offered{.due = std::chrono::steady_clock::now() + kTick}).first->second.job =
      std::move(index_files);
}

void Background::Withdraw(TableId table) {
  const auto lock = Lock();
  offers_.erase(table);
}

void Background::TakeOffers() {
  auto lock = Lock();
  for (const auto& [table, offered] : std::map(offers_)) {
    if (closing_ || IsStopped(table) || paused_.contains(table) || std::chrono::steady_clock::now() < offered.due)
      continue;
    offers_.erase(table);
    working_on_ = table;
    abandon_job_ = false;
    lock.unlock();
    const UpkeepJob job{JobKind::kLakeFiles, table};
    const CancelCheck check_abandoned = [this] {
      if (abandon_job_) throw Abandoned();
    };
    const Outcome outcome = Attempt(job, check_abandoned, [&](const CancelCheck& check_cancel) {
      const auto running = Announce(job);
      offered.job(check_cancel);
    });
    lock.lock();
    if (outcome == Outcome::kPutOff) offers_.try_emplace(table, offered);
    working_on_.reset();
    changed_.NotifyAll();
  }
}

bool Background::Tend(TableId table) {
  const UpkeepJob merging{JobKind::kMerge, table};
  auto lock = Lock();
  // Whatever ends a stop or a pause has the table reviewed.
  if (IsStopped(table) || paused_.contains(table)) agenda_.Skip(table);
  Agenda::Item item = agenda_.Take(table);
  if (!item.table) return false;
  const uint32_t repeats = failures_.RepeatsOf(merging);
  // What failed is not postponed, or the merges of other tablets would pass for its success.
  if (!has_ticked_ && repeats == 0 && item.table->parts.size() > kPartsOfLargeTable) {
    std::erase_if(item.tablets, [&](const TabletParts& tablet) {
      if (tablet.size() >= kNearlyCrowdedTablet) return false;
      agenda_.Postpone(table, tablet);
      return true;
    });
  }
  if (item.tablets.empty() && !has_ticked_) {
    agenda_.Revisit(table);
    return false;
  }
  // A tablet that always fails must not always come before the others.
  if (repeats > 0 && !item.tablets.empty()) {
    const auto first = static_cast<std::ptrdiff_t>(HashNumber(repeats) % item.tablets.size());
    std::ranges::rotate(item.tablets, item.tablets.begin() + first);
  }
  working_on_ = table;
  abandon_job_ = false;
  lock.unlock();

  const CancelCheck check_abandoned = [this] {
    if (abandon_job_) throw Abandoned();
  };
  const TableSchema& schema = *item.table->schema;
  bool expired = false;
  const Outcome expiry = Attempt({JobKind::kExpiry, table}, check_abandoned, [&](const CancelCheck& check_cancel) {
    const auto is_due = [&, now = NowMicros()](const TabletParts& tablet) { return IsExpiryDue(schema, tablet, now); };
    if (std::ranges::none_of(item.tablets, is_due)) return;
    Expire(table, check_cancel);
    expired = database_.LastSeen()->FindTable(table) != item.table;
  });
  bool merged = false;
  // A merge, this thread's or another's, can end without changing the tablet. So those get a second look.
  std::vector<const TabletParts*> unsettled;
  const auto merge = [&](const CancelCheck& check_cancel) {
    for (const TabletParts& tablet : item.tablets) {
      check_cancel();
      const std::set<std::string> busy = BusyParts();
      const std::span<const TablePart> sources = NextMerge(schema, tablet, item.written, item.pace, busy);
      const auto is_busy = [&](const TablePart& part) { return busy.contains(part.name()); };
      if (!sources.empty() || std::ranges::any_of(tablet, is_busy)) unsettled.push_back(&tablet);
      if (!TryMerge(*item.table, sources, check_cancel)) continue;
      merged = true;
      // Each merged part is in no run, and a round of merges can be long.
      if (item.written && database_.store()->is_remote()) TendPointRuns(table, RunEffort::kBackground, check_cancel);
    }
  };
  const Outcome merges = expired ? Outcome::kPutOff : Attempt(merging, check_abandoned, merge);
  const bool indexed = item.written && TendPointRuns(table, RunEffort::kBackground, check_abandoned);

  lock.lock();
  for (const TabletParts* tablet : unsettled) agenda_.PutBack(table, *tablet);
  for (const TabletParts& tablet : item.tablets) {
    if (expiry == Outcome::kPutOff || merges == Outcome::kPutOff) agenda_.PutBack(table, tablet);
    // The feeding may stop, and the usual pace then finds more to merge.
    if (item.pace == MergePace::kPatient) agenda_.Postpone(table, tablet);
  }
  working_on_.reset();
  changed_.NotifyAll();
  return expired || merged || indexed;
}

bool Background::TendPointRuns(TableId table, RunEffort effort, const CancelCheck& check_abandoned) {
  const UpkeepJob job{JobKind::kPointRuns, table};
  bool committed = false;
  const Outcome outcome = Attempt(job, check_abandoned, [&](const CancelCheck& check_cancel) {
    const auto latest = database_.LastSeen()->FindTable(table);
    if (!latest || !AreRunsDue(*latest, effort)) return;
    const auto running = Announce(job);
    committed = TendRuns(database_, table, effort, check_cancel);
  });
  const auto lock = Lock();
  if (committed || outcome == Outcome::kPutOff) agenda_.Revisit(table);
  return committed;
}

void Background::Expire(TableId table, const CancelCheck& check_cancel) {
  const auto running = Announce({JobKind::kExpiry, table});
  IoContext io{.fill_cache = false, .check_cancel = check_cancel};
  RemoveExpired(database_, table, NowMicros(), io);
}

void Background::CleanUp(const CancelCheck& check_cancel) {
  const auto running = Announce({JobKind::kCleanUp});
  CleanUpIfDue(database_, check_cancel);
}

std::set<std::string> Background::BusyParts() {
  std::set<std::string> busy = database_.registry().merging_parts.All();
  const auto lock = Lock();
  busy.merge(failures_.DamagedParts());
  return busy;
}

bool Background::TryMerge(const Table& table, std::span<const TablePart> sources, const CancelCheck& check_cancel) {
  if (sources.empty()) return false;
  const auto claim = database_.registry().merging_parts.HoldAlone(NamesOf(sources));
  if (!claim) return false;
  const auto running = Announce({JobKind::kMerge, table.id});
  try {
    MergeParts(database_, table, sources, {.yields_memory = true}, check_cancel);
  } catch (const Error& error) {
    // One damaged part must not stop the merges around it.
    const TablePart* damaged = PartToBlame(error, sources, *database_.store());
    if (damaged == nullptr) throw;
    const auto lock = Lock();
    failures_.Record({JobKind::kMerge, table.id, damaged->name()}, error);
    has_lasting_failure_ = true;
  }
  return true;
}

void Background::AfterCommit(const Snapshot& before, std::span<const TableId> written,
                             const CancelCheck& check_cancel) {
  // The thread's own commits need no second look.
  if (!enabled_ || is_background_thread) return;
  Attempt({JobKind::kPlanning}, check_cancel, [&](const CancelCheck&) {
    const auto snapshot = database_.LastSeen();
    std::vector<TableId> tended;
    {
      const auto lock = Lock();
      agenda_.Follow(snapshot);
      for (const TableId table : written) {
        agenda_.MarkWritten(table);
        agenda_.CountCommit(table);
        if (!IsStopped(table)) tended.push_back(table);
      }
      StartThread();
      AssistIfBehind();
    }
    const bool overdue = IsCleanUpDue(before, 2 * database_.options().grace_period);
    for (const TableId id : tended) {
      RelieveCrowding(id, before.version, check_cancel);
      // It takes a pass over the parts, which only beside a remote commit is cheap.
      if (database_.store()->is_remote()) TendPointRuns(id, RunEffort::kRelief, check_cancel);
      const auto table = before.FindTable(id);
      if (!overdue || !table || !table->schema->expires_at || !CanDropExpiredRows(*table->schema)) continue;
      Attempt({JobKind::kExpiry, id}, check_cancel, [&](const CancelCheck& check) { Expire(id, check); });
    }
    if (overdue) Attempt({JobKind::kCleanUp}, check_cancel, [&](const CancelCheck& check) { CleanUp(check); });
  });
  const auto lock = Lock();
  Wake();
}

std::set<UpkeepJob> Background::DueJobs(const Snapshot& snapshot) {
  std::set<UpkeepJob> due;
  const std::set<std::string> busy = BusyParts();
  const int64_t now = NowMicros();
  for (const auto& table : snapshot.tables) {
    if (AreRunsDue(*table, RunEffort::kBackground)) due.insert({JobKind::kPointRuns, table->id});
    for (const TabletParts& tablet : PartsByTablet(*table)) {
      if (IsExpiryDue(*table->schema, tablet, now)) due.insert({JobKind::kExpiry, table->id});
      if (!NextMerge(*table->schema, tablet, true, MergePace::kUsual, busy).empty())
        due.insert({JobKind::kMerge, table->id});
    }
  }
  if (IsCleanUpDue(snapshot, database_.options().grace_period)) due.insert({JobKind::kCleanUp});
  return due;
}

UpkeepStatus::State Background::WhyItWaits(const UpkeepJob& job) const {
  using enum UpkeepStatus::State;
  if (!enabled_) return kDisabled;
  if (job.kind != JobKind::kCleanUp && IsStopped(job.table)) return kStopped;
  if (paused_.contains(job.table)) return kPaused;
  if (failures_.IsResting(job)) return kResting;
  const bool is_for_writers = job.kind == JobKind::kMerge || job.kind == JobKind::kPointRuns;
  return is_for_writers && !agenda_.IsWritten(job.table) ? kNotWritten : kQueued;
}

std::vector<UpkeepStatus> Background::Report() {
  const auto snapshot = database_.LastSeen();
  std::set<UpkeepJob> due = DueJobs(*snapshot);
  std::map<UpkeepJob, UpkeepStatus> by_job;
  const auto lock = Lock();
  failures_.KeepOnlyThoseIn(*snapshot);
  for (const auto& [table, offered] : offers_) {
    if (snapshot->FindTable(table)) due.insert({JobKind::kLakeFiles, table});
  }
  for (const auto& [job, failure] : failures_.all()) {
    by_job[job].failure = failure;
    if (!job.damaged_part.empty()) by_job[job].state = UpkeepStatus::State::kDamaged;
  }
  for (const UpkeepJob& job : due) by_job[job].state = WhyItWaits(job);
  for (const auto& [job, started] : running_) {
    by_job[job].state = UpkeepStatus::State::kRunning;
    if (!by_job[job].started) by_job[job].started = started;
  }
  std::erase_if(slowed_at_, [&](const auto& slowed) {
    return std::chrono::steady_clock::now() - slowed.second > kSlowingIsReportedFor ||
           !snapshot->FindTable(slowed.first);
  });
  for (const auto& [table, time] : slowed_at_) by_job[{JobKind::kMerge, table}].state = UpkeepStatus::State::kBehind;
  std::vector<UpkeepStatus> report;
  for (auto& [job, status] : by_job) {
    status.job = job;
    status.table = snapshot->FindTable(job.table);
    report.push_back(std::move(status));
  }
  return report;
}

std::vector<UpkeepStatus> Background::LastingFailures() {
  if (!has_lasting_failure_) return {};
  const auto snapshot = database_.LastSeen();
  const auto lock = Lock();
  std::vector<UpkeepStatus> lasting;
  for (const auto& [job, failure] : failures_.all()) {
    if (!UpkeepFailures::IsLasting(job, failure)) continue;
    lasting.push_back({.job = job, .table = snapshot->FindTable(job.table), .failure = failure});
  }
  has_lasting_failure_ = !lasting.empty();
  return lasting;
}

}  // namespace lamella
