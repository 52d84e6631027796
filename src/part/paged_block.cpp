#include "part/paged_block.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/hash.h"

namespace lamella {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kSmallestPagedBlock = uint64_t{32} << 10;
/// The calls that open a block, or read one run of its rows, take about as long as copying and checking this many
/// bytes.
constexpr uint64_t kCallCostBytes = uint64_t{16} << 10;
/// The same where they wait for a disk.
constexpr uint64_t kColdCallCostBytes = uint64_t{24} << 10;

uint64_t CountPages(uint64_t bytes) { return (bytes + kPageBytes - 1) / kPageBytes; }

/// It covers the block and the page's place too, so the list of them needs no checksum of its own.
uint64_t PageChecksum(std::string_view bytes, uint64_t block_checksum, uint64_t page) {
  return HashBytes(bytes) ^ HashNumber(block_checksum + page);
}

/// A buffer of a block's size, in which pages appear once they are verified.
class Pages {
 public:
  Pages(const CheckedFile& file, Section mark, IoContext& io) : file_(file), mark_(mark), io_(io) {
    file.RequireWithin(mark.offset, mark.size);
    loaded_.resize(CountPages(mark.size));
    const uint64_t list_bytes = loaded_.size() * sizeof(uint64_t);
    checksums_ = file.ReadUnchecked(mark.offset - list_bytes, list_bytes + kPageBytes, FileClass::kData, io);
    block_ = Buffer::Filled(mark.size, [&](char* memory) { memory_ = memory; });
    Take(0, checksums_.view().substr(list_bytes));
  }

  const Buffer& block() const { return block_; }

  /// `bytes` lie within `block()`.
  void Load(std::string_view bytes) {
    if (bytes.empty()) return;
    const auto offset = static_cast<uint64_t>(bytes.data() - memory_);
    uint64_t first = offset / kPageBytes;
    uint64_t end = CountPages(offset + bytes.size());
    while (first < end && loaded_[first]) ++first;
    while (first < end && loaded_[end - 1]) --end;
    if (first == end) return;
    const uint64_t size = std::min(end * kPageBytes, mark_.size) - first * kPageBytes;
    Take(first, file_.ReadUnchecked(mark_.offset + first * kPageBytes, size, FileClass::kData, io_).view());
  }

 private:
  void Take(uint64_t first, std::string_view pages) {
    for (uint64_t i = 0; i < CountPages(pages.size()); ++i) {
      const auto expected = LoadUnaligned<uint64_t>(checksums_.data() + (first + i) * sizeof(uint64_t));
      // The whole block has its own checksum, which settles whether the page or the list is at fault.
      if (PageChecksum(pages.substr(i * kPageBytes, kPageBytes), mark_.checksum, first + i) != expected) {
        return Copy(0, file_.Read(mark_, FileClass::kData, io_).view());
      }
    }
    Copy(first, pages);
  }

  /// Pages that are there stay untouched, because other threads may be reading strings in them.
  void Copy(uint64_t first, std::string_view pages) {
    for (uint64_t i = 0; i < CountPages(pages.size()); ++i) {
      if (!loaded_[first + i]) pages.copy(memory_ + (first + i) * kPageBytes, kPageBytes, i * kPageBytes);
      loaded_[first + i] = true;
    }
  }

