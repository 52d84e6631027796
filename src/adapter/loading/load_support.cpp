#include "adapter/catalog/notes.h"
#include "adapter/catalog/transaction.h"
#include "adapter/lake/lake.h"
#include "adapter/lake/lake_columns.h"
#include "adapter/loading/functions.h"
#include "adapter/maintenance/job_function.h"
#include "adapter/maintenance/named_table.h"

namespace lamella::adapter {
namespace {

/// A loaded file is a token of its table that starts with this, and covers no partition.
constexpr std::string_view kFileTokenMark =
    "\x01"
    "file ";
constexpr int64_t kFetchedBytes = int64_t{16} << 20;

const LamellaTableEntry& TableNamed(Binder& binder, const Value& name) {
  const auto path = QualifiedName::ParseComponents(name.ToString());
  return RequireLamellaTable(*FindRelation(binder.context, path, OnEntryNotFound::THROW_EXCEPTION));
}

/// `lamella_load_columns(table)`: the columns that an INSERT can give.
JobPlan PlanColumns(Binder& binder, const vector<Value>& arguments) {
  const LamellaTableEntry& entry = TableNamed(binder, arguments[0]);
  RequireOwnRows(entry, "A load");
  ResultRows rows;
  for (const ColumnSchema* column : VisibleColumns(entry.definition())) {
    if (column->role != ColumnRole::kOrdinary) continue;
    rows.push_back({column->name, column->sql_type, ZoneOfCasts(entry.definition(), *column),
                    Value::BOOLEAN(!column->not_null), column->expression,
                    Value::BOOLEAN(column->notes.contains(kComputedDefaultNote))});
  }
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType truth = LogicalType::BOOLEAN;
  return {{{"name", text},
           {"type", text},
           {"zone", text},
           {"nullable", truth},
           {"default", text},
           {"reads_columns", truth}},
          [rows](ClientContext& /*context*/) { return rows; }};
}

/// `lamella_loaded_files(table)`: what `lamella_remember_files` was given.
JobPlan PlanLoadedFiles(Binder& binder, const vector<Value>& arguments) {
  return {{{"file", LogicalType::VARCHAR}}, [&entry = TableNamed(binder, arguments[0])](ClientContext& context) {
            ResultRows rows;
            const auto table = entry.CurrentTable(context);
            for (auto token = table->tokens.LowerBound(std::string(kFileTokenMark));
                 token != table->tokens.end() && token->first.starts_with(kFileTokenMark); ++token) {
              rows.push_back({token->first.substr(kFileTokenMark.size())});
            }
            return rows;
          }};
}

/// `lamella_remember_files(table, texts)`. Two transactions that remember the same text conflict.
JobPlan PlanRemembering(Binder& binder, const vector<Value>& arguments) {
  const LamellaTableEntry& entry = TableNamed(binder, arguments[0]);
  binder.GetStatementProperties().RegisterDBModify(entry.catalog, binder.context,
                                                   DatabaseModificationType::INSERT_DATA);
  return {{}, [&entry, files = ListValue::GetChildren(arguments[1])](ClientContext& context) {
            lamella::Transaction& engine = LamellaTransaction::Of(context, entry.catalog).engine();
            for (const Value& file : files)
              engine.PutToken(entry.table_id(), std::string(kFileTokenMark) + file.ToString(), {});
            return ResultRows();
          }};
}

/// `lamella_fetch(from, to)` copies a file, in bounded memory.
JobPlan PlanFetch(Binder& /*binder*/, const vector<Value>& arguments) {
  return {{}, [arguments](ClientContext& context) {
            FileSystem& files = FileSystem::GetFileSystem(context);
            const auto from = files.OpenFile(arguments[0].ToString(), FileFlags::FILE_FLAGS_READ);
            const auto to = files.OpenFile(arguments[1].ToString(),
                                           FileFlags::FILE_FLAGS_WRITE | FileFlags::FILE_FLAGS_FILE_CREATE_NEW);
            std::string piece(std::min<idx_t>(kFetchedBytes, from->GetFileSize()), '\0');
            while (const int64_t count = from->Read(piece.data(), piece.size())) to->Write(piece.data(), count);
            to->Close();
            return ResultRows();
          }};
}

}  // namespace

void RegisterLoadSupport(ExtensionLoader& loader) {
  const LogicalType text = LogicalType::VARCHAR;
  RegisterJobFunction(loader, "lamella_load_columns", {text}, PlanColumns);
  RegisterJobFunction(loader, "lamella_loaded_files", {text}, PlanLoadedFiles);
  RegisterJobFunction(loader, "lamella_remember_files", {text, LogicalType::LIST(text)}, PlanRemembering);
  RegisterJobFunction(loader, "lamella_fetch", {text, text}, PlanFetch);
}

}  // namespace lamella::adapter
