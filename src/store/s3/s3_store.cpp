#include "store/s3/s3_store.h"

#include "store/s3/objects.h"
#include "store/s3/upload.h"

namespace lamella {
namespace {

/// An empty object that the first write of every process tries to create again. Listings leave it out.
constexpr const char* kProbePath = "conditional-write-probe";

}  // namespace

S3Store::S3Store(const S3Location& location, const StoreOptions& options)
    : prefix_(location.prefix), read_only_(options.read_only), client_(location.bucket, options) {}

Buffer S3Store::ReadUpTo(const std::string& path, uint64_t offset, uint64_t size, IoContext& io) {
  return ReadObject(client_, prefix_ + path, "", offset, size, io);
}

Buffer S3Store::Read(const std::string& path, uint64_t offset, uint64_t size, FileClass /*use*/, IoContext& io) {
  Buffer bytes = ReadUpTo(path, offset, size, io);
  if (bytes.size() < size) ThrowTooShort(Locate(path), offset + size);
  return bytes;
}

Buffer S3Store::ReadAll(const std::string& path, FileClass /*use*/, IoContext& io) {
  return Buffer::Copy(client_.Require({.method = "GET", .key = prefix_ + path}, io).body);
}

bool S3Store::Exists(const std::string& path, IoContext& io) {
  // A reply to HEAD would not tell a missing key from a missing bucket or an expired token.
  try {
    ReadUpTo(path, 0, 1, io);
    return true;
  } catch (const FileNotFound&) {
    return false;
  }
}

S3Request S3Store::PutIfAbsent(const std::string& path, std::string_view bytes) const {
  return {.method = "PUT", .key = prefix_ + path, .headers = {{"if-none-match", "*"}}, .body = bytes, .patient = true};
}

void S3Store::RequireWritable(const std::string& path) {
  if (read_only_) ThrowReadOnly(Locate(path));
  if (honours_conditions_) return;
  const std::lock_guard lock(probe_mutex_);
  IoContext io;
  const S3Request probe = PutIfAbsent(kProbePath, "");
  for (int attempt = 0; attempt < 2 && !honours_conditions_; ++attempt) {
    const S3Reply reply = client_.Send(probe, io);
    honours_conditions_ = reply.status == kPreconditionFailed;
    if (!reply.ok() && !honours_conditions_ && reply.status != 501) client_.Fail(probe, reply);
  }
  if (!honours_conditions_) {
    throw BadInput("cannot write to " + Locate("") +
                   ": the server does not honour conditional writes (If-None-Match), so commits could be lost. It "
                   "can be opened read-only");
  }
}

std::unique_ptr<FileWriter> S3Store::Create(const std::string& path, FileClass /*use*/) {
  RequireWritable(path);
  return StartUpload(client_, prefix_ + path);
}

bool S3Store::CreateIfAbsent(const std::string& path, std::string_view bytes) {
  RequireWritable(path);
  IoContext io;
  const S3Request request = PutIfAbsent(path, bytes);
  const S3Reply reply = client_.Send(request, io);
  if (reply.ok()) return true;
  if (reply.status != kPreconditionFailed) client_.Fail(request, reply);
  // Even a first attempt is read back: libcurl and proxies repeat a request whose connection died, and do not tell.
  return ReadUpTo(path, 0, bytes.size() + 1, io).view() == bytes;
}

void S3Store::Remove(const std::string& path) {
  RequireWritable(path);
  IoContext io;
  RemoveObject(client_, prefix_ + path, io);
}

std::vector<FileEntry> S3Store::List(const std::string& folder, const std::string& after, IoContext& io) {
  std::vector<FileEntry> files = ListObjects(client_, prefix_ + PrefixOf(folder), prefix_ + after, io);
  for (FileEntry& file : files) file.path.erase(0, prefix_.size());
  std::erase_if(files, [](const FileEntry& file) { return file.path == kProbePath; });
  return files;
}

}  // namespace lamella
