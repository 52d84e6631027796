#include "adapter/lake/parquet.h"

#include "adapter/lake/listing.h"
#include "base/error.h"
#include "duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp"
#include "duckdb/main/query_profiler.hpp"
#include "duckdb/parallel/thread_context.hpp"
#include "duckdb/parser/tableref/table_function_ref.hpp"

namespace lamella::adapter {
namespace {

/// About what a parsed footer takes for one column of one row group.
constexpr uint64_t kChunkMetadataBytes = 1024;

unique_ptr<FunctionData> Bind(ClientContext& context, const TableFunction& function, Value files, const char* option,
                              bool value, vector<LogicalType>& types, vector<Identifier>& names) {
  vector<Value> inputs = {std::move(files)};
  named_argument_map_t options;
  options[Identifier(option)] = Value::BOOLEAN(value);
  vector<LogicalType> no_types;
  vector<Identifier> no_names;
  BoundTableFunction bound(function);
  const TableFunctionRef reference;
  TableFunctionBindInput input(inputs, options, no_types, no_names, nullptr, nullptr, bound, reference);
  const TableFunctionFileBindInput without_handle{.schema_only = true};
  input.multi_file_input = without_handle;
  return function.bind(context, input, types, names);
}

}  // namespace

optional_idx ParquetFooter::GetEstimatedCacheMemory() const {
  return kChunkMetadataBytes * first_rows.size() * (names.size() + 1);
}

std::optional<idx_t> ParquetFooter::FindColumn(const std::string& name) const {
  const auto found = positions.find(Identifier(name));
  return found == positions.end() ? std::nullopt : std::optional(found->second);
}

Parquet::Parquet(ClientContext& context) : context_(context) {
  auto& entry = Catalog::GetEntry<TableFunctionCatalogEntry>(
      context, QualifiedName(Identifier(SYSTEM_CATALOG), Identifier(DEFAULT_SCHEMA), Identifier("read_parquet")));
  vector<LogicalType> types;
  vector<Identifier> names;
  idle_call_ = Bind(context, *entry.functions.GetFunctionByOffset(0), Value::LIST(LogicalType::VARCHAR, {}),
                    "allow_empty", true, types, names);
}

const TableFunctionMultiFileWrapper& Parquet::reader() const {
  return static_cast<const TableFunctionMultiFileWrapper&>(*idle_call_->Cast<MultiFileBindData>().interface);
}

void Parquet::Blaming(const LakeFile& file, const std::function<void()>& read) const {
  try {
    read();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& thrown) {
    const ErrorData error(thrown);
    const ExceptionType type = error.Type();
    if (type == ExceptionType::INTERRUPT || type == ExceptionType::OUT_OF_MEMORY || type == ExceptionType::PERMISSION)
      throw;
    RequireUnchanged(context_, file);
    // What a damaged file causes must not close the database, as an internal error would.
    const bool is_plain = type == ExceptionType::CONVERSION || type == ExceptionType::INVALID_INPUT;
    const bool names_file = error.RawMessage().find(file.path) != std::string::npos;
    const std::string blame = names_file ? "" : "cannot read " + file.path + ": ";
    if (is_plain) error.Throw(blame);
    throw IoError(blame + error.RawMessage());
  }
}

shared_ptr<const ParquetFooter> Parquet::FooterOf(const LakeFile& file) const {
  ObjectCache& cache = ObjectCache::GetObjectCache(context_);
  const std::string key = ParquetFooter::ObjectType() + file.path;
  if (auto cached = cache.Get<ParquetFooter>(key); cached && cached->file == file) return cached;
  AwaitSettled(file);
  auto footer = make_shared_ptr<ParquetFooter>();
  footer->file = file;
  Blaming(file, [&] {
    // No setting of a session may change what a file holds.
    footer->bound = Bind(context_, reader().function, OpenInfoOf(file).ToValue(), "binary_as_string", false,
                         footer->types, footer->names);
  });
  RequireUnchanged(context_, file);
  for (idx_t position = 0; position < footer->names.size(); ++position)
    footer->positions.emplace(footer->names[position], position);
  footer->first_rows = {0};
  VisitRowGroups(*footer, [&](vector<PartitionStatistics>& groups) {
    for (const PartitionStatistics& group : groups)
      footer->first_rows.push_back(footer->first_rows.back() + group.count);
  });
  cache.Put(key, footer);
  return footer;
}

void Parquet::VisitRowGroups(const ParquetFooter& footer,
                             const std::function<void(vector<PartitionStatistics>&)>& use) const {
  Blaming(footer.file, [&] {
    // Asking makes the bound function refer to this connection, so a copy is asked.
    const unique_ptr<FunctionData> copy = footer.bound->Copy();
    const BoundTableFunction bound(reader().function);
    GetPartitionStatsInput input(bound, copy.get());
    vector<PartitionStatistics> groups = reader().function.get_partition_stats(context_, input);
    use(groups);
  });
}

ParquetScan::ParquetScan(const Parquet& parquet, const ParquetFooter& footer, vector<ColumnIndex> columns,
                         DeleteFilter* filter)
    : parquet_(parquet), footer_(footer) {
  parquet.Blaming(footer.file, [&] {
    const TableFunction& function = parquet.reader().function;
    TableFunctionInitInput input(footer.bound.get(), std::move(columns), {}, nullptr);
    const TableFunctionFileInitInput filtered{.deletion_filter = filter};
    input.multi_file_input = filtered;
    global_ = function.init_global(parquet.context(), input);
    ThreadContext thread(parquet.context());
    ExecutionContext execution(parquet.context(), thread, nullptr);
    local_ = function.init_local(execution, input, global_.get());
  });
}

void ParquetScan::Load(size_t group) {
  ClientContext& context = parquet_.context();
  parquet_.Blaming(footer_.file, [&] {
    const TableFunctionMultiFileSettings& steps = parquet_.reader().settings;
    TableFunctionInput input(footer_.bound.get(), local_.get(), global_.get());
    for (; claimed_ <= group; ++claimed_) steps.claim_batch(context, input);
    steps.prepare_batch(context, input);
    AsyncResult reads = steps.schedule_io(context, input);
    reads_late_ = reads.GetResultType() != AsyncResultType::BLOCKED;
    if (reads_late_) return;
    FileSystem::IsRemoteFile(footer_.file.path) ? reads.ExecuteTasksSynchronously(context)
                                                : reads.ExecuteTasksSynchronously();
  });
  RequireUnchanged(context, footer_.file);
}

void ParquetScan::Next(DataChunk& rows) {
  parquet_.Blaming(footer_.file, [&] {
    TableFunctionInput input(footer_.bound.get(), local_.get(), global_.get());
    rows.Reset();
    parquet_.reader().function.function(parquet_.context(), input, rows);
  });
  if (reads_late_) RequireUnchanged(parquet_.context(), footer_.file);
  if (rows.size() == 0) throw DamagedData::In(footer_.file.path, "a row group has fewer rows than its footer says");
}

uint64_t ParquetScan::TakeBytesRead() {
  OperatorMetrics metrics;
  TableFunctionGetMetricsInput input(parquet_.context(), footer_.bound.get(), local_.get(), global_.get(), metrics);
  parquet_.reader().function.get_metrics(input);
  return metrics.bytes_scanned;
}

}  // namespace lamella::adapter
