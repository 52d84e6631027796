#include "encoding/block.h"

#include <algorithm>
#include <array>

#include "encoding/any_type/codebook.h"
#include "encoding/encodings.h"
#include "encoding/strings/string_dictionary.h"

namespace lamella {
namespace {

bool Suits(Encoding encoding, Kind kind) {
  if (encoding <= Encoding::kConstant || encoding == Encoding::kSparse) return true;
  if (encoding == Encoding::kDecimalFloats) return kind == Kind::kFloat;
  return (encoding >= Encoding::kPlainStrings) == (kind == Kind::kBytes);
}

/// A block can wrap only one of a greater rank.
size_t RankOf(Encoding encoding) {
  constexpr std::array kWrappers = {
      Encoding{},        Encoding::kLz4,      Encoding::kZstd,     Encoding::kLists, Encoding::kSpelledNumbers,
      Encoding::kSparse, Encoding::kNullable, Encoding::kRunLength};
  return std::ranges::find(kWrappers, encoding) - kWrappers.begin();
}

/// Whether a block of this encoding can be read in part. Such a block has `LoadRows`, and opens from its first
/// `kLongestHeader` bytes.
bool LoadsByRow(Encoding encoding) {
  return encoding == Encoding::kNullable || encoding == Encoding::kBitPacked || encoding == Encoding::kPlainStrings ||
         encoding == Encoding::kNibbleStrings || encoding == Encoding::kSymbolStrings ||
         encoding == Encoding::kSpelledNumbers || encoding == Encoding::kLists;
}
constexpr size_t kLongestHeader = 1024;

BlockPointer OpenTagged(Kind kind, const Buffer& bytes, uint32_t rows, const std::shared_ptr<const Codebook>& codebook,
                        const LoadBytes& load, Encoding outer) {
  if (load) load(bytes.view().substr(0, kLongestHeader));
  ByteReader in(bytes.view());
  const auto encoding = in.Fixed<Encoding>();
  if (RankOf(encoding) <= RankOf(outer) || !Suits(encoding, kind) || (rows == 0 && encoding != Encoding::kConstant)) {
    throw DamagedData("a block's encoding does not suit its place");
  }
  if (load && !LoadsByRow(encoding)) load(bytes.view());
  BlockSource source{kind, encoding, bytes, in, rows, codebook, load};
  switch (encoding) {
    case Encoding::kLz4:
    case Encoding::kZstd:
      return OpenCompressed(source);
    case Encoding::kNullable:
      return OpenNullable(source);
    case Encoding::kRunLength:
      return OpenRunLength(source);
    case Encoding::kConstant:
      return OpenConstant(source);
    case Encoding::kBitPacked:
      return OpenBitPacked(source);
    case Encoding::kDelta:
      return OpenDelta(source);
    case Encoding::kNumberDictionary:
      return OpenNumberDictionary(source);
    case Encoding::kDecimalFloats:
      return OpenDecimalFloats(source);
    case Encoding::kPlainStrings:
      return OpenPlainStrings(source);
    case Encoding::kStringDictionary:
      return OpenStringDictionary(source);
    case Encoding::kNibbleStrings:
      return OpenNibbleStrings(source);
    case Encoding::kSymbolStrings:
      return OpenSymbolStrings(source);
    case Encoding::kSparse:
      return OpenSparse(source);
    case Encoding::kSpelledNumbers:
      return OpenSpelledNumbers(source);
    case Encoding::kLists:
      return OpenLists(source);
  }
  throw DamagedData("a block's encoding is unknown");
}

}  // namespace

BlockPointer OpenBlock(Kind kind, const Buffer& bytes, uint32_t rows, const std::shared_ptr<const Codebook>& codebook,
                       const LoadBytes& load) {
  return OpenTagged(kind, bytes, rows, codebook, load, Encoding{});
}

BlockPointer OpenInnerBlock(const BlockSource& outer, const Buffer& bytes, uint32_t rows) {
  const LoadBytes loaded;
  return OpenTagged(outer.kind, bytes, rows, outer.codebook, LoadsByRow(outer.encoding) ? outer.load : loaded,
                    outer.encoding);
}

BlockPointer OpenInnerBlock(const BlockSource& outer, uint32_t rows) {
  const size_t size = outer.in.rest().size();
  return OpenInnerBlock(outer, outer.bytes.Slice(outer.bytes.size() - size, size), rows);
}

std::shared_ptr<const Codebook> LoadCodebook(Kind kind, const Buffer& bytes) {
  auto codebook = std::make_shared<Codebook>();
  if (bytes.size() == 0) return codebook;
  if (kind != Kind::kBytes) throw DamagedData("a column of numbers has a codebook");
  ByteReader in(bytes.view());
  codebook->dictionary = ReadDictionary(in, bytes);
  while (!in.done()) {
    if (codebook->symbol_tables.size() == kMostSymbolTables) throw DamagedData("there are too many symbol tables");
    codebook->symbol_tables.push_back(std::make_shared<SymbolTable>(in, bytes));
  }
  return codebook;
}

}  // namespace lamella
