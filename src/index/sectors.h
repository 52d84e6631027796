// A granule's rows fall into eight equal sectors, which is as finely as the point index locates a value.
#pragma once

#include <cstdint>

#include "column/selection.h"

namespace lamella {

constexpr uint32_t kSectorBits = 3;
constexpr uint32_t kSectors = 1U << kSectorBits;

/// A bit for each sector.
using Sectors = uint8_t;
constexpr Sectors kAllSectors = 0xFF;

struct PointHit {
  uint32_t granule = 0;
  Sectors sectors = 0;
};

inline Rows RowsOfSector(uint64_t granule_rows, uint32_t sector) {
  const uint64_t first = granule_rows * sector / kSectors;
  return Rows::Run(first, granule_rows * (sector + 1) / kSectors - first);
}

}  // namespace lamella
