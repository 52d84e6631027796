// What the fuzzers of parts share: how they damage bytes, and what they ask of a block.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <array>
#include <cstdlib>

#include "encoding/block.h"

namespace lamella {

constexpr uint32_t kRows = 300;

inline void Edit(std::string& bytes, FuzzedDataProvider& input) {
  // Headers are short and decide the most.
  const size_t reach = input.ConsumeBool() ? std::min<size_t>(bytes.size(), 32) : bytes.size();
  const auto at = input.ConsumeIntegralInRange<size_t>(0, reach);
  const std::string text = input.ConsumeBytesAsString(input.ConsumeIntegralInRange<size_t>(0, 12));
  const std::array<size_t, 4> replaced = {text.size(), 0, 1, std::string::npos};
  bytes.replace(at, input.PickValueInArray(replaced), text);
}

inline std::vector<ValueTest> TestsOf(Kind kind) {
  if (kind != Kind::kBytes) {
    const std::array<int64_t, 4> values = {7, 500, 100000, FloatOrdinal(3)};
    return {
        {kind, NumberSet({{5, FloatOrdinal(20)}})}, {kind, NumberSet::OfValues(kind, values)}, ValueTest::IsNull(kind)};
  }
  return {{kind, StringSet({StringRange::Of("kind 3")})},
          {kind, StringSet({{"5", "H"}})},
          {kind, Pattern{.prefix = "GET"}},
          {kind, Pattern{.infixes = {"=12"}}},
          {kind, TokenMatch{"kind"}},
          {kind, StringSet({StringRange::Of("503")})},
          {kind, HasElement(Elements::kListItems, {"\2"})}};
}

inline void Exercise(const Block& block, Kind kind) {
  const std::array<uint32_t, 4> some = {0, 3, 128, kRows - 1};
  for (const Rows rows : {Rows::Run(0, kRows), Rows::Run(130, 50), Rows::List(some.data(), some.size())}) {
    Column column(kind);
    block.Decode(rows, column);
    if (column.size() != rows.count) std::abort();
    for (size_t row = 0; row < column.size(); ++row) column.Get(row);
  }
  for (const ValueTest& test : TestsOf(kind)) {
    BlockFilter filter(test);
    for (const uint32_t stride : {1, 3, 50}) {
      Selection selection;
      selection.SelectAll(kRows);
      selection.KeepIf([&](uint32_t /*position*/, uint32_t row) { return row % stride == 0; });
      block.Filter(filter, selection);
      if (!selection.empty() && selection.rows()[selection.size() - 1] >= kRows) std::abort();
    }
  }
}

}  // namespace lamella
