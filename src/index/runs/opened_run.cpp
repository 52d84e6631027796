#include "index/runs/opened_run.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "base/parallel.h"
#include "index/runs/run_pages.h"

namespace lamella {
namespace {

constexpr size_t kParallelRunReads = 32;
constexpr uint64_t kHashes = uint64_t{1} << kPointHashBits;

/// Where a hash would be if the entries between two knots were perfectly even.
uint64_t LikelyPage(const PointRun& run, uint64_t pages, uint64_t hash) {
  const size_t next = std::ranges::upper_bound(run.knots, hash) - run.knots.begin();
  if (next == 0) return 0;
  const uint64_t first = (next - 1) * run.knot_pages;
  const uint64_t span = (next < run.knots.size() ? run.knots[next] : kHashes) - run.knots[next - 1];
  const auto share = static_cast<unsigned __int128>(hash - run.knots[next - 1]);
  return first + static_cast<uint64_t>(share * std::min(run.knot_pages, pages - first) / span);
}

/// The last page that starts below `hash`, or else the first.
uint64_t FindPage(const PointRun& run, RunReader& reader, uint64_t hash) {
  uint64_t low = LikelyPage(run, reader.pages(), hash);
  uint64_t high = low + 1;
  for (uint64_t step = 1; low > 0 && reader.FirstHash(low) >= hash; step *= 2) {
    high = std::exchange(low, low - std::min(low, step));
  }
  for (uint64_t step = 1; high < reader.pages() && reader.FirstHash(high) < hash; step *= 2) {
    low = std::exchange(high, std::min(reader.pages(), high + step));
  }
  while (high - low > 1) {
    const uint64_t middle = low + (high - low) / 2;
    (reader.FirstHash(middle) < hash ? low : high) = middle;
  }
  return low;
}

/// Enough pages to each side that one request nearly always has the right one. The error of `LikelyPage` is a random
/// walk's, which grows with the root of the distance between knots.
uint64_t PagesAround(const PointRun& run) {
  return 4 + static_cast<uint64_t>(std::sqrt(static_cast<double>(run.knot_pages))) / 8;
}

}  // namespace

std::optional<FilterShape> FilterShape::Of(const IndexDescriptor& filter) {
  if (filter.type != IndexType::kGlobalPoint || filter.format_version != kIndexFormatVersion || filter.shape.empty() ||
      filter.shape.size() % sizeof(PointSegment) != 0) {
    return std::nullopt;
  }
  FilterShape shape;
  for (ByteReader in(filter.shape); !in.done();) {
    const PointSegment& segment = shape.segments.emplace_back(in.Fixed<PointSegment>());
    if (!segment.IsPossible() || segment.slots == 0 || segment.slots > kHashes >> segment.fingerprint_bits) {
      return std::nullopt;
    }
    shape.places_of_segment = std::max(shape.places_of_segment, uint64_t{filter.granules} << segment.sector_bits);
  }
  return shape.places_of_segment > 0 && shape.places_of_segment <= kLastPlace ? std::optional(shape) : std::nullopt;
}

OpenedRun::OpenedRun(std::shared_ptr<const PointRun> run, std::vector<const SecondaryIndex*> filters)
    : run_(std::move(run)), filters_(std::move(filters)), first_places_{0} {
  for (size_t i = 0; i < filters_.size(); ++i) {
    const PointRun::Member& member = run_->members[i];
    first_places_.push_back(first_places_.back() + member.places);
    const auto shape = filters_[i] == nullptr ? std::nullopt : FilterShape::Of(filters_[i]->descriptor());
    if (!shape || member.is_lacking || shape->places() != member.places) {
      filters_[i] = nullptr;
      continue;
    }
    granules_ += filters_[i]->descriptor().granules;
    for (const PointSegment& segment : shape->segments) {
      // Only a segment without values does without fingerprints.
      if (segment.fingerprint_bits > 0) reach_ = std::max(reach_, 2 * (kHashes / segment.keys() + 1));
    }
  }
}

size_t OpenedRun::MemberAt(uint64_t place) const {
  const size_t next = std::ranges::upper_bound(first_places_, place) - first_places_.begin();
  if (next == first_places_.size()) throw DamagedData("a run names a place that none of its parts has");
  return next - 1;
}

/// Gathers the hits of one search. Thread-safe.
class OpenedRun::Finder {
 public:
  Finder(const OpenedRun& opened, Store& store, IoContext& io)
      : opened_(opened), run_(*opened.run_), store_(store), io_(io) {}

