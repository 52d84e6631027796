#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/mutex.h"
#include "store/open_store.h"
#include "store/s3/access.h"
#include "store/s3/http.h"

namespace lamella {

constexpr int kPreconditionFailed = 412;

struct S3Request {
  std::string method;
  /// Empty for the bucket itself.
  std::string key;
  std::map<std::string, std::string> query;
  HttpHeaders headers;
  std::string_view body;
  /// If set, a success must be XML with this root, or it is tried again: S3 can fail after it has sent "200".
  const char* root = nullptr;
  /// For clean-up after a failure, which must not delay the error.
  bool once = false;
  /// A cancel ends the request only once the server has had a second to answer. That is for a commit, whose outcome
  /// would otherwise be unknown, and for the clean-up that follows a cancel.
  bool patient = false;
};

struct S3Reply : HttpResponse {
  /// S3's name for the error.
  std::string code;
};

/// Signs, sends and retries the requests to one bucket. Thread-safe.
class S3Client {
 public:
  S3Client(std::string bucket, const StoreOptions& options);

  /// Returns the first answer that trying again would not change, success or not. Throws IoError if none comes.
  /// Both `io.check_cancel` and the thread's `CancelScope` can end the wait.
  S3Reply Send(const S3Request& request, IoContext& io);
  /// Throws for a reply that the caller cannot use: FileNotFound for an absent key, else IoError.
  [[noreturn]] void Fail(const S3Request& request, const S3Reply& reply) const;
  /// `Send`, and `Fail` unless it succeeds.
  S3Reply Require(const S3Request& request, IoContext& io);

  std::string Locate(const std::string& key) const { return "s3://" + bucket_ + "/" + key; }
  /// The server, as it was given.
  const std::string& endpoint() const { return endpoint_; }

 private:
  using Clock = std::chrono::system_clock;

  /// Whom a request is signed as, and where it goes.
  struct Route {
    S3Access access;
    /// Takes the place of the bucket's usual host, after a redirect.
    std::string host;
  };

  /// With keys that are not about to expire, if it can get those.
  Route CurrentRoute();
  /// Asks for the credentials again, unless another thread has done so since `used` were given out. Returns whether
  /// they are others now.
  bool Renew(const S3Access& used);
  S3Reply SendOnce(const S3Request& request, const Route& route, HttpHeaders headers, const CancelCheck& check_cancel);
  /// Whether the reply led to another region, host or credentials than `route`, which it then has.
  bool Adapt(const S3Reply& reply, Route& route);

  const std::string bucket_;
  const std::function<S3Access()> given_access_;
  const uint32_t retries_;
  std::atomic<bool> ever_answered_ = false;
  IoMutex renewing_;
  Mutex mutex_;
  Route route_;
  Clock::time_point renew_at_;
  const std::string endpoint_;
  HttpClient http_;
};

}  // namespace lamella
