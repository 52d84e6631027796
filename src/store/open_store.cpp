#include "store/open_store.h"

#include "store/cache/cached_store.h"
#include "store/disk_store.h"
#include "store/s3/s3_store.h"

namespace lamella {

bool IsRemoteLocation(const std::string& location) { return location.starts_with("s3://"); }

std::shared_ptr<Store> OpenStore(const std::string& location, const StoreOptions& options) {
  if (IsRemoteLocation(location)) {
    const auto s3 = std::make_shared<S3Store>(ParseS3Location(location), options);
    return OpenCachedStore({s3, std::bind_front(&S3Store::ReadUpTo, s3), s3->endpoint()}, options);
  }
  if (const size_t scheme = location.find("://"); scheme < location.find('/')) {
    throw BadInput("Lamella cannot open " + location.substr(0, scheme) +
                   ":// locations: a database is a folder or s3://bucket/prefix");
  }
  return OpenDiskStore(location, options.read_only);
}

}  // namespace lamella
