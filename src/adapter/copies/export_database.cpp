#include "adapter/copies/export_database.h"

#include "adapter/catalog/expression_settings.h"
#include "adapter/catalog/table_entry.h"
#include "adapter/copies/exact_text.h"
#include "adapter/copies/file_types.h"
#include "adapter/copies/line_gauge.h"
#include "adapter/copies/schema_script.h"
#include "adapter/functions/instant.h"
#include "dialect/lexer.h"
#include "duckdb/common/file_system.hpp"
#include "duckdb/execution/operator/persistent/physical_export.hpp"
#include "duckdb/parser/statement/copy_statement.hpp"
#include "duckdb/parser/statement/select_statement.hpp"
#include "duckdb/planner/operator/logical_export.hpp"
#include "duckdb/planner/operator/logical_extension_operator.hpp"

namespace lamella::adapter {
namespace {

/// One table's statement in `load.sql`. Its options are known only once its files are written.
struct TableLoad {
  /// `COPY t FROM 'file'`.
  std::string head;
  LineGauge lines;
};

struct Scripts {
  std::string schema;
  std::vector<TableLoad> loads;
};

void WriteScript(FileSystem& files, const std::string& path, std::string text) {
  const auto file = files.OpenFile(path, FileFlags::FILE_FLAGS_WRITE | FileFlags::FILE_FLAGS_FILE_CREATE_NEW);
  files.Write(*file, text.data(), static_cast<int64_t>(text.size()));
  file->Close();
}

/// Runs the copies below it, as DuckDB's operator does, and then writes our scripts in place of its own.
class PhysicalScriptExport : public PhysicalExport {
 public:
  PhysicalScriptExport(PhysicalPlan& plan, LogicalExport& native, Scripts scripts)
      : PhysicalExport(plan, {LogicalType::BOOLEAN}, native.function, std::move(native.copy_info), 0,
                       std::move(native.exported_tables)),
        scripts_(std::move(scripts)) {}

  SourceResultType GetDataInternal(ExecutionContext& context, DataChunk& /*chunk*/,
                                   OperatorSourceInput& /*input*/) const override {
    std::string load_script;
    for (const TableLoad& load : scripts_.loads) {
      const unique_ptr<CopyInfo> reading = info->Copy();
      load.lines.AllowFor(*reading);
      load_script += load.head + reading->CopyOptionsToString() + ";\n";
    }
    FileSystem& files = FileSystem::GetFileSystem(context.client);
    WriteScript(files, files.JoinPath(info->file_path, "schema.sql"), scripts_.schema);
    WriteScript(files, files.JoinPath(info->file_path, "load.sql"), std::move(load_script));
    return SourceResultType::FINISHED;
  }

 private:
  Scripts scripts_;
};

class LogicalScriptExport : public LogicalExtensionOperator {
 public:
  LogicalScriptExport(unique_ptr<LogicalOperator> native, Scripts scripts)
      : native_(std::move(native)), scripts_(std::move(scripts)) {}

  string GetName() const override { return "LAMELLA_EXPORT"; }
  bool SupportSerialization() const override { return false; }

  PhysicalOperator& CreatePlan(ClientContext& /*context*/, PhysicalPlanGenerator& planner) override {
    auto& result = planner.Make<PhysicalScriptExport>(native_->Cast<LogicalExport>(), std::move(scripts_));
    if (!children.empty()) result.children.push_back(planner.CreatePlan(*children[0]));
    return result;
  }

 protected:
  void ResolveTypes() override { types = {LogicalType::BOOLEAN}; }

 private:
  unique_ptr<LogicalOperator> native_;
  Scripts scripts_;
};

/// What a table's file holds of one column.
std::string WrittenColumnSql(const std::string& column, const LogicalType& type, const std::string& format,
                             bool exact) {
  if (exact && NeedsExactText(type, format)) return std::string(kExactTextFunction) + "(" + column + ")";
  if (type.id() == LogicalTypeId::VARIANT && format == "parquet") {
    // Parquet's variant has no interval, for one. Such a value is text in this file, and whole in the exact one.
    return "CASE WHEN TRY(variant_to_parquet_variant(" + column + ")) IS NULL THEN " + column +
           "::VARCHAR::VARIANT ELSE " + column + " END";
  }
  const std::string written = TypeToText(TypeInFile(type, format));
  return written == TypeToText(type) ? column : "CAST(" + column + " AS " + written + ")";
}

class Exporter {
 public:
  /// `written` has the options as the user gave them, and `reading` those that are to read the files back.
  Exporter(Binder& binder, const CopyInfo& written, const CopyInfo& reading)
      : binder_(binder), written_(written), reading_(reading) {}

