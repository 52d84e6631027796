#include "scan/prefetcher.h"

#include <algorithm>
#include <map>

#include "base/parallel.h"

namespace lamella {
namespace {

constexpr size_t kPartsAtOnce = 16;
/// For so few granules, a second round of requests costs more than the bytes that it might save.
constexpr size_t kFewGranules = 4;

}  // namespace

Prefetcher::Prefetcher(TableScan& scan)
    : scan_(scan), remote_(!scan.tasks().empty() && scan.table().parts.front().part->store().is_remote()) {
  if (!remote_) return;
  const ScanRequest& request = scan.request();
  for (const Step& step : request.plan.steps)
    tested_.insert(tested_.end(), step.new_columns.begin(), step.new_columns.end());
  if (request.top_n) {
    for (const TopN::Key& key : request.top_n->keys) tested_.push_back(key.column);
  }
  all_ = tested_;
  all_.insert(all_.end(), request.outputs.begin(), request.outputs.end());
  for (auto* columns : {&tested_, &all_}) {
    std::ranges::sort(*columns);
    columns->erase(std::unique(columns->begin(), columns->end()), columns->end());
  }
}

void Prefetcher::BeforeMorsel(const TableScan::Morsel& morsel) {
  if (!remote_) return;
  const ScanRequest& request = scan_.request();
  // A LIMIT may be met by the first granule, so it looks further ahead only as it goes on.
  const uint32_t end = request.limit && granules_seen_ == 0 ? morsel.begin + 1 : morsel.end;
  std::map<uint32_t, std::vector<uint32_t>> by_part;
  for (uint32_t index = morsel.begin; index < end; ++index) {
    const GranuleTask task = scan_.tasks()[index];
    if (scan_.WillRead(index)) by_part[task.part].push_back(task.granule);
  }
  const bool mostly_output = request.plan.steps.empty() || 4 * granules_output_ > granules_seen_;
  const bool fetch_all = !request.top_n && (scan_.tasks().size() <= kFewGranules || mostly_output);
  fetched_all_ = fetch_all && end == morsel.end;
  granules_seen_ += morsel.end - morsel.begin;
  const std::vector<std::pair<uint32_t, std::vector<uint32_t>>> parts(by_part.begin(), by_part.end());
  ParallelFor(parts.size(), kPartsAtOnce, [&](size_t i) {
    scan_.table().parts[parts[i].first].part->Prefetch(fetch_all ? all_ : tested_, parts[i].second, scan_.io());
  });
}

void Prefetcher::BeforeOutput(GranuleTask task) {
  ++granules_output_;
  if (remote_ && !fetched_all_) scan_.table().parts[task.part].part->Prefetch(all_, {&task.granule, 1}, scan_.io());
}

}  // namespace lamella