  uint64_t found() const { return found_; }

  void Find(std::span<const Term> hashes) {
    const bool is_far = store_.is_remote() && !store_.IsAtHand(run_.path);
    const size_t lanes = is_far || store_.IsCold() ? std::min(hashes.size(), kParallelRunReads) : 1;
    const uint64_t around = is_far ? PagesAround(run_) : 0;
    ParallelFor(Executor::kIo, lanes, lanes, [&](size_t lane) {
      RunReader reader(run_, store_, around, around, io_);
      for (size_t i = hashes.size() * lane / lanes; i < hashes.size() * (lane + 1) / lanes; ++i) {
        if (reader.pages() > 0) FindOne(reader, hashes[i]);
      }
    });
  }

  Hits Finish() const {
    Hits hits;
    for (const auto& [member, by_granule] : sectors_) {
      std::vector<PointHit>& granules = hits[member].granules;
      for (uint32_t granule = 0; granule < by_granule.size(); ++granule) {
        if (by_granule[granule] != 0) granules.push_back({granule, by_granule[granule]});
      }
    }
    return hits;
  }

 private:
  void FindOne(RunReader& reader, uint64_t hash) {
    const uint64_t highest = hash >> (64 - kPointHashBits);
    const uint64_t lowest = highest - std::min(highest, opened_.reach_);
    for (uint64_t page = FindPage(run_, reader, lowest); page < reader.pages(); ++page) {
      const std::vector<RunEntry>& entries = reader.Entries(page);
      auto entry = std::ranges::lower_bound(entries, lowest, {}, &RunEntry::hash);
      for (; entry != entries.end() && entry->hash <= highest; ++entry) Consider(*entry, hash);
      if (entry != entries.end()) return;
    }
  }

  void Consider(RunEntry entry, uint64_t hash) {
    const size_t member = opened_.MemberAt(entry.place);
    if (opened_.filters_[member] == nullptr) return;
    const IndexDescriptor& filter = opened_.filters_[member]->descriptor();
    const uint64_t places_of_segment = run_.members[member].places / (filter.shape.size() / sizeof(PointSegment));
    const uint64_t in_member = entry.place - opened_.first_places_[member];
    const auto segment =
        LoadUnaligned<PointSegment>(filter.shape.data() + in_member / places_of_segment * sizeof(PointSegment));
    if (RunHashOf(segment, segment.KeyOf(hash)) != entry.hash) return;
    const PointHit hit = segment.HitAt(in_member % places_of_segment);
    if (hit.granule >= filter.granules) throw DamagedData("a run names a granule that its part lacks");
    const std::lock_guard lock(mutex_);
    Sectors& sectors = sectors_.try_emplace(member, filter.granules).first->second[hit.granule];
    sectors |= hit.sectors;
    ++found_;
  }

  const OpenedRun& opened_;
  const PointRun& run_;
  Store& store_;
  IoContext& io_;
  std::mutex mutex_;
  /// By member and granule.
  std::map<size_t, std::vector<Sectors>> sectors_;
  uint64_t found_ = 0;
};

std::optional<OpenedRun::Hits> OpenedRun::Search(std::span<const Term> hashes, Store& store, IoContext& io) const {
  Finder finder(*this, store, io);
  const size_t trial = hashes.size() >= kFewestValuesToGiveUp ? kTrialValues : hashes.size();
  finder.Find(hashes.first(trial));
  if (trial < hashes.size()) {
    if (IsHopeless(finder.found(), hashes.size(), granules_)) return std::nullopt;
    finder.Find(hashes.subspan(trial));
  }
  return finder.Finish();
}

}  // namespace lamella
