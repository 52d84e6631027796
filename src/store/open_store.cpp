#include "store/open_store.h"

#include "store/disk_store.h"

namespace lamella {

bool IsRemoteLocation(const std::string& location) { return location.starts_with("s3://"); }

std::shared_ptr<Store> OpenStore(const std::string& location, const StoreOptions& options) {
  if (location.find("://") != std::string::npos) throw BadInput("cannot open " + location + ": it is not a folder");
  return OpenDiskStore(location, options.read_only);
}

}  // namespace lamella
