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
/// In a tablet of up to this many parts, a merge must be nearly this many times as large as its largest source.
constexpr size_t kQuietTablet = 8;
/// Rewriting fewer deleted rows than this saves nothing.
constexpr uint64_t kFewestDeletesToFold = 8192;

double WeightOf(const TablePart& part) {
  const PartInfo& info = part.part->info();
  return kPartOverheadBytes +
         static_cast<double>(info.bytes) * static_cast<double>(part.live_rows) / static_cast<double>(info.rows);
}

double RequiredGrowth(size_t parts) {
  const auto room = static_cast<double>(kCrowdedTablet - std::clamp(parts, kQuietTablet, kCrowdedTablet));
  return 1 + (kQuietTablet - 1.5) * room / (kCrowdedTablet - kQuietTablet);
}

/// Merging a part with one that lacks a hidden column would lose that column.
bool HoldSameColumns(const TableSchema& schema, const TablePart& left, const TablePart& right) {
  if (left.column_limit == right.column_limit && left.lacking == right.lacking) return true;
  return std::ranges::all_of(schema.columns, [&](const ColumnSchema& column) {
    return column.role != ColumnRole::kExpression || left.HoldsHidden(column.id) == right.HoldsHidden(column.id);
  });
}

}  // namespace

size_t MergeableParts(std::span<const TablePart> tablet) {
  return std::ranges::count_if(tablet, [](const TablePart& part) { return WeightOf(part) < kLargestMergeBytes / 2; });
}

std::span<const TablePart> ChooseMerge(const TableSchema& schema, std::span<const TablePart> tablet,
                                       const std::set<std::string>& busy, bool eager) {
  if (schema.is_lake()) return {};
  const double growth = eager ? 1 : RequiredGrowth(MergeableParts(tablet));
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
