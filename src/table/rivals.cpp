#include "table/rivals.h"

#include <algorithm>
#include <ranges>
#include <tuple>

namespace lamella {
namespace {

bool Reaches(const NullableScalar& high, const NullableScalar& low) { return !high || !low || *low <= *high; }

int CompareToMark(std::span<const Column> keys, uint32_t row, const PrimaryIndex& index, uint32_t mark) {
  for (size_t column = 0; column < std::min(index.key().size(), keys.size()); ++column) {
    const int order = CompareRows(keys[column], row, index.marks(column), mark, index.key()[column].order());
    if (order != 0) return order;
  }
  return 0;
}

template <class Holds>
uint32_t FirstWhere(uint32_t begin, uint32_t end, const Holds& holds) {
  const auto numbers = std::views::iota(begin, end);
  return begin + static_cast<uint32_t>(std::ranges::partition_point(numbers, std::not_fn(holds)) - numbers.begin());
}

}  // namespace

Rivals::Rivals(const Table& table) : span_of_part_(table.parts.size()) {
  const TableSchema& schema = *table.schema;
  const KeyColumn& first = schema.sort_key.front();
  for (uint32_t position = 0; position < table.parts.size(); ++position) {
    const PartInfo& info = table.parts[position].part->info();
    // Without a bucket key, a row may be in any bucket.
    Span& span = spans_.emplace_back(Span{.bucket = schema.bucket_key.empty() ? 0 : info.tablet.bucket,
                                          .part = position,
                                          .is_merged = table.parts[position].merged});
    // Floats that are equal can have different bounds, as the two zeros do.
    const ColumnExtent* extent = first.kind == Kind::kFloat ? nullptr : info.FindExtent(first.column);
    if (extent == nullptr) continue;
    span.low = extent->min;
    if (!extent->has_nulls) span.high = extent->max;
  }
  std::ranges::sort(spans_, {}, [](const Span& span) { return std::tie(span.bucket, span.low); });
  for (uint32_t i = 0; i < spans_.size(); ++i) {
    Span& span = spans_[i];
    span_of_part_[span.part] = i;
    span.highest = span.high;
    if (i == 0 || spans_[i - 1].bucket != span.bucket || !span.high) continue;
    if (Reaches(spans_[i - 1].highest, span.high)) span.highest = spans_[i - 1].highest;
  }
}

std::vector<uint32_t> Rivals::Of(uint32_t part) const {
  const uint32_t own = span_of_part_[part];
  const Span& span = spans_[own];
  std::vector<uint32_t> rivals;
  if (!span.is_merged) rivals.push_back(part);
  for (const Span& earlier : std::span(spans_).first(own) | std::views::reverse) {
    if (earlier.bucket != span.bucket || !Reaches(earlier.highest, span.low)) break;
    if (Reaches(earlier.high, span.low)) rivals.push_back(earlier.part);
  }
  for (const Span& later : std::span(spans_).subspan(own + 1)) {
    if (later.bucket != span.bucket || !Reaches(span.high, later.low)) break;
    rivals.push_back(later.part);
  }
  return rivals;
}

bool Rivals::HasAny(uint32_t part) const {
  const uint32_t own = span_of_part_[part];
  const Span& span = spans_[own];
  const auto is_alike = [&](uint32_t other) { return other < spans_.size() && spans_[other].bucket == span.bucket; };
  return !span.is_merged || (is_alike(own - 1) && Reaches(spans_[own - 1].highest, span.low)) ||
         (is_alike(own + 1) && Reaches(span.high, spans_[own + 1].low));
}

std::shared_ptr<const PrimaryIndex> KeyIndexOf(const Part& part, IoContext& io) {
  auto index = part.primary_index(io);
  return index != nullptr && index->granules() == part.info().granules ? std::move(index) : nullptr;
}

GranuleRanges GranulesWithKeys(const Part& part, std::span<const Column> keys, Rows rows, IoContext& io) {
  const auto index = KeyIndexOf(part, io);
  if (index == nullptr) return {{0, part.info().granules}};
  const auto compare = [&](uint32_t position, uint32_t mark) {
    return CompareToMark(keys, rows[position], *index, mark);
  };
  GranuleRanges ranges;
  // Each side in turn leaps to the other's next key.
  for (uint32_t position = 0, granule = 0; position < rows.count;) {
    granule = FirstWhere(granule, index->granules(), [&](uint32_t next) { return compare(position, next + 1) <= 0; });
    if (granule == index->granules()) break;
    if (compare(position, granule) >= 0) {
      AppendRange(ranges, {granule, granule + 1});
      if (++granule == index->granules()) break;
    }
    position = FirstWhere(position, rows.count, [&](uint32_t next) { return compare(next, granule) >= 0; });
  }
  return ranges;
}

bool MayHoldKeys(const Part& part, uint32_t granule, std::span<const Column> keys, IoContext& io) {
  const auto index = KeyIndexOf(part, io);
  if (index == nullptr) return true;
  const auto rows = static_cast<uint32_t>(keys.front().size());
  const uint32_t row =
      FirstWhere(0, rows, [&](uint32_t next) { return CompareToMark(keys, next, *index, granule) >= 0; });
  return row < rows && CompareToMark(keys, row, *index, granule + 1) <= 0;
}

GranuleRange GranulesAround(const Part& part, std::span<const Column> keys, uint32_t row, IoContext& io) {
  const auto index = KeyIndexOf(part, io);
  const uint32_t granules = part.info().granules;
  if (index == nullptr) return {0, granules};
  return {FirstWhere(0, granules, [&](uint32_t next) { return CompareToMark(keys, row, *index, next + 1) <= 0; }),
          FirstWhere(0, granules, [&](uint32_t next) { return CompareToMark(keys, row, *index, next) < 0; })};
}

}  // namespace lamella
