#pragma once

#include <memory>
#include <string>
#include <vector>

#include "encoding/block.h"
#include "encoding/encoder.h"

namespace lamella {

/// Granules encoded as a part's writer would, and opened again.
struct EncodedColumn {
  EncodedColumn(const std::vector<Column>& granules, Codec codec = {}, size_t previewed = 4)
      : kind(granules[0].kind()) {
    std::vector<const Column*> preview;
    size_t rows = 0;
    for (const Column& granule : granules) {
      if (preview.size() < previewed) preview.push_back(&granule);
      rows += granule.size();
    }
    ColumnEncoder encoder(kind, codec);
    if (!preview.empty()) encoder.Preview(preview, rows);
    for (const Column& granule : granules) stored.push_back(Buffer::Copy(encoder.Encode(granule)));
    stored_codebook = Buffer::Copy(encoder.Finish());
    codebook = LoadCodebook(kind, stored_codebook);
    for (size_t i = 0; i < granules.size(); ++i) {
      blocks.push_back(OpenBlock(kind, stored[i], static_cast<uint32_t>(granules[i].size()), codebook));
    }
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
