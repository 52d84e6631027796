// What the commit log keeps of a part: all that is known of it without I/O.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "column/scalar.h"
#include "index/granule_bounds.h"
#include "index/index_descriptor.h"

namespace lamella {

/// The canonical value of each column of the partition key.
using Partition = std::vector<NullableScalar>;

/// One bucket of one partition.
struct Tablet {
  Partition partition;
  uint32_t bucket = 0;

  bool operator==(const Tablet&) const = default;
  std::strong_ordering operator<=>(const Tablet&) const = default;
};

enum class Layout : uint8_t { kCompact, kWide, kParquet };
enum class FileKind : uint8_t { kMeta, kData, kMarks, kIndex, kGlobalPoint };

std::string_view NameOf(Layout layout);
std::string_view NameOf(FileKind kind);

struct PartFile {
  FileKind kind = FileKind::kData;
  /// The column of a wide part's data or marks, or the index.
  uint32_t id = 0;
  /// Takes the place of the part's name in the path of an index that was built later.
  std::string name;
  uint64_t bytes = 0;
  /// Of the whole file.
  uint64_t checksum = 0;
  /// Of an index.
  IndexDescriptor descriptor;
  /// Set if the file lies in the part's pack.
  std::optional<uint64_t> pack_offset;

  bool is_index() const { return kind == FileKind::kIndex || kind == FileKind::kGlobalPoint; }
  bool operator==(const PartFile&) const = default;
};

/// One state of a file that is not Lamella's.
struct LakeFile {
  std::string path;
  uint64_t bytes = 0;
  /// Changes whenever the file does.
  std::string tag;

  bool operator==(const LakeFile&) const = default;
};

/// The file that holds the rows of a part in Parquet's layout. Only the part's metadata and indexes are in the store.
struct LakeOrigin {
  LakeFile file;
  /// Hashes of the file's own columns, and of the table's columns that it was taken to supply.
  uint64_t own_columns = 0;
  uint64_t supplied_columns = 0;

  bool operator==(const LakeOrigin&) const = default;
};

struct PartInfo {
  /// Every file's path is `folder/name.…`.
  std::string folder;
  std::string name;
  Tablet tablet;
  uint64_t rows = 0;
  uint32_t granules = 0;
  /// Of the meta, data and marks files. Indexes come and go, and are not counted. In a lake, of its file.
  uint64_t bytes = 0;
  Layout layout = Layout::kCompact;
  std::vector<PartFile> files;
  /// For `PartSpec::extent_columns`.
  std::vector<ColumnExtent> extents;
  /// How key values were mapped onto the Z-order curve, as `ZOrderScaling::Serialize` gives it.
  std::string zorder_scaling;
  std::optional<LakeOrigin> origin;
  /// The size of the pack, which is the one file that a small part's files lie in. Zero if there is none.
  uint64_t pack_bytes = 0;
  /// Set if the pack holds other parts too. It takes the place of the part's name in the pack's path.
  std::string shared_pack;
  /// The meta file of a lake's part that a query has found, and that is not in the log. It has no indexes.
  std::string unsaved_meta;

  bool is_unsaved() const { return !unsaved_meta.empty(); }

  /// The file's path in the store. That of a packed file is known only to `Part::store`.
  std::string PathOf(const PartFile& file) const;
  std::string PathOfPack() const;
  /// Null if the part lacks it.
  const PartFile* FindIndex(IndexId id) const;
  const ColumnExtent* FindExtent(ColumnId column) const;

  bool operator==(const PartInfo&) const = default;
};

}  // namespace lamella
