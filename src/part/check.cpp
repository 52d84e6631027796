#include "part/check.h"

#include <algorithm>

#include "base/file_checksum.h"
#include "part/pack.h"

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

std::optional<std::string> CheckFile(Store& store, const std::string& path, uint64_t bytes, uint64_t checksum,
                                     IoContext& io) {
  try {
    if (ChecksumOfStored(store, path, bytes, io) == checksum) return std::nullopt;
    return "the file fails its checksum";
  } catch (const FileNotFound&) {
    return "the file is missing";
  } catch (const DamagedData&) {
    return "the file is cut short";
  }
}

std::vector<FileProblem> CheckPart(Store& store, const PartInfo& info, IoContext& io) {
  const std::shared_ptr<Store> files = WithPackedFiles({std::shared_ptr<Store>(), &store}, info);
  std::vector<FileProblem> problems;
  for (const PartFile& file : info.files) {
    const std::string path = info.PathOf(file);
    if (std::ranges::count(problems, files->Locate(path), &FileProblem::path) > 0) continue;
    if (const auto problem = CheckFile(*files, path, file.bytes, file.checksum, io)) {
      problems.push_back({files->Locate(path), file.kind, *problem});
    }
  }
  return problems;
}

}  // namespace lamella
