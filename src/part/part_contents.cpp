#include "part/part_contents.h"

#include <algorithm>
#include <utility>

#include "index/primary_index.h"
#include "part/part_format.h"

namespace lamella {
namespace {

/// A file up to this size is read whole, as one call costs less than one for each section.
constexpr uint64_t kSmallFileBytes = uint64_t{64} << 10;

/// Reads a section that only helps to skip data. Damage is remembered, and a failure to read is not.
template <class T, class Parse>
const T* LoadAid(Lazy<std::optional<T>>& lazy, const CheckedFile& file, const Section& section, IoContext& io,
                 const Parse& parse) {
  const auto load = [&] {
    try {
      return std::make_unique<std::optional<T>>(parse(file.Read(section, FileClass::kIndex, io)));
    } catch (const DamagedData&) {
      return std::make_unique<std::optional<T>>();
    }
  };
  try {
    const std::optional<T>& aid = lazy.Get(load);
    if (!aid) ++io.degraded;
    return aid ? &*aid : nullptr;
  } catch (const IoError&) {
    ++io.degraded;
    return nullptr;
  }
}

std::shared_ptr<const PrimaryIndex> LoadPrimaryIndex(const CheckedFile& file, const PartMeta& meta, IoContext& io) {
  if (meta.primary_section.size == 0) return nullptr;
  try {
    PrimaryIndex index = PrimaryIndex::Parse(file.Read(meta.primary_section, FileClass::kIndex, io).view());
    if (index.granules() != meta.first_rows.size() - 1) return nullptr;
    for (const KeyColumn& key : index.key()) {
      const ColumnMeta* column = meta.FindColumn(key.column);
      if (column != nullptr && column->kind != key.kind) return nullptr;
    }
    return std::make_shared<const PrimaryIndex>(std::move(index));
  } catch (const DamagedData&) {
    return nullptr;
  }
}

}  // namespace

CheckedFile::CheckedFile(Store& store, const PartInfo& info, FileKind kind, ColumnId column) : store_(store) {
  const bool shared = info.layout == Layout::kCompact || kind == FileKind::kMeta;
  const auto file = std::ranges::find_if(
      info.files, [&](const PartFile& listed) { return listed.kind == kind && (shared || listed.id == column); });
  path_ = info.PathOf({.kind = kind, .id = column});
  if (file == info.files.end()) ThrowDamaged("the log does not list it");
  bytes_ = file->bytes;
}

void CheckedFile::ThrowDamaged(const std::string& reason) const { throw DamagedData::In(Locate(), reason); }

void CheckedFile::RequireWithin(uint64_t offset, uint64_t size) const {
  if (offset > bytes_ || size > bytes_ - offset) ThrowDamaged("a section lies past its end");
}

Buffer CheckedFile::ReadUnchecked(uint64_t offset, uint64_t size, FileClass use, IoContext& io) const {
  RequireWithin(offset, size);
  if (size == 0) return {};
  return held_ ? held_->Slice(offset, size) : store_.Read(path_, offset, size, use, io);
}

Buffer CheckedFile::Read(const Section& section, FileClass use, IoContext& io) const {
  Buffer bytes = ReadUnchecked(section.offset, section.size, use, io);
  if (HashBytes(bytes.view()) == section.checksum) return bytes;
  if (store_.Forget(path_)) {
    bytes = store_.Read(path_, section.offset, section.size, use, io);
    if (HashBytes(bytes.view()) == section.checksum) return bytes;
  }
  ThrowDamaged("the " + std::to_string(section.size) + " bytes at " + std::to_string(section.offset) +
               " fail their checksum");
}

std::unique_ptr<PartContents::Opened> PartContents::Load(const PartInfo& info, IoContext& io) const {
  const auto load = [&] {
    CheckedFile file(*store_, info, FileKind::kMeta, 0);
    if (store_->is_remote() || file.bytes() <= kSmallFileBytes) file.Hold(FileClass::kIndex, io);
    const Buffer header = file.ReadUnchecked(0, kMetaHeaderBytes, FileClass::kIndex, io);
    const Section where = file.Blame([&] { return ReadMetaHeader(header.view(), file.Locate()); });
    const Buffer directory = file.Read(where, FileClass::kIndex, io);
    PartMeta meta = file.Blame([&] { return ReadDirectory(directory.view(), info); });
    meta.primary = LoadPrimaryIndex(file, meta, io);
    std::vector<ColumnState> states(meta.columns.size());
    return std::make_unique<Opened>(Opened{std::move(file), std::move(meta), std::move(states)});
  };
  try {
    return load();
  } catch (const DamagedData&) {
    // The header has no checksum of its own to make `Read` drop a bad cached copy.
    if (!store_->Forget(info.PathOf({.kind = FileKind::kMeta}))) throw;
    return load();
  }
}

std::unique_ptr<ColumnData> PartContents::LoadData(const PartInfo& info, const Opened& opened, const ColumnMeta& column,
                                                   IoContext& io) const {
  std::optional<CheckedFile> own_file;
  if (info.layout == Layout::kWide) {
    own_file.emplace(*store_, info, FileKind::kMarks, column.id);
    own_file->Hold(FileClass::kIndex, io);
  }
  const CheckedFile& file = own_file ? *own_file : opened.file;
  Buffer marks = file.Read(column.marks, FileClass::kIndex, io);
  const Buffer codebook = file.Read(column.codebook, FileClass::kIndex, io);
  return std::make_unique<ColumnData>(column.kind, CheckedFile(*store_, info, FileKind::kData, column.id),
                                      std::move(marks), file.Blame([&] { return LoadCodebook(column.kind, codebook); }),
                                      info.granules);
}

bool PartContents::HasData(std::span<const ColumnId> ids) const {
  Opened* opened = opened_.IfReady();
  return opened != nullptr && std::ranges::all_of(ids, [&](ColumnId id) {
           const ColumnMeta* column = opened->meta.FindColumn(id);
           return column == nullptr || opened->StateOf(*column).data.IfReady() != nullptr;
         });
}

const GranuleBounds* PartContents::BoundsOf(const PartInfo& info, ColumnId id, IoContext& io) {
  Opened& opened = Open(info, io);
  const ColumnMeta* column = opened.meta.FindColumn(id);
  if (column == nullptr) return nullptr;
  return LoadAid(opened.StateOf(*column).bounds, opened.file, column->bounds, io, [&](const Buffer& bytes) {
    GranuleBounds bounds = GranuleBounds::Parse(bytes);
    if (bounds.kind() != column->kind || bounds.granules() != info.granules)
      throw DamagedData("another column's bounds");
    return bounds;
  });
}

const ColumnStatistics* PartContents::StatisticsOf(const PartInfo& info, ColumnId id, IoContext& io) {
  Opened& opened = Open(info, io);
  const ColumnMeta* column = opened.meta.FindColumn(id);
  if (column == nullptr) return nullptr;
  return LoadAid(opened.StateOf(*column).statistics, opened.file, column->statistics, io, [&](const Buffer& bytes) {
    ColumnStatistics statistics = ColumnStatistics::Parse(bytes.view());
    if (statistics.kind() != column->kind) throw DamagedData("another column's statistics");
    return statistics;
  });
}

}  // namespace lamella
