// What DuckDB users see of stores and caches: the options of ATTACH.
#pragma once

#include "adapter/host.h"
#include "adapter/remote/secrets.h"
#include "store/open_store.h"

namespace lamella::adapter {

constexpr const char* kRemoteOptionNames = "CACHE_DIR, CACHE_SIZE, INDEX_CACHE_SIZE, S3_TIMEOUT and S3_RETRIES";

/// Throws PermissionException if DuckDB's settings forbid `location`, a folder or an s3:// address:
/// `enable_external_access` with `allowed_directories`, and `disabled_filesystems`. `action` is a verb, as in "attach".
void RequireAccess(ClientContext& context, const std::string& location, const std::string& action = "use");

/// Takes the options that concern the store out of `attach`. A folder, which has no `secrets`, accepts them too.
/// If DuckDB's settings forbid the usual cache folder, nothing is cached on the local disk.
StoreOptions TakeStoreOptions(ClientContext& context, const std::shared_ptr<SecretSource>& secrets,
                              AttachOptions& attach);

/// Reads a size such as '2GiB'. The error names the option `name`.
uint64_t BytesOption(const std::string& name, const Value& value);

}  // namespace lamella::adapter
