// The encodings, each in its own file. docs/format/encodings.md specifies their bytes.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "encoding/block.h"
#include "encoding/encoder.h"
#include "encoding/numbers/packed_numbers.h"

namespace lamella {

/// A block's first byte. Some encodings wrap another block, in the order that block.cpp gives.
enum class Encoding : uint8_t {
  kLz4 = 1,
  kZstd,
  kNullable,
  kRunLength,
  kConstant,
  kBitPacked,
  kDelta,
  kNumberDictionary,
  kDecimalFloats,
  kPlainStrings,
  kStringDictionary,
  kNibbleStrings,
  kSymbolStrings,
  kSparse,
  kSpelledNumbers,
  kLists,
};

using Numbers = std::span<const int64_t>;
using Strings = std::span<const std::string_view>;
using BlockPointer = std::shared_ptr<const Block>;

inline std::string StartBlock(Encoding encoding) { return {static_cast<char>(encoding)}; }

/// A block being opened. `in` is within `bytes`, just past the tag, and `rows` is not zero.
struct BlockSource {
  Kind kind;
  Encoding encoding;
  const Buffer& bytes;
  ByteReader in;
  uint32_t rows;
  const std::shared_ptr<const Codebook>& codebook;
  /// Empty if all of `bytes` are there.
  const LoadBytes& load;
};

/// Opens `bytes` as the block that `outer` wraps.
BlockPointer OpenInnerBlock(const BlockSource& outer, const Buffer& bytes, uint32_t rows);
/// Opens the rest of `outer` as the block that it wraps.
BlockPointer OpenInnerBlock(const BlockSource& outer, uint32_t rows);

/// A block that reads its stored bytes in place.
class StoredBlock : public Block {
 public:
  size_t memory_bytes() const override { return bytes_.size() + kObjectBytes; }

 protected:
  explicit StoredBlock(const BlockSource& source) : bytes_(source.bytes), is_partial_(source.load) {}

  const Buffer& bytes() const { return bytes_; }
  /// Whether only the rows that `LoadRows` was told of may be touched.
  bool is_partial() const { return is_partial_; }

 private:
  static constexpr size_t kObjectBytes = 256;

  Buffer bytes_;
  bool is_partial_;
};

// Writers take at least one value and no NULL. One that takes a `budget` gives nothing unless it needs fewer bytes.

std::string Compress(const std::string& block, Codec codec);
BlockPointer OpenCompressed(BlockSource& source);

/// What comes before the block of a granule's values when some are NULL.
std::string WriteNullsHeader(const Column& granule);
BlockPointer OpenNullable(BlockSource& source);

/// What comes before the block of the `present` rows, when the others of `rows` are NULL.
std::string WriteSparseHeader(Rows present, uint32_t rows);
BlockPointer OpenSparse(BlockSource& source);

/// False if there are too many items for one block. `items` view the memory of `lists`.
bool SplitLists(const Column& lists, Column& lengths, Column& items);
/// What comes before the block of the items. `lengths` is a block too.
std::string WriteListsHeader(Kind item_kind, std::string_view lengths);
BlockPointer OpenLists(BlockSource& source);

/// Its tag is followed by a block of integers.
BlockPointer OpenSpelledNumbers(BlockSource& source);

/// What comes before the block of the runs' values. `ends` holds the row after each run.
std::string WriteRunsHeader(Numbers ends);
BlockPointer OpenRunLength(BlockSource& source);

std::string WriteConstant(const NullableScalar& value);
BlockPointer OpenConstant(BlockSource& source);

std::string WriteBitPacked(Numbers numbers, const NumberFrame& frame);
BlockPointer OpenBitPacked(BlockSource& source);

std::optional<std::string> WriteDelta(Numbers numbers, const NumberFrame& frame, size_t budget);
BlockPointer OpenDelta(BlockSource& source);

std::optional<std::string> WriteNumberDictionary(Numbers numbers, size_t budget);
BlockPointer OpenNumberDictionary(BlockSource& source);

std::optional<std::string> WriteDecimalFloats(Numbers ordinals, size_t budget);
BlockPointer OpenDecimalFloats(BlockSource& source);

std::string WritePlainStrings(Strings strings);
BlockPointer OpenPlainStrings(BlockSource& source);

/// Gives nothing unless the strings have one length, and 16 characters at most where they differ.
std::optional<std::string> WriteNibbleStrings(Strings strings);
BlockPointer OpenNibbleStrings(BlockSource& source);

// Their writers keep state from block to block: DictionaryWriter and SymbolWriter.
BlockPointer OpenStringDictionary(BlockSource& source);
BlockPointer OpenSymbolStrings(BlockSource& source);

}  // namespace lamella
