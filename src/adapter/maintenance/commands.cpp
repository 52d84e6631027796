#include "adapter/maintenance/commands.h"

#include "adapter/catalog/alter_table.h"
#include "adapter/catalog/notices.h"
#include "adapter/catalog/schema_editor.h"
#include "adapter/catalog/schema_entry.h"
#include "adapter/catalog/transaction.h"
#include "adapter/errors.h"
#include "adapter/lake/lake.h"
#include "adapter/maintenance/backup.h"
#include "adapter/maintenance/history.h"
#include "adapter/maintenance/job_function.h"
#include "adapter/maintenance/named_table.h"
#include "adapter/maintenance/whole_tables.h"
#include "adapter/values.h"
#include "adapter/write/existing_rows.h"
#include "dialect/command.h"
#include "dialect/lexer.h"
#include "duckdb/planner/operator/logical_vacuum.hpp"
#include "duckdb/planner/planner_extension.hpp"
#include "upkeep/vacuum.h"

namespace lamella::adapter {
namespace {

using Outcome = std::variant<ResultRows, Job>;
using PartWork = std::function<void(ClientContext&, const LamellaTableEntry&, const MaintenanceOptions&)>;

void WorkOnParts(ClientContext& context, const LamellaTableEntry& table, const PartWork& work,
                 MaintenanceOptions options) {
  options.compute = HiddenColumnComputer(context, table);
  work(context, table, options);
}

/// This runs after `client` has committed, when it has no transaction. So another connection looks the table up.
void WorkOnCommittedParts(ClientContext& client, LamellaSchemaEntry& schema, TableId id, const PartWork& work) {
  const Connection connection(*client.db);
  ClientContext& context = *connection.context;
  context.RunFunctionInTransaction([&] {
    const auto table = LamellaTransaction::Of(context, schema.catalog).View()->FindTable(id);
    if (!table) return;
    Guarded([&] { WorkOnParts(context, schema.EntryOf(context, *table), work, MaintenanceOptionsOf(client)); });
  });
}

/// Work on parts, such as OPTIMIZE, commits by itself and sees only committed rows. So if the transaction has changes
/// of its own, the work is put off until COMMIT.
Outcome Maintain(ClientContext& context, LamellaTableEntry& table, const PartWork& work) {
  auto& transaction = LamellaTransaction::Of(context, table.catalog);
  if (transaction.engine().HasChanges()) {
    transaction.AfterCommit([&context, &schema = table.schema.Cast<LamellaSchemaEntry>(), id = table.table_id(), work] {
      WorkOnCommittedParts(context, schema, id, work);
    });
    return {};
  }
  return [&context, &table, work](const MaintenanceOptions& options) {
    WorkOnParts(context, table, work, options);
    return ResultRows();
  };
}

/// A value that the key's type would round is refused: it would name another partition.
NullableScalar PartitionValue(ClientContext& context, const LamellaTableEntry& table, const std::string& text,
                              const LogicalType& type) {
  const auto expression = BindRowExpression(context, {{}, {}, table.schema}, text).expression;
  const Value written = ExpressionExecutor::EvaluateScalar(context, *expression, true);
  const Value value = written.CastAs(context, type, true);
  if (written.type().id() != LogicalTypeId::VARCHAR && !type.IsFloating() &&
      !Value::NotDistinctFrom(value.CastAs(context, written.type()), written)) {
    throw BinderException("%s is not a value of the partition key, which is of type %s", text, type.ToString());
  }
  return ToScalar(value);
}

/// Doris names the partition of January 2024 `p202401`, or `p20240101000000`. If the key is `date_trunc(unit, …)` and
/// `text` is such a name for that unit, this gives the period's start. Otherwise it gives `text`.
std::string StartOfNamedPeriod(const ColumnSchema& key, const std::string& text) {
  static const std::map<std::string, size_t> kDigits = {{"year", 4}, {"month", 6}, {"day", 8}, {"hour", 10}};
  const std::vector<dialect::Token> call = dialect::Tokenize(key.expression);
  const std::vector<dialect::Token> name = dialect::Tokenize(text);
  if (call.size() < 3 || !call[0].Is("date_trunc") || name.size() != 1) return text;
  const std::string written = name[0].Value();
  if (written.empty() || !StringUtil::CharacterIsAlpha(written.front())) return text;
  std::string digits = written.substr(written.find_last_not_of("0123456789") + 1);
  const std::string first_moment = "00000101000000";
  const auto unit = kDigits.find(call[2].Value());
  if (digits.size() != first_moment.size() && (unit == kDigits.end() || digits.size() != unit->second)) return text;
  digits += first_moment.substr(digits.size());
  return "strptime('" + digits + "', '%Y%m%d%H%M%S')";
}

std::vector<NullableScalar> PartitionOf(ClientContext& context, const LamellaTableEntry& table,
                                        const std::vector<std::string>& texts) {
  const std::vector<ColumnId>& key = table.definition().partition_key;
  if (key.empty() && !texts.empty()) throw BinderException("Table %s has no PARTITION BY", table.name);
  if (texts.size() != key.size()) {
    throw BinderException("A partition of table %s is named by %d values, not %d", table.name, key.size(),
                          texts.size());
  }
  std::vector<NullableScalar> values;
  for (size_t position = 0; position < key.size(); ++position) {
    const std::string text = StartOfNamedPeriod(*table.definition().FindColumn(key[position]), texts[position]);
    values.push_back(PartitionValue(context, table, text, table.TypeOf(key[position])));
  }
  return values;
}

/// Runs an action on one table.
class TableCommand {
 public:
  TableCommand(ClientContext& context, LamellaTableEntry& table) : context_(context), table_(table) {}

