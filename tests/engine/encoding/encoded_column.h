#pragma once

#include <memory>
#include <string>
#include <vector>

#include "encoding/block.h"
#include "encoding/samples.h"

namespace lamella {

/// Granules encoded as a part's writer would, and opened again.
struct EncodedColumn {
  EncodedColumn(const std::vector<Column>& granules, const Sample& sample = {}, size_t previewed = 4)
      : kind(granules[0].kind()) {
    std::vector<const Column*> preview;
    size_t rows = 0;
    for (const Column& granule : granules) {
      if (preview.size() < previewed) preview.push_back(&granule);
      rows += granule.size();
    }
    ColumnEncoder encoder(kind, sample.codec, ColumnEncoder::kMostCodebookBytes, sample.item_kind);
    if (!preview.empty()) encoder.Preview(preview, rows);
    for (const Column& granule : granules) {
      stored.push_back(Buffer::Copy(sample.is_subcolumn ? EncodePresent(encoder, granule) : encoder.Encode(granule)));
    }
    stored_codebook = Buffer::Copy(encoder.Finish());
    codebook = LoadCodebook(kind, stored_codebook);
    for (size_t i = 0; i < granules.size(); ++i) {
      blocks.push_back(OpenBlock(kind, stored[i], static_cast<uint32_t>(granules[i].size()), codebook));
    }
  }

  static std::string EncodePresent(ColumnEncoder& encoder, const Column& granule) {
    std::vector<uint32_t> rows;
    for (uint32_t row = 0; row < granule.size(); ++row) {
      if (!granule.IsNull(row)) rows.push_back(row);
    }
    if (rows.empty()) return encoder.Encode(granule);
    const Rows present = Rows::List(rows.data(), rows.size());
    Column values(granule.kind());
    values.AppendRows(granule, present);
    const std::optional<Column> numbers = encoder.AsSpelledNumbers(values);
    return encoder.Encode(numbers ? *numbers : values, present, static_cast<uint32_t>(granule.size()));
  }

  size_t bytes() const {
    size_t total = stored_codebook.size();
    for (const Buffer& block : stored) total += block.size();
    return total;
  }

  Kind kind;
  std::vector<Buffer> stored;
  Buffer stored_codebook;
  std::shared_ptr<const Codebook> codebook;
  std::vector<std::shared_ptr<const Block>> blocks;
};

}  // namespace lamella
