#include "part/part_format.h"

namespace lamella {
namespace {

std::string_view MagicOf(FileKind kind) {
  if (kind == FileKind::kMeta) return "LMpm";
  return kind == FileKind::kData ? "LMpd" : "LMpk";
}

ColumnMeta ReadColumnMeta(ByteReader& in) {
  ColumnMeta column;
  column.id = static_cast<ColumnId>(in.Varint());
  column.kind = in.Fixed<Kind>();
  if (column.kind > Kind::kBytes) throw DamagedData("a column is of an unknown kind");
  column.stored_bytes = in.Varint();
  column.value_bytes = in.Varint();
  for (Section* section : {&column.marks, &column.codebook, &column.bounds, &column.statistics}) {
    *section = ReadSection(in);
  }
  return column;
}

}  // namespace

void WriteSection(ByteWriter& out, const Section& section) {
  out.Varint(section.offset);
  out.Varint(section.size);
  out.Fixed(section.checksum);
}

Section ReadSection(ByteReader& in) { return {in.Varint(), in.Varint(), in.Fixed<uint64_t>()}; }

std::string FileHeader(FileKind kind) {
  std::string header(MagicOf(kind));
  ByteWriter(header).Fixed(kPartFormatVersion);
  return header;
}

Section AppendSection(std::string& file, std::string_view bytes) {
  const Section section{file.size(), bytes.size(), HashBytes(bytes)};
  file.append(bytes);
  return section;
}

void FinishMetaFile(std::string& file, const PartMeta& meta) {
  std::string directory;
  ByteWriter out(directory);
  const auto granules = static_cast<uint32_t>(meta.first_rows.size() - 1);
  out.Varint(granules);
  for (uint32_t granule = 0; granule < granules; ++granule) out.Varint(meta.GranuleRows(granule));
  WriteSection(out, meta.primary_section);
  out.Varint(meta.columns.size());
  for (const ColumnMeta& column : meta.columns) {
    out.Varint(column.id);
    out.Fixed(column.kind);
    out.Varint(column.stored_bytes);
    out.Varint(column.value_bytes);
    for (const Section& section : {column.marks, column.codebook, column.bounds, column.statistics}) {
      WriteSection(out, section);
    }
  }

  for (size_t position = 0; position < meta.columns.size(); ++position) {
    if (!meta.columns[position].is_tree()) continue;
    out.Varint(position);
    WriteSection(out, meta.columns[position].tree);
  }
  std::string header = FileHeader(FileKind::kMeta);
  ByteWriter(header).Fixed(AppendSection(file, directory));
  file.replace(0, kMetaHeaderBytes, header);
}

Section ReadMetaHeader(std::string_view header, const std::string& location) {
  ByteReader in(header);
  const std::string_view magic = in.Raw(4);
  const auto version = in.Fixed<uint32_t>();
  if (magic != MagicOf(FileKind::kMeta) || version == 0) throw DamagedData("it is not the meta file of a part");
  if (version > kPartFormatVersion) {
    throw BadInput(location + " has format version " + std::to_string(version) + ", newer than the " +
                   std::to_string(kPartFormatVersion) + " that this Lamella reads: upgrade Lamella");
  }
  return in.Fixed<Section>();
}

PartMeta ReadDirectory(std::string_view bytes, const PartInfo& info) {
  ByteReader in(bytes);
  PartMeta meta;
  meta.first_rows.resize(in.Count() + 1);
  for (size_t next = 1; next < meta.first_rows.size(); ++next) {
    const uint64_t rows = in.Varint();
    if (rows == 0 || rows > UINT32_MAX) throw DamagedData("a granule has an impossible row count");
    meta.first_rows[next] = meta.first_rows[next - 1] + rows;
  }
  if (meta.first_rows.size() - 1 != info.granules || meta.first_rows.back() != info.rows) {
    throw DamagedData("its rows are not those that the log records");
  }
  meta.primary_section = ReadSection(in);
  for (size_t left = in.Count(); left > 0; --left) {
    const ColumnMeta column = ReadColumnMeta(in);
    if (!meta.columns.empty() && column.id <= meta.columns.back().id) throw DamagedData("its columns are out of order");
    if (!info.origin && column.marks.size != info.granules * sizeof(Section)) throw DamagedData("a column lacks marks");
    meta.columns.push_back(column);
  }
  while (!in.done()) {
    const uint64_t position = in.Varint();
    if (position >= meta.columns.size() || meta.columns[position].kind != Kind::kBytes) {
      throw DamagedData("subcolumns belong to no column");
    }
    meta.columns[position].tree = ReadSection(in);
  }
  return meta;
}

}  // namespace lamella
