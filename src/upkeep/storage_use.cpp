#include "upkeep/storage_use.h"

#include <unordered_set>

#include "table/paths.h"

namespace lamella {

StorageUse MeasureStorage(Database& database, IoContext& io) {
  const auto latest = database.Latest(io);
  std::unordered_set<std::string> live;
  for (const auto& table : latest->tables) {
    for (TableFile& file : FilesOf(*table)) live.insert(std::move(file.path));
  }
  StorageUse use;
  for (const FileEntry& file : database.store()->List(kDataFolder, "", io)) {
    (live.contains(file.path) ? use.live_bytes : use.waiting_bytes) += file.bytes;
  }
  for (const char* folder : {kLogFolder, kCheckpointFolder}) {
    for (const FileEntry& file : database.store()->List(folder, "", io)) use.log_bytes += file.bytes;
  }
  return use;
}

}  // namespace lamella
