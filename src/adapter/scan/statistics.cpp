#include "adapter/scan/statistics.h"

#include "adapter/condition/expressions.h"
#include "adapter/values.h"
#include "index/granule_bounds.h"
#include "plan/table_profile.h"

namespace lamella::adapter {
namespace {

/// With more parts, opening each costs more than DuckDB gains.
constexpr size_t kMostBoundedParts = 256;

using PartBounds = std::vector<std::shared_ptr<const GranuleBounds>>;

/// The column's bounds in each part. Empty if some part has none, or would need a remote request for them.
PartBounds BoundsOfParts(const Table& table, ColumnId column) {
  if (table.parts.size() > kMostBoundedParts) return {};
  PartBounds all;
  const ColumnRef ref = table.schema->RefOf(column);
  IoContext uncounted;
  try {
    for (const TablePart& part : table.parts) {
      all.push_back(part.part->IsAtHand() ? part.part->bounds(ref, uncounted) : nullptr);
      if (all.back() == nullptr || ((ref.path != nullptr || table.schema->is_lake()) && !all.back()->is_exact()))
        return {};
    }
  } catch (const Error&) {
    return {};  // The scan reports the damage, if it needs that part.
  }
  return all;
}

void SetNumberBounds(const PartBounds& parts, BaseStatistics& statistics) {
  NumberRange range{kMaxNumber, kMinNumber};
  for (const auto& part : parts) {
    const Bounds<int64_t> bounds = part->Numbers();
    if (!bounds.has_values) continue;
    range = {std::min(range.low, bounds.min), std::max(range.high, bounds.max.value_or(kMaxNumber))};
  }
  if (range.low > range.high) return;
  NumericStats::SetMin(statistics, ToValue(range.low, statistics.GetType()));
  NumericStats::SetMax(statistics, ToValue(range.high, statistics.GetType()));
}

void SetStringBounds(const PartBounds& parts, BaseStatistics& statistics) {
  uint64_t longest = 0;
  for (const auto& part : parts) longest = std::max(longest, part->longest_string());
  StringStats::SetMaxStringLength(statistics, static_cast<uint32_t>(longest));
}

unique_ptr<BaseStatistics> DistinctCountOf(const ScanBindData& scan, ColumnId column) {
  BaseStatistics statistics = BaseStatistics::CreateUnknown(scan.columns.TypeOf(column));
  IoContext uncounted;
  statistics.SetDistinctCount(std::llround(EstimateDistinct(*scan.columns.table(), column, uncounted).value_or(0)));
  return statistics.ToUnique();
}

}  // namespace

unique_ptr<BaseStatistics> ColumnBoundsOf(const ScanBindData& scan, idx_t logical_index) {
  const ColumnId column = scan.columns.At(logical_index).id;
  const LogicalType& type = scan.columns.TypeOf(column);
  BaseStatistics statistics = BaseStatistics::CreateUnknown(type);
  const bool is_number = KindOf(type) == Kind::kInteger && statistics.GetStatsType() == StatisticsType::NUMERIC_STATS;
  if (!IsComparable(type) || (!is_number && type.id() != LogicalTypeId::VARCHAR)) return nullptr;
  const PartBounds parts = BoundsOfParts(*scan.columns.table(), column);
  if (parts.empty()) return nullptr;
  (is_number ? SetNumberBounds : SetStringBounds)(parts, statistics);
  if (std::ranges::all_of(parts, [](const auto& part) { return part->null_count() == 0; })) {
    statistics.Set(StatsInfo::CANNOT_HAVE_NULL_VALUES);
  }
  return statistics.ToUnique();
}

unique_ptr<BaseStatistics> ColumnStatisticsOf(const ScanBindData& scan, idx_t logical_index) {
  if (!scan.bounded_columns.contains(logical_index) && !scan.counted_columns.contains(logical_index)) return nullptr;
  const auto [known, is_new] = scan.statistics.try_emplace(logical_index);
  if (is_new) {
    known->second = scan.counted_columns.contains(logical_index)
                        ? DistinctCountOf(scan, scan.columns.At(logical_index).id)
                        : ColumnBoundsOf(scan, logical_index);
  }
  return known->second ? known->second->ToUnique() : nullptr;
}

}  // namespace lamella::adapter
