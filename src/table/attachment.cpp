#include "table/attachment.h"

#include "table/envelope.h"

namespace lamella {

std::string Attachment::Load(Store& store, FileClass use, IoContext& io) const {
  if (!is_file()) return inline_bytes;
  const auto read = [&] {
    return std::string(Unseal(kMagic, store.ReadAll(path, use, io).view(), store.Locate(path)));
  };
  try {
    return read();
  } catch (const DamagedData&) {
    if (!store.Forget(path)) throw;
  }
  return read();
}

}  // namespace lamella
