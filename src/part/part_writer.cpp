#include "part/part_writer.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/memory_account.h"
#include "base/parallel.h"
#include "index/granule_bounds.h"
#include "index/primary_index.h"
#include "index/secondary_index.h"
#include "index/statistics.h"
#include "part/new_files.h"
#include "part/paged_block.h"
#include "part/part.h"
#include "part/part_format.h"
#include "part/tree/tree_writer.h"
#include "part/writer_limits.h"

namespace lamella {
namespace {

constexpr size_t kBatchBlocks = 16384;
constexpr uint64_t kWideOnDiskBytes = uint64_t{10} << 20;
constexpr size_t kParallelUploads = 4;
constexpr uint64_t kBytesWorthAThread = uint64_t{256} << 10;

PartFile PartFileOfIndex(const IndexSpec& index, std::string name) {
  return {.kind = index.type == IndexType::kGlobalPoint ? FileKind::kGlobalPoint : FileKind::kIndex,
          .id = index.id,
          .name = std::move(name)};
}

/// A data file under way.
class BlockFile {
 public:
  BlockFile(Store& store, const std::string& path, uint64_t most_bytes) : file_(store.Create(path, FileClass::kData)) {
    file_->ExpectAbout(most_bytes);
    file_->Append(FileHeader(FileKind::kData));
  }

  Section Append(std::string_view block) {
    const uint64_t checksum = HashBytes(block);
    const std::string page_checksums = PageChecksums(block, checksum);
    file_->Append(page_checksums);
    file_->Append(block);
    bytes_ += page_checksums.size() + block.size();
    return {bytes_ - block.size(), block.size(), checksum};
  }

  void Finish() { file_->Finish(); }

 private:
  std::unique_ptr<FileWriter> file_;
  uint64_t bytes_ = kFileHeaderBytes;
};

/// All that is made of one column.
struct ColumnSink {
  ColumnSink(const PartColumn& column, uint64_t memory_bytes)
      : meta{.id = column.id, .kind = column.kind},
        encoder(column.kind, column.codec, memory_bytes / 4 * 3, column.shape.item_kind()),
        bounds(column.kind),
        statistics(column.kind, column.kind == Kind::kBytes ? memory_bytes / 4 : memory_bytes) {
    if (HasMembers(column.shape.type)) tree = std::make_unique<TreeWriter>(column.shape, column.codec, memory_bytes);
  }

  void Encode(size_t granules, uint64_t part_rows) {
    std::vector<const Column*> preview;
    for (const Column& granule : std::span(batch).first(granules)) preview.push_back(&granule);
    if (!tree) encoder.Preview(preview, part_rows);
    for (const Column* granule : preview) {
      blocks.push_back(tree ? tree->Encode(*granule, part_rows) : encoder.Encode(*granule));
      bounds.Add(*granule);
      if (!tree) statistics.Add(*granule);
      meta.value_bytes += granule->ValueBytes();
      meta.stored_bytes += blocks.back().size();
    }
  }

  ColumnMeta meta;
  ColumnEncoder encoder;
  /// Takes the place of `encoder`, if set.
  std::unique_ptr<TreeWriter> tree;
  GranuleBoundsBuilder bounds;
  ColumnStatisticsBuilder statistics;
  /// The batch's granules, and spare ones whose memory is reused.
  std::vector<Column> batch;
  std::vector<std::string> blocks;
  std::string marks;
};

struct IndexSink {
  PartFile file;
  const ColumnSink* column;
  std::unique_ptr<IndexBuilder> builder;
};

}  // namespace

class PartWriter::State {
 public:
  State(Store& store, PartSpec spec, IoContext& io)
      : spec_(std::move(spec)), limits_(spec_), io_(io), store_(store), files_(store), primary_(spec_.primary_key) {
    if (spec_.columns.empty() || spec_.granule_rows == 0) throw BadInput("a part needs columns and a granule size");
    info_ = {
        .folder = spec_.folder, .name = spec_.name, .tablet = spec_.tablet, .zorder_scaling = spec_.zorder_scaling};
    meta_.first_rows.push_back(0);
    columns_.reserve(spec_.columns.size());
    for (const PartColumn& column : spec_.columns) columns_.emplace_back(column, limits_.BytesOfColumn(column));
    for (const KeyColumn& key : spec_.primary_key) {
      key_.push_back(FindSink(key.column));
      if (key_.back() == nullptr) throw BadInput("a part lacks a column of its primary key");
    }
    for (const IndexSpec& index : spec_.indexes) {
      const ColumnSink* column = FindSink(index.column);
      if (column == nullptr) continue;
      const PartFile file = PartFileOfIndex(index, "");
      indexes_.push_back(
          {file, column,
           MakeIndexBuilder(index, spec_.global_point_fpp, files_, info_.PathOf(file), limits_.index_bytes)});
    }
  }

