#include <algorithm>
#include <array>

#include "index/index_types.h"
#include "index/point_layout.h"

namespace lamella {
namespace {

constexpr size_t kOverlappedLookups = 32;

/// The fingerprints in a key's slot.
class SlotSearch {
 public:
  /// False if the record is not what its head says.
  bool Start(const PointSegment& segment, std::string_view record, uint64_t key) {
    const PointRecordLayout layout(segment, LoadUnaligned<PointRecordHead>(record.data()));
    if (layout.bytes() != record.size()) return false;
    bytes_ = record.data();
    fingerprints_ = layout.fingerprints;
    wanted_ = key & ((uint64_t{1} << segment.fingerprint_bits) - 1);
    const uint64_t slot = segment.SlotInRecord(key);
    next_ = slot > 0 ? layout.slot_ends.Get(bytes_, slot - 1) : 0;
    end_ = std::min(layout.slot_ends.Get(bytes_, slot), fingerprints_.size);
    return true;
  }

  void Prefetch() const {
    for (const uint64_t index : {next_, end_}) __builtin_prefetch(bytes_ + fingerprints_.BitOf(index) / 8);
  }

  /// The position of the next fingerprint that is the key's.
  std::optional<uint64_t> Next() {
    for (; next_ < end_; ++next_) {
      if (fingerprints_.Get(bytes_, next_) == wanted_) return next_++;
    }
    return std::nullopt;
  }

 private:
  const char* bytes_ = nullptr;
  PackedArray fingerprints_;
  uint64_t wanted_ = 0;
  uint64_t next_ = 0;
  uint64_t end_ = 0;
};

/// Hits as a lookup gathers them, in no order.
struct Hits : PointHits {
  void Add(const PointSegment& segment, uint64_t place) {
    const auto [granule, sectors] = segment.HitAt(place);
    if (granules.size() == earlier || granules.back().granule != granule) granules.push_back({granule, 0});
    granules.back().sectors |= sectors;
    if (place == kLastPlace) all_from = std::min(all_from, granule);
  }

  /// How many of `granules` are of earlier values.
  size_t earlier = 0;
};

void FindKey(const PointSegment& segment, std::string_view record, uint64_t key, Hits& hits) {
  hits.earlier = hits.granules.size();
  SlotSearch search;
  if (!search.Start(segment, record, key)) throw DamagedData("a point index record has the wrong size");
  const char* bytes = record.data();
  while (const std::optional<uint64_t> found = search.Next()) {
    const PointRecordLayout layout(segment, LoadUnaligned<PointRecordHead>(bytes));
    layout.ForEachPlace(bytes, *found, [&](uint64_t place) { hits.Add(segment, place); });
  }
}

/// One value's lookup in one index, in steps. Each step asks for the memory that the next one reads.
struct StagedLookup {
  /// Null once the index may hold a value.
  const IndexFile* file = nullptr;
  PointSegment segment;
  uint64_t key = 0;
  std::string_view record;
  SlotSearch search;

  void Open(const SecondaryIndex* index) {
    file = nullptr;
    if (index == nullptr) return;
    const IndexDescriptor& descriptor = index->descriptor();
    if (descriptor.type != IndexType::kGlobalPoint || descriptor.shape.size() != sizeof segment) return;
    segment = LoadUnaligned<PointSegment>(descriptor.shape.data());
    if (segment.IsPossible()) file = &index->file();
  }

  void FindRecord(uint64_t hash) {
    key = segment.KeyOf(hash);
    file->PrefetchPeek(segment.RecordOf(key));
  }

  void TouchRecord() {
    record = file->Peek(segment.RecordOf(key));
    if (record.empty()) {
      file = nullptr;
      return;
    }
    // The slot's end takes about 11 bits, behind the head.
    __builtin_prefetch(record.data());
    __builtin_prefetch(record.data() + sizeof(PointRecordHead) + segment.SlotInRecord(key) * 11 / 8);
  }

  void FindSlot() {
    if (search.Start(segment, record, key)) return search.Prefetch();
    file = nullptr;
  }

