#include "config/profile_fields.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace streammill {
namespace {

using enum FieldKind;

constexpr auto kafka_fields = std::to_array<Field>({
    {.name = "bootstrap_servers",
     .kind = hosts,
     .aliases = "servers brokers bootstrap_server metadata.broker.list",
     .user_field = "sasl_username",
     .password_field = "sasl_password"},
    {.name = "security_protocol",
     .kind = choice,
     .kafka_setting = "security.protocol",
     .allowed = "PLAINTEXT SSL SASL_PLAINTEXT SASL_SSL"},
    {.name = "sasl_mechanism",
     .kind = choice,
     .aliases = "sasl.mechanisms credentials.mechanism",
     .kafka_setting = "sasl.mechanism",
     .allowed = "PLAIN SCRAM-SHA-256 SCRAM-SHA-512 OAUTHBEARER AWS_MSK_IAM GSSAPI"},
    {.name = "sasl_username",
     .aliases = "user username credentials.user credentials.username sasl_plain_username",
     .kafka_setting = "sasl.username"},
    {.name = "sasl_password",
     .kind = secret,
     .aliases = "password credentials.password sasl_plain_password",
     .kafka_setting = "sasl.password"},
    {.name = "oauth_token_url",
     .kind = url,
     .kafka_setting = "sasl.oauthbearer.token.endpoint.url",
     .allowed = "https http",
     .user_field = "oauth_client_id",
     .password_field = "oauth_client_secret"},
    {.name = "oauth_client_id",
     .aliases = "sasl.oauthbearer.client.credentials.client.id",
     .kafka_setting = "sasl.oauthbearer.client.id"},
    {.name = "oauth_client_secret",
     .kind = secret,
     .aliases = "sasl.oauthbearer.client.credentials.client.secret",
     .kafka_setting = "sasl.oauthbearer.client.secret"},
    {.name = "oauth_scope", .kafka_setting = "sasl.oauthbearer.scope"},
    {.name = "oauth_ca_location", .kind = path, .aliases = "https.ca.location"},
    {.name = "ssl_ca_location", .kind = path, .aliases = "ssl.truststore.location ssl_cafile"},
    {.name = "ssl_ca_pem", .aliases = "ssl.truststore.certificates"},
    {.name = "ssl_truststore_password", .kind = secret},
    {.name = "ssl_certificate_location", .kind = path, .aliases = "ssl_certfile"},
    {.name = "ssl_certificate_pem", .aliases = "ssl.keystore.certificate.chain"},
    {.name = "ssl_key_location", .kind = path, .aliases = "ssl_keyfile"},
    {.name = "ssl_key_pem", .kind = secret, .aliases = "ssl.keystore.key"},
    {.name = "ssl_key_password", .kind = secret},
    {.name = "ssl_keystore_location", .kind = path},
    {.name = "ssl_keystore_password", .kind = secret},
    {.name = "default_partitions", .kind = count, .aliases = "partitions"},
    {.name = "default_replication_factor", .kind = count, .aliases = "replication_factor"},
    {.name = "default_retention_days", .kind = days, .aliases = "retention_days"},
    {.name = "compression",
     .kind = choice,
     .aliases = "compression.type compression.codec producer_compression",
     .allowed = "none gzip snappy lz4 zstd"},
    {.name = "acks",
     .kind = choice,
     .aliases = "producer_acks request.required.acks",
     .allowed = "all 1 0"},
    {.name = "auto_create_on_write", .kind = flag, .aliases = "auto_create auto_create_topics"},
    {.name = "bootstrap_topics", .kind = topics},
});

constexpr auto pulsar_fields = std::to_array<Field>({
    {.name = "service_url",
     .kind = url,
     .aliases = "url broker_service_url",
     .allowed = "pulsar pulsar+ssl"},
    {.name = "admin_url", .kind = url, .aliases = "web_service_url", .allowed = "https http"},
    {.name = "namespace"},
    {.name = "listener_name"},
    {.name = "token", .kind = secret},
    {.name = "ssl_ca_location", .kind = path, .aliases = "tls_trust_certs_file_path"},
    {.name = "ssl_ca_pem"},
    {.name = "ssl_certificate_location", .kind = path, .aliases = "tls_certificate_file_path"},
    {.name = "ssl_certificate_pem"},
    {.name = "ssl_key_location", .kind = path, .aliases = "tls_key_file_path"},
    {.name = "ssl_key_pem", .kind = secret},
    {.name = "ssl_key_password", .kind = secret},
});

constexpr auto nats_fields = std::to_array<Field>({
    {.name = "servers",
     .kind = urls,
     .aliases = "url urls",
     .allowed = "nats tls",
     .user_field = "user",
     .password_field = "password"},
    {.name = "user", .aliases = "username credentials.user credentials.username"},
    {.name = "password", .kind = secret, .aliases = "credentials.password"},
    {.name = "token", .kind = secret},
    {.name = "ssl_ca_location", .kind = path},
    {.name = "ssl_ca_pem"},
    {.name = "ssl_certificate_location", .kind = path},
    {.name = "ssl_certificate_pem"},
    {.name = "ssl_key_location", .kind = path},
    {.name = "ssl_key_pem", .kind = secret},
    {.name = "ssl_key_password", .kind = secret},
    {.name = "tls_handshake_first", .kind = flag},
    {.name = "inbox_prefix"},
    {.name = "jetstream_domain"},
});

constexpr auto kinesis_fields = std::to_array<Field>({
    {.name = "endpoint_url", .kind = url, .allowed = "https http"},
});

// For Kinesis, and for Kafka on Amazon MSK.
constexpr auto aws_fields = std::to_array<Field>({
    {.name = "region", .aliases = "region_name aws_region"},
    {.name = "aws_access_key_id", .kind = secret, .aliases = "credentials.access_key_id"},
    {.name = "aws_secret_access_key", .kind = secret, .aliases = "credentials.secret_access_key"},
    {.name = "aws_session_token", .kind = secret},
    {.name = "aws_profile"},
});

constexpr auto common_fields = std::to_array<Field>({
    {.name = "group_id"},
    {.name = "assistant_samples", .kind = flag},
    {.name = "schema_registry_url",
     .kind = url,
     .aliases = "schema_registry",
     .allowed = "https http",
     .user_field = "schema_registry_username",
     .password_field = "schema_registry_password"},
    {.name = "schema_registry_username",
     .aliases = "schema_registry.user schema_registry.credentials.user "
                "schema_registry.credentials.username"},
    {.name = "schema_registry_password",
     .kind = secret,
     .aliases = "schema_registry.credentials.password"},
    {.name = "schema_registry_token",
     .kind = secret,
     .aliases =
         "bearer.auth.token schema_registry.bearer.auth.token schema_registry.credentials.token"},
    {.name = "schema_registry_ssl_ca_location",
     .kind = path,
     .aliases = "schema_registry.ssl.truststore.location"},
    {.name = "schema_registry_ssl_truststore_password", .kind = secret},
    {.name = "schema_registry_ssl_certificate_location",
     .kind = path,
     .aliases = "schema_registry.ssl.keystore.location"},
    {.name = "schema_registry_ssl_key_location", .kind = path},
    {.name = "schema_registry_ssl_key_password",
     .kind = secret,
     .aliases = "schema_registry.ssl.keystore.password"},
    {.name = "glue_region", .aliases = "schema_registry.region_name schema_registry.region"},
    {.name = "glue_registry_name", .aliases = "schema_registry.registry_name"},
    {.name = "glue_schema_name", .aliases = "schema_registry.schema_name"},
    {.name = "glue_access_key_id",
     .kind = secret,
     .aliases = "schema_registry.credentials.access_key_id "
                "schema_registry.credentials.aws_access_key_id"},
    {.name = "glue_secret_access_key",
     .kind = secret,
     .aliases = "schema_registry.credentials.secret_access_key "
                "schema_registry.credentials.aws_secret_access_key"},
    {.name = "glue_session_token",
     .kind = secret,
     .aliases = "schema_registry.credentials.session_token schema_registry.aws_session_token"},
    {.name = "glue_endpoint_url",
     .kind = url,
     .aliases = "schema_registry.endpoint_url",
     .allowed = "https http"},
});

bool is_spelled(const Field& field, const std::string& bare) {
  const auto matches = [&](std::string_view name) { return bare_spelling(name) == bare; };
  return matches(field.name) || matches(field.kafka_setting) ||
         std::ranges::any_of(split(field.aliases, ' '), matches);
}

}  // namespace

