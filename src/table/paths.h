// Where a database keeps its files.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "table/table.h"

namespace lamella {

constexpr const char* kLogFolder = "log";
constexpr const char* kCheckpointFolder = "checkpoints";
constexpr const char* kDataFolder = "data";

std::string EntryPath(Version version);
std::string CheckpointPath(Version version);
/// The number in the path of an entry or checkpoint. Unset for any other file.
std::optional<Version> VersionOfPath(std::string_view path);

std::string FolderOfTable(TableId table);
/// The write that a data file's name starts with. Empty if the file is not one of ours.
std::string_view WriteOfPath(std::string_view path);

}  // namespace lamella
