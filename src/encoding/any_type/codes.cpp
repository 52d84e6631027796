#include "encoding/any_type/codes.h"

#include <algorithm>
#include <array>

#include "encoding/kernels/kernels.h"
#include "encoding/kernels/row_lists.h"

namespace lamella {

void WriteCodes(std::span<const uint32_t> codes, std::string& out) {
  uint32_t used_bits = 0;
  for (const uint32_t code : codes) used_bits |= code;
  const unsigned width = PackedBits::WidthFor(used_bits);
  ByteWriter(out).Fixed(static_cast<uint8_t>(width));
  PackedBits::Write(codes.size(), width, [=](size_t row) { return codes[row]; }, out);
}

PackedBits ReadCodes(ByteReader& in, uint32_t rows, size_t entries) {
  constexpr size_t kBatchRows = 1024;
  constexpr unsigned kWidestCode = 24;
  const auto width = in.Fixed<uint8_t>();
  if (width > kWidestCode) throw DamagedData("dictionary codes are too wide");
  const PackedBits codes(in, rows, width);
  if (codes.mask() < entries) return codes;
  std::array<uint32_t, kBatchRows + RowList::kSlack> invalid;
  ForEachBatch(Rows::Run(0, rows), kBatchRows, [&](Rows batch, size_t) {
    if (kernels::SelectRange(codes, batch, entries, codes.mask(), false, invalid.data()) > 0) {
      throw DamagedData("a code lies outside its dictionary");
    }
  });
  return codes;
}

void CodeSet::Add(uint32_t code) {
  words_[code / 64] |= uint64_t{1} << (code % 64);
  ++count_;
  least_ = std::min(least_, code);
  greatest_ = std::max(greatest_, code);
}

std::optional<uint32_t> CodeSet::OnlyMissing() const {
  if (count_ + 1 != entries_) return std::nullopt;
  const auto word = std::ranges::find_if(words_, [](uint64_t bits) { return bits != UINT64_MAX; });
  return (word - words_.begin()) * 64 + std::countr_one(*word);
}

void CodeSet::Filter(const PackedBits& codes, Selection& selection) const {
  if (is_full()) return;
  if (count_ == 0 || least_ > codes.mask()) {
    selection.Narrow(0);
  } else if (greatest_ - least_ + 1 == count_) {
    const uint64_t high = std::min<uint64_t>(greatest_, codes.mask());
    selection.Narrow(kernels::SelectRange(codes, selection.rows(), least_, high, false, selection.list()));
  } else if (const std::optional<uint32_t> excluded = OnlyMissing()) {
    if (*excluded > codes.mask()) return;
    selection.Narrow(kernels::SelectRange(codes, selection.rows(), *excluded, *excluded, true, selection.list()));
  } else {
    selection.Narrow(kernels::SelectInBitmap(codes, selection.rows(), words_, 0, selection.list()));
  }
}

}  // namespace lamella
