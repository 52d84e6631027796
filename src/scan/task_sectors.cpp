#include "scan/task_sectors.h"

#include <algorithm>

#include "index/index_probe.h"
#include "index/secondary_index.h"
#include "plan/prune_directory.h"
#include "plan/run_lookups.h"

namespace lamella {
namespace {

/// A list of more values than this for each granule would hit most sectors, so it is not looked up.
constexpr size_t kMostValuesForTask = 4;

size_t CountRanges(const ValueTest& test) {
  if (const auto* numbers = test.As<NumberSet>()) return numbers->ranges().size();
  const auto* strings = test.As<StringSet>();
  return strings != nullptr ? strings->ranges().size() : 1;
}

void NarrowByIndex(const Table& table, IndexId id, const IndexProbe& probe, std::span<GranuleTask> tasks,
                   IoContext& io) {
  std::optional<RunLookups> runs;
  if (const RunCoverage* coverage = PruneDirectory::Of(table).RunsOf(id)) {
    runs.emplace(*coverage, std::span(&probe, 1), table.parts.front().part->store());
  }
  // Pruning has counted what is degraded.
  IoContext uncounted{.check_cancel = io.check_cancel};
  for (auto first = tasks.begin(), end = first; first != tasks.end(); first = end) {
    end = std::find_if(first, tasks.end(), [&](GranuleTask task) { return task.part != first->part; });
    const Part& part = *table.parts[first->part].part;
    const SecondaryIndex* index = part.index(id);
    if (index == nullptr || index->descriptor().granules != part.info().granules) continue;
    const uint64_t rows = part.info().rows / part.info().granules * (end - first);
    if (!probe.IsWorthwhile(index->descriptor(), rows)) continue;
    const auto seat = runs ? runs->coverage().SeatOf(first->part) : std::nullopt;
    const PointHits* in_run = seat ? runs->Locate(*seat, 0, uncounted) : nullptr;
    if (const std::optional<PointHits> hits = in_run != nullptr ? *in_run : index->Locate(probe, io)) {
      for (GranuleTask& task : std::span(first, end)) task.sectors &= hits->SectorsOf(task.granule);
    }
  }
}

}  // namespace

void NarrowToSectors(const Table& table, const Condition& condition, std::span<GranuleTask> tasks, IoContext& io) {
  // A remote block comes whole, whichever rows are wanted.
  if (tasks.empty() || table.parts.front().part->store().is_remote()) return;
  if (condition.op() == Condition::Op::kAnd) {
    for (const Condition& child : condition.children()) NarrowToSectors(table, child, tasks, io);
  }
  if (condition.op() != Condition::Op::kTest || CountRanges(condition.test()) > kMostValuesForTask * tasks.size())
    return;
  for (const IndexSpec& spec : table.schema->indexes) {
    if (spec.type != IndexType::kGlobalPoint || spec.column != condition.column() ||
        spec.kind != condition.test().kind())
      continue;
    const IndexProbe probe(spec, condition.test());
    if (probe.usable()) NarrowByIndex(table, spec.id, probe, tasks, io);
  }
}

}  // namespace lamella
