// What has been read of a part's own files. Part and SequentialReader are its two faces.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "index/granule_bounds.h"
#include "index/statistics.h"
#include "part/block_cache.h"
#include "part/lazy.h"
#include "part/part_info.h"
#include "part/part_meta.h"
#include "part/tree/bundle.h"
#include "store/store.h"

namespace lamella {

/// One file of a part, read in checked sections. Every DamagedData that it throws names the file.
class CheckedFile {
 public:
  /// Throws DamagedData if the log lists no such file. `column` matters for a wide part only.
  CheckedFile(Store& store, const PartInfo& info, FileKind kind, ColumnId column);

  const std::string& path() const { return path_; }
  uint64_t bytes() const { return bytes_; }
  bool is_held() const { return held_.has_value(); }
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
  ColumnData(Kind kind, CheckedFile file, Buffer marks, std::shared_ptr<const Codebook> codebook, MemoryCache& cache,
             uint32_t granules)
      : kind(kind),
        file(std::move(file)),
        marks(std::move(marks)),
        codebook(std::move(codebook)),
        cached(cache, granules) {}

  Kind kind;
  CheckedFile file;
  Buffer marks;
  /// One of these two is set.
  std::shared_ptr<const Codebook> codebook;
  std::shared_ptr<const TreeCodes> tree;
  CachedBlocks cached;

  Section Mark(uint32_t granule) const { return LoadUnaligned<Section>(marks.data() + granule * sizeof(Section)); }
  /// `bytes` have passed the granule's checksum, or `load` verifies them.
  std::shared_ptr<const Block> Open(const Buffer& bytes, uint32_t rows, const LoadBytes& load = {}) const {
    return file.Blame(
        [&] { return tree ? OpenBundle(bytes, rows, tree, load) : OpenBlock(kind, bytes, rows, codebook, load); });
  }
};

class OpenedTree;

/// Something that only helps to skip data. Empty if it is damaged.
template <class T>
using Aid = Lazy<std::optional<T>>;

/// What has been read of a part's metadata: one entry of the cache, which grows as more is read. Its pieces last as
/// long as it does. Thread-safe. `info` must describe the same part in every call.
class OpenedPart {
 public:
  /// Reads the part's directory. `slot` is where the caller will cache this.
  OpenedPart(Store& store, CacheSlot& slot, const PartInfo& info, IoContext& io);

  OpenedPart(const OpenedPart&) = delete;
  OpenedPart& operator=(const OpenedPart&) = delete;
  ~OpenedPart();

  Store& store() const { return store_; }
  const PartMeta& meta() const { return meta_; }
  uint32_t granules() const { return static_cast<uint32_t>(meta_.first_rows.size() - 1); }
  /// Before any column is read.
  uint64_t DirectoryBytes() const;

  /// Null if the part lacks the column.
  ColumnData* Data(const PartInfo& info, ColumnId id, IoContext& io) const {
    const ColumnMeta* column = meta_.FindColumn(id);
    if (column == nullptr) return nullptr;
    return &StateOf(*column).data.Get([&] { return LoadData(info, *column, io); });
  }

  /// Whether `Data` needs no I/O.
  bool HasData(ColumnId id) const;
  const GranuleBounds* BoundsOf(ColumnId id, IoContext& io) const;
  const ColumnStatistics* StatisticsOf(ColumnId id, IoContext& io) const;
  /// Null unless the part has the column as a tree.
  const OpenedTree* TreeOf(ColumnId id, IoContext& io) const;

  /// Counts more memory towards this entry of the cache.
  void Charge(uint64_t bytes) const;

  /// Returns `parse(bytes)` for a section of the meta file.
  template <class Parser>
  auto Parse(const Section& section, IoContext& io, const Parser& parse) const {
    const Buffer bytes = file_.Read(section, FileClass::kIndex, io);
    return file_.Blame([&] { return parse(bytes); });
  }

  /// The same, once. Null for an empty section. Damage is remembered, and a failure to read is not.
  template <class T, class Parser>
  const T* LoadAid(Aid<T>& lazy, const Section& section, IoContext& io, const Parser& parse) const {
    if (section.size == 0) return nullptr;
    const auto load = [&] {
      try {
        return std::make_unique<std::optional<T>>(Parse(section, io, parse));
      } catch (const DamagedData&) {
        return std::make_unique<std::optional<T>>();
      }
    };
    try {
      const std::optional<T>& aid = lazy.Get(load);
      if (!aid) ++io.degraded;
      return aid ? &*aid : nullptr;
    } catch (const IoError&) {
      ++io.degraded;
      return nullptr;
    }
  }

  const GranuleBounds* LoadBounds(Aid<GranuleBounds>& lazy, const Section& section, Kind kind, IoContext& io) const;
  const ColumnStatistics* LoadStatistics(Aid<ColumnStatistics>& lazy, const Section& section, Kind kind,
                                         IoContext& io) const;

 private:
  struct ColumnState {
    Lazy<ColumnData> data;
    Lazy<OpenedTree> tree;
    Aid<GranuleBounds> bounds;
    Aid<ColumnStatistics> statistics;
  };

  ColumnState& StateOf(const ColumnMeta& column) const { return states_[&column - meta_.columns.data()]; }
  std::unique_ptr<ColumnData> LoadData(const PartInfo& info, const ColumnMeta& column, IoContext& io) const;

  Store& store_;
  CacheSlot& slot_;
  CheckedFile file_;
  PartMeta meta_;
  mutable std::vector<ColumnState> states_;
};

/// About how much memory a codebook takes once it is parsed.
uint64_t CodebookBytes(uint64_t stored_bytes);

/// About how much memory `OpenedPart::Data` takes for a column of a part with so many granules.
uint64_t ColumnDataBytes(const ColumnMeta& column, uint32_t granules);

/// A part's place in the cache. Thread-safe.
class PartContents {
 public:
  explicit PartContents(std::shared_ptr<Store> store) : store_(std::move(store)) {}
  PartContents(const PartContents&) = delete;
  PartContents& operator=(const PartContents&) = delete;
  ~PartContents();

  const std::shared_ptr<Store>& store() const { return store_; }
  bool is_open() const { return slot_.is_filled(); }

  std::shared_ptr<const OpenedPart> Open(const PartInfo& info, IoContext& io) {
    auto opened = slot_.Find<OpenedPart>();
    return opened ? std::move(opened) : Load(info, io);
  }

 private:
  std::shared_ptr<const OpenedPart> Load(const PartInfo& info, IoContext& io);

  std::shared_ptr<Store> store_;
  CacheSlot slot_;
  IoMutex loading_;
};

}  // namespace lamella
