#include "broker/kafka/connection.h"

#include <array>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"

namespace streammill::kafka {
namespace {

using ErrorText = std::array<char, 512>;

void apply(rd_kafka_conf_t* conf, const Settings& settings) {
  for (const auto& [name, value] : settings) {
    const rd_kafka_conf_res_t result =
        rd_kafka_conf_set(conf, name.c_str(), value.c_str(), nullptr, 0);
    if (result == RD_KAFKA_CONF_OK) continue;
    // librdkafka's own message would quote the value, which may be a secret.
    throw Error(ErrorCode::invalid_config,
                fmt("the client setting {} {}. Check it against librdkafka's CONFIGURATION.md.",
                    in_quotes(name),
                    result == RD_KAFKA_CONF_UNKNOWN ? "does not exist" : "has an invalid value"));
  }
}

}  // namespace

Connection::Connection(const KafkaOptions& options, const Role& role)
    : address_(options.address), callbacks_(std::make_shared<Callbacks>(options.access())) {
  const KafkaAccess& access = callbacks_->access();
  ConfHandle conf(rd_kafka_conf_new());
  apply(conf.get(), {{"client.id", "streammill"},
                     {"client.software.name", "streammill"},
                     {"client.software.version", std::string(version())},
                     {"enable.metrics.push", "false"},
                     {"socket.keepalive.enable", "true"},
                     {"socket.nagle.disable", "true"}});
  // librdkafka refuses a longest pause below the first.
  if (!access.settings.contains("reconnect.backoff.ms")) {
    // It also lets half of the first pass between the bootstrap's connection and a broker's.
    apply(conf.get(), {{"reconnect.backoff.ms", "20"}, {"reconnect.backoff.max.ms", "1000"}});
  }
  apply(conf.get(), role.tuning);
  apply(conf.get(), access.settings);
  apply(conf.get(), role.required);
  apply(conf.get(), {{"allow.auto.create.topics", "false"}});
  if (role.on_delivery != nullptr) rd_kafka_conf_set_dr_msg_cb(conf.get(), role.on_delivery);
  callbacks_->install(conf.get());

  ErrorText text{};
  rd_kafka_t* client = rd_kafka_new(role.type, conf.get(), text.data(), text.size());
  if (client == nullptr) {
    throw Error(ErrorCode::invalid_config,
                fmt("cannot set up a client for {}: {}. Check the profile's settings.", address_,
                    printable(redacted(text.data(), access.secrets))));
  }
  std::ignore = conf.release();  // The client owns it now.
  client_.reset(client, [outliving = callbacks_](rd_kafka_t* used) { rd_kafka_destroy(used); });
  // Tokens must be renewed while the connection is idle too, when nobody polls it.
  if (access.fetch_token) rd_kafka_error_destroy(rd_kafka_sasl_background_callbacks_enable(client));
}

const Trouble& Connection::trouble() {
  rd_kafka_poll(handle(), 0);
  return callbacks_->trouble();
}

void Connection::forget_trouble() {
  rd_kafka_poll(handle(), 0);
  callbacks_->forget_trouble();
}

}  // namespace streammill::kafka
