// The global point index is a filter of hash fingerprints, each with the places that hold its value. Like a Bloom
// filter it has false positives and no false negatives, but one small record answers both "whether" and "where".
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/hash.h"
#include "index/sectors.h"

namespace lamella {

/// Only this many high bits of a value's hash count.
constexpr int kPointHashBits = 48;
/// A place is a granule's number, followed by `PointSegment::sector_bits` of a sector's. This one stands for all the
/// later ones too.
constexpr uint32_t kLastPlace = (uint32_t{1} << 24) - 1;
constexpr uint64_t kValuesForSlot = 8;

// A long list of values is given up if, by its first few, each granule will be hit several times on average.
constexpr size_t kTrialValues = 128;
constexpr size_t kFewestValuesToGiveUp = 1024;

constexpr bool IsHopeless(uint64_t hits_of_trial, uint64_t values, uint64_t granules) {
  constexpr uint64_t kHopelessHitsForGranule = 3;
  return hits_of_trial > 1 && hits_of_trial * values / kTrialValues > kHopelessHitsForGranule * granules;
}

/// The values of some consecutive granules. A value's key is its hash scaled to `slots << fingerprint_bits`: the high
/// part picks a slot, and the rest is the fingerprint that the slot holds.
struct PointSegment {
  uint32_t slots = 0;
  uint8_t fingerprint_bits = 0;
  uint8_t place_bits = 0;
  /// A record holds `1 << record_shift` slots.
  uint8_t record_shift = 0;
  /// Zero or `kSectorBits`.
  uint8_t sector_bits = 0;

  bool IsPossible() const {
    return fingerprint_bits <= kPointHashBits && place_bits <= 32 && record_shift <= 16 &&
           (sector_bits == 0 || sector_bits == kSectorBits);
  }
  PointHit HitAt(uint64_t place) const {
    return {static_cast<uint32_t>(place >> sector_bits),
            sector_bits == 0 ? kAllSectors : static_cast<Sectors>(1U << place % kSectors)};
  }

  uint64_t keys() const { return uint64_t{slots} << fingerprint_bits; }
  uint64_t KeyOf(uint64_t hash) const {
    return ScaleHash(hash >> (64 - kPointHashBits) << (64 - kPointHashBits), keys());
  }
  uint64_t RecordOf(uint64_t key) const { return key >> fingerprint_bits >> record_shift; }
  uint64_t SlotInRecord(uint64_t key) const { return (key >> fingerprint_bits) & (record_slots() - 1); }
  uint64_t records() const { return (uint64_t{slots} + (uint64_t{1} << record_shift) - 1) >> record_shift; }
  uint64_t record_slots() const { return uint64_t{1} << record_shift; }
};

/// A record starts with this. Bit-packed arrays follow, each straight after the other.
struct PointRecordHead {
  uint32_t fingerprints = 0;
  /// Zero if each fingerprint has one place; a value in several then repeats its fingerprint.
  uint32_t listed_places = 0;
};

/// Numbers of one width, packed from a bit offset.
struct PackedArray {
  uint64_t first_bit = 0;
  uint64_t width = 0;
  uint64_t size = 0;

  uint64_t BitOf(uint64_t index) const { return first_bit + index * width; }
  uint64_t end_bit() const { return BitOf(size); }

  /// Both touch eight bytes. `Set` needs the bits to be clear.
  uint64_t Get(const char* bytes, uint64_t index) const {
    const uint64_t bit = BitOf(index);
    return (LoadUnaligned<uint64_t>(bytes + bit / 8) >> (bit % 8)) & ((uint64_t{1} << width) - 1);
  }
  void Set(char* bytes, uint64_t index, uint64_t value) const {
    const uint64_t bit = BitOf(index);
    const uint64_t word = LoadUnaligned<uint64_t>(bytes + bit / 8) | value << (bit % 8);
    std::memcpy(bytes + bit / 8, &word, sizeof word);
  }
};

struct PointRecordLayout {
  PointRecordLayout(const PointSegment& segment, PointRecordHead head)
      : slot_ends{8 * sizeof head, static_cast<uint64_t>(std::bit_width(head.fingerprints)), segment.record_slots()},
        fingerprints{slot_ends.end_bit(), segment.fingerprint_bits, head.fingerprints},
        list_ends{fingerprints.end_bit(), static_cast<uint64_t>(std::bit_width(head.listed_places)), head.fingerprints},
        places{list_ends.end_bit(), segment.place_bits,
               head.listed_places > 0 ? head.listed_places : head.fingerprints} {}

  uint64_t bytes() const { return (places.end_bit() + 7) / 8; }

  /// Calls `visit(place)` for the fingerprint at this position of the record.
  template <class Visit>
  void ForEachPlace(const char* record, uint64_t fingerprint, const Visit& visit) const {
    uint64_t begin = fingerprint;
    uint64_t end = fingerprint + 1;
    if (list_ends.width > 0) {
      begin = fingerprint > 0 ? list_ends.Get(record, fingerprint - 1) : 0;
      end = std::min(list_ends.Get(record, fingerprint), places.size);
    }
    for (; begin < end; ++begin) visit(places.Get(record, begin));
  }

  /// For each slot, where its fingerprints end.
  PackedArray slot_ends;
  PackedArray fingerprints;
  /// For each fingerprint, where its places end. It has no width without `listed_places`.
  PackedArray list_ends;
  PackedArray places;
};

/// Calls `visit(key, place)` for all that a segment's record holds, by ascending key. Throws DamagedData.
template <class Visit>
void ForEachPointPair(const PointSegment& segment, uint64_t number, std::string_view record, const Visit& visit) {
  const char* bytes = record.data();
  const PointRecordLayout layout(segment, LoadUnaligned<PointRecordHead>(bytes));
  if (layout.bytes() != record.size()) throw DamagedData("a point index record has the wrong size");
  for (uint64_t slot = 0, next = 0; slot < segment.record_slots(); ++slot) {
    const uint64_t first_key = ((number << segment.record_shift) + slot) << segment.fingerprint_bits;
    for (const uint64_t end = std::min(layout.slot_ends.Get(bytes, slot), layout.fingerprints.size); next < end;
         ++next) {
      const uint64_t key = first_key + layout.fingerprints.Get(bytes, next);
      layout.ForEachPlace(bytes, next, [&](uint64_t place) { visit(key, place); });
    }
  }
}

}  // namespace lamella
