#include "adapter/write/existing_rows.h"

#include "adapter/catalog/table_entry.h"
#include "adapter/condition/expressions.h"
#include "adapter/errors.h"
#include "adapter/values.h"
#include "adapter/write/row_writer.h"
#include "scan/scan_worker.h"

namespace lamella::adapter {
namespace {

/// Gives DuckDB some of a table's columns as a chunk of `RowTypes`, in which the others are NULL.
class RowChunk {
 public:
  RowChunk(ClientContext& context, const LamellaTableEntry& entry, std::span<const ColumnId> columns)
      : fillers_(columns.size()) {
    chunk_.Initialize(context, RowTypes(entry));
    positions_.resize(chunk_.ColumnCount());
    for (size_t position = 0; position < columns.size(); ++position) {
      const auto index = entry.LogicalIndexOf(columns[position]);
      if (!index) throw Conflict("The table's columns changed while it was being read");
      positions_[*index] = position;
    }
  }

  /// `values(position)` gives `count` values of that one of the columns. The result is valid until the next call.
  DataChunk& Fill(idx_t count, const std::function<const Column&(size_t)>& values) {
    chunk_.Reset();
    for (idx_t index = 0; index < chunk_.ColumnCount(); ++index) {
      if (const std::optional<size_t> position = positions_[index]) {
        fillers_[*position].Fill(values(*position), chunk_.data[index]);
      } else {
        ConstantVector::SetNull(chunk_.data[index], count_t(count));
      }
    }
    chunk_.SetChildCardinality(count);
    return chunk_;
  }

 private:
  /// By logical index.
  std::vector<std::optional<size_t>> positions_;
  std::vector<VectorFiller> fillers_;
  DataChunk chunk_;
};

/// Scans the table in its order, and calls `visit(rows, their ids)` for each batch.
void ScanRows(ClientContext& context, const LamellaTableEntry& entry, const std::shared_ptr<const Table>& table,
              const std::vector<ColumnId>& columns,
              const std::function<void(DataChunk&, std::span<const int64_t>)>& visit) {
  auto request = std::make_shared<ScanRequest>(ScanRequest{.table = table, .outputs = columns});
  request->outputs.push_back(kRowIdColumn);
  TableScan scan(std::move(request), 1, CancelCheckOf(context));
  scan.io().fill_cache = false;
  RowChunk chunk(context, entry, columns);
  ScanWorker worker(scan);
  while (const size_t count = worker.Next()) {
    visit(chunk.Fill(count, [&](size_t position) -> const Column& { return worker.output(position); }),
          worker.output(columns.size()).numbers());
  }
}

}  // namespace

void CheckRows(ClientContext& context, const LamellaTableEntry& entry, const std::shared_ptr<const Table>& table,
               const RowCheck& check) {
  std::set<ColumnId> columns;
  for (const idx_t index : ReferencesOf(*check.condition)) columns.insert(entry.ColumnAt(index).id);
  Evaluator evaluator(context, *check.condition);
  ScanRows(
      context, entry, table, {columns.begin(), columns.end()},
      [&](DataChunk& rows, std::span<const int64_t> /*ids*/) { check.Verify(evaluator.Evaluate(rows), rows.size()); });
}

void CopyRows(ClientContext& context, const LamellaTableEntry& entry, const std::shared_ptr<const Table>& table,
              const RowRecipe& recipe, const MaintenanceOptions& options) {
  std::vector<ColumnId> columns;
  for (const ColumnSchema* column : VisibleColumns(entry.definition())) {
    if (column->role != ColumnRole::kAlias) columns.push_back(column->id);
  }
  RowMaker maker(context, recipe);
  RowWriter writer(context, recipe.table(), false, {.origin = table});
  // The rows that are still buffered at the end take their time too.
  constexpr double kShareOfReading = 0.9;
  const double share_of_row = kShareOfReading / static_cast<double>(std::max<uint64_t>(1, table->LiveRows()));
  double done = 0;
  ScanRows(context, entry, table, columns, [&](DataChunk& rows, std::span<const int64_t> ids) {
    options.check_cancel();
    maker.Make(rows);
    writer.Append(0, maker.stored(), ids);
    done += share_of_row * static_cast<double>(ids.size());
    if (options.progress) options.progress(done);
  });
  writer.Finish();
}

ComputeColumn HiddenColumnComputer(ClientContext& context, const LamellaTableEntry& entry) {
  return [&context, &entry](const ColumnSchema& hidden, std::span<const Column* const> sources, size_t count,
                            Column& out) {
    const ColumnSchema* known = entry.definition().FindColumn(hidden.id);
    if (known == nullptr || known->expression != hidden.expression) {
      throw Conflict("The definition of table " + entry.name + " changed meanwhile: run the statement again");
    }
    RowChunk chunk(context, entry, hidden.sources);
    Evaluator evaluator(context, entry.HiddenExpression(context, *known));
    for (size_t first = 0; first < count; first += STANDARD_VECTOR_SIZE) {
      const Rows rows = Rows::Run(first, std::min<size_t>(STANDARD_VECTOR_SIZE, count - first));
      std::vector<Column> slices;
      for (const Column* source : sources) slices.emplace_back(source->kind()).AppendRows(*source, rows);
      DataChunk& input = chunk.Fill(rows.count, [&](size_t position) -> const Column& { return slices[position]; });
      AppendVector(evaluator.Evaluate(input), rows.count, out);
    }
  };
}

}  // namespace lamella::adapter
