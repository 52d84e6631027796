#include "index/runs/run_pages.h"

#include <algorithm>

namespace lamella {
namespace {

constexpr size_t kFirstHashAt = 8;
constexpr size_t kEntryCountAt = 16;
constexpr uint64_t kFirstEntryBit = 8 * (kEntryCountAt + sizeof(uint16_t));
constexpr uint64_t kPageBits = 8 * kRunPageBytes;
constexpr uint64_t kFewestKnotPages = 64;
constexpr size_t kMostKnots = 256;

uint64_t PageChecksum(const PointRun& run, uint64_t page, const char* bytes) {
  return HashBytes({bytes + kFirstHashAt, kRunPageBytes - kFirstHashAt}) ^ HashNumber(run.identity + page);
}

class PageBits {
 public:
  explicit PageBits(const char* page) : page_(page) {}

  uint64_t Take(uint64_t bits) {
    if (bit_ + bits > kPageBits) throw DamagedData("a page of a run has too many entries");
    return PackedArray{std::exchange(bit_, bit_ + bits), bits}.Get(page_, 0);
  }

  /// Takes zeros and then a one, and counts the zeros.
  uint64_t TakeUnary() {
    constexpr uint64_t kBitsAtOnce = 32;
    for (const uint64_t start = bit_;; Take(kBitsAtOnce)) {
      const uint64_t next = PackedArray{bit_, kBitsAtOnce}.Get(page_, 0);
      if (next == 0) continue;
      Take(std::countr_zero(next) + 1);
      return bit_ - start - 1;
    }
  }

 private:
  const char* page_;
  uint64_t bit_ = kFirstEntryBit;
};

}  // namespace

RunWriter::RunWriter(PointRun& run, Store& store) : run_(run), file_(store.Create(run.path, FileClass::kIndex)) {
  run_.format_version = kRunFormatVersion;
  run_.identity = HashBytes(UniqueName());
  run_.knot_pages = kFewestKnotPages;
}

void RunWriter::Put(uint64_t value, uint64_t bits) {
  PackedArray{std::exchange(bit_, bit_ + bits), bits}.Set(page_.data(), 0, value);
}

void RunWriter::Add(RunEntry entry) {
  const uint64_t gap = (entry.hash - std::exchange(previous_, entry.hash)) >> (kPointHashBits - run_.hash_bits);
  const uint64_t zeros = gap == 0 ? 0 : (gap - 1) >> run_.gap_bits;
  const uint64_t bits = 1 + (gap == 0 ? 0 : zeros + 1 + run_.gap_bits) + run_.place_bits;
  if (entries_ > 0 && bit_ + bits > kPageBits) EndPage();
  if (entries_++ == 0) {
    std::memcpy(&page_[kFirstHashAt], &entry.hash, sizeof entry.hash);
    bit_ = kFirstEntryBit;
  } else {
    Put(gap == 0 ? 0 : 1, 1);
    if (gap > 0) {
      bit_ += zeros;
      Put(1, 1);
      Put(gap - 1 - (zeros << run_.gap_bits), run_.gap_bits);
    }
  }
  Put(entry.place, run_.place_bits);
}

void RunWriter::EndPage() {
  const uint64_t page = run_.bytes / kRunPageBytes;
  if (page == run_.knot_pages * kMostKnots) {
    for (size_t knot = 0; knot < kMostKnots / 2; ++knot) run_.knots[knot] = run_.knots[2 * knot];
    run_.knots.resize(kMostKnots / 2);
    run_.knot_pages *= 2;
  }
  if (page % run_.knot_pages == 0) run_.knots.push_back(LoadUnaligned<uint64_t>(&page_[kFirstHashAt]));
  std::memcpy(&page_[kEntryCountAt], &entries_, sizeof entries_);
  const uint64_t checksum = PageChecksum(run_, page, page_.data());
  std::memcpy(page_.data(), &checksum, sizeof checksum);
  file_->Append({page_.data(), kRunPageBytes});
  checksum_.Add({page_.data(), kRunPageBytes});
  run_.bytes += kRunPageBytes;
  page_ = {};
  entries_ = 0;
}

void RunWriter::Finish() {
  if (entries_ > 0) EndPage();
  file_->Finish();
  run_.checksum = checksum_.value();
}

RunReader::RunReader(const PointRun& run, Store& store, uint64_t pages_before, uint64_t pages_after, IoContext& io)
    : run_(run), store_(store), pages_before_(pages_before), pages_after_(pages_after), io_(io) {
  const bool is_possible = std::max({run.hash_bits, run.gap_bits, run.place_bits}) <= kPointHashBits &&
                           run.knot_pages > 0 && run.knot_pages <= UINT32_MAX && std::ranges::is_sorted(run.knots) &&
                           run.knots.size() == (pages() + run.knot_pages - 1) / run.knot_pages;
  if (run.format_version != kRunFormatVersion || !is_possible) throw DamagedData("a run has an unknown shape");
}

const char* RunReader::Verified(uint64_t page) {
  if (page < window_start_ || page - window_start_ >= window_.size() / kRunPageBytes) {
    io_.check_cancel();
    const uint64_t start = page - std::min(page, pages_before_);
    const uint64_t count = std::min(pages(), page + pages_after_ + 1) - start;
    window_ = store_.Read(run_.path, start * kRunPageBytes, count * kRunPageBytes, FileClass::kIndex, io_);
    window_start_ = start;
  }
  const char* bytes = window_.data() + (page - window_start_) * kRunPageBytes;
  if (LoadUnaligned<uint64_t>(bytes) != PageChecksum(run_, page, bytes)) {
    throw DamagedData("a page of a run fails its checksum");
  }
  return bytes;
}

uint64_t RunReader::FirstHash(uint64_t page) {
  return page == decoded_page_ ? entries_.front().hash : LoadUnaligned<uint64_t>(Verified(page) + kFirstHashAt);
}

const std::vector<RunEntry>& RunReader::Entries(uint64_t page) {
  if (std::exchange(decoded_page_, UINT64_MAX) != page) {
    const char* bytes = Verified(page);
    entries_.resize(LoadUnaligned<uint16_t>(bytes + kEntryCountAt));
    if (entries_.empty()) throw DamagedData("a page of a run is empty");
    PageBits bits(bytes);
    auto hash = LoadUnaligned<uint64_t>(bytes + kFirstHashAt);
    for (RunEntry& entry : entries_) {
      if (&entry != entries_.data() && bits.Take(1) != 0) {
        const uint64_t high = bits.TakeUnary() << run_.gap_bits;
        hash += (high + bits.Take(run_.gap_bits) + 1) << (kPointHashBits - run_.hash_bits);
      }
      entry = {hash, bits.Take(run_.place_bits)};
    }
  }
  decoded_page_ = page;
  return entries_;
}

}  // namespace lamella
