#include "store/s3/access.h"

#include <algorithm>
#include <fstream>
#include <initializer_list>
#include <map>

#include "base/environment.h"
#include "store/s3/role.h"
#include "store/s3/signing.h"

namespace lamella {
namespace {

constexpr std::string_view kS3Scheme = "s3://";

using Profile = std::map<std::string, std::string>;

bool IsMadeOf(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
           punctuation.find(letter) != std::string_view::npos;
  });
}

bool HasControl(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; });
}

std::string FirstOf(std::initializer_list<std::string> choices) {
  const auto* found = std::ranges::find_if(choices, [](const std::string& choice) { return !choice.empty(); });
  return found == choices.end() ? "" : *found;
}

std::string Trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r");
  return first == std::string_view::npos ? ""
                                         : std::string(text.substr(first, text.find_last_not_of(" \t\r") + 1 - first));
}

/// Adds the settings of one profile of an INI file, which need not exist. True if it has the profile.
bool ReadProfile(const std::string& path, const std::string& name, Profile& profile) {
  std::ifstream file(path);
  bool found = false;
  bool inside = false;
  bool in_subsection = false;
  for (std::string raw; std::getline(file, raw);) {
    const std::string line = Trimmed(raw);
    if (line.empty() || line.front() == '#' || line.front() == ';') continue;
    if (line.front() == '[') {
      const std::string section = Trimmed(line.substr(1, line.find(']') - 1));
      inside = section == name || (section.starts_with("profile ") && Trimmed(section.substr(8)) == name);
      found = found || inside;
      in_subsection = false;
      continue;
    }
    const size_t equals = line.find('=');
    const bool indented = raw.front() == ' ' || raw.front() == '\t';
    if (!inside || equals == std::string::npos || (indented && in_subsection)) continue;
    const std::string value = Trimmed(line.substr(equals + 1));
    in_subsection = value.empty();
    profile[Trimmed(line.substr(0, equals))] = value;
  }
  return found;
}

bool MayAskInstance() { return EnvironmentValue("LAMELLA_INSTANCE_ROLE") == "1"; }

/// Why the keys must come from a role. Empty if they need not. The order is that of AWS's own libraries.
std::string ReasonForRole(Profile& profile, const std::string& name) {
  for (const char* setting : {"role_arn", "credential_process", "sso_session", "sso_start_url"}) {
    if (!profile[setting].empty()) return "the AWS profile \"" + name + "\" uses " + setting;
  }
  if (!EnvironmentValue("AWS_WEB_IDENTITY_TOKEN_FILE").empty()) return "AWS_WEB_IDENTITY_TOKEN_FILE is set";
  if (!profile["aws_access_key_id"].empty()) return "";
  for (const std::string variable :
       {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "LAMELLA_CREDENTIAL_COMMAND"}) {
    if (!EnvironmentValue(variable.c_str()).empty()) return variable + " is set";
  }
  return MayAskInstance() ? "LAMELLA_INSTANCE_ROLE is set" : "";
}

/// The labels between `s3` and AWS's domain in the name of one of its S3 servers, such as `.eu-west-1`. Else unset.
std::optional<std::string_view> RegionPartOfAwsHost(std::string_view host) {
  if (host.ends_with(".cn")) host.remove_suffix(3);
  constexpr std::string_view kDomain = ".amazonaws.com";
  if (!host.ends_with(kDomain)) return std::nullopt;
  host.remove_suffix(kDomain.size());
  const size_t service = host.rfind("s3");
  if (service == std::string_view::npos || (service > 0 && host[service - 1] != '.')) return std::nullopt;
  const std::string_view rest = host.substr(service + 2);
  const bool is_s3 = rest.empty() || (rest.starts_with('-') && rest.find('.') == std::string_view::npos) ||
                     (rest.starts_with('.') && (rest.rfind('.') == 0 || rest.starts_with(".dualstack.")));
  return is_s3 ? std::optional(rest) : std::nullopt;
}

/// AWS's address for all regions, or for one. Neither says more than that the bucket is AWS's.
bool IsPlainAws(std::string_view endpoint) {
  if (!endpoint.starts_with("https://s3")) return false;
  const auto region = RegionPartOfAwsHost(endpoint.substr(endpoint.find("s3")));
  return region && (region->empty() || (region->rfind('.') == 0 && region->back() >= '0' && region->back() <= '9'));
}

void TakeCredentials(S3Access& access, Profile& profile) {
  access.key_id = EnvironmentValue("AWS_ACCESS_KEY_ID");
  access.secret = EnvironmentValue("AWS_SECRET_ACCESS_KEY");
  access.session_token = EnvironmentValue("AWS_SESSION_TOKEN");
  if (!access.key_id.empty() || !access.secret.empty()) return;
  access.key_id = profile["aws_access_key_id"];
  access.secret = profile["aws_secret_access_key"];
  access.session_token = profile["aws_session_token"];
}

