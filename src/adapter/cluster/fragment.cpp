#include "adapter/cluster/fragment.h"

#include "adapter/maintenance/named_table.h"
#include "adapter/scan/request.h"
#include "adapter/scan/taken_filters.h"
#include "adapter/values.h"
#include "base/hash.h"
#include "duckdb/common/serializer/binary_deserializer.hpp"
#include "duckdb/common/serializer/binary_serializer.hpp"
#include "duckdb/common/serializer/memory_stream.hpp"
#include "duckdb/planner/operator/logical_empty_result.hpp"
#include "predicate/key_codec.h"

namespace lamella::adapter {
namespace {

/// Goes into the checksum, so that a worker with another release refuses the fragment.
constexpr std::string_view kFragmentVersion = LAMELLA_VERSION;

uint64_t ChecksumOfFragment(std::string_view body) { return HashBytes(body) ^ HashBytes(kFragmentVersion); }

template <class T>
void WriteSerialized(ByteWriter& out, const T& object) {
  MemoryStream stream;
  SerializationOptions options;
  options.storage_compatibility = StorageCompatibility::Latest();
  BinarySerializer::Serialize(object, stream, options);
  out.String({const_char_ptr_cast(stream.GetData()), stream.GetPosition()});
}

template <class T>
unique_ptr<T> ReadSerialized(ClientContext& context, ByteReader& in) {
  std::string bytes(in.String());
  MemoryStream stream(data_ptr_cast(bytes.data()), bytes.size());
  bound_parameter_map_t parameters;
  return BinaryDeserializer::Deserialize<T>(stream, context, parameters);
}

/// Writes the operators from `top` down. The scan at the bottom refuses to be serialized, so an empty result with its
/// columns takes its place meanwhile, and `DecodeFragment` swaps a scan back in.
void WriteChain(ByteWriter& out, unique_ptr<LogicalOperator>& top, LogicalGet& get) {
  get.ResolveOperatorTypes();
  auto scan = std::exchange(BottomOf(top), make_uniq<LogicalEmptyResult>(get.types, get.GetColumnBindings()));
  try {
    WriteSerialized(out, *top);
  } catch (...) {
    BottomOf(top) = std::move(scan);
    throw;
  }
  BottomOf(top) = std::move(scan);
}

void WriteSteps(ByteWriter& out, const PrewherePlan& plan) {
  const auto write_list = [&](const auto& numbers) {
    out.Varint(numbers.size());
    for (const uint64_t number : numbers) out.Varint(number);
  };
  write_list(plan.above);
  out.Varint(plan.steps.size());
  for (const Step& step : plan.steps) {
    write_list(step.conjuncts);
    write_list(step.new_columns);
    out.Fixed(std::array{step.bytes_per_row, step.survivors, step.score});
    out.Fixed(step.pinned);
  }
}

PrewherePlan ReadSteps(ByteReader& in) {
  const auto read_list = [&](auto& numbers) {
    numbers.resize(in.Count());
    for (auto& number : numbers) number = in.Varint();
  };
  PrewherePlan plan;
  read_list(plan.above);
  plan.steps.resize(in.Count());
  for (Step& step : plan.steps) {
    read_list(step.conjuncts);
    read_list(step.new_columns);
    for (double* figure : {&step.bytes_per_row, &step.survivors, &step.score}) *figure = in.Fixed<double>();
    step.pinned = in.Fixed<bool>();
  }
  return plan;
}

void WriteGroups(ByteWriter& out, const std::vector<GroupOutput>& groups) {
  out.Varint(groups.size());
  for (const GroupOutput& output : groups) {
    out.Fixed(output.role);
    out.Fixed(output.steps);
    if (output.expression) WriteSerialized(out, *output.expression);
  }
}

std::vector<GroupOutput> ReadGroups(ClientContext& context, ByteReader& in) {
  std::vector<GroupOutput> groups(in.Count());
  for (GroupOutput& output : groups) {
    output.role = in.Fixed<GroupColumn::Role>();
    output.steps = in.Fixed<GroupColumn::Steps>();
    if (output.role != GroupColumn::Role::kRows) output.expression = ReadSerialized<Expression>(context, in);
  }
  return groups;
}

/// Reads what `EncodeOperators` writes before the steps. The filters come as DuckDB's expressions, and are translated
/// into conditions again here.
unique_ptr<LogicalGet> ReadScan(ClientContext& context, ByteReader& in) {
  const vector<Identifier> path = {Identifier(in.String()), Identifier(in.String())};
  LamellaTableEntry& entry = RequireLamellaTable(*FindRelation(context, path, OnEntryNotFound::THROW_EXCEPTION));
  if (entry.table_id() != in.Varint()) throw CatalogException("The worker has another table named %s", entry.name);
  unique_ptr<FunctionData> bind_data;
  const TableFunction function = entry.GetScanFunction(context, bind_data);
  auto& scan = bind_data->Cast<ScanBindData>();
  PruneOptions& prune = scan.settings.prune;
  for (bool* flag : {&scan.final, &prune.use_primary_key, &prune.use_skip_indexes, &prune.use_point_index}) {
    *flag = in.Fixed<bool>();
  }
  for (size_t count = in.Count(); count > 0; --count) {
    auto path = ReadSerialized<Expression>(context, in);
    scan.columns.UsePaths(context, path);
  }
  if (in.Varint() != scan.columns.size()) throw CatalogException("The worker finds other columns in %s", entry.name);
  for (size_t count = in.Count(); count > 0; --count) {
    const auto mark = in.Fixed<WrittenMark>();
    scan.filters.push_back(MakeTakenFilter(context, scan, ReadSerialized<Expression>(context, in), mark));
  }
  vector<LogicalType> types;
  vector<Identifier> names;
  for (const ColumnDefinition& column : scan.entry.GetColumns().Logical()) {
    types.push_back(column.Type());
    names.push_back(column.Name());
  }
  auto get = make_uniq<LogicalGet>(TableIndex(in.Varint()), BoundTableFunction(function), std::move(bind_data), types,
                                   names, function.get_virtual_columns(context, nullptr));
  scan.columns.Offer(*get);
  for (size_t count = in.Count(); count > 0; --count) get->AddColumnId(in.Varint());
  return get;
}

/// A filter that was not complete stays in the list, unused, so that the steps' positions of conjuncts still hold.
void ReadJoinFilters(ByteReader& in, ScanRequest& request) {
  while (!in.done()) {
    const auto column = static_cast<ColumnId>(in.Varint());
    const Kind kind = request.KindOf(column);
    const auto filter =
        std::make_shared<RuntimeFilter>(RuntimeFilter::Spec{.column = column, .kind = kind}, RuntimeFilterSettings());
    if (in.Fixed<bool>()) filter->Adopt(ReadKeyCondition(in, column, kind));
    request.conjuncts.push_back(JoinConjunct(*request.table->schema, filter));
  }
}

}  // namespace

unique_ptr<LogicalOperator>& BottomOf(unique_ptr<LogicalOperator>& chain) {
  return chain->children.empty() ? chain : BottomOf(chain->children[0]);
}

std::string EncodeOperators(unique_ptr<LogicalOperator>& top, LogicalGet& get) {
  const auto& scan = get.bind_data->Cast<ScanBindData>();
  std::string bytes;
  ByteWriter out(bytes);
  out.String(scan.table->schema_name);
  out.String(scan.table->name);
  out.Varint(scan.table->id);
  const PruneOptions& prune = scan.settings.prune;
  for (const bool flag : {scan.final, prune.use_primary_key, prune.use_skip_indexes, prune.use_point_index})
    out.Fixed(flag);
  const std::vector<const Expression*> paths = scan.columns.Replaced();
  out.Varint(paths.size());
  for (const Expression* path : paths) WriteSerialized(out, *path);
  out.Varint(scan.columns.size());
  out.Varint(scan.filters.size());
  for (const TakenFilter& filter : scan.filters) {
    out.Fixed(filter.mark);
    WriteSerialized(out, *filter.expression);
  }
  out.Varint(get.table_index.index);
  out.Varint(get.GetColumnIds().size());
  for (const ColumnIndex& column : get.GetColumnIds()) out.Varint(column.GetPrimaryIndex());
  WriteSteps(out, scan.request->plan);
  WriteGroups(out, scan.groups);
  WriteChain(out, top, get);
  return bytes;
}

std::string EncodeFragment(std::string_view operators, const ScanRequest& request) {
  std::string bytes(operators);
  ByteWriter out(bytes);
  for (const Conjunct& conjunct : request.conjuncts) {
    if (!conjunct.filter) continue;
    const RuntimeFilter::Result* result = conjunct.filter->result();
    out.Varint(conjunct.filter->spec().column);
    out.Fixed(result != nullptr);
    if (result != nullptr) WriteKeyCondition(out, result->condition);
  }
  out.Fixed(ChecksumOfFragment(bytes));
  return bytes;
}

Fragment DecodeFragment(ClientContext& context, std::string_view encoded) {
  const std::string_view body = encoded.substr(0, encoded.size() - std::min(encoded.size(), sizeof(uint64_t)));
  if (body.empty() || ChecksumOfFragment(body) != ByteReader(encoded.substr(body.size())).Fixed<uint64_t>()) {
    throw InvalidInputException("This is no fragment of Lamella %s: every machine needs the same release",
                                std::string(kFragmentVersion));
  }
  ByteReader in(body);
  unique_ptr<LogicalGet> get = ReadScan(context, in);
  auto& scan = get->bind_data->Cast<ScanBindData>();
  scan.request = std::make_shared<ScanRequest>(MakeRequest(context, scan, get->GetColumnIds()));
  scan.request->plan = ReadSteps(in);
  scan.groups = ReadGroups(context, in);
  if (!scan.groups.empty()) {
    RequestGroups(context, scan.columns, scan.groups, *scan.request);
    OfferGroups(scan.groups, *get);
  }
  auto plan = ReadSerialized<LogicalOperator>(context, in);
  BottomOf(plan) = std::move(get);
  ReadJoinFilters(in, *scan.request);
  return {std::move(plan), &scan};
}

}  // namespace lamella::adapter
