#include "part/part_info.h"

#include <algorithm>
#include <array>

#include "store/store.h"

namespace lamella {
namespace {

constexpr std::array<std::string_view, 3> kLayoutNames = {"compact", "wide", "parquet"};
constexpr std::array<std::string_view, 5> kFileKindNames = {"meta", "data", "marks", "index", "global_point"};

}  // namespace

std::string_view NameOf(Layout layout) { return kLayoutNames.at(static_cast<size_t>(layout)); }
std::string_view NameOf(FileKind kind) { return kFileKindNames.at(static_cast<size_t>(kind)); }

std::string PartInfo::PathOf(const PartFile& file) const {
  std::string path = PrefixOf(folder);
  path.append(file.name.empty() ? name : file.name).append(".");
  if (file.is_index() || (layout == Layout::kWide && file.kind != FileKind::kMeta)) {
    path.append(std::to_string(file.id)).append(".");
  }
  return path.append(NameOf(file.kind));
}

std::string PartInfo::PathOfPack() const {
  return PrefixOf(folder) + (shared_pack.empty() ? name : shared_pack) + ".pack";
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

}  // namespace lamella