  uint64_t rows() const { return meta_.first_rows.back() + granule_rows_; }

  void Append(std::span<const Column> columns, Rows rows) {
    if (columns.size() != columns_.size()) throw BadInput("a batch does not have the part's columns");
    while (rows.count > 0) {
      const Rows taken = TakeRows(columns, rows.Slice(0, std::min(rows.count, limits_.granule_rows - granule_rows_)));
      for (size_t i = 0; i < columns.size(); ++i) {
        ColumnSink& sink = columns_[i];
        if (sink.batch.size() == batch_granules_) sink.batch.emplace_back(sink.meta.kind);
        sink.batch[batch_granules_].AppendRows(columns[i], taken);
      }
      granule_rows_ += taken.count;
      rows = rows.Slice(taken.count, rows.count - taken.count);
      if (granule_rows_ < limits_.granule_rows && granule_bytes_ < granule_byte_limit()) continue;
      EndGranule();
      if (batch_bytes_ >= limits_.batch_bytes || batch_rows_ * limits_.row_bytes >= 2 * limits_.batch_bytes ||
          batch_granules_ * columns_.size() >= kBatchBlocks) {
        WriteBatch(std::max(spec_.expected_rows, this->rows()));
      }
    }
  }

  PartDraft Draft() {
    if (rows() == 0) throw BadInput("a part needs at least one row");
    if (granule_rows_ > 0) EndGranule();
    if (batch_granules_ > 0) WriteBatch(rows());
    info_.rows = rows();
    info_.granules = static_cast<uint32_t>(meta_.first_rows.size() - 1);
    for (const ColumnSink& column : columns_) {
      if (HasExtent(column)) info_.extents.push_back(column.bounds.Extent(column.meta.id));
    }

    std::vector<std::function<void()>> tasks;
    for (IndexSink& index : indexes_) tasks.emplace_back([&] { index.file.descriptor = index.builder->Finish(); });
    for (BlockFile& file : data_files_) tasks.emplace_back([&] { file.Finish(); });
    tasks.emplace_back([&] { WriteMetadata(); });
    const size_t threads = std::max(limits_.threads, files_.is_remote() ? kParallelUploads : 1);
    ParallelFor(files_.is_remote() ? Executor::kIo : Executor::kWork, tasks.size(), files_.is_holding() ? 1 : threads,
                [&](size_t task) { tasks[task](); });
    if (!files_.is_holding()) files_.WriteHeld();

    std::string packed;
    info_.files.push_back({.kind = FileKind::kMeta});
    for (const IndexSink& index : indexes_) info_.files.push_back(index.file);
    for (PartFile& file : info_.files) {
      files_.Describe(info_.PathOf(file), file);
      if (!file.is_index()) info_.bytes += file.bytes;
      if (!files_.is_holding()) continue;
      file.pack_offset = packed.size();
      packed += files_.HeldBytes(info_.PathOf(file));
    }
    files_.Keep();
    return {std::move(info_), std::move(packed)};
  }

  Store& store() { return store_; }

 private:
  const ColumnSink* FindSink(ColumnId id) const {
    const auto found = std::ranges::find_if(columns_, [&](const ColumnSink& column) { return column.meta.id == id; });
    return found == columns_.end() ? nullptr : &*found;
  }

  bool HasExtent(const ColumnSink& column) const {
    return std::ranges::count(spec_.extent_columns, column.meta.id) + std::ranges::count(key_, &column) > 0;
  }

  uint64_t granule_byte_limit() const { return spec_.granule_bytes == 0 ? UINT64_MAX : spec_.granule_bytes; }

