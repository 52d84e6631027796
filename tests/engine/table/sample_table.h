// A small table, and one-line ways to change and read it, for tests, benchmarks and the fuzzer.
#pragma once

#include <algorithm>
#include <compare>
#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "table/final.h"
#include "upkeep/maintenance.h"
#include "upkeep/vacuum.h"
#include "write/inserter.h"

namespace lamella::sample {

constexpr ColumnId kKey = 0;
constexpr ColumnId kValue = 1;
constexpr ColumnId kGroup = 2;
constexpr ColumnId kText = 3;

struct Row {
  int64_t key = 0;
  int64_t value = 0;
  int64_t group = 0;
  std::string text;

  std::strong_ordering operator<=>(const Row&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Row& row) {
    return out << row.key << "/" << row.value << "/" << row.group << "/" << row.text;
  }
};

using RowList = std::vector<Row>;
using RowFilter = std::function<bool(const Row&)>;

/// Sorted by `key`, in granules of 8 rows.
inline TableSchema Schema() {
  TableSchema schema;
  schema.columns = {{.id = kKey, .name = "key"},
                    {.id = kValue, .name = "value"},
                    {.id = kGroup, .name = "group"},
                    {.id = kText, .name = "text", .kind = Kind::kBytes}};
  schema.next_column_id = 4;
  schema.sort_key = {{kKey}};
  schema.primary_key_size = 1;
  schema.settings.index_granularity = 8;
  return schema;
}

/// The keys from `first` to before `end`.
inline RowList Range(int64_t first, int64_t end, int64_t step = 1) {
  RowList rows;
  for (int64_t key = first; key < end; key += step)
    rows.push_back({key, key * 10, key % 3, "row " + std::to_string(key)});
  return rows;
}

inline RowList Sorted(RowList rows) {
  std::ranges::sort(rows);
  return rows;
}

inline RowList Without(RowList rows, const RowFilter& matches) {
  std::erase_if(rows, matches);
  return rows;
}

/// Any column after the first four gets the row's value.
inline std::vector<Column> ColumnsOf(const RowList& rows, const TableSchema& schema) {
  std::vector<Column> columns;
  for (const ColumnSchema* stored : StoredColumns(schema)) {
    Column& column = columns.emplace_back(stored->kind);
    for (const Row& row : rows) {
      if (stored->id == kText) {
        column.AppendString(row.text);
      } else if (stored->id == kKey || stored->id == kGroup) {
        column.AppendNumber(stored->id == kKey ? row.key : row.group);
      } else {
        column.AppendNumber(row.value);
      }
    }
  }
  return columns;
}

inline void Insert(Transaction& transaction, TableId table, const RowList& rows, const InsertOptions& options = {}) {
  Inserter inserter(transaction, table, options);
  inserter.Append(ColumnsOf(rows, *transaction.View()->GetTable(table)->schema));
  inserter.Finish();
}

/// Calls `visit(row id, value)` for each live row, in stored order.
inline void ScanColumn(const Table& table, const ColumnSchema& column,
                       const std::function<void(int64_t, const NullableScalar&)>& visit) {
  IoContext io;
  for (size_t position = 0; position < table.parts.size(); ++position) {
    const Part& part = *table.parts[position].part;
    const RowMask* deleted = table.parts[position].Deleted(io);
    for (uint32_t granule = 0; granule < part.info().granules; ++granule) {
      Column values(column.kind);
      ReadColumnBlock(part, column, granule, io)->Decode(Rows::Run(0, part.meta(io)->GranuleRows(granule)), values);
      for (size_t index = 0; index < values.size(); ++index) {
        const uint64_t row = part.meta(io)->FirstRow(granule) + index;
        if (deleted == nullptr || !deleted->Contains(row)) visit(RowId(position, row), values.Get(index));
      }
    }
  }
}

inline std::vector<NullableScalar> ValuesOf(const Table& table, ColumnId column) {
  std::vector<NullableScalar> values;
  ScanColumn(table, *table.schema->FindColumn(column),
             [&](int64_t, const NullableScalar& value) { values.push_back(value); });
  return values;
}

/// In stored order.
inline RowList Read(const Table& table) {
  const auto keys = ValuesOf(table, kKey);
  const auto values = ValuesOf(table, kValue);
  const auto groups = ValuesOf(table, kGroup);
  const auto texts = ValuesOf(table, kText);
  const auto number = [](const NullableScalar& value) { return std::get<int64_t>(value.value()); };
  RowList rows(keys.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    rows[row] = {number(keys[row]), number(values[row]), number(groups[row]),
                 std::get<std::string>(texts[row].value())};
  }
  return rows;
}

inline RowList ReadFinal(const Table& table) {
  std::vector<GranuleRanges> all(table.parts.size());
  for (size_t part = 0; part < all.size(); ++part) all[part] = {{0, table.parts[part].part->info().granules}};
  IoContext io;
  return Sorted(Read(ResolveFinal(table, all, 3, io)));
}

inline void Delete(Transaction& transaction, TableId id, const RowFilter& matches) {
  const auto table = transaction.View()->GetTable(id);
  const RowList rows = Read(*table);
  Deletion deletion(table);
  size_t next = 0;
  ScanColumn(*table, table->schema->columns.front(), [&](int64_t row_id, const NullableScalar&) {
    if (matches(rows[next++])) deletion.Add(row_id);
  });
  IoContext io;
  transaction.Delete(deletion, io);
}

/// A handle on a database with the table `main.t`, which it creates if need be. Each change is one transaction.
class Handle {
 public:
  explicit Handle(std::shared_ptr<Store> store, const TableSchema& schema = Schema(),
                  DatabaseOptions options = {.background = false})
      : database(std::move(store), options) {
    const auto existing = database.LastSeen()->FindTable("main", "t");
    if (existing) {
      id = existing->id;
    } else {
      Run([&](Transaction& transaction) { id = transaction.CreateTable("main", "t", schema); });
    }
  }

