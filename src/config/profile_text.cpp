#include "config/profile_text.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "config/profile_parser.h"

namespace streammill {
namespace {

constexpr std::string_view introduction =
    R"(# Fill this in, then run: streammill {}
# sm:NAME is a secret saved with `streammill secret set NAME`; env:NAME is an environment variable.
)";

constexpr std::string_view kafka_template = R"(type: {0}
bootstrap_servers: localhost:{1}  # host:port, or several with commas between
security_protocol: {2}  # PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL

# With SASL:
{3}sasl_mechanism: SCRAM-SHA-256  # or PLAIN, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM
{3}sasl_username: sm:{4}_USERNAME
{3}sasl_password: sm:{4}_PASSWORD

# With TLS, for a private authority and for a certificate of your own:
# ssl_ca_location: ca.pem
# ssl_certificate_location: client.pem
# ssl_key_location: client.key

# For creating topics and writing:
# default_partitions: 1
# default_replication_factor: 1
# default_retention_days: 7
# compression: none  # or gzip, snappy, lz4, zstd
# acks: all  # or 1, 0
# auto_create_on_write: false
# bootstrap_topics: [orders, payments]

# Further settings, under librdkafka's names:
# client_settings:
#   client.rack: zone-a
)";

constexpr std::string_view pulsar_template = R"(type: pulsar
service_url: pulsar://localhost:6650  # pulsar+ssl://host:6651 for TLS
# namespace: public/default
# token: sm:PULSAR_TOKEN
# ssl_ca_location: ca.pem  # for a private authority
# To list groups and their lag:
# admin_url: http://localhost:8080
)";

constexpr std::string_view nats_template = R"(type: nats
servers:
  - nats://localhost:4222
# user: sm:NATS_USER
# password: sm:NATS_PASSWORD
# token: sm:NATS_TOKEN
# For TLS, give tls:// in place of nats://, and a private authority's certificate:
# ssl_ca_location: ca.pem
)";

constexpr std::string_view kinesis_template = R"(type: kinesis
region: us-east-1
aws_access_key_id: sm:AWS_ACCESS_KEY_ID
aws_secret_access_key: sm:AWS_SECRET_ACCESS_KEY
# endpoint_url: http://localhost:4567
)";

constexpr std::string_view kafka_connection_template = R"(kind: connectionDef
apiVersion: '1.0'
type: streammill.conn.kafka:KafkaStreamSrcConn
spec:
  servers: 'localhost:9092'  # host:port, or several with commas between
  group_id: 'streammill'  # under which lag monitors see how far the tables have come

  # To sign in, by SCRAM-SHA-256 over TLS unless conn_cfg says otherwise:
  # credentials:
  #   user: sm:KAFKA_USERNAME
  #   password: sm:KAFKA_PASSWORD

  # For a Confluent Schema Registry:
  # schema_registry:
  #   url: https://localhost:8081
  #   credentials:
  #     user: sm:REGISTRY_USERNAME
  #     password: sm:REGISTRY_PASSWORD

  # Or for an AWS Glue Schema Registry:
  # schema_registry:
  #   region_name: us-east-1
  #   registry_name: default-registry
  #   schema_name: orders
  #   credentials:
  #     access_key_id: sm:AWS_ACCESS_KEY_ID
  #     secret_access_key: sm:AWS_SECRET_ACCESS_KEY

  # Further settings, under librdkafka's names:
  # conn_cfg:
  #   security.protocol: SASL_PLAINTEXT
  #   sasl.mechanism: SCRAM-SHA-512
)";

std::string yaml_template(BrokerType type) {
  switch (type) {
    case BrokerType::kafka:
      return fmt(kafka_template, name_of(type), 9092, "PLAINTEXT", "# ", "KAFKA");
    case BrokerType::redpanda:
      return fmt(kafka_template, name_of(type), 19092, "SASL_PLAINTEXT", "", "REDPANDA");
    case BrokerType::pulsar:
      return std::string(pulsar_template);
    case BrokerType::nats:
      return std::string(nats_template);
    case BrokerType::kinesis:
      break;
  }
  return std::string(kinesis_template);
}

/// Values are spelled as in JSON, which YAML reads alike.
std::string to_yaml(const nlohmann::ordered_json& object, const std::string& indent) {
  std::string text;
  for (const auto& member : object.items()) {
    const auto& value = member.value();
    text +=
        indent + member.key() +
        (value.is_object() ? ":\n" + to_yaml(value, indent + "  ") : ": " + value.dump() + "\n");
  }
  return text;
}

std::string text_of(const nlohmann::ordered_json& document, ProfileFormat format) {
  return format == ProfileFormat::json ? document.dump(2) + "\n" : to_yaml(document, "");
}

}  // namespace

ProfileFormat parse_profile_format(std::string_view text) {
  if (text == "json") return ProfileFormat::json;
  if (text == "yaml" || text == "yml") return ProfileFormat::yaml;
  throw Error(ErrorCode::invalid_argument,
              fmt("there is no profile format {}. Choose json or yaml.", in_quotes(text)));
}

std::string profile_text(const Profile& profile, ProfileFormat format) {
  return text_of(to_document(profile), format);
}

std::string settings_text(const std::map<std::string, std::string, std::less<>>& settings,
                          ProfileFormat format) {
  auto document = nlohmann::ordered_json::object();
  for (const auto& [name, value] : settings)
    document[name] = is_utf8(value) ? value : printable(value);
  return text_of(document, format);
}

std::string profile_template(BrokerType type, ProfileFormat format) {
  const std::string yaml =
      fmt(introduction, "profile add NAME --file THIS_FILE") + yaml_template(type);
  return format == ProfileFormat::yaml ? yaml : profile_text(parse_profile(yaml).profile, format);
}

std::string connection_template(BrokerType type) {
  return fmt(introduction, "collection create --name NAME --conn-file THIS_FILE") +
         (type == BrokerType::kafka ? std::string(kafka_connection_template) : yaml_template(type));
}

}  // namespace streammill
