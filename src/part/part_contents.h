// What has been read of a part's own files. Part and SequentialReader are its two faces.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "index/granule_bounds.h"
#include "index/statistics.h"
#include "part/block_cache.h"
#include "part/lazy.h"
#include "part/part_info.h"
#include "part/part_meta.h"
#include "store/store.h"

namespace lamella {

/// One file of a part, read in checked sections. Every DamagedData that it throws names the file.
class CheckedFile {
 public:
  /// Throws DamagedData if the log lists no such file. `column` matters for a wide part only.
  CheckedFile(Store& store, const PartInfo& info, FileKind kind, ColumnId column);

  const std::string& path() const { return path_; }
  uint64_t bytes() const { return bytes_; }
  std::string Locate() const { return store_.Locate(path_); }

  /// Reads the whole file now, so that `Read` needs no more I/O.
  void Hold(FileClass use, IoContext& io) { held_ = store_.Read(path_, 0, bytes_, use, io); }
  Buffer ReadUnchecked(uint64_t offset, uint64_t size, FileClass use, IoContext& io) const;
  Buffer Read(const Section& section, FileClass use, IoContext& io) const;
  void RequireWithin(uint64_t offset, uint64_t size) const;

  /// Returns `parse()`, and adds the file's name to its DamagedData.
  template <class Parse>
  auto Blame(const Parse& parse) const {
    try {
      return parse();
    } catch (const DamagedData& error) {
      ThrowDamaged(error.what());
    }
  }

 private:
  [[noreturn]] void ThrowDamaged(const std::string& reason) const;

  Store& store_;
  std::string path_;
  uint64_t bytes_ = 0;
  std::optional<Buffer> held_;
};

/// What it takes to read one column's blocks.
struct ColumnData {
  ColumnData(Kind kind, CheckedFile file, Buffer marks, std::shared_ptr<const Codebook> codebook, uint32_t granules)
      : kind(kind), file(std::move(file)), marks(std::move(marks)), codebook(std::move(codebook)), cached(granules) {}

  Kind kind;
  CheckedFile file;
  Buffer marks;
  std::shared_ptr<const Codebook> codebook;
  CachedBlocks cached;

  Section Mark(uint32_t granule) const { return LoadUnaligned<Section>(marks.data() + granule * sizeof(Section)); }
  /// `bytes` have passed the granule's checksum, or `load` verifies them.
  std::shared_ptr<const Block> Open(const Buffer& bytes, uint32_t rows, const LoadBytes& load = {}) const {
    return file.Blame([&] { return OpenBlock(kind, bytes, rows, codebook, load); });
  }
};

/// Thread-safe. `info` must describe the same part in every call.
class PartContents {
 public:
  explicit PartContents(std::shared_ptr<Store> store) : store_(std::move(store)) {}

  const std::shared_ptr<Store>& store() const { return store_; }
  bool is_open() const { return opened_.IfReady() != nullptr; }

  const PartMeta& Meta(const PartInfo& info, IoContext& io) { return Open(info, io).meta; }

  /// Null if the part lacks the column.
  ColumnData* Data(const PartInfo& info, ColumnId id, IoContext& io) {
    Opened& opened = Open(info, io);
    const ColumnMeta* column = opened.meta.FindColumn(id);
    if (column == nullptr) return nullptr;
    return &opened.StateOf(*column).data.Get([&] { return LoadData(info, opened, *column, io); });
  }

  /// Whether `Data` needs no I/O for these columns.
  bool HasData(std::span<const ColumnId> ids) const;
  const GranuleBounds* BoundsOf(const PartInfo& info, ColumnId id, IoContext& io);
  const ColumnStatistics* StatisticsOf(const PartInfo& info, ColumnId id, IoContext& io);

 private:
  struct ColumnState {
    Lazy<ColumnData> data;
    // Empty if damaged.
    Lazy<std::optional<GranuleBounds>> bounds;
    Lazy<std::optional<ColumnStatistics>> statistics;
  };

  struct Opened {
    CheckedFile file;
    PartMeta meta;
    std::vector<ColumnState> states;

    ColumnState& StateOf(const ColumnMeta& column) { return states[&column - meta.columns.data()]; }
  };

  Opened& Open(const PartInfo& info, IoContext& io) {
    return opened_.Get([&] { return Load(info, io); });
  }
  std::unique_ptr<Opened> Load(const PartInfo& info, IoContext& io) const;
  std::unique_ptr<ColumnData> LoadData(const PartInfo& info, const Opened& opened, const ColumnMeta& column,
                                       IoContext& io) const;

  std::shared_ptr<Store> store_;
  Lazy<Opened> opened_;
};

}  // namespace lamella
