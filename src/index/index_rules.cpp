// The names and arguments of index types, as DDL gives them.
#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "index/secondary_index.h"

namespace lamella {
namespace {

/// In the order of IndexType.
constexpr std::array<std::string_view, 6> kIndexTypeNames = {"minmax",     "set",        "bloom_filter",
                                                             "ngrambf_v1", "tokenbf_v1", "global_point"};

[[noreturn]] void RefuseIndex(const IndexSpec& spec, const std::string& reason) {
  throw BadInput("index \"" + spec.name + "\" of type " + DescribeIndexType(spec) + ": " + reason);
}

void RequireWhole(const IndexSpec& spec, size_t position, const std::string& name, int least) {
  const double value = spec.arguments[position];
  if (!std::isfinite(value) || value != std::floor(value) || value < least) {
    RefuseIndex(spec, name + " must be a whole number of at least " + std::to_string(least));
  }
}

void ValidateTextIndex(const IndexSpec& spec) {
  if (spec.kind != Kind::kBytes) RefuseIndex(spec, "its column must be text, or a list or map of text");
  const size_t count = spec.arguments.size();
  const size_t first = spec.type == IndexType::kNgram ? 1 : 0;
  if (count > first && count != first + 3) {
    RefuseIndex(spec, first == 1 ? "it takes no arguments, (n), or (n, bytes, hashes, seed)"
                                 : "it takes no arguments, or (bytes, hashes, seed)");
  }
  if (first == 1 && count > 0) RequireWhole(spec, 0, "n", 1);
  if (count <= first) return;
  RequireWhole(spec, first, "bytes", 1);
  RequireWhole(spec, first + 1, "hashes", 1);
  RequireWhole(spec, first + 2, "seed", 0);
}

}  // namespace

std::string_view IndexTypeName(IndexType type) { return kIndexTypeNames.at(static_cast<size_t>(type)); }

IndexType ParseIndexType(std::string_view name) {
  std::string known;
  for (size_t type = 0; type < kIndexTypeNames.size(); ++type) {
    const auto same_letter = [](unsigned char given, char wanted) { return std::tolower(given) == wanted; };
    if (std::ranges::equal(name, kIndexTypeNames[type], same_letter)) return static_cast<IndexType>(type);
    known.append(type > 0 ? ", " : "").append(kIndexTypeNames[type]);
  }
  throw BadInput("unknown index type \"" + std::string(name) + "\"; the types are " + known);
}

std::string DescribeIndexType(const IndexSpec& spec) {
  std::string text(IndexTypeName(spec.type));
  for (size_t i = 0; i < spec.arguments.size(); ++i) {
    std::array<char, 512> digits{};
    const auto written = std::to_chars(digits.begin(), digits.end(), spec.arguments[i], std::chars_format::fixed);
    text.append(i == 0 ? "(" : ", ").append(digits.data(), written.ptr);
  }
  return spec.arguments.empty() ? text : text + ")";
}

void ValidateIndex(const IndexSpec& spec) {
  if (spec.granularity == 0) RefuseIndex(spec, "GRANULARITY must be at least 1");
  if (spec.elements && spec.kind != Kind::kBytes) RefuseIndex(spec, "its column has no elements");
  const size_t count = spec.arguments.size();
  switch (spec.type) {
    case IndexType::kMinMax:
    case IndexType::kGlobalPoint:
      if (count > 0) RefuseIndex(spec, "it takes no arguments");
      return;
    case IndexType::kSet:
      if (count > 1) RefuseIndex(spec, "it takes at most one argument, the most values of a set");
      if (count == 1) RequireWhole(spec, 0, "the most values of a set", 0);
      return;
    case IndexType::kBloom:
      if (count > 1) RefuseIndex(spec, "it takes at most one argument, the false-positive rate");
      if (count == 1 && !(spec.arguments[0] > 0 && spec.arguments[0] < 1)) {
        RefuseIndex(spec, "the false-positive rate must be above 0 and below 1");
      }
      return;
    case IndexType::kNgram:
    case IndexType::kToken:
      return ValidateTextIndex(spec);
  }
}

}  // namespace lamella
