// ATTACH, and the beginning and end of transactions.
#include <unordered_map>

#include "adapter/catalog/catalog.h"
#include "adapter/catalog/commit_outcome.h"
#include "adapter/catalog/forks.h"
#include "adapter/catalog/notices.h"
#include "adapter/catalog/sequences.h"
#include "adapter/catalog/transaction.h"
#include "adapter/errors.h"
#include "adapter/maintenance/upkeep_report.h"
#include "adapter/memory.h"
#include "adapter/remote/options.h"
#include "adapter/write/computed_default.h"
#include "adapter/write/physical_write.h"
#include "adapter/write/token_use.h"
#include "base/executor.h"
#include "base/mutex.h"
#include "duckdb/parallel/task_scheduler.hpp"
#include "duckdb/parser/parsed_data/attach_info.hpp"
#include "duckdb/storage/storage_extension.hpp"
#include "log/roll_back.h"
#include "store/open_store.h"

namespace lamella::adapter {
namespace {

constexpr const char* kSnapshotSetting = "lamella_snapshot_version";

std::optional<Version> PinnedVersion(ClientContext& context) {
  Value version;
  if (!context.TryGetCurrentSetting(kSnapshotSetting, version) || version.IsNull()) return std::nullopt;
  return version.GetValue<Version>();
}

size_t ThreadsOfInstance(DatabaseInstance& instance) { return TaskScheduler::GetScheduler(instance).NumberOfThreads(); }

ErrorData TryCommit(LamellaTransaction& transaction) {
  try {
    Guarded([&] { transaction.Commit(); });
    return {};
  } catch (const InterruptException&) {
    // Once the commit may have happened, the engine throws CommitUnknown instead.
    return {ExceptionType::INTERRUPT, "Interrupted before the commit: nothing was committed"};
  } catch (const std::exception& error) {
    return ErrorData(error);
  }
}

class LamellaTransactionManager : public TransactionManager {
 public:
  LamellaTransactionManager(AttachedDatabase& attached, LamellaCatalog& catalog)
      : TransactionManager(attached),
        database_(catalog.database()),
        secrets_(catalog.secrets()),
        threads_(ThreadsOfInstance(attached.GetDatabase())) {}

  duckdb::Transaction& StartTransaction(ClientContext& context) override {
    threads_.Set(ThreadsOfInstance(*context.db));
    if (secrets_) secrets_->RefreshIfDue(context);
    NoticeLastingFailures(context, database_.background());
    auto transaction = Guarded(
        context, [&] { return make_uniq<LamellaTransaction>(*this, context, database_, PinnedVersion(context)); });
    LamellaTransaction& started = *transaction;
    const std::scoped_lock lock(mutex_);
    open_.emplace(&started, std::move(transaction));
    return started;
  }

  ErrorData CommitTransaction(ClientContext& context, duckdb::Transaction& transaction) override {
    // The scope outlives `ending`, whose destructor removes the files of a failed commit.
    const CancelScope scope(InterruptCheckOf(context));
    const auto ending = Release(transaction);
    const bool has_changes = ending->HasChanges();
    if (ErrorData error = TryCommit(*ending); error.HasError()) {
      CommitOutcome::Note(context, {ExceptionType::TRANSACTION, "Failed to commit: " + error.RawMessage()});
      return error;
    }
    if (has_changes) {
      CommitOutcome::Note(context, {ExceptionType::INTERRUPT, "Interrupted too late: the transaction was committed"});
    }
    // The commit stands whatever becomes of this work, so its failure must not look like the commit's.
    try {
      for (const auto& work : ending->after_commit()) work();
    } catch (const std::exception& error) {
      Notices::Add(context, "Committed, but the work on parts stopped: " + ErrorData(error).RawMessage());
    }
    return {};
  }

  void RollbackTransaction(duckdb::Transaction& transaction) override {
    const auto context = transaction.context.lock();
    const CancelScope scope(context ? InterruptCheckOf(*context) : NeverCancel);
    Release(transaction);
  }

  /// Every commit is durable already, and the log keeps checkpoints by itself.
  void Checkpoint(ClientContext& /*context*/, bool /*force*/) override {}

 private:
  unique_ptr<LamellaTransaction> Release(duckdb::Transaction& transaction) {
    const std::scoped_lock lock(mutex_);
    return std::move(open_.extract(&transaction).mapped());
  }

