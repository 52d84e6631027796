#include "part/part_info.h"

#include <algorithm>
#include <array>

#include "store/store.h"

namespace lamella {
namespace {

constexpr std::array<std::string_view, 5> kFileKindNames = {"meta", "data", "marks", "index", "global_point"};

uint32_t ReadVarint32(ByteReader& in) {
  const uint64_t value = in.Varint();
  if (value > UINT32_MAX) throw DamagedData("a number is too large");
  return static_cast<uint32_t>(value);
}

template <class Enum>
Enum ReadEnum(ByteReader& in, Enum last) {
  const auto value = in.Fixed<uint8_t>();
  if (value > static_cast<uint8_t>(last)) throw DamagedData("a part has an unknown layout or kind of file");
  return static_cast<Enum>(value);
}

}  // namespace

std::string_view NameOf(Layout layout) { return layout == Layout::kCompact ? "compact" : "wide"; }
std::string_view NameOf(FileKind kind) { return kFileKindNames.at(static_cast<size_t>(kind)); }

std::string PartInfo::PathOf(const PartFile& file) const {
  std::string path = PrefixOf(folder);
  path.append(file.name.empty() ? name : file.name).append(".");
  if (file.is_index() || (layout == Layout::kWide && file.kind != FileKind::kMeta)) {
    path.append(std::to_string(file.id)).append(".");
  }
  return path.append(NameOf(file.kind));
}

const PartFile* PartInfo::FindIndex(IndexId id) const {
  // Index files come last, and a wide part has many others.
  const auto found = std::find_if(files.rbegin(), files.rend(),
                                  [&](const PartFile& file) { return file.is_index() && file.id == id; });
  return found == files.rend() ? nullptr : &*found;
}

const ColumnExtent* PartInfo::FindExtent(ColumnId column) const {
  const auto found = std::ranges::find(extents, column, &ColumnExtent::column);
  return found == extents.end() ? nullptr : &*found;
}

void WritePartFile(ByteWriter& out, const PartFile& file) {
  out.Fixed(file.kind);
  out.Varint(file.id);
  out.Varint(file.bytes);
  out.Fixed(file.checksum);
  if (!file.is_index()) return;
  out.String(file.name);
  file.descriptor.Write(out);
}

PartFile ReadPartFile(ByteReader& in) {
  PartFile file;
  file.kind = ReadEnum(in, FileKind::kGlobalPoint);
  file.id = ReadVarint32(in);
  file.bytes = in.Varint();
  file.checksum = in.Fixed<uint64_t>();
  if (!file.is_index()) return file;
  file.name = in.String();
  file.descriptor = IndexDescriptor::Read(in);
  return file;
}

void WritePartInfo(ByteWriter& out, const PartInfo& info) {
  out.String(info.folder);
  out.String(info.name);
  out.Varint(info.tablet.partition.size());
  for (const NullableScalar& value : info.tablet.partition) WriteScalar(out, value);
  out.Varint(info.tablet.bucket);
  out.Varint(info.rows);
  out.Varint(info.granules);
  out.Varint(info.bytes);
  out.Fixed(info.layout);
  out.Varint(info.files.size());
  for (const PartFile& file : info.files) WritePartFile(out, file);
  out.Varint(info.extents.size());
  for (const ColumnExtent& extent : info.extents) {
    out.Varint(extent.column);
    WriteScalar(out, extent.min);
    WriteScalar(out, extent.max);
    out.Fixed<uint8_t>(extent.has_nulls ? 1 : 0);
  }
  out.String(info.zorder_scaling);
}

PartInfo ReadPartInfo(ByteReader& in) {
  PartInfo info;
  info.folder = in.String();
  info.name = in.String();
  info.tablet.partition.resize(in.Count());
  for (NullableScalar& value : info.tablet.partition) value = ReadScalar(in);
  info.tablet.bucket = ReadVarint32(in);
  info.rows = in.Varint();
  info.granules = ReadVarint32(in);
  info.bytes = in.Varint();
  info.layout = ReadEnum(in, Layout::kWide);
  info.files.resize(in.Count());
  for (PartFile& file : info.files) file = ReadPartFile(in);
  info.extents.resize(in.Count());
  for (ColumnExtent& extent : info.extents) {
    extent.column = ReadVarint32(in);
    extent.min = ReadScalar(in);
    extent.max = ReadScalar(in);
    extent.has_nulls = in.Fixed<uint8_t>() != 0;
  }
  info.zorder_scaling = in.String();
  return info;
}

}  // namespace lamella
