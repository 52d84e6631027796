#include "adapter/write/row_writer.h"

#include "adapter/catalog/notes.h"
#include "adapter/catalog/table_entry.h"
#include "adapter/catalog/transaction.h"
#include "adapter/errors.h"
#include "adapter/values.h"
#include "base/parallel.h"
#include "duckdb/parallel/task_scheduler.hpp"
#include "duckdb/storage/buffer_manager.hpp"

namespace lamella::adapter {
namespace {

constexpr const char* kMarkerFunction = "lamella_default";
constexpr const char* kTokenSetting = "insert_deduplication_token";

constexpr size_t kMebibyte = size_t{1} << 20;
constexpr size_t kLeastBuffer = 8 * kMebibyte;
/// A second inserter is worth its smaller parts only if each gets this much.
constexpr size_t kLeastSharedBuffer = 96 * kMebibyte;
constexpr size_t kLargestBuffer = 512 * kMebibyte;
/// All threads share one inserter for this many rows, so a modest insert makes one part in each tablet.
constexpr uint64_t kRowsInOneLane = uint64_t{1} << 20;

size_t ThreadsOf(ClientContext& context) { return TaskScheduler::GetScheduler(context).NumberOfThreads(); }
size_t WriteBudget(ClientContext& context) { return BufferManager::GetBufferManager(context).GetMaxMemory() / 4; }

void RefuseComputedDefault(DataChunk& arguments, ExpressionState& /*state*/, Vector& /*result*/) {
  throw InvalidInputException(
      "The default %s reads other columns, so the keyword DEFAULT cannot ask for it here: leave the column out of the "
      "INSERT's list of columns",
      arguments.GetValue(0, 0).ToString());
}

}  // namespace

void RegisterWriting(ExtensionLoader& loader) {
  ScalarFunction marker(kMarkerFunction, {LogicalType::VARCHAR}, LogicalType::VARCHAR, RefuseComputedDefault);
  marker.SetVolatile();
  marker.SetFallible();
  loader.RegisterFunction(marker);
  DBConfig::GetConfig(loader.GetDatabaseInstance())
      .AddExtensionOption(kTokenSetting, "An INSERT adds nothing to a Lamella table that has had one with this token",
                          LogicalType::VARCHAR, Value(""));
}

std::string DeduplicationToken(ClientContext& context) {
  Value token;
  return context.TryGetCurrentSetting(kTokenSetting, token) && !token.IsNull() ? token.ToString() : "";
}

unique_ptr<ParsedExpression> ComputedDefaultMarker(ClientContext& context, const std::string& expression) {
  return ParseStoredExpression(context, std::string(kMarkerFunction) + "(" + SQLString(expression) + ")");
}

bool IsComputedDefaultMarker(const Expression& expression) {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return false;
  const auto& call = expression.Cast<BoundFunctionExpression>();
  if (BoundCastExpression::IsCast(call)) return IsComputedDefaultMarker(BoundCastExpression::Child(call));
  return call.Function().GetName() == kMarkerFunction;
}

std::set<ColumnId> MaterializedFrom(const TableSchema& table, std::set<ColumnId> changed) {
  std::set<ColumnId> stale;
  for (bool grew = true; grew;) {
    grew = false;
    for (const ColumnSchema& column : table.columns) {
      if (column.role != ColumnRole::kMaterialized ||
          std::ranges::none_of(column.sources, [&](ColumnId source) { return changed.contains(source); })) {
        continue;
      }
      changed.insert(column.id);
      grew |= stale.insert(column.id).second;
    }
  }
  return stale;
}

vector<LogicalType> RowTypes(const LamellaTableEntry& table) {
  vector<LogicalType> types;
  for (const ColumnDefinition& column : table.GetColumns().Logical()) types.push_back(column.Type());
  return types;
}

void RowCheck::Verify(const Vector& results, idx_t count) const {
  const auto values = results.Values<bool>();
  for (idx_t row = 0; row < count; ++row) {
    if (values[row].IsValid() && !values[row].GetValue()) throw ConstraintException(failure);
  }
}

RowCheck BindCheck(ClientContext& context, const LamellaTableEntry& table, const std::string& condition,
                   std::string failure) {
  auto bound = BindRowExpression(context, table.scope(), condition).expression;
  return {BoundCastExpression::AddCastToType(context, std::move(bound), LogicalType::BOOLEAN), std::move(failure)};
}

std::string CheckFailure(const LamellaTableEntry& table, const std::string& condition) {
  return "CHECK constraint failed on table " + table.name + " with expression CHECK(" + condition + ")";
}

RowRecipe::RowRecipe(ClientContext& context, const LamellaTableEntry& table, std::vector<unique_ptr<Expression>> values)
    : table_(table) {
  std::map<ColumnId, idx_t> waiting;
  for (idx_t index = 0; index < values.size(); ++index) {
    const ColumnSchema& column = table.ColumnAt(index);
    const LogicalType& type = table.TypeOf(column.id);
    if (!values[index]) {
      if (column.role != ColumnRole::kAlias) waiting[column.id] = index;
      values[index] = make_uniq<BoundConstantExpression>(Value(type));
    }
    values_.push_back(BoundCastExpression::AddCastToType(context, std::move(values[index]), type));
  }
  const std::function<void(ColumnId)> compute = [&](ColumnId id) {
    const auto next = waiting.extract(id);
    if (!next) return;
    const ColumnSchema& column = table.ColumnAt(next.mapped());
    for (const ColumnId source : column.sources) compute(source);
    computed_.push_back({next.mapped(), BindStoredExpression(context, table, column)});
  };
  while (!waiting.empty()) compute(waiting.begin()->first);
  for (const std::string& check : ListOf(table.definition().notes, kCheckList)) {
    checks_.push_back(BindCheck(context, table, check, CheckFailure(table, check)));
  }
}

RowMaker::RowMaker(ClientContext& context, const RowRecipe& recipe)
    : recipe_(recipe), values_(context, recipe.values_) {
  const LamellaTableEntry& table = recipe.table();
  rows_.Initialize(context, RowTypes(table));
  for (const auto& step : recipe.computed_) computed_.push_back(std::make_unique<Evaluator>(context, *step.expression));
  for (const RowCheck& check : recipe.checks_)
    checks_.push_back(std::make_unique<Evaluator>(context, *check.condition));
  idx_t logical_index = 0;
  for (const ColumnSchema& column : table.definition().columns) {
    Source source;
    source.column = &column;
    if (column.role == ColumnRole::kExpression) {
      source.hidden = std::make_unique<Evaluator>(context, table.HiddenExpression(context, column));
    } else {
      source.logical_index = logical_index++;
    }
    if (column.role == ColumnRole::kAlias) continue;
    sources_.push_back(std::move(source));
    stored_.emplace_back(column.kind);
  }
}

void RowMaker::Make(DataChunk& input) {
  rows_.Reset();
  values_.Execute(input, rows_);
  for (size_t step = 0; step < computed_.size(); ++step) {
    rows_.data[recipe_.computed_[step].column].Reference(computed_[step]->Evaluate(rows_));
  }
  for (size_t check = 0; check < checks_.size(); ++check) {
    recipe_.checks_[check].Verify(checks_[check]->Evaluate(rows_), rows_.size());
  }
  for (size_t position = 0; position < sources_.size(); ++position) {
    const Source& source = sources_[position];
    Column& column = stored_[position];
    column.Clear();
    AppendVector(source.hidden ? source.hidden->Evaluate(rows_) : rows_.data[source.logical_index], rows_.size(),
                 column);
    if (source.column->not_null && column.may_have_nulls()) {
      throw ConstraintException("NOT NULL constraint failed: " + recipe_.table().name + "." + source.column->name);
    }
  }
}

RowWriter::RowWriter(ClientContext& context, const LamellaTableEntry& table, bool parallel)
    : transaction_(LamellaTransaction::Of(context, table.catalog).engine()),
      table_(table.table_id()),
      lanes_(parallel ? std::clamp<size_t>(WriteBudget(context) / kLeastSharedBuffer, 1, ThreadsOf(context)) : 1) {
  options_.buffer_bytes = std::clamp(WriteBudget(context) / lanes_.size(), kLeastBuffer, kLargestBuffer);
  options_.threads = ThreadsOf(context);
  options_.check_cancel = CancelCheckOf(context);
}

void RowWriter::Append(size_t lane, std::span<const Column> columns) {
  if (rows_.fetch_add(columns.front().size()) < kRowsInOneLane) lane = 0;
  Lane& chosen = lanes_[lane];
  const std::scoped_lock lock(chosen.mutex);
  if (!chosen.inserter) {
    InsertOptions options = options_;
    if (lane > 0) options.threads /= lanes_.size();
    chosen.inserter = std::make_unique<Inserter>(transaction_, table_, options);
  }
  chosen.inserter->Append(columns);
}

void RowWriter::Finish() {
  std::vector<Inserter*> used;
  for (const Lane& lane : lanes_) {
    if (lane.inserter) used.push_back(lane.inserter.get());
  }
  ParallelFor(used.size(), used.size(), [&](size_t lane) { used[lane]->Flush(); });
  for (Inserter* inserter : used) inserter->Finish();
}

}  // namespace lamella::adapter
