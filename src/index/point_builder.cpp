#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "index/column_values.h"
#include "index/index_types.h"
#include "index/point_layout.h"
#include "index/sectors.h"

namespace lamella {
namespace {

constexpr double kBudgetedParts = 64;
/// A part of this many rows gets a full share of the budget, and a smaller one in proportion, down to a 256th.
constexpr double kRowsForFullShare = 1 << 20;
constexpr double kSmallestShare = 1.0 / 256;

/// Smaller granules are read whole anyway.
constexpr size_t kFewestRowsForSectors = 2048;

constexpr uint64_t kPairsForRecord = 1024;
constexpr int kMostRecordShift = 7;

// A pair is a word: the bits of the hash that follow those that pick its bin, and then the place.
constexpr int kBinBits = 8;
constexpr int kPairPlaceBits = 64 - (kPointHashBits - kBinBits);
static_assert(kLastPlace == (1U << kPairPlaceBits) - 1);

uint64_t HashOfPair(uint64_t bin, uint64_t pair) { return bin << (64 - kBinBits) | pair >> kBinBits; }
bool SameValue(uint64_t left, uint64_t right) { return (left ^ right) <= kLastPlace; }

/// Hashes are even, so a counting sort on their high bits leaves little for an insertion sort.
void SortPairs(std::vector<uint64_t>& pairs, std::vector<uint64_t>& scratch, std::vector<uint32_t>& starts) {
  constexpr uint32_t kMostForInsertion = 32;
  const size_t count = pairs.size();
  if (count <= kMostForInsertion) return std::sort(pairs.begin(), pairs.end());
  starts.assign(count + 1, 0);
  for (const uint64_t pair : pairs) ++starts[ScaleHash(pair, count) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  scratch.resize(count);
  for (const uint64_t pair : pairs) scratch[starts[ScaleHash(pair, count)]++] = pair;
  for (size_t cell = 0, begin = 0; cell < count; begin = starts[cell++]) {
    if (starts[cell] - begin <= kMostForInsertion) continue;
    std::ranges::sort(std::span(scratch).subspan(begin, starts[cell] - begin));
  }
  for (size_t i = 0; i < count; ++i) {
    size_t to = i;
    for (; to > 0 && pairs[to - 1] > scratch[i]; --to) pairs[to] = pairs[to - 1];
    pairs[to] = scratch[i];
  }
}

struct KeyInPlace {
  uint64_t key = 0;
  uint32_t place = 0;
};

/// `pairs` ascend by key, and all belong to one record.
void EncodePointRecord(const PointSegment& segment, std::span<const KeyInPlace> pairs, std::string& record) {
  const auto count = static_cast<uint32_t>(pairs.size());
  uint32_t distinct = 0;
  for (size_t i = 0; i < count; ++i) distinct += i == 0 || pairs[i].key != pairs[i - 1].key ? 1 : 0;
  const PointRecordHead repeating{count, 0};
  const PointRecordHead listing{distinct, count};
  const bool lists = PointRecordLayout(segment, listing).bytes() < PointRecordLayout(segment, repeating).bytes();
  const PointRecordHead head = lists ? listing : repeating;
  const PointRecordLayout layout(segment, head);

  record.assign(layout.bytes() + sizeof(uint64_t), 0);
  char* out = record.data();
  std::memcpy(out, &head, sizeof head);
  uint64_t written = 0;
  uint64_t slot = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t key = pairs[i].key;
    layout.places.Set(out, i, pairs[i].place);
    if (lists && i + 1 < count && pairs[i + 1].key == key) continue;
    for (; slot < segment.SlotInRecord(key); ++slot) layout.slot_ends.Set(out, slot, written);
    if (lists) layout.list_ends.Set(out, written, i + 1);
    layout.fingerprints.Set(out, written++, key & ((uint64_t{1} << segment.fingerprint_bits) - 1));
  }
  for (; slot < segment.record_slots(); ++slot) layout.slot_ends.Set(out, slot, written);
  record.resize(layout.bytes());
}

class PointBuilder final : public IndexBuilder {
 public:
  PointBuilder(const IndexSpec& spec, double tablet_fpp, IndexFileWriter file, size_t segment_pairs)
      : file_(std::move(file)), elements_(spec.elements), tablet_fpp_(tablet_fpp), segment_pairs_(segment_pairs) {}

  void Add(const Column& granule) override {
    if (pairs_ >= segment_pairs_) {
      // The shares 1/2, 1/6, 1/12, … leave 1/n for an nth segment that is the last.
      WriteSegment(1 / ((segments_ + 1) * (segments_ + 2)));
    }
    if (granules_ == 0 && granule.size() >= kFewestRowsForSectors) sector_bits_ = kSectorBits;
    ++granules_;
    rows_ += granule.size();
    if (sector_bits_ == 0) return AddPlace(granule);
    Column values(granule.kind());
    for (uint32_t sector = 0; sector < kSectors; ++sector) {
      values.Clear();
      values.AppendRows(granule, RowsOfSector(granule.size(), sector));
      AddPlace(values);
    }
  }

