#include <algorithm>
#include <atomic>
#include <iterator>

#include "base/parallel.h"
#include "part/check.h"
#include "table/delete_bitmap.h"
#include "table/paths.h"
#include "upkeep/maintenance.h"

namespace lamella {
namespace {

void CheckDeletes(Store& store, const TablePart& part, std::vector<PartProblem>& problems, IoContext& io) {
  if (!part.deletes) return;
  for (const Attachment& layer : part.deletes->layers()) {
    const std::string path = store.Locate(layer.is_file() ? layer.path : kLogFolder);
    try {
      RowMask::Parse(layer.Load(store, FileClass::kLog, io), part.part->info().rows);
    } catch (const DamagedData& error) {
      problems.push_back({part.name(), path, error.what()});
    } catch (const FileNotFound& error) {
      problems.push_back({part.name(), path, error.what()});
    }
  }
}

}  // namespace

std::vector<PartProblem> CheckTable(Database& database, const Table& table, const MaintenanceOptions& options) {
  Store& store = *database.store();
  IoContext io{.fill_cache = false, .check_cancel = options.check_cancel};
  std::vector<std::vector<PartProblem>> by_part(table.parts.size());
  std::atomic<size_t> done = 0;
  ParallelFor(table.parts.size(), options.threads, [&](size_t position) {
    io.check_cancel();
    const TablePart& part = table.parts[position];
    for (const FileProblem& problem : CheckPart(store, part.part->info(), io)) {
      by_part[position].push_back({part.name(), problem.path, problem.message});
    }
    CheckDeletes(store, part, by_part[position], io);
    if (options.progress) options.progress(static_cast<double>(++done) / static_cast<double>(table.parts.size()));
  });
  std::vector<PartProblem> problems;
  for (std::vector<PartProblem>& found : by_part) std::ranges::move(found, std::back_inserter(problems));
  for (const auto& run : table.runs) {
    if (const auto problem = CheckFile(store, run->path, run->bytes, run->checksum, io)) {
      problems.push_back({"", store.Locate(run->path), *problem});
    }
  }
  return problems;
}

}  // namespace lamella
