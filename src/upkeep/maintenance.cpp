#include "upkeep/maintenance.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <mutex>
#include <set>
#include <utility>

#include "base/parallel.h"
#include "part/part_writer.h"
#include "part/sequential_reader.h"
#include "table/internal_columns.h"
#include "table/part_shape.h"
#include "table/schema_rules.h"
#include "upkeep/background.h"
#include "upkeep/expiry.h"
#include "upkeep/merge.h"
#include "upkeep/merge_policy.h"
#include "upkeep/run_upkeep.h"
#include "write/registry.h"

namespace lamella {
namespace {

/// An interrupted backfill keeps what it has committed, so it commits after about this many rows.
constexpr uint64_t kIndexedRowsPerCommit = uint64_t{1} << 22;
constexpr size_t kIndexedPartsPerCommit = 128;
constexpr Version kCommitsForCheckpoint = 16;

/// The parts that become one.
using Sources = std::vector<TablePart>;

/// One maintenance statement's work on one table. It keeps the background off the table meanwhile.
class Maintainer {
 public:
  Maintainer(TendedDatabase& database, TableId table, const MaintenanceOptions& options)
      : database_(database), id_(table), options_(options) {
    database.RequireWritable();
    pause_ = database.background().Pause(table);
    io_.fill_cache = false;
    io_.check_cancel = options.check_cancel;
    const auto snapshot = database.Latest(io_);
    start_ = snapshot->version;
    total_rows_ = snapshot->GetTable(table)->LiveRows();
  }

  IoContext& io() { return io_; }
  const MaintenanceOptions& options() const { return options_; }
  int64_t now() const { return now_; }
  std::shared_ptr<const Table> Latest() { return database_.Latest(io_)->GetTable(id_); }
  /// Chasing later commits could go on for ever.
  bool IsFromBefore(const TablePart& part) const { return part.commit <= start_; }
  /// Whether this statement wrote the part.
  bool Made(const TablePart& part) const { return made_.contains(part.name()); }

  size_t Workers() const {
    return database_.store()->is_remote() ? std::max(options_.threads, kRemoteWorkers) : options_.threads;
  }

  Executor executor() const { return database_.store()->is_remote() ? Executor::kIo : Executor::kWork; }

  void Advance(uint64_t rows) {
    const uint64_t done = done_rows_ += rows;
    if (options_.progress) {
      options_.progress(std::min(0.99, static_cast<double>(done) / static_cast<double>(total_rows_ + 1)));
    }
  }

  void Finish() {
    // After many commits, a checkpoint spares each new process the requests for them.
    const auto latest = database_.LastSeen();
    if (database_.store()->is_remote() && latest->version > start_ + kCommitsForCheckpoint) {
      database_.log().EnsureCheckpoint(*latest, io_);
    }
    if (options_.progress) options_.progress(1);
  }

  void Merge(const Table& table, const std::vector<Sources>& merges) {
    std::vector<std::string> names;
    uint64_t largest = 0;
    for (const Sources& sources : merges) {
      std::ranges::move(NamesOf(sources), std::back_inserter(names));
      for (const TablePart& part : sources) largest = std::max(largest, part.part->info().bytes);
    }
    const auto claim = database_.registry().merging_parts.Hold(std::move(names));
    MergeSettings settings{.threads = std::max<size_t>(1, options_.threads / std::max<size_t>(1, merges.size())),
                           .on_rows = [&](uint64_t rows) { Advance(rows); }};
    if (options_.compute) {
      settings.compute = [&](const ColumnSchema& hidden, std::span<const Column* const> sources, size_t rows,
                             Column& out) {
        const std::scoped_lock lock(mutex_);
        options_.compute(hidden, sources, rows, out);
      };
    }
    constexpr uint64_t kSmallPartBytes = uint64_t{1} << 20;
    ParallelFor(executor(), merges.size(), largest < kSmallPartBytes ? Workers() : options_.threads, [&](size_t index) {
      MergeOutcome outcome = MergeParts(database_, table, merges[index], settings, options_.check_cancel);
      const std::scoped_lock lock(mutex_);
      if (outcome.committed) made_.insert(std::move(outcome.part));
    });
  }

  /// Merges what `choose(table)` gives, until it gives nothing.
  template <class Choose>
  void MergeUntilDone(const Choose& choose) {
    while (true) {
      const auto table = Latest();
      const std::vector<Sources> merges = choose(*table);
      if (merges.empty()) return;
      Merge(*table, merges);
    }
  }

  /// Rewrites each part that lacks the column.
  void Materialize(ColumnId column) {
    MergeUntilDone([&](const Table& table) {
      std::vector<Sources> merges;
      const ColumnSchema* hidden = table.schema->FindColumn(column);
      if (hidden == nullptr || hidden->role != ColumnRole::kExpression) return merges;
      for (const TablePart& part : table.parts) {
        if (part.HoldsHidden(column)) continue;
        if (!options_.compute || Made(part)) throw BadInput("cannot compute " + hidden->name + " for existing rows");
        merges.push_back({part});
      }
      return merges;
    });
  }

