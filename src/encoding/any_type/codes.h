// Positions in a dictionary, one for each row.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "encoding/kernels/packed_bits.h"

namespace lamella {

void WriteCodes(std::span<const uint32_t> codes, std::string& out);
/// Checks that every code is below `entries`.
PackedBits ReadCodes(ByteReader& in, uint32_t rows, size_t entries);

/// Some entries of a dictionary.
class CodeSet {
 public:
  explicit CodeSet(size_t entries = 0) : entries_(entries), words_(entries / 64 + 1) {}

  /// The code must not be in the set yet.
  void Add(uint32_t code);
  bool Contains(uint64_t code) const { return ((words_[code / 64] >> (code % 64)) & 1) != 0; }
  bool is_full() const { return count_ == entries_; }
  std::span<const uint64_t> bitmap() const { return words_; }

  /// Keeps the rows whose code is in the set.
  void Filter(const PackedBits& codes, Selection& selection) const;

 private:
  /// Set if the set lacks just one entry, as it does for `!=`.
  std::optional<uint32_t> OnlyMissing() const;

  size_t entries_;
  std::vector<uint64_t> words_;
  size_t count_ = 0;
  uint32_t least_ = UINT32_MAX;
  uint32_t greatest_ = 0;
};

}  // namespace lamella
