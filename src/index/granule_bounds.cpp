#include "index/granule_bounds.h"

#include <algorithm>

#include "index/column_values.h"

namespace lamella {
namespace {

/// In place of a count of rows, this marks loose bounds. Only the parts of a lake store any.
constexpr uint64_t kLooseRows = 0;

void WriteNumberRange(ByteWriter& out, NumberRange range) {
  out.SignedVarint(range.low);
  out.Varint(static_cast<uint64_t>(range.high) - static_cast<uint64_t>(range.low));
}

void WriteStringRange(ByteWriter& out, bool is_cut, std::string_view min, std::string_view max) {
  out.Fixed<uint8_t>(is_cut ? 1 : 0);
  out.String(min);
  out.String(max);
}

void WriteNumberBounds(ByteWriter& out, const Column& granule) {
  int64_t min = kMaxNumber;
  int64_t max = kMinNumber;
  ForEachNumber(granule, [&](int64_t number) {
    min = std::min(min, number);
    max = std::max(max, number);
  });
  WriteNumberRange(out, {min, max});
}

/// The first eight bytes, as a number that sorts as they do.
uint64_t HeadOf(std::string_view text) {
  if (text.size() >= sizeof(uint64_t)) return __builtin_bswap64(LoadUnaligned<uint64_t>(text.data()));
  uint64_t head = 0;
  for (size_t at = 0; at < text.size(); ++at) head |= uint64_t{static_cast<uint8_t>(text[at])} << (56 - 8 * at);
  return head;
}

/// Returns the length of the longest string.
uint64_t WriteStringBounds(ByteWriter& out, const Column& granule) {
  constexpr size_t kLongest = GranuleBounds::kLongestString;
  std::optional<std::string_view> min;
  std::string_view max;
  uint64_t min_head = 0;
  uint64_t max_head = 0;
  uint64_t longest = 0;
  ForEachString(granule, [&](std::string_view text) {
    // Most strings are told from both bounds by their first bytes, which spares the calls to compare them.
    const uint64_t head = HeadOf(text);
    if (!min || (head <= min_head && !SameBytes(text, *min) && text < *min)) min_head = HeadOf(min.emplace(text));
    if (head >= max_head && !SameBytes(text, max) && text > max) max_head = HeadOf(max = text);
    longest = std::max<uint64_t>(longest, text.size());
  });
  const std::string_view least = min.value_or("");
  WriteStringRange(out, least.size() > kLongest || max.size() > kLongest, least.substr(0, kLongest),
                   max.size() <= kLongest ? std::string(max) : PrefixEnd(max.substr(0, kLongest)).value_or(""));
  return longest;
}

}  // namespace

Verdict ColumnExtent::Judge(const ValueTest& test) const {
  if (!min) return Verdict::Of(test.passes_null());
  if (test.kind() == Kind::kBytes) {
    const auto high = max ? std::optional<std::string_view>(std::get<std::string>(*max)) : std::nullopt;
    return test.Judge(Bounds<std::string_view>{std::get<std::string>(*min), high, true, has_nulls});
  }
  const auto high = max ? std::optional(std::get<int64_t>(*max)) : std::nullopt;
  return test.Judge(Bounds<int64_t>{std::get<int64_t>(*min), high, true, has_nulls});
}

GranuleBounds GranuleBounds::Parse(const Buffer& bytes) {
  GranuleBounds bounds;
  ByteReader in(bytes.view());
  bounds.kind_ = ReadKind(in);
  bounds.longest_string_ = in.Varint();
  const size_t granules = in.Count();
  bounds.counts_.resize(granules + 1);
  if (bounds.kind_ == Kind::kBytes) {
    bounds.bytes_ = bytes;
    bounds.strings_.resize(granules + 1);
  } else {
    bounds.numbers_.resize(granules + 1);
  }
  for (size_t granule = 0; granule < granules; ++granule) {
    Counts& counts = bounds.counts_[granule] = {in.Varint(), in.Varint()};
    if (counts.rows == kLooseRows) counts = {counts.nulls + 1, counts.nulls, true};
    if (counts.nulls >= counts.rows) continue;
    if (bounds.kind_ == Kind::kBytes) {
      bounds.strings_[granule].cut = in.Fixed<uint8_t>() != 0;
      bounds.strings_[granule].min = in.String();
      bounds.strings_[granule].max = in.String();
    } else {
      const int64_t min = in.SignedVarint();
      bounds.numbers_[granule] = {min, static_cast<int64_t>(static_cast<uint64_t>(min) + in.Varint())};
    }
  }
  bounds.AddWholePart();
  return bounds;
}

void GranuleBounds::AddWholePart() {
  Counts& total = counts_.back();
  for (uint32_t granule = 0; granule < granules(); ++granule) {
    const bool first = total.nulls == total.rows;
    total = {total.rows + counts_[granule].rows, total.nulls + counts_[granule].nulls,
             total.is_loose || counts_[granule].is_loose};
    if (counts_[granule].nulls >= counts_[granule].rows) continue;
    if (kind_ != Kind::kBytes) {
      NumberRange& all = numbers_.back();
      const NumberRange& one = numbers_[granule];
      all = first ? one : NumberRange{std::min(all.low, one.low), std::max(all.high, one.high)};
      continue;
    }
    StringBounds& all = strings_.back();
    const StringBounds& one = strings_[granule];
    const bool unbounded = (all.cut && all.max.empty()) || (one.cut && one.max.empty());
    all = {first ? one.min : std::min(all.min, one.min), unbounded ? "" : std::max(all.max, one.max),
           all.cut || one.cut};
  }
}

Bounds<std::string_view> GranuleBounds::Strings(uint32_t granule) const {
  const StringBounds& strings = strings_[granule];
  const Counts& counts = counts_[granule];
  return {strings.min, strings.cut && strings.max.empty() ? std::nullopt : std::optional(strings.max),
          counts.nulls < counts.rows, counts.nulls > 0};
}

GranuleRanges GranuleBounds::Passing(const ValueTest& test, const GranuleRanges& among) const {
  const Verdict of_part = Judge(test);
  if (!of_part.can_be_true) return {};
  GranuleRanges passing;
  for (const GranuleRange& range : among) {
    if (!of_part.can_be_false) {
      AppendRange(passing, {range.begin, range.end, true});
      continue;
    }
    for (uint32_t granule = range.begin; granule < range.end; ++granule) {
      const Verdict verdict = Judge(test, granule);
      if (verdict.can_be_true) AppendRange(passing, {granule, granule + 1, !verdict.can_be_false});
    }
  }
  return passing;
}

ColumnExtent GranuleBounds::Extent(ColumnId column) const {
  ColumnExtent extent{.column = column, .has_nulls = null_count() > 0};
  if (counts_.back().nulls == counts_.back().rows) return extent;
  if (kind_ == Kind::kBytes) {
    const Bounds<std::string_view> strings = Strings();
    extent.min = std::string(strings.min);
    if (strings.max) extent.max = std::string(*strings.max);
  } else {
    extent.min = numbers_.back().low;
    extent.max = numbers_.back().high;
  }
  return extent;
}

void GranuleBoundsBuilder::AddCounts(uint64_t rows, uint64_t nulls) {
  ++granules_;
  ByteWriter out(entries_);
  out.Varint(rows);
  out.Varint(nulls);
}

void GranuleBoundsBuilder::AddExtremes(const Column& values) {
  ByteWriter out(entries_);
  if (kind_ == Kind::kBytes) {
    longest_string_ = std::max(longest_string_, WriteStringBounds(out, values));
  } else {
    WriteNumberBounds(out, values);
  }
}

void GranuleBoundsBuilder::Add(const Column& values, uint64_t more_nulls) {
  const uint64_t nulls = CountNulls(values);
  AddCounts(values.size() + more_nulls, nulls + more_nulls);
  if (nulls < values.size()) AddExtremes(values);
}

void GranuleBoundsBuilder::AddCopy(const GranuleBounds& source, uint32_t granule) {
  const GranuleBounds::Counts& counts = source.counts_[granule];
  AddCounts(counts.rows, counts.nulls);
  if (counts.nulls >= counts.rows) return;
  ByteWriter out(entries_);
  if (kind_ != Kind::kBytes) return WriteNumberRange(out, source.numbers_[granule]);
  const GranuleBounds::StringBounds& strings = source.strings_[granule];
  WriteStringRange(out, strings.cut, strings.min, strings.max);
  longest_string_ = std::max(longest_string_, source.longest_string_);
}

void GranuleBoundsBuilder::AddLoose(const Column& values, bool may_have_nulls) {
  AddCounts(kLooseRows, may_have_nulls ? 1 : 0);
  AddExtremes(values);
  if (kind_ == Kind::kBytes) longest_string_ = UINT32_MAX;
}

void GranuleBoundsBuilder::AddExact(const Column& values, uint64_t rows) {
  AddCounts(rows, 0);
  AddExtremes(values);
}

void GranuleBoundsBuilder::AddUnknown() {
  AddCounts(kLooseRows, 1);
  ByteWriter out(entries_);
  if (kind_ != Kind::kBytes) return WriteNumberRange(out, {kMinNumber, kMaxNumber});
  WriteStringRange(out, true, "", "");
  longest_string_ = UINT32_MAX;
}

std::string GranuleBoundsBuilder::Finish() const {
  std::string bytes;
  ByteWriter out(bytes);
  out.Fixed(kind_);
  out.Varint(longest_string_);
  out.Varint(granules_);
  out.Raw(entries_);
  return bytes;
}

}  // namespace lamella
