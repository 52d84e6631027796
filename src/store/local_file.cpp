#include "store/local_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>
#include <utility>

namespace lamella {
namespace {

/// Another process may remove a folder that it found empty, between our making it and using it.
constexpr int kFolderAttempts = 16;

std::chrono::system_clock::time_point ModifiedAt(const struct stat& status) {
  const auto since_epoch =
      std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec);
  return std::chrono::system_clock::time_point(duration_cast<std::chrono::system_clock::duration>(since_epoch));
}

struct CloseFolder {
  void operator()(DIR* folder) const { ::closedir(folder); }
};

/// `prefix` is empty or ends with '/'.
void ListInto(const std::string& root, const std::string& prefix, const std::string& after,
              std::vector<FileEntry>& files) {
  const std::string location = root + "/" + prefix;
  const std::unique_ptr<DIR, CloseFolder> folder(::opendir(location.c_str()));
  if (!folder) {
    if (errno == ENOENT) return;
    ThrowErrno("list", location);
  }
  std::string path;
  while (true) {
    errno = 0;
    const dirent* entry = ::readdir(folder.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    path.assign(prefix).append(name);
    if (entry->d_type == DT_REG && path <= after) continue;

    struct stat status{};
    if (::fstatat(::dirfd(folder.get()), entry->d_name, &status, 0) != 0) {
      if (errno == ENOENT) continue;
      ThrowErrno("list", location);
    }
    if (S_ISDIR(status.st_mode)) {
      ListInto(root, path + "/", after, files);
    } else if (path > after) {
      files.push_back({path, static_cast<uint64_t>(status.st_size), ModifiedAt(status)});
    }
  }
  if (errno != 0 && errno != ENOENT) ThrowErrno("list", location);
}

}  // namespace

void ThrowErrno(std::string_view action, const std::string& path) {
  const int code = errno;
  const std::string message =
      "cannot " + std::string(action) + " " + path + ": " + std::generic_category().message(code);
  if (code == ENOENT) throw FileNotFound(message);
  throw IoError(message);
}

LocalFile::LocalFile(std::string path, int flags) : path_(std::move(path)) {
  const bool creates = (flags & O_CREAT) != 0;
  for (int attempt = 0; (descriptor_ = ::open(path_.c_str(), flags | O_CLOEXEC, 0666)) < 0;) {
    if (errno == EINTR) continue;
    if (errno != ENOENT || !creates || ++attempt == kFolderAttempts) ThrowErrno(creates ? "create" : "open", path_);
    MakeFolders(FolderOf(path_));
  }
}

LocalFile::~LocalFile() { ::close(descriptor_); }

uint64_t LocalFile::Size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) ThrowErrno("read", path_);
  return status.st_size;
}

Buffer LocalFile::Read(uint64_t offset, uint64_t size, bool* waited) const {
  return Buffer::Filled(size, [&](char* out) {
    uint64_t done = 0;
    if (waited != nullptr) {
      const iovec target{out, size};
      const ssize_t count = ::preadv2(descriptor_, &target, 1, static_cast<off_t>(offset), RWF_NOWAIT);
      // Any other failure is a file system that cannot tell, or is for the ordinary read to report.
      *waited = count < 0 ? errno == EAGAIN : static_cast<uint64_t>(count) < size;
      done = std::max<ssize_t>(count, 0);
    }
    while (done < size) {
      const ssize_t count = ::pread(descriptor_, out + done, size - done, static_cast<off_t>(offset + done));
      if (count == 0) ThrowTooShort(path_, offset + size);
      if (count > 0) {
        done += count;
      } else if (errno != EINTR) {
        ThrowErrno("read", path_);
      }
    }
  });
}

void LocalFile::ReadAhead(uint64_t offset, uint64_t size) const {
  ::posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size), POSIX_FADV_WILLNEED);
}

void LocalFile::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR) {
      ThrowErrno("write", path_);
    }
  }
}

void LocalFile::Sync() const {
  if (::fsync(descriptor_) != 0) ThrowErrno("sync", path_);
}

std::string FolderOf(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == 0 ? "/" : path.substr(0, slash);
}

void MakeFolders(const std::string& folder) {
  for (int attempt = 0; ::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST;) {
    if (errno != ENOENT || ++attempt == kFolderAttempts) ThrowErrno("create", folder);
    MakeFolders(FolderOf(folder));
  }
}

std::vector<FileEntry> ListLocalFiles(const std::string& root, const std::string& folder, const std::string& after) {
  std::vector<FileEntry> files;
  ListInto(root, PrefixOf(folder), after, files);
  return files;
}

}  // namespace lamella