  static uint64_t BytesOf(std::span<const Column> columns, Rows rows) {
    uint64_t bytes = 0;
    for (const Column& column : columns) {
      if (column.kind() != Kind::kBytes) {
        bytes += sizeof(int64_t) * rows.count;
        continue;
      }
      for (uint32_t i = 0; i < rows.count; ++i) bytes += column.IsNull(rows[i]) ? 0 : column.String(rows[i]).size();
    }
    return bytes;
  }

  /// The first of `rows` that the open granule has bytes for.
  Rows TakeRows(std::span<const Column> columns, Rows rows) {
    if (const uint64_t bytes = BytesOf(columns, rows); granule_bytes_ + bytes <= granule_byte_limit()) {
      granule_bytes_ += bytes;
      return rows;
    }
    uint32_t taken = 0;
    while (granule_bytes_ < granule_byte_limit()) granule_bytes_ += BytesOf(columns, rows.Slice(taken++, 1));
    return rows.Slice(0, taken);
  }

  void EndGranule() {
    if (meta_.first_rows.size() == UINT32_MAX) throw BadInput("a part has too many granules: raise index_granularity");
    batch_rows_ += granule_rows_;
    batch_bytes_ += std::exchange(granule_bytes_, 0);
    meta_.first_rows.push_back(rows());
    granule_rows_ = 0;
    ++batch_granules_;
  }

  /// Chooses the layout, taking the first batch's rows for typical.
  void CreateDataFiles(uint64_t part_rows) {
    const uint64_t wide_from =
        spec_.min_bytes_for_wide_part.value_or(files_.is_remote() ? UINT64_MAX : kWideOnDiskBytes);
    const auto part_bytes =
        static_cast<uint64_t>(static_cast<unsigned __int128>(batch_bytes_) * part_rows / batch_rows_);
    const bool wide =
        part_bytes >= wide_from && FileBufferBytes(files_, columns_.size(), part_bytes) <= limits_.file_bytes;
    info_.layout = wide ? Layout::kWide : Layout::kCompact;
    if (!wide && part_rows < spec_.min_rows_for_full_part_storage) files_.Hold(kMostPackedBytes);
    for (const ColumnSink& column : std::span(columns_).first(wide ? columns_.size() : 1)) {
      info_.files.push_back({.kind = FileKind::kData, .id = wide ? column.meta.id : 0});
      data_files_.emplace_back(files_, info_.PathOf(info_.files.back()), part_bytes);
      if (wide) info_.files.push_back({.kind = FileKind::kMarks, .id = column.meta.id});
    }
  }

  void WriteBatch(uint64_t part_rows) {
    io_.check_cancel();
    if (data_files_.empty()) CreateDataFiles(part_rows);
    EncodeBatch(part_rows);
    std::vector<const Column*> key(key_.size());
    for (size_t granule = 0; granule < batch_granules_; ++granule) {
      for (size_t i = 0; i < key.size(); ++i) key[i] = &key_[i]->batch[granule];
      if (!key.empty()) primary_.Add(key);
      for (size_t i = 0; i < columns_.size(); ++i) {
        ColumnSink& column = columns_[i];
        BlockFile& file = data_files_[info_.layout == Layout::kWide ? i : 0];
        const Section mark = file.Append(column.blocks[granule]);
        ByteWriter(column.marks).Fixed(mark);
        if (column.tree) column.tree->Place(mark.offset);
        column.batch[granule].Clear();
      }
    }
    for (ColumnSink& column : columns_) column.blocks.clear();
    batch_granules_ = batch_rows_ = batch_bytes_ = 0;
  }

  void EncodeBatch(uint64_t part_rows) {
    // The costliest first, so that the threads end together.
    std::vector<ColumnSink*> order;
    for (ColumnSink& column : columns_) order.push_back(&column);
    std::ranges::sort(order, std::greater(), [](const ColumnSink* column) { return column->meta.value_bytes; });
    const size_t threads = batch_bytes_ < kBytesWorthAThread ? 1 : limits_.threads;
    ParallelFor(indexes_.size() + order.size(), threads, [&](size_t task) {
      if (task >= indexes_.size()) {
        order[task - indexes_.size()]->Encode(batch_granules_, part_rows);
        return;
      }
      const IndexSink& index = indexes_[task];
      for (const Column& granule : std::span(index.column->batch).first(batch_granules_)) index.builder->Add(granule);
    });
  }

