#include "log/edit.h"

#include <algorithm>
#include <chrono>

#include "table/delete_bitmap.h"
#include "table/paths.h"

namespace lamella {

std::vector<std::string> FilesOf(const Edit& edit) {
  std::vector<std::string> paths;
  const auto add_part = [&](const TablePart& part) {
    for (TableFile& file : FilesOf(part)) paths.push_back(std::move(file.path));
  };
  const auto add_attachment = [&](const Attachment& attachment) {
    if (attachment.is_file()) paths.push_back(attachment.path);
  };
  for (const TableEdit& table : edit.tables) {
    for (const DeleteEdit& change : table.deletes) std::ranges::for_each(change.deletes->layers(), add_attachment);
    for (const IndexEdit& change : table.indexes) {
      paths.push_back(PartInfo{.folder = FolderOfTable(table.id), .name = change.part}.PathOf(change.file));
    }
    for (const MergeEdit& merge : table.merges) {
      if (merge.result) add_part(*merge.result);
      add_attachment(merge.row_map);
    }
    for (const TablePart& part : table.added) add_part(part);
    for (const auto& run : table.added_runs) paths.push_back(run->path);
  }
  return paths;
}

int64_t NowMicros() {
  return std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace lamella
