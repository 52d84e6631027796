#include "table/final.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "base/parallel.h"
#include "table/delete_bitmap.h"
#include "table/rivals.h"
#include "table/row_lookup.h"
#include "table/row_merger.h"
#include "table/sorter.h"

namespace lamella {
namespace {

void AddRow(const Table& table, size_t position, const MergeRow& row, std::map<size_t, RowMask>& rows) {
  rows.try_emplace(position, table.parts[position].part->info().rows).first->second.Add(row.row_in_part());
}

/// The sort keys of some rows, in order, to find the granules that may hold them again.
class KeyFinder {
 public:
  KeyFinder(const Table& table, const std::map<size_t, RowMask>& rows, IoContext& io) : key_(table.schema->sort_key) {
    std::vector<int64_t> ids;
    for (const auto& part : rows) part.second.ForEach([&](uint64_t row) { ids.push_back(RowId(part.first, row)); });
    const RowLookup lookup(table, ids, io);
    for (const KeyColumn& column : key_) values_.push_back(lookup.Read(*table.schema->FindColumn(column.column)));
    std::vector<SortColumn> key(key_.size());
    for (size_t index = 0; index < key.size(); ++index) key[index] = {&values_[index], key_[index].descending};
    order_ = AllRows(ids.size());
    SortRows(key, order_);
  }

  GranuleRanges GranulesOf(const Part& part, IoContext& io) const {
    return GranulesWithKeys(part, values_, Rows::List(order_.data(), order_.size()), io);
  }

