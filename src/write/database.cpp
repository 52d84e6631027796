#include "write/database.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "log/commit_log.h"
#include "log/log_codec.h"
#include "table/paths.h"
#include "write/registry.h"

namespace lamella {
namespace {

constexpr uint64_t kQueriesOfLongLife = 10;
constexpr std::chrono::seconds kLongLife(30);

void WarmUpNewParts(const Snapshot& before, const Snapshot& after, WarmUpScope scope, WarmUp& warm_up) {
  if (scope == WarmUpScope::kNothing) return;
  for (const auto& [earlier, table] : after.tables.ChangesSince(before.tables)) {
    if (!table) continue;
    const auto untouched = std::views::drop(earlier ? table->parts.SharedPrefix(earlier->parts) : 0);
    std::unordered_set<const Part*> known;
    if (earlier) {
      for (const TablePart& part : earlier->parts | untouched) known.insert(part.part.get());
    }
    for (const TablePart& part : table->parts | untouched) {
      if (!known.contains(part.part.get())) warm_up.Add(part.part, scope == WarmUpScope::kAll);
    }
  }
}

void CreateDatabase(Store& store, CommitLog& log, IoContext& io) {
  const bool has_data = std::ranges::any_of(store.List(kDataFolder, "", io),
                                            [](const FileEntry& file) { return !WriteOfPath(file.path).empty(); });
  log.Commit(
      [&](const Snapshot& latest) -> std::optional<Edit> {
        if (latest.version > 0) return std::nullopt;
        // A new log would make orphans of them all.
        if (has_data) throw DamagedData(store.Locate(kLogFolder) + " is missing, but the database has data files");
        return Edit{.put_objects = {std::make_shared<const CatalogObject>(CatalogObject{
                        .kind = std::string(CatalogObject::kSchema), .name = std::string(kDefaultSchema)})}};
      },
      io);
}

}  // namespace

Database::Database(std::shared_ptr<Store> store, DatabaseOptions options)
    : store_(std::move(store)),
      options_(options),
      is_warming_up_(options.warm_up_at_once),
      log_(std::make_unique<CommitLog>(store_,
                                       [this](const Snapshot& before, const Snapshot& after) {
                                         if (is_warming_up_ && store_->is_remote())
                                           WarmUpNewParts(before, after, options_.warm_up, warm_up_);
                                       })),
      registry_(std::make_unique<Registry>()) {
  if (options_.grace_period.count() < 0) throw BadInput("the grace period cannot be negative");
  IoContext io;
  if (log_->Refresh(io)->version == 0) {
    if (options_.read_only) throw BadInput("there is no Lamella database at " + store_->Locate(""));
    CreateDatabase(*store_, *log_, io);
  }
}

Database::~Database() = default;

void Database::StartWarmUp() {
  if (!store_->is_remote()) return;
  log_->WithCurrent([&](const Snapshot& current) {
    if (!is_warming_up_.exchange(true)) WarmUpNewParts({}, current, options_.warm_up, warm_up_);
  });
}

void Database::NoteQuery(uint64_t query) {
  if (is_warming_up_ || !store_->is_remote() || last_query_.exchange(query) == query) return;
  const uint64_t queries = ++queries_;
  if (queries >= kQueriesOfLongLife || (queries > 1 && std::chrono::steady_clock::now() - opened_ > kLongLife)) {
    StartWarmUp();
  }
}

void Database::RequireWritable() const {
  if (options_.read_only) throw BadInput("the database at " + store_->Locate("") + " is open read-only");
  RequireFeaturesToWrite(*LastSeen(), *store_);
}

std::shared_ptr<const Snapshot> Database::Latest(IoContext& io) { return log_->Refresh(io); }
std::shared_ptr<const Snapshot> Database::LastSeen() const { return log_->Current(); }

std::shared_ptr<const Snapshot> Database::At(Version version, IoContext& io) {
  if (version == 0 || (version > LastSeen()->version && version > Latest(io)->version)) {
    throw BadInput("the database has no version " + std::to_string(version));
  }
  return log_->At(version, io);
}

std::unique_ptr<Transaction> Database::Begin(IoContext& io, std::optional<Version> version) {
  // The pin comes first, so that no clean-up slips in between reading the snapshot and pinning it.
  const Version pinned = version.value_or(LastSeen()->version);
  auto pin = registry_->snapshots.Hold({pinned});
  auto snapshot = version ? At(*version, io) : Latest(io);
  if (snapshot->version != pinned) pin = registry_->snapshots.Hold({snapshot->version});
  return std::make_unique<Transaction>(*this, std::move(snapshot), std::move(pin));
}

}  // namespace lamella