  Outcome operator()(const dialect::Optimize& action) const {
    if (is_lake()) return MaintainLake({.is_thorough = action.final});
    OptimizeScope scope{.final = action.final};
    if (!action.partition.empty()) scope.partition = PartitionOf(context_, table_, action.partition);
    return Maintain(
        context_, table_,
        [scope](ClientContext& /*context*/, const LamellaTableEntry& table, const MaintenanceOptions& options) {
          Optimize(DatabaseOf(table), table.table_id(), scope, options);
        });
  }

  Outcome operator()(const dialect::IndexFiles& action) const {
    return is_lake() ? MaintainLake({.share = {action.share, action.shares}}) : Outcome();
  }

  Outcome operator()(const dialect::CheckTable& /*action*/) const {
    return [&database = DatabaseOf(table_), table = table_.CurrentTable(context_)](const MaintenanceOptions& options) {
      ResultRows rows;
      for (const PartProblem& found : CheckTable(database, *table, options)) {
        rows.push_back({found.part, found.path, found.problem});
      }
      return rows;
    };
  }

  Outcome operator()(const dialect::SwitchMerges& action) const {
    if (action.on) {
      DatabaseOf(table_).background().Start(table_.table_id());
    } else {
      DatabaseOf(table_).background().Stop(table_.table_id());
    }
    return {};
  }

  Outcome operator()(const dialect::AddIndex& action) const {
    AlterTable(context_, table_, action);
    return action.build ? BuildIndexes(action.index.name) : Outcome();
  }

  Outcome operator()(const dialect::BuildIndex& action) const {
    if (!IndexesNamed(table_.definition(), action.name).empty()) return BuildIndexes(action.name);
    if (!action.if_exists) throw CatalogException("Table %s has no index \"%s\"", table_.name, action.name);
    return {};
  }

  Outcome operator()(const dialect::DropPartition& action) const {
    RequireOwnRows(table_, "DROP PARTITION");
    const size_t parts = engine().DropPartition(table_.table_id(), PartitionOf(context_, table_, action.values));
    if (parts == 0 && !action.if_exists) Notices::Add(context_, "Table " + table_.name + " has no such partition");
    return {};
  }

  Outcome operator()(const dialect::DropPart& action) const {
    RequireOwnRows(table_, "DROP PART");
    engine().DropPart(table_.table_id(), action.name);
    return {};
  }

  Outcome operator()(const dialect::ModifyTtl& action) const {
    AlterTable(context_, table_, action);
    return action.ttl.empty() || !action.materialize ? Outcome() : (*this)(dialect::MaterializeTtl());
  }

