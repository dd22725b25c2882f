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
    : address_(options.bootstrap_servers) {
  ConfHandle conf(rd_kafka_conf_new());
  apply(conf.get(), {{"client.id", "streammill"},
                     {"client.software.name", "streammill"},
                     {"client.software.version", std::string(version())},
                     {"enable.metrics.push", "false"},
                     {"reconnect.backoff.max.ms", "1000"},
                     {"socket.keepalive.enable", "true"},
                     {"socket.nagle.disable", "true"}});
  apply(conf.get(), role.tuning);
  apply(conf.get(), options.settings);
  apply(conf.get(), role.required);
  apply(conf.get(), {{"bootstrap.servers", address_}, {"allow.auto.create.topics", "false"}});
  rd_kafka_conf_set_log_cb(conf.get(), [](const rd_kafka_t*, int, const char*, const char*) {});
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  if (role.on_delivery != nullptr) rd_kafka_conf_set_dr_msg_cb(conf.get(), role.on_delivery);
  rd_kafka_conf_set_opaque(conf.get(), this);

  ErrorText text{};
  rd_kafka_t* client = rd_kafka_new(role.type, conf.get(), text.data(), text.size());
  if (client == nullptr) {
    throw Error(ErrorCode::invalid_config,
                fmt("cannot set up a client for {}: {}. Check the profile's settings.", address_,
                    printable(text.data())));
  }
  std::ignore = conf.release();  // The client owns it now.
  client_.reset(client, rd_kafka_destroy);
}

const Trouble& Connection::trouble() {
  rd_kafka_poll(handle(), 0);
  return trouble_;
}

void Connection::forget_trouble() {
  rd_kafka_poll(handle(), 0);
  trouble_ = {};
}

void Connection::on_error(rd_kafka_t* /*client*/, int code, const char* reason, void* opaque) {
  Trouble& trouble = static_cast<Connection*>(opaque)->trouble_;
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    trouble.all_brokers_down = true;
  } else if (trouble.code != RD_KAFKA_RESP_ERR__AUTHENTICATION) {
    trouble.code = static_cast<rd_kafka_resp_err_t>(code);
    trouble.detail = reason;
  }
}

}  // namespace streammill::kafka
