#include "part/check.h"

#include <algorithm>

#include "part/file_checksum.h"

namespace lamella {
namespace {

constexpr uint64_t kCheckPieceBytes = uint64_t{4} << 20;

uint64_t ChecksumOfStored(Store& store, const std::string& path, uint64_t bytes, IoContext& io) {
  FileChecksum checksum;
  for (uint64_t offset = 0; offset < bytes; offset += kCheckPieceBytes) {
    io.check_cancel();
    checksum.Add(store.Read(path, offset, std::min(kCheckPieceBytes, bytes - offset), FileClass::kLog, io).view());
  }
  return checksum.value();
}

}  // namespace

std::vector<FileProblem> CheckPart(Store& store, const PartInfo& info, IoContext& io) {
  std::vector<FileProblem> problems;
  for (const PartFile& file : info.files) {
    const std::string path = info.PathOf(file);
    const auto report = [&](const char* message) { problems.push_back({store.Locate(path), file.kind, message}); };
    try {
      if (ChecksumOfStored(store, path, file.bytes, io) != file.checksum) report("the file fails its checksum");
    } catch (const FileNotFound&) {
      report("the file is missing");
    } catch (const DamagedData&) {
      report("the file is cut short");
    }
  }
  return problems;
}

}  // namespace lamella
