#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "store/store.h"

namespace lamella {

/// How to reach a bucket. What is empty comes from the AWS_* variables or the profile files.
struct S3Access {
  std::string key_id;
  std::string secret;
  std::string session_token;
  std::string region;
  /// With its scheme: "http://127.0.0.1:9000".
  std::string endpoint;
  /// Whether the bucket is named in the path rather than in the host. Unset: only if the server is not AWS's.
  std::optional<bool> path_style;
  /// Has the server encrypt new objects with this key.
  std::string kms_key_id;
  bool requester_pays = false;
  /// The file of the certificates to trust, in place of the system's.
  std::string ca_bundle;
  /// Of the keys, if they come from a role.
  std::optional<std::chrono::system_clock::time_point> expires_at;
};

struct StoreOptions {
  /// Every write is refused with BadInput.
  bool read_only = false;

  // The rest is for remote stores.
  /// Asked at the start, and again when the credentials are refused or about to expire. Any thread may call it.
  std::function<S3Access()> access;
  /// Empty: LAMELLA_CACHE_DIR, or else "lamella" in the user's cache folder.
  std::string cache_folder;
  /// Zero keeps that class of files off the local disk.
  uint64_t data_cache_bytes = uint64_t{8} << 30;
  uint64_t index_cache_bytes = uint64_t{2} << 30;
  /// How long a request may make no progress before it is tried again.
  uint32_t timeout_ms = 30000;
  uint32_t retries = 8;
};

bool IsRemoteLocation(const std::string& location);

/// `location` is a folder, which the first write creates, or "s3://bucket/prefix". Makes no request. Throws BadInput.
std::shared_ptr<Store> OpenStore(const std::string& location, const StoreOptions& options = {});

}  // namespace lamella
