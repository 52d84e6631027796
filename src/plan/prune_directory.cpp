#include "plan/prune_directory.h"

#include <algorithm>
#include <numeric>

namespace lamella {

PruneDirectory::PruneDirectory(const Table& table) : tablet_of_part_(table.parts.size()) {
  const auto tablet_of = [&](size_t part) -> const Tablet& { return table.parts[part].part->info().tablet; };
  std::vector<size_t> by_tablet(table.parts.size());
  std::iota(by_tablet.begin(), by_tablet.end(), 0);
  std::ranges::sort(by_tablet, {}, tablet_of);
  const Tablet* previous = nullptr;
  uint64_t partition = 0;
  for (const size_t part : by_tablet) {
    const Tablet& tablet = tablet_of(part);
    if (previous != nullptr && previous->partition != tablet.partition) ++partition;
    if (previous == nullptr || *previous != tablet)
      tablets_.push_back(partition * table.schema->buckets + tablet.bucket);
    tablet_of_part_[part] = tablets_.size() - 1;
    previous = &tablet;
  }
  total_ = Count([&](size_t part) { return table.parts[part].part->info().granules; });

  for (const IndexSpec& spec : table.schema->indexes) {
    if (spec.type != IndexType::kGlobalPoint) continue;
    std::vector<const SecondaryIndex*>& indexes = point_indexes_[spec.id];
    for (const TablePart& part : table.parts) indexes.push_back(part.part->index(spec.id));
  }
  for (const auto& run : table.runs) {
    if (!table.parts.empty()) runs_.try_emplace(run->index, table, run->index);
  }
}

std::shared_ptr<const Table> WithMoreColumns(const Table& table, std::shared_ptr<const TableSchema> schema) {
  auto wider = std::make_shared<Table>(table);
  wider->schema = std::move(schema);
  // Made in the original, so that the next scan finds it there.
  PruneDirectory::Of(table);
  wider->prune_directory.ShareWith(table.prune_directory);
  wider->tablet_numbers.ShareWith(table.tablet_numbers);
  wider->rivals.ShareWith(table.rivals);
  return wider;
}

}  // namespace lamella
