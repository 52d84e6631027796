#pragma once

#include <chrono>

#include "adapter/host.h"
#include "base/mutex.h"
#include "store/open_store.h"

namespace lamella::adapter {

/// What DuckDB's secrets say about one s3:// location. Thread-safe. It must not be used after its instance has ended.
class SecretSource {
 public:
  SecretSource(ClientContext& context, std::string location);
  /// Null for a folder.
  static std::shared_ptr<SecretSource> For(ClientContext& context, const std::string& location) {
    return IsRemoteLocation(location) ? std::make_shared<SecretSource>(context, location) : nullptr;
  }

  /// Differs between locations that have different secrets, and changes when a secret does.
  static std::string IdentityAt(ClientContext& context, const std::string& location);

  /// At first the secret that the constructor's connection saw, and later whatever has been committed to replace it.
  S3Access Current();
  /// If the secret asks for a REFRESH, has its provider make it again: every few minutes, and after the server has
  /// refused it. Providers need a connection, which only a statement's thread may open.
  void RefreshIfDue(ClientContext& context);

 private:
  DatabaseInstance& database_;
  const std::string location_;
  Mutex mutex_;
  S3Access first_;
  size_t times_asked_ = 0;
  std::chrono::steady_clock::time_point refresh_at_;
  /// With the key of the stored secret that it was made from.
  std::optional<std::pair<std::string, S3Access>> refreshed_;
};

/// Registers `CREATE SECRET (TYPE lamella)`, which is httpfs's `TYPE s3` for those without httpfs.
void RegisterSecrets(ExtensionLoader& loader);

}  // namespace lamella::adapter
