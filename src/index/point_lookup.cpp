#include <algorithm>

#include "index/index_types.h"
#include "index/point_layout.h"

namespace lamella {
namespace {

// A long list of values is given up if, by its first few, each granule will be hit this often on average.
constexpr size_t kTrialValues = 128;
constexpr size_t kFewestValuesToGiveUp = 1024;
constexpr uint64_t kHopelessHitsForGranule = 3;

void FindKey(const PointSegment& segment, std::string_view record, uint64_t key, std::vector<uint32_t>& granules) {
  const auto head = ByteReader(record).Fixed<PointRecordHead>();
  const PointRecordLayout layout(segment, head);
  if (layout.bytes() != record.size()) throw DamagedData("a point index record has the wrong size");
  const char* bytes = record.data();
  const auto begin_of = [&](const PackedArray& ends, uint64_t index) {
    return index > 0 ? ends.Get(bytes, index - 1) : 0;
  };

  const uint64_t slot = (key >> segment.fingerprint_bits) & (segment.record_slots() - 1);
  const uint64_t fingerprint = key & ((uint64_t{1} << segment.fingerprint_bits) - 1);
  const uint64_t end = std::min(layout.slot_ends.Get(bytes, slot), layout.fingerprints.size);
  for (uint64_t i = begin_of(layout.slot_ends, slot); i < end; ++i) {
    if (layout.fingerprints.Get(bytes, i) != fingerprint) continue;
    const bool listed = head.listed_granules > 0;
    const uint64_t list_end = listed ? std::min(layout.list_ends.Get(bytes, i), layout.granules.size) : i + 1;
    for (uint64_t item = listed ? begin_of(layout.list_ends, i) : i; item < list_end; ++item) {
      granules.push_back(static_cast<uint32_t>(layout.granules.Get(bytes, item)));
    }
  }
}

void FetchRecords(RecordReader& file, const PointSegment& segment, uint64_t first_record,
                  std::span<const Term> hashes) {
  std::vector<uint32_t> records;
  records.reserve(hashes.size());
  for (const uint64_t hash : hashes) {
    records.push_back(static_cast<uint32_t>(first_record + segment.RecordOf(segment.KeyOf(hash))));
  }
  file.Fetch(std::move(records));
}

/// False if it gave up, because a scan would be cheaper.
bool SearchSegment(RecordReader& file, const PointSegment& segment, uint64_t first_record, std::span<const Term> hashes,
                   std::vector<uint32_t>& granules) {
  if (segment.fingerprint_bits > kPointHashBits || segment.granule_bits > 32 || segment.record_shift > 16) {
    throw DamagedData("a point index has an impossible shape");
  }
  if (hashes.size() > 1 && file.IsFar()) FetchRecords(file, segment, first_record, hashes);
  const size_t earlier_hits = granules.size();
  std::string_view record;
  uint64_t held_record = 0;
  for (size_t i = 0; i < hashes.size(); ++i) {
    const uint64_t key = segment.KeyOf(hashes[i]);
    if (i == 0 || segment.RecordOf(key) != held_record) {
      held_record = segment.RecordOf(key);
      record = file.Record(first_record + held_record);
    }
    FindKey(segment, record, key, granules);
    if (i + 1 == kTrialValues && hashes.size() >= kFewestValuesToGiveUp) {
      const uint64_t hits = granules.size() - earlier_hits;
      const uint64_t expected = hits * hashes.size() / kTrialValues;
      if (hits > 1 && expected > kHopelessHitsForGranule * file.descriptor().granules) return false;
    }
  }
  return true;
}

}  // namespace

GranuleRanges LookUpPoint(RecordReader& file, const IndexProbe& probe) {
  const uint32_t granule_count = file.descriptor().granules;
  std::vector<uint32_t> granules;
  uint64_t first_record = 0;
  for (ByteReader shape(file.descriptor().shape); !shape.done();) {
    const auto segment = shape.Fixed<PointSegment>();
    if (!SearchSegment(file, segment, first_record, probe.terms(), granules)) return {{0, granule_count}};
    first_record += segment.records();
  }
  std::ranges::sort(granules);
  GranuleRanges found;
  for (const uint32_t granule : granules) {
    if (granule >= granule_count) throw DamagedData("a point index names a granule that its part lacks");
    AppendRange(found, {granule, granule == kLastPointGranule ? granule_count : granule + 1});
  }
  return found;
}

}  // namespace lamella
