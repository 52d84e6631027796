#include "index/zorder.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "index/column_values.h"
#include "index/interpolate.h"

namespace lamella {
namespace {

constexpr size_t kMostAxes = 8;
constexpr size_t kAxisSample = 16384;
constexpr size_t kQuantileGaps = 64;
/// An axis runs straight from its minimum to its maximum unless that misplaces some quantile by more than this.
constexpr double kLargestBend = 0.1;

/// For each byte, its bits spread `axes` places apart.
std::array<uint64_t, 256> SpreadBytes(size_t axes) {
  std::array<uint64_t, 256> spread{};
  for (size_t byte = 0; byte < spread.size(); ++byte) {
    for (size_t bit = 0; bit < 8; ++bit) spread[byte] |= uint64_t{(byte >> bit) & 1} << (bit * axes);
  }
  return spread;
}

}  // namespace

void ValidateZOrder(std::span<const KeyColumn> key) {
  if (key.size() < 2 || key.size() > kMostAxes) {
    throw BadInput("zorder takes 2 to 8 columns, not " + std::to_string(key.size()));
  }
  for (size_t position = 0; position < key.size(); ++position) {
    if (key[position].descending) throw BadInput("zorder has no descending form");
    if (key[position].kind == Kind::kBytes) {
      throw BadInput("argument " + std::to_string(position + 1) +
                     " of zorder is not an integer, decimal, float or time of at most 64 bits");
    }
  }
}

ZOrderScaling ZOrderScaling::Parse(std::string_view bytes) {
  ByteReader in(bytes);
  ZOrderScaling scaling;
  scaling.axes_.resize(in.Count());
  if (scaling.axes_.size() < 2 || scaling.axes_.size() > kMostAxes) throw DamagedData("a Z-order scaling is not valid");
  for (Axis& axis : scaling.axes_) {
    axis.kind = ReadKind(in);
    axis.knots.resize(in.Count());
    for (int64_t& knot : axis.knots) knot = in.SignedVarint();
    if (axis.knots.size() < 2 || !std::ranges::is_sorted(axis.knots)) throw DamagedData("a Z-order axis is not valid");
  }
  return scaling;
}

std::string ZOrderScaling::Serialize() const {
  std::string bytes;
  ByteWriter out(bytes);
  out.Varint(axes_.size());
  for (const Axis& axis : axes_) {
    out.Fixed(axis.kind);
    out.Varint(axis.knots.size());
    for (const int64_t knot : axis.knots) out.SignedVarint(knot);
  }
  return bytes;
}

double ZOrderScaling::Axis::Position(int64_t number) const {
  const auto above = std::ranges::upper_bound(knots, number);
  if (above == knots.begin()) return 0;
  if (above == knots.end()) return 1;
  const auto gap = static_cast<double>(above - knots.begin() - 1);
  return (gap + Interpolate(kind, *(above - 1), number, *above)) / static_cast<double>(knots.size() - 1);
}

void ZOrderScaling::Encode(std::span<const Column* const> key, Column& codes) const {
  const size_t axes = axes_.size();
  const size_t bits = 63 / axes;
  const uint64_t last_cell = (uint64_t{1} << bits) - 1;
  const std::array<uint64_t, 256> spread = SpreadBytes(axes);
  const size_t rows = key.front()->size();
  int64_t* out = codes.ExtendNumbers(rows);
  std::fill_n(out, rows, 0);
  for (size_t axis = 0; axis < axes; ++axis) {
    const Column& column = *key[axis];
    for (size_t row = 0; row < rows; ++row) {
      const double position =
          column.IsNull(row) ? 1 : axes_[axis].Position(Canonical(column.kind(), column.Number(row)));
      const uint64_t cell = std::min(static_cast<uint64_t>(position * static_cast<double>(last_cell + 1)), last_cell);
      uint64_t code = 0;
      for (size_t bit = 0; bit < bits; bit += 8) code |= spread[(cell >> bit) & 0xFF] << (bit * axes);
      out[row] |= static_cast<int64_t>(code << (axes - 1 - axis));
    }
  }
}

ZOrderScalingBuilder::ZOrderScalingBuilder(std::span<const KeyColumn> key) {
  ValidateZOrder(key);
  for (const KeyColumn& column : key) columns_.push_back({.kind = column.kind});
}

void ZOrderScalingBuilder::Add(std::span<const Column* const> key) {
  for (size_t axis = 0; axis < columns_.size(); ++axis) {
    Seen& seen = columns_[axis];
    ForEachNumber(*key[axis], [&](int64_t stored) {
      const int64_t number = Canonical(seen.kind, stored);
      seen.min = std::min(seen.min, number);
      seen.max = std::max(seen.max, number);
      ++seen.count;
      if (seen.count <= kAxisSample) return seen.sample.push_back(number);
      const uint64_t slot = ScaleHash(HashNumber(seen.count), seen.count);
      if (slot < kAxisSample) seen.sample[slot] = number;
    });
  }
}

ZOrderScaling ZOrderScalingBuilder::Finish() {
  ZOrderScaling scaling;
  for (Seen& seen : columns_) {
    ZOrderScaling::Axis straight{seen.kind, {0, 0}};
    if (seen.count > 0) straight.knots = {seen.min, seen.max};
    ZOrderScaling::Axis by_quantile{seen.kind, {seen.min}};
    std::ranges::sort(seen.sample);
    bool bent = false;
    for (size_t gap = 1; gap < kQuantileGaps && seen.count > 0; ++gap) {
      by_quantile.knots.push_back(seen.sample[gap * seen.sample.size() / kQuantileGaps]);
      const double share = static_cast<double>(gap) / kQuantileGaps;
      bent = bent || std::abs(straight.Position(by_quantile.knots.back()) - share) > kLargestBend;
    }
    by_quantile.knots.push_back(seen.max);
    scaling.axes_.push_back(bent ? by_quantile : straight);
  }
  return scaling;
}

}  // namespace lamella
