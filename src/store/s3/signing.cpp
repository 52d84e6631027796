#include "store/s3/signing.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>

#include "base/mutex.h"

namespace lamella {
namespace {

constexpr size_t kDigestBytes = 32;

std::string Hex(std::string_view bytes, const char* digits) {
  std::string hex;
  for (const unsigned char byte : bytes) hex.append({digits[byte >> 4], digits[byte & 15]});
  return hex;
}

std::string LowerHex(std::string_view bytes) { return Hex(bytes, "0123456789abcdef"); }

std::string PercentEncode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char letter : text) {
    const bool plain = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
                       (letter >= '0' && letter <= '9') || kept.find(letter) != std::string_view::npos;
    encoded += plain ? std::string(1, letter) : "%" + Hex({&letter, 1}, "0123456789ABCDEF");
  }
  return encoded;
}

std::string Hmac(std::string_view key, std::string_view message) {
  const ForkGuard guard;
  std::string digest(kDigestBytes, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(message.data()), message.size(),
           reinterpret_cast<unsigned char*>(digest.data()), nullptr) == nullptr) {
    throw IoError("OpenSSL cannot compute HMAC-SHA256");
  }
  return digest;
}

}  // namespace

std::string Sha256Hex(std::string_view bytes) {
  // OpenSSL takes locks of its own.
  const ForkGuard guard;
  // Background threads may sign while the process exits.
  static const int started = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  std::string digest(kDigestBytes, '\0');
  if (started != 1 || EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr,
                                 EVP_sha256(), nullptr) != 1) {
    throw IoError("OpenSSL cannot compute SHA-256");
  }
  return LowerHex(digest);
}

std::string Md5Base64(std::string_view bytes) {
  const ForkGuard guard;
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size, EVP_md5(), nullptr) != 1) return "";
  std::array<unsigned char, size_t{2} * EVP_MAX_MD_SIZE> text{};
  return {text.begin(), text.begin() + EVP_EncodeBlock(text.data(), digest.data(), static_cast<int>(size))};
}

std::optional<std::chrono::system_clock::time_point> ParseUtcTime(const char* text) {
  std::tm utc{};
  const char* rest = ::strptime(text, "%Y-%m-%dT%H:%M:%S", &utc);
  if (rest == nullptr || utc.tm_year < 70 || utc.tm_year > 300) return std::nullopt;
  auto time = std::chrono::system_clock::from_time_t(::timegm(&utc));
  if (*rest != '.') return time;
  for (std::chrono::microseconds unit(100000); *++rest >= '0' && *rest <= '9'; unit /= 10) time += (*rest - '0') * unit;
  return time;
}

std::string PrintableQuote(std::string text) {
  constexpr size_t kLongestQuote = 300;
  text.resize(std::min(text.size(), kLongestQuote));
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
}

std::string EncodePath(std::string_view path) { return PercentEncode(path, "-._~/"); }

std::string EncodeQuery(const std::map<std::string, std::string>& parameters) {
  std::string query;
  for (const auto& [name, value] : parameters) {
    query.append(query.empty() ? "" : "&").append(name).append("=").append(PercentEncode(value, "-._~"));
  }
  return query;
}

void SignRequest(const S3Access& access, std::time_t now, const std::string& method, const std::string& path,
                 const std::string& query, HttpHeaders& headers) {
  std::tm utc{};
  ::gmtime_r(&now, &utc);
  std::array<char, 32> text{};
  const std::string instant(text.data(), std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", &utc));
  const std::string day = instant.substr(0, 8);
  headers["x-amz-date"] = instant;
  if (!access.session_token.empty()) headers["x-amz-security-token"] = access.session_token;

  std::string canonical = method + "\n" + path + "\n" + query + "\n";
  std::string names;
  for (const auto& [name, value] : headers) {
    canonical.append(name).append(":").append(value).append("\n");
    names.append(names.empty() ? "" : ";").append(name);
  }
  canonical += "\n" + names + "\n" + headers.at("x-amz-content-sha256");

  const std::string scope = day + "/" + access.region + "/s3/aws4_request";
  const std::string key = Hmac(Hmac(Hmac(Hmac("AWS4" + access.secret, day), access.region), "s3"), "aws4_request");
  const std::string signature = Hmac(key, "AWS4-HMAC-SHA256\n" + instant + "\n" + scope + "\n" + Sha256Hex(canonical));
  headers["authorization"] = "AWS4-HMAC-SHA256 Credential=" + access.key_id + "/" + scope + ", SignedHeaders=" + names +
                             ", Signature=" + LowerHex(signature);
}

}  // namespace lamella
