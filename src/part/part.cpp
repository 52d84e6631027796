#include "part/part.h"

#include <algorithm>
#include <utility>

#include "base/memory_account.h"
#include "base/parallel.h"
#include "index/secondary_index.h"
#include "part/held_part.h"
#include "part/pack.h"
#include "part/part_contents.h"
#include "part/stored_block.h"
#include "part/tree/path_block.h"

namespace lamella {
namespace {

constexpr size_t kParallelMarkReads = 8;

/// A pointer to `piece` that keeps all of `opened` in memory. Null if `piece` is.
template <class T>
std::shared_ptr<const T> PieceOf(std::shared_ptr<const OpenedPart> opened, const T* piece) {
  return piece == nullptr ? nullptr : std::shared_ptr<const T>(std::move(opened), piece);
}

}  // namespace

Part::Part(std::shared_ptr<Store> store, PartInfo info)
    : info_(std::move(info)), contents_(std::make_shared<PartContents>(WithPackedFiles(std::move(store), info_))) {
  OpenIndexes(nullptr);
}

Part::Part(const Part& earlier, PartInfo info) : info_(std::move(info)), contents_(earlier.contents_) {
  OpenIndexes(&earlier);
}

Part::~Part() = default;

void Part::OpenIndexes(const Part* earlier) {
  for (const PartFile& file : info_.files) {
    if (!file.is_index()) continue;
    const PartFile* known = earlier == nullptr ? nullptr : earlier->info_.FindIndex(file.id);
    if (known != nullptr && *known == file) {
      indexes_.push_back(*std::ranges::find(earlier->indexes_, file.id, &OpenedIndex::id));
    } else {
      indexes_.push_back({file.id, OpenIndex(file.descriptor, contents_->store(), info_.PathOf(file))});
    }
  }
}

Store& Part::store() const { return *contents_->store(); }

std::shared_ptr<const PartMeta> Part::meta(IoContext& io) const {
  auto opened = contents_->Open(info_, io);
  const PartMeta* meta = &opened->meta();
  return PieceOf(std::move(opened), meta);
}

bool Part::IsAtHand() const {
  return contents_->is_open() || info_.is_unsaved() || !store().is_remote() ||
         store().IsAtHand(info_.PathOf({.kind = FileKind::kMeta}));
}

std::shared_ptr<const PrimaryIndex> Part::primary_index(IoContext& io) const {
  auto opened = contents_->Open(info_, io);
  const PrimaryIndex* index = opened->meta().primary_index();
  if (index == nullptr && opened->meta().primary_section.size > 0) ++io.degraded;
  return PieceOf(std::move(opened), index);
}

std::shared_ptr<const GranuleBounds> Part::bounds(ColumnRef column, IoContext& io) const {
  const HeldPart held(*this, io);
  return PieceOf(held.opened(), held.bounds(column, io));
}

std::shared_ptr<const ColumnStatistics> Part::statistics(ColumnRef column, IoContext& io) const {
  const HeldPart held(*this, io);
  const OpenedPart& opened = *held.opened();
  if (column.path == nullptr) return PieceOf(held.opened(), opened.StatisticsOf(column.id, io));
  const PathPlan* plan = held.PlanIfReadable(*column.path, io);
  return plan == nullptr ? nullptr : PieceOf(held.opened(), plan->Statistics(opened, io));
}

std::optional<Part::ColumnSize> Part::SizeOf(ColumnRef column, IoContext& io) const {
  const HeldPart held(*this, io);
  const ColumnMeta* stored = held.meta().FindColumn(column.id);
  if (stored == nullptr) return std::nullopt;
  const PathPlan* plan = column.path == nullptr ? nullptr : held.PlanIfReadable(*column.path, io);
  if (plan == nullptr) return ColumnSize{stored->stored_bytes, stored->value_bytes};
  const uint64_t bytes = plan->StoredBytes(*held.opened(), io);
  return ColumnSize{bytes, bytes * (stored->value_bytes / std::max<uint64_t>(stored->stored_bytes, 1))};
}

std::shared_ptr<const Block> Part::ReadBlock(ColumnId column, uint32_t granule, IoContext& io,
                                             std::optional<Rows> wanted) const {
  return HeldPart(*this, io).ReadBlock(column, granule, io, wanted);
}

void Part::ReadAhead(ColumnRef column, uint32_t granule, Sectors sectors, IoContext& io) const {
  const HeldPart held(*this, io);
  for (ColumnData* data : held.SourcesOf(column, granule, io)) ReadAheadStoredBlock(store(), *data, granule, sectors);
}

void Part::Prefetch(std::span<const ColumnRef> columns, std::span<const uint32_t> granules, IoContext& io) const {
  if (!store().is_remote() || granules.empty()) return;
  const HeldPart held(*this, io);
  const auto has_marks = [&](ColumnRef column) { return column.path != nullptr || held.opened()->HasData(column.id); };
  if (info_.layout == Layout::kWide && !std::ranges::all_of(columns, has_marks)) {
    ParallelFor(Executor::kIo, columns.size(), kParallelMarkReads,
                [&](size_t i) { held.SourcesOf(columns[i], granules.front(), io); });
  }
  std::vector<BlockPlace> blocks;
  for (const ColumnRef column : columns) {
    for (const uint32_t granule : granules) {
      for (ColumnData* data : held.SourcesOf(column, granule, io)) blocks.push_back({data, granule});
    }
  }
  FetchStoredBlocks(*held.opened(), blocks, io);
}

HeldPart::HeldPart(const Part& part, IoContext& io)
    : part_(&part), opened_(part.contents_->Open(part.info(), io)), meta_(&opened_->meta()) {}

const PathPlan* HeldPart::PlanIfReadable(const ColumnPath& path, IoContext& io) const {
  try {
    return &PathPlan::Of(path, *part_->contents_, *opened_, io);
  } catch (const DamagedData&) {
    ++io.degraded;
  } catch (const IoError&) {
    ++io.degraded;
  }
  return nullptr;
}

PathGranule HeldPart::GranuleOf(const ColumnPath& path, uint32_t granule, IoContext& io) const {
  return {path, PathPlan::Of(path, *part_->contents_, *opened_, io), part_->info(), opened_, granule, io};
}

std::vector<ColumnData*> HeldPart::SourcesOf(ColumnRef column, uint32_t granule, IoContext& io) const {
  if (column.path != nullptr) return SourcesOfPath(GranuleOf(*column.path, granule, io));
  ColumnData* data = opened_->Data(part_->info(), column.id, io);
  return data == nullptr ? std::vector<ColumnData*>() : std::vector{data};
}

const GranuleBounds* HeldPart::bounds(ColumnRef column, IoContext& io) const {
  if (column.path == nullptr) return opened_->BoundsOf(column.id, io);
  const PathPlan* plan = PlanIfReadable(*column.path, io);
  return plan == nullptr ? nullptr : &plan->Bounds(*opened_, io);
}

std::shared_ptr<const Block> HeldPart::ReadPathFrom(const ColumnPath& path, uint32_t granule, IoContext& io,
                                                    const std::function<OuterValues()>& read) const {
  return PathBlockFrom(GranuleOf(path, granule, io), read);
}

std::shared_ptr<const Block> HeldPart::ReadBlock(ColumnRef column, uint32_t granule, IoContext& io,
                                                 std::optional<Rows> wanted) const {
  if (column.path != nullptr) return ReadPathBlock(GranuleOf(*column.path, granule, io), wanted);
  ColumnData* data = opened_->Data(part_->info(), column.id, io);
  return data == nullptr ? nullptr : ReadStoredBlock(opened_, *data, granule, io, wanted);
}

}  // namespace lamella
