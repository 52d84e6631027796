#include "adapter/lake/lake_source.h"

#include "adapter/catalog/expression_settings.h"
#include "adapter/catalog/table_entry.h"
#include "adapter/lake/lake_columns.h"
#include "adapter/lake/row_reader.h"
#include "adapter/remote/s3_files.h"
#include "adapter/values.h"
#include "adapter/write/existing_rows.h"
#include "column/nested.h"
#include "duckdb/storage/external_file_cache/external_file_cache.hpp"

namespace lamella::adapter {
namespace {

using Cursors = std::vector<std::unique_ptr<ColumnCursor>>;

/// A key of a Hive folder.
class ConstantCursor final : public ColumnCursor {
 public:
  explicit ConstantCursor(NullableScalar value) : value_(std::move(value)) {}
  void Read(uint64_t /*first_row*/, Rows rows, Column& out) override { out.AppendRepeated(value_, rows.count); }

 private:
  NullableScalar value_;
};

/// The expression of an index.
class ComputedCursor final : public ColumnCursor {
 public:
  ComputedCursor(const TableSchema& table, const ColumnSchema& hidden, Cursors sources, ComputeColumn compute)
      : table_(table), hidden_(hidden), sources_(std::move(sources)), compute_(std::move(compute)) {}

  void Read(uint64_t first_row, Rows rows, Column& out) override {
    std::deque<Column> values;
    std::vector<const Column*> inputs;
    for (size_t i = 0; i < sources_.size(); ++i) {
      Column& source = values.emplace_back(table_.FindColumn(hidden_.sources[i])->kind);
      sources_[i] ? sources_[i]->Read(first_row, rows, source) : source.AppendRepeated(std::nullopt, rows.count);
      inputs.push_back(&source);
    }
    compute_(hidden_, inputs, rows.count, out);
  }

 private:
  const TableSchema& table_;
  const ColumnSchema& hidden_;
  Cursors sources_;
  ComputeColumn compute_;
};

/// Reads all its fields when one is asked for, and keeps the others' values until they are asked for too.
class SharedReader {
 public:
  SharedReader(const Parquet& parquet, shared_ptr<const ParquetFooter> footer, std::vector<RowReader::Field> fields,
               std::span<const Kind> kinds, IoContext& io)
      : reader_(parquet, std::move(footer), std::move(fields), io), waiting_(kinds.begin(), kinds.end()) {}

  void Read(size_t field, uint64_t first_row, Rows rows, Column& out) {
    Column& own = waiting_[field];
    if (own.size() == rows.count && AreLastRows(first_row, rows)) {
      out.size() == 0 ? std::swap(out, own) : out.AppendRows(own, Rows::Run(0, rows.count));
      own.Clear();
      return;
    }
    std::vector<Column*> targets;
    for (Column& column : waiting_) {
      column.Clear();
      targets.push_back(&column == &own ? &out : &column);
    }
    reader_.Read(first_row, rows, targets);
    last_first_row_ = first_row + rows.first;
    last_list_.assign(rows.list, rows.list + (rows.is_run() || waiting_.size() == 1 ? 0 : rows.count));
  }

 private:
  bool AreLastRows(uint64_t first_row, Rows rows) const {
    return last_first_row_ == first_row + rows.first &&
           std::ranges::equal(last_list_, std::span(rows.list, rows.is_run() ? 0 : rows.count));
  }

  RowReader reader_;
  std::vector<Column> waiting_;
  uint64_t last_first_row_ = 0;
  std::vector<uint32_t> last_list_;
};

class FieldCursor final : public ColumnCursor {
 public:
  FieldCursor(std::shared_ptr<SharedReader> reader, size_t field, size_t depth)
      : reader_(std::move(reader)), field_(field), depth_(depth) {}

  void Read(uint64_t first_row, Rows rows, Column& out) override { reader_->Read(field_, first_row, rows, out); }
  size_t depth() const override { return depth_; }

 private:
  std::shared_ptr<SharedReader> reader_;
  size_t field_;
  size_t depth_;
};

/// Makes `field` the member that the leading `keys` name, as far as those lead through structs. Returns how many do.
size_t NarrowToMember(RowReader::Field& field, std::span<const std::string> keys) {
  if (keys.empty() || field.type.id() != LogicalTypeId::STRUCT) return 0;
  const idx_t position = NumberOfElement(keys.front());
  RowReader::Field inner{ColumnIndex(position), StructType::GetChildType(field.type, position)};
  inner.index.SetType(inner.type);
  const size_t depth = NarrowToMember(inner, keys.subspan(1)) + 1;
  field.index.SetType(std::exchange(field.type, inner.type));
  field.index.AddChildIndex(std::move(inner.index));
  field.index.SetPushdownExtract();
  return depth;
}

class LakeSource final : public ColumnSource {
 public:
  LakeSource(ClientContext& context, const LamellaTableEntry& entry)
      : parquet_(context),
        table_(entry.shared_definition()),
        types_(entry.column_types()),
        compute_(HiddenColumnComputer(context, entry)) {}

