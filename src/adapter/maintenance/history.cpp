#include "adapter/maintenance/history.h"

#include <ranges>

#include "adapter/catalog/time_travel.h"
#include "adapter/catalog/transaction.h"
#include "adapter/maintenance/named_table.h"
#include "duckdb/planner/expression_binder/constant_binder.hpp"
#include "upkeep/storage_use.h"
#include "write/history.h"

namespace lamella::adapter {
namespace {

Value NamesOfTables(const std::vector<Table>& tables) {
  vector<Value> names;
  for (const Table& table : tables) {
    names.emplace_back(SameName(table.schema_name, kDefaultSchema) ? table.name : table.schema_name + "." + table.name);
  }
  return Value::LIST(LogicalType::VARCHAR, std::move(names));
}

ResultRows ListHistory(ClientContext& context) {
  ResultRows rows;
  IoContext io{.check_cancel = CancelCheckOf(context)};
  for (const Attached& attached : LamellaDatabases(context)) {
    lamella::Transaction& engine = LamellaTransaction::Of(context, attached->GetCatalog()).engine();
    for (const auto& [version, time, summary, tables, dropped] : ReadHistory(engine.database(), engine.base(), io)) {
      rows.push_back({CountValue(version), Value::TIMESTAMPTZ(timestamp_tz_t(time)),
                      StringUtil::Join(vector<string>(summary.statements.begin(), summary.statements.end()), ", "),
                      NamesOfTables(tables), CountValue(std::max(summary.rows_added, summary.rows_removed)),
                      CountValue(summary.rows_added), CountValue(summary.rows_removed),
                      attached->GetName().GetIdentifierName()});
    }
  }
  return rows;
}

ResultRows ListStorage(ClientContext& context) {
  ResultRows rows;
  IoContext io{.check_cancel = CancelCheckOf(context)};
  for (const Attached& attached : LamellaDatabases(context)) {
    Database& database = DatabaseOf(attached);
    const StorageUse use = MeasureStorage(database, io);
    const auto latest = database.LastSeen();
    rows.push_back({attached->GetName().GetIdentifierName(), CountValue(use.live_bytes), CountValue(use.waiting_bytes),
                    CountValue(use.log_bytes), CountValue(latest->version),
                    CountValue(OldestVersion(database, *latest, io)),
                    Value::INTERVAL(Interval::FromMicro(latest->history_retention))});
  }
  return rows;
}

/// In the session's time zone.
Value EvaluateConstant(ClientContext& context, const std::string& text) {
  auto parsed = ParseStoredExpression(context, text);
  const auto binder = Binder::CreateBinder(context);
  return ExpressionExecutor::EvaluateScalar(context, *ConstantBinder(*binder, context, "AT").Bind(parsed), true);
}

/// It takes the place of whichever table has the name now.
void PutBack(ClientContext& context, SchemaCatalogEntry& schema, const std::string& name, const Table& past,
             Version version) {
  lamella::Transaction& engine = LamellaTransaction::Of(context, schema.catalog).engine();
  const auto present = engine.View()->FindTable(schema.name.GetIdentifierName(), name);
  if (const auto same = engine.View()->FindTable(past.id); same && same != present) {
    throw CatalogException("The table that was %s at version %d is now called %s: rename it first", name, version,
                           same->name);
  }
  IoContext io{.check_cancel = CancelCheckOf(context)};
  engine.RestoreTable(version, past.id, schema.name.GetIdentifierName(), present ? present->name : past.name, io);
}

}  // namespace

JobPlan PlanAction(Binder& binder, const std::vector<std::string>& table, const dialect::Restore& action) {
  return {{}, [&schema = SchemaToModify(binder, table), name = table.back(), action](ClientContext& context) {
            const Value point = EvaluateConstant(context, action.point);
            const auto past = SnapshotAt(context, schema.catalog, BoundAtClause(Identifier(action.unit), point));
            auto& transaction = LamellaTransaction::Of(context, schema.catalog);
            const auto found = FindPastTable(*past, *transaction.View(), schema.name.GetIdentifierName(), name);
            if (!found) throw CatalogException("There was no table %s at version %d", name, past->version);
            PutBack(context, schema, name, *found, past->version);
            transaction.engine().NoteStatement("RESTORE TABLE");
            return ResultRows();
          }};
}

JobPlan PlanAction(Binder& binder, const std::vector<std::string>& table, const dialect::Undrop& /*action*/) {
  return {{}, [&schema = SchemaToModify(binder, table), name = table.back()](ClientContext& context) {
            lamella::Transaction& engine = LamellaTransaction::Of(context, schema.catalog).engine();
            if (engine.View()->FindTable(schema.name.GetIdentifierName(), name)) {
              throw CatalogException("A table named %s exists: rename it first, or use RESTORE TABLE", name);
            }
            IoContext io{.check_cancel = CancelCheckOf(context)};
            const std::vector<HistoryLine> history = ReadHistory(engine.database(), engine.base(), io);
            for (const HistoryLine& line : std::views::reverse(history)) {
              for (const Table& dropped : line.tables) {
                if (schema.name != dropped.schema_name || !SameName(dropped.name, name) ||
                    std::ranges::count(line.dropped_tables, dropped.id) == 0 || engine.View()->FindTable(dropped.id)) {
                  continue;
                }
                PutBack(context, schema, name, dropped, line.version - 1);
                engine.NoteStatement("UNDROP TABLE");
                return ResultRows();
              }
            }
            throw CatalogException("No table named %s was dropped since version %d, where the history starts", name,
                                   OldestVersion(engine.database(), engine.base(), io));
          }};
}

JobPlan PlanAction(Binder& binder, const std::vector<std::string>& /*table*/, const dialect::SetRetention& action) {
  const Identifier name =
      action.database.empty() ? DatabaseManager::GetDefaultDatabase(binder.context) : Identifier(action.database);
  Catalog& catalog = Catalog::GetCatalog(binder.context, name);
  if (!LamellaCatalog::Is(catalog)) throw BinderException("%s is not a Lamella database", name);
  WillModify(binder, catalog);
  // DuckDB would take '7' for seconds, and '3m' for minutes.
  if (StringUtil::Lower(action.interval).find_first_of("abcdefghijklnopqrstuvwxyz") == std::string::npos) {
    throw BinderException("history_retention needs a clear unit, as in '7 days'");
  }
  const std::chrono::microseconds retention(
      Interval::GetMicro(Value(action.interval).DefaultCastAs(LogicalType::INTERVAL).GetValue<interval_t>()));
  return {{}, [&catalog, retention](ClientContext& context) {
            if (!context.transaction.IsAutoCommit()) {
              throw BinderException("ALTER DATABASE cannot be rolled back, so it cannot run in a transaction");
            }
            IoContext io{.check_cancel = CancelCheckOf(context)};
            SetHistoryRetention(catalog.Cast<LamellaCatalog>().database(), retention, io);
            return ResultRows();
          }};
}

void RegisterHistory(ExtensionLoader& loader) {
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType count = LogicalType::BIGINT;
  RegisterJobFunction(loader, "lamella_history", {}, [=](Binder& /*binder*/, const vector<Value>& /*arguments*/) {
    return JobPlan{{{"version", count},
                    {"time", LogicalType::TIMESTAMP_TZ},
                    {"kind", text},
                    {"tables", LogicalType::LIST(text)},
                    {"rows", count},
                    {"rows_added", count},
                    {"rows_removed", count},
                    {"database", text}},
                   ListHistory};
  });
  RegisterJobFunction(loader, "lamella_storage", {}, [=](Binder& /*binder*/, const vector<Value>& /*arguments*/) {
    return JobPlan{{{"database", text},
                    {"live_bytes", count},
                    {"waiting_bytes", count},
                    {"log_bytes", count},
                    {"version", count},
                    {"oldest_version", count},
                    {"history_retention", LogicalType::INTERVAL}},
                   ListStorage};
  });
}

}  // namespace lamella::adapter
