#include "scan/granule_reader.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "part/tree/path_block.h"
#include "table/internal_columns.h"
#include "table/row_lookup.h"
#include "table/row_mask.h"

namespace lamella {
namespace {

std::string LocateColumn(const Part& part, ColumnId column) {
  const PartInfo& info = part.info();
  for (const PartFile& file : info.files) {
    if (file.kind == FileKind::kData && (info.layout == Layout::kCompact || file.id == column)) {
      return part.store().Locate(info.PathOf(file));
    }
  }
  return info.name;
}

/// The table's own columns that nothing reads before the rows are output, ascending.
std::vector<ColumnId> ColumnsOnlyForOutput(const ScanRequest& request) {
  if (!request.groups.empty()) return {};
  std::set<ColumnId> columns(request.outputs.begin(), request.outputs.end());
  columns.erase(columns.lower_bound(kFirstPathColumn), columns.end());
  for (const Conjunct& conjunct : request.conjuncts) {
    for (const ColumnId column : conjunct.columns) columns.erase(column);
  }
  if (request.top_n) {
    for (const TopN::Key& key : request.top_n->keys) columns.erase(key.column);
  }
  return {columns.begin(), columns.end()};
}

}  // namespace

void GranuleReader::Open(GranuleTask task) {
  task_ = task;
  if (const Part& part = *table_.parts[task.part].part; !held_ || &part != &held_->part()) {
    // What is held of a part keeps all its metadata in memory.
    for (auto& [column, slot] : slots_) {
      slot.bounds.reset();
      slot.block.reset();
      slot.cursor.reset();
    }
    held_.emplace(part, io_);
  }
  first_row_ = held_->meta().FirstRow(task.granule);
  rows_ = held_->meta().GranuleRows(task.granule);
  ++visit_;
}

void GranuleReader::SelectLive(Selection& selection) {
  selection.SelectAll(rows_);
  if (task_.sectors != kAllSectors) {
    uint32_t count = 0;
    for (uint32_t sector = 0; sector < kSectors; ++sector) {
      if ((task_.sectors >> sector & 1) == 0) continue;
      const Rows rows = RowsOfSector(rows_, sector);
      std::iota(selection.list() + count, selection.list() + count + rows.count, rows.first);
      count += rows.count;
    }
    selection.Narrow(count);
  }
  const RowMask* deleted = table_.parts[task_.part].Deleted(io_);
  if (deleted == nullptr || !deleted->AnyIn(first_row_, first_row_ + rows_)) return;
  selection.KeepIf([&](uint32_t, uint32_t row) { return !deleted->Contains(first_row_ + row); });
}

GranuleReader::Slot& GranuleReader::SlotOf(ColumnId column) {
  const auto [entry, is_new] = slots_.try_emplace(column);
  Slot& slot = entry->second;
  if (is_new) {
    slot.schema = table_.schema->FindColumn(column);
    slot.values = Column(request_.KindOf(column));
    slot.spare = Column(slot.values.kind());
  }
  return slot;
}

const GranuleBounds* GranuleReader::BoundsOf(ColumnId column) {
  Slot& slot = SlotOf(column);
  if (!slot.bounds) slot.bounds = held_->bounds(table_.schema->RefOf(column), io_);
  return *slot.bounds;
}

size_t GranuleReader::BlockBytes(ColumnId column) {
  const Slot& slot = SlotOf(column);
  return slot.block_visit == visit_ ? slot.block->memory_bytes() : 0;
}

Verdict GranuleReader::Judge(const Condition& condition) {
  return condition.Judge([&](const Condition& leaf) {
    const GranuleBounds* bounds = BoundsOf(leaf.column());
    return bounds == nullptr ? Verdict::Maybe() : bounds->Judge(leaf.test(), task_.granule);
  });
}

void GranuleReader::OpenCursor(Slot& slot) {
  std::vector<ColumnId> columns = ColumnsOnlyForOutput(request_);
  if (!std::ranges::binary_search(columns, slot.schema->id)) columns = {slot.schema->id};
  std::vector<ColumnRef> refs;
  refs.reserve(columns.size());
  for (const ColumnId column : columns) refs.push_back(table_.schema->RefOf(column));
  auto cursors = request_.source->OpenTogether(held_->part(), refs, io_);
  for (size_t i = 0; i < columns.size(); ++i) SlotOf(columns[i]).cursor = std::move(cursors[i]);
}

std::shared_ptr<const Block> GranuleReader::ReadFromSource(Slot& slot) {
  const auto read = [&]() -> OuterValues {
    if (!slot.cursor) OpenCursor(slot);
    ColumnCursor* cursor = slot.cursor->get();
    if (cursor != nullptr) return {BlockOfCursor(*cursor, first_row_), cursor->depth()};
    return {ConstantBlock(std::nullopt)};
  };
  return slot.schema->path ? held_->ReadPathFrom(*slot.schema->path, task_.granule, io_, read) : read().block;
}

template <class Use>
void GranuleReader::UseBlock(Slot& slot, Rows rows, const Use& use) {
  if (slot.block_visit != visit_) {
    slot.block =
        request_.source ? ReadFromSource(slot) : held_->ReadBlock(slot.schema->ref(), task_.granule, io_, rows);
    if (!slot.block) slot.block = ConstantBlock(slot.schema->fill);
    slot.block_visit = read_visit_ = visit_;
  }
  try {
    use(*slot.block);
  } catch (const DamagedData& error) {
    throw DamagedData::In(LocateColumn(held_->part(), slot.schema->ref().id), error.what());
  }
}

void GranuleReader::Filter(ColumnId column, BlockFilter& filter, Selection& selection) {
  UseBlock(SlotOf(column), selection.rows(),
           [&](const Block& block) { values_decoded_ += block.Filter(filter, selection); });
}

void GranuleReader::Decode(Slot& slot, Rows rows, Column& out) {
  UseBlock(slot, rows, [&](const Block& block) { block.Decode(rows, out); });
  values_decoded_ += rows.count;
}

void GranuleReader::Compute(ColumnId column, Slot& slot, const Selection& selection) {
  const ComputedColumn& computed = request_.computed[column - kFirstComputedColumn];
  std::vector<const Column*> inputs;
  inputs.reserve(computed.inputs.size());
  for (const ColumnId input : computed.inputs) inputs.push_back(&Values(input, selection));
  if (!slot.callback) slot.callback = computed.make_callback();
  if (inputs.size() > 1 || computed.is_cheap || !slot.distinct.Run(slot.callback, *inputs[0], slot.values))
    slot.callback(inputs, slot.values);
}

const Column& GranuleReader::Values(ColumnId column, const Selection& selection) {
  Slot& slot = SlotOf(column);
  if (slot.values_visit != visit_) {
    slot.values.Clear();
    if (column >= kFirstComputedColumn) {
      Compute(column, slot, selection);
    } else {
      Decode(slot, selection.rows(), slot.values);
    }
    slot.values_visit = visit_;
  } else if (slot.values.size() != selection.size()) {
    AppendDecoded(slot, selection.rows(), slot.spare);
    std::swap(slot.values, slot.spare);
    slot.spare.Clear();
  }
  slot.values_rows.CopyFrom(selection);
  return slot.values;
}

void GranuleReader::AppendDecoded(const Slot& slot, Rows rows, Column& out) {
  const Rows decoded = slot.values_rows.rows();
  if (decoded.is_run() || rows.count == 0) return out.AppendRows(slot.values, rows);
  positions_.Resize(rows.count);
  const uint32_t* at = std::lower_bound(decoded.list, decoded.list + decoded.count, rows[0]);
  for (uint32_t i = 0; i < rows.count; ++i) {
    while (*at != rows[i]) ++at;
    positions_[i] = static_cast<uint32_t>(at - decoded.list);
  }
  out.AppendRows(slot.values, Rows::List(positions_.data(), rows.count));
}

void GranuleReader::Append(ColumnId column, Rows rows, Column& out) {
  if (column == kRowIdColumn) {
    int64_t* ids = out.ExtendNumbers(rows.count);
    for (uint32_t i = 0; i < rows.count; ++i) ids[i] = RowId(task_.part, first_row_ + rows[i]);
    return;
  }
  if (column == kCommitColumn || column == kSequenceColumn) {
    if (const auto block = held_->ReadBlock(column, task_.granule, io_)) return block->Decode(rows, out);
    return out.AppendRepeated(FillOf(table_.parts[task_.part], {.id = column}), rows.count);
  }
  Slot& slot = SlotOf(column);
  if (slot.values_visit == visit_) return AppendDecoded(slot, rows, out);
  Decode(slot, rows, out);
}

}  // namespace lamella
