#include "write/new_runs.h"

#include <algorithm>

#include "base/memory_account.h"
#include "part/writer_limits.h"
#include "table/paths.h"

namespace lamella {
namespace {

/// The part of the memory limit that reading the sources of a run may take.
constexpr uint64_t kRunShare = 16;
/// What holding an earlier run's decoded page takes.
constexpr uint64_t kBytesOfEarlierRun = uint64_t{128} << 10;

Store& StoreOf(const Table& table) { return table.parts.front().part->store(); }

}  // namespace

size_t FilesWorthARun(const Store& store) { return store.is_remote() ? 8 : 32; }

void TakeFilters(const Table& table, IndexId index, std::span<const size_t>& parts, RunSources& sources) {
  for (uint64_t bytes = 0; !parts.empty() && bytes < StoreOf(table).memory().Share(kRunShare);) {
    bytes += BytesToReadFilter(
        sources.filters.emplace_back(FilterOf(table.parts[parts.front()], index)).index->descriptor());
    parts = parts.subspan(1);
  }
}

std::shared_ptr<const PointRun> WriteRun(const Table& table, IndexId index, const RunSources& sources, bool yields,
                                         Staging& staging, IoContext& io) {
  Store& store = StoreOf(table);
  uint64_t stored_bytes = 0;
  uint64_t least_bytes = sources.runs.size() * kBytesOfEarlierRun;
  for (const OpenedRun* earlier : sources.runs) stored_bytes += earlier->run()->bytes;
  for (const RunSources::Filter& filter : sources.filters) {
    stored_bytes += filter.index->descriptor().bytes;
    least_bytes += BytesToReadFilter(filter.index->descriptor());
  }
  const uint64_t read_bytes = std::min(stored_bytes, store.memory().Share(kRunShare));
  const UpkeepReservation reserved(store.memory(), MemoryUse::kIndexBuilds,
                                   least_bytes + read_bytes + FileBufferBytes(store, 1, stored_bytes), yields,
                                   "indexing the parts of table " + table.name, io.check_cancel);
  IoContext reading{.fill_cache = false, .check_cancel = [&] {
                      io.check_cancel();
                      reserved.RequireHeld();
                    }};
  std::string path = FolderOfTable(table.id) + "/" + staging.NewName() + "." + std::to_string(index) + ".run";
  staging.Track(path);
  return std::make_shared<const PointRun>(BuildRun(index, sources, store, std::move(path), read_bytes, reading));
}

std::vector<std::shared_ptr<const PointRun>> WriteRunsOfNewParts(const Table& table, Staging& staging, IoContext& io) {
  std::vector<std::shared_ptr<const PointRun>> runs;
  // A transaction puts its own parts last.
  Table added{.id = table.id, .name = table.name};
  for (size_t position = table.parts.size(); position > 0; --position) {
    if (table.parts[position - 1].commit != TablePart::kUncommitted) break;
    added.parts.push_back(table.parts[position - 1]);
  }
  if (added.parts.empty() || added.parts.size() < FilesWorthARun(StoreOf(added))) return runs;
  // One request reads all the filters of a pack.
  const std::string& pack = added.parts.front().part->info().shared_pack;
  const auto is_in_pack = [&](const TablePart& part) { return part.part->info().shared_pack == pack; };
  if (!pack.empty() && std::ranges::all_of(added.parts, is_in_pack)) return runs;
  for (const IndexSpec& index : table.schema->indexes) {
    if (index.type != IndexType::kGlobalPoint) continue;
    const RunCoverage coverage(added, index.id);
    for (std::span left(coverage.uncovered()); left.size() > 1;) {
      RunSources sources;
      TakeFilters(added, index.id, left, sources);
      try {
        runs.push_back(WriteRun(added, index.id, sources, false, staging, io));
      } catch (const OutOfMemory&) {
        return runs;  // The rows matter more, and upkeep covers their parts later.
      }
    }
  }
  return runs;
}

}  // namespace lamella
