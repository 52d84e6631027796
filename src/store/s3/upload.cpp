#include "store/s3/upload.h"

#include <pugixml.hpp>

#include <algorithm>
#include <sstream>
#include <utility>
#include <vector>

#include "base/executor.h"

namespace lamella {
namespace {

constexpr size_t kLeastPieceBytes = size_t{8} << 20;
constexpr size_t kMostPieces = 10000;

/// All pieces but the last have one size, as R2 demands.
class Upload final : public FileWriter {
 public:
  Upload(S3Client& client, std::string key) : client_(client), key_(std::move(key)) {}
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;

  ~Upload() override {
    sending_ = {};
    if (id_.empty()) return;
    try {
      client_.Send({.method = "DELETE", .key = key_, .query = {{"uploadId", id_}}, .once = true, .patient = true}, io_);
    } catch (const std::exception&) {
      // The failure that led here is the one to report.
    }
  }

  void ExpectAbout(uint64_t bytes) override {
    if (pieces_ == 0) piece_bytes_ = std::max(piece_bytes_, 2 * bytes / kMostPieces);
  }

  void Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (pending_.size() == piece_bytes_) {
        SendPiece();
        continue;
      }
      const std::string_view taken = bytes.substr(0, piece_bytes_ - pending_.size());
      pending_.append(taken);
      bytes.remove_prefix(taken.size());
    }
  }

  void Finish() override {
    if (id_.empty()) {
      client_.Require({.method = "PUT", .key = key_, .body = pending_}, io_);
      return;
    }
    SendPiece();
    sending_.Wait();
    Complete();
    id_.clear();
  }

 private:
  void Initiate() {
    const S3Request request{
        .method = "POST", .key = key_, .query = {{"uploads", ""}}, .root = "InitiateMultipartUploadResult"};
    pugi::xml_document document;
    document.load_string(client_.Require(request, io_).body.c_str());
    id_ = document.child(request.root).child_value("UploadId");
    if (id_.empty()) throw IoError("cannot write " + client_.Locate(key_) + ": the server gave no upload id");
  }

  void SendPiece() {
    if (pieces_ == kMostPieces) throw IoError("cannot write " + client_.Locate(key_) + ": it needs over 10,000 pieces");
    if (id_.empty()) Initiate();
    sending_.Wait();
    sending_ = Task(Executor::kIo, [this, number = ++pieces_, piece = std::exchange(pending_, {})] {
      const S3Request request{.method = "PUT",
                              .key = key_,
                              .query = {{"partNumber", std::to_string(number)}, {"uploadId", id_}},
                              .body = piece};
      tags_.push_back(client_.Require(request, io_).Header("etag"));
    });
  }

  void Complete() {
    pugi::xml_document document;
    pugi::xml_node list = document.append_child("CompleteMultipartUpload");
    for (size_t i = 0; i < tags_.size(); ++i) {
      pugi::xml_node piece = list.append_child("Part");
      piece.append_child("PartNumber").text() = std::to_string(i + 1).c_str();
      piece.append_child("ETag").text() = tags_[i].c_str();
    }
    std::ostringstream xml;
    document.save(xml, "", pugi::format_raw);
    const S3Request request{.method = "POST",
                            .key = key_,
                            .query = {{"uploadId", id_}},
                            .body = xml.view(),
                            .root = "CompleteMultipartUploadResult"};
    const S3Reply reply = client_.Send(request, io_);
    if (reply.ok()) return;
    // An attempt whose reply was lost may have ended the upload. The key is ours alone, so if it exists it is whole.
    if (reply.code != "NoSuchUpload") client_.Fail(request, reply);
    client_.Require({.method = "GET", .key = key_, .headers = {{"range", "bytes=0-0"}}}, io_);
  }

  S3Client& client_;
  const std::string key_;
  IoContext io_;
  std::string pending_;
  /// Set while a multipart upload is open.
  std::string id_;
  size_t piece_bytes_ = kLeastPieceBytes;
  size_t pieces_ = 0;
  /// Belongs to `sending_` until that has been waited for.
  std::vector<std::string> tags_;
  Task sending_;
};

}  // namespace

std::unique_ptr<FileWriter> StartUpload(S3Client& client, std::string key) {
  return std::make_unique<Upload>(client, std::move(key));
}

}  // namespace lamella
