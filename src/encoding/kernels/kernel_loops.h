// The bodies of kernels.h. Highway includes this file once for each target, so it has no include guard.
#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "encoding/kernels/kernels.h"

#undef LAMELLA_VECTORS
#define LAMELLA_VECTORS (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)

HWY_BEFORE_NAMESPACE();
namespace lamella::kernels {
namespace HWY_NAMESPACE {

template <class Passes>
HWY_INLINE uint32_t* SelectSingly(const PackedBits values, Rows rows, uint32_t* out, const Passes& passes) {
  if (rows.is_run()) {
    for (uint32_t row = rows.first; row < rows.first + rows.count; ++row) {
      *out = row;
      out += passes(values[row]);
    }
    return out;
  }
  for (uint32_t i = 0; i < rows.count; ++i) {
    const uint32_t row = rows.list[i];
    *out = row;
    out += passes(values[row]);
  }
  return out;
}

#if LAMELLA_VECTORS

namespace hn = hwy::HWY_NAMESPACE;

/// Eight values fill whole bytes, so every group of eight has the same layout.
constexpr uint32_t kGroup = 8;
using Words = hn::CappedTag<uint32_t, kGroup>;
using WordVector = hn::Vec<Words>;
constexpr uint32_t kLanes = hn::MaxLanes(Words());
constexpr uint32_t kVectorsPerGroup = kGroup / kLanes;

/// Whether the rows are a run from a group's start, and a value always fits the four bytes from its first.
HWY_INLINE bool InGroups(const PackedBits& values, Rows rows) {
  return rows.is_run() && rows.first % kGroup == 0 && values.width() <= 25;
}

/// Spreads a group over lanes: each half is one 16-byte load, a byte shuffle and a shift.
class GroupReader {
 public:
  HWY_INLINE GroupReader(const PackedBits& values, uint32_t first_row)
      : at_(reinterpret_cast<const uint8_t*>(values.data()) + size_t{first_row} / kGroup * values.width()),
        width_(values.width()),
        mask_(hn::Set(Words(), static_cast<uint32_t>(values.mask()))) {
    std::array<uint32_t, kGroup> shuffles{};
    std::array<uint32_t, kGroup> shifts{};
    for (uint32_t i = 0; i < kGroup; ++i) {
      const uint32_t byte = i * values.width() / 8 - (i < kGroup / 2 ? 0 : values.width() / 2);
      shuffles[i] = byte * 0x01010101U + 0x03020100U;
      shifts[i] = i * values.width() % 8;
    }
    for (size_t part = 0; part < kVectorsPerGroup; ++part) {
      shuffles_[part] = hn::LoadU(Words(), &shuffles[part * kLanes]);
      shifts_[part] = hn::LoadU(Words(), &shifts[part * kLanes]);
    }
  }

  HWY_INLINE WordVector Read(size_t part) const {
    const hn::Repartition<uint8_t, Words> bytes;
#if HWY_MAX_BYTES > 16
    const hn::Half<decltype(bytes)> half;
    const auto loaded = hn::Combine(bytes, hn::LoadU(half, at_ + width_ / 2), hn::LoadU(half, at_));
#else
    const auto loaded = hn::LoadU(bytes, at_ + part * (width_ / 2));
#endif
    return hn::And(hn::TableLookupBytes(hn::BitCast(Words(), loaded), shuffles_[part]) >> shifts_[part], mask_);
  }

  HWY_INLINE void NextGroup() {
    // The processor's own prefetching starts afresh on every page.
    constexpr size_t kAheadBytes = 2048;
    at_ += width_;
    __builtin_prefetch(at_ + kAheadBytes);
  }

