#include "adapter/lake/lake.h"

#include "adapter/catalog/catalog.h"
#include "adapter/catalog/notes.h"
#include "adapter/catalog/schema_editor.h"
#include "adapter/catalog/schema_entry.h"
#include "adapter/catalog/table_entry.h"
#include "adapter/errors.h"
#include "adapter/lake/lake_source.h"
#include "adapter/lake/lake_table.h"
#include "adapter/lake/listing.h"
#include "upkeep/background.h"

namespace lamella::adapter {

/// One look at a lake. Immutable.
struct LakeView {
  std::shared_ptr<const Table> stored;
  std::shared_ptr<const std::vector<LakeFile>> files;
  std::chrono::steady_clock::time_point listed_at;
  /// Once set, that listing is not reused.
  std::shared_ptr<std::atomic<bool>> is_doubted;
  std::shared_ptr<const Table> table;
  bool is_behind = false;
};

namespace {

constexpr size_t kAttempts = 5;

/// Open while the connection that offered a job is. The job opens a connection of its own, which must not be the last:
/// the database would then close on the very thread that it has to wait for.
struct Gate {
  IoMutex passing;
  std::atomic<bool> is_closed = false;
};

class LakeSession : public ClientContextState {
 public:
  LakeSession() = default;
  LakeSession(const LakeSession&) = delete;
  LakeSession& operator=(const LakeSession&) = delete;
  ~LakeSession() override {
    gate->is_closed = true;
    const CancelScope scope(NeverCancel);
    const std::lock_guard lock(gate->passing);
  }

  static LakeSession& Of(ClientContext& context) {
    return *context.registered_state->GetOrCreate<LakeSession>("lamella_lakes");
  }

  using ClientContextState::QueryEnd;
  void QueryBegin(ClientContext& /*context*/) override { seen.clear(); }

  /// A query may have failed because a file has changed since a listing that it reused.
  void QueryEnd(ClientContext& /*context*/, optional_ptr<ErrorData> error) override {
    for (const auto& [table, found] : std::exchange(seen, {})) {
      if (found.view && error && error->HasError()) *found.view->is_doubted = true;
    }
  }

