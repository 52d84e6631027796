#include "upkeep/lake_upkeep.h"

#include <atomic>
#include <map>
#include <set>

#include "base/parallel.h"
#include "part/new_files.h"
#include "part/part_writer.h"
#include "table/paths.h"
#include "write/staging.h"

namespace lamella {
namespace {

constexpr uint64_t kRowsPerCommit = uint64_t{1} << 24;
constexpr size_t kPartsPerCommit = 256;

const LakeOrigin& OriginOf(const TablePart& part) { return part.part->info().origin.value(); }

/// Gives the table `schema`, and takes out those of the `gone` parts that it still has.
void Forget(Database& database, const Table& stored, const std::shared_ptr<const TableSchema>& schema,
            const std::set<std::string>& gone, IoContext& io) {
  const auto plan = [&](const Snapshot& latest) -> std::optional<Edit> {
    const auto now = latest.GetTable(stored.id);
    TableEdit edit{.id = stored.id};
    if (*now->schema != *schema) {
      if (*now->schema != *stored.schema) throw Conflict("the definition of table " + now->name + " changed meanwhile");
      edit.definition = {now->schema_name, now->name, schema};
    }
    for (const TablePart& part : now->parts) {
      if (gone.contains(part.name())) edit.removed.push_back(part.name());
    }
    return edit.definition || !edit.removed.empty() ? std::optional(Edit{.tables = {std::move(edit)}}) : std::nullopt;
  };
  Staging(database, io).Commit(plan, io);
}

/// Writes the part's metadata and indexes.
TablePart Save(const Table& table, TablePart found, ColumnSource& source, Database& database, Staging& staging,
               IoContext& io) {
  PartInfo info = found.part->info();
  info.folder = FolderOfTable(table.id);
  info.name = staging.NewName();
  const Part part(database.store(), info);
  for (const IndexSpec& index : table.schema->indexes) {
    const auto cursor = source.Open(part, index.column, io);
    const auto read = [&, meta = part.meta(io)](uint32_t granule, Column& out) {
      if (!cursor) return out.AppendRepeated(std::nullopt, meta->GranuleRows(granule));
      cursor->Read(meta->FirstRow(granule), Rows::Run(0, meta->GranuleRows(granule)), out);
    };
    info.files.push_back(BuildIndexFile(part, index, table.schema->settings.global_point_fpp, "", read, io));
    staging.Track(info.PathOf(info.files.back()));
  }
  const std::string meta = std::exchange(info.unsaved_meta, {});
  PartFile& file = *info.files.insert(info.files.begin(), {.kind = FileKind::kMeta});
  NewFiles files(*database.store());
  const auto writer = files.Create(info.PathOf(file), FileClass::kIndex);
  writer->Append(meta);
  writer->Finish();
  files.Describe(info.PathOf(file), file);
  files.Keep();
  found.part = staging.Track(std::move(info));
  return found;
}

/// Each takes the place of any other part of its file, unless that is as good.
void CommitSaved(const Table& table, const std::vector<TablePart>& saved, Staging& staging, IoContext& io) {
  const auto plan = [&](const Snapshot& latest) -> std::optional<Edit> {
    const auto now = latest.GetTable(table.id);
    if (*now->schema != *table.schema) throw Conflict("the definition of table " + now->name + " changed meanwhile");
    std::map<std::string_view, const TablePart*> adding;
    for (const TablePart& part : saved) adding[OriginOf(part).file.path] = &part;
    TableEdit edit{.id = table.id};
    for (const TablePart& part : now->parts) {
      const auto rival = adding.find(OriginOf(part).file.path);
      if (rival == adding.end()) continue;
      if (OriginOf(*rival->second) == OriginOf(part)) {
        adding.erase(rival);
      } else {
        edit.removed.push_back(part.name());
      }
    }
    for (const auto& [path, part] : adding) edit.added.push_back(*part);
    return edit.added.empty() ? std::nullopt : std::optional(Edit{.tables = {std::move(edit)}});
  };
  staging.Commit(plan, io);
}

}  // namespace

bool IsLakeBehind(const Table& stored, const Table& found) {
  return stored.schema != found.schema || stored.parts.size() != found.parts.size() ||
         std::ranges::any_of(found.parts, [](const TablePart& part) { return part.part->info().is_unsaved(); });
}

void IndexLake(Database& database, const Table& stored, const Table& found, LakeShare share,
               const MaintenanceOptions& options) {
  database.RequireWritable();
  IoContext io{.fill_cache = false, .check_cancel = options.check_cancel};
  std::set<std::string> gone;
  for (const TablePart& part : stored.parts) gone.insert(part.name());
  std::vector<TablePart> unsaved;
  uint64_t total_rows = 1;
  for (const TablePart& part : found.parts) {
    gone.erase(part.name());
    if (!part.part->info().is_unsaved() || HashBytes(OriginOf(part).file.path) % share.count != share.number) continue;
    unsaved.push_back(part);
    total_rows += part.live_rows;
  }
  if (!gone.empty() || stored.schema != found.schema) Forget(database, stored, found.schema, gone, io);

  const bool is_remote = database.store()->is_remote() || options.source->is_remote();
  const size_t workers = is_remote ? std::max(options.threads, kRemoteWorkers) : options.threads;
  std::atomic<uint64_t> done_rows = 0;
  for (std::span<const TablePart> left(unsaved); !left.empty();) {
    size_t count = 0;
    for (uint64_t rows = 0; count < std::min(left.size(), kPartsPerCommit) && rows < kRowsPerCommit;) {
      rows += left[count++].live_rows;
    }
    Staging staging(database, io);
    std::vector<TablePart> saved(count);
    ParallelFor(is_remote ? Executor::kIo : Executor::kWork, count, workers, [&](size_t i) {
      io.check_cancel();
      saved[i] = Save(found, left[i], *options.source, database, staging, io);
      const uint64_t done = done_rows += left[i].live_rows;
      if (options.progress) options.progress(static_cast<double>(done) / static_cast<double>(total_rows));
    });
    CommitSaved(found, saved, staging, io);
    left = left.subspan(count);
  }
}

void ForgetDamagedParts(Database& database, const Table& table, const MaintenanceOptions& options) {
  std::set<std::string> damaged;
  for (const PartProblem& problem : CheckTable(database, table, options)) damaged.insert(problem.part);
  IoContext io{.check_cancel = options.check_cancel};
  if (!damaged.empty()) Forget(database, table, table.schema, damaged, io);
}

}  // namespace lamella
