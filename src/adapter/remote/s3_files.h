// s3:// for DuckDB's own readers and writers, where httpfs is not loaded.
#pragma once

#include "adapter/host.h"

namespace lamella::adapter {

void RegisterS3Files(ExtensionLoader& loader);

/// How many requests the connection has made that way since the last call.
uint64_t TakeS3FileRequests(ClientContext& context);

}  // namespace lamella::adapter
