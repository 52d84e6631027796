#include "table/run_coverage.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace lamella {

RunCoverage::RunCoverage(const Table& table, IndexId index) : seats_(table.parts.size()) {
  std::unordered_map<std::string_view, size_t> unnamed;
  for (size_t position = 0; position < table.parts.size(); ++position) {
    const Part& part = *table.parts[position].part;
    const SecondaryIndex* filter = part.index(index);
    if (filter != nullptr && filter->descriptor().granules == part.info().granules)
      unnamed[part.info().name] = position;
  }
  for (const auto& run : table.runs) {
    if (run->index != index) continue;
    std::vector<const SecondaryIndex*> filters(run->members.size());
    std::vector<size_t> positions(run->members.size());
    for (size_t member = 0; member < filters.size(); ++member) {
      const auto found = unnamed.find(run->members[member].part);
      if (found == unnamed.end()) continue;
      const SecondaryIndex* filter = table.parts[found->second].part->index(index);
      if (filter->descriptor().identity != run->members[member].filter) continue;
      filters[member] = filter;
      positions[member] = found->second;
      unnamed.erase(found);
    }
    const OpenedRun& opened = runs_.emplace_back(run, std::move(filters));
    for (size_t member = 0; member < positions.size(); ++member) {
      if (opened.filter(member) != nullptr) seats_[positions[member]] = {runs_.size() - 1, member};
    }
  }
  for (const auto& [name, position] : unnamed) {
    if (FilterShape::Of(table.parts[position].part->index(index)->descriptor())) uncovered_.push_back(position);
  }
  std::ranges::sort(uncovered_);
}

RunSources::Filter FilterOf(const TablePart& part, IndexId index) {
  return {part.name(), part.part->info().rows, part.part->index(index)};
}

void ForgetDeadRuns(Table& table) {
  if (table.runs.empty()) return;
  std::unordered_set<std::string_view> names;
  for (const TablePart& part : table.parts) names.insert(part.name());
  std::erase_if(table.runs, [&](const std::shared_ptr<const PointRun>& run) {
    return std::ranges::count(table.schema->indexes, run->index, &IndexSpec::id) == 0 ||
           std::ranges::none_of(run->members, [&](const auto& member) { return names.contains(member.part); });
  });
}

}  // namespace lamella
