// Where a bucket is, and who we are.
#pragma once

#include <string>
#include <string_view>

#include "store/open_store.h"

namespace lamella {

struct S3Location {
  std::string bucket;
  /// Empty, or ends with '/'.
  std::string prefix;
};

/// Takes "s3://bucket/prefix". Throws BadInput.
S3Location ParseS3Location(const std::string& location);

/// Fills what `given` leaves empty from the environment, and then from the profile files. The key, the secret and the
/// token come from one source; without any, requests go unsigned. For a role, it runs the credential command. Throws
/// BadInput or IoError, which quote no credential.
S3Access ResolveAccess(S3Access given);

bool IsRegionName(std::string_view name);

struct BucketAddress {
  /// "http://" or "https://".
  std::string scheme;
  std::string host;
  /// Encoded. A key follows it after a '/'.
  std::string path;
};

/// `access` is resolved.
BucketAddress AddressOf(const S3Access& access, const std::string& bucket);

/// Whether signed requests for `from` may go to `to`, which a redirect names: it is the same machine, or another of
/// the same provider's. Both are hosts, with or without ports.
bool IsSameProvider(std::string_view from, std::string_view to);

}  // namespace lamella
