// Requests for a bucket's objects, by their whole keys. Each throws IoError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/s3/client.h"

namespace lamella {

/// Fewer bytes where the object ends. With a `tag`, it is an error if the object no longer has that one.
Buffer ReadObject(S3Client& client, const std::string& key, const std::string& tag, uint64_t offset, uint64_t size,
                  IoContext& io);

/// Empty if there is none.
std::optional<FileEntry> FindObject(S3Client& client, const std::string& key, IoContext& io);

/// The objects whose keys start with `prefix` and sort after `after`, in order.
std::vector<FileEntry> ListObjects(S3Client& client, const std::string& prefix, const std::string& after,
                                   IoContext& io);

/// An absent object is no error.
void RemoveObject(S3Client& client, const std::string& key, IoContext& io);

}  // namespace lamella
