#include "upkeep/expiry.h"

#include <algorithm>

#include "index/granule_bounds.h"
#include "log/commit_log.h"

namespace lamella {
namespace {

const ColumnExtent* ExpiryOf(const TableSchema& schema, const TablePart& part) {
  return schema.expires_at ? part.part->info().FindExtent(*schema.expires_at) : nullptr;
}

bool HasCome(const NullableScalar& time, int64_t now) {
  const int64_t* micros = time ? std::get_if<int64_t>(&*time) : nullptr;
  return micros != nullptr && *micros <= now;
}

/// Whether all versions of a key expire together, as with `ORDER BY (id, day) TTL day + INTERVAL 1 DAY`.
bool KeyDecidesExpiry(const TableSchema& schema) {
  const auto in_key = [&](ColumnId id) { return std::ranges::count(schema.sort_key, id, &KeyColumn::column) > 0; };
  const ColumnSchema& column = *schema.FindColumn(*schema.expires_at);
  return in_key(column.id) || (column.role == ColumnRole::kExpression && std::ranges::all_of(column.sources, in_key));
}

/// Whether a part that stays may hold an older version of a row in a wholly expired part.
bool MayUncoverVersions(const Table& table, int64_t now) {
  const TableSchema& schema = *table.schema;
  if (!schema.replacing) return false;
  if (!KeyDecidesExpiry(schema)) return true;
  int64_t last_to_go = INT64_MIN;
  for (const TablePart& part : table.parts) {
    if (IsWhollyExpired(schema, part, now)) {
      last_to_go = std::max(last_to_go, std::get<int64_t>(*ExpiryOf(schema, part)->max));
    }
  }
  return std::ranges::any_of(table.parts, [&](const TablePart& part) {
    return !IsWhollyExpired(schema, part, now) &&
           (ExpiryOf(schema, part) == nullptr || HasExpiredRows(schema, part, last_to_go));
  });
}

std::optional<Edit> DropExpiredParts(const Snapshot& latest, TableId id, int64_t now) {
  const auto table = latest.FindTable(id);
  if (!table) return std::nullopt;
  // As a merge that leaves nothing, so that a delete in these parts does not conflict.
  MergeEdit merge;
  CommitSummary summary{.statements = {"TTL"}};
  for (const TablePart& part : table->parts) {
    if (!IsWhollyExpired(*table->schema, part, now)) continue;
    merge.sources.push_back(part.name());
    summary.rows_removed += part.live_rows;
  }
  if (merge.sources.empty() || MayUncoverVersions(*table, now)) return std::nullopt;
  return Edit{.tables = {{.id = id, .merges = {std::move(merge)}}}, .summary = std::move(summary)};
}

void DeleteExpiredRows(Database& database, TableId id, int64_t now, IoContext& io) {
  const auto transaction = database.Begin(io);
  const auto table = transaction->View()->FindTable(id);
  if (!table || !table->schema->expires_at) return;
  const ColumnSchema& column = *table->schema->FindColumn(*table->schema->expires_at);
  Deletion deletion(table);
  Column times;
  for (size_t position = 0; position < table->parts.size(); ++position) {
    if (!IsDueForExpiry(*table->schema, table->parts[position], now)) continue;
    const Part& part = *table->parts[position].part;
    const auto meta = part.meta(io);
    for (uint32_t granule = 0; granule < part.info().granules; ++granule) {
      io.check_cancel();
      times.Clear();
      ReadColumnBlock(part, column, granule, io)->Decode(Rows::Run(0, meta->GranuleRows(granule)), times);
      for (size_t row = 0; row < times.size(); ++row) {
        if (!times.IsNull(row) && times.Number(row) <= now)
          deletion.Add(RowId(position, meta->FirstRow(granule) + row));
      }
    }
  }
  transaction->Delete(deletion, io);
  transaction->NoteStatement("TTL");
  transaction->Commit(io);
}

}  // namespace

bool HasExpiredRows(const TableSchema& schema, const TablePart& part, int64_t now) {
  const ColumnExtent* expiry = ExpiryOf(schema, part);
  return expiry != nullptr && HasCome(expiry->min, now);
}

bool IsWhollyExpired(const TableSchema& schema, const TablePart& part, int64_t now) {
  const ColumnExtent* expiry = ExpiryOf(schema, part);
  return expiry != nullptr && !expiry->has_nulls && HasCome(expiry->max, now);
}

bool IsDueForExpiry(const TableSchema& schema, const TablePart& part, int64_t now) {
  return schema.settings.ttl_only_drop_parts ? IsWhollyExpired(schema, part, now) : HasExpiredRows(schema, part, now);
}

bool MergeDropsExpiredRows(const TableSchema& schema, std::span<const TablePart> sources) {
  const bool only_adds_column = sources.size() == 1 && ExpiryOf(schema, sources[0]) == nullptr;
  return CanDropExpiredRows(schema) && !(schema.settings.ttl_only_drop_parts && only_adds_column);
}

bool CanDropExpiredRows(const TableSchema& schema) { return !schema.replacing || !schema.expires_at; }

void RemoveExpired(Database& database, TableId table, int64_t now, IoContext& io) {
  const auto seen = database.LastSeen();
  const auto known = seen->FindTable(table);
  if (!known) return;
  if (DropExpiredParts(*seen, table, now)) {
    database.log().Commit([&](const Snapshot& latest) { return DropExpiredParts(latest, table, now); }, io);
  }
  if (CanDropExpiredRows(*known->schema)) return;
  while (true) {
    try {
      DeleteExpiredRows(database, table, now, io);
      return;
    } catch (const Conflict&) {
      io.check_cancel();
    }
  }
}

}  // namespace lamella
