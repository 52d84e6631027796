#include "store/store.h"

namespace lamella {

std::string PrefixOf(const std::string& folder) {
  return folder.empty() || folder.ends_with('/') ? folder : folder + "/";
}

void ThrowTooShort(const std::string& location, uint64_t needed_bytes) {
  throw DamagedData::In(location, "it is shorter than " + std::to_string(needed_bytes) + " bytes");
}

void ThrowReadOnly(const std::string& location) {
  throw BadInput("cannot write " + location + ": the database was opened read-only");
}

}  // namespace lamella