  void Compare() {
    if (search.Next()) file = nullptr;
  }
};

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
                   Hits& hits) {
  if (!segment.IsPossible()) throw DamagedData("a point index has an impossible shape");
  const bool may_give_up = hashes.size() >= kFewestValuesToGiveUp;
  if (hashes.size() > 1 && file.IsFar())
    FetchRecords(file, segment, first_record, may_give_up ? hashes.first(kTrialValues) : hashes);
  const size_t earlier_hits = hits.granules.size();
  std::string_view record;
  constexpr uint64_t kNoRecord = UINT64_MAX;
  uint64_t held_record = kNoRecord;
  for (size_t i = 0; i < hashes.size(); ++i) {
    const uint64_t key = segment.KeyOf(hashes[i]);
    if (segment.RecordOf(key) != held_record) {
      held_record = segment.RecordOf(key);
      record = file.Record(first_record + held_record);
    }
    FindKey(segment, record, key, hits);
    if (i + 1 == kTrialValues && may_give_up) {
      if (IsHopeless(hits.granules.size() - earlier_hits, hashes.size(), file.descriptor().granules)) return false;
      if (file.IsFar()) FetchRecords(file, segment, first_record, hashes.subspan(kTrialValues));
      held_record = kNoRecord;
    }
  }
  return true;
}

}  // namespace

void FindPointMisses(std::span<const SecondaryIndex* const> indexes, const IndexProbe& probe,
                     std::span<uint8_t> misses) {
  const auto any = std::ranges::find_if(indexes, [](const SecondaryIndex* index) { return index != nullptr; });
  if (any == indexes.end()) return;
  const auto guard = (*any)->file().GuardPeeks();
  std::array<StagedLookup, kOverlappedLookups> batch;
  for (size_t first = 0; first < indexes.size(); first += batch.size()) {
    const auto lookups = std::span(batch).first(std::min(batch.size(), indexes.size() - first));
    for (size_t i = 0; i < lookups.size(); ++i) {
      lookups[i].Open(indexes[first + i]);
      const SecondaryIndex* later = indexes[std::min(first + i + batch.size(), indexes.size() - 1)];
      if (later == nullptr) continue;
      __builtin_prefetch(later);
      __builtin_prefetch(reinterpret_cast<const char*>(later) + sizeof(CacheSlot));
      __builtin_prefetch(&later->descriptor());
      __builtin_prefetch(&later->descriptor().granules);
      __builtin_prefetch(&later->descriptor().shape + 1);
    }
    const auto step = [&](const auto& take) {
      for (StagedLookup& lookup : lookups) {
        if (lookup.file != nullptr) take(lookup);
      }
    };
    for (const uint64_t hash : probe.terms()) {
      step([&](StagedLookup& lookup) { lookup.FindRecord(hash); });
      step([](StagedLookup& lookup) { lookup.TouchRecord(); });
      step([](StagedLookup& lookup) { lookup.FindSlot(); });
      step([](StagedLookup& lookup) { lookup.Compare(); });
    }
    for (size_t i = 0; i < lookups.size(); ++i) misses[first + i] |= lookups[i].file != nullptr ? 1 : 0;
  }
}

PointHits FindPointHits(RecordReader& file, const IndexProbe& probe) {
  Hits hits;
  uint64_t first_record = 0;
  for (ByteReader shape(file.descriptor().shape); !shape.done();) {
    const auto segment = shape.Fixed<PointSegment>();
    if (!SearchSegment(file, segment, first_record, probe.terms(), hits)) return {.all_from = 0};
    first_record += segment.records();
  }
  std::ranges::sort(hits.granules, {}, &PointHit::granule);
  PointHits found{.all_from = hits.all_from};
  for (const PointHit hit : hits.granules) {
    if (hit.granule >= file.descriptor().granules)
      throw DamagedData("a point index names a granule that its part lacks");
    if (found.granules.empty() || found.granules.back().granule != hit.granule) found.granules.push_back(hit);
    found.granules.back().sectors |= hit.sectors;
  }
  return found;
}

GranuleRanges LookUpPoint(RecordReader& file, const IndexProbe& probe) {
  return FindPointHits(file, probe).Ranges(file.descriptor().granules);
}

GranuleRanges PointHits::Ranges(uint32_t part_granules) const {
  GranuleRanges found;
  for (const PointHit hit : granules) {
    if (hit.granule < all_from) AppendRange(found, {hit.granule, hit.granule + 1});
  }
  AppendRange(found, {all_from, part_granules});
  return found;
}

Sectors PointHits::SectorsOf(uint32_t granule) const {
  if (granule >= all_from) return kAllSectors;
  const auto hit = std::ranges::lower_bound(granules, granule, {}, &PointHit::granule);
  return hit != granules.end() && hit->granule == granule ? hit->sectors : 0;
}

}  // namespace lamella
