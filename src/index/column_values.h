// Ways through a granule's values that the index builders share.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "column/column.h"
#include "column/nested.h"

namespace lamella {

inline uint64_t CountNulls(const Column& column) {
  uint64_t nulls = 0;
  if (!column.may_have_nulls()) return nulls;
  for (size_t row = 0; row < column.size(); ++row) nulls += column.IsNull(row) ? 1 : 0;
  return nulls;
}

/// Calls `visit(number)` for each row that is not NULL.
template <class Visit>
void ForEachNumber(const Column& column, const Visit& visit) {
  const std::span<const int64_t> numbers = column.numbers();
  if (!column.may_have_nulls()) {
    for (const int64_t number : numbers) visit(number);
    return;
  }
  for (size_t row = 0; row < numbers.size(); ++row) {
    if (!column.IsNull(row)) visit(numbers[row]);
  }
}

/// Calls `visit(bytes)` at least once for each value that is not NULL. A dictionary spares most repeats.
template <class Visit>
void ForEachString(const Column& column, const Visit& visit) {
  const size_t rows = column.size();
  if (!column.dictionary() || column.dictionary()->size() > rows) {
    std::optional<std::string_view> previous;
    for (size_t row = 0; row < rows; ++row) {
      if (column.IsNull(row) || (previous && SameBytes(*previous, column.String(row)))) continue;
      visit(previous.emplace(column.String(row)));
    }
    return;
  }
  const std::span<const uint32_t> codes = column.codes();
  std::vector<uint8_t> used(column.dictionary()->size());
  for (size_t row = 0; row < rows; ++row) {
    if (!column.IsNull(row)) used[codes[row]] = 1;
  }
  for (size_t code = 0; code < used.size(); ++code) {
    if (used[code] != 0) visit(column.dictionary()->String(code));
  }
}

/// The same for the strings that an index with these `elements` holds.
template <class Visit>
void ForEachString(const Column& column, std::optional<Elements> elements, const Visit& visit) {
  if (!elements) return ForEachString(column, visit);
  // Rows tend to have the same keys in the same places, and many of the same values.
  std::array<std::optional<std::string_view>, 32> latest;
  ForEachString(column, [&](std::string_view nested) {
    size_t place = 0;
    ForEachElement(nested, *elements, [&](std::string_view element) {
      std::optional<std::string_view>& before = latest[place++ % latest.size()];
      if (!before || !SameBytes(*before, element)) visit(before.emplace(element));
    });
  });
}

/// The same for their `HashValue`s, in a column of any kind.
template <class Visit>
void ForEachHash(const Column& column, std::optional<Elements> elements, const Visit& visit) {
  const Kind kind = column.kind();
  if (kind == Kind::kBytes) {
    ForEachString(column, elements, [&](std::string_view bytes) { visit(HashValue(bytes)); });
  } else {
    ForEachNumber(column, [&](int64_t number) { visit(HashValue(kind, number)); });
  }
}

inline Kind ReadKind(ByteReader& in) {
  const auto kind = in.Fixed<Kind>();
  if (kind > Kind::kBytes) throw DamagedData("an index names an unknown kind of value");
  return kind;
}

}  // namespace lamella
