#pragma once

#include <memory>
#include <string>

#include "store/s3/client.h"
#include "store/store.h"

namespace lamella {

/// Writes a small object with one request, and a large one as a multipart upload. It holds at most two pieces: one that
/// it sends while the other fills.
std::unique_ptr<FileWriter> StartUpload(S3Client& client, std::string key);

}  // namespace lamella
