#include "scan/summary.h"

namespace lamella {
namespace {

/// The least and greatest value in a granule. Empty unless the bounds give exactly those.
std::optional<Extremes> ExactExtremes(const GranuleBounds* all_bounds, uint32_t granule) {
  if (all_bounds == nullptr || !all_bounds->is_exact(granule)) return std::nullopt;
  const Kind kind = all_bounds->kind();
  if (kind == Kind::kBytes) {
    const auto bounds = all_bounds->Strings(granule);
    if (!bounds.has_values) return Extremes();
    return Extremes(std::string(bounds.min), std::string(bounds.max.value_or("")));
  }
  const auto bounds = all_bounds->Numbers(granule);
  if (!bounds.has_values) return Extremes();
  const int64_t max = bounds.max.value_or(kMaxNumber);
  // 0.0 equals -0.0, and all NaNs are equal. Which of them `min` or `max` returns depends on the order of the rows,
  // which bounds do not keep.
  if (Canonical(kind, bounds.min) != LastEqual(kind, bounds.min) || Canonical(kind, max) != LastEqual(kind, max)) {
    return std::nullopt;
  }
  return Extremes(bounds.min, max);
}

}  // namespace

std::optional<std::vector<Extremes>> SummaryOf(const ScanRequest& request, const HeldPart& part, uint32_t granule,
                                               uint32_t live_rows) {
  IoContext uncounted;
  std::vector<Extremes> summary;
  for (const ColumnId column : request.outputs) {
    if (column == kWeightColumn) {
      summary.emplace_back(int64_t{live_rows}, int64_t{0});
      continue;
    }
    // A deleted row may have been the extreme.
    if (column == kRowIdColumn || live_rows != part.meta().GranuleRows(granule)) return std::nullopt;
    const GranuleBounds* bounds = part.bounds(request.table->schema->RefOf(column), uncounted);
    std::optional<Extremes> extremes = ExactExtremes(bounds, granule);
    if (!extremes) return std::nullopt;
    const bool has_one_value = extremes->first == extremes->second && bounds->null_count(granule) == 0;
    if (!has_one_value && request.join_keys.contains(column)) return std::nullopt;
    summary.push_back(std::move(*extremes));
  }
  return summary;
}

}  // namespace lamella