void Validate(const S3Access& access) {
  if (access.key_id.empty() != access.secret.empty()) {
    throw BadInput("the S3 credentials need both an access key id and a secret access key");
  }
  if (HasControl(access.key_id + access.secret + access.session_token + access.kms_key_id)) {
    throw BadInput("the S3 credentials hold a control character, such as a line break");
  }
  if (!IsRegionName(access.region)) throw BadInput("the S3 region may hold only letters, digits, '-' and '_'");
  const std::string& endpoint = access.endpoint;
  if (endpoint.empty()) return;
  const size_t host = endpoint.starts_with("http://") ? 7 : (endpoint.starts_with("https://") ? 8 : 0);
  if (host == 0 || !IsMadeOf(endpoint.substr(host), "-._~:[]/") || endpoint[host] == '/') {
    throw BadInput("the S3 endpoint must look like http://host:port or https://host, with no user name or password");
  }
}

}  // namespace

bool IsRegionName(std::string_view name) { return IsMadeOf(name, "-_"); }

S3Location ParseS3Location(const std::string& location) {
  const std::string rest = location.substr(kS3Scheme.size());
  const size_t slash = std::min(rest.find('/'), rest.size());
  S3Location parsed{.bucket = rest.substr(0, slash)};
  // The location is not quoted, because the usual mistake here is to put keys in it.
  if (!IsMadeOf(parsed.bucket, "-._") || parsed.bucket.starts_with('.') || rest.find('?') != std::string::npos) {
    throw BadInput("an S3 location must look like s3://bucket/prefix, with no credentials or options in it");
  }
  std::string path = rest.substr(slash);
  while (path.ends_with('/')) path.pop_back();
  path += '/';
  const auto has = [&](const char* text) { return path.find(text) != std::string::npos; };
  if (HasControl(path) || has("//") || has("/./") || has("/../")) {
    throw BadInput("the prefix of " + location + " must have no control character and no empty, '.' or '..' segment");
  }
  parsed.prefix = path.substr(1);
  return parsed;
}

S3Access ResolveAccess(S3Access given) {
  const std::string home = EnvironmentValue("HOME") + "/.aws/";
  const std::string name = FirstOf({EnvironmentValue("AWS_PROFILE"), "default"});
  Profile profile;
  const bool in_config = ReadProfile(FirstOf({EnvironmentValue("AWS_CONFIG_FILE"), home + "config"}), name, profile);
  const bool in_credentials =
      ReadProfile(FirstOf({EnvironmentValue("AWS_SHARED_CREDENTIALS_FILE"), home + "credentials"}), name, profile);

  if (given.key_id.empty()) {
    std::string role;
    if (EnvironmentValue("AWS_ACCESS_KEY_ID").empty()) {
      if (name != "default" && !in_config && !in_credentials) {
        throw BadInput("AWS_PROFILE names \"" + name + "\", which is in neither of the AWS profile files");
      }
      role = ReasonForRole(profile, name);
    }
    role.empty() ? TakeCredentials(given, profile) : TakeRoleCredentials(role, MayAskInstance(), given);
  }
  given.region = FirstOf({given.region, EnvironmentValue("AWS_REGION"), EnvironmentValue("AWS_DEFAULT_REGION"),
                          profile["region"], "us-east-1"});
  given.endpoint = FirstOf({given.endpoint, EnvironmentValue("AWS_ENDPOINT_URL_S3"),
                            EnvironmentValue("AWS_ENDPOINT_URL"), profile["endpoint_url"]});
  given.ca_bundle =
      FirstOf({EnvironmentValue("AWS_CA_BUNDLE"), profile["ca_bundle"], EnvironmentValue("SSL_CERT_FILE")});
  Validate(given);
  while (given.endpoint.ends_with('/')) given.endpoint.pop_back();
  return given;
}

BucketAddress AddressOf(const S3Access& access, const std::string& bucket) {
  const std::string domain = access.region.starts_with("cn-") ? ".amazonaws.com.cn" : ".amazonaws.com";
  const bool is_aws = access.endpoint.empty() || (access.endpoint.ends_with(domain) && IsPlainAws(access.endpoint));
  const std::string endpoint = is_aws ? "https://s3." + access.region + domain : access.endpoint;
  const size_t host = endpoint.find("://") + 3;
  const size_t path = std::min(endpoint.find('/', host), endpoint.size());
  BucketAddress address{endpoint.substr(0, host), endpoint.substr(host, path - host), endpoint.substr(path)};
  // A certificate's wildcard does not cover a bucket name with a dot.
  if (access.path_style.value_or(!is_aws || !IsMadeOf(bucket, "-"))) {
    address.path += "/" + EncodePath(bucket);
  } else {
    address.host = bucket + "." + address.host;
  }
  return address;
}

bool IsSameProvider(std::string_view from, std::string_view to) {
  if (!IsMadeOf(to, "-._:[]")) return false;
  for (std::string_view* host : {&from, &to}) {
    if (const size_t port = host->rfind(':'); port != std::string_view::npos && !host->ends_with(']')) {
      *host = host->substr(0, port);
    }
  }
  if (from == to) return true;
  // Anyone can have some name under amazonaws.com, so it must be one of S3's.
  if (from.find(".amazonaws.com") != std::string_view::npos) return RegionPartOfAwsHost(to).has_value();
  // Others name their servers s3.REGION.PROVIDER.com, and the like.
  const size_t last_dot = from.rfind('.');
  const size_t dot = last_dot == std::string_view::npos || last_dot == 0 ? last_dot : from.rfind('.', last_dot - 1);
  constexpr size_t kShortestOwnName = 4;
  return dot != std::string_view::npos && last_dot - dot > kShortestOwnName && to.ends_with(from.substr(dot));
}

}  // namespace lamella
