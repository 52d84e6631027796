#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "column/column.h"
#include "encoding/encoder.h"
#include "index/index_spec.h"
#include "nested/shape.h"
#include "part/pack.h"
#include "store/store.h"

namespace lamella {

class Part;

struct PartColumn {
  ColumnId id = 0;
  Kind kind = Kind::kInteger;
  Codec codec;
  /// If it has members, the column is stored as a tree of subcolumns.
  Shape shape;
};

struct PartSpec {
  std::string folder;
  /// Unique for ever, and without a dot.
  std::string name;
  Tablet tablet;
  std::vector<PartColumn> columns;
  /// The rows come in this order. Empty for no primary index.
  std::vector<KeyColumn> primary_key;
  /// An index on a column that is not among `columns` is left out.
  std::vector<IndexSpec> indexes;
  /// The columns for `PartInfo::extents`, besides those of `primary_key`.
  std::vector<ColumnId> extent_columns;
  std::string zorder_scaling;

  uint32_t granule_rows = 8192;
  /// A granule ends with the row that brings its values to this size. Zero for no limit.
  uint64_t granule_bytes = uint64_t{10} << 20;
  /// Of the values before encoding. Unset: 10 MiB on a disk, and never on a remote store.
  std::optional<uint64_t> min_bytes_for_wide_part;
  /// A part that is not wide, and has fewer rows, may go into a pack.
  uint32_t min_rows_for_full_part_storage = 0;
  /// The tablet's false-positive budget.
  double global_point_fpp = 0.0001;
  /// About how many rows will come, and no fewer. It guides the layout and the encodings.
  uint64_t expected_rows = 0;
  /// For encoding columns and building indexes.
  size_t threads = 1;
  /// The writer sizes its batches, dictionaries and index segments from this. See `PartWriterBytes`.
  uint64_t memory_bytes = uint64_t{1} << 30;
};

/// About how much memory writing such a part takes, for the caller to reserve. `value_bytes` is the size of all its
/// values. A granule is held whole, so the result can exceed a small `spec.memory_bytes`.
uint64_t PartWriterBytes(const Store& store, const PartSpec& spec, uint64_t value_bytes);

/// Writes one part. It holds one batch of granules and no open file, whatever the part's size. One thread's.
class PartWriter {
 public:
  /// `store` and `io` must outlive the writer.
  PartWriter(Store& store, PartSpec spec, IoContext& io);
  PartWriter(const PartWriter&) = delete;
  PartWriter& operator=(const PartWriter&) = delete;
  /// Unless `Finish` returned, it tries to remove what it wrote.
  ~PartWriter();

  /// Appends `rows` of `columns`, which are in the spec's order. A list of rows may be in any order, so a sorter can
  /// pass its permutation. The columns may be cleared or destroyed afterwards.
  void Append(std::span<const Column> columns, Rows rows);
  void Append(std::span<const Column> columns) { Append(columns, Rows::Run(0, columns.front().size())); }
  uint64_t rows() const;

  /// Needs at least one row. On return every file is durable.
  PartInfo Finish();
  /// The same, but a small part is left for the caller to write with `WritePack`.
  PartDraft Draft();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Writes one more index file for `part`, for the caller to add to `PartInfo::files` and commit. `read(granule, out)`
/// appends that granule of the indexed column to `out`; see SequentialReader. `name` is unique for ever.
PartFile BuildIndexFile(const Part& part, const IndexSpec& index, double global_point_fpp, const std::string& name,
                        const std::function<void(uint32_t, Column&)>& read, IoContext& io);

}  // namespace lamella
