#include "adapter/remote/secrets.h"

#include "base/hash.h"
#include "duckdb/main/secret/secret_manager.hpp"

namespace lamella::adapter {
namespace {

constexpr const char* kSecretType = "lamella";
/// The options with which a secret's provider makes it again. httpfs and aws fill them in for REFRESH.
constexpr const char* kRefreshInfo = "refresh_info";
/// AWS gives no keys that last less than a quarter of an hour.
constexpr std::chrono::minutes kRefreshPeriod(5);

unique_ptr<BaseSecret> MakeSecret(ClientContext& /*context*/, CreateSecretInput& input) {
  const vector<string> scope = input.scope.empty() ? vector<string>{"s3://"} : input.scope;
  auto secret = make_uniq<KeyValueSecret>(scope, input.type, input.provider, input.name);
  for (const auto& [name, value] : input.options) secret->secret_map[Identifier(StringUtil::Lower(name))] = value;
  if (const Value map = secret->TryGetValue(Identifier(kRefreshInfo)); !map.IsNull()) {
    child_list_t<Value> options;
    for (const Value& entry : MapValue::GetChildren(map)) {
      options.emplace_back(StructValue::GetChildren(entry)[0].ToString(), StructValue::GetChildren(entry)[1]);
    }
    secret->secret_map[Identifier(kRefreshInfo)] = options.empty() ? Value() : Value::STRUCT(std::move(options));
  }
  secret->redact_keys = {Identifier("secret"), Identifier("session_token"), Identifier(kRefreshInfo)};
  return secret;
}

S3Access AccessOf(const BaseSecret& secret) {
  const auto text = [&](const char* key) {
    const Value value = secret.Cast<KeyValueSecret>().TryGetValue(Identifier(key));
    return value.IsNull() ? std::string() : value.ToString();
  };
  S3Access access{text("key_id"), text("secret"), text("session_token"), text("region"), text("endpoint")};
  if (!access.endpoint.empty() && access.endpoint.find("://") == std::string::npos) {
    access.endpoint.insert(0, text("use_ssl") == "false" ? "http://" : "https://");
  }
  if (const std::string style = text("url_style"); !style.empty()) access.path_style = style == "path";
  access.kms_key_id = text("kms_key_id");
  access.requester_pays = text("requester_pays") == "true";
  return access;
}

/// Null if there is none.
unique_ptr<const BaseSecret> FindSecret(DatabaseInstance& database, CatalogTransaction transaction,
                                        const std::string& location) {
  try {
    for (const char* type : {kSecretType, "s3"}) {
      SecretMatch match = SecretManager::Get(database).LookupSecret(transaction, location + "/", type);
      if (match.HasMatch()) return match.GetSecret().Clone();
    }
  } catch (const PermissionException&) {
    return nullptr;  // DuckDB has no secrets at all while it may not look in the folder of the stored ones.
  }
  return nullptr;
}

/// Runs the secret's provider again, in a transaction that is never committed. Empty unless the secret asks for it.
std::optional<S3Access> MakeAgain(DatabaseInstance& database, const BaseSecret& secret) {
  const Value options = secret.Cast<KeyValueSecret>().TryGetValue(Identifier(kRefreshInfo));
  if (options.IsNull() || options.type().id() != LogicalTypeId::STRUCT) return std::nullopt;
  CreateSecretInput input{.type = secret.GetType(),
                          .provider = secret.GetProvider(),
                          .name = Identifier("lamella_" + UniqueName()),
                          .scope = secret.GetScope(),
                          .on_conflict = OnCreateConflict::ERROR_ON_CONFLICT,
                          .persist_type = SecretPersistType::TEMPORARY};
  for (idx_t i = 0; const Value& option : StructValue::GetChildren(options)) {
    input.options[StructType::GetChildName(options.type(), i++).GetIdentifierName()] = option;
  }
  Connection connection(database);
  connection.BeginTransaction();
  return AccessOf(*SecretManager::Get(database).CreateSecret(*connection.context, input)->secret);
}

}  // namespace

SecretSource::SecretSource(ClientContext& context, std::string location)
    : database_(DatabaseInstance::GetDatabase(context)), location_(std::move(location)) {
  const auto secret = FindSecret(database_, CatalogTransaction::GetSystemCatalogTransaction(context), location_);
  if (!secret) return;
  first_ = AccessOf(*secret);
  // A stored secret's keys may have expired long ago.
  if (const auto fresh = MakeAgain(database_, *secret)) refreshed_.emplace(first_.key_id, *fresh);
  refresh_at_ = std::chrono::steady_clock::now() + kRefreshPeriod;
}

std::string SecretSource::IdentityAt(ClientContext& context, const std::string& location) {
  const auto secret = FindSecret(*context.db, CatalogTransaction::GetSystemCatalogTransaction(context), location);
  return secret ? secret->ToString(SecretDisplayType::UNREDACTED) : "";
}

S3Access SecretSource::Current() {
  const std::lock_guard lock(mutex_);
  S3Access access = first_;
  if (times_asked_++ > 0) {
    refresh_at_ = {};
    const auto secret = FindSecret(database_, CatalogTransaction::GetSystemTransaction(database_), location_);
    if (secret) access = AccessOf(*secret);
  }
  return refreshed_ && refreshed_->first == access.key_id ? refreshed_->second : access;
}

void SecretSource::RefreshIfDue(ClientContext& context) {
  const auto now = std::chrono::steady_clock::now();
  {
    const std::lock_guard lock(mutex_);
    if (now < refresh_at_) return;
    refresh_at_ = now + kRefreshPeriod;
  }
  const auto secret = FindSecret(database_, CatalogTransaction::GetSystemTransaction(database_), location_);
  const std::optional<S3Access> fresh = secret ? MakeAgain(*context.db, *secret) : std::nullopt;
  const std::lock_guard lock(mutex_);
  refreshed_.reset();
  if (fresh) refreshed_.emplace(AccessOf(*secret).key_id, *fresh);
}

void RegisterSecrets(ExtensionLoader& loader) {
  loader.RegisterSecretType({.name = Identifier(kSecretType),
                             .deserializer = KeyValueSecret::Deserialize<KeyValueSecret>,
                             .default_provider = "config",
                             .extension = "lamella"});
  CreateSecretFunction function{.secret_type = kSecretType, .provider = Identifier("config"), .function = MakeSecret};
  for (const char* name : {"key_id", "secret", "session_token", "region", "endpoint", "url_style", "kms_key_id"}) {
    function.named_parameters[Identifier(name)] = LogicalType::VARCHAR;
  }
  for (const char* name : {"use_ssl", "requester_pays"})
    function.named_parameters[Identifier(name)] = LogicalType::BOOLEAN;
  function.named_parameters[Identifier(kRefreshInfo)] = LogicalType::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR);
  loader.RegisterFunction(function);
}

}  // namespace lamella::adapter
