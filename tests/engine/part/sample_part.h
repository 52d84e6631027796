#pragma once

#include <string>
#include <vector>

#include "part/part_writer.h"

namespace lamella {

constexpr ColumnId kSampleKey = 0;
constexpr ColumnId kSampleText = 7;
constexpr ColumnId kSampleFloat = 3;
constexpr IndexId kSampleIndex = 5;

inline PartSpec SampleSpec(Layout layout) {
  return {.folder = "t",
          .name = "p",
          .tablet = {{Scalar(int64_t{202601}), std::nullopt, Scalar("x")}, 3},
          .columns = {{kSampleKey, Kind::kInteger}, {kSampleText, Kind::kBytes}, {kSampleFloat, Kind::kFloat}},
          .primary_key = {{kSampleKey, Kind::kInteger}},
          .indexes = {{.id = kSampleIndex, .type = IndexType::kGlobalPoint, .column = kSampleKey}},
          .granule_rows = 16,
          .min_bytes_for_wide_part = layout == Layout::kWide ? 0 : UINT64_MAX};
}

/// In the order of `SampleSpec`'s columns.
inline std::vector<Column> SampleRows(int rows) {
  std::vector<Column> columns;
  for (const Kind kind : {Kind::kInteger, Kind::kBytes, Kind::kFloat}) columns.emplace_back(kind);
  for (int row = 0; row < rows; ++row) {
    columns[0].AppendNumber(int64_t{row} * 3);
    columns[1].Append(row % 5 == 4 ? NullableScalar() : Scalar("text " + std::to_string(HashNumber(row) % 50)));
    columns[2].AppendNumber(FloatOrdinal(row / 4.0));
  }
  return columns;
}

inline PartInfo WriteSample(Store& store, const PartSpec& spec, const std::vector<Column>& columns) {
  IoContext io;
  PartWriter writer(store, spec, io);
  writer.Append(columns);
  return writer.Finish();
}

}  // namespace lamella