  Outcome operator()(const dialect::MaterializeTtl& /*action*/) const {
    return Maintain(context_, table_,
                    [](ClientContext& /*context*/, const LamellaTableEntry& table, const MaintenanceOptions& options) {
                      MaterializeTtl(DatabaseOf(table), table.table_id(), options);
                    });
  }

  Outcome operator()(const dialect::ModifySortKey& action) const { return AsJob(ChangeKey(context_, table_, action)); }
  Outcome operator()(const dialect::ModifyPartitionKey& action) const {
    return AsJob(ChangeKey(context_, table_, action));
  }

  /// The other actions change only the definition, or are planned without this class.
  template <class Action>
  Outcome operator()(const Action& action) const {
    if constexpr (requires { AlterTable(context_, table_, action); }) AlterTable(context_, table_, action);
    return {};
  }

 private:
  lamella::Transaction& engine() const { return LamellaTransaction::Of(context_, table_.catalog).engine(); }

  static Outcome AsJob(const Rewriting& rewrite) {
    if (!rewrite) return {};
    return [rewrite](const MaintenanceOptions& options) {
      rewrite(options);
      return ResultRows();
    };
  }

  bool is_lake() const { return table_.definition().is_lake(); }

  Outcome MaintainLake(const LakeWork& work) const {
    return Maintain(context_, table_,
                    [work](ClientContext& context, const LamellaTableEntry& table, const MaintenanceOptions& options) {
                      TendLake(context, table, work, options);
                    });
  }

  Outcome BuildIndexes(const std::string& name) const {
    if (is_lake()) return MaintainLake({.index = name});
    return Maintain(
        context_, table_,
        [name](ClientContext& /*context*/, const LamellaTableEntry& table, const MaintenanceOptions& options) {
          for (const IndexId index : IndexesNamed(table.definition(), name)) {
            BuildIndex(DatabaseOf(table), table.table_id(), index, options);
          }
        });
  }