  bool is_remote() const override { return FileSystem::IsRemoteFile(table_->lake); }

  Cursors OpenTogether(const Part& part, std::span<const ColumnRef> columns, IoContext& io) override {
    Cursors cursors(columns.size());
    std::vector<size_t> in_file;
    for (size_t i = 0; i < columns.size(); ++i) {
      const ColumnSchema& column = *table_->FindColumn(columns[i].id);
      if (column.role == ColumnRole::kExpression) {
        const std::vector<ColumnRef> sources(column.sources.begin(), column.sources.end());
        cursors[i] = std::make_unique<ComputedCursor>(*table_, column, OpenTogether(part, sources, io), compute_);
      } else if (const std::optional<size_t> position = PlaceInPartition(column.id)) {
        cursors[i] = std::make_unique<ConstantCursor>(part.info().tablet.partition.at(*position));
      } else if (part.meta(io)->FindColumn(column.id) != nullptr) {
        in_file.push_back(i);
      }
    }
    if (in_file.empty()) return cursors;
    const auto footer = parquet_.FooterOf(part.info().origin.value().file);
    std::vector<RowReader::Field> fields;
    std::vector<Kind> kinds;
    std::vector<size_t> depths(in_file.size());
    for (size_t i = 0; i < in_file.size(); ++i) {
      const RowReader::Field& field = fields.emplace_back(FieldOf(*footer, columns[in_file[i]], depths[i]));
      kinds.push_back(KindOf(field.cast ? field.cast->expression->GetReturnType() : field.type));
    }
    const auto reader = std::make_shared<SharedReader>(parquet_, footer, std::move(fields), kinds, io);
    for (size_t i = 0; i < in_file.size(); ++i)
      cursors[in_file[i]] = std::make_unique<FieldCursor>(reader, i, depths[i]);
    return cursors;
  }

  /// What a scan has loaded stays in DuckDB's cache of remote files.
  void Prefetch(const Part& part, std::span<const ColumnRef> columns, std::span<const uint32_t> granules,
                IoContext& io) override {
    if (granules.empty() || !ExternalFileCache::Get(parquet_.context()).IsEnabled()) return;
    const auto meta = part.meta(io);
    shared_ptr<const ParquetFooter> footer;
    vector<ColumnIndex> indexes;
    for (const ColumnRef column : columns) {
      if (meta->FindColumn(column.id) == nullptr || PlaceInPartition(column.id)) continue;
      if (!footer) footer = parquet_.FooterOf(part.info().origin.value().file);
      size_t depth = 0;
      indexes.push_back(FieldOf(*footer, column, depth).index);
    }
    if (!footer) return;
    ParquetScan scan(parquet_, *footer, std::move(indexes), nullptr);
    std::set<size_t> groups;
    for (const uint32_t granule : granules) groups.insert(footer->GroupOfRow(meta->FirstRow(granule)));
    for (const size_t group : groups) scan.Load(group);
    io.remote_requests += TakeS3FileRequests(parquet_.context());
  }

 private:
  std::optional<size_t> PlaceInPartition(ColumnId column) const {
    const auto found = std::ranges::find(table_->partition_key, column);
    return found == table_->partition_key.end() ? std::nullopt
                                                : std::optional<size_t>(found - table_->partition_key.begin());
  }

  RowReader::Field FieldOf(const ParquetFooter& footer, ColumnRef ref, size_t& depth) {
    const ColumnSchema& column = *table_->FindColumn(ref.id);
    const std::optional<idx_t> position = footer.FindColumn(column.name);
    if (!position) throw IoError(footer.file.path + " has lost its column " + column.name + " since it was indexed");
    RowReader::Field field{ColumnIndex(*position), footer.types[*position]};
    if (field.type == types_.at(ref.id) && field.type.GetAlias() == types_.at(ref.id).GetAlias()) {
      if (ref.path != nullptr) depth = NarrowToMember(field, ref.path->keys);
      return field;
    }
    const std::lock_guard lock(mutex_);
    const std::string zone = ZoneOfCasts(*table_, column);
    shared_ptr<ClientContext>& session = sessions_[zone];
    if (!session) session = MakeFixedSession(*parquet_.context().db, zone);
    parquet_.Blaming(footer.file, [&] {
      auto value = make_uniq<BoundReferenceExpression>(field.type, 0);
      field.cast = {.session = session,
                    .expression = BoundCastExpression::AddCastToType(*session, std::move(value), types_.at(ref.id)),
                    .is_repeatable = true};
    });
    return field;
  }

  const Parquet parquet_;
  const std::shared_ptr<const TableSchema> table_;
  const ColumnTypes types_;
  const ComputeColumn compute_;
  std::mutex mutex_;
  /// By time zone.
  std::map<std::string, shared_ptr<ClientContext>> sessions_;
};

}  // namespace

std::shared_ptr<ColumnSource> MakeLakeSource(ClientContext& context, const LamellaTableEntry& entry) {
  return std::make_shared<LakeSource>(context, entry);
}

}  // namespace lamella::adapter
