#include "adapter/lake/listing.h"

#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "base/error.h"

namespace lamella::adapter {
namespace {

/// Starts a tag that is made of times. Any other is an ETag.
constexpr std::string_view kTimesMark = "at ";

bool IsOnDisk(const std::string& path) { return path.find("://") == std::string::npos; }

std::chrono::nanoseconds SinceEpoch(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// Empty if the file is gone.
std::optional<LakeFile> Describe(ClientContext& context, const OpenFileInfo& info) {
  if (IsOnDisk(info.path)) {
    struct stat status{};
    if (::stat(info.path.c_str(), &status) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      throw IoError("cannot read " + info.path + ": " + std::generic_category().message(errno));
    }
    // A program can set the time of modification back, but not that of the last change.
    return LakeFile{info.path, static_cast<uint64_t>(status.st_size),
                    std::string(kTimesMark) + std::to_string(SinceEpoch(status.st_mtim).count()) + " " +
                        std::to_string(SinceEpoch(status.st_ctim).count())};
  }
  if (const auto& listed = info.extended_info; listed && listed->options.contains("file_size")) {
    const auto etag = listed->options.find("etag");
    if (etag != listed->options.end() && etag->second.type() == LogicalType::VARCHAR &&
        !etag->second.ToString().empty()) {
      return LakeFile{info.path, listed->options.at("file_size").GetValue<uint64_t>(), etag->second.ToString()};
    }
  }
  const auto status = FileSystem::GetFileSystem(context).GetStatsIfExists(info.path);
  if (!status) return std::nullopt;
  return LakeFile{
      info.path, static_cast<uint64_t>(status->file_size),
      std::string(kTimesMark) + std::to_string(status->last_modification_time.value) + " " + status->version_tag};
}

}  // namespace

std::string AbsolutePattern(ClientContext& context, const std::string& pattern) {
  std::string expanded = FileSystem::GetFileSystem(context).ExpandPath(pattern);
  if (!IsOnDisk(expanded) || expanded.starts_with('/')) return expanded;
  std::string folder;
  for (const char letter : std::filesystem::current_path().string()) {
    folder += FileSystem::HasGlob({letter}) ? std::string{'[', letter, ']'} : std::string{letter};
  }
  return std::filesystem::path(folder) / expanded;
}

std::vector<LakeFile> ListLake(ClientContext& context, const std::string& pattern, bool may_be_empty) {
  FileGlobInput input(FileGlobOptions::FALLBACK_GLOB, "parquet");
  input.allow_empty = may_be_empty;
  std::vector<LakeFile> files;
  for (const OpenFileInfo& info : FileSystem::GetFileSystem(context).GlobFiles(pattern, input)) {
    if (std::optional<LakeFile> file = Describe(context, info)) files.push_back(std::move(*file));
  }
  if (files.empty() && !may_be_empty) throw IoError("no file matches " + pattern);
  std::ranges::sort(files, {}, &LakeFile::path);
  return files;
}

OpenFileInfo OpenInfoOf(const LakeFile& file) {
  OpenFileInfo info(file.path);
  info.extended_info = make_shared_ptr<ExtendedOpenFileInfo>();
  auto& options = info.extended_info->options;
  options["validate_external_file_cache"] = Value::BOOLEAN(true);
  if (file.tag.starts_with(kTimesMark)) return info;
  options["file_size"] = Value::UBIGINT(file.bytes);
  options["etag"] = file.tag;
  // httpfs believes the other two only if it has a time as well.
  options["last_modified"] = Value::TIMESTAMP(timestamp_t(0));
  return info;
}

void RequireUnchanged(ClientContext& context, const LakeFile& file) {
  if (file.tag.starts_with(kTimesMark) && Describe(context, file.path) != file) {
    throw IoError(file.path + " changed while it was being read");
  }
}

void AwaitSettled(const LakeFile& file) {
  struct stat status{};
  if (!IsOnDisk(file.path) || ::stat(file.path.c_str(), &status) != 0) return;
  const std::chrono::milliseconds tick(status.st_ctim.tv_nsec == 0 ? 2000 : 11);
  const auto age = std::chrono::system_clock::now().time_since_epoch() - SinceEpoch(status.st_ctim);
  if (age >= std::chrono::seconds(0)) std::this_thread::sleep_for(tick - age);
}

}  // namespace lamella::adapter