  IndexDescriptor Finish() override {
    WriteSegment(1 / (segments_ + 1));
    return file_.Finish(granules_, rate_, shape_);
  }

 private:
  void AddPlace(const Column& values) {
    const uint64_t place = std::min<uint64_t>(places_++, kLastPlace);
    ForEachHash(values, elements_, [&](uint64_t hash) {
      // Most repeats within the place end here, and the rest when the pairs are sorted.
      uint64_t& recent = recent_[hash % recent_.size()];
      if (recent == hash) return;
      recent = hash;
      bins_[hash >> (64 - kBinBits)].push_back((hash << kBinBits & ~uint64_t{kLastPlace}) | place);
      ++pairs_;
    });
    ForgetRecent();
  }

  /// Gives each entry a hash that belongs elsewhere.
  void ForgetRecent() { std::iota(recent_.begin(), recent_.end(), 1); }

  /// Returns the number of distinct values.
  uint64_t SortBins() {
    std::vector<uint64_t> scratch;
    std::vector<uint32_t> starts;
    uint64_t values = 0;
    pairs_ = 0;
    for (std::vector<uint64_t>& bin : bins_) {
      SortPairs(bin, scratch, starts);
      bin.erase(std::unique(bin.begin(), bin.end()), bin.end());
      for (size_t i = 0; i < bin.size(); ++i) values += i == 0 || !SameValue(bin[i], bin[i - 1]) ? 1 : 0;
      pairs_ += bin.size();
    }
    return values;
  }

  PointSegment ShapeSegment(uint64_t values, double rate) const {
    PointSegment segment{.slots = static_cast<uint32_t>(std::max<uint64_t>(1, values / kValuesForSlot))};
    // Values that agree in all the hash bits that count are false positives too.
    const double spare_rate = rate - std::ldexp(static_cast<double>(values), -kPointHashBits);
    const int most_bits = kPointHashBits - static_cast<int>(std::bit_width(segment.slots - 1));
    const auto is_too_coarse = [&] {
      return static_cast<double>(values) > spare_rate * static_cast<double>(segment.keys());
    };
    while (segment.fingerprint_bits < most_bits && is_too_coarse()) ++segment.fingerprint_bits;
    segment.place_bits = static_cast<uint8_t>(std::bit_width(std::clamp<uint64_t>(places_, 1, kLastPlace + 1) - 1));
    segment.sector_bits = sector_bits_;
    while (segment.record_shift < kMostRecordShift && segment.record_slots() < segment.slots &&
           pairs_ * segment.record_slots() < kPairsForRecord * segment.slots) {
      ++segment.record_shift;
    }
    return segment;
  }

  void WriteSegment(double share) {
    const uint64_t values = SortBins();
    const PointSegment segment = ShapeSegment(values, share * PointIndexBudget(tablet_fpp_, rows_));
    std::vector<KeyInPlace> of_record;
    std::string record;
    uint64_t written = 0;
    const auto write_records_before = [&](uint64_t end) {
      for (; written < end; ++written) {
        EncodePointRecord(segment, of_record, record);
        file_.AddRecord(record);
        of_record.clear();
      }
    };
    for (size_t bin = 0; bin < bins_.size(); ++bin) {
      for (const uint64_t pair : std::exchange(bins_[bin], {})) {
        const uint64_t key = segment.KeyOf(HashOfPair(bin, pair));
        write_records_before(segment.RecordOf(key));
        of_record.push_back({key, static_cast<uint32_t>(pair & kLastPlace)});
      }
    }
    write_records_before(segment.records());
    ByteWriter(shape_).Fixed(segment);
    const auto count = static_cast<double>(values);
    rate_ += count / static_cast<double>(segment.keys()) + std::ldexp(count, -kPointHashBits);
    ++segments_;
    pairs_ = 0;
  }

  IndexFileWriter file_;
  std::optional<Elements> elements_;
  double tablet_fpp_;
  size_t segment_pairs_;
  uint8_t sector_bits_ = 0;
  uint32_t granules_ = 0;
  uint64_t places_ = 0;
  uint64_t rows_ = 0;

  std::array<uint64_t, 512> recent_{1};
  std::array<std::vector<uint64_t>, size_t{1} << kBinBits> bins_;
  uint64_t pairs_ = 0;

  std::string shape_;
  double segments_ = 0;
  double rate_ = 0;
};

}  // namespace

double PointIndexBudget(double tablet_fpp, uint64_t rows) {
  return tablet_fpp / kBudgetedParts * std::clamp(static_cast<double>(rows) / kRowsForFullShare, kSmallestShare, 1.0);
}

std::unique_ptr<IndexBuilder> MakePointBuilder(const IndexSpec& spec, double tablet_fpp, IndexFileWriter file,
                                               size_t segment_pairs) {
  return std::make_unique<PointBuilder>(spec, tablet_fpp, std::move(file), segment_pairs);
}

}  // namespace lamella
