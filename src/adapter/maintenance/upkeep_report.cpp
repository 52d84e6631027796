#include "adapter/maintenance/upkeep_report.h"

#include "adapter/catalog/catalog.h"
#include "adapter/catalog/notices.h"
#include "adapter/maintenance/job_function.h"
#include "duckdb/main/database_manager.hpp"

namespace lamella::adapter {
namespace {

struct ToldFailures : ClientContextState {
  std::mutex mutex;
  std::set<uint64_t> episodes;
};

struct StateText {
  const char* state;
  /// Null if the state says it all.
  const char* reason = nullptr;
};

StateText TextOfState(UpkeepStatus::State state) {
  using enum UpkeepStatus::State;
  switch (state) {
    case kRunning:
      return {"running"};
    case kQueued:
      return {"waiting", "for its turn"};
    case kResting:
      return {"waiting", "to be tried again"};
    case kStopped:
      return {"waiting", "for SYSTEM START MERGES"};
    case kPaused:
      return {"waiting", "for a statement that works on the table"};
    case kNotWritten:
      return {"waiting", "for this process to write to the table, or for SYSTEM START MERGES"};
    case kDisabled:
      return {"waiting", "for another process: this one is attached READ_ONLY or without BACKGROUND"};
    case kBehind:
      return {"behind", "writers are slowed: they merge, or wait for merges, before their commits return"};
    case kDamaged:
      return {"skipped", "the part is damaged: restore or drop it"};
    case kIdle:
      break;
  }
  return {"idle"};
}

/// NULL if empty. An error can quote a path or a server, whose bytes need not be UTF-8.
Value TextOrNull(std::string text) {
  if (text.empty()) return Value(LogicalType::VARCHAR);
  if (!Value::StringIsValid(text)) std::ranges::replace_if(text, [](unsigned char byte) { return byte > 127; }, '?');
  return Value(std::move(text));
}

Value TimeOrNull(std::optional<int64_t> micros) {
  return micros ? Value::TIMESTAMPTZ(timestamp_tz_t(*micros)) : Value(LogicalType::TIMESTAMP_TZ);
}

std::vector<Value> RowOfStatus(const std::string& database, const UpkeepStatus& status) {
  const StateText text = TextOfState(status.state);
  const UpkeepFailure failure = status.failure.value_or(UpkeepFailure());
  return {database,
          TextOrNull(status.table ? status.table->schema_name : ""),
          TextOrNull(status.table ? status.table->name : ""),
          std::string(NameOf(status.job.kind)),
          text.state,
          TextOrNull(text.reason != nullptr ? text.reason : ""),
          TimeOrNull(status.started),
          CountValue(failure.repeats),
          TimeOrNull(status.failure ? std::optional(failure.time) : std::nullopt),
          TextOrNull(failure.error),
          TextOrNull(status.job.damaged_part),
          TextOrNull(failure.file)};
}

ResultRows ListUpkeep(ClientContext& context) {
  ResultRows rows;
  for (const auto& attached : DatabaseManager::Get(context).GetDatabases(context)) {
    if (!LamellaCatalog::Is(attached->GetCatalog())) continue;
    for (const UpkeepStatus& status : attached->GetCatalog().Cast<LamellaCatalog>().database().background().Report()) {
      rows.push_back(RowOfStatus(attached->GetName().GetIdentifierName(), status));
    }
  }
  return rows;
}

std::string NoticeOfFailure(const UpkeepStatus& status, const UpkeepFailure& failure) {
  const std::string of_table = status.table ? " of table " + status.table->name : "";
  const std::string what =
      status.job.damaged_part.empty()
          ? "The background's " + std::string(NameOf(status.job.kind)) + of_table + " keeps failing"
          : "Merges" + of_table + " leave out the damaged part " + status.job.damaged_part;
  return TextOrNull(what + " (see lamella_upkeep()): " + failure.error).ToString();
}

}  // namespace

void NoticeLastingFailures(ClientContext& context, Background& background) {
  for (const UpkeepStatus& status : background.LastingFailures()) {
    const auto told = context.registered_state->GetOrCreate<ToldFailures>("lamella_told_failures");
    const std::scoped_lock lock(told->mutex);
    const UpkeepFailure& failure = status.failure.value();
    if (told->episodes.insert(failure.episode).second) Notices::Add(context, NoticeOfFailure(status, failure));
  }
}

void RegisterUpkeepReport(ExtensionLoader& loader) {
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType time = LogicalType::TIMESTAMP_TZ;
  const ResultColumns columns = {
      {"database", text},  {"schema_name", text}, {"table_name", text}, {"job", text},
      {"state", text},     {"reason", text},      {"started", time},    {"failures", LogicalType::BIGINT},
      {"failed_at", time}, {"error", text},       {"part", text},       {"path", text}};
  RegisterJobFunction(loader, "lamella_upkeep", {}, [=](Binder& /*binder*/, const vector<Value>& /*arguments*/) {
    return JobPlan{columns, ListUpkeep};
  });
}

}  // namespace lamella::adapter
