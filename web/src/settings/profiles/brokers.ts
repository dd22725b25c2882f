import type { Schemas } from "../../api/client";

export type Broker = Schemas["ProfileSummary"]["type"];

export const brokerNames: Record<Broker, string> = {
  kafka: "Kafka",
  redpanda: "Redpanda",
  pulsar: "Pulsar",
  nats: "NATS",
  kinesis: "Kinesis",
};

export const brokers = Object.keys(brokerNames) as Broker[];

export function speaksKafka(broker: Broker): boolean {
  return broker === "kafka" || broker === "redpanda";
}

/** The fields that most often hold a secret. */
export function secretFieldsOf(broker: Broker): string[] {
  const tls = ["ssl_key_pem", "ssl_key_password"];
  const aws = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
  const kafka = ["sasl_password", "sasl_username", "oauth_client_secret", ...tls, ...aws];
  const own = {
    kafka,
    redpanda: kafka,
    pulsar: ["token", ...tls],
    nats: ["password", "user", "token", ...tls],
    kinesis: aws,
  };
  return [...own[broker], "schema_registry_password", "schema_registry_token"];
}
