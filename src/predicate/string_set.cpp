#include "predicate/string_set.h"

#include <algorithm>
#include <bit>

#include "column/scalar.h"

namespace lamella {
namespace {

bool EndsBefore(const StringRange& left, const StringRange& right) {
  return left.end && (!right.end || *left.end < *right.end);
}

}  // namespace

std::optional<std::string> PrefixEnd(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xFF') + 1));
  if (end.empty()) return std::nullopt;
  end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  return end;
}

StringSet::StringSet(std::vector<StringRange> ranges) {
  std::erase_if(ranges, [](const StringRange& range) { return range.end && *range.end <= range.low; });
  std::sort(ranges.begin(), ranges.end(),
            [](const StringRange& left, const StringRange& right) { return left.low < right.low; });
  for (StringRange& range : ranges) {
    if (ranges_.empty() || (ranges_.back().end && ranges_.back().end <= range.low)) {
      ranges_.push_back(std::move(range));
    } else if (EndsBefore(ranges_.back(), range)) {
      ranges_.back().end = std::move(range.end);
    }
  }

  is_list_ = std::all_of(ranges_.begin(), ranges_.end(), [](const StringRange& range) { return range.is_single(); });
  if (!is_list_ || ranges_.size() < 2) return;
  slots_.resize(std::bit_ceil(ranges_.size() * 4));
  for (uint32_t position = 0; position < ranges_.size(); ++position) {
    size_t slot = HashValue(ranges_[position].low) & (slots_.size() - 1);
    while (slots_[slot] != 0) slot = (slot + 1) & (slots_.size() - 1);
    slots_[slot] = position + 1;
  }
}

bool StringSet::Contains(std::string_view text) const {
  if (!is_list_) return Judge(text, text).can_be_true;
  if (slots_.empty()) return !ranges_.empty() && ranges_.front().low == text;
  const size_t mask = slots_.size() - 1;
  for (size_t slot = HashValue(text) & mask; slots_[slot] != 0; slot = (slot + 1) & mask) {
    if (ranges_[slots_[slot] - 1].low == text) return true;
  }
  return false;
}

Verdict StringSet::Judge(std::string_view low, std::optional<std::string_view> high) const {
  const auto first = std::partition_point(ranges_.begin(), ranges_.end(),
                                          [&](const StringRange& range) { return range.end && *range.end <= low; });
  if (first == ranges_.end() || (high && first->low > *high)) return Verdict::Never();
  const bool covers = first->low <= low && (!first->end || (high && *high < *first->end));
  return {true, !covers};
}

StringSet StringSet::Complement() const {
  std::vector<StringRange> gaps;
  std::optional<std::string> next = "";
  for (const StringRange& range : ranges_) {
    if (next) gaps.push_back({*next, range.low});
    next = range.end;
  }
  if (next) gaps.push_back({*next, std::nullopt});
  return StringSet(std::move(gaps));
}

StringSet StringSet::Intersect(const StringSet& other) const {
  std::vector<StringRange> common;
  auto left = ranges_.begin();
  auto right = other.ranges_.begin();
  while (left != ranges_.end() && right != other.ranges_.end()) {
    auto& earlier = EndsBefore(*left, *right) ? left : right;
    common.push_back({std::max(left->low, right->low), earlier->end});
    ++earlier;
  }
  return StringSet(std::move(common));
}

}  // namespace lamella
