#include "adapter/maintenance/backup.h"

#include "adapter/catalog/catalog.h"
#include "adapter/remote/options.h"
#include "duckdb/main/database_manager.hpp"
#include "upkeep/backup.h"

namespace lamella::adapter {
namespace {

std::shared_ptr<Store> OpenBackupTarget(ClientContext& context, const std::string& path) {
  const std::string location = IsRemoteLocation(path) ? path : FileSystem::GetFileSystem(context).ExpandPath(path);
  RequireAccess(context, location, "back up to");
  AttachOptions defaults(DBConfig::GetConfig(context).options);
  StoreOptions options = TakeStoreOptions(context, SecretSource::For(context, location), defaults);
  options.read_only = false;
  options.data_cache_bytes = options.index_cache_bytes = 0;
  return OpenStore(location, options);
}

}  // namespace

JobPlan PlanBackup(Binder& binder, const dialect::Backup& action) {
  Catalog& catalog =
      Catalog::GetCatalog(binder.context, action.database.empty() ? DatabaseManager::GetDefaultDatabase(binder.context)
                                                                  : Identifier(action.database));
  if (!LamellaCatalog::Is(catalog)) {
    throw BinderException("BACKUP needs a Lamella database, which %s is not", catalog.GetName());
  }
  const auto start = [attached = catalog.GetAttached().shared_from_this(), action](ClientContext& context) -> Job {
    return [attached, target = OpenBackupTarget(context, action.target)](const MaintenanceOptions& options) {
      const BackupResult result = Backup(attached->GetCatalog().Cast<LamellaCatalog>().database(), target, options);
      return ResultRows{{CountValue(result.files_copied), CountValue(result.bytes_copied), CountValue(result.files),
                         CountValue(result.bytes)}};
    };
  };
  const LogicalType count = LogicalType::BIGINT;
  return {{{"files_copied", count}, {"bytes_copied", count}, {"files_total", count}, {"bytes_total", count}}, start};
}

}  // namespace lamella::adapter
