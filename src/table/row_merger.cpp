#include "table/row_merger.h"

#include <algorithm>
#include <utility>

#include "column/copy.h"
#include "part/part_contents.h"
#include "part/sequential_reader.h"
#include "table/internal_columns.h"
#include "table/row_lookup.h"

namespace lamella {
namespace {

/// What an opened block, or a column's entry in a part's directory, takes besides its data.
constexpr uint64_t kOpenColumnBytes = 320;

/// The averages of a part's granules, over the columns of a plan.
struct GranuleSizes {
  GranuleSizes(const MergePlan& plan, const Part& part, IoContext& io) {
    const auto meta = part.meta(io);
    const PartInfo& info = part.info();
    // Pieces of a part keep its metadata in memory, which only a sequential reader holds.
    if (plan.sequential) held = meta->columns.size() * kOpenColumnBytes;
    uint64_t stored = 0;
    for (size_t slot = 0; slot < plan.slots.size(); ++slot) {
      const ColumnMeta* column = meta->FindColumn(plan.slots[slot].id);
      const uint64_t text = column != nullptr && column->kind == Kind::kBytes ? column->value_bytes / info.rows : 0;
      const uint64_t value = plan.slots[slot].kind == Kind::kBytes ? text + sizeof(std::string_view) : sizeof(int64_t);
      row += value;
      if (slot < plan.decoded_slots) key += value;
      held += kOpenColumnBytes;
      if (column == nullptr) continue;
      held += plan.sequential ? ColumnDataBytes(*column, info.granules) : column->codebook.size;
      stored += column->stored_bytes;
    }
    if (plan.scaling) key *= 3;
    held += stored / info.granules + key * meta->GranuleRows(0);
    if (!plan.sequential || !part.store().is_remote()) return;
    held += std::min(stored, std::max(stored / info.granules, ReadAheadBytes(part)));
  }

  static uint64_t ReadAheadBytes(const Part& part) {
    return std::min(SequentialReader::kReadAheadBytes, part.store().memory().Share(1024));
  }

  /// A decoded row, and its decoded slots alone.
  uint64_t row = 0;
  uint64_t key = 0;
  /// All that a cursor holds for a whole granule.
  uint64_t held = 0;
};

std::shared_ptr<const Block> OrFill(std::shared_ptr<const Block> block, const TablePart& part,
                                    const ColumnSchema& column) {
  return block ? std::move(block) : ConstantBlock(FillOf(part, column));
}

}  // namespace

std::shared_ptr<const Block> OpenGranule::ReadBlock(const ColumnSchema& column, Rows wanted, IoContext& io) const {
  return OrFill(part->part->ReadBlock(column.id, granule, io, wanted), *part, column);
}

uint64_t BytesToHoldGranule(const MergePlan& plan, const Part& part, IoContext& io) {
  return GranuleSizes(plan, part, io).held;
}

uint64_t BytesToHoldKeys(const MergePlan& plan, const Part& part, IoContext& io) {
  return GranuleSizes(plan, part, io).key * part.meta(io)->GranuleRows(0);
}

MergePlan::MergePlan(const TableSchema& schema) {
  for (const KeyColumn& column : schema.sort_key)
    key.push_back({Decode(*schema.FindColumn(column.column)), column.order()});
  if (!schema.replacing) return;
  if (schema.replacing->version)
    rank.push_back({Decode(*schema.FindColumn(*schema.replacing->version)), {.nulls_first = true}});
  rank.push_back({Decode({.id = kCommitColumn})});
  rank.push_back({Decode({.id = kSequenceColumn})});
}

size_t MergePlan::Decode(const ColumnSchema& column) {
  const size_t slot = slots.Add(column);
  decoded_slots = slots.size();
  return slot;
}

class RowMerger::Cursor {
 public:
  /// It holds granules whole if `sizes` promise that they fit in `allowed_bytes`, until one proves far larger.
  Cursor(RowMerger& merger, const MergeSource& source, uint32_t number, GranuleSizes sizes, uint64_t allowed_bytes,
         IoContext& io)
      : merger_(merger),
        plan_(merger.plan_),
        source_(source),
        part_(*source.part->part),
        number_(number),
        sizes_(sizes),
        allowed_bytes_(allowed_bytes),
        io_(io),
        deleted_(source.part->Deleted(io)),
        holds_whole_(sizes.held <= allowed_bytes) {
    if (plan_.sequential && holds_whole_) reader_.emplace(part_, io, GranuleSizes::ReadAheadBytes(part_));
    if (!plan_.sequential && part_.store().is_remote()) Prefetch();
  }

