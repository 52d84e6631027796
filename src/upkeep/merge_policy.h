// Which parts to merge next. No I/O.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>

#include "table/table.h"

namespace lamella {

/// With this many parts in a tablet, any two neighbours are worth merging. With more, a writer stops to merge.
constexpr size_t kCrowdedTablet = 32;
/// A part is rewritten for its TTL only once a row has been expired this long, so that it is not rewritten for each.
constexpr int64_t kExpiryRewriteDelay = int64_t{4} * 3600 * 1000000;

/// Not counting those that are too large to merge again, or are in `busy`.
size_t MergeableParts(std::span<const TablePart> tablet, const std::set<std::string>& busy = {});

enum class MergePace : uint8_t {
  /// Any two neighbours will do.
  kEager,
  kUsual,
  /// For a table that is fed steadily. More parts are about to come, and waiting for them saves rewriting rows.
  kPatient,
};

/// The neighbours among a tablet's parts that give the most for the least writing, or none. They are alike in size:
/// the fewer parts there are and the slower the pace, the more so. The parts in `busy` are neither chosen nor counted,
/// or a long merge would cause many small and wasteful ones just when the processor is busiest.
std::span<const TablePart> ChooseMerge(const TableSchema& schema, std::span<const TablePart> tablet,
                                       const std::set<std::string>& busy, MergePace pace);

/// Whether enough of the part is deleted or expired for a rewrite of it alone to pay.
bool IsWorthRewriting(const TableSchema& schema, const TablePart& part, int64_t now);

}  // namespace lamella
