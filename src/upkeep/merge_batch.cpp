#include "upkeep/merge_batch.h"

#include <algorithm>
#include <utility>

#include "column/copy.h"

namespace lamella {
namespace {

Rows AsRows(std::span<const uint32_t> ascending) { return Rows::Ascending(ascending.data(), ascending.size()); }

/// Returns the memory that the values take. Strings that view their block are copied, or a few would keep all of it.
size_t AppendDecoded(const Block& block, Rows rows, bool may_share_dictionary, Column& out) {
  if (out.kind() != Kind::kBytes) {
    block.Decode(rows, out);
    return rows.count * sizeof(int64_t);
  }
  Column values(out.kind());
  block.Decode(rows, values);
  const Rows all = Rows::Run(0, rows.count);
  const size_t bytes = MemoryOfRows(values, all);
  const size_t own_bytes = values.OwnBytes().value_or(SIZE_MAX);
  const bool is_shared = may_share_dictionary && values.dictionary();
  if (!is_shared && own_bytes > 2 * bytes) return AppendCopies(values, all, out);
  out.AppendRows(values, all);
  return is_shared ? bytes : std::max(bytes, own_bytes);
}

/// Appends these rows of `granule` to each of `columns`, and returns the memory that they take.
size_t AppendShare(const OpenGranule& granule, std::span<const uint32_t> list, const MergePlan& plan,
                   std::vector<Column>& columns, IoContext& io) {
  size_t bytes = 0;
  for (size_t slot = 0; slot < plan.decoded_slots; ++slot) {
    bytes += AppendCopies(granule.decoded[slot], AsRows(list), columns[slot]);
  }
  std::vector<uint32_t> shifted;
  if (granule.offset > 0) {
    for (const uint32_t row : list) shifted.push_back(granule.offset + row);
  }
  const Rows rows = AsRows(granule.offset > 0 ? shifted : list);
  const bool is_held = !granule.blocks.empty();
  for (size_t slot = plan.decoded_slots; slot < plan.slots.size(); ++slot) {
    const auto block =
        is_held ? granule.blocks[slot - plan.decoded_slots] : granule.ReadBlock(plan.slots[slot], rows, io);
    bytes += AppendDecoded(*block, rows, is_held, columns[slot]);
  }
  return bytes;
}

}  // namespace

void MergeBatch::Append(const MergeBatch& other) {
  for (size_t slot = 0; slot < columns.size(); ++slot) columns[slot].AppendRows(other.columns[slot], other.rows());
  origins.AppendRows(other.origins, other.rows());
  bytes += other.bytes;
}

void BatchPicker::Drain(const MergePlan& plan, IoContext& io, const std::function<void(MergeBatch)>& sink) {
  const std::vector<uint32_t> picks = std::exchange(picks_, {});
  std::span<const uint32_t> left = picks;
  for (size_t count = left.size(); !left.empty(); count = std::min(count, left.size())) {
    std::optional<MergeBatch> batch = TryDecode(left.first(count), plan, io);
    if (!batch) {
      count = std::max<size_t>(1, count / 4);
      continue;
    }
    left = left.subspan(count);
    if (left.empty()) shares_.clear();
    if (batch->bytes < batch_bytes_ / 2) count *= 2;
    sink(std::move(*batch));
  }
  std::ranges::fill(latest_, kNone);
  bytes_ = 0;
}

std::optional<MergeBatch> BatchPicker::TryDecode(std::span<const uint32_t> picks, const MergePlan& plan,
                                                 IoContext& io) {
  std::vector<uint32_t> counts(shares_.size());
  for (const uint32_t share : picks) ++counts[share];
  MergeBatch batch{.columns = plan.slots.EmptyBatch(), .bytes = picks.size() * kPickBytes};
  std::vector<uint32_t> next_positions(shares_.size());
  for (size_t number = 0; number < shares_.size(); ++number) {
    if (counts[number] == 0) continue;
    io.check_cancel();
    const Share& share = shares_[number];
    const auto rows = std::span(share.rows).subspan(share.taken, counts[number]);
    batch.bytes += AppendShare(*share.granule, rows, plan, batch.columns, io);
    if (batch.bytes > batch_bytes_ + batch_bytes_ / 2 && picks.size() > 1) return std::nullopt;
    next_positions[number] = static_cast<uint32_t>(batch.origins.size());
    int64_t* origins = batch.origins.ExtendNumbers(rows.size());
    for (const uint32_t row : rows) *origins++ = RowId(share.granule->source, share.granule->first_row + row);
  }
  for (size_t number = 0; number < shares_.size(); ++number) shares_[number].taken += counts[number];
  batch.order.reserve(picks.size());
  for (const uint32_t share : picks) batch.order.push_back(next_positions[share]++);
  return batch;
}

}  // namespace lamella