  const MergeRow& row() const { return row_; }

  /// Moves to the next live row, or the first. False at the end.
  bool Advance() {
    do {
      if ((!row_.granule || ++row_.row == row_.granule->rows) && !OpenNext()) return false;
    } while (deleted_ != nullptr && deleted_->Contains(row_.row_in_part()));
    return true;
  }

 private:
  void Prefetch() {
    std::vector<ColumnRef> columns;
    columns.reserve(plan_.slots.size());
    for (size_t slot = 0; slot < plan_.slots.size(); ++slot) columns.push_back(plan_.slots[slot].ref());
    std::vector<uint32_t> granules;
    for (const GranuleRange& range : source_.ranges) {
      for (uint32_t granule = range.begin; granule < range.end; ++granule) granules.push_back(granule);
    }
    part_.Prefetch(columns, granules, io_);
  }

  bool OpenNext() {
    if (row_.granule) merger_.held_bytes_ -= std::exchange(row_, {}).granule->memory_bytes;
    for (; range_ < source_.ranges.size(); ++range_) {
      next_granule_ = std::max(next_granule_, source_.ranges[range_].begin);
      if (next_granule_ < source_.ranges[range_].end) {
        row_ = {Open(), 0};
        return true;
      }
    }
    return false;
  }

  std::shared_ptr<const OpenGranule> Open() {
    io_.check_cancel();
    const auto meta = part_.meta(io_);
    const uint32_t rows_left = meta->GranuleRows(next_granule_) - next_offset_;
    OpenGranule open{.part = source_.part,
                     .source = number_,
                     .granule = next_granule_,
                     .offset = next_offset_,
                     .first_row = meta->FirstRow(next_granule_) + next_offset_,
                     .rows = rows_left,
                     .row_bytes = sizes_.row};
    if (holds_whole_ && !HoldWhole(open)) {
      holds_whole_ = false;
      reader_.reset();
      open.blocks.clear();
    }
    if (!holds_whole_) HoldKeys(open);
    if (plan_.scaling) AddCodes(open);

    next_offset_ = open.rows < rows_left ? next_offset_ + open.rows : 0;
    if (next_offset_ == 0) ++next_granule_;
    MemoryAccount& account = part_.store().memory();
    // Each source holds one key at least, however long.
    if ((merger_.held_bytes_ += open.memory_bytes) > account.Share(2)) {
      account.Refuse("comparing the sort keys of the table's parts", merger_.held_bytes_);
    }
    return std::make_shared<const OpenGranule>(std::move(open));
  }

  /// False if the granule is too large after all, as one of huge rows in a part of small ones is.
  bool HoldWhole(OpenGranule& open) {
    const Rows all = Rows::Run(0, open.rows);
    size_t stored_bytes = 0;
    for (size_t slot = 0; slot < plan_.slots.size(); ++slot) {
      const ColumnSchema& column = plan_.slots[slot];
      auto block =
          OrFill(reader_ ? reader_->ReadBlock(column.id, open.granule) : part_.ReadBlock(column.id, open.granule, io_),
                 *source_.part, column);
      stored_bytes += block->memory_bytes();
      if (slot < plan_.decoded_slots) {
        block->Decode(all, open.decoded.emplace_back(column.kind));
        open.memory_bytes += MemoryOfRows(open.decoded.back(), all);
      } else {
        open.blocks.push_back(std::move(block));
      }
      if (open.memory_bytes + stored_bytes > 2 * allowed_bytes_) return false;
    }
    open.memory_bytes += stored_bytes;
    open.row_bytes = std::max<size_t>(open.row_bytes, stored_bytes / open.rows);
    return true;
  }

