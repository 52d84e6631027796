#include "store/s3/client.h"

#include <pugixml.hpp>

#include <algorithm>
#include <random>
#include <thread>
#include <tuple>
#include <utility>

#include "base/cancel.h"
#include "store/s3/signing.h"
#include "store/store.h"

namespace lamella {
namespace {

using Failure = HttpResponse::Failure;

constexpr uint32_t kFirstPauseMs = 25;
constexpr uint32_t kLongestPauseMs = 5000;
constexpr uint32_t kPauseSliceMs = 10;
constexpr std::chrono::seconds kPatience(1);
/// For failures that are slow, or that more likely mean a wrong address than a busy server.
constexpr uint32_t kFewRetries = 2;
constexpr std::chrono::minutes kRenewalLead(5);

std::string ErrorField(const HttpResponse& response, const char* name) {
  pugi::xml_document document;
  document.load_buffer(response.body.data(), response.body.size());
  return document.child("Error").child_value(name);
}

bool HasRoot(const std::string& body, const char* root) {
  pugi::xml_document document;
  return document.load_buffer(body.data(), body.size()) && !document.child(root).empty();
}

bool IsPassing(const S3Reply& reply) {
  if (reply.failure != Failure::kNone) return reply.failure != Failure::kUntrusted;
  return (reply.status >= 500 && reply.status != 501) || reply.status == 408 || reply.status == 409 ||
         reply.status == 429 || reply.code == "RequestTimeout" || reply.code == "IncompleteBody" ||
         reply.code == "XAmzContentSHA256Mismatch";
}

/// Exponential, with jitter so that writers who collided do not collide again.
void Pause(uint32_t retry, const CancelCheck& check_cancel) {
  const uint32_t longest = std::min(kFirstPauseMs << std::min(retry, 16U), kLongestPauseMs);
  std::random_device random;
  for (uint32_t left = std::uniform_int_distribution(longest / 2, longest)(random); left > 0;) {
    check_cancel();
    const uint32_t slice = std::min(left, kPauseSliceMs);
    std::this_thread::sleep_for(std::chrono::milliseconds(slice));
    left -= slice;
  }
}

/// A server may quote the request.
std::string WithoutCredentials(std::string text, const S3Access& access) {
  for (const std::string& secret : {access.session_token, access.secret, access.key_id}) {
    if (secret.empty()) continue;
    for (size_t at = 0; (at = text.find(secret, at)) != std::string::npos; at += 3)
      text.replace(at, secret.size(), "***");
  }
  return PrintableQuote(std::move(text));
}

template <class Access>
auto CredentialsOf(Access& access) {
  return std::tie(access.key_id, access.secret, access.session_token, access.expires_at);
}

/// Some minutes before the keys expire, or halfway there if that is later.
std::chrono::system_clock::time_point RenewalTimeOf(const S3Access& access) {
  using Clock = std::chrono::system_clock;
  if (!access.expires_at) return Clock::time_point::max();
  const auto now = Clock::now();
  return std::max({*access.expires_at - kRenewalLead, now + (*access.expires_at - now) / 2, now + kPatience});
}

/// The host that a redirect names, or nothing.
std::string HostOfRedirect(const S3Reply& reply) {
  const std::string location = reply.Header("location");
  const size_t scheme = location.find("://");
  if (scheme == std::string::npos) return ErrorField(reply, "Endpoint");
  return location.substr(scheme + 3, location.find('/', scheme + 3) - scheme - 3);
}

bool MakesObject(const S3Request& request) {
  return request.method == "PUT" ? request.query.empty() : request.query.contains("uploads");
}

}  // namespace

S3Client::S3Client(std::string bucket, const StoreOptions& options)
    : bucket_(std::move(bucket)),
      given_access_(options.access ? options.access : [] { return S3Access(); }),
      retries_(options.retries),
      route_{ResolveAccess(given_access_())},
      renew_at_(RenewalTimeOf(route_.access)),
      endpoint_(route_.access.endpoint),
      http_(options.timeout_ms, route_.access.ca_bundle) {}

S3Client::Route S3Client::CurrentRoute() {
  std::unique_lock lock(mutex_);
  if (Clock::now() < renew_at_) return route_;
  const S3Access used = route_.access;
  // The other threads go on with these keys meanwhile, and a renewal that fails is tried again later.
  renew_at_ = RenewalTimeOf(used);
  lock.unlock();
  try {
    Renew(used);
  } catch (const IoError&) {
    if (used.expires_at <= Clock::now()) throw;
  }
  lock.lock();
  return route_;
}

bool S3Client::Renew(const S3Access& used) {
  const std::lock_guard turn(renewing_);
  if (const std::lock_guard lock(mutex_); CredentialsOf(std::as_const(route_.access)) != CredentialsOf(used))
    return true;
  const S3Access fresh = ResolveAccess(given_access_());
  const std::lock_guard lock(mutex_);
  CredentialsOf(route_.access) = CredentialsOf(fresh);
  renew_at_ = RenewalTimeOf(fresh);
  return CredentialsOf(fresh) != CredentialsOf(used);
}

S3Reply S3Client::SendOnce(const S3Request& request, const Route& route, HttpHeaders headers,
                           const CancelCheck& check_cancel) {
  const S3Access& access = route.access;
  BucketAddress address = AddressOf(access, bucket_);
  if (!route.host.empty()) {
    // The new host may have the bucket's name in it where the old path had.
    const std::string in_path = "/" + EncodePath(bucket_);
    if (address.path.ends_with(in_path)) address.path.resize(address.path.size() - in_path.size());
    if (!route.host.starts_with(bucket_ + ".")) address.path += in_path;
    address.host = route.host;
  }
  const std::string path =
      request.key.empty() && !address.path.empty() ? address.path : address.path + "/" + EncodePath(request.key);
  const std::string query = EncodeQuery(request.query);
  headers["host"] = address.host;
  if (access.requester_pays) headers["x-amz-request-payer"] = "requester";
  if (!access.kms_key_id.empty() && MakesObject(request)) {
    headers["x-amz-server-side-encryption"] = "aws:kms";
    headers["x-amz-server-side-encryption-aws-kms-key-id"] = access.kms_key_id;
  }
  if (!access.key_id.empty()) SignRequest(access, std::time(nullptr), request.method, path, query, headers);

  const std::string url = address.scheme + address.host + path + (query.empty() ? "" : "?" + query);
  S3Reply reply{http_.Send(request.method, url, headers, request.body, check_cancel)};
  if (reply.failure != Failure::kNone) {
    reply.reason += " (" + address.scheme + address.host + ")";
    return reply;
  }
  ever_answered_ = true;
  if (reply.ok() && (request.root == nullptr || HasRoot(reply.body, request.root))) return reply;

  reply.code = WithoutCredentials(ErrorField(reply, "Code"), access);
  reply.reason = "HTTP " + std::to_string(reply.status) + (reply.code.empty() ? "" : " " + reply.code);
  const std::string message = WithoutCredentials(ErrorField(reply, "Message"), access);
  if (!message.empty()) reply.reason += ": " + message;
  if (reply.ok()) {
    reply.failure = Failure::kBroken;
    reply.reason += " (not the XML that was expected)";
  } else if (reply.status == 403 && access.key_id.empty()) {
    reply.reason +=
        " (no credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or for an instance's role "
        "LAMELLA_INSTANCE_ROLE=1)";
  } else if (const std::string host = HostOfRedirect(reply); reply.status / 100 == 3 && !host.empty()) {
    reply.reason += " (it redirects to " + WithoutCredentials(host, access) + ")";
  }
  return reply;
}

bool S3Client::Adapt(const S3Reply& reply, Route& route) {
  if (reply.failure != Failure::kNone) return false;
  const bool redirects = reply.status / 100 == 3;
  if (redirects || reply.status == 400) {
    const std::string old_host = route.host.empty() ? AddressOf(route.access, bucket_).host : route.host;
    std::string region = reply.Header("x-amz-bucket-region");
    if (region.empty()) region = ErrorField(reply, "Region");
    const bool has_new_region = region != route.access.region && IsRegionName(region);
    if (has_new_region) route.access.region = region;
    // At AWS the region gives the host.
    const bool has_moved = route.host.empty() && AddressOf(route.access, bucket_).host != old_host;
    const std::string host = redirects && !has_moved ? HostOfRedirect(reply) : "";
    const bool has_new_host = host != old_host && IsSameProvider(old_host, host);
    if (has_new_host) route.host = host;
    if (has_new_region || has_new_host) {
      const std::lock_guard lock(mutex_);
      route_.access.region = route.access.region;
      // The host of a temporary redirect serves this request alone.
      if (reply.status == 301 || reply.status == 308) route_.host = route.host;
      return true;
    }
  }
  if ((reply.status != 400 && reply.status != 401 && reply.status != 403) || !Renew(route.access)) return false;
  route.access = CurrentRoute().access;
  return true;
}

S3Reply S3Client::Send(const S3Request& request, IoContext& io) {
  HttpHeaders headers = request.headers;
  headers["x-amz-content-sha256"] = Sha256Hex(request.body);
  // A bucket with Object Lock takes no upload without it.
  if (std::string md5 = request.method == "PUT" ? Md5Base64(request.body) : ""; !md5.empty()) {
    headers["content-md5"] = std::move(md5);
  }
  const auto patient_until = std::chrono::steady_clock::now() + kPatience;
  const CancelCheck check_cancel = [&, check_scope = CancelScope::Current()] {
    if (request.patient && std::chrono::steady_clock::now() < patient_until) return;
    io.check_cancel();
    check_scope();
  };
  Route route = CurrentRoute();
  for (uint32_t retries = 0, timeouts = 0, adaptations = 0;;) {
    ++io.remote_requests;
    S3Reply reply = SendOnce(request, route, headers, check_cancel);
    if (reply.ok()) return reply;
    if (adaptations <= kFewRetries && Adapt(reply, route)) {
      ++adaptations;
      continue;
    }
    if (!IsPassing(reply)) {
      if (reply.failure != Failure::kNone) Fail(request, reply);
      return reply;
    }
    if (reply.failure == Failure::kTimeout) ++timeouts;
    const bool wrong_address = reply.failure != Failure::kNone && !ever_answered_ && retries >= kFewRetries;
    if (request.once || retries >= retries_ || timeouts > kFewRetries || wrong_address) {
      reply.reason += ", after " + std::to_string(retries) + " retries";
      Fail(request, reply);
    }
    Pause(retries++, check_cancel);
  }
}

void S3Client::Fail(const S3Request& request, const S3Reply& reply) const {
  const auto prefix = request.query.find("prefix");
  const std::string what = prefix != request.query.end() ? "list " + Locate(prefix->second)
                           : request.method == "GET"     ? "read " + Locate(request.key)
                           : request.method == "DELETE"  ? "remove " + Locate(request.key)
                                                         : "write " + Locate(request.key);
  const std::string message = "cannot " + what + ": " + reply.reason;
  if (reply.status == 404 && !request.key.empty() && reply.code != "NoSuchBucket")
    throw FileNotFound(message, Locate(request.key));
  throw IoError(message);
}

S3Reply S3Client::Require(const S3Request& request, IoContext& io) {
  S3Reply reply = Send(request, io);
  if (!reply.ok()) Fail(request, reply);
  return reply;
}

}  // namespace lamella