  void WriteMetadata() {
    const bool wide = info_.layout == Layout::kWide;
    std::string meta_file(kMetaHeaderBytes, '\0');
    meta_.primary_section = AppendSection(meta_file, key_.empty() ? "" : primary_.Finish());
    for (ColumnSink& column : columns_) {
      column.meta.bounds = AppendSection(meta_file, column.bounds.Finish());
      column.meta.statistics = AppendSection(meta_file, column.tree ? "" : column.statistics.Finish());
      std::string marks_file = FileHeader(FileKind::kMarks);
      column.meta.marks = AppendSection(wide ? marks_file : meta_file, column.marks);
      if (column.tree) {
        column.tree->Finish(meta_file, column.meta);
      } else {
        column.meta.codebook = AppendSection(wide ? marks_file : meta_file, column.encoder.Finish());
      }
      column.meta.stored_bytes += column.meta.codebook.size;
      meta_.columns.push_back(column.meta);
      if (wide) WriteWholeFile(files_, info_.PathOf({.kind = FileKind::kMarks, .id = column.meta.id}), marks_file);
    }
    std::ranges::sort(meta_.columns, {}, &ColumnMeta::id);
    FinishMetaFile(meta_file, meta_);
    WriteWholeFile(files_, info_.PathOf({.kind = FileKind::kMeta}), meta_file);
  }

  const PartSpec spec_;
  const WriterLimits limits_;
  IoContext& io_;
  Store& store_;
  /// Outlives the members that write to it.
  NewFiles files_;
  PartInfo info_;
  PartMeta meta_;
  std::vector<ColumnSink> columns_;
  std::vector<const ColumnSink*> key_;
  PrimaryIndexBuilder primary_;
  std::vector<IndexSink> indexes_;
  std::vector<BlockFile> data_files_;

  // The open granule, and the ended ones that are not yet written.
  uint32_t granule_rows_ = 0;
  uint64_t granule_bytes_ = 0;
  uint64_t batch_granules_ = 0;
  uint64_t batch_rows_ = 0;
  uint64_t batch_bytes_ = 0;
};

PartWriter::PartWriter(Store& store, PartSpec spec, IoContext& io)
    : state_(std::make_unique<State>(store, std::move(spec), io)) {}
PartWriter::~PartWriter() = default;

void PartWriter::Append(std::span<const Column> columns, Rows rows) { state_->Append(columns, rows); }
uint64_t PartWriter::rows() const { return state_->rows(); }
PartDraft PartWriter::Draft() { return state_->Draft(); }

PartInfo PartWriter::Finish() {
  PartDraft draft = Draft();
  if (!draft.packed.empty()) WritePack(state_->store(), std::array{&draft});
  return std::move(draft.info);
}

PartFile BuildIndexFile(const Part& part, const IndexSpec& index, double global_point_fpp, const std::string& name,
                        const std::function<void(uint32_t, Column&)>& read, IoContext& io) {
  NewFiles files(part.store());
  PartFile file = PartFileOfIndex(index, name);
  const std::string path = part.info().PathOf(file);
  MemoryAccount& account = part.store().memory();
  const auto meta = part.meta(io);
  const ColumnMeta* column = meta->FindColumn(index.column);
  const uint64_t value_bytes = column == nullptr ? 0 : column->value_bytes;
  // A granule is held as it is stored, and decoded.
  const uint64_t bytes = IndexBuilderBytes(index, part.info().rows, value_bytes, account.Share(4)) +
                         2 * value_bytes / part.info().granules + FileBufferBytes(files, 1, value_bytes);
  const UpkeepReservation reserved(account, MemoryUse::kIndexBuilds, bytes, false, "building index " + index.name,
                                   io.check_cancel);
  const auto builder = MakeIndexBuilder(index, global_point_fpp, files, path, account.Share(4));
  // A nested column holds bytes, whatever its elements are.
  Column values(index.elements ? Kind::kBytes : index.kind);
  for (uint32_t granule = 0; granule < part.info().granules; ++granule) {
    io.check_cancel();
    values.Clear();
    read(granule, values);
    builder->Add(values);
  }
  file.descriptor = builder->Finish();
  files.Describe(path, file);
  files.Keep();
  return file;
}

}  // namespace lamella
