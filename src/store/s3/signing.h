// AWS Signature Version 4. libcurl's own signing neither sorts nor encodes a query as S3 requires.
#pragma once

#include <ctime>
#include <map>
#include <string>
#include <string_view>

#include "store/open_store.h"
#include "store/s3/http.h"

namespace lamella {

std::string Sha256Hex(std::string_view bytes);
/// For the header Content-MD5. Empty where OpenSSL is set to refuse MD5.
std::string Md5Base64(std::string_view bytes);
/// Takes "2026-01-31T12:00:00.123Z". Empty for a time that makes no sense.
std::optional<std::chrono::system_clock::time_point> ParseUtcTime(const char* text);
/// Cuts what a server or a program said to a length and to characters that suit an error's message.
std::string PrintableQuote(std::string text);
/// Percent-encodes all but the unreserved characters and '/'.
std::string EncodePath(std::string_view path);
std::string EncodeQuery(const std::map<std::string, std::string>& parameters);

/// Adds the date, the session token and `authorization` to `headers`, which hold `host` and `x-amz-content-sha256`.
/// `path` and `query` are encoded.
void SignRequest(const S3Access& access, std::time_t now, const std::string& method, const std::string& path,
                 const std::string& query, HttpHeaders& headers);

}  // namespace lamella
