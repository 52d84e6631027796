#pragma once

#include "adapter/host.h"
#include "adapter/write/row_maker.h"
#include "adapter/write/write_statement.h"
#include "duckdb/planner/parsed_data/bound_create_table_info.hpp"
#include "table/table.h"

namespace lamella::adapter {

/// What a statement does with each row of its input. An UPDATE both deletes and inserts.
struct WritePlan {
  std::string name;
  /// For the history, such as INSERT.
  std::string statement;
  /// Set for CREATE TABLE AS, whose table and recipe come to be when the statement runs.
  unique_ptr<BoundCreateTableInfo> create;
  /// Null if nothing is inserted.
  std::unique_ptr<RowRecipe> recipe;
  /// For the INSERT of a MERGE. See `InsertOptions::unmatched_key`.
  std::optional<std::vector<ColumnId>> unmatched_key;

  /// The table as the statement scans it, if rows are deleted, and the input column that has their ids.
  std::shared_ptr<const Table> scanned;
  idx_t row_id_column = 0;
  /// A DELETE without a condition, which is how DuckDB runs TRUNCATE.
  bool truncates = false;

  /// Which columns make the result: of the new rows, or else of the input. Empty if the result is a count.
  vector<column_t> returning;
  enum class Order : uint8_t {
    kAny,
    kByBatch,  ///< Threads make the rows, and DuckDB's batch indexes put them back in order.
    kOneThread,
  };
  Order order = Order::kAny;
  /// See `InsertOptions::limit_partitions`.
  bool limit_partitions = true;
};

void RegisterWriteSettings(ExtensionLoader& loader);
/// Whether the session's inserts go through `InsertBatches` where they can, as those of `lamella serve` do.
bool BatchesInserts(ClientContext& context);

/// INSERT, CREATE TABLE AS, UPDATE and DELETE. The transaction's view changes only once all input has been read.
class PhysicalWrite : public PhysicalOperator {
 public:
  static constexpr PhysicalOperatorType TYPE = PhysicalOperatorType::EXTENSION;

  PhysicalWrite(PhysicalPlan& physical_plan, vector<LogicalType> result_types, ClientContext& context, Catalog& catalog,
                WritePlan plan)
      : PhysicalOperator(physical_plan, PhysicalOperatorType::EXTENSION, std::move(result_types), 1),
        catalog_(catalog),
        plan_(std::move(plan)),
        statement_(WriteStatement::Join(context, physical_plan, plan_)) {}

  WritePlan& plan() { return plan_; }

  string GetName() const override { return plan_.name; }

  void BuildPipelines(Pipeline& current, MetaPipeline& meta_pipeline) override;

  bool IsSink() const override { return true; }
  bool ParallelSink() const override { return plan_.order != WritePlan::Order::kOneThread; }
  bool SinkOrderDependent() const override { return plan_.order == WritePlan::Order::kOneThread; }
  OperatorPartitionInfo RequiredPartitionInfo() const override {
    return OperatorPartitionInfo(plan_.order == WritePlan::Order::kByBatch);
  }
  unique_ptr<GlobalSinkState> GetGlobalSinkState(ClientContext& context) const override;
  unique_ptr<LocalSinkState> GetLocalSinkState(ExecutionContext& context) const override;
  SinkResultType Sink(ExecutionContext& context, DataChunk& chunk, OperatorSinkInput& input) const override;
  SinkNextBatchType UpdateMinBatchIndex(ExecutionContext& context, OperatorSinkNextBatchInput& input) const override;
  SinkCombineResultType Combine(ExecutionContext& context, OperatorSinkCombineInput& input) const override;
  SinkFinalizeType Finalize(Pipeline& pipeline, Event& event, ClientContext& context,
                            OperatorSinkFinalizeInput& input) const override;

  bool IsSource() const override { return true; }
  SourceResultType GetDataInternal(ExecutionContext& context, DataChunk& chunk,
                                   OperatorSourceInput& input) const override;

 private:
  bool MayJoinBatch(ClientContext& context) const;

  Catalog& catalog_;
  WritePlan plan_;
  std::shared_ptr<WriteStatement> statement_;
};

}  // namespace lamella::adapter
