#include "table/table.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>

#include "table/delete_bitmap.h"

namespace lamella {

const RowMask* TablePart::Deleted(IoContext& io) const { return deletes ? &deletes->Mask(*this, io) : nullptr; }

bool TablePart::HoldsHidden(ColumnId column) const {
  return column < column_limit && std::ranges::find(lacking, column) == lacking.end();
}

uint64_t Table::LiveRows() const {
  uint64_t rows = 0;
  for (const TablePart& part : parts) rows += part.live_rows;
  return rows;
}

void UsedToken::AddPartition(const Partition& partition) {
  const auto place = std::ranges::lower_bound(partitions, partition);
  if (place == partitions.end() || *place != partition) partitions.insert(place, partition);
}

TabletNumbers::TabletNumbers(const Table& table) : of_part(table.parts.size()) {
  std::map<std::reference_wrapper<const Tablet>, std::vector<size_t>, std::less<Tablet>> tablets;
  for (size_t part = 0; part < of_part.size(); ++part) tablets[table.parts[part].part->info().tablet].push_back(part);
  for (const auto& [tablet, members] : tablets) {
    for (const size_t part : members) of_part[part] = count;
    ++count;
  }
}

std::shared_ptr<const Block> ReadColumnBlock(const Part& part, const ColumnSchema& column, uint32_t granule,
                                             IoContext& io, std::optional<Rows> wanted) {
  auto block = part.ReadBlock(column.id, granule, io, wanted);
  return block ? block : ConstantBlock(column.fill);
}

std::vector<TableFile> FilesOf(const TablePart& part) {
  const PartInfo& info = part.part->info();
  std::vector<TableFile> files;
  files.reserve(info.files.size() + 1);
  uint64_t packed_bytes = 0;
  for (const PartFile& file : info.files) {
    if (file.pack_offset) {
      packed_bytes += file.bytes;
    } else {
      files.push_back({info.name, info.PathOf(file), std::string(NameOf(file.kind)), file.bytes});
    }
  }
  if (info.pack_bytes > 0) {
    files.push_back({info.name, info.PathOfPack(), "pack", info.shared_pack.empty() ? info.pack_bytes : packed_bytes});
  }
  if (part.deletes) {
    for (const Attachment& layer : part.deletes->layers()) {
      if (layer.is_file()) files.push_back({info.name, layer.path, "deletes", layer.file_bytes});
    }
  }
  return files;
}

std::vector<TableFile> FilesOf(const Table& table) {
  std::vector<TableFile> files;
  for (const TablePart& part : table.parts) std::ranges::move(FilesOf(part), std::back_inserter(files));
  for (const auto& run : table.runs) files.push_back({"", run->path, "point_run", run->bytes});
  return files;
}

}  // namespace lamella
