#include "adapter/write/physical_write.h"

#include "adapter/catalog/table_entry.h"
#include "adapter/catalog/transaction.h"
#include "adapter/errors.h"
#include "adapter/write/ordered_rows.h"
#include "adapter/write/row_writer.h"
#include "column/copy.h"
#include "duckdb/parallel/pipeline.hpp"

namespace lamella::adapter {
namespace {

constexpr const char* kBatchSetting = "lamella_batch_inserts";

struct WriteState : GlobalSinkState {
  std::unique_ptr<RowRecipe> created_recipe;
  const RowRecipe* recipe = nullptr;
  std::optional<RowWriter> writer;
  std::optional<OrderedRows> ordered;
  /// Takes the place of `writer`.
  std::optional<BatchedRows> batched;
  std::atomic<int64_t> rows = 0;

  std::mutex mutex;
  std::optional<ColumnDataCollection> returned;
  ColumnDataScanState returned_scan;
};

struct WriteThreadState : LocalSinkState {
  std::optional<RowMaker> maker;
  size_t lane = 0;
};

std::unique_ptr<RowRecipe> CreateTarget(ClientContext& context, BoundCreateTableInfo& info) {
  const auto entry = info.schema.CreateTable(info.schema.GetCatalogTransaction(context), info);
  if (!entry) throw CatalogException::EntryAlreadyExists(CatalogType::TABLE_ENTRY, info.Base().GetTableName());
  std::vector<unique_ptr<Expression>> values;
  for (const ColumnDefinition& column : info.Base().columns.Logical()) {
    values.push_back(make_uniq<BoundReferenceExpression>(column.Type(), values.size()));
  }
  return std::make_unique<RowRecipe>(context, entry->Cast<LamellaTableEntry>(), std::move(values));
}

/// Keeps in the chunk only the rows that the statement has not changed yet, and returns their ids.
std::vector<int64_t> ClaimRows(WriteStatement& statement, const WritePlan& plan, DataChunk& chunk) {
  const auto values = chunk.data[plan.row_id_column].Values<int64_t>();
  std::vector<int64_t> ids(chunk.size());
  for (idx_t row = 0; row < ids.size(); ++row) ids[row] = values[row].GetValue();
  SelectionVector fresh(chunk.size());
  const idx_t count = statement.Claim(plan, ids, fresh);
  if (count == chunk.size()) return ids;
  chunk.Slice(fresh, count);
  for (idx_t row = 0; row < count; ++row) ids[row] = ids[fresh.get_index(row)];
  ids.resize(count);
  return ids;
}

/// Writes the rows whose turn has come, and wakes the threads that waited for room.
void AdvanceOrder(ClientContext& context, WriteState& state, const LocalSinkState& thread) {
  if (!state.ordered) return;
  Guarded(context, [&] { state.ordered->Advance(thread.partition_info.min_batch_index.GetIndex()); });
  const std::scoped_lock lock(state.lock);
  state.UnblockTasks();
}

void AppendRows(WriteState& state, const WriteThreadState& thread, std::span<const Column> columns,
                std::span<const int64_t> row_ids) {
  if (state.batched) {
    for (size_t slot = 0; slot < columns.size(); ++slot) {
      if (slot == state.batched->columns.size()) state.batched->columns.emplace_back(columns[slot].kind());
      state.batched->bytes +=
          AppendCopies(columns[slot], Rows::Run(0, columns[slot].size()), state.batched->columns[slot]);
    }
  } else if (state.ordered) {
    state.ordered->Append(thread.partition_info.batch_index.GetIndex(), columns);
  } else if (state.writer) {
    state.writer->Append(thread.lane, columns, row_ids);
  }
}

}  // namespace

void RegisterWriteSettings(ExtensionLoader& loader) {
  DBConfig::GetConfig(loader.GetDatabaseInstance())
      .AddExtensionOption(kBatchSetting, "Internal: inserts that commit together are held in memory and share parts",
                          LogicalType::BOOLEAN, Value::BOOLEAN(false));
}

bool BatchesInserts(ClientContext& context) {
  Value batches;
  return context.TryGetCurrentSetting(kBatchSetting, batches) && !batches.IsNull() && BooleanValue::Get(batches);
}

bool PhysicalWrite::MayJoinBatch(ClientContext& context) const {
  return BatchesInserts(context) && context.transaction.IsAutoCommit() && plan_.order == WritePlan::Order::kOneThread &&
         plan_.recipe && !plan_.scanned && !plan_.unmatched_key && statement_->has_one_write() &&
         statement_->token().missing_partitions().empty();
}

void PhysicalWrite::BuildPipelines(Pipeline& current, MetaPipeline& meta_pipeline) {
  // The sink's state comes too late for this: by then a join below has built its table.
  if (plan_.create || plan_.recipe) SetAsideMemoryForWriting(current.GetClientContext());
  PhysicalOperator::BuildPipelines(current, meta_pipeline);
}

unique_ptr<GlobalSinkState> PhysicalWrite::GetGlobalSinkState(ClientContext& context) const {
  auto state = make_uniq<WriteState>();
  Guarded(context, [&] { statement_->Begin(context); });
  if (plan_.create) state->created_recipe = CreateTarget(context, *plan_.create);
  state->recipe = plan_.create ? state->created_recipe.get() : plan_.recipe.get();
  if (MayJoinBatch(context)) {
    state->batched = {.table = state->recipe->table().CurrentTable(context), .token = statement_->token().text()};
  } else if (state->recipe != nullptr) {
    InsertOptions options{.origin = plan_.scanned, .unmatched_key = plan_.unmatched_key};
    options.limit_partitions = plan_.limit_partitions;
    options.may_wait = !context.transaction.IsAutoCommit() && !options.origin && !options.unmatched_key &&
                       !statement_->token().has_token();
    state->writer.emplace(context, state->recipe->table(), plan_.order == WritePlan::Order::kAny, std::move(options));
    if (plan_.order == WritePlan::Order::kByBatch) state->ordered.emplace(context, *state->writer);
  }
  if (!plan_.returning.empty()) state->returned.emplace(context, types);
  return state;
}

unique_ptr<LocalSinkState> PhysicalWrite::GetLocalSinkState(ExecutionContext& /*context*/) const {
  return make_uniq<WriteThreadState>();
}

SinkResultType PhysicalWrite::Sink(ExecutionContext& context, DataChunk& chunk, OperatorSinkInput& input) const {
  auto& state = input.global_state.Cast<WriteState>();
  auto& thread = input.local_state.Cast<WriteThreadState>();
  if (statement_->token().skips()) return SinkResultType::FINISHED;
  if (state.ordered) {
    AdvanceOrder(context.client, state, thread);
    const std::scoped_lock lock(state.lock);
    const bool is_full = state.ordered->IsFullFor(thread.partition_info.batch_index.GetIndex());
    if (is_full && state.BlockTask(input.interrupt_state)) return SinkResultType::BLOCKED;
  }

  DataChunk rows;
  rows.InitializeEmpty(chunk.GetTypes());
  rows.Reference(chunk);
  std::vector<int64_t> row_ids;
  if (plan_.scanned) row_ids = Guarded(context.client, [&] { return ClaimRows(*statement_, plan_, rows); });
  if (rows.size() == 0) return SinkResultType::NEED_MORE_INPUT;

  if (state.recipe != nullptr) {
    if (!thread.maker) {
      thread.maker.emplace(context.client, *state.recipe);
      if (state.writer) thread.lane = state.writer->AssignLane();
    }
    Guarded(context.client, [&] {
      thread.maker->Make(rows);
      if (const auto& missing = statement_->token().missing_partitions(); !missing.empty()) {
        thread.maker->KeepPartitions(missing);
      }
      AppendRows(state, thread, thread.maker->stored(), row_ids);
    });
  }
  DataChunk& changed = thread.maker ? thread.maker->rows() : rows;
  state.rows += static_cast<int64_t>(changed.size());
  if (state.returned && changed.size() > 0) {
    DataChunk result;
    result.InitializeEmpty(types);
    result.ReferenceColumns(changed, plan_.returning);
    const std::scoped_lock lock(state.mutex);
    state.returned->Append(result);
  }
  return SinkResultType::NEED_MORE_INPUT;
}

SinkNextBatchType PhysicalWrite::UpdateMinBatchIndex(ExecutionContext& context,
                                                     OperatorSinkNextBatchInput& input) const {
  AdvanceOrder(context.client, input.global_state.Cast<WriteState>(), input.local_state);
  return SinkNextBatchType::READY;
}

SinkCombineResultType PhysicalWrite::Combine(ExecutionContext& context, OperatorSinkCombineInput& input) const {
  AdvanceOrder(context.client, input.global_state.Cast<WriteState>(), input.local_state);
  return SinkCombineResultType::FINISHED;
}

SinkFinalizeType PhysicalWrite::Finalize(Pipeline& /*pipeline*/, Event& /*event*/, ClientContext& context,
                                         OperatorSinkFinalizeInput& input) const {
  auto& state = input.global_state.Cast<WriteState>();
  if (state.returned) state.returned->InitializeScan(state.returned_scan);
  lamella::Transaction& transaction = LamellaTransaction::Of(context, catalog_).engine();
  Guarded(context, [&] {
    // Unlike a delete of the same rows, this makes the table forget its tokens.
    if (plan_.truncates && statement_->has_one_write() &&
        std::cmp_equal(state.rows.load(), plan_.scanned->LiveRows())) {
      transaction.NoteStatement(plan_.statement);
      return transaction.Truncate(plan_.scanned->id);
    }
    if (state.rows == 0) return;
    if (state.batched) return transaction.InsertInBatch(std::move(*state.batched));
    if (!plan_.create) transaction.NoteStatement(plan_.statement);
    if (state.ordered) state.ordered->Advance(std::numeric_limits<idx_t>::max());
    IoContext io;
    io.check_cancel = CancelCheckOf(context);
    if (plan_.scanned && state.writer) transaction.DeleteRewritten(statement_->ClaimedBy(plan_), io);
    if (plan_.scanned && !state.writer) transaction.Delete(statement_->ClaimedBy(plan_), io);
    const std::set<Partition> partitions = state.writer ? state.writer->Finish() : std::set<Partition>();
    statement_->RecordToken(context, state.writer ? &state.recipe->table() : nullptr, partitions);
  });
  // The plan may outlive the transaction, and its inserters must not.
  state.ordered.reset();
  state.writer.reset();
  return SinkFinalizeType::READY;
}

SourceResultType PhysicalWrite::GetDataInternal(ExecutionContext& /*context*/, DataChunk& chunk,
                                                OperatorSourceInput& /*input*/) const {
  auto& state = sink_state->Cast<WriteState>();
  if (!state.returned) {
    chunk.data[0].Append(Value::BIGINT(state.rows));
    chunk.CheckCardinality(1);
    return SourceResultType::FINISHED;
  }
  return state.returned->Scan(state.returned_scan, chunk) ? SourceResultType::HAVE_MORE_OUTPUT
                                                          : SourceResultType::FINISHED;
}

}  // namespace lamella::adapter