  ClientContext& context_;
  LamellaTableEntry& table_;
};

JobPlan PlanNothing() {
  return {{}, [](ClientContext& /*context*/) { return ResultRows(); }};
}

JobPlan PlanSwitchAllMerges(bool on) {
  return {{}, [on](ClientContext& context) {
            for (const Attached& attached : LamellaDatabases(context)) {
              if (on) {
                DatabaseOf(attached).background().Start();
              } else {
                DatabaseOf(attached).background().Stop();
              }
            }
            return ResultRows();
          }};
}

/// Cleans the database of the table, or the default one. If that is not Lamella's, it cleans all that can be written.
JobPlan PlanVacuum(Binder& binder, optional_ptr<CatalogEntry> table) {
  Catalog& named = table ? table->ParentCatalog()
                         : Catalog::GetCatalog(binder.context, DatabaseManager::GetDefaultDatabase(binder.context));
  std::vector<Attached> databases;
  if (LamellaCatalog::Is(named)) {
    WillModify(binder, named);
    databases.push_back(named.GetAttached().shared_from_this());
  } else if (!table) {
    databases = LamellaDatabases(binder.context);
    std::erase_if(databases, [](const Attached& attached) { return attached->IsReadOnly(); });
  }
  if (databases.empty()) return PlanNothing();
  Job job = [databases](const MaintenanceOptions& options) {
    int64_t files = 0;
    int64_t bytes = 0;
    for (const Attached& attached : databases) {
      const VacuumResult removed = Vacuum(DatabaseOf(attached), std::nullopt, options.check_cancel);
      files += static_cast<int64_t>(removed.files);
      bytes += static_cast<int64_t>(removed.bytes);
    }
    return ResultRows{{Value::BIGINT(files), Value::BIGINT(bytes)}};
  };
  return {{{"files_removed", LogicalType::BIGINT}, {"bytes_removed", LogicalType::BIGINT}},
          [job](ClientContext& /*context*/) { return job; }};
}

JobPlan PlanWarmUp(Binder& binder, const vector<Value>& /*arguments*/) {
  Job job = [databases = LamellaDatabases(binder.context)](const MaintenanceOptions& options) {
    ResultRows rows;
    for (const Attached& attached : databases) {
      IoContext io;
      DatabaseOf(attached).Latest(io);
      DatabaseOf(attached).StartWarmUp();
      const WarmUp::Totals totals = DatabaseOf(attached).warm_up().Wait(options.check_cancel);
      rows.push_back({attached->GetName().GetIdentifierName(), CountValue(totals.parts), CountValue(totals.bytes),
                      CountValue(totals.remote_requests), CountValue(totals.failed_parts)});
    }
    return rows;
  };
  const LogicalType count = LogicalType::BIGINT;
  return {{{"database", LogicalType::VARCHAR},
           {"parts", count},
           {"bytes", count},
           {"remote_requests", count},
           {"failed_parts", count}},
          [job](ClientContext& /*context*/) { return job; }};
}

JobPlan PlanTableCommand(Binder& binder, LamellaTableEntry& table, const dialect::Command& command) {
  JobPlan plan;
  if (std::holds_alternative<dialect::CheckTable>(command.action)) {
    plan.columns = {{"part", LogicalType::VARCHAR}, {"path", LogicalType::VARCHAR}, {"problem", LogicalType::VARCHAR}};
  } else if (!std::holds_alternative<dialect::SwitchMerges>(command.action)) {
    WillModify(binder, table.catalog);
  }
  plan.start = [&table, command](ClientContext& context) {
    Outcome outcome = std::visit(TableCommand(context, table), command.action);
    for (const std::string& notice : command.notices) Notices::Add(context, notice);
    return outcome;
  };
  return plan;
}

JobPlan PlanCommand(Binder& binder, const vector<Value>& arguments) {
  const dialect::Command command = dialect::ParseCommand(arguments[0].ToString());
  if (const auto* backup = std::get_if<dialect::Backup>(&command.action)) return PlanBackup(binder, *backup);
  const auto plan_action = [&](const auto& action) -> std::optional<JobPlan> {
    if constexpr (requires { PlanAction(binder, command.table, action); })
      return PlanAction(binder, command.table, action);
    return std::nullopt;
  };
  if (std::optional<JobPlan> plan = std::visit(plan_action, command.action)) return std::move(*plan);
  optional_ptr<CatalogEntry> entry;
  if (!command.table.empty()) {
    entry = FindRelation(binder.context, PathOf(command.table),
                         command.if_table_exists ? OnEntryNotFound::RETURN_NULL : OnEntryNotFound::THROW_EXCEPTION);
    if (!entry) return PlanNothing();
  }
  if (std::holds_alternative<dialect::Vacuum>(command.action)) return PlanVacuum(binder, entry);
  if (!entry) return PlanSwitchAllMerges(std::get<dialect::SwitchMerges>(command.action).on);
  if (std::holds_alternative<dialect::ShowCreateTable>(command.action)) {
    return {{{"statement", LogicalType::VARCHAR}},
            [sql = entry->ToSQL()](ClientContext& /*context*/) { return ResultRows{{Value(sql)}}; }};
  }
  return PlanTableCommand(binder, RequireLamellaTable(*entry), command);
}

/// Each part has its statistics from the start, so ANALYZE has nothing to do.
void SkipAnalyze(PlannerExtensionInput& /*input*/, BoundStatement& statement) {
  if (!statement.plan || statement.plan->type != LogicalOperatorType::LOGICAL_VACUUM) return;
  auto& analyze = statement.plan->Cast<LogicalVacuum>();
  if (!analyze.HasTable() || !IsLamellaTable(analyze.GetTable())) return;
  statement.plan = make_uniq<LogicalVacuum>(make_uniq<VacuumInfo>(analyze.GetInfo().options));
}

}  // namespace

void RegisterCommands(ExtensionLoader& loader) {
  PlannerExtension analyze;
  analyze.post_bind_function = SkipAnalyze;
  PlannerExtension::Register(DBConfig::GetConfig(loader.GetDatabaseInstance()), std::move(analyze));
  RegisterHistory(loader);
  RegisterJobFunction(loader, dialect::kCommandFunction, {LogicalType::VARCHAR}, PlanCommand);
  RegisterJobFunction(loader, "lamella_warm_up", {}, PlanWarmUp);
}

}  // namespace lamella::adapter
