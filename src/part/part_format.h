// The bytes of a part's own files, as docs/format/parts.md gives them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "part/part_info.h"
#include "part/part_meta.h"

namespace lamella {

constexpr uint32_t kPartFormatVersion = 2;
constexpr size_t kFileHeaderBytes = 8;
/// The file header, and the section of the directory.
constexpr size_t kMetaHeaderBytes = kFileHeaderBytes + sizeof(Section);

static_assert(sizeof(Section) == 24, "a mark is a Section, stored as it lies in memory");

/// The first bytes of a meta, data or marks file.
std::string FileHeader(FileKind kind);
/// Appends `bytes` to `file`, and tells where they went.
Section AppendSection(std::string& file, std::string_view bytes);

void WriteSection(ByteWriter& out, const Section& section);
Section ReadSection(ByteReader& in);

/// Completes a meta file, which so far holds `kMetaHeaderBytes` of anything and then the sections that `meta` names.
void FinishMetaFile(std::string& file, const PartMeta& meta);
/// Where the directory is, from a meta file's first `kMetaHeaderBytes`. Throws BadInput for a newer format.
Section ReadMetaHeader(std::string_view header, const std::string& location);
/// Throws DamagedData, also if the directory is not that of `info`'s part.
PartMeta ReadDirectory(std::string_view bytes, const PartInfo& info);

}  // namespace lamella