  void Add(const LamellaTableEntry& table, const std::string& path) {
    std::vector<const ColumnSchema*> columns = VisibleColumns(table.definition());
    std::erase_if(columns, [](const ColumnSchema* column) { return column->role == ColumnRole::kAlias; });
    TableLoad& load = loads_.emplace_back();
    AddCopy(table, columns, path, false);
    if (std::ranges::any_of(columns, [&](const ColumnSchema* column) {
          return NeedsExactText(table.TypeOf(column->id), reading_.format);
        })) {
      AddCopy(table, columns, ExactFileOf(path), true);
      load.head.append(kExactFileRemark) += '\n';
    }

    load.head += "COPY " + NameInScript(table);
    if (std::ranges::count(columns, ColumnRole::kMaterialized, &ColumnSchema::role) > 0) {
      std::vector<std::string> names;
      for (const ColumnSchema* column : columns) names.push_back(dialect::QuoteName(column->name));
      load.head += " (" + dialect::Join(names) + ")";
    }
    load.head += " FROM " + dialect::QuoteString(path);
  }

  const std::vector<TableLoad>& loads() const { return loads_; }
  /// Null if there is no table.
  unique_ptr<LogicalOperator> TakeCopies() { return binder_.UnionOperators(std::move(copies_)); }

 private:
  void AddCopy(const LamellaTableEntry& table, const std::vector<const ColumnSchema*>& columns, const std::string& path,
               bool exact) {
    std::vector<std::string> list;
    for (const ColumnSchema* column : columns) {
      const std::string name = dialect::QuoteName(column->name);
      list.push_back(WrittenColumnSql("exported." + name, table.TypeOf(column->id), reading_.format, exact) + " AS " +
                     name);
    }
    Parser parser = StoredTextParser(binder_.context);
    parser.ParseQuery("SELECT " + dialect::Join(list) + " FROM " +
                      table.schema.GetQualifiedName(table.name).ToString() + " AS exported");
    CopyStatement copy;
    copy.info = written_.Copy();
    copy.info->is_from = false;
    copy.info->file_path = path;
    copy.info->format = reading_.format;
    copy.info->is_format_auto_detected = false;
    copy.info->select_statement = std::move(parser.statements[0]->Cast<SelectStatement>().node);
    SQLStatement& statement = copy;
    copies_.push_back(Binder::CreateBinder(binder_.context, binder_)->Bind(statement).plan);
    if (reading_.format == "csv" || reading_.format == "json")
      loads_.back().lines.Watch(binder_.context, *copies_.back());
  }

  Binder& binder_;
  const CopyInfo& written_;
  const CopyInfo& reading_;
  vector<unique_ptr<LogicalOperator>> copies_;
  std::vector<TableLoad> loads_;
};

/// Leaves nothing for the reader of a CSV file to guess: it might take a `#` for a comment, or a `\` for an escape.
void FixReadingOptions(CopyInfo& reading) {
  reading.is_format_auto_detected = false;
  if (reading.format != "csv") return;
  reading.options.insert({"allow_quoted_nulls", {Value::BOOLEAN(false)}});
  reading.options.insert({"auto_detect", {Value::BOOLEAN(false)}});
}

}  // namespace

BoundStatement BindExport(Binder& binder, ExportStatement& statement) {
  ClientContext& context = binder.context;
  // A timestamp's text carries its offset, but not its calendar.
  SettingOverride settings(context);
  settings.UseClock(SessionTimeZone(context));

  // DuckDB's own plan checks the options, makes the folder and names the files.
  const unique_ptr<CopyInfo> written = statement.info->Copy();
  BoundStatement bound = binder.Bind(*statement.Copy());
  bound.plan->children.clear();
  auto& native = bound.plan->Cast<LogicalExport>();
  FixReadingOptions(*native.copy_info);

  Exporter exporter(binder, *written, *native.copy_info);
  Catalog& database = Catalog::GetCatalog(context, Identifier(statement.database));
  for (const ExportedTableInfo& table : native.exported_tables->data) {
    // A lake's rows stay in its own files.
    if (&table.entry.catalog == &database && !table.entry.Cast<LamellaTableEntry>().definition().is_lake()) {
      exporter.Add(table.entry.Cast<LamellaTableEntry>(), table.table_data.file_path);
    }
  }
  Scripts scripts = {SchemaScript(context, database), exporter.loads()};
  bound.plan = make_uniq<LogicalScriptExport>(std::move(bound.plan), std::move(scripts));
  if (auto copies = exporter.TakeCopies()) bound.plan->AddChild(std::move(copies));
  binder.GetStatementProperties().return_type = StatementReturnType::NOTHING;
  return bound;
}

}  // namespace lamella::adapter
