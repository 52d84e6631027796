// Which files a lake has now, and whether one is still as it was listed.
#pragma once

#include "adapter/host.h"
#include "part/part_info.h"

namespace lamella::adapter {

/// The pattern as any process can use it, whatever its working and home folders.
std::string AbsolutePattern(ClientContext& context, const std::string& pattern);

/// The files that `read_parquet` would read, in its order. Unless `may_be_empty`, it throws as that does for none.
std::vector<LakeFile> ListLake(ClientContext& context, const std::string& pattern, bool may_be_empty);

/// How DuckDB is to open the file. On S3, a read then fails if the file has changed.
OpenFileInfo OpenInfoOf(const LakeFile& file);

/// Call it after reading. Throws IoError if the bytes may be of another state of the file.
void RequireUnchanged(ClientContext& context, const LakeFile& file);

/// Call it before reading a file for the first time. A disk's clock moves in ticks, so a second write within the tick
/// of the first would leave the file's times as they were. This waits for that tick to end.
void AwaitSettled(const LakeFile& file);

}  // namespace lamella::adapter