 private:
  Database& database_;
  const TableId id_;
  const MaintenanceOptions& options_;
  const int64_t now_ = NowMicros();
  std::shared_ptr<const void> pause_;
  IoContext io_;
  Version start_ = 0;
  uint64_t total_rows_ = 0;
  std::atomic<uint64_t> done_rows_ = 0;
  std::mutex mutex_;
  std::set<std::string> made_;
};

/// Whether a rewrite of the part alone would change it, expiry aside.
bool IsUntidy(const TableSchema& schema, const TablePart& part, bool can_compute, IoContext& io) {
  const auto lacks_column = [&](const ColumnSchema& column) {
    return column.role == ColumnRole::kExpression && !part.HoldsHidden(column.id);
  };
  const auto lacks_index = [&](const IndexSpec& index) {
    return part.part->info().FindIndex(index.id) == nullptr && !lacks_column(*schema.FindColumn(index.column));
  };
  const auto was_dropped = [&](const ColumnMeta& column) {
    return column.id < kFirstInternalColumn && schema.FindColumn(column.id) == nullptr;
  };
  const auto lacks_subcolumns = [&](const ColumnSchema& column) {
    if (!HasMembers(StoredShape(schema, column).type)) return false;
    const auto meta = part.part->meta(io);
    const ColumnMeta* stored = meta->FindColumn(column.id);
    return stored != nullptr && !stored->is_tree();
  };
  return part.has_deletes() || std::ranges::any_of(schema.columns, lacks_subcolumns) ||
         (schema.replacing && !part.merged) || std::ranges::any_of(schema.indexes, lacks_index) ||
         (can_compute && std::ranges::any_of(schema.columns, lacks_column)) ||
         (schema.columns.size() < schema.next_column_id &&
          std::ranges::any_of(part.part->meta(io)->columns, was_dropped));
}

/// As few groups of neighbours as can be merged at once, of about equal counts.
void AddEvenGroups(const Sources& parts, std::vector<Sources>& merges) {
  const size_t groups = (parts.size() + kMostMergeSources - 1) / kMostMergeSources;
  const auto start_of = [&](size_t group) {
    return parts.begin() + static_cast<ptrdiff_t>(group * parts.size() / groups);
  };
  for (size_t group = 0; group < groups; ++group) merges.emplace_back(start_of(group), start_of(group + 1));
}

std::vector<Sources> TabletsIn(const Table& table, const OptimizeScope& scope) {
  std::vector<Sources> tablets = PartsByTablet(table);
  if (scope.partition) {
    const std::vector<NullableScalar> wanted = CanonicalPartition(*table.schema, *scope.partition);
    std::erase_if(tablets, [&](const Sources& parts) { return parts.front().part->info().tablet.partition != wanted; });
  }
  return tablets;
}

void BackfillIndex(Database& database, const Table& table, const IndexSpec& index, std::span<const TablePart> parts,
                   Maintainer& maintainer) {
  IoContext& io = maintainer.io();
  const ColumnSchema& column = *table.schema->FindColumn(index.column);
  Staging staging(database, io);
  std::vector<IndexEdit> built(parts.size());
  ParallelFor(maintainer.executor(), parts.size(), maintainer.Workers(), [&](size_t position) {
    const Part& part = *parts[position].part;
    SequentialReader reader(part, io);
    const auto cursor = part.info().origin ? maintainer.options().source->Open(part, column.id, io) : nullptr;
    const auto read = [&](uint32_t granule, Column& out) {
      const uint32_t rows = part.meta(io)->GranuleRows(granule);
      const auto block =
          cursor ? BlockOfCursor(*cursor, part.meta(io)->FirstRow(granule)) : reader.ReadBlock(column.id, granule);
      (block ? block : ConstantBlock(column.fill))->Decode(Rows::Run(0, rows), out);
      maintainer.Advance(rows);
    };
    built[position] = {part.info().name, BuildIndexFile(part, index, table.schema->settings.global_point_fpp,
                                                        staging.NewName(), read, io)};
    staging.Track(part.info().PathOf(built[position].file));
  });
  staging.Commit(
      [&](const Snapshot& latest) -> std::optional<Edit> {
        const auto now = latest.GetTable(table.id);
        if (std::ranges::count(now->schema->indexes, index.id, &IndexSpec::id) == 0) return std::nullopt;
        TableEdit edit{.id = table.id};
        for (const TablePart& part : now->parts) {
          const auto found = std::ranges::find(built, part.name(), &IndexEdit::part);
          if (found != built.end() && part.part->info().FindIndex(index.id) == nullptr) edit.indexes.push_back(*found);
        }
        if (edit.indexes.empty()) return std::nullopt;
        return Edit{.tables = {std::move(edit)}};
      },
      io);
}

const IndexSpec& IndexOf(const Table& table, IndexId id) {
  const auto found = std::ranges::find(table.schema->indexes, id, &IndexSpec::id);
  if (found == table.schema->indexes.end()) throw Conflict("the index of table " + table.name + " was dropped");
  return *found;
}

Sources PartsLacking(const Table& table, IndexId index) {
  Sources lacking;
  std::ranges::copy_if(table.parts, std::back_inserter(lacking),
                       [&](const TablePart& part) { return part.part->info().FindIndex(index) == nullptr; });
  return lacking;
}

}  // namespace

void Optimize(TendedDatabase& database, TableId table, const OptimizeScope& scope, const MaintenanceOptions& options) {
  Maintainer maintainer(database, table, options);
  RemoveExpired(database, table, maintainer.now(), maintainer.io());
  if (!scope.final) {
    const auto latest = maintainer.Latest();
    std::vector<Sources> merges;
    for (const Sources& tablet : TabletsIn(*latest, scope)) {
      const std::span<const TablePart> chosen = ChooseMerge(*latest->schema, tablet, {}, MergePace::kEager);
      if (!chosen.empty()) merges.emplace_back(chosen.begin(), chosen.end());
    }
    maintainer.Merge(*latest, merges);
  } else {
    maintainer.MergeUntilDone([&](const Table& latest) {
      const TableSchema& schema = *latest.schema;
      const auto needs_rewrite = [&](const TablePart& part) {
        if (HasExpiredRows(schema, part, maintainer.now()) && CanDropExpiredRows(schema)) return true;
        return !maintainer.Made(part) && IsUntidy(schema, part, options.compute != nullptr, maintainer.io());
      };
      std::vector<Sources> merges;
      for (Sources& tablet : TabletsIn(latest, scope)) {
        std::erase_if(tablet, [&](const TablePart& part) { return !maintainer.IsFromBefore(part); });
        if (tablet.size() > 1 || (tablet.size() == 1 && needs_rewrite(tablet.front()))) AddEvenGroups(tablet, merges);
      }
      return merges;
    });
    // The merges gave the TTL's column to parts that lacked it, and in a replacing table kept the expired rows.
    RemoveExpired(database, table, maintainer.now(), maintainer.io());
  }
  TendRuns(database, table, scope.final && !scope.partition ? RunEffort::kThorough : RunEffort::kEager,
           options.check_cancel);
  maintainer.Finish();
}

size_t BuildIndex(TendedDatabase& database, TableId table, IndexId index, const MaintenanceOptions& options) {
  Maintainer maintainer(database, table, options);
  auto latest = maintainer.Latest();
  const size_t lacked = PartsLacking(*latest, index).size();
  for (;; latest = maintainer.Latest()) {
    if (options.source && *latest->schema != *options.schema_of_source) {
      throw Conflict("the definition of table " + latest->name + " changed meanwhile");
    }
    const IndexSpec& spec = IndexOf(*latest, index);
    Sources parts = PartsLacking(*latest, index);
    if (parts.empty()) break;
    if (latest->schema->FindColumn(spec.column)->role == ColumnRole::kExpression &&
        std::ranges::any_of(parts, [&](const TablePart& part) { return !part.HoldsHidden(spec.column); })) {
      maintainer.Materialize(spec.column);
      continue;
    }
    size_t count = 0;
    for (uint64_t rows = 0; count < std::min(parts.size(), kIndexedPartsPerCommit) && rows < kIndexedRowsPerCommit;) {
      rows += parts[count++].part->info().rows;
    }
    try {
      BackfillIndex(database, *latest, spec, std::span(parts).first(count), maintainer);
    } catch (const Conflict&) {
      continue;
    } catch (const SnapshotExpired&) {
      continue;
    }
  }
  if (IndexOf(*latest, index).type == IndexType::kGlobalPoint) {
    TendRuns(database, table, RunEffort::kThorough, options.check_cancel);
  }
  maintainer.Finish();
  return lacked;
}

void MaterializeTtl(TendedDatabase& database, TableId table, const MaintenanceOptions& options) {
  Maintainer maintainer(database, table, options);
  if (const std::optional<ColumnId> column = maintainer.Latest()->schema->expires_at) maintainer.Materialize(*column);
  RemoveExpired(database, table, maintainer.now(), maintainer.io());
  maintainer.MergeUntilDone([&](const Table& latest) {
    std::vector<Sources> merges;
    for (const TablePart& part : latest.parts) {
      if (maintainer.IsFromBefore(part) && IsDueForExpiry(*latest.schema, part, maintainer.now()) &&
          CanDropExpiredRows(*latest.schema)) {
        merges.push_back({part});
      }
    }
    return merges;
  });
  maintainer.Finish();
}

}  // namespace lamella