 private:
  const std::vector<KeyColumn>& key_;
  std::vector<Column> values_;
  std::vector<uint32_t> order_;
};

/// Beyond this many rows, looking for their keys costs more memory than it is likely to save reading.
constexpr uint64_t kMostKeysToFind = uint64_t{1} << 20;

/// `members` are the positions of one partition's parts, and `rows` lie in them.
void AddOlderVersionsIn(const Table& table, std::span<const size_t> members, std::map<size_t, RowMask>& rows,
                        IoContext& io) {
  // One merged part has no duplicates.
  if (members.size() == 1 && table.parts[members.front()].merged) return;
  uint64_t count = 0;
  for (const auto& [position, mask] : rows) count += mask.count();
  std::optional<KeyFinder> finder;
  if (count <= kMostKeysToFind) finder.emplace(table, rows, io);
  std::vector<MergeSource> sources;
  sources.reserve(members.size());
  for (const size_t position : members) {
    const TablePart& part = table.parts[position];
    sources.push_back(finder ? MergeSource{&part, finder->GranulesOf(*part.part, io)} : MergeSource::Whole(part));
  }

  const MergePlan plan(*table.schema);
  const auto is_deleted = [&](const MergeRow& row) {
    const auto found = rows.find(members[row.source()]);
    return found != rows.end() && found->second.Contains(row.row_in_part());
  };
  std::vector<MergeRow> versions;
  for (RowMerger merger(plan, sources, io); !merger.done(); versions.clear()) {
    do {
      versions.push_back(merger.top());
      merger.Pop();
    } while (!merger.done() && plan.SameKey(merger.top(), versions.front()));

    const MergeRow* newest_deleted = nullptr;
    for (const MergeRow& row : versions) {
      if (is_deleted(row) && (newest_deleted == nullptr || !plan.Replaces(*newest_deleted, row))) newest_deleted = &row;
    }
    if (newest_deleted == nullptr) continue;
    for (const MergeRow& row : versions) {
      if (!plan.Replaces(row, *newest_deleted)) AddRow(table, members[row.source()], row, rows);
    }
  }
}

/// A slice of the keys is worth a thread if it has so many granules of each part, on average.
constexpr uint64_t kGranulesOfSlice = 4;

/// Cuts `sources` into up to `count` sets that can be merged apart, at keys of the largest. All rows with one key are
/// together in one set at least. A granule at a cut is in two, which is harmless: a row that loses in either has lost.
std::vector<std::vector<MergeSource>> SliceByKey(const std::vector<MergeSource>& sources, size_t count, IoContext& io) {
  const auto granules_of = [](const MergeSource& source) { return CountGranules(source.ranges); };
  const MergeSource& largest = *std::ranges::max_element(sources, {}, granules_of);
  const auto index = count > 1 ? KeyIndexOf(*largest.part->part, io) : nullptr;
  if (index == nullptr || index->key().empty()) return {sources};
  std::vector<Column> keys;
  for (size_t column = 0; column < index->key().size(); ++column) {
    const Column& marks = index->marks(column);
    keys.emplace_back(marks.kind()).AppendRows(marks, Rows::Run(0, marks.size()));
  }
  const uint32_t first = largest.ranges.front().begin;
  const uint64_t granules = largest.ranges.back().end - first;
  std::vector<std::vector<MergeSource>> slices(count, sources);
  for (size_t source = 0; source < sources.size(); ++source) {
    if (sources[source].ranges.empty()) continue;
    const Part& part = *sources[source].part->part;
    uint32_t begin = 0;
    for (size_t slice = 0; slice < count; ++slice) {
      const auto cut = static_cast<uint32_t>(first + granules * (slice + 1) / count);
      const GranuleRange around = GranulesAround(part, keys, cut, io);
      const uint32_t end = slice + 1 < count ? around.end : part.info().granules;
      slices[slice][source].ranges =
          begin < end ? RefineRanges(sources[source].ranges, {{begin, end}}) : GranuleRanges();
      begin = around.begin;
    }
  }
  return slices;
}

std::map<size_t, RowMask> FindHiddenRows(const Table& table, const MergePlan& plan, std::optional<size_t> is_deleted,
                                         std::span<const MergeSource> sources, IoContext& io) {
  std::map<size_t, RowMask> hidden;
  const auto hide = [&](const MergeRow& row) { AddRow(table, row.source(), row, hidden); };
  for (RowMerger merger(plan, sources, io); !merger.done();) {
    const MergeRow& winner = merger.PopKey(hide);
    if (!is_deleted) continue;
    const Column& marks = winner.values(*is_deleted);
    if (!marks.IsNull(winner.row) && marks.Number(winner.row) != 0) hide(winner);
  }
  return hidden;
}

}  // namespace

Table ResolveFinal(const Table& table, const std::vector<GranuleRanges>& by_part, size_t threads, IoContext& io) {
  const TableSchema& schema = *table.schema;
  if (!schema.replacing) throw BadInput("FINAL needs a ReplacingMergeTree, which table " + table.name + " is not");
  MergePlan plan(schema);
  std::optional<size_t> is_deleted;
  if (schema.replacing->is_deleted) is_deleted = plan.Decode(*schema.FindColumn(*schema.replacing->is_deleted));
  std::vector<MergeSource> sources;
  std::vector<const Part*> merged;
  uint64_t granules = 0;
  for (uint32_t position = 0; position < table.parts.size(); ++position) {
    const bool matters = !by_part[position].empty() && (is_deleted || table.rivals.Get(table).HasAny(position));
    sources.push_back({&table.parts[position], matters ? by_part[position] : GranuleRanges()});
    granules += CountGranules(sources.back().ranges);
    if (matters) merged.push_back(table.parts[position].part.get());
  }
  if (merged.empty()) return table;

  uint64_t count = std::clamp<uint64_t>(granules / merged.size() / kGranulesOfSlice, 1, threads);
  uint64_t bytes = 1;
  for (size_t i = 0; count > 1 && i < merged.size(); ++i) bytes += BytesToHoldGranule(plan, *merged[i], io);
  count = std::clamp<uint64_t>(merged.front()->store().memory().Share(4) / bytes, 1, count);
  const auto slices = SliceByKey(sources, count, io);
  std::map<size_t, RowMask> hidden;
  std::mutex mutex;
  ParallelFor(slices.size(), slices.size(), [&](size_t slice) {
    std::map<size_t, RowMask> found = FindHiddenRows(table, plan, is_deleted, slices[slice], io);
    const std::lock_guard lock(mutex);
    hidden.merge(found);
    for (const auto& [position, rows] : found) hidden.at(position).Add(rows);
  });

  std::vector<TablePart> parts = table.parts.ToVector();
  for (auto& [position, rows] : hidden) parts[position] = WithDeleted(parts[position], std::move(rows), io);
  Table resolved = table;
  resolved.parts = std::move(parts);
  return resolved;
}

void AddOlderVersions(const Table& table, std::map<size_t, RowMask>& rows, IoContext& io) {
  if (rows.empty()) return;
  struct Partition {
    std::vector<size_t> members;
    std::map<size_t, RowMask> rows;
  };
  const auto partition_of = [&](size_t position) -> const auto& {
    return table.parts[position].part->info().tablet.partition;
  };
  std::map<std::vector<NullableScalar>, Partition> partitions;
  for (auto& [position, mask] : std::exchange(rows, {})) {
    partitions[partition_of(position)].rows.emplace(position, std::move(mask));
  }
  for (size_t position = 0; position < table.parts.size(); ++position) {
    const auto found = partitions.find(partition_of(position));
    if (found != partitions.end()) found->second.members.push_back(position);
  }
  for (auto& [values, partition] : partitions) {
    AddOlderVersionsIn(table, partition.members, partition.rows, io);
    rows.merge(partition.rows);
  }
}

}  // namespace lamella
