#include "engine/registry_access.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "codec/registry/confluent.h"
#include "codec/registry/glue.h"
#include "codec/registry/registry.h"
#include "engine/resolver.h"
#include "net/aws_host.h"

namespace streammill {
namespace {

class AccessBuilder : Resolver {
 public:
  AccessBuilder(const Profile& profile, const std::filesystem::path& home)
      : Resolver(profile, home), profile_(&profile) {}

  ConfluentAccess build() {
    ConfluentAccess access{.url = checked_value("schema_registry_url")};
    const std::string authorization = sign_in();
    for (auto [name, text] :
         {std::pair("Authorization", authorization),
          {"target-sr-cluster", setting("bearer.auth.logical.cluster")},
          {"Confluent-Identity-Pool-Id", setting("bearer.auth.identity.pool.id")}}) {
      if (!text.empty()) access.headers.emplace_back(name, std::move(text));
    }
    if (access.url.find("https://") != std::string::npos) access.tls = tls();
    access.secrets = secrets();
    if (!authorization.empty()) access.secrets.push_back(split(authorization, ' ').back());
    return access;
  }

 private:
  std::string setting(std::string_view name) {
    const std::string field = fmt("{}.{}", registry_settings_group, name);
    return profile_->has(field) ? value(field) : "";
  }

  std::string sign_in() {
    if (profile_->has("schema_registry_token")) {
      return fmt("Bearer {}", trim(value("schema_registry_token")));
    }
    if (setting("basic.auth.credentials.source") == "SASL_INHERIT") {
      return basic_authorization(value("sasl_username"), value("sasl_password"));
    }
    if (profile_->has("schema_registry_username")) {
      return basic_authorization(value("schema_registry_username"),
                                 value("schema_registry_password"));
    }
    // Only a reference is left in this form.
    const std::string both = setting("basic.auth.user.info");
    const std::size_t colon = both.find(':');
    if (colon == std::string::npos) return "";
    return basic_authorization(both.substr(0, colon), both.substr(colon + 1));
  }

  TlsOptions tls() {
    TlsOptions options{.authorities =
                           authorities("schema_registry_ssl_ca_location",
                                       value("schema_registry_ssl_truststore_password"))};
    for (const std::string_view field :
         {"schema_registry_ssl_key_location", "schema_registry_ssl_certificate_location"}) {
      if (!profile_->has(field)) continue;
      const PemBundle found = bundle(field, value("schema_registry_ssl_key_password"));
      if (!found.certificates.empty()) options.client.certificates = found.certificates;
      if (!found.private_key.empty()) options.client.private_key = found.private_key;
    }
    if (options.client.certificates.empty() == options.client.private_key.empty()) return options;
    throw Error(ErrorCode::invalid_config,
                "a client certificate needs its key, and the profile's files hold only one of the "
                "two. Check schema_registry_ssl_certificate_location and "
                "schema_registry_ssl_key_location.");
  }

  const Profile* profile_;
};

/// Without keys of its own, Glue is reached as whoever the profile is at AWS.
AwsIdentity glue_identity(const Profile& profile, const std::filesystem::path& home) {
  Resolver resolver(profile, home);
  AwsIdentity identity =
      !profile.has("glue_access_key_id")
          ? resolver.aws_identity()
          : AwsIdentity{.access_key_id = resolver.value("glue_access_key_id"),
                        .secret_access_key = resolver.value("glue_secret_access_key"),
                        .session_token = resolver.value("glue_session_token")};
  identity.region = resolver.value("glue_region");
  return identity;
}

}  // namespace

std::shared_ptr<Registry> open_registry(const Profile& profile) {
  if (!profile.has("schema_registry_url") && !profile.has("glue_region")) return nullptr;
  const std::filesystem::path home = home_for(profile);
  std::unique_ptr<SchemaStore> confluent;
  std::unique_ptr<SchemaStore> glue;
  if (profile.has("schema_registry_url")) {
    confluent =
        make_confluent_store([profile, home] { return AccessBuilder(profile, home).build(); });
  }
  if (profile.has("glue_region")) {
    Resolver resolver(profile, home);
    glue = make_glue_store(
        {.registry_name = profile.has("glue_registry_name") ? resolver.value("glue_registry_name")
                                                            : "default-registry",
         .schema_name = resolver.value("glue_schema_name"),
         .endpoint_url = aws_endpoint("glue", resolver.checked_value("glue_endpoint_url")),
         .identity = [profile, home] { return glue_identity(profile, home); }});
  }
  return std::make_shared<Registry>(std::move(confluent), std::move(glue));
}

}  // namespace streammill
