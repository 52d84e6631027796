// Pieces of a table, as they are dealt out to workers.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "index/granule_range.h"

namespace lamella {

struct Table;

/// Some consecutive granules of one part.
struct PartSlice {
  /// A position in `Table::parts`.
  uint32_t part = 0;
  uint32_t begin = 0;
  uint32_t end = 0;

  bool operator==(const PartSlice&) const = default;
};
using Slices = std::vector<PartSlice>;

/// Each worker's share, as whole parts. By rendezvous hashing of its name, a worker keeps its tablets when others come
/// and go. A table with few tablets is spread by part.
std::vector<Slices> PlaceParts(const Table& table, std::span<const std::string> workers);

/// Cuts a share into tasks that cover what `kept` has of its parts, at most `most_granules` each.
std::vector<Slices> SplitShare(const Slices& share, std::span<const GranuleRanges> kept, uint64_t most_granules);

std::string EncodeSlices(const Slices& slices);
/// Throws BadInput unless they are slices of `table`.
Slices DecodeSlices(std::string_view encoded, const Table& table);

}  // namespace lamella
