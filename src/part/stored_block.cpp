#include "part/stored_block.h"

#include <algorithm>
#include <tuple>

#include "base/parallel.h"
#include "part/paged_block.h"

namespace lamella {
namespace {

/// Reading across a gap of this size takes about as long as one more request.
constexpr uint64_t kLargestGapBytes = uint64_t{1} << 20;
constexpr uint64_t kLargestRequestBytes = uint64_t{16} << 20;
constexpr size_t kParallelRequests = 8;
/// The allocator's and the cache's own bytes for each block.
constexpr uint64_t kBlockOverheadBytes = 192;

struct WantedBlock {
  ColumnData* column;
  uint32_t granule;
  Section mark;

  uint64_t end() const { return mark.offset + mark.size; }
};

/// A smaller block takes less to keep than a system call to read.
constexpr uint64_t kSmallestRereadBlock = 1024;

void KeepBlock(ColumnData& column, uint32_t granule, const std::shared_ptr<const Block>& block) {
  const uint64_t bytes = std::max<uint64_t>(block->memory_bytes(), column.Mark(granule).size);
  column.cached.Insert(granule, block, bytes + kBlockOverheadBytes);
}

/// Sorts `blocks` and cuts them into runs that one request each can fetch.
std::vector<std::span<const WantedBlock>> Coalesce(std::vector<WantedBlock>& blocks, uint64_t request_bytes) {
  const auto file_of = [](const WantedBlock& block) -> std::string_view { return block.column->file.path(); };
  std::ranges::sort(
      blocks, {}, [&](const WantedBlock& block) { return std::tuple(file_of(block), block.mark.offset, block.end()); });
  std::vector<std::span<const WantedBlock>> runs;
  for (size_t first = 0, next = 1; first < blocks.size(); ++next) {
    if (next < blocks.size() && file_of(blocks[next]) == file_of(blocks[first]) &&
        blocks[next].mark.offset <= blocks[next - 1].end() + kLargestGapBytes &&
        blocks[next].end() >= blocks[next - 1].end() &&
        blocks[next].end() - blocks[first].mark.offset <= request_bytes) {
      continue;
    }
    runs.emplace_back(&blocks[first], next - first);
    first = next;
  }
  return runs;
}

void FetchRun(std::span<const WantedBlock> run, const PartMeta& meta, IoContext& io) {
  const uint64_t start = run.front().mark.offset;
  const Buffer bytes = run.front().column->file.ReadUnchecked(start, run.back().end() - start, FileClass::kData, io);
  for (const WantedBlock& wanted : run) {
    const std::string_view stored = bytes.view().substr(wanted.mark.offset - start, wanted.mark.size);
    // Damage is for `ReadBlock` to mend or report: the scan may never need this block.
    if (HashBytes(stored) != wanted.mark.checksum) continue;
    // A copy, so that one cached block does not keep the whole run alive.
    KeepBlock(*wanted.column, wanted.granule,
              wanted.column->Open(Buffer::Copy(stored), meta.GranuleRows(wanted.granule)));
  }
}

}  // namespace

std::shared_ptr<const Block> ReadStoredBlock(const std::shared_ptr<const OpenedPart>& opened, ColumnData& data,
                                             uint32_t granule, IoContext& io, std::optional<Rows> wanted) {
  const Section mark = data.Mark(granule);
  io.bytes_read.fetch_add(mark.size, std::memory_order_relaxed);
  if (auto cached = data.cached.Find(granule)) return cached;
  Store& store = opened->store();
  const uint32_t rows = opened->meta().GranuleRows(granule);
  const bool is_cheap_to_read = !store.is_remote() && mark.size >= kSmallestRereadBlock;
  const bool is_cold = store.IsCold();
  const bool in_part = is_cheap_to_read && wanted && PagesPayOff(mark.size, rows, *wanted, is_cold);
  const bool keep = io.fill_cache && (!is_cheap_to_read || data.cached.HasEarnedItsPlace(granule, in_part));
  if (in_part && !keep) {
    if (is_cold) ReadAheadStoredBlock(store, data, granule, 0);
    return OpenPagedBlock({opened, &data}, granule, rows, io);
  }
  auto block = data.Open(data.file.Read(mark, FileClass::kData, io), rows);
  if (keep) KeepBlock(data, granule, block);
  return block;
}

void ReadAheadStoredBlock(Store& store, ColumnData& data, uint32_t granule, Sectors sectors) {
  if (data.cached.Find(granule)) return;
  for (const Section& wanted : LikelyPages(data.Mark(granule), data.kind, sectors)) {
    store.ReadAhead(data.file.path(), wanted.offset, wanted.size);
  }
}

void FetchStoredBlocks(const OpenedPart& opened, const std::vector<BlockPlace>& blocks, IoContext& io) {
  std::vector<WantedBlock> wanted;
  for (const auto [data, granule] : blocks) {
    if (data->cached.Find(granule)) continue;
    const Section mark = data->Mark(granule);
    data->file.RequireWithin(mark.offset, mark.size);
    wanted.push_back({data, granule, mark});
  }
  // The requests that are under way together stay within this, unless one block is larger.
  const uint64_t in_flight_bytes = opened.store().memory().Share(8);
  const auto runs = Coalesce(wanted, std::min(kLargestRequestBytes, in_flight_bytes / kParallelRequests));
  uint64_t largest = 1;
  for (const auto run : runs) largest = std::max(largest, run.back().end() - run.front().mark.offset);
  const size_t requests = std::clamp<uint64_t>(in_flight_bytes / largest, 1, kParallelRequests);
  ParallelFor(Executor::kIo, runs.size(), requests, [&](size_t i) { FetchRun(runs[i], opened.meta(), io); });
}

}  // namespace lamella