  /// Shortens `open` to the rows whose keys fit, and copies those.
  void HoldKeys(OpenGranule& open) {
    open.rows = std::clamp<uint64_t>(allowed_bytes_ / std::max<uint64_t>(sizes_.key, 1), 1, open.rows);
    while (true) {
      const Rows rows = Rows::Run(open.offset, open.rows);
      open.decoded.clear();
      open.memory_bytes = 0;
      for (size_t slot = 0; slot < plan_.decoded_slots; ++slot) {
        const ColumnSchema& column = plan_.slots[slot];
        Column values(column.kind);
        open.ReadBlock(column, rows, io_)->Decode(rows, values);
        open.memory_bytes += AppendCopies(values, Rows::Run(0, open.rows), open.decoded.emplace_back(column.kind));
      }
      if (open.memory_bytes <= 2 * allowed_bytes_ || open.rows == 1) return;
      open.rows = std::max<uint64_t>(1, open.rows * allowed_bytes_ / open.memory_bytes);
    }
  }

  void AddCodes(OpenGranule& open) const {
    std::vector<const Column*> key;
    key.reserve(plan_.key.size());
    for (const KeySlot& column : plan_.key) key.push_back(&open.decoded[column.slot]);
    Column codes;
    plan_.scaling->Encode(key, codes);
    open.decoded.push_back(std::move(codes));
  }

  RowMerger& merger_;
  const MergePlan& plan_;
  const MergeSource& source_;
  const Part& part_;
  const uint32_t number_;
  const GranuleSizes sizes_;
  const uint64_t allowed_bytes_;
  IoContext& io_;
  const RowMask* const deleted_;
  bool holds_whole_;
  std::optional<SequentialReader> reader_;
  size_t range_ = 0;
  uint32_t next_granule_ = 0;
  uint32_t next_offset_ = 0;
  MergeRow row_;
};

uint64_t RowMerger::ReserveForSources(MemoryAccount& account, uint64_t wanted) {
  if (plan_.source_bytes > 0) return plan_.source_bytes;
  reserved_.emplace(account, MemoryUse::kFinal);
  if (!reserved_->TryResize(std::min(wanted, account.Share(4)))) {
    reserved_->Resize(std::min(wanted, account.Share(16)), "FINAL");
  }
  return reserved_->bytes();
}

RowMerger::RowMerger(const MergePlan& plan, std::span<const MergeSource> sources, IoContext& io)
    : plan_(plan), order_(plan.scaling ? std::vector<KeySlot>{{plan.decoded_slots}} : plan.key) {
  std::vector<std::pair<uint32_t, GranuleSizes>> used;
  uint64_t wanted = 0;
  for (uint32_t number = 0; number < sources.size(); ++number) {
    if (sources[number].ranges.empty()) continue;
    wanted += used.emplace_back(number, GranuleSizes(plan, *sources[number].part->part, io)).second.held;
  }
  if (used.empty()) return;
  MemoryAccount& account = sources.front().part->part->store().memory();
  const uint64_t memory = ReserveForSources(account, wanted);
  // If all fit, a granule that is larger than its part's average is still held whole, up to this size.
  const uint64_t even_share = account.Share(16) / used.size();
  for (const auto& [number, sizes] : used) {
    const uint64_t allowed = memory >= wanted ? std::max(sizes.held, even_share) : memory / used.size();
    auto cursor = std::make_unique<Cursor>(*this, sources[number], number, sizes, allowed, io);
    if (cursor->Advance()) heap_.push_back(std::move(cursor));
  }
  std::ranges::sort(heap_, [&](const auto& left, const auto& right) { return Before(*left, *right); });
}

RowMerger::~RowMerger() = default;

const MergeRow& RowMerger::top() const { return heap_.front()->row(); }

bool RowMerger::Before(const Cursor& left, const Cursor& right) const {
  const int order = CompareMergeRows(order_, left.row(), right.row());
  return order != 0 ? order < 0 : left.row().source() < right.row().source();
}

void RowMerger::Pop() {
  if (!heap_.front()->Advance()) {
    std::swap(heap_.front(), heap_.back());
    heap_.pop_back();
  }
  for (size_t parent = 0, child = 1; child < heap_.size(); parent = child, child = 2 * child + 1) {
    if (child + 1 < heap_.size() && Before(*heap_[child + 1], *heap_[child])) ++child;
    if (Before(*heap_[parent], *heap_[child])) break;
    std::swap(heap_[parent], heap_[child]);
  }
}

}  // namespace lamella
