#include "adapter/remote/options.h"

#include <charconv>

#include "store/cache/cached_store.h"

namespace lamella::adapter {
namespace {

constexpr double kLongestTimeoutSeconds = 86400;
constexpr double kMostRetries = 1000;

double NumberOption(const std::string& name, const Value& value, double least, double most) {
  double number = 0;
  const std::string text = value.ToString();
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool valid = error == std::errc() && end == text.data() + text.size() && number >= least && number <= most;
  if (!valid) throw BinderException("%s must be a number from %g to %g, not '%s'", name, least, most, text);
  return number;
}

/// Empty if nothing forbids it.
std::string WhyForbidden(ClientContext& context, const std::string& location) {
  if (!DBConfig::GetConfig(context).CanAccessFile(location, FileType::FILE_TYPE_DIR)) {
    return "file system operations are disabled by configuration";
  }
  // Lamella does its own I/O, and stands in for the file system of DuckDB's that would.
  const std::string file_system = IsRemoteLocation(location) ? "S3FileSystem" : "LocalFileSystem";
  if (!FileSystem::GetFileSystem(context).SubSystemIsDisabled(file_system)) return "";
  return "file system " + file_system + " has been disabled by configuration";
}

/// False if the option is not the store's.
bool TakeOption(ClientContext& context, const std::string& name, const Value& value, StoreOptions& options) {
  if (name == "CACHE_DIR") {
    options.cache_folder = FileSystem::GetFileSystem(context).ExpandPath(value.ToString());
    RequireAccess(context, options.cache_folder, "put CACHE_DIR in");
  } else if (name == "CACHE_SIZE") {
    options.data_cache_bytes = BytesOption(name, value);
  } else if (name == "INDEX_CACHE_SIZE") {
    options.index_cache_bytes = BytesOption(name, value);
  } else if (name == "S3_TIMEOUT") {
    options.timeout_ms = static_cast<uint32_t>(NumberOption(name, value, 0.001, kLongestTimeoutSeconds) * 1000);
  } else if (name == "S3_RETRIES") {
    options.retries = static_cast<uint32_t>(NumberOption(name, value, 0, kMostRetries));
  } else {
    return false;
  }
  return true;
}

}  // namespace

uint64_t BytesOption(const std::string& name, const Value& value) {
  std::string text = value.ToString();
  if (text.find_first_not_of("0123456789") == std::string::npos) text += 'B';
  idx_t bytes = 0;
  if (text.starts_with('-') || !StringUtil::TryParseFormattedBytes(text, bytes).empty()) {
    throw BinderException("%s must be a number of bytes or a size such as '2GiB', not '%s'", name, value.ToString());
  }
  return bytes;
}

void RequireAccess(ClientContext& context, const std::string& location, const std::string& action) {
  const std::string reason = WhyForbidden(context, location);
  if (!reason.empty()) throw PermissionException("Cannot %s \"%s\": %s", action, location, reason);
}

StoreOptions TakeStoreOptions(ClientContext& context, const std::shared_ptr<SecretSource>& secrets,
                              AttachOptions& attach) {
  StoreOptions options;
  options.read_only = attach.access_mode == AccessMode::READ_ONLY;
  std::erase_if(attach.options, [&](const auto& option) {
    return !option.second.IsNull() && TakeOption(context, StringUtil::Upper(option.first), option.second, options);
  });
  if (!secrets) return options;
  options.access = [secrets] { return secrets->Current(); };
  if (!WhyForbidden(context, CacheFolderOf(options)).empty()) options.data_cache_bytes = options.index_cache_bytes = 0;
  return options;
}

}  // namespace lamella::adapter
