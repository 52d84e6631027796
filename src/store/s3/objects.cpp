#include "store/s3/objects.h"

#include <pugixml.hpp>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "store/s3/signing.h"

namespace lamella {
namespace {

constexpr int kRangeNotSatisfiable = 416;

}  // namespace

Buffer ReadObject(S3Client& client, const std::string& key, const std::string& tag, uint64_t offset, uint64_t size,
                  IoContext& io) {
  if (size == 0) return {};
  const std::string first = std::to_string(offset) + "-";
  S3Request request{
      .method = "GET", .key = key, .headers = {{"range", "bytes=" + first + std::to_string(offset + size - 1)}}};
  if (!tag.empty()) request.headers["if-match"] = tag;
  const S3Reply reply = client.Send(request, io);
  if (reply.status == kPreconditionFailed) throw IoError(client.Locate(key) + " changed while it was being read");
  if (reply.status == kRangeNotSatisfiable) return {};
  if (!reply.ok()) client.Fail(request, reply);
  const std::string_view body = reply.body;
  // A server may ignore the range and send the whole object.
  if (reply.status == 200) return Buffer::Copy(body.substr(std::min(offset, body.size()), size));
  if (!reply.Header("content-range").starts_with("bytes " + first)) {
    throw IoError("cannot read " + client.Locate(key) + ": the server sent another range than was asked for");
  }
  return Buffer::Copy(body.substr(0, size));
}

std::optional<FileEntry> FindObject(S3Client& client, const std::string& key, IoContext& io) {
  // A reply to HEAD would not tell a missing key from a missing bucket or an expired token.
  const S3Request request{.method = "GET", .key = key, .headers = {{"range", "bytes=0-0"}}};
  const S3Reply reply = client.Send(request, io);
  if (reply.code == "NoSuchKey") return std::nullopt;
  if (reply.status == kRangeNotSatisfiable) return FileEntry{.path = key};
  if (!reply.ok()) client.Fail(request, reply);
  const std::string range = reply.Header("content-range");
  std::tm modified{.tm_mday = 1, .tm_year = 70};
  ::strptime(reply.Header("last-modified").c_str(), "%a, %d %b %Y %H:%M:%S", &modified);
  return FileEntry{key,
                   range.empty() ? reply.body.size() : std::strtoull(range.c_str() + range.find('/') + 1, nullptr, 10),
                   std::chrono::system_clock::from_time_t(::timegm(&modified)), reply.Header("etag")};
}

std::vector<FileEntry> ListObjects(S3Client& client, const std::string& prefix, const std::string& after,
                                   IoContext& io) {
  S3Request request{.method = "GET", .query = {{"list-type", "2"}, {"prefix", prefix}}, .root = "ListBucketResult"};
  if (after > prefix) request.query["start-after"] = after;
  std::vector<FileEntry> files;
  while (true) {
    pugi::xml_document document;
    document.load_string(client.Require(request, io).body.c_str());
    const pugi::xml_node page = document.child(request.root);
    for (const pugi::xml_node object : page.children("Contents")) {
      const std::string_view key = object.child_value("Key");
      if (!key.starts_with(prefix) || key.ends_with('/') || key <= after) continue;
      // A time that makes no sense is now, so that clean-up spares the file.
      const auto modified = ParseUtcTime(object.child_value("LastModified")).value_or(std::chrono::system_clock::now());
      files.push_back(
          {std::string(key), object.child("Size").text().as_ullong(), modified, object.child_value("ETag")});
    }
    if (!page.child("IsTruncated").text().as_bool()) break;
    const std::string token = page.child_value("NextContinuationToken");
    if (token.empty() || std::exchange(request.query["continuation-token"], token) == token) {
      throw IoError("cannot list " + client.Locate(prefix) + ": the server cut the listing short and gave no way on");
    }
  }
  std::ranges::sort(files, {}, &FileEntry::path);
  return files;
}

void RemoveObject(S3Client& client, const std::string& key, IoContext& io) {
  const S3Request request{.method = "DELETE", .key = key, .patient = true};
  const S3Reply reply = client.Send(request, io);
  if (!reply.ok() && reply.code != "NoSuchKey") client.Fail(request, reply);
}

}  // namespace lamella
