#include "store/s3/s3_store.h"

#include <pugixml.hpp>

#include <algorithm>
#include <utility>

#include "store/s3/signing.h"
#include "store/s3/upload.h"

namespace lamella {
namespace {

/// An empty object that the first write of every process tries to create again. Listings leave it out.
constexpr const char* kProbePath = "conditional-write-probe";
constexpr int kPreconditionFailed = 412;
constexpr int kRangeNotSatisfiable = 416;

}  // namespace

S3Store::S3Store(const S3Location& location, const StoreOptions& options)
    : prefix_(location.prefix), read_only_(options.read_only), client_(location.bucket, options) {}

Buffer S3Store::ReadUpTo(const std::string& path, uint64_t offset, uint64_t size, IoContext& io) {
  if (size == 0) return {};
  const std::string first = std::to_string(offset) + "-";
  const S3Request request{.method = "GET",
                          .key = prefix_ + path,
                          .headers = {{"range", "bytes=" + first + std::to_string(offset + size - 1)}}};
  const S3Reply reply = client_.Send(request, io);
  if (reply.status == kRangeNotSatisfiable) return {};
  if (!reply.ok()) client_.Fail(request, reply);
  const std::string_view body = reply.body;
  // A server may ignore the range and send the whole object.
  if (reply.status == 200) return Buffer::Copy(body.substr(std::min(offset, body.size()), size));
  if (!reply.Header("content-range").starts_with("bytes " + first)) {
    throw IoError("cannot read " + Locate(path) + ": the server sent another range than was asked for");
  }
  return Buffer::Copy(body.substr(0, size));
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
  const S3Request request{.method = "DELETE", .key = prefix_ + path, .patient = true};
  const S3Reply reply = client_.Send(request, io);
  if (!reply.ok() && reply.code != "NoSuchKey") client_.Fail(request, reply);
}

std::vector<FileEntry> S3Store::List(const std::string& folder, const std::string& after, IoContext& io) {
  const std::string prefix = prefix_ + PrefixOf(folder);
  S3Request request{.method = "GET", .query = {{"list-type", "2"}, {"prefix", prefix}}, .root = "ListBucketResult"};
  if (prefix_ + after > prefix) request.query["start-after"] = prefix_ + after;
  std::vector<FileEntry> files;
  while (true) {
    pugi::xml_document document;
    document.load_string(client_.Require(request, io).body.c_str());
    const pugi::xml_node page = document.child(request.root);
    for (const pugi::xml_node object : page.children("Contents")) {
      const std::string_view key = object.child_value("Key");
      if (!key.starts_with(prefix) || key.ends_with('/')) continue;
      const std::string_view path = key.substr(prefix_.size());
      if (path <= after || path == kProbePath) continue;
      // A time that makes no sense is now, so that clean-up spares the file.
      const auto modified = ParseUtcTime(object.child_value("LastModified")).value_or(std::chrono::system_clock::now());
      files.push_back(
          {std::string(path), object.child("Size").text().as_ullong(), modified, object.child_value("ETag")});
    }
    if (!page.child("IsTruncated").text().as_bool()) break;
    const std::string token = page.child_value("NextContinuationToken");
    if (token.empty() || std::exchange(request.query["continuation-token"], token) == token) {
      throw IoError("cannot list " + Locate(folder) + ": the server cut the listing short and gave no way on");
    }
  }
  std::ranges::sort(files, {}, &FileEntry::path);
  return files;
}

}  // namespace lamella
