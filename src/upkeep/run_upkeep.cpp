#include "upkeep/run_upkeep.h"

#include <algorithm>
#include <set>

#include "part/check.h"
#include "write/new_runs.h"

namespace lamella {
namespace {

/// A new run takes in each earlier one that is less than this many times its own size. Sizes so fall into tiers, and a
/// value is written again only a few times for each tier.
constexpr uint64_t kTierGrowth = 3;
/// Any run counts as this large, since it costs a request whatever its size.
constexpr uint64_t kLeastRunValues = 16384;
constexpr uint64_t kMostRunValues = uint64_t{1} << 32;
constexpr uint64_t kMostReliefValues = uint64_t{1} << 20;
constexpr size_t kMostMergedRuns = 64;
/// A run is written again once one in so many of its values is of a part that is gone.
constexpr uint64_t kValuesForDeadOne = 4;

struct RunSize {
  explicit RunSize(const OpenedRun& opened) : run(&opened) {
    for (size_t member = 0; member < opened.run()->members.size(); ++member) {
      const PointRun::Member& listed = opened.run()->members[member];
      if (!listed.is_lacking) (opened.filter(member) != nullptr ? live : dead) += listed.values;
    }
  }

  const OpenedRun* run;
  uint64_t live = 0;
  uint64_t dead = 0;
};

/// What the next run is to be made of. Empty if none is due.
std::optional<RunSources> ChooseSources(const Table& table, IndexId index, const RunCoverage& coverage,
                                        RunEffort effort) {
  if (table.parts.empty()) return std::nullopt;
  const bool is_relief = effort == RunEffort::kRelief;
  const uint64_t most_values = is_relief ? kMostReliefValues : kMostRunValues;
  RunSources sources;
  std::span uncovered(coverage.uncovered());
  TakeFilters(table, index, uncovered, sources);
  uint64_t values = 0;
  std::erase_if(sources.filters, [&](const RunSources::Filter& filter) {
    if (values + EstimateValues(filter) > most_values) return true;
    values += EstimateValues(filter);
    return false;
  });

  std::vector<RunSize> sizes(coverage.runs().begin(), coverage.runs().end());
  std::ranges::sort(sizes, {}, &RunSize::live);
  const bool is_thorough = effort == RunEffort::kThorough;
  bool frees_space = false;
  for (const RunSize& size : sizes) {
    const bool is_much_dead = size.dead * kValuesForDeadOne >= std::max(size.live + size.dead, kLeastRunValues);
    const bool is_stale = is_thorough ? size.dead > 0 : is_much_dead && !is_relief;
    // The smallest run stands in for new parts if there are none.
    const uint64_t own = std::max(values == 0 ? size.live : values, kLeastRunValues);
    const bool fits = values + size.live <= most_values && (is_thorough || size.live < kTierGrowth * own);
    if ((!fits && !is_stale) || sources.runs.size() == kMostMergedRuns) continue;
    sources.runs.push_back(size.run);
    values += size.live;
    frees_space = frees_space || is_stale;
  }
  const size_t worthwhile = FilesWorthARun(table.parts.front().part->store());
  const size_t fewest = effort >= RunEffort::kEager ? 2 : is_relief ? 2 * worthwhile : worthwhile;
  const bool is_due = frees_space || sources.filters.size() + sources.runs.size() >= fewest;
  return is_due ? std::optional(std::move(sources)) : std::nullopt;
}

size_t CountParts(const RunSources& sources) {
  size_t parts = sources.filters.size();
  for (const OpenedRun* run : sources.runs) {
    for (size_t member = 0; member < run->run()->members.size(); ++member)
      parts += run->filter(member) != nullptr ? 1 : 0;
  }
  return parts;
}

std::set<std::string> PathsOfRuns(const Table& table, IndexId index) {
  std::set<std::string> paths;
  for (const auto& run : table.runs) {
    if (run->index == index) paths.insert(run->path);
  }
  return paths;
}

/// Commits `edit`, unless others have replaced all the runs that it removes. False if so. Two runs may then name
/// one part, which only wastes a little space until one of them is written again.
bool CommitRuns(const Table& table, IndexId index, const TableEdit& edit, Staging& staging, IoContext& io) {
  const auto plan = [&](const Snapshot& latest) -> std::optional<Edit> {
    const auto now = latest.FindTable(table.id);
    if (!now || std::ranges::count(now->schema->indexes, index, &IndexSpec::id) == 0) return std::nullopt;
    const std::set<std::string> paths = PathsOfRuns(*now, index);
    const auto is_there = [&](const std::string& path) { return paths.contains(path); };
    return edit.removed_runs.empty() || std::ranges::any_of(edit.removed_runs, is_there)
               ? std::optional(Edit{.tables = {edit}})
               : std::nullopt;
  };
  return staging.Commit(plan, io) != nullptr;
}

/// False if nothing is due, or if it lost a race.
bool WriteNextRun(Database& database, const Table& table, IndexId index, RunEffort effort, IoContext& io) {
  const RunCoverage coverage(table, index);
  const std::optional<RunSources> sources = ChooseSources(table, index, coverage, effort);
  if (!sources) return false;
  Staging staging(database, io);
  TableEdit edit{.id = table.id};
  try {
    // One part's own filter is as good as a run.
    if (CountParts(*sources) > 1) {
      edit.added_runs = {WriteRun(table, index, *sources, effort <= RunEffort::kBackground, staging, io)};
    }
    for (const OpenedRun* earlier : sources->runs) edit.removed_runs.push_back(earlier->run()->path);
  } catch (const UnreadableRun& error) {
    edit.removed_runs = {error.path()};
  }
  return (!edit.added_runs.empty() || !edit.removed_runs.empty()) && CommitRuns(table, index, edit, staging, io);
}

void RemoveDamagedRuns(Database& database, const Table& table, IndexId index, IoContext& io) {
  TableEdit edit{.id = table.id};
  for (const auto& run : table.runs) {
    if (run->index == index && CheckFile(*database.store(), run->path, run->bytes, run->checksum, io)) {
      edit.removed_runs.push_back(run->path);
    }
  }
  if (edit.removed_runs.empty()) return;
  Staging staging(database, io);
  CommitRuns(table, index, edit, staging, io);
}

std::vector<IndexId> PointIndexesOf(const Table& table) {
  std::vector<IndexId> ids;
  for (const IndexSpec& index : table.schema->indexes) {
    if (index.type == IndexType::kGlobalPoint) ids.push_back(index.id);
  }
  return ids;
}

}  // namespace

bool AreRunsDue(const Table& table, RunEffort effort) {
  return std::ranges::any_of(PointIndexesOf(table), [&](IndexId index) {
    return ChooseSources(table, index, RunCoverage(table, index), effort).has_value();
  });
}

bool TendRuns(Database& database, TableId table, RunEffort effort, const CancelCheck& check_cancel) {
  IoContext io{.fill_cache = false, .check_cancel = check_cancel};
  const auto latest = [&] { return database.LastSeen()->GetTable(table); };
  bool has_committed = false;
  try {
    for (const IndexId index : PointIndexesOf(*latest())) {
      if (effort == RunEffort::kThorough) RemoveDamagedRuns(database, *latest(), index, io);
      // Chasing later inserts could go on for ever, so the rounds are no more than the files at the start could need.
      for (size_t rounds = latest()->parts.size() + 2 * latest()->runs.size();
           rounds > 0 && WriteNextRun(database, *latest(), index, effort, io); --rounds) {
        has_committed = true;
        if (effort <= RunEffort::kBackground) break;
      }
    }
  } catch (const Conflict&) {
    return has_committed;
  }
  return has_committed;
}

}  // namespace lamella
