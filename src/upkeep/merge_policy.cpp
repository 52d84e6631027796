#include "upkeep/merge_policy.h"

#include <algorithm>
#include <limits>

#include "upkeep/expiry.h"
#include "upkeep/merge.h"

namespace lamella {
namespace {

constexpr double kLargestMergeBytes = 16.0 * (1 << 30);
/// What any part costs to open and to write, as if in bytes.
constexpr double kPartOverheadBytes = 16 << 10;
/// Rewriting fewer deleted rows than this saves nothing.
constexpr uint64_t kFewestDeletesToFold = 8192;

double WeightOf(const TablePart& part) {
  const PartInfo& info = part.part->info();
  return kPartOverheadBytes +
         static_cast<double>(info.bytes) * static_cast<double>(part.live_rows) / static_cast<double>(info.rows);
}

/// How many times as large as its largest source a merge must be. Past a number of parts, that falls steadily to one.
double RequiredGrowth(size_t parts, MergePace pace) {
  if (pace == MergePace::kEager) return 1;
  const double most = pace == MergePace::kPatient ? 11.5 : 7.5;
  const size_t quiet_parts = pace == MergePace::kPatient ? 24 : 8;
  const auto room = static_cast<double>(kCrowdedTablet - std::clamp(parts, quiet_parts, kCrowdedTablet));
  return 1 + (most - 1) * room / static_cast<double>(kCrowdedTablet - quiet_parts);
}

/// Merging a part with one that lacks a hidden column would lose that column.
bool HoldSameColumns(const TableSchema& schema, const TablePart& left, const TablePart& right) {
  if (left.column_limit == right.column_limit && left.lacking == right.lacking) return true;
  return std::ranges::all_of(schema.columns, [&](const ColumnSchema& column) {
    return column.role != ColumnRole::kExpression || left.HoldsHidden(column.id) == right.HoldsHidden(column.id);
  });
}

}  // namespace

size_t MergeableParts(std::span<const TablePart> tablet, const std::set<std::string>& busy) {
  return std::ranges::count_if(tablet, [&](const TablePart& part) {
    return WeightOf(part) < kLargestMergeBytes / 2 && !busy.contains(part.name());
  });
}

std::span<const TablePart> ChooseMerge(const TableSchema& schema, std::span<const TablePart> tablet,
                                       const std::set<std::string>& busy, MergePace pace) {
  if (schema.is_lake()) return {};
  const double growth = RequiredGrowth(MergeableParts(tablet, busy), pace);
  std::span<const TablePart> best;
  double best_cost = std::numeric_limits<double>::infinity();
  for (size_t first = 0; first < tablet.size(); ++first) {
    double total = 0;
    double largest = 0;
    for (size_t count = 1; count <= std::min(kMostMergeSources, tablet.size() - first); ++count) {
      const TablePart& last = tablet[first + count - 1];
      total += WeightOf(last);
      largest = std::max(largest, WeightOf(last));
      if (total > kLargestMergeBytes || busy.contains(last.name()) || !HoldSameColumns(schema, tablet[first], last))
        break;
      if (count < 2 || total < growth * largest) continue;
      // The bytes written for each part saved, with a bias to merges of many.
      const double cost = total / (static_cast<double>(count) - 1.9);
      if (cost < best_cost) {
        best_cost = cost;
        best = tablet.subspan(first, count);
      }
    }
  }
  return best;
}

bool IsWorthRewriting(const TableSchema& schema, const TablePart& part, int64_t now) {
  const uint64_t deleted = part.part->info().rows - part.live_rows;
  return (deleted >= kFewestDeletesToFold && deleted * 2 >= part.live_rows) ||
         IsDueForExpiry(schema, part, now - kExpiryRewriteDelay);
}

}  // namespace lamella
