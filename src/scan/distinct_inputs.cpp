#include "scan/distinct_inputs.h"

#include <algorithm>
#include <array>
#include <utility>

#include "predicate/number_set.h"

namespace lamella {
namespace {

/// Integers must have about this many rows for each value that they could take.
constexpr uint64_t kRowsForInteger = 4;
constexpr size_t kFewestRows = 64;

}  // namespace

void DistinctInputs::Forget(size_t places, Kind result) {
  result_of_place_.assign(places + 1, 0);
  results_ = Column(result);
}

bool DistinctInputs::FindPlaces(const Column& input, Kind result) {
  places_.Resize(input.size());
  if (input.dictionary()) {
    if (std::exchange(dictionary_, input.dictionary()) != input.dictionary()) Forget(dictionary_->size(), result);
    std::ranges::copy(input.codes(), places_.data());
    return true;
  }
  if (input.kind() != Kind::kInteger || input.size() < kFewestRows) return false;
  const std::span<const int64_t> numbers = input.numbers();
  const uint64_t most_places = numbers.size() / kRowsForInteger;
  const auto [first_least, first_greatest] = std::ranges::minmax(numbers.first(kFewestRows));
  if (Distance(first_least, first_greatest) >= most_places) return false;
  int64_t least = first_least;
  int64_t greatest = first_greatest;
  for (const int64_t number : numbers) {
    least = std::min(least, number);
    greatest = std::max(greatest, number);
  }
  if (Distance(least, greatest) >= most_places) return false;
  if (result_of_place_.empty() || least < least_ || Distance(least_, greatest) >= result_of_place_.size() - 1) {
    least_ = least;
    Forget(Distance(least, greatest) + 1, result);
  }
  std::ranges::transform(numbers, places_.data(), [&](int64_t number) { return Distance(least_, number); });
  return true;
}

bool DistinctInputs::Run(const Callback& callback, const Column& input, Column& out) {
  if (!FindPlaces(input, out.kind())) return false;
  const std::span<const uint8_t> nulls = input.null_flags();
  for (size_t row = 0; row < nulls.size(); ++row) {
    if (nulls[row] != 0) places_[row] = static_cast<uint32_t>(result_of_place_.size() - 1);
  }
  std::vector<uint32_t> first_rows;
  for (uint32_t row = 0; row < input.size(); ++row) {
    uint32_t& result = result_of_place_[places_[row]];
    if (result == 0) [[unlikely]] {
      first_rows.push_back(row);
      result = static_cast<uint32_t>(results_.size() + first_rows.size());
    }
    places_[row] = result - 1;
  }
  if (!first_rows.empty()) {
    Column unseen(input.kind());
    unseen.AppendRows(input, Rows::List(first_rows.data(), first_rows.size()));
    callback(std::array{&std::as_const(unseen)}, results_);
  }
  out.AppendRows(results_, Rows::List(places_.data(), places_.size()));
  constexpr size_t kMostKeptBytes = size_t{1} << 20;
  if (!first_rows.empty() && results_.ValueBytes() > kMostKeptBytes) Forget(result_of_place_.size() - 1, out.kind());
  return true;
}

}  // namespace lamella
