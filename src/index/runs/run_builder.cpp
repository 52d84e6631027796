#include "index/runs/run_builder.h"

#include <algorithm>
#include <functional>
#include <queue>

#include "base/parallel.h"
#include "index/runs/run_pages.h"

namespace lamella {
namespace {

constexpr uint64_t kLeastReadBytes = uint64_t{64} << 10;
constexpr uint64_t kMostReadBytes = uint64_t{4} << 20;
/// A decoded record or page has about this many entries.
constexpr uint64_t kEntriesOfBatch = 2048;
constexpr size_t kParallelFirstReads = 16;

/// One source's entries by ascending hash, with their places in the new run.
class EntrySource {
 public:
  virtual ~EntrySource() = default;

  /// False at the end.
  bool Advance() {
    for (++next_; next_ >= batch_.size(); next_ = 0) {
      batch_.clear();
      if (!Refill(batch_)) return false;
    }
    return true;
  }

  RunEntry entry() const { return batch_[next_]; }

 private:
  /// Adds any number of entries. False at the end.
  virtual bool Refill(std::vector<RunEntry>& batch) = 0;

  std::vector<RunEntry> batch_;
  size_t next_ = 0;
};

/// One segment of a part's filter.
class SegmentSource final : public EntrySource {
 public:
  SegmentSource(const IndexFile& file, PointSegment segment, uint64_t first_record, uint64_t first_place,
                uint64_t places, uint64_t read_bytes, IoContext& io)
      : records_(file, first_record, read_bytes, io), segment_(segment), first_place_(first_place), places_(places) {}

  bool has_failed() const { return has_failed_; }

 private:
  bool Refill(std::vector<RunEntry>& batch) override {
    if (record_ == segment_.records()) return false;
    try {
      ForEachPointPair(segment_, record_++, records_.Next(), [&](uint64_t key, uint64_t place) {
        if (key >= segment_.keys() || place >= places_) throw DamagedData("a point index has an impossible entry");
        batch.push_back({RunHashOf(segment_, key), first_place_ + place});
      });
    } catch (const DamagedData&) {
      has_failed_ = true;
    } catch (const FileNotFound&) {
      has_failed_ = true;
    }
    has_failed_ = has_failed_ || !std::ranges::is_sorted(batch, {}, &RunEntry::hash);
    return !has_failed_;
  }

  RecordStream records_;
  PointSegment segment_;
  uint64_t first_place_;
  uint64_t places_;
  uint64_t record_ = 0;
  bool has_failed_ = false;
};

class EarlierRunSource final : public EntrySource {
 public:
  /// `first_places` has, for each member that the run answers for, where it starts in the new run.
  EarlierRunSource(const OpenedRun& run, std::vector<uint64_t> first_places, Store& store, uint64_t read_bytes,
                   IoContext& io)
      : run_(run), first_places_(std::move(first_places)), store_(store), read_bytes_(read_bytes), io_(io) {}

 private:
  bool Refill(std::vector<RunEntry>& batch) override {
    try {
      if (!reader_) reader_.emplace(*run_.run(), store_, 0, read_bytes_ / kRunPageBytes, io_);
      if (page_ == reader_->pages()) return false;
      for (const RunEntry entry : reader_->Entries(page_++)) {
        const size_t member = run_.MemberAt(entry.place);
        if (run_.filter(member) == nullptr) continue;
        batch.push_back({entry.hash, entry.place - run_.FirstPlace(member) + first_places_[member]});
      }
      return true;
    } catch (const DamagedData& error) {
      throw UnreadableRun(error.what(), run_.run()->path);
    } catch (const FileNotFound& error) {
      throw UnreadableRun(error.what(), run_.run()->path);
    }
  }

  const OpenedRun& run_;
  std::vector<uint64_t> first_places_;
  Store& store_;
  uint64_t read_bytes_;
  IoContext& io_;
  std::optional<RunReader> reader_;
  uint64_t page_ = 0;
};

class RunBuilder {
 public:
  RunBuilder(PointRun run, Store& store, uint64_t read_bytes, IoContext& io)
      : run_(std::move(run)), store_(store), read_bytes_(read_bytes), io_(io) {}

  void Add(const RunSources::Filter& filter) {
    const IndexDescriptor& descriptor = filter.index->descriptor();
    const FilterShape shape = FilterShape::Of(descriptor).value_or(FilterShape());
    uint64_t place = AddMember({filter.part, descriptor.identity, shape.places(), EstimateValues(filter)}, descriptor);
    uint64_t record = 0;
    for (const PointSegment& segment : shape.segments) {
      auto source = std::make_unique<SegmentSource>(filter.index->file(), segment, record, place,
                                                    shape.places_of_segment, read_bytes_, io_);
      segments_.emplace_back(run_.members.size() - 1, source.get());
      sources_.push_back(std::move(source));
      record += segment.records();
      place += shape.places_of_segment;
    }
  }