  const CheckedFile& file_;
  Section mark_;
  IoContext& io_;
  Buffer checksums_;
  Buffer block_;
  char* memory_ = nullptr;
  std::vector<bool> loaded_;
};

/// Calls `visit(begin, end)` for each run of adjacent rows, until it returns false.
template <class Visit>
void ForEachRun(Rows rows, const Visit& visit) {
  for (uint32_t first = 0, next = 0; first < rows.count; first = next) {
    // The rows ascend, so once one has fallen out of step with its position, all later ones have.
    next = first + 1;
    for (uint32_t step = std::bit_floor(rows.count - first); step > 0; step /= 2) {
      const uint32_t last = next + step - 1;
      if (last < rows.count && rows[last] - rows[first] == last - first) next += step;
    }
    if (!visit(rows[first], rows[next - 1] + 1)) return;
  }
}

class PagedBlock final : public Block {
 public:
  PagedBlock(std::shared_ptr<const ColumnData> column, uint32_t granule, uint32_t rows, IoContext& io)
      : column_(std::move(column)),
        rows_(rows),
        pages_(column_->file, column_->Mark(granule), io),
        load_([this](std::string_view bytes) { pages_.Load(bytes); }),
        block_(column_->Open(pages_.block(), rows, load_)) {}
  PagedBlock(const PagedBlock&) = delete;
  PagedBlock& operator=(const PagedBlock&) = delete;

  void Decode(Rows rows, Column& out) const override {
    Load(rows);
    block_->Decode(rows, out);
  }

  size_t Filter(BlockFilter& filter, Selection& selection) const override {
    Load(selection.rows());
    return block_->Filter(filter, selection);
  }

  std::string_view encoding() const override { return block_->encoding(); }
  size_t memory_bytes() const override { return block_->memory_bytes(); }

 private:
  void Load(Rows rows) const {
    if (!PagesPayOff(pages_.block().size(), rows_, rows, false)) return load_(pages_.block().view());
    ForEachRun(rows, [&](uint32_t begin, uint32_t end) {
      block_->LoadRows(begin, end, load_);
      return true;
    });
  }

  std::shared_ptr<const ColumnData> column_;
  uint32_t rows_;
  Pages pages_;
  LoadBytes load_;
  std::shared_ptr<const Block> block_;
};

}  // namespace

std::string PageChecksums(std::string_view block, uint64_t checksum) {
  std::string list;
  if (block.size() < kSmallestPagedBlock) return list;
  for (uint64_t page = 0; page < CountPages(block.size()); ++page) {
    ByteWriter(list).Fixed(PageChecksum(block.substr(page * kPageBytes, kPageBytes), checksum, page));
  }
  return list;
}

uint64_t PageChecksumBytes(uint64_t block_bytes) {
  return block_bytes < kSmallestPagedBlock ? 0 : CountPages(block_bytes) * sizeof(uint64_t);
}

bool PagesPayOff(uint64_t block_bytes, uint32_t block_rows, Rows wanted, bool is_cold) {
  if (block_bytes < kSmallestPagedBlock) return false;
  const uint64_t call_cost = is_cold ? kColdCallCostBytes : kCallCostBytes;
  uint64_t cost = call_cost + block_bytes / block_rows * wanted.count;
  if (cost > block_bytes) return false;
  ForEachRun(wanted, [&](uint32_t, uint32_t) { return (cost += call_cost) <= block_bytes; });
  return cost <= block_bytes;
}

std::vector<Section> LikelyPages(const Section& mark, Kind kind, Sectors sectors) {
  if (mark.size < 2 * kColdCallCostBytes || sectors == kAllSectors) return {mark};
  const uint64_t list_bytes = CountPages(mark.size) * sizeof(uint64_t);
  const uint64_t pages_of_header = kind == Kind::kBytes ? 3 : 1;
  std::vector<Section> likely = {{mark.offset - list_bytes, list_bytes + pages_of_header * kPageBytes}};
  for (uint32_t sector = 0; sector < kSectors; ++sector) {
    if ((sectors >> sector & 1) == 0) continue;
    const uint64_t first = mark.size * sector / kSectors / kPageBytes;
    const uint64_t end = CountPages(mark.size * (sector + 1) / kSectors);
    likely.push_back({mark.offset + first * kPageBytes, (end - first) * kPageBytes});
  }
  return likely;
}

std::shared_ptr<const Block> OpenPagedBlock(std::shared_ptr<const ColumnData> column, uint32_t granule, uint32_t rows,
                                            IoContext& io) {
  return std::make_shared<PagedBlock>(std::move(column), granule, rows, io);
}

}  // namespace lamella
