// A run is the table-wide level of a global point index: the filters of many parts in one file, in the order of their
// hashes. One read so answers for all those parts, exactly as their own filters would. docs/format/indexes.md has the
// layout.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "index/index_spec.h"

namespace lamella {

constexpr uint32_t kRunFormatVersion = 1;

/// What the log records of a run.
struct PointRun {
  /// A part that the run covers. The members' places are numbered through, one member after another.
  struct Member {
    std::string part;
    /// The `IndexDescriptor::identity` of the filter that it stands for.
    uint64_t filter = 0;
    uint64_t places = 0;
    /// About how many distinct values it has.
    uint64_t values = 0;
    /// The filter could not be read, so the run does not answer for it. It is listed so that nobody tries again.
    bool is_lacking = false;
  };

  IndexId index = 0;
  uint32_t format_version = 0;
  std::string path;
  uint64_t bytes = 0;
  /// Of the whole file.
  uint64_t checksum = 0;
  /// Random, and part of every page's checksum.
  uint64_t identity = 0;
  /// How many high bits of a hash are stored, and how many low bits of the gap between two are stored plainly.
  uint8_t hash_bits = 0;
  uint8_t gap_bits = 0;
  uint8_t place_bits = 0;
  /// The first hash of every `knot_pages`-th page. Hashes are even, so a page between two is found by interpolation.
  uint64_t knot_pages = 0;
  std::vector<uint64_t> knots;
  std::vector<Member> members;
};

}  // namespace lamella
