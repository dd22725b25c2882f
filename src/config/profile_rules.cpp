#include "config/profile_rules.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "config/reference.h"
#include "net/certificates.h"

namespace streammill {
namespace {

bool is_sign_in_field(std::string_view field) {
  return field.starts_with("sasl_") || field.starts_with("oauth_") || field.starts_with("aws_");
}

bool is_tls_field(std::string_view field) { return field.starts_with("ssl_"); }

void require(const Profile& profile, std::string_view field, std::string_view why) {
  if (profile.has(field)) return;
  throw Error(ErrorCode::invalid_config, fmt("{} is missing. {}", field, why));
}

void require_together(const Profile& profile, std::string_view first, std::string_view second) {
  if (profile.has(first)) require(profile, second, fmt("Add it, or remove {}.", first));
  if (profile.has(second)) require(profile, first, fmt("Add it, or remove {}.", second));
}

bool has_any(const Profile& profile, bool (*matches)(std::string_view)) {
  return std::ranges::any_of(profile.fields,
                             [&](const auto& field) { return matches(field.first); });
}

/// MSK's hosts end in kafka.REGION.amazonaws.com or kafka-serverless.REGION.amazonaws.com.
void infer_region(Profile& profile) {
  const std::vector<std::string> labels = split(profile.get("bootstrap_servers"), '.');
  const auto domain = std::ranges::find(labels, "amazonaws");
  if (domain != labels.end() && domain - labels.begin() >= 2 && domain[-2].starts_with("kafka")) {
    profile.fields.emplace("region", domain[-1]);
  }
}

void complete_sign_in(Profile& profile) {
  require(profile, "sasl_mechanism",
          "Set it to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM, as the "
          "cluster's own instructions say.");
  const std::string mechanism = profile.get("sasl_mechanism");
  if (Reference::parse(mechanism)) return;
  const std::string why = fmt("Sign-in by {} needs it.", mechanism);
  if (mechanism == "AWS_MSK_IAM") {
    infer_region(profile);
    require(profile, "region", why);
  } else if (mechanism == "OAUTHBEARER") {
    // librdkafka has other ways to a token, which it checks itself.
    if (profile.has("client_settings.sasl.oauthbearer.config")) return;
    require(profile, "oauth_token_url", why);
    if (profile.has("client_settings.sasl.oauthbearer.grant.type")) return;
    require(profile, "oauth_client_id", why);
    require(profile, "oauth_client_secret", why);
  } else if (mechanism != "GSSAPI") {
    require(profile, "sasl_username", why);
    require(profile, "sasl_password", why);
  }
}

void look_at_files(const Profile& profile, std::vector<std::string>& notes) {
  for (const auto& [field, file] : profile.fields) {
    if (!field.ends_with("_location") || !file.starts_with('/')) continue;
    refuse_java_key_store(file, field);
    if (std::error_code unreadable; !std::filesystem::exists(file, unreadable)) {
      notes.push_back(fmt("{} names {}, which is not there yet.", field, in_quotes(file)));
    }
  }
}

void complete_tls(const Profile& profile, std::vector<std::string>& notes) {
  look_at_files(profile, notes);
  const bool has_key = profile.has("ssl_key_location") || profile.has("ssl_key_pem");
  if (has_key && !profile.has("ssl_certificate_pem")) {
    require(profile, "ssl_certificate_location", "A client key needs its certificate.");
  }
  if (!has_key && profile.has("ssl_certificate_pem")) {
    require(profile, "ssl_key_pem", "A client certificate needs its key.");
  }
  if (lower_case(profile.get("client_settings.enable.ssl.certificate.verification")) == "false") {
    notes.emplace_back(
        "the broker's certificate will not be checked, so anyone can pose as it. Set "
        "ssl_ca_location instead of turning enable.ssl.certificate.verification off.");
  }
  if (lower_case(profile.get("client_settings.ssl.endpoint.identification.algorithm")) == "none") {
    notes.emplace_back(
        "the broker's host name will not be checked, as ssl.endpoint.identification.algorithm is "
        "empty or none.");
  }
}

void complete_kafka(Profile& profile, std::vector<std::string>& notes) {
  require(profile, "bootstrap_servers",
          "Give the brokers as host:port; `streammill profile template` shows how.");
  const bool signs_in = has_any(profile, is_sign_in_field);
  if (!profile.has("security_protocol") && (signs_in || has_any(profile, is_tls_field))) {
    profile.fields["security_protocol"] = signs_in ? "SASL_SSL" : "SSL";
    notes.push_back(
        fmt("security_protocol was not given, so it is {}.", profile.get("security_protocol")));
  }
  const std::string protocol = profile.get("security_protocol");
  if (Reference::parse(protocol)) return;
  if (protocol.starts_with("SASL")) {
    complete_sign_in(profile);
  } else if (signs_in) {
    notes.push_back(fmt("the sign-in fields are unused while security_protocol is {}.", protocol));
  }
  if (protocol.ends_with("SSL")) {
    complete_tls(profile, notes);
  } else if (has_any(profile, is_tls_field)) {
    notes.push_back(fmt("the ssl fields are unused while security_protocol is {}.", protocol));
  }
}

void complete_pulsar(const Profile& profile, std::vector<std::string>& notes) {
  require(profile, "service_url", "Give it as pulsar://host:6650.");
  complete_tls(profile, notes);
  if (profile.get("service_url").starts_with("pulsar:") && has_any(profile, is_tls_field)) {
    notes.emplace_back("messages travel without TLS while service_url begins pulsar://.");
  }
  if (profile.get("service_url").starts_with("pulsar+ssl:") && profile.has("token") &&
      profile.get("admin_url").starts_with("http:")) {
    notes.emplace_back("the token goes to admin_url without TLS. Give it as https://.");
  }
}

void complete_registries(const Profile& profile, std::vector<std::string>& notes) {
  require_together(profile, "glue_access_key_id", "glue_secret_access_key");
  require_together(profile, "schema_registry_username", "schema_registry_password");
  if (has_any(profile, [](std::string_view field) { return field.starts_with("glue_"); })) {
    require(profile, "glue_region", "Give the Glue registry's AWS region, such as eu-west-1.");
  }
  constexpr auto used = std::to_array<std::string_view>(
      {"basic.auth.credentials.source", "basic.auth.user.info", "bearer.auth.credentials.source",
       "bearer.auth.logical.cluster", "bearer.auth.identity.pool.id"});
  std::vector<std::string> unused;
  for (const auto& [name, value] : profile.group(registry_settings_group)) {
    if (std::ranges::find(used, name) == used.end()) unused.push_back(name);
  }
  if (!unused.empty()) {
    notes.push_back(
        fmt("these settings of the schema registry are unused: {}.", join(unused, ", ")));
  }
}

}  // namespace

void complete_profile(Profile& profile, std::vector<std::string>& notes) {
  switch (profile.type) {
    case BrokerType::kafka:
    case BrokerType::redpanda:
      complete_kafka(profile, notes);
      break;
    case BrokerType::pulsar:
      complete_pulsar(profile, notes);
      break;
    case BrokerType::nats:
      require(profile, "servers", "List them as nats://host:4222.");
      require_together(profile, "user", "password");
      complete_tls(profile, notes);
      break;
    case BrokerType::kinesis:
      require(profile, "region", "Give the stream's AWS region, such as eu-west-1.");
      break;
  }
  require_together(profile, "aws_access_key_id", "aws_secret_access_key");
  complete_registries(profile, notes);
}

}  // namespace streammill