  /// What the present statement has found, or why it has not.
  struct Seen {
    std::shared_ptr<const Table> stored;
    std::shared_ptr<const LakeView> view;
    std::exception_ptr error;
  };
  std::map<std::pair<const Catalog*, TableId>, Seen> seen;
  const std::shared_ptr<Gate> gate = std::make_shared<Gate>();
};

std::shared_ptr<const LakeView> Look(ClientContext& context, LamellaSchemaEntry& schema,
                                     const std::shared_ptr<const Table>& stored, bool may_reuse_listing) {
  auto& catalog = schema.catalog.Cast<LamellaCatalog>();
  const std::shared_ptr<const LakeView> last = catalog.LastViewOf(stored->id);
  const TableSchema& definition = *stored->schema;
  LakeView view = last ? *last : LakeView();
  const auto now = std::chrono::steady_clock::now();
  if (!last || !may_reuse_listing || *last->is_doubted ||
      now - last->listed_at >= std::chrono::seconds(definition.settings.listing_cache_seconds)) {
    std::vector<LakeFile> files = ListLake(context, definition.lake, !definition.notes.contains(kInferredNote));
    if (!last || files != *last->files) view.files = std::make_shared<const std::vector<LakeFile>>(std::move(files));
    view.listed_at = now;
    view.is_doubted = std::make_shared<std::atomic<bool>>(false);
  }
  if (!last || view.files != last->files || stored != last->stored) {
    view.stored = stored;
    view.table = TableOfFiles(context, schema, *stored, last ? last->table.get() : nullptr, *view.files);
    view.is_behind = IsLakeBehind(*stored, *view.table);
  }
  auto shared = std::make_shared<const LakeView>(std::move(view));
  catalog.SetLastView(stored->id, shared);
  return shared;
}

/// Returns the table as the log then has it, and leaves in `options` what reads that.
std::shared_ptr<const Table> IndexNewFiles(ClientContext& context, LamellaSchemaEntry& schema, TableId id,
                                           LakeShare share, MaintenanceOptions& options) {
  Database& database = schema.catalog.Cast<LamellaCatalog>().database();
  for (size_t attempt = 1;; ++attempt) {
    IoContext io{.check_cancel = options.check_cancel};
    const auto view = Look(context, schema, database.Latest(io)->GetTable(id), false);
    options.source = MakeLakeSource(context, schema.EntryOf(context, *view->table));
    options.schema_of_source = view->table->schema;
    try {
      IndexLake(database, *view->stored, *view->table, share, options);
      return view->table;
    } catch (const Conflict&) {
      if (attempt == kAttempts) throw;
    }
  }
}

void IndexInBackground(DatabaseInstance& instance, Gate& gate, LamellaSchemaEntry& schema, TableId id,
                       const CancelCheck& check_cancel) {
  const std::lock_guard lock(gate.passing);
  Database& database = schema.catalog.Cast<LamellaCatalog>().database();
  if (gate.is_closed || !database.LastSeen()->FindTable(id)) return;
  MaintenanceOptions options{.threads = 1, .check_cancel = [&] {
                               check_cancel();
                               if (gate.is_closed) throw Abandoned();
                             }};
  const CancelScope scope(options.check_cancel);
  const Connection connection(instance);
  try {
    connection.context->RunFunctionInTransaction([&] {
      MaintenanceOptions own = options;
      IndexNewFiles(*connection.context, schema, id, {}, own);
    });
    while (TendRuns(database, id, RunEffort::kBackground, options.check_cancel)) continue;
  } catch (const std::exception& error) {
    if (!gate.is_closed) throw IoError(ErrorData(error).RawMessage());
  }
}

}  // namespace

std::shared_ptr<const Table> LookAtLake(ClientContext& context, LamellaSchemaEntry& schema,
                                        const std::shared_ptr<const Table>& stored) {
  LakeSession::Seen& seen = LakeSession::Of(context).seen[{&schema.catalog, stored->id}];
  if (seen.stored != stored) {
    seen = {stored};
    try {
      seen.view = Guarded(context, [&] { return Look(context, schema, stored, true); });
    } catch (...) {
      seen.error = std::current_exception();
    }
  }
  if (seen.error) std::rethrow_exception(seen.error);
  return seen.view->table;
}

void OfferLakeUpkeep(ClientContext& context, LamellaSchemaEntry& schema, TableId table) {
  LakeSession& session = LakeSession::Of(context);
  if (!session.seen.at({&schema.catalog, table}).view->is_behind) return;
  schema.catalog.Cast<LamellaCatalog>().database().background().Offer(
      table, [&instance = *context.db, gate = session.gate, &schema, table](const CancelCheck& check_cancel) {
        IndexInBackground(instance, *gate, schema, table, check_cancel);
      });
}

void TendLake(ClientContext& context, const LamellaTableEntry& entry, const LakeWork& work,
              MaintenanceOptions options) {
  auto& schema = entry.schema.Cast<LamellaSchemaEntry>();
  TendedDatabase& database = schema.catalog.Cast<LamellaCatalog>().database();
  const TableId id = entry.table_id();
  database.RequireWritable();
  const auto pause = database.background().Pause(id);
  if (work.is_thorough) ForgetDamagedParts(database, *database.LastSeen()->GetTable(id), options);
  const auto table = IndexNewFiles(context, schema, id, work.share, options);
  if (work.share.count > 1) return;
  database.background().Withdraw(id);
  const std::vector<IndexId> named = IndexesNamed(*table->schema, work.index);
  for (const IndexSpec& index : table->schema->indexes) {
    if (work.is_thorough || std::ranges::count(named, index.id) > 0) BuildIndex(database, id, index.id, options);
  }
  TendRuns(database, id, RunEffort::kEager, options.check_cancel);
}

void RequireOwnRows(const TableCatalogEntry& table, const std::string& statement) {
  if (!table.Cast<LamellaTableEntry>().definition().is_lake()) return;
  throw BinderException(
      "%s cannot change table %s: with ENGINE = Parquet, Lamella only reads the files. CREATE TABLE … AS "
      "makes a copy that can change",
      statement, table.name);
}

}  // namespace lamella::adapter
