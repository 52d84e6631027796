#include "adapter/cluster/worker.h"

#include "adapter/catalog/catalog.h"
#include "adapter/catalog/transaction.h"
#include "adapter/cluster/cluster.h"
#include "adapter/cluster/fragment.h"
#include "adapter/cluster/placement.h"
#include "adapter/cluster/remote_scan.h"
#include "adapter/cluster/session.h"
#include "adapter/cluster/shared_pruning.h"
#include "adapter/cluster/task_report.h"
#include "adapter/errors.h"
#include "adapter/maintenance/explain.h"
#include "adapter/maintenance/job_function.h"
#include "adapter/maintenance/named_table.h"
#include "adapter/optimizer/plan_walk.h"
#include "adapter/optimizer/scan_hints.h"
#include "adapter/scan/delegated_scan.h"
#include "adapter/scan/scan_log.h"
#include "adapter/values.h"
#include "duckdb/main/database_manager.hpp"

namespace lamella::adapter {
namespace {

constexpr const char* kSlicesSetting = "lamella_slices";

JobPlan PlanOneBlob(std::function<std::string(ClientContext&)> compute) {
  return {{{"bytes", LogicalType::BLOB}}, [compute = std::move(compute)](ClientContext& context) {
            return ResultRows{{Value::BLOB_RAW(compute(context))}};
          }};
}

Catalog& DefaultLamellaCatalog(ClientContext& context) {
  Catalog& catalog = Catalog::GetCatalog(context, DatabaseManager::GetDefaultDatabase(context));
  if (!LamellaCatalog::Is(catalog)) throw BinderException("The default database is not Lamella's");
  return catalog;
}

/// Gives values in the engine's form, which Arrow carries without loss whatever their SQL type.
void PackValues(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
  Column column(KindOf(arguments.data[0].GetType()));
  AppendVector(arguments.data[0], arguments.size(), column);
  VectorFiller().Fill(column, result);
}

/// `lamella_fragment(fragment, slices)` runs a coordinator's fragment over some slices of its table: one task.
unique_ptr<LogicalOperator> BindFragment(ClientContext& context, TableFunctionBindInput& input, TableIndex index,
                                         vector<Identifier>& names) {
  if (input.inputs[0].IsNull() || input.inputs[1].IsNull()) throw BinderException("A fragment cannot be NULL");
  Fragment fragment = Guarded([&] {
    Fragment decoded = DecodeFragment(context, StringValue::Get(input.inputs[0]));
    decoded.scan->request->prune.within = DecodeSlices(StringValue::Get(input.inputs[1]), *decoded.scan->table);
    return decoded;
  });
  AddScanHints(fragment.plan);
  fragment.plan->ResolveOperatorTypes();
  vector<unique_ptr<Expression>> packed;
  for (const ColumnBinding binding : fragment.plan->GetColumnBindings()) {
    const LogicalType& type = fragment.plan->types[packed.size()];
    const ScalarFunction pack("lamella_pack", {type},
                              KindOf(type) == Kind::kBytes ? LogicalType::BLOB : LogicalType::BIGINT, PackValues);
    vector<unique_ptr<Expression>> argument;
    argument.push_back(make_uniq<BoundColumnRefExpression>(type, binding));
    names.emplace_back("c" + std::to_string(packed.size()));
    packed.push_back(make_uniq<BoundFunctionExpression>(BoundScalarFunction(pack), std::move(argument), nullptr));
  }
  auto projection = make_uniq<LogicalProjection>(index, std::move(packed));
  projection->AddChild(std::move(fragment.plan));
  return projection;
}

JobPlan PlanFragmentPruning(Binder& /*binder*/, const vector<Value>& arguments) {
  return PlanOneBlob([arguments](ClientContext& context) {
    const Fragment fragment = DecodeFragment(context, StringValue::Get(arguments[0]));
    const ScanRequest& request = *fragment.scan->request;
    return AnswerPruning(*request.table, ConditionOf(request), request.prune,
                         DecodeSlices(StringValue::Get(arguments[1]), *request.table));
  });
}

JobPlan PlanFragmentCounters(Binder& /*binder*/, const vector<Value>& /*arguments*/) {
  return PlanOneBlob([](ClientContext& context) {
    const ScanLog::Query query = ScanLog::Last(context);
    if (query.scans.size() != 1) throw InvalidInputException("The last query was no fragment");
    return EncodeTaskReport(query.scans.front().run->GetTotals());
  });
}

/// `lamella_warm_up_share(name, names)` fetches the metadata and point filters of the parts that fall to the worker
/// `name`, when the cluster consists of `names`.
JobPlan PlanShareWarmUp(Binder& binder, const vector<Value>& arguments) {
  std::vector<std::string> workers;
  for (const Value& name : ListValue::GetChildren(arguments[1])) workers.push_back(name.ToString());
  const size_t own = std::ranges::find(workers, arguments[0].ToString()) - workers.begin();
  if (own == workers.size()) throw BinderException("%s is not among the workers", arguments[0].ToString());
  Catalog& catalog = DefaultLamellaCatalog(binder.context);
  Job job = [=, &warm_up = catalog.Cast<LamellaCatalog>().database().warm_up(),
             snapshot = LamellaTransaction::Of(binder.context, catalog).View()](const MaintenanceOptions& options) {
    for (const auto& table : snapshot->tables) {
      const std::vector<Slices> shares = PlaceParts(*table, workers);
      for (const PartSlice& slice : shares[own]) warm_up.Add(table->parts[slice.part].part);
    }
    return ResultRows{{CountValue(warm_up.Wait(options.check_cancel).failed_parts)}};
  };
  return {{{"failed_parts", LogicalType::BIGINT}}, [job](ClientContext& /*context*/) { return job; }};
}

/// The slices of each task that would read what the first scan of `query` needs.
ResultRows SplitFirstScan(ClientContext& context, const std::string& query) {
  const auto plan = OptimizedPlanOf(context, query);
  ResultRows rows;
  AnyOperator(*plan, [&](LogicalOperator& op) {
    const ScanBindData* scan = ScanShownBy(op);
    if (scan != nullptr && !scan->request)
      throw BinderException("A table cannot be split while Lamella's optimizer is disabled");
    if (scan == nullptr || scan->number != 1) return false;
    const PruneResult pruned = ReportPruningOf(op, true);
    const Slices all = PlaceParts(*scan->table, std::array{std::string()}).front();
    for (const Slices& task : SplitShare(all, pruned.ranges, GranulesForOneTask(*scan->table))) {
      rows.push_back({Value::BLOB_RAW(EncodeSlices(task))});
    }
    return true;
  });
  return rows;
}

/// `lamella_split(table, query)` gives the tasks for a query of the form `SELECT … FROM table WHERE …`. A view gets one
/// task, with NULL for its slices: it may group or repeat rows, so its result is not the sum of its results for slices.
/// So does a lake, whose files each task would list anew.
JobPlan PlanSplit(Binder& binder, const vector<Value>& arguments) {
  auto relation = FindRelation(binder.context, QualifiedName::ParseComponents(arguments[0].ToString()),
                               OnEntryNotFound::THROW_EXCEPTION);
  const bool is_divisible = IsLamellaTable(*relation) && !relation->Cast<LamellaTableEntry>().definition().is_lake();
  ResultRows rows =
      is_divisible ? SplitFirstScan(binder.context, arguments[1].ToString()) : ResultRows{{Value(LogicalType::BLOB)}};
  return {{{"slices", LogicalType::BLOB}}, [rows = std::move(rows)](ClientContext& /*context*/) { return rows; }};
}

JobPlan PlanVersion(Binder& binder, const vector<Value>& /*arguments*/) {
  const Version version = LamellaTransaction::Of(binder.context, DefaultLamellaCatalog(binder.context)).View()->version;
  return {{{"version", LogicalType::BIGINT}},
          [=](ClientContext& /*context*/) { return ResultRows{{CountValue(version)}}; }};
}

/// The argument says whether workers are to write.
JobPlan PlanSessionExport(Binder& /*binder*/, const vector<Value>& arguments) {
  const SessionUse use = BooleanValue::Get(arguments[0]) ? SessionUse::kWriting : SessionUse::kReading;
  return {{{"session", LogicalType::VARCHAR}}, [use](ClientContext& context) {
            return ResultRows{{Value(EncodeSession(context, DefaultLamellaCatalog(context), use))}};
          }};
}

JobPlan PlanSettingsAdoption(Binder& /*binder*/, const vector<Value>& arguments) {
  return {{}, [session = StringValue::Get(arguments[0])](ClientContext& context) {
            AdoptSettings(context, session);
            return ResultRows();
          }};
}

JobPlan PlanTransactionJoining(Binder& /*binder*/, const vector<Value>& arguments) {
  return {{}, [session = StringValue::Get(arguments[0])](ClientContext& context) {
            JoinTransaction(context, DefaultLamellaCatalog(context), session);
            return ResultRows();
          }};
}

JobPlan PlanPartExport(Binder& /*binder*/, const vector<Value>& /*arguments*/) {
  return PlanOneBlob([](ClientContext& context) {
    return LamellaTransaction::Of(context, DefaultLamellaCatalog(context)).engine().ExportParts();
  });
}

JobPlan PlanShare(Binder& /*binder*/, const vector<Value>& arguments) {
  return {{}, [share = IntegerValue::Get(arguments[0])](ClientContext& context) {
            if (share < 0) throw InvalidInputException("The number of a share cannot be negative");
            LamellaTransaction::Of(context, DefaultLamellaCatalog(context)).engine().WriteAsShare(share);
            return ResultRows();
          }};
}

JobPlan PlanPartImport(Binder& /*binder*/, const vector<Value>& arguments) {
  return {{}, [exported = StringValue::Get(arguments[0])](ClientContext& context) {
            LamellaTransaction::Of(context, DefaultLamellaCatalog(context)).engine().ImportParts(exported);
            return ResultRows();
          }};
}

}  // namespace

void RegisterCluster(ExtensionLoader& loader) {
  const LogicalType blob = LogicalType::BLOB;
  const LogicalType text = LogicalType::VARCHAR;
  TableFunction fragment("lamella_fragment", {blob, blob}, nullptr);
  fragment.bind_operator = BindFragment;
  loader.RegisterFunction(std::move(fragment));
  RegisterJobFunction(loader, "lamella_fragment_pruning", {blob, blob}, PlanFragmentPruning);
  RegisterJobFunction(loader, "lamella_fragment_counters", {}, PlanFragmentCounters);
  RegisterJobFunction(loader, "lamella_warm_up_share", {text, LogicalType::LIST(text)}, PlanShareWarmUp);
  RegisterJobFunction(loader, "lamella_split", {text, text}, PlanSplit);
  RegisterJobFunction(loader, "lamella_snapshot", {}, PlanVersion);
  RegisterJobFunction(loader, "lamella_export_session", {LogicalType::BOOLEAN}, PlanSessionExport);
  RegisterJobFunction(loader, "lamella_adopt_settings", {text}, PlanSettingsAdoption);
  RegisterJobFunction(loader, "lamella_join_transaction", {text}, PlanTransactionJoining);
  RegisterJobFunction(loader, "lamella_write_as_share", {LogicalType::INTEGER}, PlanShare);
  RegisterJobFunction(loader, "lamella_export_parts", {}, PlanPartExport);
  RegisterJobFunction(loader, "lamella_import_parts", {blob}, PlanPartImport);
  DBConfig::GetConfig(loader.GetDatabaseInstance())
      .AddExtensionOption(kSlicesSetting, "Internal: the pieces of a table that a worker's task reads", blob);
}

void ApplySlices(ClientContext& context, LogicalOperator& plan) {
  Value slices;
  if (!context.TryGetCurrentSetting(kSlicesSetting, slices) || slices.IsNull()) return;
  AnyOperator(plan, [&](LogicalOperator& op) {
    ScanBindData* scan = ScanBindData::Of(op);
    if (scan != nullptr) scan->settings.prune.within = DecodeSlices(StringValue::Get(slices), *scan->table);
    return scan != nullptr;
  });
}

}  // namespace lamella::adapter