  void Add(const OpenedRun& earlier) {
    const std::vector<PointRun::Member>& members = earlier.run()->members;
    std::vector<uint64_t> first_places(members.size());
    for (size_t i = 0; i < members.size(); ++i) {
      if (earlier.filter(i) != nullptr) first_places[i] = AddMember(members[i], earlier.filter(i)->descriptor());
    }
    sources_.push_back(std::make_unique<EarlierRunSource>(earlier, std::move(first_places), store_, read_bytes_, io_));
  }

  PointRun Finish() && {
    run_.place_bits = static_cast<uint8_t>(std::bit_width(std::max<uint64_t>(places_, 1) - 1));
    // The best width for gaps between random numbers is a little below that of their mean.
    const uint64_t mean_gap = (uint64_t{1} << run_.hash_bits) / std::max<uint64_t>(values_, 1);
    run_.gap_bits = static_cast<uint8_t>(std::bit_width(mean_gap / 2));
    RunWriter writer(run_, store_);
    Merge(writer);
    writer.Finish();
    for (const auto& [member, source] : segments_) run_.members[member].is_lacking |= source->has_failed();
    return std::move(run_);
  }

 private:
  /// Returns its first place.
  uint64_t AddMember(const PointRun::Member& member, const IndexDescriptor& filter) {
    for (const PointSegment& segment : FilterShape::Of(filter).value_or(FilterShape()).segments) {
      run_.hash_bits = std::max(run_.hash_bits, static_cast<uint8_t>(HashBitsOf(segment)));
    }
    run_.members.push_back(member);
    values_ += member.values;
    return std::exchange(places_, places_ + member.places);
  }

  void Merge(RunWriter& writer) {
    std::vector<uint8_t> has_entries(sources_.size());
    ParallelFor(Executor::kIo, sources_.size(), store_.is_remote() ? kParallelFirstReads : 1,
                [&](size_t i) { has_entries[i] = sources_[i]->Advance() ? 1 : 0; });
    using Head = std::pair<uint64_t, size_t>;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (has_entries[i] != 0) heads.emplace(sources_[i]->entry().hash, i);
    }
    while (!heads.empty()) {
      const size_t i = heads.top().second;
      heads.pop();
      EntrySource& source = *sources_[i];
      bool has_more = true;
      do {
        writer.Add(source.entry());
        has_more = source.Advance();
      } while (has_more && (heads.empty() || source.entry().hash <= heads.top().first));
      if (has_more) heads.emplace(source.entry().hash, i);
    }
  }

  PointRun run_;
  Store& store_;
  uint64_t read_bytes_;
  IoContext& io_;
  uint64_t places_ = 0;
  uint64_t values_ = 0;
  std::vector<std::unique_ptr<EntrySource>> sources_;
  /// With their members.
  std::vector<std::pair<size_t, const SegmentSource*>> segments_;
};

size_t CountSegments(const IndexDescriptor& filter) { return filter.shape.size() / sizeof(PointSegment); }

}  // namespace

uint64_t EstimateValues(const RunSources::Filter& filter) {
  uint64_t values = 0;
  for (const PointSegment& segment : FilterShape::Of(filter.index->descriptor()).value_or(FilterShape()).segments) {
    values += segment.slots > 1 ? segment.slots * kValuesForSlot : std::min(filter.rows, kValuesForSlot);
  }
  return values;
}

uint64_t BytesToReadFilter(const IndexDescriptor& filter) {
  const uint64_t decoded = std::min(filter.bytes, kEntriesOfBatch) * sizeof(RunEntry);
  return CountSegments(filter) * (std::min(filter.bytes, kLeastReadBytes) + decoded + sizeof(SegmentSource));
}

PointRun BuildRun(IndexId index, const RunSources& sources, Store& store, std::string path, uint64_t memory_bytes,
                  IoContext& io) {
  size_t readers = sources.runs.size();
  for (const RunSources::Filter& filter : sources.filters) readers += CountSegments(filter.index->descriptor());
  const uint64_t read_bytes = std::clamp(memory_bytes / std::max<size_t>(readers, 1), kLeastReadBytes, kMostReadBytes);
  RunBuilder builder({.index = index, .path = std::move(path)}, store, read_bytes, io);
  for (const OpenedRun* earlier : sources.runs) builder.Add(*earlier);
  for (const RunSources::Filter& filter : sources.filters) builder.Add(filter);
  return std::move(builder).Finish();
}

}  // namespace lamella