  TendedDatabase& database_;
  std::shared_ptr<SecretSource> secrets_;
  ThreadAllowance threads_;
  Mutex mutex_;
  std::unordered_map<duckdb::Transaction*, unique_ptr<LamellaTransaction>> open_;
};

std::optional<Version> TakeRollBackOption(AttachOptions& attach) {
  const auto option = std::ranges::find_if(attach.options, [](const auto& given) {
    return StringUtil::CIEquals(given.first, "roll_back_to") && !given.second.IsNull();
  });
  if (option == attach.options.end()) return std::nullopt;
  return attach.options.extract(option).mapped().DefaultCastAs(LogicalType::UBIGINT).GetValue<Version>();
}

DatabaseOptions DatabaseOptionsOf(const AttachOptions& attach) {
  DatabaseOptions options;
  options.read_only = attach.access_mode == AccessMode::READ_ONLY;
  for (const auto& [name, value] : attach.options) {
    if (value.IsNull()) throw BinderException("The ATTACH option %s cannot be NULL", name);
    if (StringUtil::CIEquals(name, "background")) {
      options.background = BooleanValue::Get(value.DefaultCastAs(LogicalType::BOOLEAN));
    } else if (StringUtil::CIEquals(name, "grace_period")) {
      const Value period = value.type().IsNumeric() ? Value(value.ToString() + " seconds") : value;
      const int64_t micros = Interval::GetMicro(IntervalValue::Get(period.DefaultCastAs(LogicalType::INTERVAL)));
      if (micros < 0) throw BinderException("GRACE_PERIOD cannot be negative");
      options.grace_period = std::chrono::microseconds(micros);
    } else if (StringUtil::CIEquals(name, "warm_up")) {
      options.warm_up =
          BooleanValue::Get(value.DefaultCastAs(LogicalType::BOOLEAN)) ? WarmUpScope::kAll : WarmUpScope::kNothing;
      options.warm_up_at_once = true;
    } else {
      throw BinderException(
          "Unknown ATTACH option %s: Lamella has READ_ONLY, BACKGROUND, GRACE_PERIOD, WARM_UP, ROLL_BACK_TO, %s", name,
          kRemoteOptionNames);
    }
  }
  return options;
}

unique_ptr<Catalog> Attach(optional_ptr<StorageExtensionInfo> /*extension*/, ClientContext& context,
                           AttachedDatabase& attached, const string& /*name*/, AttachInfo& info,
                           AttachOptions& attach) {
  if (info.path.empty() || info.path == IN_MEMORY_PATH) {
    throw BinderException("A Lamella database needs a folder or an s3:// address");
  }
  const std::string location =
      IsRemoteLocation(info.path) ? info.path : FileSystem::GetFileSystem(context).ExpandPath(info.path);
  RequireAccess(context, location, "attach");
  SpareInForkedChildren(*context.db);
  // Opening reads the log, before there is a transaction manager to say how many threads may.
  const ThreadAllowance threads(ThreadsOfInstance(*context.db));
  return Guarded(context, [&] {
    const auto secrets = SecretSource::For(context, location);
    StoreOptions store_options = TakeStoreOptions(context, secrets, attach);
    const auto link = attach.options.extract("cluster");
    const std::optional<Version> last_kept = TakeRollBackOption(attach);
    DatabaseOptions options = DatabaseOptionsOf(attach);
    // Point filters are the workers' to hold.
    if (link) options.warm_up = std::min(options.warm_up, WarmUpScope::kMetadata);
    if (link) options.warm_up_at_once = true;
    store_options.read_only = options.read_only;
    const std::shared_ptr<Store> store = OpenStore(location, store_options);
    store->set_memory(MemoryAccountOf(context));
    if (IoContext io; last_kept) RollBackDamagedLog(store, *last_kept, io);
    auto database = std::make_unique<TendedDatabase>(store, options);
    auto catalog = make_uniq<LamellaCatalog>(attached, location, std::move(database));
    catalog->set_secrets(secrets);
    if (link) catalog->set_cluster(link.mapped().GetValue<int64_t>());
    return catalog;
  });
}

unique_ptr<TransactionManager> MakeTransactionManager(optional_ptr<StorageExtensionInfo> /*extension*/,
                                                      AttachedDatabase& attached, Catalog& catalog) {
  return make_uniq<LamellaTransactionManager>(attached, catalog.Cast<LamellaCatalog>());
}

}  // namespace

void RegisterCatalog(ExtensionLoader& loader) {
  auto extension = make_shared_ptr<StorageExtension>();
  extension->attach = Attach;
  extension->create_transaction_manager = MakeTransactionManager;
  StorageExtension::Register(DBConfig::GetConfig(loader.GetDatabaseInstance()), LamellaCatalog::kType, extension);
  DBConfig::GetConfig(loader.GetDatabaseInstance())
      .AddExtensionOption(kSnapshotSetting, "Internal: the commit that a worker's transactions begin at",
                          LogicalType::UBIGINT);
  RegisterSequenceFunctions(loader);
  RegisterComputedDefaultMarker(loader);
  RegisterTokenSettings(loader);
  RegisterWriteSettings(loader);
}

}  // namespace lamella::adapter