 private:
  const uint8_t* at_;
  size_t width_;
  WordVector mask_;
  WordVector shuffles_[kVectorsPerGroup];
  WordVector shifts_[kVectorsPerGroup];
};

/// For each mask of lanes, the numbers of those that are set.
alignas(64) inline constexpr auto kSetLanes = [] {
  std::array<std::array<uint32_t, kLanes>, 1U << kLanes> table{};
  for (uint32_t mask = 0; mask < table.size(); ++mask) {
    for (uint32_t lane = 0, count = 0; lane < kLanes; ++lane) {
      if (((mask >> lane) & 1) != 0) table[mask][count++] = lane;
    }
  }
  return table;
}();

/// Handles the whole groups, and leaves the rest in `rows`.
template <class Passes>
HWY_INLINE uint32_t* SelectGroups(const PackedBits& values, Rows& rows, uint32_t* out, const Passes& passes) {
  const Words d;
  GroupReader reader(values, rows.first);
  WordVector first_row = hn::Set(d, rows.first);
  for (uint32_t groups = rows.count / kGroup; groups > 0; --groups, reader.NextGroup()) {
    for (size_t part = 0; part < kVectorsPerGroup; ++part) {
      uint8_t mask[8] = {};
      hn::StoreMaskBits(d, passes(reader.Read(part)), mask);
      hn::StoreU(hn::Load(d, kSetLanes[mask[0]].data()) + first_row, d, out);
      out += hwy::PopCount(mask[0]);
      first_row += hn::Set(d, kLanes);
    }
  }
  rows = rows.Slice(rows.count - rows.count % kGroup, rows.count % kGroup);
  return out;
}

/// The words at four positions, in each half of a vector. Plain loads beat the gather instruction, by far on AMD.
HWY_INLINE WordVector FourWords(const uint32_t* words, const volatile uint64_t* position_pairs) {
  const Words d;
  const hn::Repartition<uint64_t, Words> wide;
  const auto two_words = [&](uint64_t pair) HWY_ATTR {
    const auto word = [&](uint64_t position) HWY_ATTR { return hn::Set(d, LoadUnaligned<uint32_t>(words + position)); };
    return hn::BitCast(wide, hn::OddEven(word(pair >> 32), word(pair & UINT32_MAX)));
  };
  return hn::BitCast(d, hn::OddEven(two_words(position_pairs[1]), two_words(position_pairs[0])));
}

/// Handles 64 rows at a time, and leaves the rest in `rows`.
HWY_INLINE uint32_t* SelectGroupsInBitmap(const PackedBits& values, Rows& rows, std::span<const uint64_t> bitmap,
                                          uint32_t shift, uint32_t* out) {
  constexpr uint32_t kBatch = 64;
  const Words d;
  const auto last_bit = static_cast<uint32_t>(bitmap.size() * 64 - 1);
  const auto* words = reinterpret_cast<const uint32_t*>(bitmap.data());
  GroupReader reader(values, rows.first);
  for (; rows.count >= kBatch; rows = rows.Slice(kBatch, rows.count - kBatch)) {
    std::array<uint32_t, kBatch> bits;
    std::array<uint64_t, kBatch / 2> position_pairs;
    for (uint32_t i = 0; i < kBatch; i += kGroup, reader.NextGroup()) {
      for (uint32_t part = 0, at = i; part < kVectorsPerGroup; ++part, at += kLanes) {
        const WordVector bit = hn::Min(reader.Read(part) + hn::Set(d, shift), hn::Set(d, last_bit));
        const hn::Repartition<uint64_t, Words> wide;
        hn::StoreU(bit, d, &bits[at]);
        hn::StoreU(hn::BitCast(wide, hn::ShiftRight<5>(bit)), wide, &position_pairs[at / 2]);
      }
    }
    uint64_t hits = 0;
#pragma GCC unroll 16
    for (uint32_t at = 0; at < kBatch; at += kLanes) {
      // The positions are read as volatile, so that the compiler takes them from memory and not from the vectors.
      WordVector found = FourWords(words, &position_pairs[at / 2]);
      if (kLanes > 4) found = hn::ConcatUpperLower(d, FourWords(words, &position_pairs[at / 2 + 2]), found);
      const WordVector on_top = found << hn::AndNot(hn::LoadU(d, &bits[at]), hn::Set(d, 31));
      const hn::RebindToSigned<Words> with_sign;
      uint8_t mask[8] = {};
      hn::StoreMaskBits(with_sign, hn::BitCast(with_sign, on_top) < hn::Zero(with_sign), mask);
      hits |= uint64_t{mask[0]} << at;
    }
    for (; hits != 0; hits &= hits - 1) {
      const auto i = static_cast<uint32_t>(std::countr_zero(hits));
      *out = rows.first + i;
      // The last bit also stood in for all values past the bitmap.
      out += bits[i] < last_bit || static_cast<uint32_t>(values[rows.first + i]) + shift == last_bit ? 1 : 0;
    }
  }
  return out;
}

#endif

inline void UnpackLoop(const PackedBits values, Rows rows, uint32_t* out) {
#if LAMELLA_VECTORS
  for (; rows.is_run() && rows.first % kGroup != 0 && rows.count > 0; rows = rows.Slice(1, rows.count - 1)) {
    *out++ = static_cast<uint32_t>(values[rows.first]);
  }
  if (InGroups(values, rows)) {
    GroupReader reader(values, rows.first);
    for (size_t i = 0; i < rows.count; i += kGroup, reader.NextGroup()) {
      for (size_t part = 0; part < kVectorsPerGroup; ++part)
        hn::StoreU(reader.Read(part), Words(), out + i + part * kLanes);
    }
    return;
  }
#endif
  for (uint32_t i = 0; i < rows.count; ++i) out[i] = static_cast<uint32_t>(values[rows[i]]);
}

inline void UnpackScaledLoop(const PackedBits values, Rows rows, uint64_t base, uint64_t step, uint64_t* out) {
#if LAMELLA_VECTORS
  for (; rows.is_run() && rows.first % kGroup != 0 && rows.count > 0; rows = rows.Slice(1, rows.count - 1)) {
    *out++ = base + step * values[rows.first];
  }
  if (InGroups(values, rows) && step <= UINT32_MAX) {
    const hn::Repartition<uint64_t, Words> wide;
    const hn::Half<Words> half;
    const auto bases = hn::Set(wide, base);
    const auto steps = hn::Set(Words(), static_cast<uint32_t>(step));
    const auto store = [&](auto narrow, uint64_t* to) HWY_ATTR {
      hn::StoreU(hn::MulEven(hn::BitCast(Words(), hn::PromoteTo(wide, narrow)), steps) + bases, wide, to);
    };
    GroupReader reader(values, rows.first);
    for (size_t i = 0; i < rows.count; i += kGroup, reader.NextGroup()) {
      for (size_t part = 0; part < kVectorsPerGroup; ++part) {
        const WordVector words = reader.Read(part);
        store(hn::LowerHalf(half, words), out + i + part * kLanes);
        store(hn::UpperHalf(half, words), out + i + part * kLanes + kLanes / 2);
      }
    }
    return;
  }
#endif
  if (rows.is_run() && values.width() == 64) {
    const char* from = values.data() + size_t{rows.first} * 8;
    for (size_t i = 0; i < rows.count; ++i) out[i] = base + step * LoadUnaligned<uint64_t>(from + i * 8);
    return;
  }
  for (uint32_t i = 0; i < rows.count; ++i) out[i] = base + step * values[rows[i]];
}

inline uint32_t SelectRangeLoop(const PackedBits& values, Rows rows, uint64_t low, uint64_t high, bool outside,
                                uint32_t* out) {
  // With wrapping subtraction the outside of a range is a range too, and either takes one comparison.
  const uint64_t first = outside ? high + 1 : low;
  const uint64_t span = (outside ? low - 1 : high) - first;
  uint32_t* end = out;
#if LAMELLA_VECTORS
  if (InGroups(values, rows)) {
    const WordVector firsts = hn::Set(Words(), static_cast<uint32_t>(first));
    const WordVector limits = hn::Set(Words(), static_cast<uint32_t>(span + 1));
    end = SelectGroups(values, rows, end, [&](WordVector words) HWY_ATTR { return words - firsts < limits; });
  }
#endif
  end = SelectSingly(values, rows, end, [=](uint64_t value) HWY_ATTR { return value - first <= span; });
  return static_cast<uint32_t>(end - out);
}

inline uint32_t SelectDecodedLoop(const uint64_t* numbers, Rows rows, uint64_t low, uint64_t span, uint32_t* out) {
  uint32_t* end = out;
  uint32_t i = 0;
#if LAMELLA_VECTORS
  const Words d;
  const hn::Repartition<uint64_t, Words> wide;
  const auto failing = [&](uint32_t at) HWY_ATTR {
    uint8_t mask[8] = {};
    hn::StoreMaskBits(wide, hn::LoadU(wide, numbers + at) - hn::Set(wide, low) > hn::Set(wide, span), mask);
    return uint32_t{mask[0]};
  };
  for (; i + kLanes <= rows.count; i += kLanes) {
    const uint32_t passing = ~(failing(i) | failing(i + kLanes / 2) << (kLanes / 2)) % (1U << kLanes);
    const WordVector lanes = hn::Load(d, kSetLanes[passing].data());
    hn::StoreU(rows.is_run() ? lanes + hn::Set(d, rows.first + i)
                             : hn::TableLookupLanes(hn::LoadU(d, rows.list + i), hn::IndicesFromVec(d, lanes)),
               d, end);
    end += hwy::PopCount(passing);
  }
#endif
  for (; i < rows.count; ++i) {
    *end = rows[i];
    end += numbers[i] - low <= span ? 1 : 0;
  }
  return static_cast<uint32_t>(end - out);
}

inline uint32_t SelectInBitmapLoop(const PackedBits& values, Rows rows, std::span<const uint64_t> bitmap,
                                   uint32_t shift, uint32_t* out) {
  const auto last_bit = static_cast<uint32_t>(bitmap.size() * 64 - 1);
  uint32_t* end = out;
#if LAMELLA_VECTORS
  if (InGroups(values, rows)) {
    const Words d;
    const WordVector one = hn::Set(d, 1);
    if (shift == 0 && values.width() <= 5) {
      const WordVector members = hn::Set(d, static_cast<uint32_t>(bitmap[0]));
      end = SelectGroups(values, rows, end,
                         [&](WordVector words) HWY_ATTR { return hn::TestBit(members >> words, one); });
    } else {
      end = SelectGroupsInBitmap(values, rows, bitmap, shift, end);
    }
  }
#endif
  end = SelectSingly(values, rows, end, [=](uint64_t value) HWY_ATTR {
    const uint32_t bit = static_cast<uint32_t>(value) + shift;
    const uint32_t inside = std::min(bit, last_bit);
    return (bitmap[inside / 64] >> (inside % 64)) & static_cast<uint64_t>(bit == inside);
  });
  return static_cast<uint32_t>(end - out);
}

inline void ExpandNibblesLoop(const uint8_t* packed, size_t bytes, const uint8_t* alphabet, uint8_t* out) {
#if LAMELLA_VECTORS
  const hn::Full128<uint8_t> d;
  const auto characters = hn::LoadU(d, alphabet);
  for (size_t i = 0; i < bytes; i += 16) {
    const auto both = hn::LoadU(d, packed + i);
    const auto low = hn::TableLookupBytes(characters, hn::And(both, hn::Set(d, 15)));
    const auto high = hn::TableLookupBytes(characters, hn::ShiftRight<4>(both));
    hn::StoreU(hn::InterleaveLower(d, low, high), d, out + 2 * i);
    hn::StoreU(hn::InterleaveUpper(d, low, high), d, out + 2 * i + 16);
  }
#else
  for (size_t i = 0; i < bytes; ++i) {
    out[2 * i] = alphabet[packed[i] & 15];
    out[2 * i + 1] = alphabet[packed[i] >> 4];
  }
#endif
}

inline size_t FindLoop(std::string_view text, std::string_view needle) {
#if LAMELLA_VECTORS
  const hn::CappedTag<uint8_t, 32> d;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const auto firsts = hn::Set(d, static_cast<uint8_t>(needle.front()));
  const auto lasts = hn::Set(d, static_cast<uint8_t>(needle.back()));
  for (size_t at = 0; at + needle.size() <= text.size(); at += hn::Lanes(d)) {
    uint8_t mask[8] = {};
    hn::StoreMaskBits(
        d, hn::And(hn::LoadU(d, bytes + at) == firsts, hn::LoadU(d, bytes + at + needle.size() - 1) == lasts), mask);
    for (auto hits = LoadUnaligned<uint32_t>(mask); hits != 0; hits &= hits - 1) {
      const size_t start = at + static_cast<size_t>(std::countr_zero(hits));
      if (start > text.size()) break;
      if (text.substr(start).starts_with(needle)) return start;
    }
  }
  return std::string_view::npos;
#else
  return text.find(needle);
#endif
}

inline char* ExpandSymbolsLoop(const char* codes, std::span<const Extent> extents, const uint32_t* symbols,
                               const char* bytes, char* out, std::string_view* views) {
  for (const Extent extent : extents) {
    const char* start = out;
    for (size_t i = extent.begin; i < extent.end; ++i) {
      const uint32_t symbol = symbols[SymbolCodeAt(codes, i)];
      std::memcpy(out, bytes + symbol / 256, kLongestSymbol);
      out += symbol % 256;
    }
    *views++ = {start, static_cast<size_t>(out - start)};
  }
  return out;
}

}  // namespace HWY_NAMESPACE
}  // namespace lamella::kernels
HWY_AFTER_NAMESPACE();
