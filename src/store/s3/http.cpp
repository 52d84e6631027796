#include "store/s3/http.h"

#include <curl/curl.h>

#include <filesystem>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <memory>
#include <new>
#include <utility>

#include "base/mutex.h"
#include "store/s3/connection.h"

namespace lamella {
namespace {

constexpr long kReceiveBufferBytes = 256 << 10;

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

HeaderList ListOf(const HttpHeaders& headers) {
  HeaderList list(nullptr, &curl_slist_free_all);
  const auto add = [&](const std::string& line) {
    curl_slist* head = curl_slist_append(list.get(), line.c_str());
    if (head == nullptr) throw std::bad_alloc();
    if (!list) list.reset(head);
  };
  for (const auto& [name, value] : headers) add(std::string(name).append(": ").append(value));
  // These stop curl from adding a round trip and a form's content type.
  add("Expect:");
  add("Content-Type: application/octet-stream");
  return list;
}

size_t OnBody(char* data, size_t /*one*/, size_t size, void* response) noexcept {
  try {
    static_cast<HttpResponse*>(response)->body.append(data, size);
    return size;
  } catch (const std::bad_alloc&) {
    return 0;
  }
}

HttpHeaders HeadersOf(CURL* easy) {
  HttpHeaders headers;
  for (curl_header* header = nullptr; (header = curl_easy_nextheader(easy, CURLH_HEADER, -1, header)) != nullptr;) {
    std::string name = header->name;
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    headers[name] = header->value;
  }
  return headers;
}

HttpResponse::Failure FailureOf(CURLcode code) {
  switch (code) {
    case CURLE_OK:
      return HttpResponse::Failure::kNone;
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
      return HttpResponse::Failure::kUnreachable;
    case CURLE_OPERATION_TIMEDOUT:
      return HttpResponse::Failure::kTimeout;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return HttpResponse::Failure::kUntrusted;
    default:
      return HttpResponse::Failure::kBroken;
  }
}

bool IsLoopback(std::string_view url) {
  const std::string_view host = url.substr(url.find("://") + 3);
  return host.starts_with("127.0.0.1:") || host.starts_with("localhost:") || host.starts_with("[::1]:");
}

/// A wheel carries its own libcurl, which knows only where the build machine kept them. Empty if none is found.
std::string SystemCertificates() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) return path;
  }
  return {};
}

}  // namespace

HttpClient::HttpClient(uint32_t timeout_ms, std::string ca_bundle)
    : timeout_ms_(timeout_ms), ca_bundle_(ca_bundle.empty() ? SystemCertificates() : std::move(ca_bundle)) {
  const ForkGuard guard;
  // Never undone, because background threads may send requests while the process exits.
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) throw IoError(std::string("cannot start libcurl: ") + curl_easy_strerror(started));
}

HttpClient::~HttpClient() { Connection::CloseIdle(this); }

HttpResponse HttpClient::Send(const std::string& method, const std::string& url, const HttpHeaders& headers,
                              std::string_view body, const CancelCheck& check_cancel) {
  HttpResponse response;
  const HeaderList list = ListOf(headers);
  std::unique_ptr<Connection> connection = Connection::Take(this);

  CURL* easy = connection->easy();
  curl_easy_setopt(easy, CURLOPT_URL, url.c_str());
  curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method.c_str());
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, list.get());
  curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "lamella");
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, kReceiveBufferBytes);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &OnBody);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &response);
  if (IsLoopback(url)) curl_easy_setopt(easy, CURLOPT_NOPROXY, "*");
  if (!ca_bundle_.empty()) curl_easy_setopt(easy, CURLOPT_CAINFO, ca_bundle_.c_str());
  if (method == "PUT" || method == "POST") {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, body.empty() ? "" : body.data());
  }

  const CURLcode code = connection->Perform(std::chrono::milliseconds(timeout_ms_), check_cancel);
  response.failure = FailureOf(code);
  if (code != CURLE_OK) {
    response.reason = curl_easy_strerror(code);
    return response;
  }
  long status = 0;
  curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
  response.status = static_cast<int>(status);
  response.headers = HeadersOf(easy);
  Connection::GiveBack(std::move(connection));
  return response;
}

}  // namespace lamella
