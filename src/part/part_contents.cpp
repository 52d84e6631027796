#include "part/part_contents.h"

#include <algorithm>
#include <utility>

#include "base/memory_account.h"
#include "index/primary_index.h"
#include "part/part_format.h"
#include "part/tree/opened_tree.h"

namespace lamella {
namespace {

/// A file up to this size is read whole, as one call costs less than one for each section.
constexpr uint64_t kSmallFileBytes = uint64_t{64} << 10;
/// A column's objects, the path of its file, and what the allocator adds to them.
constexpr uint64_t kColumnOverheadBytes = 512;
/// A parsed dictionary or symbol table takes up to about this many times its stored size.
constexpr uint64_t kCodebookExpansion = 3;
/// A symbol table has an array of this size, however few symbols it has.
constexpr uint64_t kSymbolTableBytes = uint64_t{16} << 10;
/// The same for a list of subcolumns, with their pieces.
constexpr uint64_t kTreeExpansion = 8;
/// Parsed statistics take about this many times their stored size.
constexpr uint64_t kStatisticsExpansion = 8;
/// What one granule's bounds take once parsed, besides their text.
constexpr uint64_t kParsedBoundsBytes = 56;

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
  if (kind == FileKind::kMeta && info.is_unsaved()) {
    held_ = Buffer::Copy(info.unsaved_meta);
    bytes_ = info.unsaved_meta.size();
    return;
  }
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

OpenedPart::OpenedPart(Store& store, CacheSlot& slot, const PartInfo& info, IoContext& io)
    : store_(store), slot_(slot), file_(store, info, FileKind::kMeta, 0) {
  const bool is_worth_holding = store.is_remote() && file_.bytes() <= store.memory().Share(16);
  if (!file_.is_held() && (is_worth_holding || file_.bytes() <= kSmallFileBytes)) file_.Hold(FileClass::kIndex, io);
  const Buffer header = file_.ReadUnchecked(0, kMetaHeaderBytes, FileClass::kIndex, io);
  const Section where = file_.Blame([&] { return ReadMetaHeader(header.view(), file_.Locate()); });
  const Buffer directory = file_.Read(where, FileClass::kIndex, io);
  meta_ = file_.Blame([&] { return ReadDirectory(directory.view(), info); });
  meta_.primary = LoadPrimaryIndex(file_, meta_, io);
  states_ = std::vector<ColumnState>(meta_.columns.size());
}

OpenedPart::~OpenedPart() = default;

uint64_t OpenedPart::DirectoryBytes() const {
  const uint64_t key_columns = meta_.primary ? meta_.primary->key().size() : 0;
  const uint64_t key_bytes =
      key_columns * (kColumnOverheadBytes * 4 + meta_.first_rows.size() * sizeof(std::string_view));
  return sizeof *this + (file_.is_held() ? file_.bytes() : 0) + meta_.first_rows.size() * sizeof(uint64_t) +
         meta_.columns.size() * (sizeof(ColumnMeta) + sizeof(ColumnState)) + meta_.primary_section.size + key_bytes;
}

void OpenedPart::Charge(uint64_t bytes) const { store_.memory().cache().Grow(slot_, bytes); }

uint64_t CodebookBytes(uint64_t stored_bytes) {
  return stored_bytes == 0 ? 0 : kCodebookExpansion * stored_bytes + kSymbolTableBytes;
}

uint64_t ColumnDataBytes(const ColumnMeta& column, uint32_t granules) {
  return kColumnOverheadBytes + column.marks.size + granules * CachedBlocks::kBytesPerGranule +
         CodebookBytes(column.codebook.size) + kTreeExpansion * column.tree.size;
}

std::unique_ptr<ColumnData> OpenedPart::LoadData(const PartInfo& info, const ColumnMeta& column, IoContext& io) const {
  std::optional<CheckedFile> own_file;
  if (info.layout == Layout::kWide) {
    own_file.emplace(store_, info, FileKind::kMarks, column.id);
    own_file->Hold(FileClass::kIndex, io);
  }
  const CheckedFile& file = own_file ? *own_file : file_;
  auto data = std::make_unique<ColumnData>(column.kind, CheckedFile(store_, info, FileKind::kData, column.id),
                                           file.Read(column.marks, FileClass::kIndex, io), nullptr,
                                           store_.memory().cache(), info.granules);
  if (column.is_tree()) {
    TreeNodes nodes = Parse(column.tree, io, [](const Buffer& bytes) { return ReadTreeNodes(bytes.view()); });
    data->tree = Parse(column.codebook, io, [&](const Buffer& bytes) {
      return std::make_shared<const TreeCodes>(std::move(nodes), bytes, column.codebook.offset);
    });
  } else {
    const Buffer codebook = file.Read(column.codebook, FileClass::kIndex, io);
    data->codebook = file.Blame([&] { return LoadCodebook(column.kind, codebook); });
  }
  Charge(ColumnDataBytes(column, info.granules));
  return data;
}

bool OpenedPart::HasData(ColumnId id) const {
  const ColumnMeta* column = meta_.FindColumn(id);
  return column == nullptr || StateOf(*column).data.IfReady() != nullptr;
}

const OpenedTree* OpenedPart::TreeOf(ColumnId id, IoContext& io) const {
  const ColumnMeta* column = meta_.FindColumn(id);
  if (column == nullptr || !column->is_tree()) return nullptr;
  return &StateOf(*column).tree.Get([&] { return std::make_unique<OpenedTree>(*this, *column, io); });
}

const GranuleBounds* OpenedPart::BoundsOf(ColumnId id, IoContext& io) const {
  const ColumnMeta* column = meta_.FindColumn(id);
  if (column == nullptr || column->bounds.size == 0) return nullptr;
  return LoadBounds(StateOf(*column).bounds, column->bounds, column->kind, io);
}

const ColumnStatistics* OpenedPart::StatisticsOf(ColumnId id, IoContext& io) const {
  const ColumnMeta* column = meta_.FindColumn(id);
  if (column == nullptr || column->statistics.size == 0) return nullptr;
  return LoadStatistics(StateOf(*column).statistics, column->statistics, column->kind, io);
}

const GranuleBounds* OpenedPart::LoadBounds(Aid<GranuleBounds>& lazy, const Section& section, Kind kind,
                                            IoContext& io) const {
  return LoadAid(lazy, section, io, [&](const Buffer& bytes) {
    GranuleBounds bounds = GranuleBounds::Parse(bytes);
    if (bounds.kind() != kind || bounds.granules() != granules()) throw DamagedData("another column's bounds");
    Charge(kColumnOverheadBytes + bytes.size() + granules() * kParsedBoundsBytes);
    return bounds;
  });
}

const ColumnStatistics* OpenedPart::LoadStatistics(Aid<ColumnStatistics>& lazy, const Section& section, Kind kind,
                                                   IoContext& io) const {
  return LoadAid(lazy, section, io, [&](const Buffer& bytes) {
    ColumnStatistics statistics = ColumnStatistics::Parse(bytes.view());
    if (statistics.kind() != kind) throw DamagedData("another column's statistics");
    Charge(sizeof statistics + kStatisticsExpansion * bytes.size());
    return statistics;
  });
}

PartContents::~PartContents() { store_->memory().cache().Remove({&slot_, 1}); }

std::shared_ptr<const OpenedPart> PartContents::Load(const PartInfo& info, IoContext& io) {
  const std::lock_guard lock(loading_);
  auto opened = slot_.Find<OpenedPart>();
  if (opened) return opened;
  try {
    opened = std::make_shared<const OpenedPart>(*store_, slot_, info, io);
  } catch (const DamagedData&) {
    // The header has no checksum of its own to make `Read` drop a bad cached copy.
    if (!store_->Forget(info.PathOf({.kind = FileKind::kMeta}))) throw;
    opened = std::make_shared<const OpenedPart>(*store_, slot_, info, io);
  }
  store_->memory().cache().Insert(slot_, MemoryUse::kPartMetadata, opened, opened->DirectoryBytes());
  return opened;
}

}  // namespace lamella