std::vector<const Field*> fields_of(BrokerType type) {
  std::vector<const Field*> fields;
  const auto add = [&](std::span<const Field> table) {
    for (const Field& field : table) fields.push_back(&field);
  };
  if (speaks_kafka(type)) add(kafka_fields);
  if (speaks_kafka(type) || type == BrokerType::kinesis) add(aws_fields);
  if (type == BrokerType::kinesis) add(kinesis_fields);
  if (type == BrokerType::pulsar) add(pulsar_fields);
  if (type == BrokerType::nats) add(nats_fields);
  add(common_fields);
  return fields;
}

const Field* find_field(BrokerType type, std::string_view spelling) {
  const std::string bare = bare_spelling(spelling);
  if (bare.empty()) return nullptr;
  const std::vector<const Field*> fields = fields_of(type);
  const auto found =
      std::ranges::find_if(fields, [&](const Field* field) { return is_spelled(*field, bare); });
  return found == fields.end() ? nullptr : *found;
}

std::string bare_spelling(std::string_view name) {
  std::string bare = lower_case(name);
  std::erase_if(bare, [](char letter) {
    return std::string_view("_.- ()").find(letter) != std::string_view::npos;
  });
  return bare;
}

bool holds_secret(BrokerType type, std::string_view field) {
  if (const Field* known = find_field(type, field)) return known->kind == secret;
  const std::string bare = bare_spelling(field);
  constexpr auto words = std::to_array<std::string_view>(
      {"password", "passphrase", "secret", "keypem", "userinfo", "accesskey", "apikey",
       "oauthbearerconfig", "proxy", "jaas"});
  return bare.ends_with("token") || std::ranges::any_of(words, [&](std::string_view word) {
           return bare.find(word) != std::string::npos;
         });
}

}  // namespace streammill
