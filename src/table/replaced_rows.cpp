#include "table/replaced_rows.h"

#include <algorithm>
#include <ranges>

#include "base/parallel.h"
#include "table/row_lookup.h"

namespace lamella {
namespace {

/// Merging a granule costs about as much as walking through the keys of this many, two at a time.
constexpr uint64_t kLooksForMerge = 16;
/// So few granules cost little however many others their keys are in.
constexpr uint64_t kFewGranules = 16;
constexpr uint32_t kLongRunGranules = 4;
constexpr size_t kParallelRivalReads = 16;

/// Whether some granules in a row start with the same key, so that each would look in all the others.
bool HasLongRuns(const Part& part, IoContext& io) {
  if (part.info().granules <= kLongRunGranules) return false;
  const auto index = KeyIndexOf(part, io);
  if (index == nullptr) return true;
  for (uint32_t mark = 0; mark + kLongRunGranules <= index->granules(); mark += kLongRunGranules) {
    const auto repeats = [&](size_t column) {
      return CompareRows(index->marks(column), mark, index->marks(column), mark + kLongRunGranules, {}) == 0;
    };
    if (std::ranges::all_of(std::views::iota(size_t{0}, index->key().size()), repeats)) return true;
  }
  return false;
}

/// The first position from `begin` on where `holds`, which then stays true. It is quick if that is near.
template <class Holds>
uint32_t Gallop(uint32_t begin, uint32_t end, const Holds& holds) {
  uint32_t step = 1;
  for (; end - begin > step && !holds(begin + step - 1); step *= 2) begin += step;
  const auto rest = std::views::iota(begin, std::min(begin + step, end));
  return begin + static_cast<uint32_t>(std::ranges::partition_point(rest, std::not_fn(holds)) - rest.begin());
}

}  // namespace

std::optional<uint64_t> PlanReplacedRows(const Table& table, const std::vector<GranuleRanges>& by_part,
                                         const std::function<uint64_t()>& count_merged, bool stops_early,
                                         size_t threads, IoContext& io) {
  const auto granules_of = [&](uint32_t part) -> uint64_t { return table.parts[part].part->info().granules; };
  uint64_t wanted = 0;
  for (const GranuleRanges& ranges : by_part) wanted += CountGranules(ranges);
  std::optional<uint64_t> merged;
  const bool are_few = stops_early || wanted <= kFewGranules;
  uint64_t looks = 0;
  std::vector<uint8_t> is_rival(by_part.size());
  size_t most_rivals = 0;
  for (uint32_t part = 0; part < by_part.size(); ++part) {
    const uint64_t own = CountGranules(by_part[part]);
    if (own == 0) continue;
    const std::vector<uint32_t> rivals = table.rivals.Get(table).Of(part);
    most_rivals = std::max(most_rivals, rivals.size());
    for (const uint32_t rival : rivals) {
      is_rival[rival] = 1;
      looks += own + (stops_early ? 0 : granules_of(rival) * own / granules_of(part));
    }
    if (stops_early || looks <= kLooksForMerge * wanted) continue;
    if (!merged) merged = count_merged();
    if (looks > kLooksForMerge * *merged) return std::nullopt;
  }

  std::vector<const Part*> rivals;
  for (uint32_t part = 0; part < by_part.size(); ++part) {
    if (is_rival[part] != 0) rivals.push_back(table.parts[part].part.get());
  }
  if (rivals.empty()) return 0;
  const MergePlan plan(*table.schema);
  std::vector<uint64_t> bytes(rivals.size());
  std::atomic<bool> has_long_runs = false;
  ParallelFor(Executor::kIo, rivals.size(), rivals.front()->store().is_remote() ? kParallelRivalReads : 1,
              [&](size_t i) {
                bytes[i] = BytesToHoldKeys(plan, *rivals[i], io);
                if (!are_few && HasLongRuns(*rivals[i], io)) has_long_runs = true;
              });
  const uint64_t needed = (most_rivals + 1) * std::ranges::max(bytes);
  const uint64_t workers = std::min<uint64_t>(threads, wanted);
  if (has_long_runs || needed * workers > rivals.front()->store().memory().Share(8)) return std::nullopt;
  return needed;
}

ReplacedRows::ReplacedRows(const Table& table, IoContext& io) : table_(table), plan_(*table.schema), io_(io) {}

Column ReplacedRows::Decode(const KeyedRows& source, const ColumnSchema& column) const {
  const OpenGranule granule{.part = &table_.parts[source.part], .granule = source.granule};
  Column values(column.kind);
  granule.ReadBlock(column, source.rows, io_)->Decode(source.rows, values);
  return values;
}

std::vector<Column> ReplacedRows::Decode(const KeyedRows& source, std::span<const KeySlot> slots) const {
  std::vector<Column> columns;
  for (const KeySlot& slot : slots) columns.push_back(Decode(source, plan_.slots[slot.slot]));
  return columns;
}

ReplacedRows::KeyedRows ReplacedRows::Open(uint32_t part, uint32_t granule, std::optional<Rows> rows) const {
  io_.check_cancel();
  const auto meta = table_.parts[part].part->meta(io_);
  KeyedRows opened{part, granule, meta->FirstRow(granule), rows.value_or(Rows::Run(0, meta->GranuleRows(granule)))};
  opened.keys = Decode(opened, plan_.key);
  return opened;
}

void ReplacedRows::FetchRivals(const KeyedRows& own) const {
  std::vector<ColumnRef> columns;
  for (size_t slot = 0; slot < plan_.slots.size(); ++slot) columns.push_back(plan_.slots[slot].ref());
  std::vector<const Part*> parts;
  for (const auto& [rival, latest] : rivals_) parts.push_back(table_.parts[rival].part.get());
  ParallelFor(Executor::kIo, parts.size(), kParallelRivalReads, [&](size_t i) {
    std::vector<uint32_t> granules;
    for (const GranuleRange& range : GranulesWithKeys(*parts[i], own.keys, Rows::Run(0, own.rows.count), io_)) {
      for (uint32_t granule = range.begin; granule < range.end; ++granule) granules.push_back(granule);
    }
    parts[i]->Prefetch(columns, granules, io_);
  });
}

void ReplacedRows::Remove(uint32_t part, uint32_t granule, Selection& selection) {
  if (std::exchange(part_, part) != part) {
    rivals_.clear();
    for (const uint32_t rival : table_.rivals.Get(table_).Of(part)) rivals_.try_emplace(rival);
  }
  if (const std::optional<ColumnId> is_deleted = table_.schema->replacing->is_deleted;
      is_deleted && !selection.empty()) {
    const Column marks = Decode({part, granule, 0, selection.rows()}, *table_.schema->FindColumn(*is_deleted));
    selection.KeepIf([&](uint32_t at, uint32_t) { return marks.IsNull(at) || marks.Number(at) == 0; });
  }
  if (rivals_.empty() || selection.empty()) return;
  // Where a rival is one small granule, its few keys tell more quickly whether this granule has any of them.
  std::optional<KeyedRows> own;
  for (auto& [rival, latest] : rivals_) {
    const Part& other = *table_.parts[rival].part;
    if (!own && rival != part && other.info().granules == 1) {
      if (latest.granule != 0) latest = Open(rival, 0, std::nullopt);
      if (!MayHoldKeys(*table_.parts[part].part, granule, latest.keys, io_)) continue;
    }
    if (!own) {
      own = Open(part, granule, selection.rows());
      is_lost_.assign(selection.size(), 0);
      if (other.store().is_remote()) FetchRivals(*own);
    }
    for (const GranuleRange& range : GranulesWithKeys(other, own->keys, Rows::Run(0, selection.size()), io_)) {
      for (uint32_t next = range.begin; next < range.end; ++next) {
        if (latest.granule != next) latest = Open(rival, next, std::nullopt);
        MarkLosers(*own, latest);
      }
    }
  }
  if (own) selection.KeepIf([&](uint32_t at, uint32_t) { return is_lost_[at] == 0; });
}

bool ReplacedRows::Replaces(KeyedRows& left, uint32_t position, KeyedRows& right, uint32_t other) const {
  for (KeyedRows* side : {&left, &right}) {
    if (side->ranks.empty()) side->ranks = Decode(*side, plan_.rank);
  }
  for (size_t i = 0; i < plan_.rank.size(); ++i) {
    const int order = CompareRows(left.ranks[i], position, right.ranks[i], other, plan_.rank[i].order);
    if (order != 0) return order > 0;
  }
  return std::pair(left.part, left.first_row + left.rows[position]) >
         std::pair(right.part, right.first_row + right.rows[other]);
}

void ReplacedRows::MarkLosers(KeyedRows& own, KeyedRows& rival) {
  const auto compare = [&](uint32_t mine, uint32_t theirs) {
    for (size_t i = 0; i < plan_.key.size(); ++i) {
      const int order = CompareRows(own.keys[i], mine, rival.keys[i], theirs, plan_.key[i].order);
      if (order != 0) return order;
    }
    return 0;
  };
  const RowMask* deleted = table_.parts[rival.part].Deleted(io_);
  const bool is_same_granule = own.part == rival.part && own.granule == rival.granule;
  for (uint32_t mine = 0, theirs = 0; mine < own.rows.count && theirs < rival.rows.count;) {
    const int order = compare(mine, theirs);
    if (order < 0) {
      mine = Gallop(mine + 1, own.rows.count, [&](uint32_t next) { return compare(next, theirs) >= 0; });
    } else if (order > 0) {
      theirs = Gallop(theirs + 1, rival.rows.count, [&](uint32_t next) { return compare(mine, next) <= 0; });
    } else {
      const uint32_t first = theirs;
      std::optional<uint32_t> best;
      do {
        if (deleted != nullptr && deleted->Contains(rival.first_row + theirs)) continue;
        if (!best || Replaces(rival, theirs, rival, *best)) best = theirs;
      } while (++theirs < rival.rows.count && compare(mine, theirs) == 0);
      do {
        if (!best || (is_same_granule && own.rows[mine] == *best)) continue;
        if (Replaces(rival, *best, own, mine)) is_lost_[mine] = 1;
      } while (++mine < own.rows.count && compare(mine, first) == 0);
    }
  }
}

}  // namespace lamella