  std::unique_ptr<Transaction> Begin() { return database.Begin(io); }

  void Run(const std::function<void(Transaction&)>& change) {
    const auto transaction = Begin();
    change(*transaction);
    transaction->Commit(io);
  }

  void Insert(const RowList& rows) {
    Run([&](Transaction& transaction) { sample::Insert(transaction, id, rows); });
  }

  void Delete(const RowFilter& matches) {
    Run([&](Transaction& transaction) { sample::Delete(transaction, id, matches); });
  }

  void Alter(const std::function<void(TableSchema&)>& change) {
    Run([&](Transaction& transaction) {
      TableSchema schema = *transaction.View()->GetTable(id)->schema;
      change(schema);
      transaction.AlterTable(id, schema);
    });
  }

  void Merge(const MaintenanceOptions& options = {.threads = 1}) { Optimize(database, id, {.final = true}, options); }
  VacuumResult VacuumAll() { return Vacuum(database, std::chrono::seconds(0)); }

  std::shared_ptr<const Table> table() { return database.Latest(io)->GetTable(id); }
  size_t parts() { return table()->parts.size(); }
  RowList rows() { return Sorted(Read(*Begin()->View()->GetTable(id))); }
  size_t FilesIn(const std::string& folder) { return database.store()->List(folder, "", io).size(); }

  TendedDatabase database;
  TableId id = 0;
  IoContext io;
};

inline void AddColumn(TableSchema& schema, ColumnSchema column) {
  column.id = schema.next_column_id++;
  schema.columns.push_back(std::move(column));
}

inline void AddIndex(TableSchema& schema, IndexType type, ColumnId column) {
  const IndexId id = schema.next_index_id++;
  schema.indexes.push_back({id, "i" + std::to_string(id), type, column, schema.FindColumn(column)->kind});
}

}  // namespace lamella::sample
