// The global point index is a filter of hash fingerprints, each with the places that hold its value. Like a Bloom
// filter it has false positives and no false negatives, but one small record answers both "whether" and "where".
#pragma once

#include <bit>
#include <cstdint>

#include "base/bytes.h"
#include "base/hash.h"

namespace lamella {

/// Only this many high bits of a value's hash count.
constexpr int kPointHashBits = 48;
/// A place is a granule's number, followed by `PointSegment::sector_bits` of a sector's. This one stands for all the
/// later ones too.
constexpr uint32_t kLastPlace = (uint32_t{1} << 24) - 1;

/// The values of a run of granules. A value's key is its hash scaled to `slots << fingerprint_bits`: the high part
/// picks a slot, and the rest is the fingerprint that the slot holds.
struct PointSegment {
  uint32_t slots = 0;
  uint8_t fingerprint_bits = 0;
  uint8_t place_bits = 0;
  /// A record holds `1 << record_shift` slots.
  uint8_t record_shift = 0;
  /// Zero or `kSectorBits`.
  uint8_t sector_bits = 0;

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

  /// For each slot, where its fingerprints end.
  PackedArray slot_ends;
  PackedArray fingerprints;
  /// For each fingerprint, where its places end. It has no width without `listed_places`.
  PackedArray list_ends;
  PackedArray places;
};

}  // namespace lamella
